"""The anchor: a structural forecast of a trading day's log sales, causal and robust.

Level, weekday profile, seasons and events are the parts in `kernels`, in the proportions that are
likeliest for the data set. Covariates known in advance have a linear effect.
"""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from deepshift.data.days.panel import Panel, take_days
from deepshift.errors import UserError
from deepshift.features.anchor.kernels import AROUND, PARTS, PRIOR, Covariance
from deepshift.features.anchor.likelihood import centred_and_filled, refine_estimates
from deepshift.features.anchor.smoother import Belief, Gains, Smoothed, smooth
from deepshift.features.calendar import calendar, regions
from deepshift.features.sampling import spaced

HISTORY_DAYS = 2200  # before the last training day; earlier sales are left out
LEARNING_DAYS = 1120  # on which the proportions are learned: three years and a bit
LEARNING_SERIES = 128
FEWEST_DAYS = 14  # with fewer, the prior proportions stand
ROUNDS = 2  # of cleaning the sales and estimating from them
LOW_OUTLIER_LOG = 2.0  # a day so far below the median around it, such as a test sale, is skipped
OUTLIER_WINDOW = 29  # days of which that median is taken
INITIAL_NOISE = 0.2**2  # the variance of log sales' noise, before any is estimated
MEDIAN_CORRECTION = 0.7  # the share of the median error that is added to forecasts
MEDIAN_PRIOR_ERRORS = 100  # a median of so few errors is unsure, and is halved


def log_sales(sales: np.ndarray) -> np.ndarray:
    """Return the logs, with NaN for a day without takings: `Zeros` forecasts those."""
    return np.log(sales, out=np.full(sales.shape, np.nan, np.float32), where=sales > 0)


def _by_part(variances: np.ndarray) -> dict[str, float]:
    return dict(zip(PARTS, variances.tolist(), strict=True))


def _extend_trading_days(traded: list[bool], days: int) -> np.ndarray:
    """Return `traded` cut or extended to `days`. Added days trade if their weekday mostly did."""
    share = np.array([np.mean(traded[weekday::7] or 1) for weekday in range(7)])
    seen = np.resize(share >= share.max() / 2, days)
    seen[: len(traded)] = traded[:days]
    return seen


def _series_to_learn_from(logs: np.ndarray, region: np.ndarray) -> np.ndarray:
    """Return the rows of the fuller series in the calendar region that has the most sales days."""
    counts = (~np.isnan(logs)).sum(axis=1)
    in_largest = region == np.bincount(region, counts).argmax()
    enough = max(counts[in_largest].max() / 2, FEWEST_DAYS)
    return np.flatnonzero(in_largest & (counts >= enough))


def _without_low_outliers(logs: np.ndarray) -> np.ndarray:
    windows = pd.DataFrame(logs.T).rolling(OUTLIER_WINDOW, center=True, min_periods=1)
    return np.where(logs < windows.median().to_numpy().T - LOW_OUTLIER_LOG, np.nan, logs)


def _median_correction(residual: np.ndarray) -> float:
    """Return `Anchor.lean`: a share of the median error, and less if the errors are few."""
    errors = residual[~np.isnan(residual)]
    correction = MEDIAN_CORRECTION * float(np.median(errors))
    return correction * errors.size / (errors.size + MEDIAN_PRIOR_ERRORS)


@dataclass(frozen=True)
class Anchor:
    """A fitted anchor. It holds plain values only, so that it can be stored in a checkpoint."""

    shared: dict[str, float]  # each part's variance that all series have in common
    own: dict[str, float]  # and that each has by itself
    effects: list[float]  # of each known input, on log sales
    since: str  # earlier days are left out
    lean: float = 0.0  # added to each log forecast to make it a median, as errors are skewed
    belief: Belief = field(default_factory=Belief)
    alone: list[bool] | None = None  # to forecast each series alone: the days on which any traded

    def __post_init__(self) -> None:
        """Its forecasts would be NaN, which models take to mean that a series has no sales yet."""
        estimates = [*self.shared.values(), *self.own.values(), *self.effects, self.lean]
        if not np.isfinite(estimates).all():
            raise UserError("The model's estimates are NaN or infinity. Train it again.")

    @classmethod
    def fit(cls, panel: Panel, known: list[np.ndarray]) -> Self:
        """Estimate the variances and effects. known: standardised inputs, each [series, day]."""
        since = f"{panel.date(panel.days - HISTORY_DAYS):%F}"
        shared, own = _by_part(0 * PRIOR), _by_part(INITIAL_NOISE * PRIOR)
        anchor = cls(shared, own, [0.0] * len(known), since)
        first = max(panel.days - LEARNING_DAYS, 0)
        logs, (countries, region) = log_sales(panel.sales[:, first:]), regions(panel.countries)
        rows = _series_to_learn_from(logs, region)
        if not rows.size:
            return anchor
        rows = rows[spaced(len(rows), LEARNING_SERIES)]
        logs = _without_low_outliers(logs[rows])
        inputs = np.array([x[rows, first : panel.days] for x in known]).reshape(-1, *logs.shape)
        covariance = Covariance(calendar(panel.dates(1)[first:], countries[region[rows[0]]]))
        for _ in range(ROUNDS):
            anchor = anchor._refined(covariance, logs, inputs)
        return anchor

    def for_each_alone(self, panel: Panel) -> Self:
        """Return an anchor whose forecast of a series does not depend on the other series."""
        since = max(self.since, f"{panel.start:%F}")
        traded = np.asarray((panel.sales > 0).any(axis=0))[panel.day(pd.Timestamp(since)) :]
        return replace(self, since=since, alone=traded.tolist())

    @classmethod
    def restore(cls, state: dict[str, Any]) -> Self:
        return replace(cls(**state), belief=Belief(**state["belief"]))

    def _refined(self, covariance: Covariance, logs: np.ndarray, inputs: np.ndarray) -> Self:
        """Clean the sales with the present estimates, and return an anchor estimated from them."""
        unexplained = logs - np.tensordot(np.array(self.effects), inputs, 1)
        smoothed = self._smooth(covariance, unexplained, 1, np.arange(logs.shape[1]))
        centred = inputs - inputs.mean(axis=2, keepdims=True)
        values = np.concatenate([[centred_and_filled(logs, smoothed)], centred])
        seen = ~np.isnan(logs).all(axis=0)
        (shared, own), effects = self._variances(), np.array(self.effects)
        shared, own, effects = refine_estimates(covariance, values, seen, shared, own, effects)
        lean = _median_correction(smoothed.residual)
        return replace(
            self, shared=_by_part(shared), own=_by_part(own), effects=effects.tolist(), lean=lean
        )

    def _variances(self) -> np.ndarray:
        """Return the parts' variances as [shared or own, part]."""
        return np.array([[self.shared[part], own] for part, own in self.own.items()]).T

    def run(
        self, panel: Panel, known: list[np.ndarray], origins: np.ndarray, horizon: int
    ) -> Smoothed:
        """Forecast log sales from `origins`, which ascend. known: each [series, day + horizon]."""
        if self.alone is not None and panel.day(pd.Timestamp(self.since)) < 0:
            return self._run_padded(panel, known, origins, horizon)
        explained = np.zeros((panel.series, panel.days + horizon), np.float32)  # by the inputs
        for effect, values in zip(self.effects, known, strict=True):
            explained += effect * values
        unexplained = log_sales(panel.sales) - explained[:, : panel.days]
        result = self._smooth_each_region(panel, unexplained, origins, horizon)
        days = origins[:, None] + np.arange(horizon)
        result.forecast[:] += self.lean + take_days(explained, days)
        result.cleaned[:] += explained[:, : panel.days]
        return result

    def _run_padded(
        self, panel: Panel, known: list[np.ndarray], origins: np.ndarray, horizon: int
    ) -> Smoothed:
        """`run` with empty days put in front, back to `since`: `alone` counts days from there."""
        added = -panel.day(pd.Timestamp(self.since))
        known = [np.pad(values, ((0, 0), (added, 0))) for values in known]
        whole = self.run(panel.since(-added), known, origins + added, horizon)
        return replace(whole, residual=whole.residual[:, added:], cleaned=whole.cleaned[:, added:])

    def _smooth_each_region(
        self, panel: Panel, logs: np.ndarray, origins: np.ndarray, horizon: int
    ) -> Smoothed:
        """Smooth the series of each holiday calendar together. Results before `since` are NaN."""
        first = int(np.clip(panel.day(pd.Timestamp(self.since)), 0, panel.days))
        skipped = np.searchsorted(origins, first)
        forecast, spread = np.full((2, panel.series, len(origins), horizon), np.nan, np.float32)
        shift = np.zeros((panel.series, len(origins)), np.float32)
        residual, cleaned = np.full((2, *logs.shape), np.nan, np.float32)
        countries, region = regions(panel.countries)
        for index, country in enumerate(countries):
            rows = region == index
            days = calendar(panel.dates(horizon + AROUND)[first:], country)
            covariance = Covariance(days, names=self.own)
            part = self._smooth(covariance, logs[rows, first:], horizon, origins[skipped:] - first)
            forecast[rows, skipped:], spread[rows, skipped:] = part.forecast, part.spread
            residual[rows, first:], cleaned[rows, first:] = part.residual, part.cleaned
            shift[rows, skipped:] = part.shift
        return Smoothed(forecast, spread, residual, cleaned, shift)

    def _smooth(
        self, covariance: Covariance, logs: np.ndarray, horizon: int, origins: np.ndarray
    ) -> Smoothed:
        """Work out the gains for series that share one calendar, and `smooth` their `logs`."""
        series, size = len(logs), logs.shape[1] + horizon
        seen = ~np.isnan(logs).all(axis=0)
        if alone := self.alone is not None:
            seen = _extend_trading_days(self.alone, len(seen))

        def gains(weights: np.ndarray) -> Gains:
            return Gains.of(covariance.matrix(weights)[:size, :size], seen, horizon)

        common, apart = self._variances()
        shared = gains(common + apart / (1 if alone else series))
        own = gains(apart) if series > 1 and not alone else shared
        return smooth(logs, shared, own, covariance.codes["holiday"], origins, self.belief, alone)
