"""The chance that a day falls in a yearly shutdown, from the same time in earlier years.

It is about the share of those years in which the day was shut. But school holidays move, and two
lockdowns may overlap by chance. So a day is near certain only if it lies further inside the earlier
shutdowns than their edges have moved from year to year.

Say that a place was shut from 1 to 20 August in one year, and from 3 to 21 August in the next. The
two share 3 to 20 August, and an edge *moved* by two days. 4 August has a *depth* of one day in what
they share, and is in doubt. 5 August has a depth of two, and is near certain.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from deepshift.data.days.closures import YEAR_DAYS, silences
from deepshift.data.days.panel import take_days
from deepshift.evaluation.closures.weekdays import LIKELY

YEARS = 5  # that are looked at
SHORTEST = 2.5  # working days that a shutdown misses at least: three, less the odd chance of each
OPEN_GUESS = 0.2  # open years that are assumed, so that two like shutdowns are near certain
ALIKE = 10  # days that an edge may move, if two silences alone are to be the same shutdown
STILL_TRADING = 0.25  # what is left of the chance once this year's shutdown has failed to begin


class Year(NamedTuple):
    """The days of one earlier year that match the days to be forecast."""

    days: np.ndarray  # [origin, lead]
    ruler: np.ndarray  # [day]: each day's place for measuring distances, which may skip 29 February


class Precedent(NamedTuple):
    """What one earlier year says of each day. The arrays end in [series, origin, lead]."""

    counts: np.ndarray  # whether it says anything, as a day off beside a shutdown does not
    shut: np.ndarray  # whether the day was in a shutdown
    # Days off beside a shutdown may or may not belong to it. So its first and last day, [2, ...],
    # are given without them and with them.
    inner: np.ndarray
    outer: np.ndarray

    def depth(self, edges: np.ndarray, year: Year) -> np.ndarray:
        """[2, ...]: the days back to the first of `edges`, and on to the last; NaN unless shut."""
        first, last = year.ruler.take(edges, mode="clip")
        day = year.ruler.take(year.days, mode="clip")
        return np.where(self.shut, [day - first, last - day], np.nan)


class Shutdowns:
    """The silences in which a series missed several working days.

    sold: [series, day]; due: [series, day], how likely each day was to have sales.
    """

    def __init__(self, sold: np.ndarray, due: np.ndarray) -> None:
        self.last_sale, self.next_sale = silences(sold)
        self.last_working, self.next_working = silences(due > LIKELY)
        self.missed = (due * ~sold).cumsum(axis=1)

    def on(self, days: np.ndarray, origins: np.ndarray) -> Precedent:
        """What was known of some earlier `days` [origin, lead] by the `origins` [origin, 1]."""
        before, after = (take_days(x, days, fill=-1) for x in (self.last_sale, self.next_sale))
        ended = (before >= 0) & (after < origins)
        first, last = _at(self.next_working, before + 1), _at(self.last_working, after - 1)
        long = _at(self.missed, after) - _at(self.missed, before) >= SHORTEST
        shut = ended & long & (first <= days) & (days <= last)
        counts = shut | ended & ~long
        return Precedent(counts, shut, np.array([first, last]), np.array([before + 1, after - 1]))


def shutdown_chance(
    sold: np.ndarray, due: np.ndarray, start: pd.Timestamp, days: np.ndarray
) -> np.ndarray:
    """[series, origin, lead]. A shutdown may keep its dates or its weekdays, so both are tried.

    sold, due: as for `Shutdowns`, with day 0 on `start`; days: [origin, lead].
    """
    chance = np.zeros((len(sold), *days.shape))
    rows = np.flatnonzero((~sold & (due > LIKELY)).sum(axis=1) >= SHORTEST)
    if not rows.size or days.max(initial=0) < YEAR_DAYS:
        return chance
    shutdowns, origins = Shutdowns(sold[rows], due[rows]), days[:, :1]
    since_sale = days - take_days(shutdowns.last_sale, origins - 1, fill=-1)
    dates = pd.DatetimeIndex(np.datetime64(start, "D") + np.arange(days.max() + YEAR_DAYS))
    by_date, by_weekday = _earlier_years(dates, days)
    on_dates = [shutdowns.on(year.days, origins) for year in by_date]
    on_weekdays = [shutdowns.on(year.days, origins) for year in by_weekday]
    may_jump = _may_jump_a_week(on_weekdays, by_weekday, days, dates)
    chance[rows] = np.maximum(
        _chance(on_dates, by_date, by_weekday, since_sale),
        _chance(on_weekdays, by_weekday, by_date, since_sale, 7 * may_jump),
    )
    return chance


def _chance(
    precedents: list[Precedent],
    years: list[Year],
    other_way: list[Year],
    since_sale: np.ndarray,
    may_move: np.ndarray | int = 0,
) -> np.ndarray:
    """The chance by one way of matching `years`; 0 if the `other_way` fits them exactly instead.

    since_sale: days from the last sale; may_move: days by which the edges may move this year.
    """
    seen = np.sum([precedent.counts for precedent in precedents], axis=0)
    times = np.sum([precedent.shut for precedent in precedents], axis=0)
    depth, moved = _overlap(precedents, years)
    steady = np.minimum((depth.min(axis=0) + 1) / (np.maximum(moved, may_move) + 1), 1)
    steady = np.where((times > 2) | (times == 2) & (moved <= ALIKE), steady, 0)
    chance = times / (seen + OPEN_GUESS + 1 - steady)  # being unsteady counts as one open year
    chance[since_sale <= depth[0]] *= STILL_TRADING
    chance[(moved > 0) & (_overlap(precedents, other_way)[1] == 0)] = 0
    return chance


def _overlap(precedents: list[Precedent], years: list[Year]) -> tuple[np.ndarray, np.ndarray]:
    """The `depth` of each day in what all its shutdowns share, and how far their edges moved."""
    pairs = list(zip(precedents, years, strict=True))
    shared = np.fmin.reduce([each.depth(each.outer, year) for each, year in pairs])
    widest = np.fmax.reduce([each.depth(each.inner, year) for each, year in pairs])
    return shared, (widest - shared).clip(min=0).max(axis=0)


def _may_jump_a_week(
    precedents: list[Precedent], years: list[Year], days: np.ndarray, dates: pd.DatetimeIndex
) -> np.ndarray:
    """[series, origin, lead]: whether an edge would fall in another week of the month than ever.

    A shutdown from the fourth Thursday, say, would then be a week later than its weekdays suggest.
    """
    week = np.asarray((dates.day - 1) // 7)
    as_before = []
    for each, year in zip(precedents, years, strict=True):
        then, now = week.take([each.inner, each.inner + days - year.days], mode="clip")
        as_before.append(each.shut & (then == now))
    return ~np.any(as_before, axis=0).all(axis=0)


def _earlier_years(dates: pd.DatetimeIndex, days: np.ndarray) -> tuple[list[Year], list[Year]]:
    """Those that the history may hold: matched by date, and by the nearest same weekday."""
    ruler, months = np.arange(len(dates)), dates.to_numpy("M8[M]")[days]
    without_leap_days = ruler - np.cumsum((dates.month == 2) & (dates.day == 29))
    by_date, by_weekday = [], []
    for back in range(1, min(days.max() // YEAR_DAYS, YEARS) + 1):
        then = days + ((months - 12 * back).astype("M8[D]") - months).astype(int)
        by_date.append(Year(then, without_leap_days))
        by_weekday.append(Year(then + (days - then + 3) % 7 - 3, ruler))
    return by_date, by_weekday


def _at(values: np.ndarray, days: np.ndarray) -> np.ndarray:
    """Each series' `values` [series, day] on its own `days` [series, origin, lead]."""
    return values[np.arange(len(values))[:, None, None], days.clip(0, values.shape[1] - 1)]
