"""Rules of thumb. Each steps back over days without an observation."""

from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np

from deepshift.data.days.panel import Panel, take_days
from deepshift.evaluation.backtest import thinned
from deepshift.evaluation.calibration import error_quantiles, with_intervals
from deepshift.evaluation.forecaster import LEVELS, Configured, Forecast
from deepshift.features import history
from deepshift.features.targets import recent_level, typical_level

RULES: dict[str, tuple[int, Callable[[np.ndarray], np.ndarray]]] = {  # name: (step, statistic)
    "yesterday": (1, history.last),
    "last-week": (7, lambda sales: history.last(sales, 7)),
    "last-week-enhanced": (
        7,
        lambda sales: (history.last(sales, 7) + history.running_mean(sales, 7)) / 2,
    ),
    "weekday-mean": (7, lambda sales: history.running_mean(sales, 7, count=4)),
}
CALIBRATION_DAYS = 182


class Baseline(Configured):
    """Fitting learns only the intervals."""

    def fit(self, panel: Panel, horizon: int) -> Self:
        self.horizon, self.typical = horizon, typical_level(panel.sales)
        origins = thinned(np.arange(1, panel.days)[-CALIBRATION_DAYS:], panel.series)
        point, level = self._point(panel, origins)
        actual = take_days(panel.sales, origins[:, None] + np.arange(horizon))
        self.spread = error_quantiles((actual - point) / level)
        return self

    def predict(
        self, panel: Panel, origins: np.ndarray, levels: Sequence[float] = LEVELS
    ) -> Forecast:
        return with_intervals(*self._point(panel, origins), self.spread, origins, levels)

    def _point(self, panel: Panel, origins: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        step, statistic = RULES[self.settings["name"]]
        level = recent_level(panel.sales, self.typical)[:, origins, None]
        point = history.at(history.outlook(statistic(panel.sales), step), origins, self.horizon)
        return history.first_of(point, level), level

    def state(self) -> dict[str, Any]:
        return {"horizon": self.horizon, "typical": self.typical, "spread": self.spread}

    def restore(self, state: dict[str, Any]) -> Self:
        self.horizon, self.typical, self.spread = (
            state["horizon"],
            state["typical"],
            state["spread"],
        )
        return self
