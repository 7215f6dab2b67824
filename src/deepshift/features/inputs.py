"""The inputs of a model, by the time at which each is known."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from deepshift.data.days.panel import Covariate, Panel, take_days
from deepshift.features.calendar import SEASONS, calendar, regions
from deepshift.features.statistics import Outlook, recent_statistics, study_statistics
from deepshift.features.targets import TargetName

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
    tables = []
    if feature_set != "none":
        describe = _study_dates if feature_set == "study" else _dates
        tables = [describe(calendar(panel.dates(horizon + 1), c)).iloc[:-1] for c in countries]
    return Features(region, panel.static, panel.past, known, _stacked(tables), outlooks)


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
    if not tables:
        return {}
    columns = {}
    for name, column in pd.concat(tables).items():
        values, labels = column.to_numpy(), None
        if not pd.api.types.is_numeric_dtype(column):
            values, names = pd.factorize(column, sort=True)
            labels = tuple(names)
        columns[str(name)] = Covariate(values.astype(np.float32).reshape(len(tables), -1), labels)
    return columns
