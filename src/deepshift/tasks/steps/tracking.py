"""The results that fit, compare and sweep hand to W&B."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from deepshift.data.days.panel import Panel
from deepshift.report.charts import chart
from deepshift.runs.tracking import Tracker

PLOTTED_SERIES = 4
DAYS_BEFORE = 28


def track_results(
    tracker: Tracker, panel: Panel, board: pd.DataFrame | None, forecasts: pd.DataFrame
) -> None:
    """The leaderboard, and a plot of one model's forecasts."""
    if board is not None:
        tracker.leaderboard(board)
    tracker.figure("forecast", forecast_plot(panel, forecasts, tracker.sales))
    if tracker.sales:
        tracker.table("rows", forecasts)


def forecast_plot(panel: Panel, rows: pd.DataFrame, with_sales: bool) -> Figure:
    """The largest series, with each day's latest forecast and its 80% range."""
    largest = np.argsort(-np.nansum(panel.sales, axis=1))[:PLOTTED_SERIES]
    with chart(height=1 + 1.5 * len(largest)) as figure:
        grid = figure.subplots(len(largest), sharex=True, squeeze=False)
        for axes, series in zip(grid[:, 0], largest, strict=True):
            keys = panel.keys.iloc[series]
            own = rows[(rows[list(keys.index)] == keys).all(axis=1)]
            own = own.drop_duplicates("date", keep="last").sort_values("date")
            axes.fill_between(own["date"], own["q10"], own["q90"], alpha=0.2)
            axes.plot(own["date"], own["forecast"], marker=".")
            axes.set_title(" / ".join(map(str, keys)))
            if with_sales:
                sales = pd.Series(panel.sales[series], panel.dates())
                first = rows["date"].min() - pd.Timedelta(days=DAYS_BEFORE)
                axes.plot(sales[first : rows["date"].max()], color="#66717a", linewidth=1)
    return figure
