"""One chance of being shut for each coming day: that of the likeliest reason for it."""

import numpy as np
import pandas as pd

from deepshift.data.days.activity import of_store
from deepshift.data.days.closures import silences
from deepshift.data.days.items import owners, traffic
from deepshift.data.days.panel import Panel, take_days
from deepshift.evaluation.closures.holidays import holiday_closes, holiday_opens
from deepshift.evaluation.closures.shutdowns import shutdown_chance
from deepshift.evaluation.closures.weekdays import weekday_chance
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
    store_sold = of_store(sold, panel)
    shut, idle = _shut(panel, sold, store_sold), idle_chance(panel.sales)[:, 1:]
    chance, due = np.zeros((panel.series, *days.shape)), np.zeros(sold.shape, np.float32)
    countries, region = regions(panel.countries)
    for index, country in enumerate(countries):
        rows, table = region == index, calendar(panel.dates(horizon + 1), country)
        weekly = weekday_chance(_without_holidays(shut[rows], table), idle[rows])
        due[rows] = (1 - weekly[:, :-7]) * (1 - idle[rows])
        opens = holiday_opens(np.where(weekly[:, :-7] >= 0.5, 1 - shut[rows], np.nan), table, days)
        closes = holiday_closes(np.where(due[rows] > 0.5, shut[rows], np.nan), table, days)
        day_off = history.at(history.outlook(weekly, 7), origins, horizon) * (1 - opens)
        chance[rows] = np.maximum(day_off, closes)
    chance = np.maximum(chance, shutdown_chance(sold, due, panel.start, days))
    return np.maximum(chance, _dropped_chance(sold, due * store_sold * (shut == 1), origins))


def _shut(panel: Panel, sold: np.ndarray, store_sold: np.ndarray) -> np.ndarray:
    """[series, day]: 1 without sales and 0 with them.

    It is NaN before a store's first sale, once it has been silent for a week, and where the export
    lacks a shift of a trading day. Such days say nothing of weekdays or holidays.
    """
    count = np.pad(store_sold.cumsum(axis=1, dtype=np.int32), ((0, 0), (7, 0)))
    counts = (count[:, 7:] > count[:, :-7]) & ~(store_sold & np.isnan(panel.sales))
    return np.where(counts, ~sold, np.float32("nan"))


def _without_holidays(shut: np.ndarray, calendar: pd.DataFrame) -> np.ndarray:
    """NaN on holidays, which say nothing of their weekday unless they go on with a shut run."""
    days = np.arange(shut.shape[1])
    in_a_run = (shut == 1) & (take_days(shut, days - 7) == 1)
    return np.where((calendar["holiday"].to_numpy()[days] == "") | in_a_run, shut, np.nan)


def _dropped_chance(sold: np.ndarray, missed: np.ndarray, origins: np.ndarray) -> np.ndarray:
    """[series, origin, 1]: the chance that a store no longer opens for a shift on any day.

    missed: [series, day], how far each day was one on which it traded and the shift should have.
    """
    chance, rows = np.zeros((len(sold), len(origins))), np.flatnonzero(missed.any(axis=1))
    total = np.pad(missed[rows].cumsum(axis=1), ((0, 0), (1, 0)))
    last_sale = take_days(silences(sold[rows])[0], origins - 1, fill=-1).clip(min=-1)
    in_a_row = total[:, origins] - np.take_along_axis(total, last_sale + 1, axis=1)
    chance[rows] = in_a_row**2 / (in_a_row**2 + DROPPED_DOUBT)
    return chance[..., None]
