"""The one step from any model's forecast to what is published and scored.

A model forecasts each day as if the place were open. This step decides whether it will be.
"""

from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Self

import numpy as np

from deepshift.data.days.activity import (
    conditions,
    declared_reopening,
    has_stopped,
    of_store,
    usual_reopening,
)
from deepshift.data.days.closures import INACTIVE_AFTER
from deepshift.data.days.panel import Panel, Status, take_days
from deepshift.evaluation.closures.chance import DOUBTFUL, NEAR_CERTAIN, closure_chance
from deepshift.evaluation.finite import require_finite
from deepshift.evaluation.forecaster import Forecast
from deepshift.evaluation.trading_days import as_trading_days

MAY_BE_CLOSED, SHORT_HISTORY, OFF_MENU = "may be closed", "short history", "off menu"

SHORT_DAYS = 56  # since a store's first sale, below which its history is short
EXPECTED_BACK = 0.1  # units a day: a silent item with such a forecast is still on the menu


class Published(IntEnum):
    """The `status` of a day in a forecast."""

    OPEN = 0
    CLOSED = 1  # by the user's word
    ASSUMED_CLOSED = 2
    INACTIVE = 3


STATUSES = tuple(status.name.lower().replace("_", "-") for status in Published)


@dataclass(frozen=True)
class Finished:
    """The arrays are [series, origin, lead]."""

    forecast: Forecast  # which is 0 unless the status is open
    if_open: np.ndarray  # the median, whatever the status
    status: np.ndarray  # a `Published`
    doubtful: np.ndarray  # open, though it may well be shut


@dataclass(frozen=True)
class Days:
    """What is decided of each day. It is the same for every model, and [series, origin, lead]."""

    panel: Panel
    status: np.ndarray  # a `Published`
    doubtful: np.ndarray  # open, though it may well be shut
    seldom_open: np.ndarray  # open, though a model may have learned that it is shut

    @classmethod
    def of(cls, panel: Panel, origins: np.ndarray, horizon: int, closures: bool) -> Self:
        """Give each day its status, from the sales before its origin and what the user declared.

        Without `closures`, no day is assumed closed, and only a stopped store's return is doubted.
        """
        days = origins[:, None] + np.arange(horizon)
        shape = (panel.series, *days.shape)
        chance = closure_chance(panel, origins, horizon) if closures else np.zeros(shape)
        declared = np.full(shape, Status.MISSING, np.int8)
        if panel.declared is not None:
            declared = take_days(panel.declared, days, fill=Status.MISSING)
        stopped = has_stopped(panel, origins)[..., None]
        reopened, may_be_back = _reopenings(panel, days) if stopped.any() else (stopped, stopped)
        inactive = stopped & ~reopened & ~may_be_back
        undeclared = declared == Status.MISSING
        status = np.select(
            [inactive, declared == Status.CLOSED, undeclared & (chance >= NEAR_CERTAIN)],
            [Published.INACTIVE, Published.CLOSED, Published.ASSUMED_CLOSED],
            Published.OPEN,
        )
        trades, often_shut = status == Published.OPEN, chance >= DOUBTFUL
        doubtful = trades & undeclared & (often_shut | stopped & ~reopened)
        return cls(panel, status, doubtful, trades & (often_shut | stopped))

    def finish(self, forecast: Forecast) -> Finished:
        """A forecast of these days as it is published. It must be finite, even on closed days."""
        require_finite(forecast)
        forecast = as_trading_days(forecast, self.panel, self.seldom_open)
        trades = self.status == Published.OPEN
        published = replace(
            forecast,
            quantiles=np.where(trades[..., None], forecast.quantiles, 0.0),
            mean=np.where(trades, forecast.mean, 0.0),
        )
        return Finished(published, forecast.median, self.status, self.doubtful)


def finish(forecast: Forecast, panel: Panel, closures: bool = True) -> Finished:
    """Decide a forecast's `Days`, and apply that to it."""
    return Days.of(panel, forecast.origins, forecast.mean.shape[-1], closures).finish(forecast)


def _reopenings(panel: Panel, days: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """[series, origin, lead]: whether a store is back, by the user's word and by last year's."""
    declared = declared_reopening(panel, days[:, 0])
    usual = usual_reopening(of_store(panel.sales > 0, panel), days[:, 0])
    return days >= declared[..., None], days >= usual[..., None]


def flags(finished: Finished, panel: Panel) -> np.ndarray:
    """[series, lead]: what a reader should know of a forecast from the day after `panel`, or ""."""
    flag = store_flags(panel)[:, None]
    if panel.items:
        gone = _off_menu(panel, finished.forecast.mean[:, 0])[:, None]
        flag = np.where(gone & (flag == ""), OFF_MENU, flag)
    flag = np.where(finished.status[:, 0] == Published.INACTIVE, "inactive", flag)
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
