"""A stand-in for a forecast that has taken a day for closed, though it is published as open.

Where an export records closed days as 0, most models learn those zeros as they learn any sales.
"""

from dataclasses import replace

import numpy as np

from deepshift.data.days.panel import Panel
from deepshift.evaluation.forecaster import Forecast
from deepshift.evaluation.levels import normal_scores
from deepshift.features import history
from deepshift.features.slow import is_slow

TOO_LOW = 1 / 3  # of a usual trading day: a median below it is a forecast of being shut
SAME_WEEKDAYS, ANY_DAYS = 4, 28  # the latest with sales, whose mean is a usual trading day
SPREAD = 0.3  # in logs, as little is known of such a day


def as_trading_days(forecast: Forecast, panel: Panel, chosen: np.ndarray) -> Forecast:
    """On the `chosen` days [series, origin, lead], replace a forecast that is too low for that."""
    if panel.items:  # an item's zeros are no closures
        return forecast
    rows = np.flatnonzero(chosen.any(axis=(1, 2)) & (panel.sales == 0).any(axis=1))
    if not rows.size:
        return forecast
    sales, origins = panel.sales[rows], forecast.origins
    sold = np.where(sales > 0, sales, np.nan)
    weekdays = history.outlook(history.running_mean(sold, 7, SAME_WEEKDAYS), 7)
    usual = history.first_of(
        history.at(weekdays, origins, chosen.shape[-1]),
        history.running_mean(sold, count=ANY_DAYS)[:, origins, None],
    )
    had_zeros = history.running_count(np.where(sales == 0, 0, np.nan))[:, origins] > 0
    low = chosen[rows] & (forecast.median[rows] < TOO_LOW * usual)
    low &= (had_zeros & ~is_slow(sales)[:, origins])[..., None]
    quantiles, mean = forecast.quantiles.copy(), forecast.mean.copy()
    stand_in = usual[..., None] * np.exp(SPREAD * normal_scores(forecast.levels))
    quantiles[rows] = np.where(low[..., None], stand_in, quantiles[rows])
    mean[rows] = np.where(low, usual, mean[rows])
    return replace(forecast, quantiles=quantiles, mean=mean)
