"""One robust pass over log sales, which gives the forecast from every origin.

With a Gaussian process's covariance written L·Lᵀ, the forecast of a day is the sum of earlier
days' surprises, each times an entry of L. So one factorisation serves all origins and series, and
a surprise can be clipped or skipped as it comes in. What series share is smoothed apart from
what is their own, which shrinks each one's weekdays, seasons and holidays toward the others'.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cholesky

ABSENCE = 21  # days without sales, after which the level is learned afresh
ADAPTATION, WEEKLY_ADAPTATION = 0.06, 0.05  # how fast the expected size of errors follows them
SHIFT_MEMORY = 28  # days for which a new level stays news
BLOCK = 32
UNSEEN = 1e4  # the noise of a day on which no series traded


@dataclass(frozen=True)
class Belief:
    """How far surprises are believed. Sizes are in standard deviations, unless said otherwise."""

    fall: float = 1.8  # the largest that counts in full; odd days are mostly low
    rise: float = 2.2
    shift_days: int = 10  # of so many latest errors,
    shift_count: int = 7  # so many on one side,
    shift_size: float = 1.2  # and at least so large, are a new level
    false_start: float = 2.0  # in logs: a rise that shows a series' first days to have been trials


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
    shift: np.ndarray  # [series, origin]: 1 for a while after a new level above, -1 below, else 0


class _Newcomers:
    """The shared gains suit a series with a long, steady past.

    One that is young, or back after an absence, or has shifted, takes more of each surprise.
    """

    def __init__(self, series: int, belief: Belief) -> None:
        self.belief = belief
        self.offset = np.zeros((7, series), np.float32)  # by weekday
        self.days, self.weeks = np.zeros(series), np.zeros((7, series))
        self.last_seen = np.full(series, -10 * ABSENCE)
        self.latest = np.zeros(
            (belief.shift_days, series), np.float32
        )  # errors that were not small
        self.shift = np.zeros(series)  # days for which it is still news; negative for a fall

    def doubt(self, weekday: np.ndarray) -> np.ndarray:
        """How many times the usual variance its forecasts have."""
        unsettled = 3 / (1 + self.days) ** 2 + 2 / (1 + self.weeks[weekday]) ** 2
        return 1 + unsettled + 1e6 * (self.days == 0)

    def start_again(self, error: np.ndarray) -> None:
        """A trial of the till before the opening is no level to hold on to."""
        again = (self.weeks.sum(axis=0) < 7) & (error > self.belief.false_start)
        self.days[again], self.weeks[:, again] = 0, 0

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

    def follow_shifts(self, seen: np.ndarray, error: np.ndarray, deviation: np.ndarray) -> None:
        large = error * (np.abs(error) > self.belief.shift_size * deviation)
        self.latest[:, seen] = np.vstack([self.latest[1:, seen], large[seen]])
        shifted = np.abs(np.sign(self.latest).sum(axis=0)) >= self.belief.shift_count
        self.shift -= np.sign(self.shift)
        if shifted.any():
            self.shift[shifted] = SHIFT_MEMORY * np.sign(np.median(self.latest[:, shifted], axis=0))
            self.offset += shifted * np.median(self.latest, axis=0)
            self.latest[:, shifted] = 0
            self.days[shifted] = np.minimum(self.days[shifted], 3)


class _ErrorSize:
    """How large a series' errors have lately been, against those that the model expects."""

    def __init__(self, series: int) -> None:
        self.overall, self.by_weekday = np.ones(series), np.ones((7, series))
        self.count = np.zeros(series)

    def on(self, weekdays: np.ndarray) -> np.ndarray:
        return (self.overall + self.by_weekday[weekdays]) / 2

    def update(self, weekday: int, measured: np.ndarray, error: np.ndarray) -> None:
        ratio = np.abs(error) * np.sqrt(np.pi / 2)
        self.count += measured
        self.overall += (
            measured * np.maximum(ADAPTATION, 1 / (self.count + 5)) * (ratio - self.overall)
        )
        own = self.by_weekday[weekday]
        own += measured * np.maximum(WEEKLY_ADAPTATION, 7 / (self.count + 21)) * (ratio - own)
        np.maximum(self.overall, 0.05, out=self.overall)


def smooth(
    logs: np.ndarray,
    shared: Gains,
    own: Gains,
    holidays: np.ndarray,
    origins: np.ndarray,
    belief: Belief,
    alone: bool = False,
) -> Smoothed:
    """logs: [series, day], NaN where it did not trade; holidays: a code a day, or -1.

    With `alone`, the series share nothing.
    """
    (series, days), horizon = logs.shape, shared.variance.shape[1]
    variance = shared.variance + own.variance * (0 if alone else 1 - 1 / series)
    logs, leads = np.ascontiguousarray(logs.T, np.float32), np.arange(horizon)
    forecast, spread = np.empty((2, len(origins), horizon, series), np.float32)
    shift = np.zeros((series, len(origins)), np.float32)
    residual, believed = np.empty((2, days, series), np.float32)
    apart, together = np.zeros((days, series), np.float32), np.zeros(days, np.float32)  # surprises
    carried = np.zeros((days + horizon, series), np.float32)  # of those in finished blocks
    outsized = np.zeros((holidays.max() + 2, series), np.float32)  # the last row stays 0
    young, size = _Newcomers(series, belief), _ErrorSize(series)
    slots = {int(origin): slot for slot, origin in enumerate(origins)}

    for day in range(days + 1):
        first = day - day % BLOCK
        if day == first and day:
            carried[day:] += own.matrix[day:, day - BLOCK : day] @ apart[day - BLOCK : day]
        ahead = leads if day in slots else leads[:1]
        rows, weekdays = slice(day, day + len(ahead)), (day + ahead) % 7
        expected = carried[rows] + own.matrix[rows, first:day] @ apart[first:day]
        expected += (shared.matrix[rows, :day] @ together[:day])[:, None]
        expected += young.offset[weekdays] + outsized[holidays[rows]]
        usual = np.sqrt(variance[day, ahead, None] * young.doubt(weekdays))
        deviations = usual * size.on(weekdays)
        if day in slots:
            forecast[slots[day]] = np.where(young.days > 0, expected, np.nan)
            spread[slots[day]], shift[:, slots[day]] = deviations, np.sign(young.shift)
        if day == days:
            break

        error, deviation = logs[day] - expected[0], deviations[0]
        seen = ~np.isnan(error)
        error[~seen] = 0
        young.start_again(error)
        started = young.days > 0
        surprise = np.where(
            started, error.clip(-belief.fall * deviation, belief.rise * deviation), error
        )
        residual[day] = np.where(started & seen, error, np.nan)
        believed[day] = np.where(started | seen, expected[0] + surprise, np.nan)
        if holidays[day] >= 0:  # what was too large for the level is the holiday's own doing
            excess = error - surprise
            total, count = (excess, seen) if alone else (excess.sum(), seen.sum())
            outsized[holidays[day]] += (excess / 2 + total) / (count + 4)
        calm = usual[0] * size.by_weekday[day % 7]  # which a run of large errors has not yet raised
        size.update(day % 7, seen & started, error.clip(-3 * deviation, 3 * deviation) / usual[0])
        left = young.absorb(day, seen, surprise)
        young.follow_shifts(seen, error, np.minimum(deviation, calm))
        together[day] = 0 if alone else left.sum() / max((day - young.last_seen < 7).sum(), 1)
        apart[day] = left - together[day]
    return Smoothed(
        forecast.transpose(2, 0, 1), spread.transpose(2, 0, 1), residual.T, believed.T, shift
    )
