"""The page of a fit: whether it beats a rule of thumb, how it learned, and where it misses."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from deepshift.data.days.panel import Panel
from deepshift.evaluation.forecaster import LEVELS
from deepshift.evaluation.significance import TIE
from deepshift.evaluation.tables import score
from deepshift.report.page import Page

SHOWN = ["model", "mae", "smape", "rmse", "bias", "pinball", "coverage", "rows"]
WORST_SERIES, HEAVIEST_VARIABLES = 10, 8
FALL, OVER_EPOCHS = 0.01, 3  # a loss that fell by this share in the last epochs is still falling
PARTS = {"static": "Fixed", "encoder": "Past days", "decoder": "Days ahead"}


def verdict(board: pd.DataFrame) -> str:
    """`board` has the model's scores, and then the yardstick's."""
    (name, yardstick), (own, theirs) = board["model"], board["mae"]
    if own == theirs or abs(board["wape"].iloc[0] - board["wape"].iloc[1]) <= 100 * TIE:
        return f"{name} does not beat {yardstick}: they tie on the same rows."
    share = abs(own / theirs - 1) if theirs else np.inf
    by = f"{share:.0%} " if np.isfinite(share) else ""
    if own < theirs:
        return f"The MAE of {name} is {by}below that of {yardstick} on the same rows."
    return f"{name} does not beat {yardstick}: its MAE is {by}higher on the same rows."


def still_falling(metrics: pd.DataFrame) -> list[str]:
    """A note if the first stage ended on its lowest loss, well below that a few epochs before."""
    first = metrics[metrics["stage"] == metrics["stage"].iloc[0]]
    kind, column = ("validation", "val_loss") if "val_loss" in first else ("training", "train_loss")
    losses = first[column].to_numpy()[-OVER_EPOCHS - 1 :]
    if len(losses) > 1 and not (losses[-1] == first[column].min() < (1 - FALL) * losses[0]):
        return []
    return [
        f"The {kind} loss was still falling at epoch {len(first)}, the last. Training for longer "
        "may help: raise --model.epochs, or --trainer.max_epochs if you set that."
    ]


def fit_page(
    panel: Panel,
    name: str,
    rows: pd.DataFrame | None,
    tables: Mapping[str, pd.DataFrame],
    notes: list[str],
) -> Page:
    """`rows` are the model's and the yardstick's forecasts of the validation days, by `model`."""
    span = f"{panel.start:%d %b %Y} to {panel.date(panel.days - 1):%d %b %Y}"
    sales = "simulated sales" if panel.simulated else "sales"
    page = Page(f"Fit of {name}", f"{panel.series:,} series, {sales} from {span}").notes(notes)
    if rows is not None:
        page.heading(f"Scores from {rows['date'].min():%d %b} to {rows['date'].max():%d %b %Y}")
        page.table(tables["leaderboard"][SHOWN]).paragraph(
            "The model had not been trained on these days. A network chose its last epoch and "
            "the width of its ranges by them, which flatters it a little. Bias and coverage are in "
            "percent."
        )
    if "metrics" in tables:
        _learning_curves(page, tables["metrics"])
    if rows is not None:
        leads = score(rows[rows["model"] == rows["model"].iloc[0]], LEVELS, ["lead"])
        page.heading("Coverage by lead").paragraph(
            "How often sales fell inside the 80% range, by the days from the last known sale."
        )
        page.table(leads.sort_values("lead")[["lead", "coverage", "width", "mae", "rows"]])
        if panel.series > 1:
            page.heading("Worst stores and series").table(_worst(rows, list(panel.keys)))
            page.paragraph("By WAPE, which is the summed miss in percent of the summed sales.")
    if "variables" in tables:
        _interpretation(page, tables["variables"], tables["attention"])
    return page


def _learning_curves(page: Page, metrics: pd.DataFrame) -> None:
    names = {
        ("validation", "train_loss"): "training",
        ("validation", "val_loss"): "validation",
        ("all history", "train_loss"): "training on all history",
    }
    losses = metrics.melt(["stage", "epoch"]).pivot(index="epoch", columns=["stage", "variable"])
    losses = losses["value"].reindex(columns=list(names)).set_axis(list(names.values()), axis=1)
    _lines(page.heading("Learning curves"), losses, "epoch", "The median member's loss.")


def _worst(rows: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    scores = score(rows, LEVELS, ["model", *keys])
    own, theirs = (part for _, part in scores.groupby("model", sort=False))
    own = own[[*keys, "wape", "mae", "bias", "coverage"]]
    own.insert(len(keys) + 2, f"mae of {theirs['model'].iloc[0]}", theirs["mae"].to_numpy())
    return own[np.isfinite(own["wape"])].nlargest(WORST_SERIES, "wape")


def _interpretation(page: Page, variables: pd.DataFrame, attention: pd.DataFrame) -> None:
    top = pd.concat(
        variables[variables["part"] == part].nlargest(HEAVIEST_VARIABLES, "weight")
        for part in PARTS
    )
    page.heading("Variable weights").paragraph("The heaviest inputs of this forecast, in percent.")
    page.bars(list(top["variable"]), list(100 * top["weight"]), list(top["part"].map(PARTS)))
    weights = attention.pivot(index="days_from_origin", columns="lead", values="weight")
    weights = weights.loc[:, weights.columns.isin(weights.columns[[0, -1]])].add_prefix("lead ")
    caption = "How much the first and last day's forecasts look at each day. Day 0 is lead 1."
    _lines(page.heading("Attention"), weights, "day", caption)


def _lines(page: Page, table: pd.DataFrame, axis: str, caption: str) -> None:
    """A line a column, as plain SVG: importing matplotlib would add a second to every fit."""
    table = table.replace([np.inf, -np.inf], np.nan).dropna(axis=1, how="all")
    if table.empty:
        return
    x, low, high = table.index.to_numpy(), table.min(axis=None), table.max(axis=None)
    across, up = (x - x[0]) / (np.ptp(x) or 1), (table - low) / (high - low or 1)
    page.template(
        "lines.html",
        lines={
            name: [p for p in zip(across, own, strict=True) if p[1] >= 0]
            for name, own in up.items()
        },
        xs={across[i]: x[i] for i in np.linspace(0, len(x) - 1, 8).round().astype(int)},
        ys={share: f"{low + share * (high - low):.3g}" for share in (0, 0.5, 1)},
        axis=axis,
        caption=caption,
    )
