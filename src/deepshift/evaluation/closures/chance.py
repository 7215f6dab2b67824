"""One chance of being shut for each coming day: that of the likeliest reason for it."""

import numpy as np
import pandas as pd

from deepshift.data.days.activity import of_store, since_last_sale, usual_reopening
from deepshift.data.days.items import owners, traffic
from deepshift.data.days.panel import Panel, Status, take_days
from deepshift.evaluation.closures.holidays import holiday_closes, holiday_opens
from deepshift.evaluation.closures.shutdowns import shutdown_chance
from deepshift.evaluation.closures.weekdays import LIKELY, weekday_chance
from deepshift.features import history
from deepshift.features.calendar import calendar, regions
from deepshift.features.slow import idle_chance

# Nobody at work on an open day costs far more than a forecast for a day that the manager knows is
# shut. So a day with a chance between these two stays open, and the manager is asked.
NEAR_CERTAIN, DOUBTFUL = 0.9, 0.4
DROPPED_DOUBT = 3.5  # makes a shift near certain to be dropped after six working days without sales


def closure_chance(panel: Panel, origins: np.ndarray, horizon: int) -> np.ndarray:
    """[series, origin, lead], each from the sales before its origin."""
    if panel.items:  # a day on which an item does not sell is no closure
        return closure_chance(traffic(panel), origins, horizon)[owners(panel)]
    days, sold = origins[:, None] + np.arange(horizon), np.abs(panel.sales) > 0
    store_sold, unknown = of_store(sold, panel), _unknown(panel, sold)
    shut = _shut(panel, sold, store_sold, unknown)
    idle = idle_chance(panel.sales)[:, 1:]  # as it stood once each day's own sales were in
    chance = np.zeros((panel.series, *days.shape))
    due = np.zeros(sold.shape, np.float32)  # [series, day]: how likely it was to have sales
    countries, region = regions(panel.countries)
    for index, country in enumerate(countries):
        rows, table = region == index, calendar(panel.dates(horizon + 1), country)
        weekly = weekday_chance(_without_holidays(shut[rows], table), idle[rows])
        due[rows] = (1 - weekly[:, : panel.days]) * (1 - idle[rows])
        on_days_off = np.where(weekly[:, : panel.days] > LIKELY, 1 - shut[rows], np.nan)
        on_working_days = np.where(due[rows] > LIKELY, shut[rows], np.nan)
        day_off = history.at(history.outlook(weekly, 7), origins, horizon)
        chance[rows] = np.maximum(
            day_off * (1 - holiday_opens(on_days_off, table, days)),
            holiday_closes(on_working_days, sold[rows], table, days),
        )
    yearly = shutdown_chance(sold | unknown, due, panel.start, days)
    dropped = _dropped_chance(sold, due * store_sold * (shut == 1), days)
    return np.maximum.reduce([chance, yearly, dropped])


def _unknown(panel: Panel, sold: np.ndarray) -> np.ndarray:
    """[series, day]: the user has declared it open, so its sales are just not in the export."""
    if panel.declared is None:
        return np.zeros(sold.shape, bool)
    return ~sold & (panel.declared[:, : panel.days] == Status.OPEN)


def _shut(
    panel: Panel, sold: np.ndarray, store_sold: np.ndarray, unknown: np.ndarray
) -> np.ndarray:
    """[series, day]: 1 without sales and 0 with them.

    It is NaN before a store's first sale, once it has been silent for a week, and where the export
    lacks a trading day or one of its shifts. Such days say nothing of weekdays or holidays.
    """
    count = np.pad(store_sold.cumsum(axis=1, dtype=np.int32), ((0, 0), (7, 0)))
    counts = (count[:, 7:] > count[:, :-7]) & ~(store_sold & np.isnan(panel.sales)) & ~unknown
    return np.where(counts, ~sold, np.float32("nan"))


def _without_holidays(shut: np.ndarray, calendar: pd.DataFrame) -> np.ndarray:
    """NaN on holidays, which say nothing of their weekday unless they go on with a shut run."""
    days = np.arange(shut.shape[1])
    in_a_run = (shut == 1) & (take_days(shut, days - 7) == 1)
    return np.where((calendar["holiday"].to_numpy()[days] == "") | in_a_run, shut, np.nan)


def _dropped_chance(sold: np.ndarray, missed: np.ndarray, days: np.ndarray) -> np.ndarray:
    """[series, origin, lead]: the chance that a store no longer opens for a shift on any day.

    missed: [series, day], how far each day was one on which it traded and the shift should have.
    """
    chance, origins = np.zeros((len(sold), *days.shape)), days[:, 0]
    if not (rows := np.flatnonzero(missed.any(axis=1))).size:
        return chance
    in_a_row = since_last_sale(missed[rows], sold[rows], origins)[..., None]
    dropped = in_a_row**2 / (in_a_row**2 + DROPPED_DOUBT)
    back = days >= usual_reopening(sold[rows], origins)[..., None]
    chance[rows] = np.where(back, np.minimum(dropped, DOUBTFUL), dropped)
    return chance
