"""A fitted model's forecasts of days that it was not trained on, beside a rule of thumb's."""

from dataclasses import dataclass
from typing import Self

import pandas as pd

from deepshift.data.days.panel import Panel
from deepshift.evaluation.forecaster import LEVELS
from deepshift.evaluation.holdout import Holdout
from deepshift.evaluation.leaderboard import all_rows
from deepshift.evaluation.tables import score
from deepshift.models.registry import YARDSTICK, yardstick
from deepshift.tasks.steps.unseen import Dated


@dataclass(frozen=True)
class Scored:
    rows: pd.DataFrame  # the model's
    both: pd.DataFrame  # those and the yardstick's, by `model`
    leaderboard: pd.DataFrame  # the scores of the two, in that order

    @property
    def scores(self) -> pd.DataFrame:
        return self.leaderboard.head(1).drop(columns="model")

    @classmethod
    def of(cls, fit: Dated | None, panel: Panel, horizon: int) -> Self | None:
        """On all the sales after that fit's last day; None if there is no fit, or no such sales."""
        if not fit:
            return None
        model, last_day = fit
        holdout = Holdout(panel, 0, horizon).after(last_day)
        name = "last-week" if model.settings["name"] == YARDSTICK else YARDSTICK
        backtests = holdout.score(model, yardstick(model, name))
        if not backtests:
            return None
        both = all_rows(backtests).astype({"model": str})
        return cls(backtests[model.settings["name"]].rows, both, score(both, LEVELS, ["model"]))
