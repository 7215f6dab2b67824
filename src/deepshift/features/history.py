"""Running statistics of [series, day] arrays, in which NaN is a day without an observation.

Each result's day t is computed from days before t alone. With `step` 7 it is computed from the
same weekday alone. Results are `step` days longer than the input, so they reach into the future.
"""

from collections.abc import Callable

import numpy as np

BLOCK = 32  # series at a time, so that the steps of a scan stay in the processor's cache


def _causal(values: np.ndarray, step: int, scan: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """Run `scan` along axis 1 of [series, period, step], after delaying the values by a period."""
    series, days = values.shape
    padded = np.full((min(series, BLOCK), days + step + -days % step), np.nan, values.dtype)
    parts = []
    for first in range(0, max(series, 1), BLOCK):
        block = padded[: series - first]
        block[:, step : step + days] = values[first : first + BLOCK]
        scanned = scan(block.reshape(len(block), block.shape[1] // step, step))
        parts.append(scanned.reshape(block.shape)[:, : days + step])
    return np.concatenate(parts)


def _fill(values: np.ndarray) -> np.ndarray:
    position = np.arange(values.shape[1], dtype=np.int32)[:, None]
    latest = np.maximum.accumulate(np.where(np.isnan(values), 0, position), axis=1)
    return np.take_along_axis(values, latest, axis=1)


def last(values: np.ndarray, step: int = 1) -> np.ndarray:
    """The latest observation."""
    return _causal(values, step, _fill)


def running_mean(values: np.ndarray, step: int = 1, count: int | None = None) -> np.ndarray:
    """The mean of all observations so far, or of the latest `count` of them."""

    def scan(x: np.ndarray) -> np.ndarray:
        seen = x == x
        total, number = np.where(seen, x, 0).cumsum(axis=1, dtype=np.float64), seen.cumsum(axis=1)
        if count is not None:
            lane = np.arange(len(x))[:, None, None] * x.shape[1] * step + np.arange(step)
            by_number = np.zeros(x.size)  # the total when each observation came in
            by_number[lane + step * number] = total
            kept = np.minimum(number, count)
            total -= by_number[lane + step * (number - kept)]
            number = kept
        with np.errstate(invalid="ignore"):
            return (total / number).astype(x.dtype, copy=False)

    return _causal(values, step, scan)


def running_count(values: np.ndarray, step: int = 1) -> np.ndarray:
    return _causal(values, step, lambda x: (~np.isnan(x)).cumsum(axis=1, dtype=np.int32))


def running_min(values: np.ndarray) -> np.ndarray:
    return _causal(values, 1, lambda x: np.fmin.accumulate(x, axis=1))


def running_max(values: np.ndarray) -> np.ndarray:
    return _causal(values, 1, lambda x: np.fmax.accumulate(x, axis=1))


def among(
    values: np.ndarray, chosen: np.ndarray, origins: np.ndarray, count: int | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """`running_mean` and `running_count` of the `chosen` days alone, as [series, origin]."""
    days = np.flatnonzero(chosen[: values.shape[1]])
    before, seen = np.searchsorted(days, origins), values[:, days]
    return running_mean(seen, count=count)[:, before], running_count(seen)[:, before]


def count_since_gap(values: np.ndarray, gap: int) -> np.ndarray:
    """Observations since the latest `gap` days without one; infinite if there was no such gap."""
    count = running_count(values)
    earlier = np.pad(count, ((0, 0), (gap, 0)))[:, :-gap]
    before_gap = np.maximum.accumulate(np.where(count == earlier, count, 0), axis=1)
    return np.where(before_gap > 0, count - before_gap, np.float32("inf"))


def outlook(statistic: np.ndarray, step: int) -> np.ndarray:
    """A result of this module as [series, origin, step], a view. Lead l reads column l % step."""
    return np.lib.stride_tricks.sliding_window_view(statistic, step, axis=1)


def at(outlook: np.ndarray, origins: np.ndarray, horizon: int) -> np.ndarray:
    """An outlook as [series, origin, lead]."""
    return outlook[:, origins[:, None], np.arange(horizon) % outlook.shape[-1]]


def first_of(*choices: np.ndarray | float) -> np.ndarray:
    """Element by element, the first choice that is not NaN."""
    result = np.asarray(choices[0])
    for choice in choices[1:]:
        result = np.where(np.isnan(result), choice, result)
    return result
