"""Poisson and Tweedie losses, for sales that are counts and often zero.

A network's centre is a distance from a reference, in units of the window's scale. `offset` is the
reference in those units, so that centre + offset is the mean of the sales.
"""

import torch
from torch import Tensor
from torch.nn import functional as F

from deepshift.nn.quantiles import Quantiles

SMALLEST_MEAN = 1e-4


def with_positive_centre(raw: Tensor, middle: int, offset: Tensor) -> Tensor:
    """Softplus is a log link near zero, and leaves usual sales much as they are."""
    raw = raw.float()
    mean = F.softplus(raw[..., middle] + offset) + SMALLEST_MEAN
    return raw.select_scatter(mean - offset, -1, middle)


def count_loss(
    quantiles: Quantiles, raw: Tensor, target: Tensor, offset: Tensor, power: float
) -> Tensor:
    """The deviance trains the centre, and the pinball loss the range around it."""
    centre = raw[..., quantiles.middle]
    around = quantiles.loss(raw.select_scatter(centre.detach(), -1, quantiles.middle), target)
    mean = (centre + offset).clamp(min=SMALLEST_MEAN / 2)
    return around + half_deviance(mean, (target + offset).clamp(min=0), power)


def half_deviance(mean: Tensor, actual: Tensor, power: float) -> Tensor:
    """Of the Tweedie family, for a power from 1, which is Poisson, to below 2."""
    if power == 1:
        return torch.xlogy(actual, actual) - actual * mean.log() - actual + mean
    low, high = 1 - power, 2 - power
    return actual**high / (low * high) - actual * mean**low / low + mean**high / high
