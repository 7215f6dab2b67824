"""A line search for the strong Wolfe conditions, in which each member is at its own trial."""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

DECREASE, CURVATURE = 1e-3, 0.9  # as in the Fortran L-BFGS-B
GROWTH = 5.0
MOST_TRIALS = 20


@dataclass
class LineSearch:
    """A probe is [3, member]: a step's length, and the loss and the slope there."""

    short: Tensor  # the longest probe known to be too short
    long: Tensor  # the shortest known to be too long; its length is infinite if there is none
    trials: Tensor  # [member]: 0 at the start of a search

    @classmethod
    def fresh(cls, loss: Tensor) -> Self:
        return cls(
            loss.new_zeros(3, len(loss)), loss.new_zeros(3, len(loss)), loss.new_zeros(len(loss))
        )

    def propose(self, origin: Tensor, first: Tensor, longest: Tensor) -> Tensor:
        """The next length to try: `first`, then longer ones, then within what they bracket."""
        starting = self.trials == 0
        self.short.copy_(origin.where(starting, self.short))
        self.long.masked_fill_(starting, torch.inf)
        outward = first.where(starting, GROWTH * self.short[0]).minimum(longest)
        return outward.where(self.long[0].isinf(), _cubic_minimum(self.short, self.long))

    def judge(self, origin: Tensor, probe: Tensor, longest: Tensor) -> tuple[Tensor, Tensor]:
        """Which members accept their probe, and which give up."""
        (_, start, descent), (length, loss, slope) = origin, probe
        lower = (loss <= start + DECREASE * length * descent) & (loss + slope).isfinite()
        too_long = ~lower | (slope > -CURVATURE * descent)
        too_short = ~too_long & (slope < CURVATURE * descent) & (length < longest)
        self.long.copy_(probe.where(too_long, self.long))
        self.short.copy_(probe.where(too_short, self.short))
        self.trials += 1

        rounding = torch.finfo(loss.dtype).eps * start.abs()
        hopeless = (self.long[0] - self.short[0]) * -descent <= rounding
        last = hopeless | (self.trials >= MOST_TRIALS) | ~(descent < 0)
        accepted = lower & (descent < 0) & (last | ~(too_long | too_short))
        self.trials.masked_fill_(accepted | last, 0)
        return accepted, last & ~accepted


def _cubic_minimum(short: Tensor, long: Tensor) -> Tensor:
    """Nocedal and Wright's equation 3.59, kept away from the ends of the bracket."""
    width, rise, _ = long - short
    bend = short[2] + long[2] - 3 * rise / width
    root = (bend.square() - short[2] * long[2]).sqrt()
    share = 1 - (long[2] + root - bend) / (long[2] - short[2] + 2 * root)
    # As Moré and Thuente do after a rise, lean towards a parabola's minimum if that is nearer.
    parabola = short[2] / (2 * (short[2] - rise / width))
    share = share.minimum((share + parabola) / 2).where(rise > 0, share)
    return short[0] + width * share.nan_to_num(nan=0.25).clamp(0.02, 0.9)
