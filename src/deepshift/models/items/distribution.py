"""The distribution of an item's units: none, or else one plus a negative binomial number more."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import gammaincinv

MANY = 100  # units, beyond which a gamma distribution stands in for adding up chances one by one
TINY = 1e-30  # added to a chance that is divided by


@dataclass(frozen=True)
class UnitCounts:
    """One distribution of units for each row. Each array is [row]."""

    chance: np.ndarray  # of a sale
    more: np.ndarray  # the mean of the units beyond the first
    shape: np.ndarray  # their variance is more + more² / shape

    @property
    def mean(self) -> np.ndarray:
        return self.chance * (1 + self.more)

    def scaled(self, factor: np.ndarray) -> Self:
        """Return these with the odds of a sale and the further units both times `factor`."""
        chance = self.chance * factor / (1 + self.chance * (factor - 1))
        return type(self)(chance, self.more * factor, self.shape)

    def mixed(self, weights: np.ndarray) -> Self:
        """Mix arrays [case, row] by `weights` [case], keeping the mixture's mean and variance."""
        each = weights[:, None] * self.chance
        share = (each + TINY) / (each + TINY).sum(axis=0)
        more = (share * self.more).sum(axis=0)
        excess = (share * ((self.more - more) ** 2 + self.more**2 / self.shape)).sum(axis=0)
        return type(self)(each.sum(axis=0), more, more**2 / excess)

    def quantiles(self, levels: Sequence[float]) -> np.ndarray:
        """Return [row, level], in whole units. The levels ascend."""
        wanted = np.minimum(levels, 1 - 1e-9)  # a level of 1 has no finite quantile
        quantiles = np.zeros((len(self.chance), len(wanted)))
        few, many = self.more <= MANY, self.more > MANY
        quantiles[few] = self._select(few)._exact_quantiles(wanted)
        quantiles[many] = self._select(many)._gamma_quantiles(wanted)
        return quantiles

    def _select(self, rows: np.ndarray) -> Self:
        return type(self)(self.chance[rows], self.more[rows], self.shape[rows])

    def _exact_quantiles(self, levels: np.ndarray) -> np.ndarray:
        """Add up the chances of 0, 1, 2, … units until each row has reached every level."""
        # [row, n]: how many counts have a cumulative chance that reaches exactly n of the levels.
        # A level's quantile is the number of counts that do not reach it.
        reaching = np.zeros((len(self.chance), len(levels)))
        rows, shape = np.arange(len(self.chance)), self.shape
        p = self.more / (self.more + shape)  # the negative binomial's parameter
        count, cumulative = 0, 1 - self.chance
        next_chance = self.chance * np.exp(shape * np.log1p(-p))  # of exactly `count` + 1 units
        while rows.size:
            reached = np.searchsorted(levels, cumulative, "right")
            unfinished = (reached < len(levels)) & (next_chance > 0)
            rows, cumulative, next_chance, p, shape = (
                values[unfinished] for values in (rows, cumulative, next_chance, p, shape)
            )
            reaching[rows, reached[unfinished]] += 1
            cumulative = cumulative + next_chance
            next_chance = next_chance * p * (count + shape) / (count + 1)
            count += 1
        return reaching.cumsum(axis=1)

    def _gamma_quantiles(self, levels: np.ndarray) -> np.ndarray:
        """Take the further units from a gamma distribution with the same mean and variance."""
        chance, more, shape = self.chance[:, None], self.more[:, None], self.shape[:, None]
        level = 1 - (1 - levels) / (chance + TINY)  # among the days with a sale
        scale = 1 + more / shape
        units = 1 + np.round(scale * gammaincinv(more / scale, level.clip(min=0)))
        return np.where(level > 0, units, 0)
