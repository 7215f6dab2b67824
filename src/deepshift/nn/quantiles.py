"""From a network's raw outputs to quantiles that cannot cross, and their loss."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional as F

from deepshift.nn.constants import WithConstants

POINT_LOSSES: dict[str, Callable[..., Tensor]] = {
    "mae": F.l1_loss,
    "mse": F.mse_loss,
    "huber": F.huber_loss,
}


class Quantiles(WithConstants):
    """The median's output is the centre; each other output is a positive step away from it.

    Under a point loss, the centre is trained by that loss alone and the steps by the pinball loss
    around it, so that every network gives a range.
    """

    steps: Tensor
    over: Tensor  # each level's slope of the mean pinball loss, where the forecast is too high
    under: Tensor

    def __init__(self, levels: tuple[float, ...], loss: str) -> None:
        super().__init__()
        self.middle, self.kind = levels.index(0.5), loss
        rank = torch.arange(len(levels)) - self.middle
        passed = (rank[:, None] * rank > 0) & (rank[:, None].abs() <= rank.abs())  # [step, level]
        self.register_constant("under", -torch.tensor(levels) / len(levels))
        self.register_constant("over", self.under + 1 / len(levels))
        self.register_constant("steps", passed * rank.sign().float())

    def _split(self, raw: Tensor) -> tuple[Tensor, Tensor]:
        raw = raw.to(self.steps.dtype)
        offsets = F.softplus(raw - 1) @ self.steps
        return raw[..., self.middle, None], offsets

    def forward(self, raw: Tensor, stretch: Tensor | float = 1.0) -> Tensor:
        """With each quantile `stretch` times as far from the median."""
        centre, offsets = self._split(raw)
        return centre + stretch * offsets

    def loss(self, raw: Tensor, target: Tensor) -> Tensor:
        """raw [..., level] against target [...]: the loss of each value."""
        centre, offsets = self._split(raw)
        point = POINT_LOSSES.get(self.kind)
        excess = (centre.detach() if point else centre) + offsets - target[..., None]
        pinball = (excess * torch.where(excess > 0, self.over, self.under)).sum(dim=-1)
        return pinball + point(centre[..., 0], target, reduction="none") if point else pinball
