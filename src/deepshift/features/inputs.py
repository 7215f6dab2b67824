"""The inputs of a model, by the time at which each is known."""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal

import numpy as np
import pandas as pd

from deepshift.data.days.panel import Covariate, Panel, take_days
from deepshift.features.calendar import SEASONS, calendar, regions
from deepshift.features.history import BLOCK
from deepshift.features.statistics import Outlook, recent_statistics, study_statistics
from deepshift.features.targets import TargetName
from deepshift.features.usual import usual_sales

FeatureSet = Literal["calendar", "recent", "study", "none"]


@dataclass(frozen=True)
class Features:
    """Named inputs. Series that share a holiday calendar share a row of the `dated` ones."""

    region: np.ndarray  # [series]
    static: dict[str, Covariate]  # [series]
    past: dict[str, Covariate]  # [series, day]
    known: dict[str, Covariate]  # [series, day + horizon]
    dated: dict[str, Covariate]  # [region, day + horizon]
    outlooks: dict[str, Outlook]


def make_features(
    panel: Panel, horizon: int, feature_set: FeatureSet, target: TargetName = "actual"
) -> Features:
    days = np.arange(panel.days + horizon)
    known = {name: replace(c, values=take_days(c.values, days)) for name, c in panel.known.items()}
    countries, region = regions(panel.countries)
    outlooks = {name: Outlook(values, "sales") for name, values in panel.guides.items()}
    if feature_set == "study":
        outlooks |= study_statistics(panel.sales.astype(np.float32), target.endswith("-diff"))
    if feature_set == "recent":
        outlooks |= recent_statistics(panel.sales.astype(np.float32))
    dated = {}
    if feature_set != "none":
        years = panel.start.year, panel.date(days[-1]).year
        rows = days + panel.start.dayofyear - 1
        whole = _whole_years(tuple(countries), *years, feature_set == "study")
        dated = {name: replace(c, values=c.values[:, rows]) for name, c in whole.items()}
    if target == "usual":
        calendars = [calendar(panel.dates(horizon + 1), country) for country in countries]
        outlooks["usual"] = Outlook(_usual(panel.sales, calendars, region, horizon), "sales")
    return Features(region, panel.static, panel.past, known, dated, outlooks)


def _usual(
    sales: np.ndarray, calendars: list[pd.DataFrame], region: np.ndarray, horizon: int
) -> np.ndarray:
    usual = np.empty((len(sales), sales.shape[1] + 1, horizon), np.float32)
    for index, days in enumerate(calendars):
        holidays, rows = days["holiday"].to_numpy(object), np.flatnonzero(region == index)
        for block in np.split(rows, range(BLOCK, len(rows), BLOCK)):
            usual[block] = usual_sales(sales[block], holidays, horizon)
    return usual


@lru_cache(16)
def _whole_years(
    countries: tuple[str | None, ...], first: int, last: int, study: bool
) -> dict[str, Covariate]:
    """Kept, as a served model asks for much the same days each time."""
    dates, describe = (
        pd.date_range(f"{first}-01-01", f"{last + 1}-01-01"),
        _study_dates if study else _dates,
    )
    return _stacked([describe(calendar(dates, country)).iloc[:-1] for country in countries])


def _dates(days: pd.DataFrame) -> pd.DataFrame:
    dates = pd.DatetimeIndex(days.index)
    turn = 2 * np.pi * dates.dayofyear / 365.25
    return days[["holiday", "public", *SEASONS]].assign(
        weekday=dates.day_name(),
        eve=days["public"].shift(-1, fill_value=False),
        day=dates.day,
        year_sine=np.sin(turn),
        year_cosine=np.cos(turn),
    )


def _study_dates(days: pd.DataFrame) -> pd.DataFrame:
    dates = pd.DatetimeIndex(days.index)
    return days[["holiday", *SEASONS]].assign(
        year=dates.year, day=dates.day, month=dates.month_name(), weekday=dates.day_name()
    )


def _stacked(tables: list[pd.DataFrame]) -> dict[str, Covariate]:
    """One table a region, as covariates [region, day]."""
    columns = {}
    for name, column in pd.concat(tables).items():
        values, labels = column.to_numpy(), None
        if not pd.api.types.is_numeric_dtype(column):
            values, names = pd.factorize(column, sort=True)
            labels = tuple(names)
        columns[str(name)] = Covariate(values.astype(np.float32).reshape(len(tables), -1), labels)
    return columns
