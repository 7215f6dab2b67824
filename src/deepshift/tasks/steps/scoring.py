"""A fitted model's forecasts of days that it was not trained on, beside a rule of thumb's."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from deepshift.data.days.panel import Panel
from deepshift.errors import UserError
from deepshift.evaluation.backtest import thinned, validation_start
from deepshift.evaluation.forecaster import LEVELS, Forecaster
from deepshift.evaluation.tables import backtest_table, score
from deepshift.models.registry import build

VALIDATION_DAYS = 84  # for a model that has no such setting


@dataclass(frozen=True)
class Scored:
    rows: pd.DataFrame  # the model's
    both: pd.DataFrame  # those and the yardstick's, by `model`
    leaderboard: pd.DataFrame  # the scores of the two, in that order

    @property
    def scores(self) -> pd.DataFrame:
        return self.leaderboard.head(1).drop(columns="model")

    @classmethod
    def after(cls, model: Forecaster, panel: Panel, last_day: pd.Timestamp) -> Self | None:
        """None if no sales are known after `last_day`."""
        first = max(panel.day(last_day) + 1, 1)
        if first >= panel.days:
            return None
        origins = thinned(np.arange(first, panel.days), panel.series)
        forecast, name = model.predict(panel, origins), model.settings["name"]
        if (rows := backtest_table(panel, forecast)).empty:
            return None
        rule = "last-week" if name == "weekday-mean" else "weekday-mean"
        yardstick = build({"name": rule}).fit(panel.until(first), forecast.mean.shape[-1])
        theirs = backtest_table(panel, yardstick.predict(panel, origins))
        both = pd.concat([rows.assign(model=name), theirs.assign(model=rule)], ignore_index=True)
        return cls(rows, both, score(both, LEVELS, ["model"]))

    @classmethod
    def on_validation_days(cls, model: Forecaster, panel: Panel) -> Self | None:
        """For a model that has kept its weights from before them."""
        earlier = model.before_validation()
        return cls.after(earlier[0], panel, earlier[1]) if earlier else None

    @classmethod
    def by_another_fit(cls, model: Forecaster, panel: Panel, horizon: int) -> Self | None:
        """The same settings, fitted without the last days."""
        cut = validation_start(panel, model.settings.get("validation_days", VALIDATION_DAYS))
        if cut >= panel.days:
            return None
        try:
            earlier = build(model.settings).fit(panel.until(cut), horizon)
        except UserError:  # they fitted the whole history, so this part is too short
            return None
        return cls.after(earlier, panel, panel.date(cut - 1))
