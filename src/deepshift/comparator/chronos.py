"""Amazon's Chronos-2, which forecasts without training."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from typing import Any, Self

import numpy as np
import torch

from deepshift.comparator.outside import missing_extra, sales_quantiles
from deepshift.data.days.panel import Panel
from deepshift.evaluation.forecaster import LEVELS, Configured, Forecast
from deepshift.evaluation.levels import as_sales
from deepshift.features.layout import Layout
from deepshift.features.targets import TargetName, recent_level
from deepshift.training.device import chosen_device

WEIGHTS = "amazon/chronos-2"  # not a setting: a saved run must not choose what is downloaded
QUANTILES = (0.05, 0.1, 0.3, 0.5, 0.7, 0.9, 0.95)


@cache
def _pipeline(device: str) -> Any:
    from chronos import Chronos2Pipeline

    return Chronos2Pipeline.from_pretrained(WEIGHTS, device_map=device)


class Chronos(Configured):
    @dataclass(frozen=True)
    class Options:
        target: TargetName = "actual"
        context: int = 2048  # days
        covariates: bool = True  # those known in advance

    def __init__(self, name: str, **settings: Any) -> None:
        if not find_spec("chronos"):
            raise missing_extra(name, "pretrained")
        super().__init__(name, **settings)

    def fit(self, panel: Panel, horizon: int) -> Self:
        self.layout = Layout(horizon, "none", self.options.target, flags=True).fit(panel)
        return self

    def predict(
        self, panel: Panel, origins: np.ndarray, levels: Sequence[float] = LEVELS
    ) -> Forecast:
        layout, level = self.layout, recent_level(panel.sales, self.layout.typical)
        target = layout.aim(panel, level)
        known = layout.encode(layout.features(panel), "known")[0] if self.options.covariates else []

        def task(series: int, origin: int) -> dict[str, Any]:
            past = slice(max(origin - self.options.context, 0), origin)
            ahead = slice(origin, origin + layout.horizon)
            values = target.values[series, past].copy()
            if np.isnan(values).all():
                values[-1] = level[series, origin] * (layout.target == "actual")
            return {
                "target": values,
                "past_covariates": {str(i): v[series, past] for i, v in enumerate(known)},
                "future_covariates": {str(i): v[series, ahead] for i, v in enumerate(known)},
            }

        tasks = [task(series, origin) for series in range(panel.series) for origin in origins]
        each, _ = _pipeline(str(chosen_device())).predict_quantiles(
            tasks, layout.horizon, list(QUANTILES)
        )
        quantiles = (
            torch.cat(each).float().numpy().reshape(panel.series, len(origins), layout.horizon, -1)
        )
        sales = sales_quantiles(quantiles, layout.target, target, origins)
        return Forecast(origins, tuple(levels), *as_sales(sales, QUANTILES, levels))

    def state(self) -> dict[str, Any]:
        return {"layout": self.layout.state()}

    def restore(self, state: dict[str, Any]) -> Self:
        self.layout = Layout.restore(state["layout"])
        return self
