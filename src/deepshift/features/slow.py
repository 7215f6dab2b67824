"""Slow series, for which a day without a sale is no sign that the place was shut."""

import numpy as np

from deepshift.features import history

RECENT_DAYS, RECENT_WEEKS = 91, 52
FEW_UNITS = 5  # at this many a day, an open day sells nothing less than once in 100
ERRATIC = 0.7  # the mean change of log sales in a week, at two or three purchases a day
FITFUL = 0.25  # the share of days without a sale, even on its best weekday
MOST_IDLE = 0.98


def is_slow(sales: np.ndarray) -> np.ndarray:
    """[series, origin]: whether it sells so little or so seldom that an open day may take 0."""
    slow = np.zeros((len(sales), sales.shape[1] + 1), bool)
    if (rows := np.flatnonzero((sales == 0).any(axis=1))).size:
        slow[rows] = _sells_little(sales[rows])
    misses = _misses(sales)
    on_every_weekday = np.all([(misses[:, day::7] == 1).any(axis=1) for day in range(7)], axis=0)
    if (rows := np.flatnonzero(on_every_weekday)).size:
        shares = history.outlook(history.running_mean(misses[rows], 7, RECENT_WEEKS), 7)
        slow[rows] |= (shares >= FITFUL).all(axis=-1)
    return slow


def idle_chance(sales: np.ndarray) -> np.ndarray:
    """[series, origin]: the chance that an open day takes nothing. It is 0 unless `is_slow`."""
    slow = is_slow(sales)
    chance = np.zeros(slow.shape, np.float32)
    if (rows := np.flatnonzero(slow.any(axis=1))).size:
        share = np.nan_to_num(_recent_mean(_misses(sales[rows])))
        chance[rows] = slow[rows] * share.clip(max=MOST_IDLE)
    return chance


def _sells_little(sales: np.ndarray) -> np.ndarray:
    """It has days of 0, and sells a few whole units a day or jumps about like a few purchases."""
    sold = np.where(sales > 0, sales, np.nan).astype(np.float32)
    logs = np.log(sold)
    little = _recent_mean(np.abs(logs - history.last(logs, 7)[:, :-7])) > ERRATIC
    if (rows := np.flatnonzero((sold < FEW_UNITS).any(axis=1))).size:
        whole = _recent_mean(sold[rows] - np.floor(sold[rows])) == 0
        little[rows] |= whole & (_recent_mean(sold[rows]) < FEW_UNITS)
    return _ever(sales == 0) & (little | ~_ever(sales > 0))


def _ever(marked: np.ndarray) -> np.ndarray:
    """[series, origin]: whether any earlier day is marked."""
    return np.pad(np.logical_or.accumulate(marked, axis=1), ((0, 0), (1, 0)))


def _misses(sales: np.ndarray) -> np.ndarray:
    """[series, day]: 1 without a sale and 0 with one; NaN if the week before had none either."""
    sold = np.abs(sales) > 0
    count = np.pad(sold.cumsum(axis=1, dtype=np.int16), ((0, 0), (8, 0)))
    return np.where(count[:, 7:-1] > count[:, :-8], ~sold, np.float32("nan"))


def _recent_mean(values: np.ndarray) -> np.ndarray:
    return history.running_mean(values, count=RECENT_DAYS)
