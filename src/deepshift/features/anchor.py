"""The anchor: a structural forecast of a trading day's log sales, causal and robust.

Level, weekday profile, seasons and events are the parts in `kernels`, in the proportions that are
likeliest for the data set. Covariates known in advance have a linear effect.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from deepshift.data.panel import Panel, take_days
from deepshift.features.calendar import calendar, regions
from deepshift.features.kernels import NEAR, PARTS, PRIOR, Covariance
from deepshift.features.smoother import Gains, Smoothed, smooth

LONGEST = 2200  # days before the last training day that still count
LEARNING_DAYS = 1120  # on which the proportions are learned: three years and a bit
LEARNING_SERIES = 128
ROUNDS, STEPS = 2, 5
FIRST_NOISE = 0.2**2
EFFECT_SPREAD = 0.3  # in logs, expected of a covariate before any data


def log_sales(sales: np.ndarray) -> np.ndarray:
    """NaN for a day without takings. Whether there will be any is forecast apart."""
    return np.log(sales, out=np.full(sales.shape, np.nan, np.float32), where=sales > 0)


def spaced(count: int, most: int) -> np.ndarray:
    """At most `most` of `count` positions, evenly apart."""
    return np.unique(np.linspace(0, count - 1, most).round().astype(int))


@dataclass(frozen=True)
class Anchor:
    """Plain values only, so that it can be stored in a checkpoint."""

    shared: list[float]  # each part's variance that all series have in common
    own: list[float]  # and that each has by itself
    effects: list[float]  # of each known input, on log sales
    since: str  # earlier days are left out
    lean: float = 0.0  # from the typical log to the median, as errors are skewed

    @classmethod
    def fit(cls, panel: Panel, known: list[np.ndarray]) -> Self:
        """known: standardised inputs, each [series, day]. Learns on the commonest calendar."""
        since = f"{panel.date(panel.days - LONGEST):%F}"
        anchor = cls([0.0] * len(PARTS), (FIRST_NOISE * PRIOR).tolist(), [0.0] * len(known), since)
        first = max(panel.days - LEARNING_DAYS, 0)
        logs, (countries, region) = log_sales(panel.sales[:, first:]), regions(panel.countries)
        counts = (~np.isnan(logs)).sum(axis=1)
        largest = np.bincount(region, counts).argmax()
        rows = np.flatnonzero(
            (region == largest) & (counts >= max(counts[region == largest].max() / 2, 14))
        )
        if not rows.size:
            return anchor
        rows = rows[spaced(len(rows), LEARNING_SERIES)]
        inputs = np.array([x[rows, first : panel.days] for x in known]).reshape(
            -1, *logs[rows].shape
        )
        covariance = Covariance(calendar(panel.dates(1)[first:], countries[largest]))
        for _ in range(ROUNDS):
            anchor = anchor._refined(covariance, logs[rows], inputs)
        return anchor

    def _refined(self, covariance: Covariance, logs: np.ndarray, inputs: np.ndarray) -> Self:
        """Clean the sales with the present weights, then make the weights likelier for those."""
        series, effects = len(logs), np.array(self.effects)
        unexplained = logs - np.tensordot(effects, inputs, 1)
        smoothed = self._smooth(covariance, unexplained, 1, np.arange(logs.shape[1]))
        # A filled day with no noise would make the data look calmer than it is.
        random = np.random.default_rng(0).standard_normal(logs.shape)
        filled = smoothed.believed + np.isnan(logs) * 0.8 * random * smoothed.spread[..., 0]
        filled -= np.nanmean(filled, axis=1, keepdims=True)
        filled = np.where(
            np.isnan(filled),
            _mean_of_others(filled) + 0.8 * random * smoothed.spread[:, -1],
            filled,
        )
        values = np.pad(
            np.concatenate([[filled], inputs - inputs.mean(axis=2, keepdims=True)]),
            ((0, 0), (0, 0), (0, 1)),
        )
        seen = np.append(~np.isnan(logs).all(axis=0), False)

        mean = values.mean(axis=1, keepdims=True)  # [sales and inputs, 1, day]
        samples = [(mean, 1.0)]
        weights = [np.array(self.shared) + np.array(self.own) / series, np.array(self.own)]
        if series > 1:
            samples.append(((values - mean) * np.sqrt(series / (series - 1)), series - 1.0))
        change = np.zeros(len(effects))
        for _ in range(STEPS):
            normal = np.zeros((len(values),) * 2)
            for index, (sample, count) in enumerate(samples):
                precision = covariance.precision(weights[index], seen)
                left = sample[0] - np.tensordot(change, sample[1:], 1)
                weights[index] = covariance.improved(weights[index], precision, left, count)
                if len(effects):
                    normal += (
                        np.tensordot(sample @ precision, sample, ((1, 2), (1, 2)))
                        * count
                        / sample.shape[1]
                    )
            ridge = np.eye(len(effects)) / EFFECT_SPREAD**2
            change = np.linalg.solve(normal[1:, 1:] + ridge, normal[1:, 0] - ridge @ effects)
        errors = smoothed.residual[~np.isnan(smoothed.residual)]
        lean = float(np.median(errors)) * 0.7 * errors.size / (errors.size + 100)
        own = weights[series > 1]
        shared = np.maximum(weights[0] - own / series, 0)
        return replace(
            self,
            shared=shared.tolist(),
            own=own.tolist(),
            effects=(effects + change).tolist(),
            lean=lean,
        )

    def run(
        self, panel: Panel, known: list[np.ndarray], origins: np.ndarray, horizon: int
    ) -> Smoothed:
        """Forecasts from `origins`, which ascend. known: each [series, day + horizon]."""
        first = int(np.clip(panel.day(pd.Timestamp(self.since)), 0, panel.days))
        explained = np.zeros((panel.series, panel.days + horizon), np.float32)
        for effect, values in zip(self.effects, known, strict=True):
            explained += effect * values
        logs = (log_sales(panel.sales) - explained[:, : panel.days])[:, first:]
        forecast, spread = np.full((2, panel.series, len(origins), horizon), np.nan, np.float32)
        residual, believed = np.full((2, *panel.sales.shape), np.nan, np.float32)
        (countries, region), skipped = regions(panel.countries), np.searchsorted(origins, first)
        for index, country in enumerate(countries):
            rows = region == index
            covariance = Covariance(calendar(panel.dates(horizon + NEAR)[first:], country))
            part = self._smooth(covariance, logs[rows], horizon, origins[skipped:] - first)
            forecast[rows, skipped:], spread[rows, skipped:] = part.forecast, part.spread
            residual[rows, first:], believed[rows, first:] = part.residual, part.believed
        forecast += self.lean + take_days(explained, origins[:, None] + np.arange(horizon))
        return Smoothed(forecast, spread, residual, believed + explained[:, : panel.days])

    def _smooth(
        self, covariance: Covariance, logs: np.ndarray, horizon: int, origins: np.ndarray
    ) -> Smoothed:
        series, size = len(logs), logs.shape[1] + horizon
        seen = ~np.isnan(logs).all(axis=0)

        def gains(weights: np.ndarray) -> Gains:
            return Gains.of(covariance.matrix(weights)[:size, :size], seen, horizon)

        shared = gains(np.array(self.shared) + np.array(self.own) / series)
        own = gains(np.array(self.own)) if series > 1 else shared
        return smooth(logs, shared, own, covariance.codes["holiday"], origins)


def _mean_of_others(values: np.ndarray) -> np.ndarray:
    seen = ~np.isnan(values)
    return np.nansum(values, axis=0) / np.maximum(seen.sum(axis=0), 1)
