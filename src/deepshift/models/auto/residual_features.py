"""What a learner may know of the anchor's next miss. All is in logs, so that all series pool.

A stored model lists its clues by name. So clues may be added, but a name never changes meaning.
"""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
import pandas as pd

from deepshift.data.days.panel import Panel
from deepshift.features import history
from deepshift.features.anchor.model import log_sales
from deepshift.features.calendar import calendar, regions
from deepshift.features.last_year import same_day_last_year
from deepshift.features.layout import Layout

Rows = tuple[np.ndarray, ...]  # series (ascending), position among the origins, lead from 0
Named = Iterator[tuple[str, np.ndarray]]
RESPONSIVE = 4  # known inputs for which each series' own response is tracked
FLAGS = ("holiday", "christmas", "bridge", "long weekend", "school")
MARGIN = 7  # days of calendar on either side


class ResidualFeatures:
    """The anchor's forecasts from `origins`, and what was known beside them."""

    def __init__(self, panel: Panel, layout: Layout, origins: np.ndarray) -> None:
        self.panel, self.layout, self.origins = panel, layout, origins
        self.features = layout.features(panel)
        self.anchor = layout.anchored(panel, self.features, origins)

    def named(self, rows: Rows) -> dict[str, np.ndarray]:
        """Each clue's value for each row, NaN where it is unknown."""
        own = _Rows(self, rows)
        clues = {
            "lead": own.lead,
            "spread": np.log(self.anchor.spread[rows]),
            "size": own.expected - np.log(self.layout.typical),
        }
        for group in (own.recent, own.other_series, own.last_year, own.calendar, own.covariates):
            clues |= {name: values.astype(np.float32) for name, values in group()}
        return clues

    @cached_property
    def common_miss(self) -> np.ndarray:
        """[1, day]: the mean over all series."""
        count = (~np.isnan(self.anchor.residual)).sum(axis=0, keepdims=True)
        return np.nansum(self.anchor.residual.clip(-1, 1), axis=0) / np.where(count, count, np.nan)

    @cached_property
    def days(self) -> dict[str, np.ndarray]:
        """Flags [region, day], from `MARGIN` days before the first."""
        count = self.panel.days + self.layout.horizon + 2 * MARGIN
        dates = pd.date_range(self.panel.date(-MARGIN), periods=count)
        tables = [calendar(dates, country) for country in dict.fromkeys(self.panel.countries)]
        names = ("public", *FLAGS)
        return {name: np.array([table[name].astype(bool) for table in tables]) for name in names}

    @cached_property
    def last_year(self) -> np.ndarray:
        """[region, day]: the day a year before that is most like it."""
        dates, countries = self.panel.dates(self.layout.horizon), regions(self.panel.countries)[0]
        return np.array([(same_day_last_year(dates, c) - self.panel.start).days for c in countries])

    @cached_property
    def inputs(self) -> dict[str, dict[str, np.ndarray]]:
        """The user's covariates, by group and name."""
        return {g: self.layout.by_name(self.features, g) for g in ("static", "past", "known")}


def as_matrix(clues: dict[str, np.ndarray], names: list[str]) -> np.ndarray:
    """[row, clue]."""
    return np.stack([clues[name] for name in names], dtype=np.float32).T


class _Rows:
    """Some rows, and the history of just the series that they span."""

    def __init__(self, clues: ResidualFeatures, rows: Rows) -> None:
        self.clues, self.span = clues, slice(rows[0][0], rows[0][-1] + 1)
        self.series, self.origin, self.lead = rows[0] - rows[0][0], clues.origins[rows[1]], rows[2]
        self.day, self.expected = self.origin + self.lead, clues.anchor.forecast[rows]
        self.logs = log_sales(clues.panel.sales[self.span])
        self.miss = clues.anchor.residual[self.span]
        self.tame_miss = self.miss.clip(-1, 1)

    def _on(self, values: np.ndarray, day: np.ndarray) -> np.ndarray:
        """Each row's value on a day, if that is before its origin. One row serves all series."""
        taken = values[self.series % len(values), day.clip(0, values.shape[1] - 1)]
        return np.where((day >= 0) & (day < self.origin), taken, np.nan)

    def _mean(self, values: np.ndarray, count: int | None = None, step: int = 1) -> np.ndarray:
        """The mean of the latest days, or same weekdays, before each row's origin."""
        means = history.running_mean(values, step, count)
        return means[self.series % len(values), self.origin + self.lead % step]

    def recent(self) -> Named:
        latest = self.origin + self.lead % 7 - 7  # the last such weekday before the origin
        for back in (1, 2, 3):
            yield f"miss {back} before origin", self._on(self.miss, self.origin - back)
        for days in (7, 28):
            yield f"miss over {days}", self._mean(self.tame_miss, days)
        for days in (1, 7, 28, 182):
            yield f"sales over {days}", self._mean(self.logs, days) - self.expected
        for weeks in (1, 2, 4):
            sales = self._on(self.logs, latest + 7 - 7 * weeks)
            yield f"weekday's sales {weeks} back", sales - self.expected
        for weeks in (4, 12):
            yield f"weekday's sales over {weeks}", self._mean(self.logs, weeks, 7) - self.expected
        yield "weekday's miss", self._on(self.miss, latest)
        yield "weekday's miss over 8", self._mean(self.tame_miss, 8, 7)
        age = history.running_count(self.logs)[self.series, self.origin]
        yield "age", np.log1p(age).clip(max=5)

    def other_series(self) -> Named:
        yield "common miss", self._on(self.clues.common_miss, self.origin - 1)
        yield "common miss over 7", self._mean(self.clues.common_miss, 7)
        yield "common miss last year", self._on(self.clues.common_miss, self.day - 364)

    def last_year(self) -> Named:
        """Last year's day and week, moved by the growth since then."""
        cleaned, now = self.clues.anchor.cleaned[self.span], (self.series, self.origin)
        month, week = (history.running_mean(cleaned, count=days) for days in (28, 7))
        growth = month[now] - self._on(month, self.origin - 364)
        then = self._on(week, self.day - 360)
        yield "last year's day", self._on(self.logs, self.day - 364) + growth - self.expected
        yield "last year's rise", then - self._on(week, self.origin - 364)
        yield "last year's week", then + growth - week[now]
        alike = self.clues.last_year[self.clues.features.region[self.span][self.series], self.day]
        yield "last year's like day", self._on(self.logs, alike) + growth - self.expected
        for back in (364, 365, 28, 30):
            yield f"miss {back} before", self._on(self.miss, self.day - back)

    def calendar(self) -> Named:
        dates, flags = self.clues.panel.dates(self.clues.layout.horizon), self.clues.days
        weekdays = np.asarray(dates.weekday)
        for weekday in range(7):
            yield f"weekday {weekday}", weekdays[self.day] == weekday
        yield "day of month", np.asarray(dates.day)[self.day]
        yield "days to month end", np.asarray(dates.days_in_month - dates.day).clip(max=7)[self.day]
        calendars = self.clues.features.region[self.span]
        region, day = calendars[self.series], self.day + MARGIN
        for offset in (-2, -1, 0, 1, 2):
            yield f"day off {offset:+}", flags["public"][region, day + offset]
        yield "day off before origin", flags["public"][region, day - self.lead - 1]
        for name in FLAGS:
            yield name, flags[name][region, day]
        off, earlier_off = flags["public"][region, day], flags["public"][calendars, MARGIN:]
        on_days_off = np.where(earlier_off[:, : self.miss.shape[1]], self.tame_miss, np.nan)
        yield "miss on days off", np.where(off, self._mean(on_days_off), 0)
        sunday = self.origin + (6 - weekdays[self.origin]) % 7
        sundays = history.running_mean(self.logs, 7, 8)[self.series, sunday]
        yield "day off as Sunday", np.where(off, sundays - self.expected, 0)

    def covariates(self) -> Named:
        """Named `what: covariate`, so that no column of the user's can take another clue's name."""
        static, past, known = (
            {name: values[self.span] for name, values in group.items()}
            for group in self.clues.inputs.values()
        )
        for name, values in static.items():
            yield f"static: {name}", values[self.series]
        for name, values in past.items():
            yield f"past: {name}", self._on(values, self.origin - 1)
        for index, (name, values) in enumerate(known.items()):
            yield f"known: {name}", values[self.series, self.day]
            if index < RESPONSIVE:
                for back in (1, 7):
                    earlier = (self.day - back).clip(min=0)
                    yield f"known {back} before: {name}", values[self.series, earlier]
                unusual = values - np.nan_to_num(history.running_mean(values, count=56)[:, :-1])
                response = self._mean(unusual[:, : self.miss.shape[1]] * self.tame_miss)
                yield f"response: {name}", response * unusual[self.series, self.day]
