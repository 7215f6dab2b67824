"""The pages of `deepshift demand`."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from markupsafe import Markup
from matplotlib.axes import Axes

from deepshift.market.study import TITLES, Replication
from deepshift.planning.price import OBSERVATIONAL, UNTELLING, Pricing
from deepshift.report.charts import COLOURS, chart, to_svg
from deepshift.report.page import Page

CURVES = 12  # offers drawn; prices.csv has them all
LISTED = 15


def demand_page(pricing: Pricing, notes: list[str]) -> Page:
    demand = pricing.demand
    page = Page("Demand and prices", f"The week of {demand['date'].iloc[0]:%A %d %B %Y}")
    page.facts(outlook(demand)).notes(notes)
    largest = demand.sort_values("revenue", ascending=False, kind="stable")
    page.heading("Offers with the most revenue")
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


def outlook(demand: pd.DataFrame) -> dict[str, str]:
    """The week in a few figures."""
    advised = demand["best_price"].notna()
    return {
        "Live offers": f"{len(demand):,}",
        "Predicted": f"{demand['units'].sum():,.0f} units, {demand['revenue'].sum():,.0f} revenue",
        "Best price": f"for {advised.sum():,} offers, {(demand['edge'] != '').sum():,} of them at "
        f"the edge of the prices seen; {(~advised).sum():,} have {UNTELLING}",
    }


def overview(pricing: Pricing) -> pd.DataFrame:
    """The main columns, for the offers with the most revenue first."""
    columns = [*pricing.keys, "price", "units", "revenue", "elasticity", "best_price", "edge"]
    return pricing.demand.sort_values("revenue", ascending=False, kind="stable")[columns]


def add_accuracy(page: Page, leaderboard: pd.DataFrame, backtest: pd.DataFrame) -> None:
    first, last = backtest["date"].min(), backtest["date"].max()
    page.heading("Accuracy a week ahead").paragraph(
        f"Trained before {first:%F} and tested on the weeks from then to {last:%F}. Errors are in "
        "units; WAPE and bias are in percent. The weight is a member's share in the stack."
    )
    page.table(leaderboard, {"wape": ".1f", "bias": "+.1f", "weight": ".2f"} | _errors(leaderboard))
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
    errors = table.filter(regex="rmse|mae")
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
