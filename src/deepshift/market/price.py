"""What price to ask: units, revenue and profit over the prices seen, with rivals held still.

The stack says how much an offer will sell at its planned price. The price response, which is fitted
to separate price from promotion, says how that changes with the price.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from deepshift.errors import UserError
from deepshift.features.history import first_of
from deepshift.market.elasticity import Response
from deepshift.market.features import OfferWeeks
from deepshift.market.stack import DemandStack

POINTS = 41  # on a curve
PROBES = 15  # prices at which the stack is asked
OBSERVATIONAL = (
    "The curves are observational: they show how sales went with the prices that were asked, which "
    "were not set at random. Try a new price on a small scale first."
)
UNTELLING = "too little price variation to tell"


@dataclass(frozen=True)
class Pricing:
    demand: pd.DataFrame  # a row an offer: units at its planned price, and its best price
    prices: pd.DataFrame  # a row for each offer and price; indexed by the offer's row in `demand`
    keys: list[str]  # the offer's columns in both


def price_offers(rows: OfferWeeks, stack: DemandStack, response: Response) -> Pricing:
    """Demand and price curves for the week to predict."""
    market, coming = rows.market, rows.coming
    offer = rows.offer[coming]
    price = market.current(market.records["price"])[offer, -1]
    cost = _costs(rows)[offer]
    anchor, anchored = _anchor(rows, stack, response, price)
    anchored = anchored * stack.corrections(rows, rows.week[coming])

    def units_at(prices: np.ndarray) -> np.ndarray:
        shift = response.log_units(offer, prices) - response.log_units(offer, anchor[:, None])
        return anchored[:, None] * np.exp(shift)

    lowest, highest, telling = (
        v[offer] for v in (response.lowest, response.highest, response.telling)
    )
    grid = np.where(telling[:, None], _between(lowest, highest, POINTS), price[:, None])
    curves = _takings(grid, units_at(grid), cost[:, None])
    best = best_points(grid, np.exp(response.log_units(offer, grid)), cost)
    planned = _takings(price, units_at(price[:, None])[:, 0], cost)
    advice = pd.DataFrame(
        {
            "elasticity": response.slope[offer].clip(max=0),
            "elasticity_error": response.error[offer],
            "best_for": np.where(np.isnan(cost), "revenue", "profit"),
            **{
                f"best_{name}": values[np.arange(len(best)), best]
                for name, values in curves.items()
            },
            "edge": np.select([best == 0, best == POINTS - 1], ["low", "high"], ""),
        }
    )
    seen = {"cost": cost, "lowest_price": lowest, "highest_price": highest}
    demand = pd.DataFrame(planned | seen).join(advice[telling])
    demand["edge"] = demand["edge"].fillna("")
    demand["note"] = _notes(demand, telling)

    row, point = np.nonzero(telling[:, None] | (np.arange(POINTS) == 0))
    prices = pd.DataFrame({name: values[row, point] for name, values in curves.items()})
    prices["best"] = telling[row] & (point == best[row])
    prices["note"] = demand["note"].to_numpy()[row]
    unused = ["cost", "profit", "best_profit"] if np.isnan(cost).all() else []
    demand, prices = (table.drop(columns=unused, errors="ignore") for table in (demand, prices))
    demand = rows.labels(coming).join(demand, lsuffix="_offer")
    labels = demand.iloc[row, : market.offers.shape[1] + 1]
    prices = labels.reset_index(drop=True).join(prices, lsuffix="_offer").set_axis(row)
    return Pricing(demand, prices, list(labels)[:-1])


def best_points(prices: np.ndarray, units: np.ndarray, cost: np.ndarray) -> np.ndarray:
    """Where profit peaks along curves [offer, point], or revenue for an offer without a cost."""
    return np.nan_to_num((prices - np.nan_to_num(cost)[:, None]) * units, nan=-np.inf).argmax(
        axis=1
    )


def never_rising(units: np.ndarray) -> np.ndarray:
    """Curves [offer, point] with their rises levelled: midway between two falling envelopes."""
    under = np.minimum.accumulate(units, axis=1)
    over = np.maximum.accumulate(units[:, ::-1], axis=1)[:, ::-1]
    return (under + over) / 2


def _anchor(
    rows: OfferWeeks, stack: DemandStack, response: Response, planned: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each offer, a price that the stack can speak for, and the units it predicts there."""
    coming = rows.coming
    if not rows.market.listed:  # trained on order lines, it knows only the last price seen
        return rows.prices.own[coming], stack.predict(rows.features.iloc[coming])
    offer = rows.offer[coming]
    lowest, highest = (first_of(v[offer], planned) for v in (response.lowest, response.highest))
    probes, anchor = _between(lowest, highest, PROBES), planned.clip(lowest, highest)
    asked = stack.predict(rows.repriced(coming.repeat(PROBES), probes.ravel()))
    curves = never_rising(asked.reshape(probes.shape))
    units = [
        curve[0] if np.isnan(price) else np.interp(price, points, curve)
        for price, points, curve in zip(anchor, probes, curves, strict=True)
    ]
    return anchor, np.array(units)


def _between(lowest: np.ndarray, highest: np.ndarray, points: int) -> np.ndarray:
    """[offer, point] in equal steps of percent."""
    prices = lowest[:, None] * (highest / lowest)[:, None] ** np.linspace(0, 1, points)
    prices[:, -1] = highest
    return prices


def _costs(rows: OfferWeeks) -> np.ndarray:
    market = rows.market
    if isinstance(market.settings.cost, int | float):
        return np.full(market.shape[0], float(market.settings.cost))
    if "cost" not in market.records:
        if column := market.settings.cost or market.settings.margin:
            raise UserError(f'Neither the sales nor the plan have the column "{column}".')
        return np.full(market.shape[0], np.nan)
    return market.current(market.records["cost"])[:, -1]


def _takings(price: np.ndarray, units: np.ndarray, cost: np.ndarray) -> dict[str, np.ndarray]:
    return {
        "price": price,
        "units": units,
        "revenue": price * units,
        "profit": (price - cost) * units,
    }


def _notes(demand: pd.DataFrame, telling: np.ndarray) -> list[str]:
    price, lowest, highest = (demand[name] for name in ("price", "lowest_price", "highest_price"))
    flags = {
        "no earlier price": lowest.isna(),
        UNTELLING: ~telling,
        "sales did not fall with price": demand["elasticity"] == 0,
        "best price at the edge of the prices seen": demand["edge"] != "",
        "planned price outside the prices seen": (price < lowest) | (price > highest),
        "cost above every price seen": demand["cost"] > highest,
    }
    texts = np.array(list(flags))
    return ["; ".join(texts[raised]) for raised in np.column_stack(list(flags.values()))]
