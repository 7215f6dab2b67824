import pytest
import torch
from sklearn.metrics import mean_pinball_loss

from deepshift.nn.quantiles import Quantiles

LEVELS = (0.1, 0.25, 0.5, 0.9)


def raw_and_target():
    generator = torch.Generator().manual_seed(0)
    return 5 * torch.randn(200, 4, generator=generator), torch.randn(200, generator=generator)


def test_quantiles_never_cross():
    assert (Quantiles(LEVELS, "quantile")(raw_and_target()[0]).diff() >= 0).all()


def test_quantile_loss_is_the_mean_pinball_loss():
    (raw, target), head = raw_and_target(), Quantiles(LEVELS, "quantile")
    each = [mean_pinball_loss(target, q, alpha=a) for q, a in zip(head(raw).T, LEVELS, strict=True)]
    assert head.loss(raw, target).mean().item() == pytest.approx(sum(each) / 4, rel=1e-5)


@pytest.mark.parametrize(
    ("loss", "slope"),
    [("mae", torch.sign), ("mse", lambda e: 2 * e), ("huber", lambda e: e.clamp(-1, 1))],
)
def test_a_point_loss_alone_moves_the_centre(loss, slope):
    raw, target = raw_and_target()
    Quantiles(LEVELS, loss).loss(raw.requires_grad_(), target).sum().backward()
    torch.testing.assert_close(raw.grad[:, 2], slope(raw[:, 2].detach() - target))
