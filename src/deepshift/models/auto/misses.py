"""How far the anchor's past forecasts were off. The rest of `auto` learns from that."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from deepshift.data.days.panel import take_days
from deepshift.features.anchor.model import log_sales
from deepshift.models.auto.residual_features import ResidualFeatures, Rows

FEWEST_DAYS = 150  # series-days that a learner needs
FOLD_DAYS = 182
FEW_ROWS = 10_000  # with no more, a third fold is cheap


@dataclass(frozen=True)
class Misses:
    """A row for each past forecast of a day with sales. The latest origins are cut into folds."""

    rows: Rows  # where each is among the anchor's forecasts
    origin: np.ndarray
    day: np.ndarray
    expected: np.ndarray  # the anchor's forecast, in sales
    miss: np.ndarray  # log sales less the log of that
    cuts: list[int]  # the folds' first days, and the day after the last

    @classmethod
    def drawn(cls, features: ResidualFeatures, most: int, seed: int) -> Self:
        """All of the forecasts in `features`, or the `most` that are drawn at random."""
        panel, origins, logs = features.panel, features.origins, features.anchor.forecast
        sales = take_days(panel.sales, origins[:, None] + np.arange(logs.shape[-1]))
        miss = log_sales(sales) - logs  # [series, origin, lead]
        usable = np.flatnonzero(~np.isnan(miss))
        drawn = np.random.default_rng(seed).choice(usable, min(most, len(usable)), replace=False)
        rows = np.unravel_index(np.sort(drawn), miss.shape)
        origin, cuts = origins[rows[1]], _cuts(panel.days, len(drawn))
        return cls(rows, origin, origin + rows[2], np.exp(logs[rows]), miss[rows], cuts)

    @property
    def series(self) -> np.ndarray:
        return self.rows[0]

    @property
    def actual(self) -> np.ndarray:
        return self.expected * np.exp(self.miss)

    @property
    def in_folds(self) -> np.ndarray:
        return self.origin >= self.cuts[0]

    def days_before(self, cut: int) -> int:
        """Distinct series-days. Each comes up once a lead, so rows overstate the evidence."""
        seen = self.day < cut
        return len(np.unique(self.series[seen] * cut + self.day[seen]))

    def are_enough(self) -> bool:
        """Whether there is enough to learn from before the folds, and something in them."""
        return bool(self.in_folds.any()) and self.days_before(self.cuts[0]) >= FEWEST_DAYS

    def errors_in_folds(self, features: ResidualFeatures, correction: np.ndarray) -> np.ndarray:
        """[series, origin, lead]: what the correction left, in the anchor's standard deviations."""
        spread = features.anchor.spread
        errors = np.full(spread.shape, np.nan, np.float32)
        left = np.where(self.in_folds, self.miss - correction, np.nan)
        errors[self.rows] = left / spread[self.rows]
        return errors


def _cuts(days: int, rows: int) -> list[int]:
    """The folds cover the later half of the days at most."""
    folds = 3 if rows <= FEW_ROWS else 2
    span = min(FOLD_DAYS, days // (2 * folds))
    return [days - span * fold for fold in range(folds, -1, -1)]
