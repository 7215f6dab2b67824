import pytest
import torch

from deepshift.optim.adam import FlatAdamW
from deepshift.optim.member_adam import MemberAdamW

RATES, DECAYS, CLIP = [0.1, 0.01, 0.0], [0.0, 0.3, 0.1], 2.0


def objective(matrix, vector):
    return (matrix.sin().sum(dim=-1) * vector).square().sum() * 3


def weights(member=slice(None)):
    torch.manual_seed(0)
    return [torch.nn.Parameter(torch.randn(3, *size)[member].clone()) for size in ((4, 5), (4,))]


def nothing(step, parameters, optimizer):
    pass


def freeze_for_a_while(step, parameters, optimizer):
    parameters[0].requires_grad_(not (step < 3 or 8 < step < 12))


def replace_the_data(step, parameters, optimizer):
    parameters[1].data = parameters[1].data.clamp(-0.8, 0.8)


def reload_the_state(step, parameters, optimizer):
    optimizer.load_state_dict(optimizer.state_dict())


def change_the_group(step, parameters, optimizer):
    group = optimizer.param_groups[0]
    group.update(lr=group["lr"] * 0.9, weight_decay=group["weight_decay"] * 1.1, betas=(0.8, 0.9))


def train(parameters, optimizer, meddle, clip=None):
    for step in range(20):
        meddle(step, parameters, optimizer)
        optimizer.zero_grad()
        objective(*parameters).backward()
        if clip:
            torch.nn.utils.clip_grad_norm_(parameters, clip)
        optimizer.step()


def assert_as_torchs_adamw(together, meddle=nothing):
    for member, (rate, decay) in enumerate(zip(RATES, DECAYS, strict=True)):
        alone = weights(member)
        train(alone, torch.optim.AdamW(alone, lr=rate, weight_decay=decay), meddle, CLIP)
        for got, expected in zip(together, alone, strict=True):
            torch.testing.assert_close(got[member], expected, atol=1e-5, rtol=0)


def test_each_member_of_the_flat_weights_follows_its_own_clipped_adamw():
    optimizer = FlatAdamW(together := weights(), torch.tensor(RATES), torch.tensor(DECAYS))
    for _ in range(20):
        optimizer.descend(objective(*together), CLIP)
    assert_as_torchs_adamw(together)


@pytest.mark.parametrize(
    "meddle", [nothing, freeze_for_a_while, replace_the_data, reload_the_state, change_the_group]
)
def test_the_optimiser_follows_torchs_whatever_is_done_between_steps(meddle):
    together = weights()
    train(together, MemberAdamW(together, together, RATES, DECAYS, CLIP), meddle)
    assert_as_torchs_adamw(together, meddle)


def test_a_loaded_state_lays_the_weights_out_as_they_were_when_it_was_saved():
    """A GPU's rounding follows the layout, so the first step of a resumed fit depends on it."""
    unbroken, resumed = weights(), weights()
    train(unbroken, optimizer := MemberAdamW(unbroken, unbroken, RATES, DECAYS), nothing)
    MemberAdamW(resumed, resumed, RATES, DECAYS).load_state_dict(optimizer.state_dict())
    for got, expected in zip(resumed, unbroken, strict=True):
        assert got.stride() == expected.stride()
        assert got.storage_offset() == expected.storage_offset()


def test_shared_parameters_train_at_the_mean_values():
    ours, torchs = weights(), weights()
    train(ours, MemberAdamW(ours, [], [0.1, 0.3], [0.0, 0.2], CLIP), nothing)
    train(torchs, torch.optim.AdamW(torchs, lr=0.2, weight_decay=0.1), nothing, CLIP)
    torch.testing.assert_close(ours, torchs, atol=1e-3, rtol=0)
