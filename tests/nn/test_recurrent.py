import pytest
import torch

from deepshift.nn.layers import Dropout, Seeds
from deepshift.nn.recurrent import CausalConvolution, Recurrent

TORCH = {"rnn": torch.nn.RNN, "lstm": torch.nn.LSTM, "gru": torch.nn.GRU}


@pytest.mark.parametrize("members", [1, 3])
@pytest.mark.parametrize("kind", TORCH)
def test_outputs_and_gradients_match_torch(kind, members):
    torch.manual_seed(0)
    ours = Recurrent(Seeds(range(members)), kind, [5, 8, 8], dropout=0.0)
    x = torch.randn(members, 9, 4, 5, requires_grad=True)
    start = torch.randn(2, 2, members, 4, 8, requires_grad=True)  # hidden and cell, by layer
    probe = torch.randn(9, 4, 8)
    outputs, finals = ours(x, [(start[0, layer], start[1, layer]) for layer in range(2)])
    last_cell = finals[-1][1].sum() if kind == "lstm" else 0
    ((outputs * probe).sum() + last_cell).backward()

    for member in range(members):
        theirs = TORCH[kind](5, 8, num_layers=2)
        pairs = {f"{n.split('.')[2]}_l{n.split('.')[1]}": p for n, p in ours.named_parameters()}
        theirs.load_state_dict({name: p[member] for name, p in pairs.items()})
        own_x, own_start = (
            t.detach().clone().requires_grad_() for t in (x[member], start[:, :, member])
        )
        expected, final = theirs(own_x, tuple(own_start) if kind == "lstm" else own_start[0])
        ((expected * probe).sum() + (final[1][-1].sum() if kind == "lstm" else 0)).backward()

        compared = [(outputs[member], expected), (x.grad[member], own_x.grad)]
        compared += [(start.grad[:, :, member], own_start.grad)]
        compared += [(pairs[n].grad[member], p.grad) for n, p in theirs.named_parameters()]
        for got, wanted in compared:
            torch.testing.assert_close(got, wanted, atol=1e-4, rtol=0)


@pytest.mark.parametrize("given", [torch.float32, torch.bfloat16])
def test_autocast_leaves_a_lone_lstm_in_float32(given):
    lstm = Recurrent(Seeds([0]), "lstm", [5, 8], dropout=0.0)
    x = torch.randn(1, 9, 4, 5, generator=torch.Generator().manual_seed(0)).to(given)
    with torch.autocast("cpu", torch.bfloat16):
        outputs, _ = lstm(x)
    assert torch.equal(outputs, lstm(x.float())[0])


def test_causal_convolution_matches_a_left_padded_conv1d():
    layer = CausalConvolution(Seeds([0]), inputs=3, filters=4, width=5)
    x = torch.randn(1, 9, 2, 3, generator=torch.Generator().manual_seed(0))
    kernel = layer.linear.weight[0].view(5, 3, 4).permute(2, 1, 0)
    padded = torch.nn.functional.pad(x[0].permute(1, 2, 0), (4, 0))
    expected = torch.nn.functional.conv1d(padded, kernel).relu().permute(2, 0, 1)
    torch.testing.assert_close(layer(x)[0], expected)


def test_dropout_drops_its_share_and_keeps_the_mean():
    torch.manual_seed(0)
    kept = Dropout(0.3)(torch.ones(3, 100_001))
    assert (kept == 0).float().mean().item() == pytest.approx(0.3, abs=0.005)
    assert kept.mean().item() == pytest.approx(1, abs=0.01)
