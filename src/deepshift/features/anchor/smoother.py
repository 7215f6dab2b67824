"""One robust pass over log sales, which gives the forecast from every origin.

A day's *surprise* is the error of its forecast from the day before. With a Gaussian process's
covariance written L·Lᵀ, a day's forecast is the sum of the earlier surprises, each times a *gain*
taken from L. So one factorisation serves all origins and series, and a surprise can be clipped or
skipped as it comes in. What series share is smoothed apart from what is their own, which shrinks
each one's weekdays, seasons and holidays toward the others'.

Here a weekday is a day's position modulo 7, so 0 need not be Monday.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import cholesky

ABSENCE = 21  # days without sales, after which the level is learned afresh
# A level counts as resting on only so many days after these events, so that it moves quickly again.
DAYS_AFTER_ABSENCE, DAYS_AFTER_SHIFT = 2, 3
SHIFT_MEMORY = 28  # days for which `Smoothed.shift` reports a new level
ADAPTATION, WEEKLY_ADAPTATION = 0.06, 0.05  # how fast the expected size of errors follows them
SMALLEST_ERROR_SIZE = 0.05  # of the model's, so that a steady series' errors are not clipped to 0
LARGEST_MEASURED = 3  # standard deviations at which an error is clipped, for the size of errors
BLOCK = 32  # days whose surprises are carried forward in one matrix product
UNSEEN_VARIANCE = 1e4  # of a day on which no series traded: so large that the day has no weight
UNSTARTED_VARIANCE = 1e6  # times the usual, before a series' first sale: any level is possible


@dataclass(frozen=True)
class Belief:
    """When an error is clipped as an outlier, and when a run of errors is taken as a new level.

    Sizes are in standard deviations, unless said otherwise.
    """

    fall: float = 1.8  # a larger error downward is clipped; tighter, as outliers are mostly low
    rise: float = 2.2  # a larger error upward is clipped
    shift_days: int = 10  # how many of the latest errors are searched for a new level
    shift_count: int = 7  # it needs this many more large errors on one side than on the other
    shift_size: float = 1.2  # an error beyond this is large
    false_start: float = 2.0  # in logs: after such a rise in its first week, a series starts again


@dataclass(frozen=True)
class Gains:
    """The weights that turn earlier surprises into forecasts, and those forecasts' variances."""

    matrix: np.ndarray  # [day, earlier day]: how much of a surprise carries over
    variance: np.ndarray  # [origin, lead] of the forecast

    @classmethod
    def of(cls, covariance: np.ndarray, seen: np.ndarray, horizon: int) -> "Gains":
        """Factorise `covariance` [day, day], which is overwritten, and return its gains.

        seen: for each day but the last `horizon`, whether any series traded.
        """
        total = covariance.diagonal().copy()
        unseen = np.flatnonzero(~seen)
        covariance[unseen, unseen] += UNSEEN_VARIANCE
        factor = cholesky(covariance, lower=True, overwrite_a=True, check_finite=False)
        explained = np.pad(np.cumsum(factor**2, axis=1), ((0, 0), (1, 0)))
        origins = np.arange(len(seen) + 1)[:, None]
        days = origins + np.arange(horizon)
        matrix = (factor / factor.diagonal()).astype(np.float32)
        matrix[np.abs(matrix) < 1e-9] = 0  # subnormal numbers are slow
        return cls(matrix, total[days] - explained[days, origins])


@dataclass(frozen=True)
class Smoothed:
    """The results of `smooth`. Forecasts and sales are NaN until a series has traded."""

    forecast: np.ndarray  # [series, origin, lead] in logs, for the origins asked
    spread: np.ndarray  # [series, origin, lead]: the standard deviation expected of its error
    residual: np.ndarray  # [series, day]: log sales less the forecast a day ahead
    cleaned: np.ndarray  # [series, day]: log sales with surprises clipped, and gaps filled
    shift: np.ndarray  # [series, origin]: 1 for a while after a new level above, -1 below, else 0


def smooth(
    logs: np.ndarray,
    shared: Gains,
    own: Gains,
    holidays: np.ndarray,
    origins: np.ndarray,
    belief: Belief,
    alone: bool = False,
) -> Smoothed:
    """Go through the days in order: forecast each, then learn from its sales.

    logs: [series, day], NaN where it did not trade; holidays: a code a day, or -1. `shared` is for
    the series' mean and `own` for their deviations from it. With `alone`, they share nothing.
    """
    (series, days), horizon = logs.shape, shared.variance.shape[1]
    logs, leads = np.ascontiguousarray(logs.T, np.float32), np.arange(horizon)
    forecast, spread = np.empty((2, len(origins), horizon, series), np.float32)
    shift = np.zeros((series, len(origins)), np.float32)
    residual, cleaned = np.empty((2, days, series), np.float32)
    slots = {int(origin): slot for slot, origin in enumerate(origins)}
    state = _Filter(series, days, shared, own, holidays, belief, alone)

    for day in range(days + 1):
        predicted = state.predict(day, leads if day in slots else leads[:1])
        if day in slots:
            slot = slots[day]
            forecast[slot] = np.where(state.levels.days > 0, predicted.logs, np.nan)
            spread[slot] = predicted.deviation
            shift[:, slot] = np.sign(state.levels.shift)
        if day < days:
            residual[day], cleaned[day] = state.update(day, logs[day], predicted)
    return Smoothed(
        forecast.transpose(2, 0, 1), spread.transpose(2, 0, 1), residual.T, cleaned.T, shift
    )


class _Prediction(NamedTuple):
    """Each array is [lead, series]."""

    logs: np.ndarray
    model_deviation: np.ndarray  # the error's standard deviation, by the model's variances
    deviation: np.ndarray  # the same, scaled by the size of the series' recent errors


class _Filter:
    """All that has been learned from the days so far. Call `predict`, then `update`, for each."""

    def __init__(
        self,
        series: int,
        days: int,
        shared: Gains,
        own: Gains,
        holidays: np.ndarray,
        belief: Belief,
        alone: bool,
    ) -> None:
        self.holidays, self.belief, self.alone = holidays, belief, alone
        self.variance = shared.variance + own.variance * (0 if alone else 1 - 1 / series)
        self.surprises = _Surprises(series, days, shared, own)
        self.levels = _Levels(series, belief)
        self.error_size = _ErrorSize(series)
        # [holiday, series]. An ordinary day's code of -1 reads the last row, which stays 0.
        self.holiday_offset = np.zeros((holidays.max() + 2, series), np.float32)

    def predict(self, day: int, leads: np.ndarray) -> _Prediction:
        """Forecast the days `day + leads` from those before `day`. The leads count up from 0."""
        days, weekdays = slice(day, day + len(leads)), (day + leads) % 7
        logs = self.surprises.forecast(days)
        logs += self.levels.offset[weekdays] + self.holiday_offset[self.holidays[days]]
        deviation = np.sqrt(self.variance[day, leads, None] * self.levels.variance_factor(weekdays))
        return _Prediction(logs, deviation, deviation * self.error_size.on(weekdays))

    def update(
        self, day: int, logs: np.ndarray, predicted: _Prediction
    ) -> tuple[np.ndarray, np.ndarray]:
        """Learn from one day's `logs` [series]. Return its `residual` and `cleaned` sales."""
        expected, deviation = predicted.logs[0], predicted.deviation[0]
        error = logs - expected
        seen = ~np.isnan(error)
        error[~seen] = 0
        self.levels.reset_after_test_sales(error)
        started = self.levels.days > 0
        clipped = error.clip(-self.belief.fall * deviation, self.belief.rise * deviation)
        surprise = np.where(started, clipped, error)  # a first sale sets the level, unclipped

        if self.holidays[day] >= 0:
            self._learn_holiday(self.holidays[day], seen, error - surprise)
        remainder = self.levels.absorb(day, seen, surprise)
        # A run of large errors soon raises `deviation`, which would hide a shift. The size of one
        # weekday's errors rises more slowly.
        model_deviation = predicted.model_deviation[0]
        weekday_deviation = model_deviation * self.error_size.by_weekday[day % 7]
        self.levels.follow_shifts(seen, error, np.minimum(deviation, weekday_deviation))
        measured, limit = seen & started, LARGEST_MEASURED * deviation
        self.error_size.update(day % 7, measured, error.clip(-limit, limit) / model_deviation)
        common = 0 if self.alone else remainder.sum() / max(self.levels.count_trading(day), 1)
        self.surprises.record(day, remainder, common)

        residual = np.where(measured, error, np.nan)
        return residual, np.where(started | seen, expected + surprise, np.nan)

    def _learn_holiday(self, holiday: int, seen: np.ndarray, excess: np.ndarray) -> None:
        """Keep a share of what was clipped off a holiday's errors, for the next time it comes."""
        total, count = (excess, seen) if self.alone else (excess.sum(), seen.sum())
        self.holiday_offset[holiday] += (excess / 2 + total) / (count + 4)


class _Surprises:
    """The surprises so far, split into what all series have in common and each one's own part."""

    def __init__(self, series: int, days: int, shared: Gains, own: Gains) -> None:
        self.shared_gains, self.own_gains = shared.matrix, own.matrix
        self.common, self.own = np.zeros(days, np.float32), np.zeros((days, series), np.float32)
        # [day, series]: what the own surprises of finished blocks add to each later forecast
        self.carried = np.zeros((len(own.matrix), series), np.float32)

    def forecast(self, days: slice) -> np.ndarray:
        """Return [day, series]: the sum of the surprises before `days`, each times its gain."""
        origin = days.start
        block = slice(origin - origin % BLOCK, origin)  # the unfinished one
        logs = self.carried[days] + self.own_gains[days, block] @ self.own[block]
        logs += (self.shared_gains[days, :origin] @ self.common[:origin])[:, None]
        return logs

    def record(self, day: int, surprise: np.ndarray, common: float) -> None:
        self.common[day] = common
        self.own[day] = surprise - self.common[day]
        end = day + 1
        if end % BLOCK == 0:
            block = slice(end - BLOCK, end)
            self.carried[end:] += self.own_gains[end:, block] @ self.own[block]


class _Levels:
    """Offsets that let a series learn its level and weekdays faster than the gains would.

    The gains suit a series with a long, steady past. One that is new, or back after an absence, or
    has shifted, puts a share of each surprise into its offset. That share fades as days go by.
    """

    def __init__(self, series: int, belief: Belief) -> None:
        self.belief = belief
        self.offset = np.zeros((7, series), np.float32)  # by weekday
        self.days = np.zeros(series)  # of sales that its level rests on
        self.weeks = np.zeros((7, series))  # the same for each weekday
        self.last_seen = np.full(series, -10 * ABSENCE)  # the day of its latest sale
        self.large_errors = np.zeros((belief.shift_days, series), np.float32)  # the latest, or 0
        self.shift = np.zeros(series)  # days left of `SHIFT_MEMORY`; negative after a fall

    def variance_factor(self, weekdays: np.ndarray) -> np.ndarray:
        """Return [day, series]: the factor on a forecast's variance. It tends to 1 with age."""
        unsettled = 3 / (1 + self.days) ** 2 + 2 / (1 + self.weeks[weekdays]) ** 2
        return 1 + unsettled + UNSTARTED_VARIANCE * (self.days == 0)

    def count_trading(self, day: int) -> int:
        """Count the series that had a sale in the week up to `day`."""
        return (day - self.last_seen < 7).sum()

    def reset_after_test_sales(self, error: np.ndarray) -> None:
        """Reset the level if sales leap in the first week: the earlier rows were test sales."""
        again = (self.weeks.sum(axis=0) < 7) & (error > self.belief.false_start)
        self.days[again], self.weeks[:, again] = 0, 0

    def absorb(self, day: int, seen: np.ndarray, surprise: np.ndarray) -> np.ndarray:
        """Move the offsets by their share of the surprise, and return the rest of it."""
        weeks = self.weeks[day % 7]
        # Each is a step of a running mean, faded out so that the gains take over.
        level = surprise * np.exp(-self.days / 14) / (1 + self.days)
        weekday = (surprise - level) * 0.5 * np.exp(-weeks / 4) / (1 + weeks)
        self.offset += level
        self.offset[day % 7] += weekday
        self.days += seen
        weeks += seen
        self.last_seen[seen] = day
        absent = day - self.last_seen == ABSENCE
        np.minimum(self.days, DAYS_AFTER_ABSENCE, out=self.days, where=absent)
        return surprise - level - weekday

    def follow_shifts(self, seen: np.ndarray, error: np.ndarray, deviation: np.ndarray) -> None:
        """Where most of the latest errors are large and on one side, move by their median."""
        large = error * (np.abs(error) > self.belief.shift_size * deviation)
        latest = self.large_errors
        latest[:, seen] = np.vstack([latest[1:, seen], large[seen]])
        shifted = np.abs(np.sign(latest).sum(axis=0)) >= self.belief.shift_count
        self.shift -= np.sign(self.shift)
        if shifted.any():
            self.shift[shifted] = SHIFT_MEMORY * np.sign(np.median(latest[:, shifted], axis=0))
            self.offset += shifted * np.median(latest, axis=0)
            latest[:, shifted] = 0
            self.days[shifted] = np.minimum(self.days[shifted], DAYS_AFTER_SHIFT)


class _ErrorSize:
    """How large a series' errors have lately been, as a multiple of what the model expects."""

    def __init__(self, series: int) -> None:
        self.overall, self.by_weekday = np.ones(series), np.ones((7, series))
        self.count = np.zeros(series)

    def on(self, weekdays: np.ndarray) -> np.ndarray:
        return (self.overall + self.by_weekday[weekdays]) / 2

    def update(self, weekday: int, measured: np.ndarray, error: np.ndarray) -> None:
        """Move the `measured` series' sizes toward `error`, in the model's standard deviations."""
        ratio = np.abs(error) * np.sqrt(np.pi / 2)  # whose mean is 1 for a standard normal error
        self.count += measured
        # Each is a plain mean at first, in which the starting size of 1 counts as a few errors.
        rate = np.maximum(ADAPTATION, 1 / (self.count + 5))
        weekly_rate = np.maximum(WEEKLY_ADAPTATION, 7 / (self.count + 21))
        self.overall += measured * rate * (ratio - self.overall)
        own = self.by_weekday[weekday]
        own += measured * weekly_rate * (ratio - own)
        np.maximum(self.overall, SMALLEST_ERROR_SIZE, out=self.overall)
