"""Running statistics of [series, day] arrays, in which NaN is a day without an observation.

Each result's day t is computed from days before t alone. With `step` 7 it is computed from the
same weekday alone. Results are `step` days longer than the input, so they reach into the future.
"""

from collections.abc import Callable

import numpy as np


def _causal(values: np.ndarray, step: int, scan: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """Run `scan` along axis 1 of [series, period, step], after delaying the values by a period."""
    series, days = values.shape
    padded = np.pad(values, ((0, 0), (step, -days % step)), constant_values=np.nan)
    return scan(padded.reshape(series, -1, step)).reshape(series, -1)[:, : days + step]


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
        seen = ~np.isnan(x)
        total, number = np.nancumsum(x, axis=1, dtype=np.float64), seen.cumsum(1, dtype=np.int32)
        if count is not None:
            by_number = np.zeros_like(total)  # the total when each observation came in
            np.put_along_axis(by_number, number, total, axis=1)
            total -= np.take_along_axis(by_number, np.maximum(number - count, 0), axis=1)
            number = np.minimum(number, count)
        return np.divide(total, number, out=np.full_like(x, np.nan), where=number > 0)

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
