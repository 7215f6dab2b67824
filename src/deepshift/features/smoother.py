"""One robust pass over log sales, which gives the forecast from every origin.

With a Gaussian process's covariance written L·Lᵀ, the forecast of a day is the sum of earlier
days' surprises, each times an entry of L. So one factorisation serves all origins and series, and
a surprise can be clipped or skipped as it comes in. What series share is smoothed apart from
what is their own, which shrinks each one's weekdays, seasons and holidays toward the others'.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cholesky

FALL, RISE = (
    1.8,
    2.2,
)  # standard deviations of a surprise that are believed; odd days are mostly low
SHIFT_DAYS = 6  # clipped the same way in a row, they are a new level
ABSENCE = 21  # days without sales, after which the level is learned afresh
BLOCK = 32
UNSEEN = 1e4  # the noise of a day on which no series traded


@dataclass(frozen=True)
class Gains:
    matrix: np.ndarray  # [day, earlier day]: how much of a surprise carries over
    variance: np.ndarray  # [origin, lead] of the forecast

    @classmethod
    def of(cls, covariance: np.ndarray, seen: np.ndarray, horizon: int) -> "Gains":
        total = covariance.diagonal().copy()
        unseen = np.flatnonzero(~seen)
        covariance[unseen, unseen] += UNSEEN
        factor = cholesky(covariance, lower=True, overwrite_a=True, check_finite=False)
        explained = np.pad(np.cumsum(factor**2, axis=1), ((0, 0), (1, 0)))
        origins = np.arange(len(seen) + 1)[:, None]
        days = origins + np.arange(horizon)
        matrix = (factor / factor.diagonal()).astype(np.float32)
        matrix[np.abs(matrix) < 1e-9] = 0
        return cls(matrix, total[days] - explained[days, origins])


@dataclass(frozen=True)
class Smoothed:
    """NaN until a series has traded."""

    forecast: np.ndarray  # [series, origin, lead] in logs, for the origins asked
    spread: np.ndarray  # [series, origin, lead]: the standard deviation expected of its error
    residual: np.ndarray  # [series, day]: log sales less the forecast a day ahead
    believed: np.ndarray  # [series, day]: log sales with surprises clipped, and gaps filled


class _Newcomers:
    """The shared gains suit a series with a long past. A young one takes more of each surprise."""

    def __init__(self, series: int) -> None:
        self.offset = np.zeros((7, series), np.float32)  # by weekday
        self.days, self.weeks = np.zeros(series), np.zeros((7, series))
        self.last_seen = np.full(series, -10 * ABSENCE)

    def doubt(self, weekday: int | np.ndarray) -> np.ndarray:
        """How many times the usual variance its forecasts have."""
        return (
            1
            + 3 / (1 + self.days) ** 2
            + 2 / (1 + self.weeks[weekday]) ** 2
            + 1e6 * (self.days == 0)
        )

    def absorb(self, day: int, seen: np.ndarray, surprise: np.ndarray) -> np.ndarray:
        """What is left of the surprise."""
        weeks = self.weeks[day % 7]
        level = surprise * np.exp(-self.days / 14) / (1 + self.days)
        weekday = (surprise - level) * 0.5 * np.exp(-weeks / 4) / (1 + weeks)
        self.offset += level
        self.offset[day % 7] += weekday
        self.days += seen
        weeks += seen
        self.last_seen[seen] = day
        np.minimum(self.days, 2, out=self.days, where=day - self.last_seen == ABSENCE)
        return surprise - level - weekday


def smooth(
    logs: np.ndarray, shared: Gains, own: Gains, variance: np.ndarray, origins: np.ndarray
) -> Smoothed:
    """logs: [series, day], NaN where it did not trade; variance: [origin, lead] of one series."""
    (series, days), horizon = logs.shape, variance.shape[1]
    logs, leads = np.ascontiguousarray(logs.T, np.float32), np.arange(horizon)
    forecast, spread = np.empty((2, len(origins), horizon, series), np.float32)
    residual, believed = np.empty((2, days, series), np.float32)
    apart, together = np.zeros((days, series), np.float32), np.zeros(days, np.float32)  # surprises
    carried = np.zeros((days + horizon + BLOCK, series), np.float32)  # from finished blocks
    young, slots = _Newcomers(series), {int(origin): slot for slot, origin in enumerate(origins)}
    size, size_by_weekday = np.ones(series), np.ones((7, series))  # of errors, against the expected
    excesses = np.zeros((SHIFT_DAYS, series), np.float32)

    for day in range(days + 1):
        first = day - day % BLOCK
        if day == first and day:
            block = slice(day - BLOCK, day)
            carried[day : days + horizon] += own.matrix[day:, block] @ apart[block]
        ahead = leads if day in slots else leads[:1]
        rows, weekdays = slice(day, day + len(ahead)), (day + ahead) % 7
        expected = carried[rows] + own.matrix[rows, first:day] @ apart[first:day]
        expected += (shared.matrix[rows, :day] @ together[:day])[:, None] + young.offset[weekdays]
        usual = np.sqrt(variance[day, ahead, None] * young.doubt(weekdays))
        deviation = usual * (size + size_by_weekday[weekdays]) / 2
        if day in slots:
            forecast[slots[day]] = np.where(young.days > 0, expected, np.nan)
            spread[slots[day]] = deviation
        if day == days:
            break

        error = logs[day] - expected[0]
        seen, started = ~np.isnan(error), young.days > 0
        residual[day] = np.where(started, error, np.nan)
        error[~seen] = 0
        surprise = error.clip(-FALL * deviation[0], RISE * deviation[0])
        believed[day] = np.where(started | seen, expected[0] + surprise, np.nan)

        excesses[:, seen] = np.vstack([excesses[1:, seen], (error - surprise)[seen]])
        shift = excesses.min(axis=0).clip(min=0) + excesses.max(axis=0).clip(max=0)
        young.offset += shift
        excesses -= shift
        measured = seen & started
        ratio = np.minimum(np.abs(error), 3 * deviation[0]) / usual[0] * np.sqrt(np.pi / 2)
        size += measured * np.maximum(0.03, 1 / (young.days + 5)) * (ratio - size)
        by_weekday = size_by_weekday[day % 7]
        by_weekday += (
            measured * np.maximum(0.05, 1 / (young.weeks[day % 7] + 3)) * (ratio - by_weekday)
        )
        np.maximum(size, 0.05, out=size)

        left = young.absorb(day, seen, surprise)
        together[day] = left.sum() / max((day - young.last_seen < 7).sum(), 1)
        apart[day] = left - together[day]
    return Smoothed(forecast.transpose(2, 0, 1), spread.transpose(2, 0, 1), residual.T, believed.T)
