"""What a learner may know of the anchor's next miss. All is in logs, so that all series pool."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
import pandas as pd

from deepshift.data.days.panel import Panel
from deepshift.features import history
from deepshift.features.anchor import log_sales
from deepshift.features.calendar import calendar
from deepshift.features.layout import Layout

Rows = tuple[np.ndarray, ...]  # series (ascending), position among the origins, lead from 0
RESPONSIVE = 4  # known inputs for which each series' own response is tracked
MARGIN = 7  # days of calendar on either side


class Clues:
    """The anchor's forecasts from `origins`, and what was known beside them."""

    def __init__(self, panel: Panel, layout: Layout, origins: np.ndarray) -> None:
        self.panel, self.layout, self.origins = panel, layout, origins
        self.features = layout.features(panel)
        self.anchor = layout.anchored(panel, self.features, origins)

    def matrix(self, rows: Rows) -> np.ndarray:
        """[row, clue], NaN where a clue is unknown."""
        own = _Rows(self, rows)
        columns = [own.lead, np.log(self.anchor.spread[rows])]
        columns += [own.expected - np.log(self.layout.typical), *own.recent(), *own.other_series()]
        columns += [*own.last_year(), *own.calendar(), *own.covariates()]
        return np.stack(columns, dtype=np.float32).T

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
        names = ("public", "holiday", "christmas")
        return {name: np.array([table[name].astype(bool) for table in tables]) for name in names}

    @cached_property
    def inputs(self) -> dict[str, list[np.ndarray]]:
        return {g: self.layout.encode(self.features, g)[0] for g in ("static", "past", "known")}


class _Rows:
    """Some rows, and the history of just the series that they span."""

    def __init__(self, clues: Clues, rows: Rows) -> None:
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

    def recent(self) -> Iterator[np.ndarray]:
        latest = self.origin + self.lead % 7 - 7  # the last such weekday before the origin
        for back in (1, 2, 3):
            yield self._on(self.miss, self.origin - back)
        for days in (7, 28):
            yield self._mean(self.tame_miss, days)
        for days in (1, 7, 28, 182):
            yield self._mean(self.logs, days) - self.expected
        for weeks in (0, 1, 3):
            yield self._on(self.logs, latest - 7 * weeks) - self.expected
        for weeks in (4, 12):
            yield self._mean(self.logs, weeks, 7) - self.expected
        yield self._on(self.miss, latest)
        yield self._mean(self.tame_miss, 8, 7)
        yield np.log1p(history.running_count(self.logs)[self.series, self.origin]).clip(max=5)

    def other_series(self) -> Iterator[np.ndarray]:
        yield self._on(self.clues.common_miss, self.origin - 1)
        yield self._mean(self.clues.common_miss, 7)
        yield self._on(self.clues.common_miss, self.day - 364)

    def last_year(self) -> Iterator[np.ndarray]:
        """Last year's day and week, moved by the growth since then."""
        believed, now = self.clues.anchor.believed[self.span], (self.series, self.origin)
        month, week = (history.running_mean(believed, count=days) for days in (28, 7))
        growth = month[now] - self._on(month, self.origin - 364)
        yield self._on(self.logs, self.day - 364) + growth - self.expected
        yield self._on(week, self.day - 360) - self._on(week, self.origin - 364)
        yield self._on(week, self.day - 360) + growth - week[now]
        for back in (364, 365, 28, 30):
            yield self._on(self.miss, self.day - back)

    def calendar(self) -> Iterator[np.ndarray]:
        dates, flags = self.clues.panel.dates(self.clues.layout.horizon), self.clues.days
        weekdays = np.asarray(dates.weekday)
        for weekday in range(7):
            yield weekdays[self.day] == weekday
        yield np.asarray(dates.day)[self.day]
        yield np.asarray(dates.days_in_month - dates.day).clip(max=7)[self.day]
        regions = self.clues.features.region[self.span]
        region, day = regions[self.series], self.day + MARGIN
        for offset in (-2, -1, 0, 1, 2, -self.lead - 1):
            yield flags["public"][region, day + offset]
        yield flags["holiday"][region, day]
        yield flags["christmas"][region, day]
        off, earlier_off = flags["public"][region, day], flags["public"][regions, MARGIN:]
        on_days_off = np.where(earlier_off[:, : self.miss.shape[1]], self.tame_miss, np.nan)
        yield np.where(off, self._mean(on_days_off), 0)
        sunday = self.origin + (6 - weekdays[self.origin]) % 7
        sundays = history.running_mean(self.logs, 7, 8)[self.series, sunday]
        yield np.where(off, sundays - self.expected, 0)

    def covariates(self) -> Iterator[np.ndarray]:
        static, past, known = (
            [v[self.span] for v in group] for group in self.clues.inputs.values()
        )
        for values in static:
            yield values[self.series]
        for values in past:
            yield self._on(values, self.origin - 1)
        for index, values in enumerate(known):
            yield values[self.series, self.day]
            if index < RESPONSIVE:
                for back in (1, 7):
                    yield values[self.series, (self.day - back).clip(min=0)]
                unusual = values - np.nan_to_num(history.running_mean(values, count=56)[:, :-1])
                response = self._mean(unusual[:, : self.miss.shape[1]] * self.tame_miss)
                yield response * unusual[self.series, self.day]
