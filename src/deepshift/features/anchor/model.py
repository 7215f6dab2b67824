"""The anchor: a structural forecast of a trading day's log sales, causal and robust.

Level, weekday profile, seasons and events are the parts in `kernels`, in the proportions that are
likeliest for the data set. Covariates known in advance have a linear effect.
"""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from deepshift.data.days.panel import Panel, take_days
from deepshift.features.anchor.kernels import AROUND, PARTS, PRIOR, Covariance
from deepshift.features.anchor.likelihood import cleaned, likelier
from deepshift.features.anchor.smoother import Belief, Gains, Smoothed, smooth
from deepshift.features.calendar import calendar, regions
from deepshift.features.sampling import spaced

LONGEST = 2200  # days before the last training day that still count
LEARNING_DAYS = 1120  # on which the proportions are learned: three years and a bit
LEARNING_SERIES = 128
FEWEST_DAYS = 14  # with fewer, the prior proportions stand
ROUNDS = 2
LOW_OUTLIER_LOG = (
    2.0  # in logs: a day so far below the weeks around it, such as a trial of the till
)
FIRST_NOISE = 0.2**2
LEAN = 0.7  # of the median error that is corrected for


def log_sales(sales: np.ndarray) -> np.ndarray:
    """NaN for a day without takings. Whether there will be any is forecast apart."""
    return np.log(sales, out=np.full(sales.shape, np.nan, np.float32), where=sales > 0)


def _by_part(variances: np.ndarray) -> dict[str, float]:
    return dict(zip(PARTS, variances.tolist(), strict=True))


def _continued(traded: list[bool], days: int) -> np.ndarray:
    """Cut to so many days, or followed by the weekdays that mostly had sales."""
    share = np.array([np.mean(traded[weekday::7] or 1) for weekday in range(7)])
    seen = np.resize(share >= share.max() / 2, days)
    seen[: len(traded)] = traded[:days]
    return seen


@dataclass(frozen=True)
class Anchor:
    """Plain values only, so that it can be stored in a checkpoint."""

    shared: dict[str, float]  # each part's variance that all series have in common
    own: dict[str, float]  # and that each has by itself
    effects: list[float]  # of each known input, on log sales
    since: str  # earlier days are left out
    lean: float = 0.0  # from the typical log to the median, as errors are skewed
    belief: Belief = field(default_factory=Belief)
    alone: list[bool] | None = None  # to forecast each series alone: the days on which any traded

    @classmethod
    def fit(cls, panel: Panel, known: list[np.ndarray]) -> Self:
        """known: standardised inputs, each [series, day]. Learns on the commonest calendar."""
        since = f"{panel.date(panel.days - LONGEST):%F}"
        anchor = cls(_by_part(0 * PRIOR), _by_part(FIRST_NOISE * PRIOR), [0.0] * len(known), since)
        first = max(panel.days - LEARNING_DAYS, 0)
        logs, (countries, region) = log_sales(panel.sales[:, first:]), regions(panel.countries)
        counts = (~np.isnan(logs)).sum(axis=1)
        largest = np.bincount(region, counts).argmax()
        enough = max(counts[region == largest].max() / 2, FEWEST_DAYS)
        rows = np.flatnonzero((region == largest) & (counts >= enough))
        if not rows.size:
            return anchor
        rows = rows[spaced(len(rows), LEARNING_SERIES)]
        logs = logs[rows]
        usual = pd.DataFrame(logs.T).rolling(29, center=True, min_periods=1).median().to_numpy().T
        logs[logs < usual - LOW_OUTLIER_LOG] = np.nan
        inputs = np.array([x[rows, first : panel.days] for x in known]).reshape(-1, *logs.shape)
        covariance = Covariance(calendar(panel.dates(1)[first:], countries[largest]))
        for _ in range(ROUNDS):
            anchor = anchor._refined(covariance, logs, inputs)
        return anchor

    def for_each_alone(self, panel: Panel) -> Self:
        """Such that a series' forecast is the same whichever others come with it."""
        since = max(self.since, f"{panel.start:%F}")
        traded = np.asarray((panel.sales > 0).any(axis=0))[panel.day(pd.Timestamp(since)) :]
        return replace(self, since=since, alone=traded.tolist())

    @classmethod
    def restore(cls, state: dict[str, Any]) -> Self:
        return replace(cls(**state), belief=Belief(**state["belief"]))

    def _refined(self, covariance: Covariance, logs: np.ndarray, inputs: np.ndarray) -> Self:
        """Clean the sales with the present variances, then make those likelier for them."""
        unexplained = logs - np.tensordot(np.array(self.effects), inputs, 1)
        smoothed = self._smooth(covariance, unexplained, 1, np.arange(logs.shape[1]))
        centred = inputs - inputs.mean(axis=2, keepdims=True)
        values = np.concatenate([[cleaned(logs, smoothed)], centred])
        seen = ~np.isnan(logs).all(axis=0)
        (shared, own), effects = self._variances(), np.array(self.effects)
        shared, own, effects = likelier(covariance, values, seen, shared, own, effects)
        errors = smoothed.residual[~np.isnan(smoothed.residual)]
        lean = LEAN * float(np.median(errors)) * errors.size / (errors.size + 100)
        return replace(
            self, shared=_by_part(shared), own=_by_part(own), effects=effects.tolist(), lean=lean
        )

    def _variances(self) -> np.ndarray:
        """[shared or own, part]."""
        return np.array([[self.shared[part], own] for part, own in self.own.items()]).T

    def run(
        self, panel: Panel, known: list[np.ndarray], origins: np.ndarray, horizon: int
    ) -> Smoothed:
        """Forecasts from `origins`, which ascend. known: each [series, day + horizon]."""
        first = panel.day(pd.Timestamp(self.since))
        if self.alone is not None and first < 0:  # the gains count days from there
            longer = [np.pad(values, ((0, 0), (-first, 0))) for values in known]
            whole = self.run(panel.since(first), longer, origins - first, horizon)
            cut = {name: getattr(whole, name)[:, -first:] for name in ("residual", "believed")}
            return replace(whole, **cut)
        first = int(np.clip(first, 0, panel.days))
        explained = np.zeros((panel.series, panel.days + horizon), np.float32)
        for effect, values in zip(self.effects, known, strict=True):
            explained += effect * values
        logs = (log_sales(panel.sales) - explained[:, : panel.days])[:, first:]
        forecast, spread = np.full((2, panel.series, len(origins), horizon), np.nan, np.float32)
        shift = np.zeros((panel.series, len(origins)), np.float32)
        residual, believed = np.full((2, *panel.sales.shape), np.nan, np.float32)
        (countries, region), skipped = regions(panel.countries), np.searchsorted(origins, first)
        for index, country in enumerate(countries):
            rows = region == index
            covariance = Covariance(
                calendar(panel.dates(horizon + AROUND)[first:], country), self.own
            )
            part = self._smooth(covariance, logs[rows], horizon, origins[skipped:] - first)
            forecast[rows, skipped:], spread[rows, skipped:] = part.forecast, part.spread
            residual[rows, first:], believed[rows, first:] = part.residual, part.believed
            shift[rows, skipped:] = part.shift
        forecast += self.lean + take_days(explained, origins[:, None] + np.arange(horizon))
        return Smoothed(forecast, spread, residual, believed + explained[:, : panel.days], shift)

    def _smooth(
        self, covariance: Covariance, logs: np.ndarray, horizon: int, origins: np.ndarray
    ) -> Smoothed:
        series, size = len(logs), logs.shape[1] + horizon
        seen = ~np.isnan(logs).all(axis=0)
        if alone := self.alone is not None:
            seen = _continued(self.alone, len(seen))

        def gains(weights: np.ndarray) -> Gains:
            return Gains.of(covariance.matrix(weights)[:size, :size], seen, horizon)

        common, apart = self._variances()
        shared = gains(common + apart / (1 if alone else series))
        own = gains(apart) if series > 1 and not alone else shared
        return smooth(logs, shared, own, covariance.codes["holiday"], origins, self.belief, alone)
