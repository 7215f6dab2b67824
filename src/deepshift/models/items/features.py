"""What an item's past says about a coming day, given how busy its store will be."""

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from deepshift.features.last_year import FARTHEST, YEAR_DAYS, same_day_last_year

HALF_LIVES = (14, 1.5, 5, 42, 180)  # days; the first gives what is usual for the item
RARE = 0.02  # units a day, or a chance: added before taking logs
TINY = 1e-30
MOVED = FARTHEST + 14  # days by which last year's like day, or a window around it, may be off
Rows = tuple[np.ndarray, np.ndarray, np.ndarray]  # series, origin, and the day forecast


def faded(values: np.ndarray, half_life: float, step: int = 1) -> np.ndarray:
    """[series, day + step]: the sum of all earlier days, or every `step`th, the older the less."""
    series, days = values.shape
    padded = np.pad(values, ((0, 0), (0, step + -days % step))).reshape(series, -1, step)
    sums = lfilter([0, 1], [1, -(0.5 ** (step / half_life))], padded, axis=1)
    return sums.reshape(series, -1)[:, : days + step]


def like_days(dates: pd.DatetimeIndex, country: str | None) -> np.ndarray:
    """For `dates` and some after them, the position of last year's like day; negative if none.

    The days around a moving feast go with it, so that Easter eggs are not due in the wrong week.
    """
    longer = pd.date_range(dates[0], periods=len(dates) + 2 * MOVED)
    like = (same_day_last_year(longer, country) - dates[0]).days.to_numpy()
    moved = like != np.arange(len(like)) - YEAR_DAYS
    return np.where(~moved & np.isin(like, like[moved]), -1, like)


def input_count(drivers: int) -> int:
    return 37 + 2 * drivers


class ItemEvidence:
    """Inputs for `rows`, each from days before its origin, by which the item has been sold.

    units, total: the item's and its store's, [series, day]; ahead: [case, row], totals that the
    store may have on the day forecast.
    """

    def __init__(self, units: np.ndarray, total: np.ndarray, rows: Rows, ahead: np.ndarray) -> None:
        self.rows, self.now, self.ahead = rows, rows[:2], ahead
        self.listed = 1.0 - np.isnan(units)
        self.units, self.total = (np.where(self.listed, x, 0).clip(min=0) for x in (units, total))
        self.sold = np.sign(self.units)
        counted = np.concatenate([self.units, self.total, self.sold, self.listed])
        # Each is [half-life][series, day + 1].
        self.own, self.store, self.selling, self.days = zip(
            *(np.split(faded(counted, half_life), 4) for half_life in HALF_LIVES), strict=True
        )
        self.expected = (self.own[0] / (self.store[0] + TINY))[:, 1:] * self.total
        self.rates = [
            self._log_rate(own[self.now], store[self.now])
            for own, store in zip(self.own, self.store, strict=True)
        ]

    def inputs(self, drivers: list[np.ndarray], like: np.ndarray) -> np.ndarray:
        """[case, row, input].

        drivers: what is known in advance, each [series, day + horizon]; like: each series'
        `like_days`. The first two inputs are a plain forecast: the log odds of a sale, and the log
        of the units beyond the first.
        """
        series, _, day = self.rows
        inputs = [*self._recent(), *self._silence(), *self._weekday(), *self._last_year(like)]
        inputs.append(self._lift(np.log1p(self.total), np.log1p(self.ahead))[1])
        for driver in drivers:
            inputs += self._lift(driver[:, : self.units.shape[1]], driver[series, day])
        return np.moveaxis(np.array(np.broadcast_arrays(*inputs), np.float32), 0, -1)

    def _log_rate(self, own: np.ndarray, store: np.ndarray) -> np.ndarray:
        return np.log(own / (store + TINY) * self.ahead + RARE)

    def _recent(self) -> list[np.ndarray]:
        """Its share, how often it sells and how many at a time, over each half-life."""
        own, store, selling, days = (
            np.array([part[self.now] for part in sums]) + TINY
            for sums in (self.own, self.store, self.selling, self.days)
        )
        odds = np.log((selling / days + RARE / 2) / (1 - selling / days + RARE / 2))
        size = (own / selling).clip(min=1)
        busy = [np.log((self.ahead + 1) / (store[n] / days[n] + 1)) for n in (0, 2)]
        beyond = np.log(size[0] - 0.8) + busy[0] * (1 - 1 / size[0])
        noise = faded((self.units - self.expected) ** 2, HALF_LIVES[3])[self.now]
        return [
            *(odds[0], beyond, self.rates[0], *busy, np.log1p(selling[-1])),
            *(rate - self.rates[0] for rate in self.rates[1:]),
            *(odds[1:] - odds[0]),
            *np.log(size[[1, 2, 4]] / size[0]),
            np.log((noise + 1) / (own[3] + 1)),
        ]

    def _silence(self) -> list[np.ndarray]:
        """Open days since the last sale, and how unlikely so many are if it is still on sale."""
        series, origin, day = self.rows
        latest = np.maximum.accumulate(np.where(self.sold, np.arange(self.sold.shape[1]), 0), 1)
        then, age = (series, latest[series, origin - 1] + 1), _running(self.listed)
        silence = age[self.now] - age[then]
        inputs = [np.log1p(silence), np.log1p(age[self.now].clip(max=30)), np.log1p(day - origin)]
        for n in (2, 3):
            chance = self.selling[n][then] / (self.days[n][then] + 1)
            inputs += [np.log(chance), np.log1p(-silence * np.log1p(-chance))]
        return inputs

    def _weekday(self) -> list[np.ndarray]:
        """Units and days with a sale on this weekday, against what the whole week led to expect."""
        series, origin, day = self.rows
        likely = (self.selling[0] / (self.days[0] + TINY))[:, 1:] * self.listed
        at = series, origin + (day - origin) % 7
        return [
            np.log((faded(got, half_life, 7)[at] + 1) / (faded(due, half_life, 7)[at] + 1))
            for half_life in (7, 28, 180)
            for got, due in ((self.units, self.expected), (self.sold, likely))
        ]

    def _last_year(self, like: np.ndarray) -> list[np.ndarray]:
        """Its share around this day a year ago, against today's, and against that before then."""
        series, origin, day = self.rows
        seen = (like >= 0) & (like < self.units.shape[1])
        sums = [
            _running(np.take_along_axis(x, like * seen, 1) * seen) for x in (self.units, self.total)
        ]

        def span(*bounds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            first, end = (bound.clip(0, origin + YEAR_DAYS - MOVED) for bound in bounds)
            own, store = (running[series, end] - running[series, first] for running in sums)
            return self._log_rate(own, store), store > 0

        before, had = span(origin - 14, origin)
        inputs = []
        for reach in (2, 10):
            around, known = span(day - reach, day + reach + 1)
            inputs += [known * (around - self.rates[0]), (known & had) * (around - before)]
        return [*inputs, known]

    def _lift(self, driver: np.ndarray, coming: np.ndarray) -> list[np.ndarray]:
        """How far a driver will be from its usual value, and what that has done to the share."""
        usual = faded(driver * self.listed, HALF_LIVES[0]) / (self.days[0] + TINY)
        away, change = driver - usual[:, 1:], coming - usual[self.now]
        gain = faded((self.units - self.expected) * away, YEAR_DAYS)[self.now]
        return [change, change * gain / (faded(self.expected * away**2, YEAR_DAYS)[self.now] + 3)]


def _running(values: np.ndarray) -> np.ndarray:
    return np.pad(values.cumsum(axis=1), ((0, 0), (1, 0)))
