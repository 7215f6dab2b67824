"""Corrections for what the folds seldom hold: a new level, and the return from a long gap."""

from dataclasses import dataclass

import numpy as np

from deepshift.features import history
from deepshift.features.anchor.model import log_sales
from deepshift.features.anchor.smoother import ABSENCE, Smoothed

WIDEST = 1.0  # standard deviation in logs, and that of a series that has never traded
GAP_DAYS, YOUTH_DAYS = 7, 28  # days of sales over which each doubt fades


@dataclass(frozen=True)
class Corrections:
    """They are stored with the model, so that it goes on giving the ranges that it gave."""

    keeps_shifts: bool = True
    gap_doubt: float = 0.2  # in logs, added to the spread on the first day after a long gap
    youth_doubt: float = 0.0  # a share of the spread; new fits do better with the anchor's own

    def keep_new_levels(self, logs: np.ndarray, anchor: Smoothed) -> np.ndarray:
        """Undo any pull back toward the old level, while the anchor has just found a new one.

        Learners and networks have learned that sales go back to what they were.
        """
        if not self.keeps_shifts:
            return logs
        pull = (logs - anchor.forecast)[..., :7].mean(axis=-1)
        return logs - np.where(anchor.shift * pull < 0, pull, 0)[..., None]

    def spread(self, anchor: Smoothed, sales: np.ndarray, origins: np.ndarray) -> np.ndarray:
        """[series, origin, lead]: the standard deviation expected of the error, in logs."""
        spread = anchor.spread
        if self.youth_doubt:
            seen = history.running_count(sales)[:, origins, None]
            spread = spread * (1 + self.youth_doubt * np.exp(-seen / YOUTH_DAYS))
        since_gap = history.count_since_gap(log_sales(sales), ABSENCE)[:, origins, None]
        spread = np.hypot(spread, self.gap_doubt * np.exp(-since_gap / GAP_DAYS))
        return np.where(np.isnan(anchor.forecast), WIDEST, np.minimum(spread, WIDEST))
