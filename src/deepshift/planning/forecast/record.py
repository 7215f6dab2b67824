"""How forecasts did: a model's in recent weeks, and an earlier plan's since it was made."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from scipy.stats import binom

from deepshift.data.days.panel import Panel
from deepshift.evaluation.backtest import Backtest, backtest, thinned
from deepshift.evaluation.forecaster import LEVELS, Forecaster
from deepshift.evaluation.leaderboard import all_rows, leaderboard
from deepshift.evaluation.significance import SIGNIFICANCE
from deepshift.models.registry import build
from deepshift.planning.rota.staff import Staffing
from deepshift.planning.rows import FIGURES, numbered
from deepshift.planning.window import Window

YARDSTICK = "weekday-mean"
RECENT_DAYS = 56
MOST = 20_000  # forecasts of up to `USUAL_REACH` days that are tried
USUAL_REACH = 14
FEWEST_ORIGINS = 4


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
        staffing: Staffing,
    ) -> Self:
        """`model` is fitted, and on no day from `first` on."""
        name = model.settings["name"]
        # A long plan is tried from fewer origins, so that it takes about as long to try.
        forecasts = panel.series * max(window.reach // USUAL_REACH, 1)
        origins = np.arange(first, panel.days - window.skipped)
        origins = thinned(origins, min(forecasts, max(panel.series, MOST // FEWEST_ORIGINS)), MOST)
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
        board = _by_weeks_won(board, weekly_misses(rows))
        if staffing.wanted:
            misses = [staffing.misses(rows[rows["model"] == label]) for label in board["model"]]
            board = board.join(pd.DataFrame(misses))
        return cls(name, rows, board)

    @property
    def own(self) -> pd.DataFrame:
        return self.rows[self.rows["model"] == self.model]


def recent_days(window: Window) -> int:
    return max(RECENT_DAYS, 2 * window.reach)


def weekly_misses(rows: pd.DataFrame) -> pd.DataFrame:
    """Each model's miss as a share of sales, by the last day of each week of backtest `rows`."""
    last = rows["date"].max()
    ending = last - pd.to_timedelta((last - rows["date"]).dt.days // 7 * 7, "D")
    sizes = pd.DataFrame({"miss": rows["actual"] - rows["forecast"], "size": rows["actual"]}).abs()
    sums = sizes.groupby([ending, rows["model"]], observed=True).sum()
    return (sums["miss"] / sums["size"].where(sums["size"] > 0)).unstack()


def _by_weeks_won(board: pd.DataFrame, weeks: pd.DataFrame) -> pd.DataFrame:
    """Add a sign test by week: it sees a steady lead that varies too much in size for a mean."""
    if len(board) < 2:
        return board
    lead = (weeks[board["model"][1]] - weeks[board["model"][0]]).dropna()
    won, played = int((lead > 0).sum()), int((lead != 0).sum())
    by_sign = 2 * binom.sf(won - 1, played, 0.5)
    p_value = min(2 * min(board["p_value"][1], by_sign), 1)  # doubled, as there are two tests
    verdict = "worse" if p_value < SIGNIFICANCE else "within noise"
    return board.assign(p_value=[np.nan, p_value], verdict=["best", verdict])


def _as_planned(result: Backtest, panel: Panel, window: Window) -> Backtest:
    """Only what a plan would have held: its leads, and the series that had opened by then."""
    rows = numbered(result.rows, panel.keys)
    opened = panel.dates()[(panel.sales > 0).argmax(axis=1)]
    kept = (rows["lead"] > window.skipped) & (rows["origin"] > opened[rows["series"]])
    return replace(result, rows=result.rows[kept.to_numpy()])
