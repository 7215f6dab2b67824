"""What price to ask: units, revenue and profit over the prices seen, with rivals held still.

The stack says how much an offer will sell at its planned price. The price response, which is fitted
to separate price from promotion, says how that changes with the price.
"""

from dataclasses import dataclass, replace
from itertools import compress
from typing import Self

import numpy as np
import pandas as pd

from deepshift.errors import UserError
from deepshift.features.history import first_of
from deepshift.market.elasticity import Response
from deepshift.market.features import OfferWeeks
from deepshift.market.stack import DemandStack
from deepshift.tables.ids import with_integers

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

    def as_given(self, numbered: list[bool]) -> Self:
        """The tables to return to the user, with each of `keys` that is `numbered` as integers."""
        names = list(compress(self.keys, numbered))
        demand, prices = (with_integers(table, names) for table in (self.demand, self.prices))
        return replace(self, demand=demand, prices=prices)


def price_offers(rows: OfferWeeks, stack: DemandStack, response: Response) -> Pricing:
    """Return each offer's demand and price curve for the week to predict."""
    market, coming = rows.market, rows.coming
    offer = rows.offer[coming]
    price = market.current(market.records["price"])[offer, -1]
    cost = _costs(rows)[offer]
    reference_price, reference_units = _reference_point(rows, stack, response, price)
    reference_units = reference_units * stack.corrections(rows, rows.week[coming])
    at_reference = response.log_units(offer, reference_price[:, None])

    def units_at(prices: np.ndarray) -> np.ndarray:
        return reference_units[:, None] * np.exp(response.log_units(offer, prices) - at_reference)

    lowest, highest = response.lowest[offer], response.highest[offer]
    has_curve = response.telling[offer]  # its prices varied enough
    grid = np.where(has_curve[:, None], _price_grid(lowest, highest, POINTS), price[:, None])
    curves = _takings(grid, units_at(grid), cost[:, None])
    best = best_points(grid, np.exp(response.log_units(offer, grid)), cost)

    planned = _takings(price, units_at(price[:, None])[:, 0], cost)
    demand = pd.DataFrame(
        planned | {"cost": cost, "lowest_price": lowest, "highest_price": highest}
    )
    demand = demand.join(_advice(response, offer, curves, best, cost)[has_curve])
    demand["edge"] = demand["edge"].fillna("")
    demand["note"] = _notes(demand, has_curve)
    prices = _curve_table(curves, best, has_curve, demand["note"])
    unused = ["cost", "profit", "best_profit"] if np.isnan(cost).all() else []
    demand, prices = (table.drop(columns=unused, errors="ignore") for table in (demand, prices))
    return _labelled(rows, demand, prices)


def _advice(
    response: Response,
    offer: np.ndarray,
    curves: dict[str, np.ndarray],
    best: np.ndarray,
    cost: np.ndarray,
) -> pd.DataFrame:
    """Return a row for each offer: its elasticity, and the figures at its `best` point."""
    at_best = np.arange(len(best)), best
    return pd.DataFrame(
        {
            "elasticity": response.slope[offer].clip(max=0),
            "elasticity_error": response.error[offer],
            "best_for": np.where(np.isnan(cost), "revenue", "profit"),
            **{f"best_{name}": values[at_best] for name, values in curves.items()},
            "edge": np.select([best == 0, best == POINTS - 1], ["low", "high"], ""),
        }
    )


def _curve_table(
    curves: dict[str, np.ndarray], best: np.ndarray, has_curve: np.ndarray, notes: pd.Series
) -> pd.DataFrame:
    """Return a row for each point, indexed by its offer. An offer without a curve has one row."""
    row, point = np.nonzero(has_curve[:, None] | (np.arange(POINTS) == 0))
    prices = pd.DataFrame({name: values[row, point] for name, values in curves.items()}, row)
    return prices.assign(best=has_curve[row] & (point == best[row]), note=notes.to_numpy()[row])


def _labelled(rows: OfferWeeks, demand: pd.DataFrame, prices: pd.DataFrame) -> Pricing:
    """Put the offer's columns and the week in front of both tables."""
    demand = rows.labels(rows.coming).join(demand, lsuffix="_offer")
    labels = demand.iloc[prices.index, : rows.market.offers.shape[1] + 1].reset_index(drop=True)
    labelled = labels.join(prices.reset_index(drop=True), lsuffix="_offer")
    return Pricing(demand, labelled.set_axis(prices.index), list(labels)[:-1])


def best_points(prices: np.ndarray, units: np.ndarray, cost: np.ndarray) -> np.ndarray:
    """Return the point where each curve [offer, point] has most profit; without a cost, revenue."""
    profit = (prices - np.nan_to_num(cost)[:, None]) * units
    return np.nan_to_num(profit, nan=-np.inf).argmax(axis=1)


def never_rising(units: np.ndarray) -> np.ndarray:
    """Return curves [offer, point] with rises levelled: midway between two falling envelopes."""
    under = np.minimum.accumulate(units, axis=1)
    over = np.maximum.accumulate(units[:, ::-1], axis=1)[:, ::-1]
    return (under + over) / 2


def _reference_point(
    rows: OfferWeeks, stack: DemandStack, response: Response, planned: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return for each offer a price that the stack has seen the like of, and its units there.

    That is the `planned` price, held within the prices seen. The curve goes through this point.
    """
    coming = rows.coming
    if not rows.market.listed:  # trained on order lines, it knows only the last price seen
        return rows.prices.own[coming], stack.predict(rows.features.iloc[coming])
    offer = rows.offer[coming]
    lowest, highest = (first_of(v[offer], planned) for v in (response.lowest, response.highest))
    probes, reference = _price_grid(lowest, highest, PROBES), planned.clip(lowest, highest)
    asked = stack.predict(rows.repriced(coming.repeat(PROBES), probes.ravel()))
    curves = never_rising(asked.reshape(probes.shape))
    units = [
        curve[0] if np.isnan(price) else np.interp(price, points, curve)
        for price, points, curve in zip(reference, probes, curves, strict=True)
    ]
    return reference, np.array(units)


def _price_grid(lowest: np.ndarray, highest: np.ndarray, points: int) -> np.ndarray:
    """Return [offer, point]: prices from `lowest` to `highest`, in equal steps of percent."""
    prices = lowest[:, None] * (highest / lowest)[:, None] ** np.linspace(0, 1, points)
    prices[:, -1] = highest
    return prices


def _costs(rows: OfferWeeks) -> np.ndarray:
    """Return each offer's latest cost of a unit, or NaN if none was given."""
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


def _notes(demand: pd.DataFrame, has_curve: np.ndarray) -> list[str]:
    """Return for each offer the warnings that apply, as one text."""
    price, lowest, highest = (demand[name] for name in ("price", "lowest_price", "highest_price"))
    flags = {
        "no earlier price": lowest.isna(),
        UNTELLING: ~has_curve,
        "sales did not fall with price": demand["elasticity"] == 0,
        "best price at the edge of the prices seen": demand["edge"] != "",
        "planned price outside the prices seen": (price < lowest) | (price > highest),
        "cost above every price seen": demand["cost"] > highest,
    }
    texts = np.array(list(flags))
    return ["; ".join(texts[raised]) for raised in np.column_stack(list(flags.values()))]
