"""The one way to learn how a model does on days that it has not seen."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from deepshift.data.days.panel import Panel
from deepshift.errors import UserError
from deepshift.evaluation.backtest import Backtest, backtest, thinned, validation_start
from deepshift.evaluation.forecaster import LEVELS, Forecaster

MOST_FORECASTS = 20_000  # series × origins that are tried, for up to `USUAL_HORIZON` days
USUAL_HORIZON = 14
FEWEST_ORIGINS = 4  # that a longer horizon is still tried from


@dataclass(frozen=True)
class Holdout:
    """The days of a panel from `first` on, which are kept from a model in order to score it."""

    panel: Panel
    first: int
    horizon: int
    skipped: int = 0  # leads that nobody will use, and that need no sales to be scored against

    @classmethod
    def of_last(cls, days: int, panel: Panel, horizon: int, skipped: int = 0) -> Self:
        """The last so many days with sales, but at most a fifth of them all."""
        return cls(panel, validation_start(panel, days), horizon, skipped)

    def after(self, last_day: pd.Timestamp) -> Self:
        """Those of its days that follow a model's last day of training."""
        return replace(self, first=max(self.first, self.panel.day(last_day) + 1, 1))

    @property
    def training(self) -> Panel:
        return self.panel.until(self.first)

    @property
    def origins(self) -> np.ndarray:
        """Each of its days, or fewer where many series or a long horizon would take long."""
        series = self.panel.series
        work = series * max(self.horizon // USUAL_HORIZON, 1)
        work = min(work, max(series, MOST_FORECASTS // FEWEST_ORIGINS))
        return thinned(np.arange(self.first, self.panel.days - self.skipped), work, MOST_FORECASTS)

    def refit(self, unfitted: Forecaster, horizon: int) -> Forecaster | None:
        """Fit on the earlier days. None if those are too few for settings that suit all days."""
        if not self.origins.size:
            return None
        try:
            return unfitted.fit(self.training, horizon)
        except UserError:
            return None

    def score(
        self, model: Forecaster, yardstick: Forecaster, levels: Sequence[float] = LEVELS
    ) -> dict[str, Backtest]:
        """The backtests of a fitted model and an unfitted yardstick, by name, on the same rows.

        There are none if no sales are held out.
        """
        if not (origins := self.origins).size:
            return {}
        results = {model.settings["name"]: self._backtest(model, origins, levels, fitted=True)}
        if (name := yardstick.settings["name"]) not in results:
            results[name] = self._backtest(yardstick, origins, levels, fitted=False)
        return results if len(results[name].rows) else {}

    def _backtest(
        self, model: Forecaster, origins: np.ndarray, levels: Sequence[float], fitted: bool
    ) -> Backtest:
        result = backtest(model, self.panel, origins, self.horizon, levels=levels, fitted=fitted)
        return replace(result, rows=result.rows[result.rows["lead"] > self.skipped])
