"""The page of a sweep."""

import pandas as pd
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import MaxNLocator, NullFormatter

from deepshift.report.charts import COLOURS, chart, to_svg
from deepshift.report.page import Page
from deepshift.sweeping.plan import SweepPlan
from deepshift.sweeping.results import Winner, importance

BEST_SHOWN = 10
FIGURES_A_ROW = 3


def sweep_page(
    plan: SweepPlan, trials: pd.DataFrame, winners: list[Winner], notes: list[str]
) -> Page:
    page = Page("Settings searched", f"{tally(trials)}; {plan.sampler} search").notes(notes)
    for winner in winners:
        rows = trials.loc[[trial.number for trial in winner.rivals]]
        page.heading(winner.file).paragraph(conclusion(plan, winner))
        page.table(best_rows(plan, trials, winner))
        page.heading("History", 3).figure(
            _history(rows, plan.metric), "Each complete trial, and the best so far."
        )
        page.heading("Parameter importance", 3)
        if shares := importance(winner.rivals):
            page.bars(list(shares), [100 * share for share in shares.values()])
            page.paragraph("In percent: how far each setting sets the best trials apart.")
        else:
            page.paragraph("Too few trials completed with different results to tell.")
        page.figure(_by_setting(plan, rows))
    if not (failed := trials[trials["state"] == "failed"]).empty:
        page.heading("Failed trials").table(failed[["trial", *plan.space.search, "error"]])
    return page


def tally(trials: pd.DataFrame) -> str:
    counts = ", ".join(f"{n} {state}" for state, n in trials["state"].value_counts().items())
    return f"{len(trials)} trials: {counts}"


def conclusion(plan: SweepPlan, winner: Winner) -> str:
    setup = plan.setup(winner.trial.params)
    panel, first = setup.span.panel, setup.span.origins[0]
    return (
        f"Trial {winner.trial.number} has the lowest {plan.metric}, {winner.trial.value:,.4g}, at "
        f"horizon {setup.horizon} from {panel.date(first):%F} to {panel.date(panel.days - 1):%F}."
    )


def best_rows(plan: SweepPlan, trials: pd.DataFrame, winner: Winner) -> pd.DataFrame:
    rows = trials.loc[[trial.number for trial in winner.rivals]]
    return rows.nsmallest(BEST_SHOWN, plan.metric)[["trial", plan.metric, *plan.space.search]]


def _plain_ticks(axis: Axis) -> None:
    """A log scale's own labels are mathematical markup, which the house style leaves as text."""
    axis.set_major_formatter("{x:g}")
    axis.set_minor_formatter(NullFormatter())


def _scale_errors(axes: Axes, errors: pd.Series) -> None:
    if errors.max() > 10 * errors.min() > 0:  # one wild trial would flatten all the rest
        axes.set_yscale("log")
        _plain_ticks(axes.yaxis)


def _history(rows: pd.DataFrame, metric: str) -> Markup:
    with chart() as figure:
        axes = figure.subplots()
        axes.scatter(rows["trial"], rows[metric], s=14)
        axes.step(rows["trial"], rows[metric].cummin(), where="post", color=COLOURS[1])
        axes.set(xlabel="trial", ylabel=metric)
        _scale_errors(axes, rows[metric])
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return to_svg(figure)


def _by_setting(plan: SweepPlan, rows: pd.DataFrame) -> Markup:
    search, errors = plan.space.search, rows[plan.metric]
    lines = -(-len(search) // FIGURES_A_ROW)
    with chart(height=2.2 * lines) as figure:
        grid = figure.subplots(lines, min(len(search), FIGURES_A_ROW), sharey=True, squeeze=False)
        for axes, (key, given) in zip(grid.flat, search.items(), strict=False):
            if isinstance(given, list):
                choices, place = plan.space.extremes(key), plan.space.distributions[key]
                values = [None if pd.isna(value) else value for value in rows[key]]
                axes.scatter([place.to_internal_repr(value) for value in values], errors, s=10)
                axes.set_xticks(range(len(choices)), map(str, choices), rotation=30, ha="right")
            else:
                axes.scatter(rows[key], errors, s=10)
                axes.set_xscale("log" if given.get("log") else "linear")
                axes.update_datalim([(end, errors.min()) for end in plan.space.extremes(key)])
                _plain_ticks(axes.xaxis)
            axes.set_xlabel(key)
            _scale_errors(axes, errors)
        for axes in grid.flat[len(search) :]:
            axes.set_visible(False)
        figure.supylabel(plan.metric, fontsize="medium")
    return to_svg(figure)
