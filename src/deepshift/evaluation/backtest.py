"""The one rolling-origin backtest."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from deepshift.data.days.panel import Panel
from deepshift.evaluation.forecaster import LEVELS, Forecast, Forecaster, facts_of
from deepshift.evaluation.tables import backtest_table
from deepshift.settings import as_date

TEST_DAYS = 56


@dataclass(frozen=True)
class Backtest:
    rows: pd.DataFrame
    fit_seconds: float
    predict_seconds: float
    facts: dict[str, Any]  # the settings, and what the last fit chose


def backtest(
    forecaster: Forecaster,
    panel: Panel,
    origins: np.ndarray,
    horizon: int,
    refit: int | None = None,
    levels: Sequence[float] = LEVELS,
    fitted: bool = False,
) -> Backtest:
    """Fit before the first origin, and again whenever `refit` days have passed.

    A forecaster that comes `fitted` is left as it is.
    """
    tables, fitting, predicting = [], 0.0, 0.0
    remaining = origins
    while remaining.size:
        due = (
            len(remaining)
            if fitted or not refit
            else np.searchsorted(remaining, remaining[0] + refit)
        )
        block, remaining = remaining[:due], remaining[due:]
        started = time.perf_counter()
        if not fitted:
            forecaster.fit(panel.until(block[0]), horizon)
        fitting += (trained := time.perf_counter()) - started
        forecast = forecaster.predict(panel.until(block[-1]), block, levels)
        predicting += time.perf_counter() - trained
        _require_whole(forecast, (panel.series, len(block), horizon))
        rows = backtest_table(panel, forecast, forecaster.closures)
        tables.append(rows[rows["lead"] <= horizon])
    return Backtest(pd.concat(tables, ignore_index=True), fitting, predicting, facts_of(forecaster))


def _require_whole(forecast: Forecast, shape: tuple[int, int, int]) -> None:
    """Otherwise a model could skip the hard rows."""
    if forecast.mean[..., : shape[2]].shape != shape:
        raise ValueError(f"it forecast {forecast.mean.shape} of {shape} series, origins and leads")


def validation_start(panel: Panel, most: int) -> int:
    """The first of the latest days with sales, to hold out: `most` of them, or a fifth of all.

    It is `panel.days` if that would leave nothing to learn from.
    """
    days = np.flatnonzero(~np.isnan(panel.sales).all(axis=0))
    held = min(most, len(days) // 5)
    if held < 1:
        return panel.days
    earlier = panel.sales[:, : days[-held]]
    sold = np.logical_or.accumulate(np.abs(earlier) > 0, axis=1)
    return int(days[-held]) if (sold[:, :-1] & ~np.isnan(earlier[:, 1:])).any() else panel.days


def first_test_day(panel: Panel, test_start: str | None) -> int:
    """The day that the user names, held within the panel, or else one `TEST_DAYS` from the end."""
    if not test_start:
        return validation_start(panel, TEST_DAYS)
    return int(np.clip(panel.day(as_date(test_start, "--test_start")), 0, panel.days))


def thinned(origins: np.ndarray, series: int, most: int = 20_000) -> np.ndarray:
    """Every few origins, back from the last, so that there are about `most` forecasts to make."""
    step = -(-series * len(origins) // most) or 1
    return origins[:: -(step + (step % 7 == 0))][::-1].copy()  # never the same weekday each time
