"""The pages of `deepshift demand`."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from markupsafe import Markup
from matplotlib.axes import Axes

from deepshift.market.price import OBSERVATIONAL, UNTELLING, Pricing
from deepshift.market.study import TITLES, Replication
from deepshift.report.charts import COLOURS, chart, to_svg
from deepshift.report.page import Page

CURVES = 12  # offers drawn; prices.csv has them all
LISTED = 15
OVERVIEW = "Offers with the most to gain"


def demand_page(pricing: Pricing, headline: list[str], notes: list[str]) -> Page:
    demand = pricing.demand
    page = Page("Demand and prices", f"The week of {demand['date'].iloc[0]:%A %d %B %Y}")
    for line in headline:
        page.paragraph(line)
    page.notes(notes)
    largest = demand.sort_values("revenue", ascending=False, kind="stable")
    page.heading(OVERVIEW)
    page.table(_headed(overview(pricing)), _PRICES, limit=LISTED)
    page.heading("Price curves").paragraph(OBSERVATIONAL)
    drawn = largest[largest["best_price"].notna()].head(CURVES)
    page.paragraph(
        f"The {len(drawn)} offers with the most revenue among those that have a curve, with rivals "
        "and promotions held still. The dot is the best price, the dashed line the planned one."
        if len(drawn)
        else f"No curve is drawn: every offer has {UNTELLING}."
    )
    for row, offer in drawn.iterrows():
        page.heading(", ".join(f"{key} {offer[key]}" for key in pricing.keys), 3)
        caption = (
            f"Elasticity {offer['elasticity']:.2f} ± {offer['elasticity_error']:.2f}. "
            f"Best for {offer['best_for']}: {offer['best_price']:.4g}. {offer['note'].capitalize()}"
        )
        page.figure(_curves(pricing.prices.loc[row], offer["price"]), caption)
    return page


def answer(demand: pd.DataFrame, leaderboard: pd.DataFrame | None) -> list[str]:
    """What the best prices would gain in all, and how far to trust the units."""
    lines, advised = [], demand["best_price"].notna()
    week = f"{demand['date'].iloc[0]:%F}"
    for measure, offers in demand[advised].groupby("best_for"):
        now, best = offers[measure].sum(), offers[f"best_{measure}"].sum()
        share = f", {best / now - 1:+.1%}" if now > 0 else ""
        lines.append(
            f"The best prices for {len(offers):,} offers would take their {measure} from "
            f"{now:,.0f} to {best:,.0f} ({best - now:+,.0f}{share}) in the week of {week}."
        )
    if edge := (demand["edge"] != "").sum():
        lines.append(f"{edge:,} of them lie at the edge of the prices seen, and may lie beyond.")
    if not advised.all():
        lines.append(f"{(~advised).sum():,} offers get no best price: there is {UNTELLING}.")
    lines.append(
        f"At the planned prices, the {len(demand):,} live offers should sell "
        f"{demand['units'].sum():,.0f} units for {demand['revenue'].sum():,.0f}."
    )
    if leaderboard is not None:
        stack, rule = (leaderboard.set_index("model").loc[name] for name in ("stack", "past-mean"))
        if np.isfinite(stack["wape"]):
            lines.append(
                f"In the test weeks, an offer's weekly units were missed by {stack['wape']:.0f}% "
                f"on average; its past mean would have missed by {rule['wape']:.0f}%. The total "
                f"was {abs(stack['bias']):.1f}% too {'high' if stack['bias'] > 0 else 'low'}."
            )
    return lines


def overview(pricing: Pricing) -> pd.DataFrame:
    """The main columns, in profit where there is a cost, for the offers with the most to gain."""
    demand = pricing.demand
    measures = sorted(set(demand["best_for"].dropna())) or ["revenue"]
    gain = sum(
        (demand[f"best_{m}"] - demand[m]).where(demand["best_for"] == m, 0) for m in measures
    )
    columns = [*pricing.keys, "price", "units", *measures, "elasticity", "best_price"]
    columns += [*(f"best_{measure}" for measure in measures), "edge"]
    return demand.loc[:, columns].iloc[np.lexsort([-demand["revenue"], -np.asarray(gain)])]


def in_words(leaderboard: pd.DataFrame) -> pd.DataFrame:
    names = {"mae": "mean miss", "wape": "mean miss %", "bias": "total off by %"}
    return leaderboard.rename(columns=names).drop(columns="rows")


def add_accuracy(page: Page, leaderboard: pd.DataFrame, backtest: pd.DataFrame) -> None:
    first, last = backtest["date"].min(), backtest["date"].max()
    page.heading("Accuracy a week ahead").paragraph(
        f"Trained before {first:%F} and tested on the weeks from then to {last:%F}. A miss is in "
        "units, or in percent of the units sold; rmse is the root of the mean squared miss. The "
        "weight is a member's share in the stack."
    )
    formats = {"mean miss %": ".1f", "total off by %": "+.1f", "weight": ".2f"}
    table = in_words(leaderboard)
    page.table(table, _errors(table) | formats)
    weekly = backtest.groupby("date")[["actual", "stack"]].sum()
    with chart(height=2.6) as figure:
        axes = figure.subplots()
        axes.plot(weekly.index, weekly, marker=".", label=["sold", "predicted"])
        axes.set(title="Units a week, all offers together", ylim=(0, None))
        axes.yaxis.set_major_formatter("{x:,.0f}")
        axes.legend()
    page.figure(to_svg(figure))


def add_reading(page: Page, facts: Mapping[str, str], repairs: pd.DataFrame) -> None:
    page.heading("How the sales were read").facts(facts)
    if len(repairs):
        page.heading("Missing values in the training rows", 3).table(_headed(repairs))


def study_page(replication: Replication, notes: list[str]) -> Page:
    page = Page("The marketplace study, repeated", "RMSE in units on the test rows").notes(notes)
    for number, table in replication.tables.groupby("table"):
        formats = {"paper": ".3f"} | _errors(_headed(table))
        page.heading(TITLES[number], 3).table(_headed(table.drop(columns="table")), formats)
    return page.heading("Significance at 5%", 3).table(replication.tests, {"p": ".2g"})


_PRICES = {"price": ",.5g", "best price": ",.5g", "elasticity": ".2f"}


def _errors(table: pd.DataFrame) -> dict[str, str]:
    """Formats with enough digits to tell models apart."""
    errors = table.filter(regex="rmse|miss$")
    return dict.fromkeys(errors, ",.0f" if errors.min(axis=None) >= 1000 else ".4f")


def _headed(table: pd.DataFrame) -> pd.DataFrame:
    return table.rename(columns=lambda name: name.replace("_", " "))


def _curves(curve: pd.DataFrame, planned: float) -> Markup:
    measures = [name for name in ("units", "revenue", "profit") if name in curve.dropna(axis=1)]
    with chart(8.0, 2.0) as figure:
        for axes, name in zip(np.ravel(figure.subplots(1, len(measures))), measures, strict=True):
            _curve(axes, curve, name, planned)
    return to_svg(figure)


def _curve(axes: Axes, curve: pd.DataFrame, name: str, planned: float) -> None:
    best = curve[curve["best"]]
    axes.plot(curve["price"], curve[name])
    axes.plot(best["price"], best[name], "o", color=COLOURS[1])
    axes.axvline(planned, color=COLOURS[-1], linestyle="--", linewidth=1)
    axes.set(title=name.capitalize(), xlabel="price", ylim=(min(0, curve[name].min()), None))
    axes.locator_params(nbins=4)
