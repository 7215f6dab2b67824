"""Forecasts as tidy tables, and their scores."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import torch

from deepshift.data.days.panel import Panel, take_days
from deepshift.errors import UserError
from deepshift.evaluation.finishing import STATUSES, Finished, finish, flags
from deepshift.evaluation.forecaster import LEVELS, Forecast, Forecaster
from deepshift.evaluation.metrics import SCALED, Scores
from deepshift.tables.ids import as_integers

RESERVED = {  # columns of the published tables
    "forecast", "mean", "q10", "q90", "date", "status", "if_open", "flag", "unadjusted", "reason",
    "data", "scope", "period", "start", "end", "role", "staff", "hours", "model", "origin", "lead",
    "actual", "level", "weekday", "event", "other", "adjustment", "occasion",
    "naive_mae", "naive_mse", "needed", "cost", "percent", "budget", "over_hours", "part", "cause",
    "amount", "change", "since", "last_week", "last_year", "make", "sell_out",
}  # fmt: skip
NAIVE = ["naive_mae", "naive_mse"]


def require_free_names(keys: pd.DataFrame) -> None:
    if taken := sorted(RESERVED.intersection(keys)):
        raise UserError(
            f'The results have a column "{taken[0]}" of their own. Rename it in the sales.'
        )


def level_column(level: float) -> str:
    return "forecast" if level == 0.5 else f"q{100 * level:g}"


def coming_days(model: Forecaster, panel: Panel, levels: Sequence[float] = LEVELS) -> pd.DataFrame:
    """The model's forecast from the day after the last sale, with the keys as text."""
    forecast = model.predict(panel, np.array([panel.days]), levels)
    return pd.DataFrame(_coming_rows(panel, forecast, model.closures))


def forecast_table(panel: Panel, forecast: Forecast, closures: bool = True) -> pd.DataFrame:
    """A model's forecast from the day after the last sale, with the keys as they were given."""
    columns = _coming_rows(panel, forecast, closures)
    return pd.DataFrame(columns | {name: as_integers(columns[name]) for name in panel.integer_keys})


def _coming_rows(panel: Panel, forecast: Forecast, closures: bool) -> dict[str, Any]:
    finished = finish(forecast, panel, closures)
    table = _rows(panel, finished.forecast, np.nonzero(np.ones(forecast.mean.shape, dtype=bool)))
    table["status"] = np.array(STATUSES, object)[finished.status.ravel()]
    table["if_open"] = finished.if_open.ravel()
    table["flag"] = flags(finished, panel).ravel()
    if panel.simulated:
        table["data"] = "simulated"
    del table["origin"], table["lead"], table["actual"]
    return table


def backtest_table(panel: Panel, forecast: Forecast, closures: bool = True) -> pd.DataFrame:
    """The `scored_rows` of a model's forecast, as it would have been published."""
    return scored_rows(panel, finish(forecast, panel, closures))


def scored_rows(panel: Panel, finished: Finished) -> pd.DataFrame:
    """A row for each forecast of a day whose sales are known, with the `NAIVE` errors.

    An item is forecast once it has been sold: before that, nobody could have asked for it.
    """
    forecast = finished.forecast
    known = ~np.isnan(take_days(panel.sales, forecast.days))
    if panel.items:
        launch = (~np.isnan(panel.sales)).argmax(axis=1)
        known &= (launch[:, None] < forecast.origins)[..., None]
    cells = np.nonzero(known)
    rows = _rows(panel, forecast, cells)
    naive = naive_errors(panel.sales, forecast.origins)[:, cells[0], cells[1]]
    return pd.DataFrame(rows | dict(zip(NAIVE, naive, strict=True)))


def naive_errors(sales: np.ndarray, origins: np.ndarray) -> np.ndarray:
    """[2, series, origin]: the mean absolute and squared change over a week, before each origin."""
    change = np.abs(sales - take_days(sales, np.arange(sales.shape[1]) - 7))
    seen = ~np.isnan(change)
    change[~seen] = 0
    last = origins.clip(1, sales.shape[1]) - 1
    count, *sums = (values.cumsum(axis=1)[:, last] for values in (seen, change, change**2))
    return np.array(sums) / np.where(count, count, np.nan)


def _rows(panel: Panel, forecast: Forecast, cells: tuple[np.ndarray, ...]) -> dict[str, Any]:
    """Columns, not yet a table: adding each to one would cost more than a small forecast."""
    require_free_names(panel.keys)
    series, origin, lead = cells
    dates = panel.dates(forecast.mean.shape[-1])
    quantiles = forecast.quantiles[cells]
    columns = {
        "origin": dates[forecast.origins[origin]],
        "date": dates[forecast.days[origin, lead]],
        "lead": lead + 1,
        "actual": take_days(panel.sales, forecast.days)[cells],
        "forecast": quantiles[:, forecast.levels.index(0.5)],
        "mean": forecast.mean[cells],
    } | dict(zip(map(level_column, forecast.levels), quantiles.T, strict=True))
    return {str(name): own.array.take(series) for name, own in panel.keys.items()} | columns


def score(rows: pd.DataFrame, levels: Sequence[float], by: Sequence[str] = ()) -> pd.DataFrame:
    """The metrics of a backtest table: one row, or a row for each group of `by`.

    The scaled metrics need its `NAIVE` columns.
    """
    if by:
        grouped = rows.groupby(list(by), sort=False, observed=True)
        group, labels = torch.tensor(grouped.ngroup().to_numpy()), grouped.head(1)[list(by)]
    else:
        group, labels = None, pd.DataFrame(index=[0])
    actual, quantiles, mean = (
        torch.tensor(rows[columns].to_numpy(np.float64).copy())
        for columns in ("actual", [level_column(level) for level in levels], "mean")
    )
    metric = Scores(levels, len(labels))
    naive = torch.tensor(rows[NAIVE].to_numpy(np.float64).copy()) if NAIVE[0] in rows else None
    metric.update(actual, quantiles, mean, group, naive)
    values = {name: value.numpy().ravel() for name, value in metric.compute().items()}
    table = labels.reset_index(drop=True).assign(**values)
    return table.drop(columns=list(SCALED)) if naive is None else table
