"""What an item's past says about a coming day, given how busy its store will be."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from deepshift.data.days.closures import YEAR_DAYS
from deepshift.features.last_year import FARTHEST, same_day_last_year

HALF_LIVES = (14, 1.5, 5, 42, 180)  # days
USUAL, SHORTEST, SHORT, LONG, LONGEST = range(5)  # positions in `HALF_LIVES`
RARE = 0.02  # units a day, or a chance: added before taking logs
TINY = 1e-30  # added to what is divided by
MOST_MOVED = FARTHEST + 14  # days by which last year's like day, or a window around it, may be off
Rows = tuple[np.ndarray, np.ndarray, np.ndarray]  # series, origin, and the day forecast


def faded(values: np.ndarray, half_life: float, step: int = 1) -> np.ndarray:
    """Return [series, day + step]: the sum of earlier days, each halved for every `half_life` ago.

    With a `step` of 7, only the same weekday counts.
    """
    series, days = values.shape
    padded = np.pad(values, ((0, 0), (0, step + -days % step))).reshape(series, -1, step)
    sums = lfilter([0, 1], [1, -(0.5 ** (step / half_life))], padded, axis=1)
    return sums.reshape(series, -1)[:, : days + step]


def like_days(dates: pd.DatetimeIndex, country: str | None) -> np.ndarray:
    """Return the position of last year's like day, for `dates` and some more; negative if none.

    The days around a moving feast go with it, so that Easter eggs are not due in the wrong week.
    """
    longer = pd.date_range(dates[0], periods=len(dates) + 2 * MOST_MOVED)
    like = (same_day_last_year(longer, country) - dates[0]).days.to_numpy()
    moved = like != np.arange(len(like)) - YEAR_DAYS
    return np.where(~moved & np.isin(like, like[moved]), -1, like)


def input_count(drivers: int) -> int:
    """Return how many inputs `ItemEvidence.inputs` gives with so many drivers."""
    return 37 + 2 * drivers


class _Sums(NamedTuple):
    """`faded` sums over the days on which an item was listed. Each is [series, day + 1]."""

    units: np.ndarray  # the item's
    total: np.ndarray  # its store's units
    sale_days: np.ndarray  # days on which the item sold
    days: np.ndarray


class ItemEvidence:
    """Computes the network's inputs for `rows`, each from the days before its origin.

    The item must have sold before that origin. units, total: the item's and its store's, as
    [series, day]; ahead: [case, row], totals that the store may have on the day forecast.
    """

    def __init__(self, units: np.ndarray, total: np.ndarray, rows: Rows, ahead: np.ndarray) -> None:
        self.rows, self.ahead = rows, ahead
        self.now = rows[:2]  # picks each row's value at its origin from [series, day]
        self.listed = 1.0 - np.isnan(units)
        self.units, self.total = (np.where(self.listed, x, 0).clip(min=0) for x in (units, total))
        self.sold = np.sign(self.units)
        counted = np.concatenate([self.units, self.total, self.sold, self.listed])
        self.sums = [_Sums(*np.split(faded(counted, half_life), 4)) for half_life in HALF_LIVES]
        usual = self.sums[USUAL]
        self.expected = (usual.units / (usual.total + TINY))[:, 1:] * self.total  # by its share
        self.rates = [
            self._log_rate(sums.units[self.now], sums.total[self.now]) for sums in self.sums
        ]

    def inputs(self, drivers: list[np.ndarray], like: np.ndarray) -> np.ndarray:
        """Return [case, row, input]. A stored network relies on the order of the inputs.

        drivers: what is known in advance, each [series, day + horizon]; like: each series'
        `like_days`. The first two inputs are a plain forecast: the log odds of a sale, and the log
        of the units beyond the first.
        """
        series, _, day = self.rows
        inputs = [
            *self._recent(),
            *self._since_last_sale(),
            *self._weekday(),
            *self._last_year(like),
        ]
        _, busy_day_effect = self._response(np.log1p(self.total), np.log1p(self.ahead))
        inputs.append(busy_day_effect)
        for driver in drivers:
            inputs += self._response(driver[:, : self.units.shape[1]], driver[series, day])
        return np.moveaxis(np.array(np.broadcast_arrays(*inputs), np.float32), 0, -1)

    def _log_rate(self, units: np.ndarray, total: np.ndarray) -> np.ndarray:
        """Return [case, row]: the log of the units to expect, if the item keeps this share."""
        return np.log(units / (total + TINY) * self.ahead + RARE)

    def _recent(self) -> list[np.ndarray]:
        """Return inputs on its share, how often it sells and how many, over each half-life."""
        # Each is [half-life, row].
        units, total, sale_days, days = (
            np.array([values[self.now] for values in by_half_life]) + TINY
            for by_half_life in zip(*self.sums, strict=True)
        )
        odds = np.log((sale_days / days + RARE / 2) / (1 - sale_days / days + RARE / 2))
        size = (units / sale_days).clip(min=1)  # units on a day with a sale
        busy = [np.log((self.ahead + 1) / (total[n] / days[n] + 1)) for n in (USUAL, SHORT)]
        # The units beyond the first; less than 1 is taken off, so that the log stays finite.
        further = np.log(size[USUAL] - 0.8) + busy[0] * (1 - 1 / size[USUAL])
        noise = faded((self.units - self.expected) ** 2, HALF_LIVES[LONG])[self.now]
        return [
            *(odds[USUAL], further, self.rates[USUAL], *busy, np.log1p(sale_days[LONGEST])),
            *(rate - self.rates[USUAL] for rate in self.rates[1:]),
            *(odds[1:] - odds[USUAL]),
            *np.log(size[[SHORTEST, SHORT, LONGEST]] / size[USUAL]),
            np.log((noise + 1) / (units[LONG] + 1)),
        ]

    def _since_last_sale(self) -> list[np.ndarray]:
        """Return inputs on the open days since its last sale, and how unlikely so many are."""
        series, origin, day = self.rows
        latest = np.maximum.accumulate(np.where(self.sold, np.arange(self.sold.shape[1]), 0), 1)
        then, age = (series, latest[series, origin - 1] + 1), _running_sum(self.listed)
        silence = age[self.now] - age[then]
        inputs = [np.log1p(silence), np.log1p(age[self.now].clip(max=30)), np.log1p(day - origin)]
        for sums in (self.sums[SHORT], self.sums[LONG]):
            chance = sums.sale_days[then] / (sums.days[then] + 1)
            inputs += [np.log(chance), np.log1p(-silence * np.log1p(-chance))]
        return inputs

    def _weekday(self) -> list[np.ndarray]:
        """Return inputs on its units and sale days on this weekday, against all weekdays'."""
        series, origin, day = self.rows
        usual = self.sums[USUAL]
        likely = (usual.sale_days / (usual.days + TINY))[:, 1:] * self.listed
        at = series, origin + (day - origin) % 7
        return [
            np.log((faded(got, half_life, 7)[at] + 1) / (faded(due, half_life, 7)[at] + 1))
            for half_life in (7, 28, 180)
            for got, due in ((self.units, self.expected), (self.sold, likely))
        ]

    def _last_year(self, like: np.ndarray) -> list[np.ndarray]:
        """Return inputs on its share around this day a year ago.

        That is compared with its usual share now, and with the fortnight before last year's origin.
        """
        series, origin, day = self.rows
        seen = (like >= 0) & (like < self.units.shape[1])
        sums = [
            _running_sum(np.take_along_axis(x, like * seen, 1) * seen)
            for x in (self.units, self.total)
        ]

        def rate_between(*bounds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            """Return the log rate a year before these days, and whether it is known."""
            first, end = (bound.clip(0, origin + YEAR_DAYS - MOST_MOVED) for bound in bounds)
            units, total = (running[series, end] - running[series, first] for running in sums)
            return self._log_rate(units, total), total > 0

        before, before_known = rate_between(origin - 14, origin)
        inputs = []
        for reach in (2, 10):
            around, known = rate_between(day - reach, day + reach + 1)
            inputs += [
                known * (around - self.rates[USUAL]),
                (known & before_known) * (around - before),
            ]
        return [*inputs, known]

    def _response(self, driver: np.ndarray, coming: np.ndarray) -> list[np.ndarray]:
        """Return how far a driver will be from its usual value, and the likely effect of that."""
        usual = faded(driver * self.listed, HALF_LIVES[USUAL]) / (self.sums[USUAL].days + TINY)
        away, change = driver - usual[:, 1:], coming - usual[self.now]
        # A regression of its extra units on the driver, drawn toward 0 while there are few sales.
        products = faded((self.units - self.expected) * away, YEAR_DAYS)[self.now]
        squares = faded(self.expected * away**2, YEAR_DAYS)[self.now]
        return [change, change * products / (squares + 3)]


def _running_sum(values: np.ndarray) -> np.ndarray:
    """Return [series, day + 1]: the sum of the days before each."""
    return np.pad(values.cumsum(axis=1), ((0, 0), (1, 0)))
