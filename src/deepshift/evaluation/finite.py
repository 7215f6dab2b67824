"""Refusing predictions that are NaN or infinite, before anything can hide or publish them."""

import numpy as np

from deepshift.errors import UserError
from deepshift.evaluation.forecaster import Forecast

CAUSES = "Its training may have diverged, its file may be damaged, or an input may be extreme."


class NotFinite(UserError):
    """A model has predicted NaN or infinity."""


def require_finite(forecast: Forecast) -> None:
    """Every model forecasts every day, even of a series that has no sales yet."""
    bad = ~(np.isfinite(forecast.quantiles).all(axis=-1) & np.isfinite(forecast.mean))
    if bad.any():
        days = len(np.unique(forecast.days[bad.any(axis=0)]))
        raise NotFinite(
            f"The model forecasts NaN or infinity for {bad.any(axis=(1, 2)).sum():,} of "
            f"{len(bad):,} series, on {days:,} day{'s' * (days > 1)}. {CAUSES} Train it again "
            "(a network with a lower --model.lr), or choose another --model."
        )


def finite_rows(predictions: np.ndarray) -> np.ndarray:
    """Return `predictions` [row, ...], unless any is not finite."""
    bad = ~np.isfinite(predictions).all(axis=tuple(range(1, predictions.ndim)))
    if bad.any():
        raise NotFinite(
            f"A model predicts NaN or infinity for {bad.sum():,} of {len(bad):,} rows. {CAUSES} "
            "Check the inputs and fit it again, or choose other models."
        )
    return predictions
