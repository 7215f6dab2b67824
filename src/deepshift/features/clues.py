"""What a learner may know of the anchor's next miss. All is in logs, so that all series pool."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from deepshift.data.panel import Panel, take_days
from deepshift.features import history
from deepshift.features.anchor import log_sales
from deepshift.features.calendar import calendar
from deepshift.features.inputs import Features
from deepshift.features.layout import Layout
from deepshift.features.smoother import Smoothed

Rows = tuple[np.ndarray, ...]  # series, position among the origins, lead from 0
RESPONSIVE = 4  # known inputs for which each series' own response is tracked


@dataclass
class Clues:
    panel: Panel
    layout: Layout
    features: Features
    anchor: Smoothed
    origins: np.ndarray

    @classmethod
    def of(cls, panel: Panel, layout: Layout, origins: np.ndarray) -> Self:
        features = layout.features(panel)
        return cls(panel, layout, features, layout.anchored(panel, features, origins), origins)

    def matrix(self, rows: Rows) -> np.ndarray:
        """[row, clue], NaN where a clue is unknown."""
        self.series, self.origin = rows[0], self.origins[rows[1]]
        self.lead, self.day = rows[2], self.origin + rows[2]
        self.expected = self.anchor.forecast[rows]
        self.logs = log_sales(self.panel.sales)
        columns = [
            self.lead,
            np.log(self.anchor.spread[rows]),
            self.expected - np.log(self.layout.typical),
        ]
        columns += [*self._recent(), *self._last_year(), *self._calendar(), *self._covariates()]
        return np.stack(columns, dtype=np.float32).T

    def _on(self, values: np.ndarray, day: np.ndarray) -> np.ndarray:
        """Each row's value on a day, if that is before its origin."""
        known = (day >= 0) & (day < self.origin)
        return np.where(known, values[self.series, day.clip(0, values.shape[1] - 1)], np.nan)

    def _now(self, statistic: np.ndarray, step: int = 1) -> np.ndarray:
        return statistic[self.series, self.origin + self.lead % step]

    def _recent(self) -> Iterator[np.ndarray]:
        logs, residual = self.logs, self.anchor.residual
        latest = self.origin + self.lead % 7 - 7  # the last such weekday before the origin
        for back in (1, 2, 3):
            yield self._on(residual, self.origin - back)
        for days in (7, 28):
            yield self._now(history.running_mean(residual.clip(-1, 1), count=days))
        for days in (1, 7, 28, 182):
            yield self._now(history.running_mean(logs, count=days)) - self.expected
        for weeks in (0, 1, 3):
            yield self._on(logs, latest - 7 * weeks) - self.expected
        for weeks in (4, 12):
            yield self._now(history.running_mean(logs, 7, weeks), 7) - self.expected
        yield self._on(residual, latest)
        yield self._now(history.running_mean(residual.clip(-1, 1), 7, 8), 7)
        yield np.log1p(self._now(history.running_count(logs))).clip(max=5)
        others = self._others(residual)
        yield self._on(others, self.origin - 1)
        yield self._now(history.running_mean(others, count=7))
        yield self._on(others, self.day - 364)

    @staticmethod
    def _others(residual: np.ndarray) -> np.ndarray:
        """The mean over all series, for each of them."""
        count = (~np.isnan(residual)).sum(axis=0)
        mean = np.nansum(residual.clip(-1, 1), axis=0) / np.where(count, count, np.nan)
        return np.broadcast_to(mean, residual.shape)

    def _last_year(self) -> Iterator[np.ndarray]:
        """Last year's day, moved by how the weeks before the origin compare with theirs."""
        logs, residual = self.logs, self.anchor.residual
        level = history.running_mean(self.anchor.believed, count=28)
        week = history.running_mean(self.anchor.believed, count=7)
        growth = self._now(level) - self._on(level, self.origin - 364)
        yield self._on(logs, self.day - 364) + growth - self.expected
        yield self._on(week, self.day - 360) - self._on(week, self.origin - 364)
        yield self._on(week, self.day - 360) + growth - self._now(week)
        for back in (364, 365, 28, 30):
            yield self._on(residual, self.day - back)

    def _calendar(self) -> Iterator[np.ndarray]:
        dates = self.panel.dates(self.layout.horizon)
        for weekday in range(7):
            yield np.asarray(dates.weekday == weekday)[self.day]
        yield np.asarray(dates.day)[self.day]
        yield np.asarray(dates.days_in_month - dates.day).clip(max=7)[self.day]
        wider = pd.date_range(dates[0] - pd.Timedelta(days=7), periods=len(dates) + 14)
        tables = [calendar(wider, country) for country in dict.fromkeys(self.panel.countries)]
        region = self.features.region[self.series]
        public = np.array([table["public"] for table in tables])
        for offset in (-2, -1, 0, 1, 2):
            yield public[region, self.day + 7 + offset]
        yield public[region, self.day - self.lead + 6]
        yield np.array([table["holiday"] != "" for table in tables])[region, self.day + 7]
        yield np.array([table["christmas"] for table in tables])[region, self.day + 7]
        off = public[self.features.region, 7 : 7 + self.panel.days]
        on_days_off = history.running_mean(np.where(off, self.anchor.residual.clip(-1, 1), np.nan))
        today = public[region, self.day + 7]
        yield np.where(today, self._now(on_days_off), 0)
        sunday = (6 - np.asarray(dates.weekday)[self.origin]) % 7
        sundays = history.running_mean(self.logs, 7, 8)[self.series, self.origin + sunday]
        yield np.where(today, sundays - self.expected, 0)

    def _covariates(self) -> Iterator[np.ndarray]:
        for values in self.layout.encode(self.features, "static")[0]:
            yield values[self.series]
        for values in self.layout.encode(self.features, "past")[0]:
            yield self._on(values, self.origin - 1)
        for index, values in enumerate(self.layout.encode(self.features, "known")[0]):
            yield values[self.series, self.day]
            if index < RESPONSIVE:
                for back in (1, 7):
                    yield values[self.series, (self.day - back).clip(min=0)]
                unusual = values - np.nan_to_num(
                    take_days(history.running_mean(values, count=56), np.arange(values.shape[1]))
                )
                past = unusual[:, : self.panel.days]
                response = history.running_mean(past * self.anchor.residual.clip(-1, 1))
                yield self._now(response) * unusual[self.series, self.day]
