"""How forecasts did: a model's in recent weeks, and an earlier plan's since it was made."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import pandas as pd

from deepshift.data.days.panel import Panel
from deepshift.evaluation.forecaster import LEVELS, Forecaster
from deepshift.evaluation.holdout import Holdout
from deepshift.evaluation.leaderboard import all_rows, leaderboard
from deepshift.models.registry import yardstick
from deepshift.planning.rota.staff import Staffing
from deepshift.planning.rows import FIGURES, numbered
from deepshift.planning.window import Window

RECENT_DAYS = 56


@dataclass(frozen=True)
class Record:
    """A model and the yardstick on the same days, at the plan's leads. Empty if there are none."""

    model: str
    rows: pd.DataFrame  # of backtest.csv, numbered
    board: pd.DataFrame

    @classmethod
    def empty(cls, model: str) -> Self:
        columns = ["model", "series", "origin", "date", "lead", "actual", *FIGURES]
        return cls(model, pd.DataFrame(columns=columns), pd.DataFrame(columns=["model", "mae"]))

    @classmethod
    def of(
        cls, model: Forecaster, holdout: Holdout, levels: Sequence[float], staffing: Staffing
    ) -> Self:
        """`model` is fitted, and has seen no day of the `holdout`."""
        name, panel = model.settings["name"], holdout.panel
        backtests = holdout.score(model, yardstick(model), levels)
        if not backtests:
            return cls.empty(name)
        rows = _of_series_begun(numbered(all_rows(backtests), panel.keys), panel)
        if rows.empty:
            return cls.empty(name)
        board = leaderboard(backtests, rows, LEVELS).drop(columns="fit_seconds")
        if staffing.wanted:
            misses = [staffing.misses(rows[rows["model"] == label]) for label in board["model"]]
            board = board.join(pd.DataFrame(misses))
        return cls(name, rows, board)

    @property
    def own(self) -> pd.DataFrame:
        return self.rows[self.rows["model"] == self.model]


def recent_weeks(panel: Panel, window: Window) -> Holdout:
    """The days on which a plan like this one is tried."""
    return Holdout.of_last(max(RECENT_DAYS, 2 * window.reach), panel, window.reach, window.skipped)


def _of_series_begun(rows: pd.DataFrame, panel: Panel) -> pd.DataFrame:
    """A plan would have held only the series that had sold something by its origin."""
    first_sale = panel.dates()[(panel.sales > 0).argmax(axis=1)]
    return rows[rows["origin"] > first_sale[rows["series"]]].reset_index(drop=True)
