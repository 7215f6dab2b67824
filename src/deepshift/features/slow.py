"""Slow series, for which a day without a sale is no sign that the place was shut."""

import numpy as np

from deepshift.features import history

RECENT_DAYS = 91
FEW_UNITS = 5  # at this many a day, an open day sells nothing less than once in 100
ERRATIC = 0.7  # the mean change of log sales in a week, at two or three purchases a day


def is_slow(sales: np.ndarray) -> np.ndarray:
    """[series, origin]: whether it has days of 0, and sells so little that an open day may be one.

    That shows as a few whole units a day, or as sales that jump about like a few purchases.
    """
    slow = np.zeros((len(sales), sales.shape[1] + 1), bool)
    rows = np.flatnonzero((sales == 0).any(axis=1))
    if not rows.size:
        return slow
    sold = np.where(sales[rows] > 0, sales[rows], np.nan).astype(np.float32)
    logs, usual = np.log(sold), _recent_mean(sold)
    few = (usual < FEW_UNITS) & (_recent_mean(sold - np.floor(sold)) == 0)
    erratic = _recent_mean(np.abs(logs - history.last(logs, 7)[:, :-7])) > ERRATIC
    has_zeros = np.logical_or.accumulate(sales[rows] == 0, axis=1)
    slow[rows, 1:] = has_zeros & (few | erratic | np.isnan(usual))[:, 1:]
    return slow


def idle_chance(sales: np.ndarray) -> np.ndarray:
    """[series, origin]: the chance that an open day takes nothing. It is 0 unless `is_slow`."""
    slow = is_slow(sales)
    chance, rows = np.zeros(slow.shape, np.float32), np.flatnonzero(slow.any(axis=1))
    if rows.size:
        counted = np.logical_or.accumulate(sales[rows] > 0, axis=1) & ~np.isnan(sales[rows])
        zeros = _recent_mean(np.where(counted, sales[rows] == 0, np.float32("nan")))
        chance[rows] = slow[rows] * np.nan_to_num(zeros)
    return chance


def _recent_mean(values: np.ndarray) -> np.ndarray:
    return history.running_mean(values, count=RECENT_DAYS)
