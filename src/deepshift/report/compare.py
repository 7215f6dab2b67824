"""The page of a comparison."""

from collections.abc import Mapping

import pandas as pd
from markupsafe import Markup

from deepshift.data.days.panel import Panel
from deepshift.report.charts import chart, to_svg
from deepshift.report.page import Page

NAMES = {"mae": "MAE", "scaled_pinball": "scaled pinball loss"}
BESIDE = {"mae": ["smape", "rmse"], "scaled_pinball": ["mase", "rmsse"]}
SCALED = (
    "Scaled pinball loss judges the whole range, MASE the median and RMSSE the mean. Each is "
    "relative to an item's past changes from week to week, so that slow items count too. "
)
PLOTTED = 6  # the best models


def comparison_page(
    panel: Panel,
    rows: pd.DataFrame,
    board: pd.DataFrame,
    parts: Mapping[str, pd.DataFrame],
    notes: list[str],
) -> Page:
    best = list(board["model"].head(PLOTTED))
    span = f"{rows['date'].min():%d %b %Y} to {rows['date'].max():%d %b %Y}"
    page = Page(
        "Models compared",
        f"{panel.series:,} series, {span}, {board['rows'].iloc[0]:,} forecasts each",
    )
    page.paragraph(conclusion(board)).notes(notes)
    page.heading("Leaderboard").table(shown(board), limit=30)
    page.paragraph(
        f"{SCALED * bool(panel.items)}"
        "MAE is the mean miss in sales units. Bias is how far the summed forecasts lie above the "
        "summed sales, and coverage how often sales fell inside the 80% range, both in percent. "
        "The p-value is that of a paired test against the best model."
    )
    page.heading("Forecast against actual")
    page.figure(_against_actual(rows, best[:2]), "All series together; each day's latest forecast.")
    if rows["lead"].max() > 1:
        page.heading("MAE by days ahead").figure(_by_lead(parts["by_lead"], best))
    page.heading("MAE by starting weekday").table(
        _side_by_side(parts["by_weekday"], ["weekday"], best)
    )
    if panel.series > 1:
        page.heading("MAE by series").table(
            _side_by_side(parts["by_series"], list(panel.keys), best)
        )
    return page


def shown(board: pd.DataFrame) -> pd.DataFrame:
    metric = board.columns[1]
    columns = [metric, "verdict", "p_value", *BESIDE[metric], "bias", "coverage", "fit_seconds"]
    return board[["model", *columns]]


def conclusion(board: pd.DataFrame) -> str:
    close = list(board.loc[board["verdict"] == "within noise", "model"])
    lead = f"{board['model'].iloc[0]} has the lowest {NAMES[board.columns[1]]}."
    if len(close) > PLOTTED:
        close[PLOTTED:] = [f"{len(close) - PLOTTED} more"]
    if close:
        return f"{lead} Within noise of it: {', '.join(close)}."
    return f"{lead} Its lead is more than noise." if board["mae"].count() > 1 else lead


def _side_by_side(table: pd.DataFrame, keys: list[str], models: list[str]) -> pd.DataFrame:
    columns = {model: table[table["model"] == model].set_index(keys)["mae"] for model in models}
    return pd.concat(columns, axis=1, sort=False).reset_index(allow_duplicates=True)


def _against_actual(rows: pd.DataFrame, models: list[str]) -> Markup:
    with chart() as figure:
        axes = figure.subplots()
        for model in models:
            own = rows[rows["model"] == model]
            own = own[own["origin"] == own.groupby("date")["origin"].transform("max")]
            daily = own.groupby("date")[["actual", "forecast"]].sum().asfreq("D")
            if model == models[0]:
                axes.plot(daily["actual"], color="#9aa5ad", label="actual")
            axes.plot(daily["forecast"], linewidth=1, label=model)
        figure.legend(loc="outside lower center", ncols=3)
    return to_svg(figure)


def _by_lead(table: pd.DataFrame, models: list[str]) -> Markup:
    with chart() as figure:
        axes = figure.subplots()
        for model in models:
            own = table[table["model"] == model]
            axes.plot(own["lead"], own["mae"], marker="o", markersize=3, label=model)
        axes.set(xlabel="days ahead", ylabel="MAE")
        figure.legend(loc="outside right upper")
    return to_svg(figure)
