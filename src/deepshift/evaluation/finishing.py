"""The one step from any model's forecast to what is published and scored.

A model forecasts each day as if the place were open. This step decides whether it will be.
"""

from dataclasses import dataclass, replace

import numpy as np

from deepshift.data.days.activity import conditions, inactive, of_store
from deepshift.data.days.closures import INACTIVE_AFTER
from deepshift.data.days.panel import Panel, Status, take_days
from deepshift.evaluation.closures.chance import DOUBTFUL, NEAR_CERTAIN, closure_chance
from deepshift.evaluation.forecaster import Forecast

STATUSES = ("open", "closed", "assumed-closed", "inactive")
OPEN, CLOSED, ASSUMED_CLOSED, INACTIVE = range(len(STATUSES))
MAY_BE_CLOSED, SHORT_HISTORY, OFF_MENU = "may be closed", "short history", "off menu"

SHORT_DAYS = 56  # since a store's first sale, below which its history is short
EXPECTED_BACK = 0.1  # units a day: a silent item with such a forecast is still on the menu


@dataclass(frozen=True)
class Finished:
    """The arrays are [series, origin, lead]."""

    forecast: Forecast  # which is 0 unless the status is open
    if_open: np.ndarray  # the model's own median
    status: np.ndarray  # a position in `STATUSES`
    doubtful: np.ndarray  # open, though it may well be shut


def finish(forecast: Forecast, panel: Panel, closures: bool = True) -> Finished:
    """Give each day its status, from the sales before its origin and what the user declared.

    Without `closures`, no day is assumed closed or doubted.
    """
    origins, shape = forecast.origins, forecast.mean.shape
    chance = closure_chance(panel, origins, shape[-1]) if closures else np.zeros(shape)
    status = np.where(chance >= NEAR_CERTAIN, np.int8(ASSUMED_CLOSED), np.int8(OPEN))
    doubtful = chance >= DOUBTFUL
    if panel.declared is not None:
        declared = take_days(panel.declared, forecast.days, fill=Status.MISSING)
        status[declared == Status.OPEN] = OPEN
        status[declared == Status.CLOSED] = CLOSED
        doubtful &= declared == Status.MISSING
    status[inactive(panel, origins)] = INACTIVE
    trades = status == OPEN
    published = replace(
        forecast,
        quantiles=np.where(trades[..., None], forecast.quantiles, 0.0),
        mean=np.where(trades, forecast.mean, 0.0),
    )
    return Finished(published, forecast.median, status, doubtful & trades)


def flags(finished: Finished, panel: Panel) -> np.ndarray:
    """[series, lead]: what a reader should know of a forecast from the day after `panel`, or ""."""
    flag = store_flags(panel)[:, None]
    if panel.items:
        gone = _off_menu(panel, finished.forecast.mean[:, 0])[:, None]
        flag = np.where(gone & (flag == ""), OFF_MENU, flag)
    return np.where(finished.doubtful[:, 0] & (flag != OFF_MENU), MAY_BE_CLOSED, flag)


def store_flags(panel: Panel) -> np.ndarray:
    """[series]: whether its store is inactive, ends early or has a short history; else ""."""
    condition = conditions(panel).astype(object)
    early_sales = panel.sales[:, : max(panel.days - SHORT_DAYS + 1, 0)] > 0
    established = of_store(np.asarray(early_sales.any(axis=1)), panel)
    return np.where(condition != "active", condition, np.where(established, "", SHORT_HISTORY))


def _off_menu(panel: Panel, mean: np.ndarray) -> np.ndarray:
    """[series]: the item has not sold for four weeks of trade, and is not expected back."""
    traded = ~np.isnan(panel.sales)
    recent = traded[:, ::-1].cumsum(axis=1)[:, ::-1] <= INACTIVE_AFTER
    silent = ~((panel.sales > 0) & recent).any(axis=1)
    return silent & (mean.max(axis=1) < EXPECTED_BACK)
