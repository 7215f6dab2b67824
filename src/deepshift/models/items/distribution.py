"""The distribution of an item's units: none, or else one plus a negative binomial number more."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import gammaincinv

MANY = 100  # units, beyond which a gamma distribution stands in for adding up chances one by one


@dataclass(frozen=True)
class UnitCounts:
    """Each array is [row]."""

    chance: np.ndarray  # of a sale
    more: np.ndarray  # the mean of the units beyond the first
    shape: np.ndarray  # their variance is more + more² / shape

    @property
    def mean(self) -> np.ndarray:
        return self.chance * (1 + self.more)

    def scaled(self, factor: np.ndarray) -> Self:
        """With the odds of a sale and the further units both multiplied."""
        chance = self.chance * factor / (1 + self.chance * (factor - 1))
        return type(self)(chance, self.more * factor, self.shape)

    def mixed(self, weights: np.ndarray) -> Self:
        """Arrays [case, row] as one distribution a row, with the mixture's mean and variance."""
        each = weights[:, None] * self.chance
        share = (each + 1e-30) / (each + 1e-30).sum(axis=0)
        more = (share * self.more).sum(axis=0)
        excess = (share * ((self.more - more) ** 2 + self.more**2 / self.shape)).sum(axis=0)
        return type(self)(each.sum(axis=0), more, more**2 / excess)

    def quantiles(self, levels: Sequence[float]) -> np.ndarray:
        """[row, level], in whole units. The levels ascend."""
        wanted = np.minimum(levels, 1 - 1e-9)
        # How many counts reach just so many of the levels. All counts below a quantile miss it.
        reaching = np.zeros((len(self.chance), len(wanted)))
        rows = np.flatnonzero(self.more <= MANY)
        chance, more, shape = self.chance[rows], self.more[rows], self.shape[rows]
        odds = more / (more + shape)
        below, step, count = 1 - chance, chance * np.exp(shape * np.log1p(-odds)), 0
        while rows.size:
            reached = np.searchsorted(wanted, below, "right")
            left = (reached < len(wanted)) & (step > 0)
            rows, below, step, odds, shape = (x[left] for x in (rows, below, step, odds, shape))
            reaching[rows, reached[left]] += 1
            below, step = below + step, step * odds * (count + shape) / (count + 1)
            count += 1
        quantiles = reaching.cumsum(axis=1)

        many = self.more > MANY
        chance, more, shape = (x[many, None] for x in (self.chance, self.more, self.shape))
        level, scale = 1 - (1 - wanted) / (chance + 1e-30), 1 + more / shape
        units = 1 + np.round(scale * gammaincinv(more / scale, level.clip(min=0)))
        quantiles[many] = np.where(level > 0, units, 0)
        return quantiles
