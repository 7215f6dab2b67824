"""How forecasts did: a model's in recent weeks, and an earlier plan's since it was made."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from deepshift.data.days.panel import Panel
from deepshift.evaluation.backtest import Backtest, backtest, thinned
from deepshift.evaluation.forecaster import LEVELS, Forecaster
from deepshift.evaluation.leaderboard import all_rows, leaderboard
from deepshift.models.registry import build
from deepshift.planning.rows import FIGURES, numbered
from deepshift.planning.staff import Staffing
from deepshift.planning.window import Window

YARDSTICK = "weekday-mean"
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
        cls,
        model: Forecaster,
        panel: Panel,
        first: int,
        window: Window,
        levels: Sequence[float],
        staffing: Staffing | None,
    ) -> Self:
        """`model` is fitted, and on no day from `first` on."""
        name = model.settings["name"]
        origins = thinned(np.arange(first, panel.days - window.skipped), panel.series)
        if not origins.size:
            return cls.empty(name)
        backtests = {}
        for label, each in ({YARDSTICK: build({"name": YARDSTICK})} | {name: model}).items():
            result = backtest(each, panel, origins, window.reach, None, levels, each is model)
            backtests[label] = _as_planned(result, panel, window)
        rows = all_rows(backtests)
        if rows.empty:
            return cls.empty(name)
        rows = numbered(rows, panel.keys)
        board = leaderboard(backtests, rows, LEVELS).drop(columns="fit_seconds")
        if staffing:
            misses = [staffing.misses(rows[rows["model"] == label]) for label in board["model"]]
            board = board.join(pd.DataFrame(misses))
        return cls(name, rows, board)

    @property
    def own(self) -> pd.DataFrame:
        return self.rows[self.rows["model"] == self.model]


def recent_days(window: Window) -> int:
    return max(RECENT_DAYS, 2 * window.reach)


def outcome(forecasts: pd.DataFrame, panel: Panel) -> pd.DataFrame:
    """Numbered rows of an earlier forecast with `actual`, as far as the sales are known."""
    day = (forecasts["date"] - panel.start).dt.days
    rows = forecasts[(forecasts["series"] >= 0) & day.between(0, panel.days - 1)]
    return rows.assign(actual=panel.sales[rows["series"], day[rows.index]]).dropna(subset="actual")


def _as_planned(result: Backtest, panel: Panel, window: Window) -> Backtest:
    """Only what a plan would have held: its leads, and the series that had opened by then."""
    rows = numbered(result.rows, panel.keys)
    opened = panel.dates()[(panel.sales > 0).argmax(axis=1)]
    kept = (rows["lead"] > window.skipped) & (rows["origin"] > opened[rows["series"]])
    return replace(result, rows=result.rows[kept.to_numpy()])
