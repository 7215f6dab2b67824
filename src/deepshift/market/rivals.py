"""What the other offers in the same market and week do."""

import numpy as np
import pandas as pd


def others_mean(
    contest: np.ndarray, values: np.ndarray, weights: np.ndarray | float = 1.0
) -> np.ndarray:
    """For each row, the mean over the other rows of its contest; NaN if none has a value."""
    known, filled = ~np.isnan(values) * weights, np.nan_to_num(values) * weights
    count = np.bincount(contest, known)[contest] - known
    total = np.bincount(contest, filled)[contest] - filled
    return np.divide(total, count, out=np.full(len(values), np.nan), where=count > 0)


class Ladder:
    """Each contest's values in rising order. A contest is one market in one week."""

    def __init__(self, contest: np.ndarray, values: np.ndarray) -> None:
        self.contest, self.values = contest, values
        known = ~np.isnan(values)
        # numpy orders complex numbers by their real part first, so one search serves all contests.
        self.rungs = np.sort(contest[known] + 1j * values[known])
        sizes = np.bincount(contest, known).astype(int)
        self.first = (sizes.cumsum() - sizes)[contest]
        self.rivals = sizes[contest] - known

    def lowest_rival(self) -> np.ndarray:
        values = np.append(self.rungs.imag, [np.nan, np.nan])
        lowest, second = values[self.first], values[self.first + 1]
        return np.where(self.rivals > 0, np.where(self.values == lowest, second, lowest), np.nan)

    def rank(self, rows: np.ndarray, own: np.ndarray) -> np.ndarray:
        """1 plus the number of rivals below `own`, had these rows asked that instead."""
        wanted = self.contest[rows] + 1j * np.nan_to_num(own)
        below = np.searchsorted(self.rungs, wanted) - self.first[rows]
        return np.where(np.isnan(own), np.nan, 1 + below - (self.values[rows] < own))


def contests(group: np.ndarray, week: np.ndarray) -> np.ndarray:
    return pd.factorize(group * (week.max() + 1) + week)[0]
