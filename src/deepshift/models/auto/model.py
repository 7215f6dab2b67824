"""`auto`, the default: the anchor, learners on its misses, direct networks, and calibrated ranges.

`anchor` is the same model with neither learners nor networks.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from itertools import pairwise
from typing import Any, Self

import numpy as np

from deepshift.comparator.chronos import Chronos
from deepshift.data.days.panel import Panel, take_days
from deepshift.evaluation.backtest import thinned
from deepshift.evaluation.calibration import error_quantiles, with_log_intervals
from deepshift.evaluation.forecaster import LEVELS, Configured, Forecast
from deepshift.evaluation.stacking import stack_weights
from deepshift.features import history
from deepshift.features.anchor.model import log_sales
from deepshift.features.anchor.smoother import ABSENCE
from deepshift.features.layout import Layout
from deepshift.features.sampling import spaced
from deepshift.models.auto.covariates import drop_uninformative_covariates
from deepshift.models.auto.direct import SIZES, Direct
from deepshift.models.auto.learners import LEARNERS
from deepshift.models.auto.residual_features import ResidualFeatures
from deepshift.models.auto.stack import NETWORKS, Misses, Stack
from deepshift.models.auto.zeros import Zeros
from deepshift.settings import as_list, require_positive, unknown

MOST_SERIES = 300  # learned from, times the effort; all are forecast
NETWORK_SERIES = 16  # times the effort; with more series, the networks add nothing to the learners
MOST_ROWS = 120_000  # that a learner is fitted on, times the effort
MOST_FORECASTS = 6_000_000  # of the anchor's, that those rows are drawn from
LEARNING_DAYS = 1500
ASSUMED_ERROR = 1.3  # in the anchor's own standard deviations, until errors have been seen
WIDEST = 1.0  # standard deviation in logs, and that of a series that has never traded
YOUTH, YOUTH_DAYS = 0.3, 28  # a few calm weeks prove little, so a short history widens intervals
GAP_DOUBT, GAP_DAYS = 0.4, 7  # in logs: the level after a long gap is anyone's guess for a while
TINY = 1e-9  # in place of 0, which has no log
CHUNK = 200_000  # rows predicted at a time
PRETRAINED = "chronos-2"
PRETRAINED_FORECASTS = 300  # on which its weight is set


class Auto(Configured):
    direct: Direct | None

    @dataclass(frozen=True)
    class Options:
        """
        Args:
            effort: Buys accuracy with time: more series, rows, members and training steps.
            learners: What learns the anchor's misses: lightgbm and mlp. chronos-2 may be added.
            networks: What forecasts sales directly: mlp and gru. tft may be added; none for none.
            closures: Forecast 0 for days on which history says that the place will be shut.
            seed: Of the learners and networks.
        """

        effort: float = 1.0
        learners: list[str] | str = "lightgbm,mlp"
        networks: list[str] | str = "mlp,gru"
        closures: bool = True
        seed: int = 0

    def __init__(self, name: str, **settings: Any) -> None:
        alone: dict[str, Any] = {"learners": [], "networks": []} if name == "anchor" else {}
        super().__init__(name, **alone | settings)
        require_positive(effort=self.options.effort)
        names = _chosen("learner", self.options.learners, [*LEARNERS, PRETRAINED])
        self.names = [learner for learner in names if learner != PRETRAINED]
        self.networks = _chosen("network", self.options.networks, list(SIZES))
        self.pretrained = Chronos(PRETRAINED) if PRETRAINED in names else None

    def fit(self, panel: Panel, horizon: int) -> Self:
        effort, seed = self.options.effort, self.options.seed
        self.layout = Layout(horizon, "none", "anchor", flags=True).fit(panel)
        panel = panel.select(spaced(panel.series, max(round(MOST_SERIES * effort), 1)))
        origins = np.arange(panel.days)[-LEARNING_DAYS:]
        recent = origins[-730 :: 1 + panel.series * horizon // 400]  # enough for a few weights
        self.zeros = Zeros.fit(panel, recent, horizon)

        origins = thinned(origins, panel.series * horizon, round(MOST_FORECASTS * effort))
        sales = take_days(panel.sales, origins[:, None] + np.arange(horizon))
        clues = ResidualFeatures(panel, self.layout, origins)
        clues.layout = self.layout = drop_uninformative_covariates(
            panel, self.layout, clues.anchor.residual
        )
        miss = log_sales(sales) - clues.anchor.forecast  # [series, origin, lead]
        usable = np.flatnonzero(~np.isnan(miss))
        count = min(round(MOST_ROWS * effort), len(usable))
        drawn = np.random.default_rng(seed).choice(usable, count, replace=False)
        rows = np.unravel_index(np.sort(drawn), miss.shape)
        origin, expected = origins[rows[1]], np.exp(clues.anchor.forecast[rows])
        past = Misses(rows[0], origin, origin + rows[2], expected, miss[rows])
        cuts = past.cuts(panel.days)
        self.stack, correction = Stack(), np.zeros(len(origin))
        self.direct = None
        networks = bool(self.networks) and panel.series <= NETWORK_SERIES * effort
        if (self.names or networks) and past.can_teach(cuts):
            direct = self._fit_direct(panel, past, cuts) if networks else None
            self.stack, correction = Stack.fit(
                self.names, clues.named(rows), past, cuts, direct, effort, seed
            )
        held = origin >= cuts[0]
        self.borrowed = self._weigh_pretrained(panel, past, correction, held)

        errors = np.full(miss.shape, np.nan, np.float32)
        errors[rows] = np.where(held, past.miss - correction, np.nan) / clues.anchor.spread[rows]
        self.spread = error_quantiles(errors, ASSUMED_ERROR)
        self.gap_doubt, self.keeps_shifts = GAP_DOUBT, True
        return self

    def _fit_direct(self, panel: Panel, past: Misses, cuts: list[int]) -> np.ndarray:
        """The networks' correction of each row in the folds, by that fold's member."""
        options, names = self.options, self.layout.names
        kept = {g: {name: getattr(panel, g)[name] for name in names[g]} for g in ("past", "known")}
        panel = replace(panel, past=kept["past"], known=kept["known"])
        direct = Direct.fit(
            panel, self.layout.horizon, self.networks, cuts, options.effort, options.seed
        )
        correction, lead = np.zeros(len(past.day)), past.day - past.origin
        for member, (cut, end) in enumerate(pairwise(cuts)):
            sales = direct.members(slice(member, member + 1)).predict(panel, np.arange(cut, end))
            fold = (past.origin >= cut) & (past.origin < end) & (lead < sales.shape[-1])
            theirs = sales[past.series[fold], past.origin[fold] - cut, lead[fold]]
            correction[fold] = np.log(theirs.clip(min=TINY) / past.expected[fold])
        self.direct = direct.members(slice(len(cuts) - 2, None))  # the last fold's missed little
        return correction

    def _weigh_pretrained(
        self, panel: Panel, past: Misses, correction: np.ndarray, held: np.ndarray
    ) -> float:
        """Chronos-2's share beside the stack, from a sample of the folds: it is slow."""
        if not self.pretrained:
            return 0.0
        self.pretrained.fit(panel, self.layout.horizon)
        if not held.any():
            return 0.0
        series, origins = spaced(panel.series, 12), np.unique(past.origin[held])
        origins = origins[spaced(len(origins), PRETRAINED_FORECASTS // len(series))]
        medians = self.pretrained.predict(panel.select(series), origins).median
        rows = np.isin(past.series, series) & np.isin(past.origin, origins)
        row, column = (
            series.searchsorted(past.series[rows]),
            origins.searchsorted(past.origin[rows]),
        )
        theirs = medians[row, column, (past.day - past.origin)[rows]]
        ours, actual = (past.expected[rows] * np.exp(log[rows]) for log in (correction, past.miss))
        both, prior = np.column_stack([ours, theirs]), np.array([0.75, 0.25])
        return round(float(stack_weights(both, actual, prior=prior, shrinkage=0.03)[1]), 3)

    def predict(
        self, panel: Panel, origins: np.ndarray, levels: Sequence[float] = LEVELS
    ) -> Forecast:
        panel = self.layout.dated(panel)
        horizon, clues = self.layout.horizon, ResidualFeatures(panel, self.layout, origins)
        logs = clues.anchor.forecast.astype(np.float64)
        traded = np.flatnonzero(~np.isnan(logs))
        if self.stack.learners:
            for first in range(0, len(traded), CHUNK):
                rows = np.unravel_index(traded[first : first + CHUNK], logs.shape)
                logs[rows] += self.stack.correction(clues.named(rows))
        if self.direct and self.stack.weights[NETWORKS]:
            theirs = np.log(self.direct.predict(panel, origins).clip(min=TINY))
            near = np.s_[..., : theirs.shape[-1]]
            logs[near] += self.stack.share(NETWORKS, theirs - clues.anchor.forecast[near])
        if self.keeps_shifts:  # the others have learned that sales go back, and would undo one
            pull = (logs - clues.anchor.forecast)[..., :7].mean(axis=-1)
            logs -= np.where(clues.anchor.shift * pull < 0, pull, 0)[..., None]
        if self.pretrained and self.borrowed:
            theirs = self.pretrained.predict(panel, origins).median
            logs = np.log((1 - self.borrowed) * np.exp(logs) + self.borrowed * theirs + TINY)
        seen = history.running_count(panel.sales)[:, origins, None]
        spread = clues.anchor.spread * (1 + YOUTH * np.exp(-seen / YOUTH_DAYS))
        back = history.count_since_gap(log_sales(panel.sales), ABSENCE)[:, origins, None]
        spread = np.hypot(spread, self.gap_doubt * np.exp(-back / GAP_DAYS))
        spread = np.where(np.isnan(logs), WIDEST, np.minimum(spread, WIDEST))
        logs = np.nan_to_num(logs, nan=np.log(self.layout.typical))
        zero, shut = self.zeros.predict(panel, origins, horizon)
        closed = self.layout.closed(panel, origins) | shut if self.options.closures else None
        if closed is not None:  # the status says it; the forecast beside it is for an open day
            zero = np.where(closed & ~np.isnan(clues.anchor.forecast), 0, zero)
        quantiles, mean = with_log_intervals(logs, spread, zero, self.spread, levels)
        return Forecast(origins, tuple(levels), quantiles, mean, closed)

    def details(self) -> dict[str, Any]:
        weights = {
            name: round(w * (1 - self.borrowed), 3) for name, w in self.stack.weights.items()
        }
        return {"weights": weights | ({PRETRAINED: self.borrowed} if self.pretrained else {})}

    def state(self) -> dict[str, Any]:
        return {
            "layout": self.layout.state(),
            "stack": self.stack.state(),
            "direct": self.direct and self.direct.state(),
            "gap_doubt": self.gap_doubt,
            "keeps_shifts": self.keeps_shifts,
            "zeros": asdict(self.zeros),
            "spread": self.spread,
            "borrowed": self.borrowed,
            "pretrained": self.pretrained and self.pretrained.state(),
        }

    def restore(self, state: dict[str, Any]) -> Self:
        self.layout, self.stack = Layout.restore(state["layout"]), Stack.restore(state["stack"])
        self.zeros, self.spread = Zeros(**state["zeros"]), state["spread"]
        self.direct = state["direct"] and Direct.restore(state["direct"])
        self.borrowed = state["borrowed"]
        self.gap_doubt, self.keeps_shifts = state["gap_doubt"], state["keeps_shifts"]
        if self.pretrained:
            self.pretrained.restore(state["pretrained"])
        return self


def _chosen(kind: str, given: list[str] | str, offered: list[str]) -> list[str]:
    """In the order offered, so that the order given changes nothing."""
    names = set(as_list(given)) - {"none"}
    for name in names - set(offered):
        raise unknown(kind, name, offered)
    return [name for name in offered if name in names]
