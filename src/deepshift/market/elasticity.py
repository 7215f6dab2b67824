"""How each offer's demand answers to its own price, net of promotions, rivals, season and trend."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from deepshift.market.features import OfferWeeks, week_calendar
from deepshift.market.grid import before
from deepshift.market.mixed import fit_mixed
from deepshift.market.records import as_numbers, having
from deepshift.market.rivals import others_mean

FEWEST_WEEKS = 8
LEAST_VARIATION = 0.01  # the standard deviation of the log price
LARGEST_ERROR = 1.0  # of an elasticity worth acting on
STEADY = 0.8  # the share of live weeks with a sale above which order lines show the week's price
EVIDENT = 3.0  # standard errors from 0, for the curve to be given a bend


@dataclass(frozen=True)
class Response:
    """log units = slope × d + bend × d² + constant, where d = log(price / centre). By offer."""

    lowest: np.ndarray  # of the prices seen
    highest: np.ndarray
    centre: np.ndarray
    slope: np.ndarray  # the elasticity at the centre as estimated, perhaps above 0
    error: np.ndarray
    telling: np.ndarray  # whether the offer's own prices varied enough to tell
    bend: float = 0.0

    def log_units(self, offer: np.ndarray, price: np.ndarray) -> np.ndarray:
        """For price [offer, point], up to a constant. It never rises with the price."""
        slope = np.where(self.error <= LARGEST_ERROR, self.slope.clip(max=0), 0)[offer, None]
        seen = price.clip(self.lowest[offer, None], self.highest[offer, None])
        distance = np.log(seen / self.centre[offer, None])
        if self.bend:  # flat beyond the parabola's turning point
            limit = np.minimum if self.bend > 0 else np.maximum
            distance = limit(distance, -slope / (2 * self.bend))
        curve = slope * (distance + np.log(price / seen)) + self.bend * distance**2
        return np.nan_to_num(np.where(slope < 0, curve, 0))


def fit_response(rows: OfferWeeks) -> Response:
    market = rows.market
    seen = pd.DataFrame(market.spread(market.records["price"])[:, :-1])
    lowest, highest = seen.min(axis=1).to_numpy(), seen.max(axis=1).to_numpy()
    own, shared = _regressors(rows)
    history = pd.DataFrame({"units": rows.units, "log": own["price"], "offer": rows.offer}).dropna()
    offers = history.groupby("offer").agg(
        weeks=("log", "size"), centre=("log", "mean"), varied=("log", "std"), sold=("units", "sum")
    )
    offers = offers[
        (offers["weeks"] >= FEWEST_WEEKS)
        & (offers["varied"] >= LEAST_VARIATION)
        & (offers["sold"] > 0)
    ]
    count = len(lowest)
    centre, telling = np.sqrt(lowest * highest), np.zeros(count, bool)
    if offers.empty:
        return Response(lowest, highest, centre, np.zeros(count), np.full(count, np.inf), telling)

    history = history[history["offer"].isin(offers.index)]
    offer, units = offers.index.get_indexer(history["offer"]), history["units"].to_numpy()
    drivers, controls = (_centred(table.loc[history.index], offer) for table in (own, shared))
    square = _centred(pd.DataFrame(drivers[:, 0] ** 2), offer)
    fit = fit_mixed(offer, units, drivers, np.hstack([controls, square]))
    bend = fit.effects[-1] if abs(fit.effects[-1]) > EVIDENT * fit.errors[-1] else 0.0
    if not bend:
        fit = fit_mixed(offer, units, drivers, controls)

    slope, error = np.full((2, count), [[fit.effects[0]], [np.hypot(fit.errors[0], fit.spread)]])
    slope[offers.index], error[offers.index] = fit.slopes, fit.slope_errors
    centre[offers.index] = np.exp(offers["centre"])
    telling[offers.index] = np.maximum(fit.slope_errors, fit.unpooled_errors) <= LARGEST_ERROR
    return Response(lowest, highest, centre, slope, error, telling, float(bend))


def _regressors(rows: OfferWeeks) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Columns whose effect differs by offer, the log price first, and columns common to all."""
    market = rows.market
    weeks_sold = np.bincount(rows.offer, rows.units > 0, market.shape[0])
    weeks_live = np.bincount(rows.offer, ~np.isnan(rows.units), market.shape[0])
    # Where sales are rare, a new price comes to light only by a sale, and would seem to cause it.
    same_week = market.listed | (weeks_sold >= STEADY * weeks_live)[:, None]

    shown = market.records["price"]
    price = rows.at(np.where(same_week, market.current(shown), before(market.spread(shown))))
    promotions = [
        column
        for name in having(market.records, "known")
        for column in as_numbers(pd.Series(rows.covariate(name, same_week)))
    ]
    own = pd.DataFrame(
        {"price": np.log(price), "trend": rows.week / 52} | dict(enumerate(promotions))
    )
    rivals = [np.log(others_mean(rows.contest, price))]
    rivals += [others_mean(rows.contest, values) for values in promotions]
    calendar = week_calendar(market).to_numpy()[rows.week]
    return own, pd.DataFrame(np.column_stack([*rivals, calendar]))


def _centred(table: pd.DataFrame, offer: np.ndarray) -> np.ndarray:
    return (table - table.groupby(offer).transform("mean")).fillna(0).to_numpy(float)
