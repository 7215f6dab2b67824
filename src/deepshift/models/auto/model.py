"""`auto`, the default: the anchor, learners on its misses, direct networks, and calibrated ranges.

`anchor` is the same model with neither learners nor networks.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from itertools import pairwise
from typing import Any, Self

import numpy as np

from deepshift.comparator.chronos import Chronos
from deepshift.data.days.panel import Panel
from deepshift.evaluation.backtest import thinned
from deepshift.evaluation.calibration import error_quantiles, with_log_intervals
from deepshift.evaluation.forecaster import LEVELS, Configured, Forecast, ModelOptions
from deepshift.evaluation.stacking import stack_weights
from deepshift.features.layout import Layout
from deepshift.features.sampling import spaced
from deepshift.models.auto.corrections import Corrections
from deepshift.models.auto.covariates import drop_uninformative_covariates
from deepshift.models.auto.direct import SIZES, Direct
from deepshift.models.auto.learners import LEARNERS
from deepshift.models.auto.misses import Misses
from deepshift.models.auto.residual_features import ResidualFeatures
from deepshift.models.auto.stack import NETWORKS, Stack
from deepshift.models.auto.zeros import Zeros, without_closures
from deepshift.settings import as_list, require_positive, unknown

MOST_SERIES = 300  # learned from, times the effort; all are forecast
NETWORK_SERIES = 16  # times the effort; with more series, the networks add nothing to the learners
MOST_ROWS = 120_000  # that a learner is fitted on, times the effort
MOST_FORECASTS = 6_000_000  # of the anchor's, that those rows are drawn from
LEARNING_DAYS = 1500
ASSUMED_ERROR = 1.3  # in the anchor's own standard deviations, until errors have been seen
TINY = 1e-9  # in place of 0, which has no log
CHUNK = 200_000  # rows predicted at a time
PRETRAINED = "chronos-2"
PRETRAINED_SERIES, PRETRAINED_FORECASTS = 12, 300  # on which its weight is set


class Auto(Configured):
    direct: Direct | None

    @dataclass(frozen=True)
    class Options(ModelOptions):
        """
        Args:
            effort: Buys accuracy with time: more series, rows, members and training steps.
            learners: What learns the anchor's misses: lightgbm and mlp. chronos-2 may be added.
            networks: What forecasts sales directly: mlp and gru. tft may be added; none for none.
            seed: Of the learners and networks.
        """

        effort: float = 1.0
        learners: list[str] | str = "lightgbm,mlp"
        networks: list[str] | str = "mlp,gru"
        seed: int = 0

    def __init__(self, name: str, **settings: Any) -> None:
        alone: dict[str, Any] = {"learners": [], "networks": []} if name == "anchor" else {}
        super().__init__(name, **alone | settings)
        require_positive(effort=self.options.effort)
        names = _chosen("learner", self.options.learners, [*LEARNERS, PRETRAINED])
        self.learners = [learner for learner in names if learner != PRETRAINED]
        self.networks = _chosen("network", self.options.networks, list(SIZES))
        self.pretrained = Chronos(PRETRAINED) if PRETRAINED in names else None

    # Fitting

    def fit(self, panel: Panel, horizon: int) -> Self:
        self.layout = Layout(horizon, "none", "anchor", flags=True).fit(panel)  # fits the anchor
        panel = panel.select(spaced(panel.series, self._by_effort(MOST_SERIES)))
        features = self._replay_anchor(panel)
        misses = Misses.drawn(features, self._by_effort(MOST_ROWS), self.options.seed)
        correction = self._fit_stack(panel, features, misses)
        self.pretrained_weight = self._weigh_pretrained(panel, misses, correction)
        self.spread = error_quantiles(misses.errors_in_folds(features, correction), ASSUMED_ERROR)
        self.zeros, self.corrections = Zeros.fit(panel, horizon), Corrections()
        return self

    def _by_effort(self, count: int) -> int:
        return max(round(count * self.options.effort), 1)

    def _replay_anchor(self, panel: Panel) -> ResidualFeatures:
        """Its forecasts from past origins. Covariates that tell nothing leave the layout here."""
        origins, each = np.arange(panel.days)[-LEARNING_DAYS:], panel.series * self.layout.horizon
        origins = thinned(origins, each, self._by_effort(MOST_FORECASTS))
        features = ResidualFeatures(panel, self.layout, origins)
        self.layout = drop_uninformative_covariates(panel, self.layout, features.anchor.residual)
        features.layout = self.layout
        return features

    def _fit_stack(self, panel: Panel, features: ResidualFeatures, misses: Misses) -> np.ndarray:
        """Fit the learners and networks, and return their correction of each miss in the folds."""
        effort, seed = self.options.effort, self.options.seed
        self.stack, self.direct = Stack(), None
        networks = bool(self.networks) and panel.series <= NETWORK_SERIES * effort
        if not ((self.learners or networks) and misses.are_enough()):
            return np.zeros(len(misses.miss))
        direct = self._fit_direct(panel, misses) if networks else None
        self.stack, correction = Stack.fit(
            self.learners, features.named(misses.rows), misses, direct, effort, seed
        )
        return correction

    def _fit_direct(self, panel: Panel, misses: Misses) -> np.ndarray:
        """Fit the networks, and return their correction of each miss by its fold's member."""
        options, names, cuts = self.options, self.layout.names, misses.cuts
        kept = {g: {name: getattr(panel, g)[name] for name in names[g]} for g in ("past", "known")}
        panel = replace(panel, past=kept["past"], known=kept["known"])
        direct = Direct.fit(
            panel, self.layout.horizon, self.networks, cuts, options.effort, options.seed
        )
        correction, lead = np.zeros(len(misses.day)), misses.day - misses.origin
        for member, (cut, end) in enumerate(pairwise(cuts)):
            sales = direct.members(slice(member, member + 1)).predict(panel, np.arange(cut, end))
            fold = (misses.origin >= cut) & (misses.origin < end) & (lead < sales.shape[-1])
            theirs = sales[misses.series[fold], misses.origin[fold] - cut, lead[fold]]
            correction[fold] = np.log(theirs.clip(min=TINY) / misses.expected[fold])
        self.direct = direct.members(slice(len(cuts) - 2, None))  # the last fold's missed little
        return correction

    def _weigh_pretrained(self, panel: Panel, misses: Misses, correction: np.ndarray) -> float:
        """Chronos-2's share beside the stack, from a sample of the folds: it is slow."""
        if not self.pretrained:
            return 0.0
        self.pretrained.fit(panel, self.layout.horizon)
        if not misses.in_folds.any():
            return 0.0
        series = spaced(panel.series, PRETRAINED_SERIES)
        origins = np.unique(misses.origin[misses.in_folds])
        origins = origins[spaced(len(origins), PRETRAINED_FORECASTS // len(series))]
        medians = self.pretrained.predict(panel.select(series), origins).median
        rows = np.isin(misses.series, series) & np.isin(misses.origin, origins)
        theirs = medians[
            series.searchsorted(misses.series[rows]),
            origins.searchsorted(misses.origin[rows]),
            (misses.day - misses.origin)[rows],
        ]
        both = np.column_stack([(misses.expected * np.exp(correction))[rows], theirs])
        prior = np.array([0.75, 0.25])
        weights = stack_weights(both, misses.actual[rows], prior=prior, shrinkage=0.03)
        return round(float(weights[1]), 3)

    # Forecasting

    def predict(
        self, panel: Panel, origins: np.ndarray, levels: Sequence[float] = LEVELS
    ) -> Forecast:
        panel = self.layout.dated(panel)
        features = ResidualFeatures(panel, self.layout, origins)
        logs = self._stacked_logs(features)
        logs = self.corrections.keep_new_levels(logs, features.anchor)
        logs = self._blend_pretrained(logs, panel, origins)
        spread = self.corrections.spread(features.anchor, panel.sales, origins)
        unsold = np.isnan(features.anchor.forecast)  # any other NaN is a fault, and must show
        logs = np.where(unsold, np.log(self.layout.typical), logs)
        zero = self.zeros.predict(panel, origins, self.layout.horizon)
        if self.closures:
            zero = without_closures(zero, panel, origins)
        quantiles, mean = with_log_intervals(logs, spread, zero, self.spread, levels)
        return Forecast(origins, tuple(levels), quantiles, mean)

    def _stacked_logs(self, features: ResidualFeatures) -> np.ndarray:
        """[series, origin, lead]: the anchor's log sales, corrected by learners and networks."""
        anchor = features.anchor.forecast
        logs, traded = anchor.astype(np.float64), np.flatnonzero(~np.isnan(anchor))
        if self.stack.learners:
            for first in range(0, len(traded), CHUNK):
                rows = np.unravel_index(traded[first : first + CHUNK], logs.shape)
                logs[rows] += self.stack.correction(features.named(rows))
        if self.direct and self.stack.weights[NETWORKS]:
            theirs = np.log(self.direct.predict(features.panel, features.origins).clip(min=TINY))
            near = np.s_[..., : theirs.shape[-1]]
            logs[near] += self.stack.share(NETWORKS, theirs - anchor[near])
        return logs

    def _blend_pretrained(self, logs: np.ndarray, panel: Panel, origins: np.ndarray) -> np.ndarray:
        if not (self.pretrained and self.pretrained_weight):
            return logs
        theirs, weight = self.pretrained.predict(panel, origins).median, self.pretrained_weight
        return np.log((1 - weight) * np.exp(logs) + weight * theirs + TINY)

    # What it learned

    def details(self) -> dict[str, Any]:
        rest = 1 - self.pretrained_weight
        weights = {name: round(weight * rest, 3) for name, weight in self.stack.weights.items()}
        if self.pretrained:
            weights[PRETRAINED] = self.pretrained_weight
        return {"weights": weights}

    def state(self) -> dict[str, Any]:
        return {
            "layout": self.layout.state(),
            "stack": self.stack.state(),
            "direct": self.direct and self.direct.state(),
            "corrections": asdict(self.corrections),
            "zeros": asdict(self.zeros),
            "spread": self.spread,
            "borrowed": self.pretrained_weight,
            "pretrained": self.pretrained and self.pretrained.state(),
        }

    def restore(self, state: dict[str, Any]) -> Self:
        self.layout, self.stack = Layout.restore(state["layout"]), Stack.restore(state["stack"])
        self.direct = state["direct"] and Direct.restore(state["direct"])
        self.corrections, self.zeros = Corrections(**state["corrections"]), Zeros(**state["zeros"])
        self.spread, self.pretrained_weight = state["spread"], state["borrowed"]
        if self.pretrained:
            self.pretrained.restore(state["pretrained"])
        return self


def _chosen(kind: str, given: list[str] | str, offered: list[str]) -> list[str]:
    """In the order offered, so that the order given changes nothing."""
    names = set(as_list(given)) - {"none"}
    if strange := sorted(names - set(offered)):
        raise unknown(kind, strange[0], offered)
    return [name for name in offered if name in names]
