"""Many models' backtests side by side."""

from collections.abc import Mapping, Sequence

import pandas as pd

from deepshift.data.days.panel import Panel
from deepshift.evaluation.backtest import Backtest
from deepshift.evaluation.significance import against_best
from deepshift.evaluation.tables import score


def all_rows(backtests: Mapping[str, Backtest]) -> pd.DataFrame:
    """The rows of backtest.csv."""
    rows = pd.concat([result.rows for result in backtests.values()], ignore_index=True)
    sizes = [len(result.rows) for result in backtests.values()]
    rows.insert(0, "model", pd.CategoricalIndex(list(backtests)).repeat(sizes))
    return rows


def by_weekday(rows: pd.DataFrame, levels: Sequence[float]) -> pd.DataFrame:
    """Scores by the weekday on which the forecast starts."""
    table = score(rows.assign(weekday=rows["origin"].dt.weekday), levels, ["model", "weekday"])
    table = table.sort_values(["model", "weekday"], ignore_index=True)
    names = pd.date_range("2024-01-01", periods=7).day_name()  # from a Monday
    return table.assign(weekday=names[table["weekday"]])


def deciding_metric(panel: Panel) -> str:
    """MAE would reward forecasting 0 for every slow item. Scaling needs two weeks of sales."""
    return "scaled_pinball" if panel.items and panel.days >= 14 else "mae"


def leaderboard(
    backtests: Mapping[str, Backtest],
    rows: pd.DataFrame,
    levels: Sequence[float],
    metric: str = "mae",
) -> pd.DataFrame:
    """A row a model, the best first. The `metric` that decides is the column after `model`."""
    table = score(rows, levels, ["model"]).astype({"model": str})
    table = table.sort_values(metric, kind="stable").set_index("model")
    table.insert(0, metric, table.pop(metric))
    errors = None
    if metric != "mae":
        days = score(rows, levels, ["model", "date"])
        errors = rows[["model", "date"]].merge(days, "left")[metric].set_axis(rows.index)
    table = table.join(against_best(rows, list(table.index), errors))
    weekdays = by_weekday(rows, levels).astype({"model": str})
    best = weekdays.sort_values("mae", kind="stable").drop_duplicates("model").set_index("model")
    starts = weekdays.groupby("model")["mae"]
    return table.assign(
        best_weekday=best["weekday"],
        mae_best_weekday=best["mae"],
        mae_weekday_mean=starts.mean(),
        mae_weekday_spread=starts.std(),
        fit_seconds=pd.Series({name: b.fit_seconds for name, b in backtests.items()}),
        predict_seconds=pd.Series({name: b.predict_seconds for name, b in backtests.items()}),
    ).reset_index()
