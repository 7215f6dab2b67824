"""The pages of `deepshift classify`."""

from itertools import cycle

import numpy as np
import pandas as pd
from markupsafe import Markup

from deepshift.classification.advice import CONFIDENCE, Advice
from deepshift.classification.contests import Ranking
from deepshift.classification.examples import Examples
from deepshift.classification.model import Classifier
from deepshift.classification.validation import Validation
from deepshift.evaluation.profiles import profile
from deepshift.report.charts import chart, to_svg
from deepshift.report.page import Page

METRIC_NAMES = {"accuracy": "Accuracy", "f1": "Macro F1"}
SHOWN = 30  # rows; the files have them all


def answer(examples: Examples, vary: str | None, advice: Advice | None) -> list[str]:
    """Which option to choose for which rows, and what it gains."""
    if not advice:
        return []
    question = examples.question
    unit = question.group_column or ("unit" if question.group is None else "row")
    rows = f'"{unit}"' if question.group_column else f"{unit}s"
    measure = question.target if question.edges else f"points in the chance of {examples.names[-1]}"
    measure += f' for each "{unit}"' if question.summed else " a row"
    digits = 0 if advice.usual >= 1000 else 1 if advice.usual >= 10 else 3

    def ranged(gain: float, low: float, high: float) -> str:
        middle, *ends = (f"{value:+,.{digits}f}" for value in (gain, low, high))
        return f"{middle} {measure} ({CONFIDENCE:.0%} range {' to '.join(ends)})"

    total = ranged(advice.gain, advice.gain - advice.margin, advice.gain + advice.margin)
    if advice.gain <= advice.margin:
        return [
            f"No {vary} is clearly better than the others. Choosing the likeliest gains {total}."
        ]
    lines = []
    for part in advice.parts.to_dict("records"):
        whom = (
            f"the {part['count']:,} {rows} with {advice.split} {part['part']}"
            if advice.split
            else f"all {part['count']:,} {rows}"
        )
        gain = f": {ranged(part['gain'], part['low'], part['high'])}" if advice.split else ""
        close = f" It is not clearly ahead of {vary} {part['close']}." if part["close"] else ""
        lines.append(f"Choose {vary} {part['choose']} for {whom}{gain}.{close}")
    share = f", or {advice.gain / advice.usual:.1%}," if question.edges and advice.usual > 0 else ""
    return [
        *lines,
        f"That gains {total}{share} over the mix that they had, if it was given out at random.",
    ]


def reliability(examples: Examples, validation: Validation, model: Classifier) -> str:
    accuracy = validation.leaderboard.set_index("model").loc[model.name, "accuracy"]
    commonest = examples.distribution["share"].max()
    return (
        f"The saved model, {model.name}, put {accuracy:.0%} of held-out rows in the right class. "
        f"Always naming the commonest class would get {commonest:.0%} right."
    )


def choice(model: Classifier, options: pd.DataFrame | None) -> list[str]:
    """For how many of the scored rows each option is best."""
    if options is None or "best" not in options:
        return []
    best = (
        options[options["best"]].groupby(model.vary, sort=False).size().sort_values(ascending=False)
    )
    rows = len(options) // options[model.vary].nunique()
    counts = [f"{model.vary} {value} for {count:,}" for value, count in best.items()]
    ties = " (a tie counts for each)" if best.sum() > rows else ""
    return [f"Of the {rows:,} rows, choose {', '.join(counts)}{ties}. See options.csv."]


def fit_page(
    name: str,
    examples: Examples,
    validation: Validation,
    contests: list[Ranking],
    model: Classifier,
    options: pd.DataFrame | None,
    headline: list[str],
    notes: list[str],
) -> Page:
    question, board = examples.question, validation.leaderboard
    repeats, folds = validation.counts[model.name].shape[:2]
    classes, page = examples.distribution, Page(f"Classes of {question.target}", name)
    for line in headline:
        page.paragraph(line)
    facts = {
        "Rows": len(examples.classes),
        "Inputs": ", ".join(question.inputs),
        "Read as categories": ", ".join(question.categorical) or "none",
        "Class edges": ", ".join(f"{edge:g}" for edge in question.edges) or "none",
        "Cross-validation": f"{repeats} × {folds} stratified folds",
    }
    if validation.bounds:
        shares = pd.Series(validation.bounds).value_counts(normalize=True)
        facts["Bounds chosen by wcnn-auto"] = ", ".join(
            f"±{b:g} in {s:.0%}" for b, s in shares.items()
        )
    page.facts(facts).notes(notes)
    _options(page, model, options)

    page.heading("Class distribution").bars(list(classes["class"]), list(classes["count"]))
    page.heading("Leaderboard").table(board, dict.fromkeys(board.columns[1:], ".3f"))
    page.paragraph("Means and standard deviations over the repeats; f1 is the macro F1.")
    page.heading(f"Confusion matrix of {model.name}")
    page.figure(_confusion(validation.confusion(model.name)), "Held-out rows in the mean repeat.")
    for contest in contests:
        page.heading(f"Share of wins: {contest.title}").table(contest.percentages())
        page.figure(
            _profiles(validation, list(contest.wins["model"])),
            "Dolan-Moré profiles: the share of repeats in which a model is within a factor τ of "
            "the best. Higher is better. The left edge is the share of wins.",
        )
    return page


def scoring_page(
    name: str,
    model: Classifier,
    predictions: pd.DataFrame | None,
    options: pd.DataFrame | None,
    notes: list[str],
) -> Page:
    page = Page(f"Classes of {model.question.target}", f"{name}, scored by {model.name}")
    for line in choice(model, options):
        page.paragraph(line)
    page.notes(notes)
    if predictions is not None:
        page.heading("Predictions").table(predictions, _formats(predictions, model), SHOWN)
    _options(page, model, options)
    return page


def _formats(table: pd.DataFrame, model: Classifier) -> dict[str, str]:
    codes = dict.fromkeys(table.select_dtypes("integer"), "d")
    return codes | {f"p_{name}": ".0%" for name in model.classes}


def _options(page: Page, model: Classifier, options: pd.DataFrame | None) -> None:
    if options is None:
        return
    page.heading(f"Under each {model.vary}")
    summary = model.summarise(options)
    page.table(summary, _formats(summary, model))
    page.paragraph(
        "The classifier's mean probabilities if every row had that value. They show cause only if "
        "the values were given out at random. It sees only classes, so its best value for a single "
        "row can win by very little. Row by row, as in options.csv:"
    )
    if model.question.group in options:  # which says enough about the row
        options = options.drop(columns=[n for n in model.question.inputs if n != model.vary])
    if "best" in options:
        options = options.assign(best=np.where(options["best"], "best", ""))
    page.table(options, _formats(options, model), SHOWN // 2)


def _confusion(counts: pd.DataFrame) -> Markup:
    places = np.arange(len(counts))
    with chart(height=min(2 + 0.3 * len(counts), 7)) as figure:
        axes = figure.add_subplot(xlabel="Predicted", ylabel="Actual")
        axes.pcolormesh(places, places, counts, cmap="Blues", vmin=0)
        axes.set_xticks(places, counts.columns, rotation=90 if len(counts) > 6 else 0)
        axes.set_yticks(places, counts.index)
        axes.invert_yaxis()
        axes.grid(False)
        for (row, column), count in np.ndenumerate(
            counts if len(counts) <= 12 else np.empty((0, 0))
        ):
            colour = "white" if count > counts.to_numpy().max() / 2 else "black"
            axes.text(column, row, f"{count:,.1f}", ha="center", va="center", color=colour)
    return to_svg(figure)


def _profiles(validation: Validation, models: list[str]) -> Markup:
    with chart(height=3.2) as figure:
        panels = figure.subplots(1, 2, sharey=True)
        for axes, (metric, title) in zip(panels, METRIC_NAMES.items(), strict=True):
            shares = profile(validation.scores(metric)[models])
            logs = np.log10(shares.index.to_numpy())
            logs = np.append(logs, 1.05 * logs[-1] or 0.01)  # so that the last step shows
            for (name, share), dashes in zip(shares.items(), cycle(["-", "--", "-."])):
                axes.step(logs, [*share, share.iloc[-1]], dashes, where="post", label=name)
            axes.set(title=title, xlabel="log₁₀ τ", xlim=(0, logs[-1]), ylim=(0, 1.02))
            axes.locator_params(axis="x", nbins=5)
        panels[0].set_ylabel("Share of repeats")
        figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right center")
    return to_svg(figure)
