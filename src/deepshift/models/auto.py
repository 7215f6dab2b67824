"""`auto`: the anchor, corrected by learners as far as they earned it on days they had not seen.

`anchor` is the same model with no learners.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.special import expit

from deepshift.data.panel import Panel, take_days
from deepshift.evaluation.calibration import error_quantiles, with_log_intervals
from deepshift.evaluation.forecaster import LEVELS, Configured, Forecast
from deepshift.evaluation.stacking import stack_weights
from deepshift.features.anchor import Anchor, log_sales, spaced
from deepshift.features.closures import assumed_closed
from deepshift.features.clues import Clues, Rows
from deepshift.features.layout import Layout
from deepshift.features.zeros import zero_evidence, zero_weights
from deepshift.models.learners import LEARNERS, Learner
from deepshift.settings import require_positive, unknown

MOST_SERIES = 300  # learned from, times the effort; all are forecast
MOST_ROWS = 120_000  # that a learner is fitted on, times the effort
FEWEST_DAYS = 150  # series-days that a learner needs
FOLDS, FOLD_DAYS = 2, 182
SHRINKAGE = 6.0  # toward the anchor, divided by the days of evidence
LARGEST_MISS = 1.5  # in logs
UNKNOWN_SPREAD = 1.0  # in logs, for a series that has never traded
CHUNK = 500_000  # rows predicted at a time


class Auto(Configured):
    @dataclass(frozen=True)
    class Options:
        effort: float = 1.0
        learners: tuple[str, ...] = ("lightgbm", "mlp")
        closures: bool = True
        seed: int = 0

    def __init__(self, name: str, **settings: Any) -> None:
        super().__init__(name, **({"learners": []} if name == "anchor" else {}) | settings)
        require_positive(effort=self.options.effort)
        for learner in set(self.options.learners) - set(LEARNERS):
            raise unknown("learner", learner, LEARNERS)

    def fit(self, panel: Panel, horizon: int) -> Self:
        self.layout = Layout(horizon, "none", "actual", flags=True).fit(panel)
        panel = panel.select(spaced(panel.series, round(MOST_SERIES * self.options.effort) or 1))
        known = self.layout.encode(self.layout.features(panel), "known")[0]
        self.anchor = Anchor.fit(panel, known)
        origins = np.arange(1, panel.days)[-1500:]
        clues = self._clues(panel, origins)
        sales = take_days(panel.sales, origins[:, None] + np.arange(horizon))
        miss = log_sales(sales) - clues.anchor.forecast  # [series, origin, lead]

        recent = slice(-730, None, 1 + panel.series * horizon // 400)
        self.zero_weights = zero_weights(
            zero_evidence(panel, origins[recent], horizon), sales[:, recent]
        )

        usable = np.flatnonzero(~np.isnan(miss))
        most = round(MOST_ROWS * self.options.effort)
        drawn = np.random.default_rng(self.options.seed).choice(
            usable, min(most, len(usable)), replace=False
        )
        rows: Rows = np.unravel_index(np.sort(drawn), miss.shape)
        left = self._stack(clues, rows, miss[rows])
        errors = np.full(miss.shape, np.nan, np.float32)
        errors[rows] = left / clues.anchor.spread[rows]
        self.spread = error_quantiles(errors, assumed=1.3)
        return self

    def _stack(self, clues: Clues, rows: Rows, miss: np.ndarray) -> np.ndarray:
        """Weigh the learners on the latest folds, and fit them. Returns each row's miss there."""
        origin, days = clues.origins[rows[1]], clues.panel.days
        day, span = origin + rows[2], min(FOLD_DAYS, days // (2 * FOLDS))
        cuts = [days - span * fold for fold in range(FOLDS, -1, -1)]
        held = origin >= cuts[0]
        self.weights, self.learners = {"anchor": 1.0}, {}
        cell = rows[0] * days + day
        names = list(self.options.learners)
        if not names or not held.any() or len(np.unique(cell[day < cuts[0]])) < FEWEST_DAYS:
            return np.where(held, miss, np.nan)

        matrix, expected = clues.matrix(rows), np.exp(clues.anchor.forecast[rows])
        weight = np.sqrt(expected) / np.sqrt(expected).mean()

        def fitted(name: str, cut: int) -> Learner:
            seen = day < cut
            learner = LEARNERS[name](
                len(np.unique(cell[seen])), self.options.effort, self.options.seed
            )
            return learner.fit(
                matrix[seen], miss[seen].clip(-LARGEST_MISS, LARGEST_MISS), weight[seen]
            )

        corrections = np.zeros((len(miss), 1 + len(names)))
        for cut, end in zip(cuts, cuts[1:]):
            if (fold := (origin >= cut) & (origin < end)).any():
                for column, name in enumerate(names, 1):
                    corrections[fold, column] = fitted(name, cut).predict(matrix[fold])
        evidence = len(np.unique(day[held])) * np.sqrt(len(np.unique(rows[0][held])))
        each, actual = (
            expected[held, None] * np.exp(corrections[held]),
            (expected * np.exp(miss))[held],
        )
        weights = stack_weights(
            each, actual, prior=np.eye(1 + len(names))[0], shrinkage=SHRINKAGE / evidence
        )
        self.weights = dict(zip(["anchor", *names], weights.round(3).tolist(), strict=True))
        self.learners = {name: fitted(name, days) for name in names if self.weights[name] > 0}
        return np.where(held, miss - corrections @ weights, np.nan)

    def _clues(self, panel: Panel, origins: np.ndarray) -> Clues:
        features = self.layout.features(panel)
        known = self.layout.encode(features, "known")[0]
        smoothed = self.anchor.run(panel, known, origins, self.layout.horizon)
        return Clues(panel, self.layout, features, smoothed, origins)

    def predict(
        self, panel: Panel, origins: np.ndarray, levels: Sequence[float] = LEVELS
    ) -> Forecast:
        horizon, clues = self.layout.horizon, self._clues(panel, origins)
        logs, spread = clues.anchor.forecast.astype(np.float64), clues.anchor.spread
        traded = np.flatnonzero(~np.isnan(logs))
        for first in range(0, len(traded) * bool(self.learners), CHUNK):
            rows: Rows = np.unravel_index(traded[first : first + CHUNK], logs.shape)
            matrix = clues.matrix(rows)
            for name, learner in self.learners.items():
                logs[rows] += self.weights[name] * learner.predict(matrix).clip(
                    -LARGEST_MISS, LARGEST_MISS
                )
        spread = np.where(np.isnan(logs), UNKNOWN_SPREAD, np.minimum(spread, UNKNOWN_SPREAD))
        logs = np.nan_to_num(logs, nan=np.log(self.layout.typical))
        zero = expit(zero_evidence(panel, origins, horizon) @ self.zero_weights)
        quantiles, mean = with_log_intervals(logs, spread, zero, self.spread, levels)
        closed = assumed_closed(panel, origins, horizon) if self.options.closures else None
        return Forecast(origins, tuple(levels), quantiles, mean, closed)

    def details(self) -> dict[str, Any]:
        return {"weights": self.weights}

    def state(self) -> dict[str, Any]:
        return {
            "layout": self.layout.state(),
            "anchor": self.anchor.state(),
            "learners": {name: learner.state() for name, learner in self.learners.items()},
            "weights": self.weights,
            "zero_weights": self.zero_weights,
            "spread": self.spread,
        }

    def restore(self, state: dict[str, Any]) -> Self:
        self.layout, self.anchor = Layout.restore(state["layout"]), Anchor(**state["anchor"])
        self.learners = {
            n: LEARNERS[n](1, 1, 0).restore(own) for n, own in state["learners"].items()
        }
        self.weights, self.zero_weights, self.spread = (
            state[n] for n in ("weights", "zero_weights", "spread")
        )
        return self
