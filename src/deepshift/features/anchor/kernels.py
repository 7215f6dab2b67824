"""The parts that log sales are made of, each as a covariance between days.

A part says which days resemble each other: near ones, the same weekday, the same time of year,
the same holiday. Its weight is a variance, learned from the data. A stored anchor lists its parts
by name, so parts may be added, but a name never changes meaning.
"""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd
from dateutil.easter import easter
from scipy.linalg import cho_factor, lapack, toeplitz

YEAR, MONTH = 365.2425, 30.437
Profile = Callable[[np.ndarray], np.ndarray]  # the correlation of two days, by days apart


class Part(NamedTuple):
    prior: float  # its variance as a share of the noise's, until the data say otherwise
    profile: Profile
    among: str | None = None  # only between days that share a code in this column of `day_codes`


def _fading(days: float) -> Profile:
    """Return a profile that falls by a factor of e every `days`. Its paths are rough."""
    return lambda lag: np.exp(-lag / days)


def _smooth(days: float) -> Profile:
    """Return a Matérn 3/2 profile, whose paths bend gently over about `days`."""
    return lambda lag: (1 + lag / days) * np.exp(-lag / days)


def _every(period: int, profile: Profile) -> Profile:
    """Return `profile` for days that are a multiple of `period` apart, and 0 for the others."""
    return lambda lag: (lag % period == 0) * profile(lag)


def _cycle(period: float, profile: Profile, memory: float = 8 * YEAR) -> Profile:
    """Return `profile` repeated every `period` days, and fading over `memory` days."""
    return lambda lag: (
        profile(np.abs(np.sin(np.pi * lag / period)) * period / np.pi) * np.exp(-lag / memory)
    )


ONCE = _fading(1e-3)  # no two days are alike
LASTING = _fading(20 * YEAR)  # all days are nearly alike
# One year of sales cannot tell a season from a rise that will not recur, so the priors decide then.
PARTS = {
    "noise": Part(1.0, ONCE),
    "spell": Part(0.15, _fading(2)),
    "week": Part(0.1, _fading(8)),
    "month": Part(0.1, _fading(40)),
    "swell": Part(0.05, _smooth(15)),
    "drift": Part(0.5, _fading(600)),
    "trend": Part(0.3, _smooth(300)),
    "weekday": Part(1.5, _every(7, LASTING)),
    "weekday drift": Part(0.1, _every(7, _fading(300))),
    "weekday spell": Part(0.03, _every(7, _fading(30))),
    "weekend drift": Part(0.05, _fading(60), "weekend"),
    "fortnight": Part(0.005, _every(14, _fading(200))),
    "season": Part(0.3, _cycle(YEAR, _smooth(30))),
    "time of year": Part(0.08, _cycle(YEAR, _smooth(6))),
    "week of year": Part(0.06, _cycle(YEAR, _fading(3))),
    "weekday by season": Part(0.08, _every(7, _cycle(YEAR, _fading(30)))),
    "weekend by season": Part(0.1, _cycle(YEAR, _smooth(15)), "weekend"),
    "time of month": Part(0.005, _cycle(MONTH, _smooth(2))),
    "day of month": Part(0.003, LASTING, "day"),
    "day off": Part(1.0, LASTING, "off"),
    "day off by weekday": Part(0.5, _every(7, LASTING), "off"),
    "beside a day off": Part(0.3, LASTING, "beside"),
    "beside a day off by weekday": Part(0.1, _every(7, LASTING), "beside"),
    "holiday": Part(2.5, LASTING, "holiday"),
    "near a holiday": Part(0.1, LASTING, "near"),
    "turn of the year": Part(2.0, _cycle(YEAR, _fading(4)), "year_end"),
    "early week noise": Part(0.15, ONCE, "early"),
    "weekend noise": Part(0.1, ONCE, "weekend"),
    "holiday noise": Part(0.5, ONCE, "holiday"),
    "year end noise": Part(0.3, _fading(2), "year_end"),
    "bridge day": Part(0.5, LASTING, "bridge"),
    "long weekend": Part(0.2, LASTING, "long"),
    "school holiday": Part(0.3, LASTING, "school"),
    "around a day off": Part(0.15, _fading(3), "around"),
    "time from Easter": Part(0.03, _fading(5), "easter"),
}
PRIOR = np.array([part.prior for part in PARTS.values()])
PRIOR_WEIGHT = 2.0  # in degrees of freedom
SMALLEST_WEIGHT = 1e-6  # of the prior, so that no part vanishes for good
NEAR, AROUND = 3, 7  # days either side, for "near a holiday" and "around a day off"
EASTER = (-55, 65)  # days from Easter Sunday: the week before Lent, until after Corpus Christi


def day_codes(days: pd.DataFrame) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
    """Return the columns that parts are `among`: a code for each day of a calendar, or -1 for none.

    Also return, for the columns that move with a holiday, each day's distance from that holiday.
    Two such days are as far apart as those distances are, whatever their years.
    """
    dates = pd.DatetimeIndex(days.index)
    weekend, off = np.asarray(dates.weekday >= 5), days["public"].to_numpy()
    holiday = pd.factorize(days["holiday"].where(days["holiday"] != ""))[0]
    near, to_holiday = _nearest(holiday, NEAR)
    holiday_and_distance = near * (2 * NEAR + 1) + to_holiday + NEAR
    around, from_day_off = _nearest(np.where(off, holiday, -1), AROUND)
    sundays = pd.DatetimeIndex([easter(year) for year in dates.year])
    from_easter = np.asarray((dates - sundays).days)
    eve, day_after = np.pad(off[1:], (0, 1)), np.pad(off[:-1], (1, 0))
    year_end = ((dates.month == 12) & (dates.day >= 18)) | ((dates.month == 1) & (dates.day <= 6))
    codes = {
        "early": np.where(dates.weekday < 4, 0, -1),
        "weekend": np.where(weekend, 0, -1),
        "day": np.where(dates.is_month_end, 31, dates.day),
        "off": np.where(off, weekend, -1),
        # Four kinds of eve, by whether it is itself off or at a weekend, and the first day back.
        "beside": np.select([eve, day_after & ~off], [2 * off + weekend, 4], -1),
        "holiday": holiday,
        "near": np.where((near >= 0) & (to_holiday != 0), holiday_and_distance, -1),
        "year_end": np.where(year_end, 0, -1),
        "bridge": np.where(days["bridge"], 0, -1),
        "long": np.where(days["long weekend"], weekend, -1),
        "school": np.where(days["school"], weekend, -1),
        "around": around,
        "easter": np.where((from_easter >= EASTER[0]) & (from_easter <= EASTER[1]), 0, -1),
    }
    return codes, {"around": from_day_off, "easter": from_easter}


def _nearest(codes: np.ndarray, reach: int) -> tuple[np.ndarray, np.ndarray]:
    """Return for each day the nearest code within `reach` days or -1, and the days until it."""
    padded = np.pad(codes, reach, constant_values=-1)
    found, steps = np.full(len(codes), -1), np.zeros(len(codes), int)
    farthest_first = sorted(range(-reach, reach + 1), key=lambda days: (-abs(days), -days))
    for offset in farthest_first:
        other = padded[reach + offset : reach + offset + len(codes)]
        found, steps = np.where(other >= 0, other, found), np.where(other >= 0, offset, steps)
    return found, steps


class _Pairs(NamedTuple):
    """The pairs of days that share a code in one column of `day_codes`."""

    parts: np.ndarray  # [part]: whether it is `among` that column
    cells: np.ndarray  # [pair]: its position in the flattened matrix
    lags: np.ndarray  # [pair]: how many days apart it is


class Covariance:
    """The covariance between the days of one calendar, for any weights of the named parts.

    A part is kept as its profile and a list of pairs of days, never as a matrix of its own.
    """

    def __init__(self, days: pd.DataFrame, names: Iterable[str] = PARTS) -> None:
        self.size, parts = len(days), [PARTS[name] for name in names]
        lags = np.arange(self.size)
        self.profiles = np.array([part.profile(lags) for part in parts])  # [part, lag]
        self.profiles[self.profiles < 1e-12] = 0  # subnormal numbers are slow
        among = np.array([part.among or "" for part in parts])
        self.everywhere = among == ""
        self.groups = []
        self.codes, places = day_codes(days)
        for column, codes in self.codes.items():
            inside = np.flatnonzero(codes >= 0)
            first, second = (
                inside[side] for side in np.nonzero(codes[inside, None] == codes[inside])
            )
            place = places.get(column, lags)
            apart = np.abs(place[first] - place[second])
            self.groups.append(_Pairs(among == column, first * self.size + second, apart))

    def matrix(self, weights: np.ndarray) -> np.ndarray:
        """Return [day, day]: the sum of the parts, each times its weight."""
        total = toeplitz((weights * self.everywhere) @ self.profiles)
        for parts, cells, lags in self.groups:
            total.ravel()[cells] += ((weights * parts) @ self.profiles)[lags]
        return total

    def _products(self, matrix: np.ndarray) -> np.ndarray:
        """Return [part]: the sum of each part's elementwise product with a symmetric matrix."""
        by_lag = np.array([matrix.trace(lag) * (2 if lag else 1) for lag in range(self.size)])
        sums = self.everywhere * (self.profiles @ by_lag)
        for parts, cells, lags in self.groups:
            sums += parts * (self.profiles @ np.bincount(lags, matrix.ravel()[cells], self.size))
        return sums

    def precision(self, weights: np.ndarray, seen: np.ndarray) -> np.ndarray:
        """Return the inverse covariance of the days that were seen, with zeros for the others."""
        matrix = self.matrix(weights)
        matrix[~seen], matrix[:, ~seen] = 0, 0
        matrix[~seen, ~seen] = 1e30
        factor, _ = cho_factor(matrix.T, lower=True, overwrite_a=True, check_finite=False)
        half = np.tril(lapack.dpotri(factor, lower=True, overwrite_c=True)[0])
        return half + half.T - np.diag(half.diagonal())

    def likelier_weights(
        self, weights: np.ndarray, precision: np.ndarray, samples: np.ndarray, count: float
    ) -> np.ndarray:
        """Return the weights after one of MacKay's steps toward the likeliest.

        samples: [sample, day], which together count as `count` independent ones.
        """
        solved = samples @ precision
        explained = weights**2 * self._products(solved.T @ solved) / len(samples)
        freedom = weights * self._products(precision)
        prior = PRIOR_WEIGHT * PRIOR * weights[0]  # the first part is the noise
        return np.maximum(
            (count * explained + prior) / (count * freedom + PRIOR_WEIGHT), SMALLEST_WEIGHT * PRIOR
        )
