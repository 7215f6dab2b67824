"""The restaurant study's future work: a linear model's step-by-step forecasts guide the TFT."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd

from deepshift.comparator.tabular import Tabular
from deepshift.data.days.panel import Panel
from deepshift.evaluation.finite import require_finite
from deepshift.evaluation.forecaster import LEVELS, Forecast, Forecaster
from deepshift.models.network import NetworkForecaster

FOLDS = 8


class GuidedTFT(Forecaster):
    """Every guide forecast comes from a ridge regression fitted before its origin.

    In-sample forecasts would look too good, and the network would learn to trust them too far.
    """

    def __init__(self, name: str, **settings: Any) -> None:
        self.network = NetworkForecaster("tft", **settings)
        self.settings = self.network.settings | {"name": name}

    @staticmethod
    def _guide() -> Tabular:
        return Tabular("ridge", strategy="recursive", validation_days=0, alpha=10.0)

    def fit(self, panel: Panel, horizon: int) -> Self:
        self.horizon = horizon
        cuts = np.unique(np.linspace(0, panel.days, FOLDS + 1)[1:].astype(int).clip(min=1))
        self.guides = {
            f"{panel.date(c):%F}": self._guide().fit(panel.until(c), horizon) for c in cuts
        }
        self.network.fit(self._guided(panel), horizon)
        return self

    def predict(
        self, panel: Panel, origins: np.ndarray, levels: Sequence[float] = LEVELS
    ) -> Forecast:
        return self.network.predict(self._guided(panel), origins, levels)

    def documented(self) -> list[Any]:
        return self.network.documented()

    def _guided(self, panel: Panel) -> Panel:
        forecasts = np.full((panel.series, panel.days + 1, self.horizon), np.nan, np.float32)
        origins = np.arange(1, panel.days + 1)
        starts = [panel.day(pd.Timestamp(date)) for date in self.guides]
        fold = np.searchsorted(starts, origins, side="right") - 1
        for index, guide in enumerate(self.guides.values()):
            if (own := origins[fold == index]).size:
                forecast = guide.predict(panel.until(own[-1]), own)
                require_finite(forecast)  # the network would take NaN for a missing input
                forecasts[:, own] = forecast.median
        begun = np.logical_or.accumulate(~np.isnan(panel.sales), axis=1)
        forecasts[:, 1:][~begun] = np.nan  # as before the panel's first day
        return replace(panel, guides={"ridge": forecasts})

    def state(self) -> dict[str, Any]:
        guides = {date: guide.state() for date, guide in self.guides.items()}
        return {"network": self.network.state(), "guides": guides, "horizon": self.horizon}

    def restore(self, state: dict[str, Any]) -> Self:
        self.network.restore(state["network"])
        self.guides = {date: self._guide().restore(own) for date, own in state["guides"].items()}
        self.horizon = state["horizon"]
        return self
