"""The features from which a learner predicts the anchor's miss: log sales less its forecast.

Sales are in logs and mostly relative to that forecast, so that all series can be learned together.
A stored model lists its features by name. So features may be added, but a name never changes
meaning.
"""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
import pandas as pd

from deepshift.data.days.closures import YEAR_DAYS
from deepshift.data.days.panel import Panel
from deepshift.features import history
from deepshift.features.anchor.model import log_sales
from deepshift.features.calendar import calendar, regions
from deepshift.features.last_year import same_day_last_year
from deepshift.features.layout import Layout

Rows = tuple[np.ndarray, ...]  # series (ascending), position among the origins, lead from 0
Named = Iterator[tuple[str, np.ndarray]]
DETAILED_INPUTS = 4  # the first so many known inputs also get lags, and each series' own response
FLAGS = ("holiday", "christmas", "bridge", "long weekend", "school")
CALENDAR_MARGIN = 7  # days on either side of the panel, for a day's neighbours
LARGEST_MISS = 1  # in logs: misses are clipped here, so that one outlier cannot dominate a mean


class ResidualFeatures:
    """Runs the anchor from `origins`, and gives the features of any of those forecasts."""

    def __init__(self, panel: Panel, layout: Layout, origins: np.ndarray) -> None:
        self.panel, self.layout, self.origins = panel, layout, origins
        self.features = layout.features(panel)
        self.anchor = layout.anchored(panel, self.features, origins)

    def named(self, rows: Rows) -> dict[str, np.ndarray]:
        """Return each feature's values [row] by its name, NaN where they are unknown."""
        own = _Rows(self, rows)
        features = {
            "lead": own.lead,
            "spread": np.log(self.anchor.spread[rows]),
            "size": own.expected - np.log(self.layout.typical),
        }
        for group in (own.recent, own.other_series, own.last_year, own.calendar, own.covariates):
            features |= {name: values.astype(np.float32) for name, values in group()}
        return features

    @cached_property
    def common_miss(self) -> np.ndarray:
        """[1, day]: the mean of all series' day-ahead misses."""
        count = (~np.isnan(self.anchor.residual)).sum(axis=0, keepdims=True)
        clipped = self.anchor.residual.clip(-LARGEST_MISS, LARGEST_MISS)
        return np.nansum(clipped, axis=0) / np.where(count, count, np.nan)

    @cached_property
    def day_flags(self) -> dict[str, np.ndarray]:
        """The calendar's flags, each [region, day], from `CALENDAR_MARGIN` days before day 0."""
        count = self.panel.days + self.layout.horizon + 2 * CALENDAR_MARGIN
        dates = pd.date_range(self.panel.date(-CALENDAR_MARGIN), periods=count)
        tables = [calendar(dates, country) for country in dict.fromkeys(self.panel.countries)]
        names = ("public", *FLAGS)
        return {name: np.array([table[name].astype(bool) for table in tables]) for name in names}

    @cached_property
    def like_days(self) -> np.ndarray:
        """[region, day]: the day a year before that is most like it."""
        dates, countries = self.panel.dates(self.layout.horizon), regions(self.panel.countries)[0]
        return np.array([(same_day_last_year(dates, c) - self.panel.start).days for c in countries])

    @cached_property
    def inputs(self) -> dict[str, dict[str, np.ndarray]]:
        """The user's covariates, by group and name."""
        return {g: self.layout.by_name(self.features, g) for g in ("static", "past", "known")}


def as_matrix(features: dict[str, np.ndarray], names: list[str]) -> np.ndarray:
    """Return [row, feature], with the features in the order of `names`."""
    return np.stack([features[name] for name in names], dtype=np.float32).T


class _Rows:
    """Computes the features of some rows, from the history of just the series that they span.

    Each public method yields one group of features, as pairs of a name and its values [row].
    """

    def __init__(self, source: ResidualFeatures, rows: Rows) -> None:
        series, position, self.lead = rows
        self.source, self.span = source, slice(series[0], series[-1] + 1)
        self.series = series - series[0]  # counted within the span
        self.origin = source.origins[position]
        self.day, self.expected = self.origin + self.lead, source.anchor.forecast[rows]
        self.regions = source.features.region[self.span]  # [series]
        self.logs = log_sales(source.panel.sales[self.span])  # [series, day], as are the misses
        self.miss = source.anchor.residual[self.span]
        self.clipped_miss = self.miss.clip(-LARGEST_MISS, LARGEST_MISS)

    def _on(self, values: np.ndarray, day: np.ndarray) -> np.ndarray:
        """Return each row's value on its `day`, or NaN if that was not yet known at its origin.

        values: [series, day], or [1, day] for all series alike.
        """
        taken = values[self.series % len(values), day.clip(0, values.shape[1] - 1)]
        return np.where((day >= 0) & (day < self.origin), taken, np.nan)

    def _mean(self, values: np.ndarray, count: int | None = None, step: int = 1) -> np.ndarray:
        """Return the mean of the latest `count` values before each row's origin, or of all.

        With a `step` of 7, only those on the row's weekday count.
        """
        means = history.running_mean(values, step, count)
        return means[self.series % len(values), self.origin + self.lead % step]

    def recent(self) -> Named:
        latest = self.origin + self.lead % 7 - 7  # the last such weekday before the origin
        for back in (1, 2, 3):
            yield f"miss {back} before origin", self._on(self.miss, self.origin - back)
        for days in (7, 28):
            yield f"miss over {days}", self._mean(self.clipped_miss, days)
        for days in (1, 7, 28, 182):
            yield f"sales over {days}", self._mean(self.logs, days) - self.expected
        for weeks in (1, 2, 4):
            sales = self._on(self.logs, latest + 7 - 7 * weeks)
            yield f"weekday's sales {weeks} back", sales - self.expected
        for weeks in (4, 12):
            yield f"weekday's sales over {weeks}", self._mean(self.logs, weeks, 7) - self.expected
        yield "weekday's miss", self._on(self.miss, latest)
        yield "weekday's miss over 8", self._mean(self.clipped_miss, 8, 7)
        age = history.running_count(self.logs)[self.series, self.origin]
        yield "age", np.log1p(age).clip(max=5)

    def other_series(self) -> Named:
        yield "common miss", self._on(self.source.common_miss, self.origin - 1)
        yield "common miss over 7", self._mean(self.source.common_miss, 7)
        yield "common miss last year", self._on(self.source.common_miss, self.day - YEAR_DAYS)

    def last_year(self) -> Named:
        """Yield last year's day and week, moved by the growth since then, and earlier misses."""
        cleaned, now = self.source.anchor.cleaned[self.span], (self.series, self.origin)
        month, week = (history.running_mean(cleaned, count=days) for days in (28, 7))
        growth = month[now] - self._on(month, self.origin - YEAR_DAYS)
        year_ago = self.day - YEAR_DAYS
        then = self._on(week, year_ago + 4)  # the mean of the seven days centred on `year_ago`
        yield "last year's day", self._on(self.logs, year_ago) + growth - self.expected
        yield "last year's rise", then - self._on(week, self.origin - YEAR_DAYS)
        yield "last year's week", then + growth - week[now]
        alike = self.source.like_days[self.regions[self.series], self.day]
        yield "last year's like day", self._on(self.logs, alike) + growth - self.expected
        for back in (364, 365, 28, 30):
            yield f"miss {back} before", self._on(self.miss, self.day - back)

    def calendar(self) -> Named:
        dates, flags = self.source.panel.dates(self.source.layout.horizon), self.source.day_flags
        weekdays = np.asarray(dates.weekday)
        for weekday in range(7):
            yield f"weekday {weekday}", weekdays[self.day] == weekday
        yield "day of month", np.asarray(dates.day)[self.day]
        yield "days to month end", np.asarray(dates.days_in_month - dates.day).clip(max=7)[self.day]
        region, day = self.regions[self.series], self.day + CALENDAR_MARGIN
        for offset in (-2, -1, 0, 1, 2):
            yield f"day off {offset:+}", flags["public"][region, day + offset]
        yield "day off before origin", flags["public"][region, day - self.lead - 1]
        for name in FLAGS:
            yield name, flags[name][region, day]
        off = flags["public"][region, day]
        earlier_off = flags["public"][self.regions, CALENDAR_MARGIN:]
        on_days_off = np.where(earlier_off[:, : self.miss.shape[1]], self.clipped_miss, np.nan)
        yield "miss on days off", np.where(off, self._mean(on_days_off), 0)
        sunday = self.origin + (6 - weekdays[self.origin]) % 7
        sundays = history.running_mean(self.logs, 7, 8)[self.series, sunday]
        yield "day off as Sunday", np.where(off, sundays - self.expected, 0)

    def covariates(self) -> Named:
        """Yield the user's columns as `what: column`, so that none takes another feature's name."""
        static, past, known = (
            {name: values[self.span] for name, values in group.items()}
            for group in self.source.inputs.values()
        )
        for name, values in static.items():
            yield f"static: {name}", values[self.series]
        for name, values in past.items():
            yield f"past: {name}", self._on(values, self.origin - 1)
        for index, (name, values) in enumerate(known.items()):
            yield f"known: {name}", values[self.series, self.day]
            if index < DETAILED_INPUTS:
                for back in (1, 7):
                    earlier = (self.day - back).clip(min=0)
                    yield f"known {back} before: {name}", values[self.series, earlier]
                unusual = values - np.nan_to_num(history.running_mean(values, count=56)[:, :-1])
                response = self._mean(unusual[:, : self.miss.shape[1]] * self.clipped_miss)
                yield f"response: {name}", response * unusual[self.series, self.day]
