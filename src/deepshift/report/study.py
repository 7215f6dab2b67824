"""The restaurant study's tables and figures."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from markupsafe import Markup

from deepshift.data.days.panel import Panel
from deepshift.evaluation.backtest import Backtest
from deepshift.features.targets import make_target, recent_level
from deepshift.report.charts import chart, to_svg
from deepshift.report.page import Page

DATASETS = ("actual", "daily-diff", "weekly-diff")
LAGS = 35
FEATURES = 15


def add_study(
    page: Page,
    panel: Panel,
    first_origin: int,
    backtests: Mapping[str, Backtest],
    table: pd.DataFrame,
    chosen: pd.DataFrame,
) -> None:
    page.heading("Beside the study").table(table, limit=len(table))
    page.heading("Chosen on validation days, over several seeds").table(chosen)
    page.heading("The three datasets")
    page.figure(_datasets(panel, first_origin), "The first series. The test starts at the line.")
    for dataset in DATASETS:
        swept = {
            label: result.facts
            for label, result in backtests.items()
            if "errors" in result.facts and result.facts["settings"]["target"] == dataset
        }
        if swept:
            page.heading(f"Features: {dataset}")
            page.figure(_f_scores(next(iter(swept.values()))["f_scores"]))
            page.figure(_sweeps(swept), "The eight models with the lowest validation error.")


def _datasets(panel: Panel, first_origin: int) -> Markup:
    sales = panel.sales[:1]
    with chart(height=6) as figure:
        grid = figure.subplots(3, 2, width_ratios=[2, 1])
        for dataset, (left, right) in zip(DATASETS, grid, strict=True):
            values = make_target(dataset, sales, recent_level(sales, 1.0)).values[0]  # type: ignore[arg-type]
            series = pd.Series(values, panel.dates())
            left.plot(series, linewidth=0.6)
            left.axvline(panel.date(first_origin), color="#66717a")
            left.set_title(dataset)
            right.bar(range(1, LAGS + 1), [series.autocorr(lag) for lag in range(1, LAGS + 1)])
            noise = 1.96 / np.sqrt(series.count())
            right.axhspan(-noise, noise, color="#66717a", alpha=0.2)
            right.set(title="autocorrelation by lag", xticks=range(0, LAGS + 1, 7))
    return to_svg(figure)


def _f_scores(scores: dict[str, float]) -> Markup:
    ranked = pd.Series(scores).sort_values(ascending=False)
    views = {"F-scores": ranked, "without lags": ranked[~ranked.index.str.startswith("lag_")]}
    with chart(height=3.6) as figure:
        for axes, (title, view) in zip(figure.subplots(1, 2), views.items(), strict=True):
            top = view.head(FEATURES)[::-1]
            axes.barh(top.index, top)
            axes.set_title(title)
    return to_svg(figure)


def _sweeps(swept: Mapping[str, dict]) -> Markup:
    with chart() as figure:
        axes = figure.subplots()
        for label in sorted(swept, key=lambda label: np.nanmin(swept[label]["errors"]))[:8]:
            errors = swept[label]["errors"]
            axes.plot(range(1, len(errors) + 1), errors, linewidth=1, label=label)
        axes.set(xlabel="features kept", ylabel="validation MAE")
        figure.legend(loc="outside right upper")
    return to_svg(figure)
