"""Intervals around a point forecast, from its errors on days that it had not seen."""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtri

from deepshift.evaluation.forecaster import Forecast
from deepshift.evaluation.levels import GRID, as_sales, normal_scores

KNOTS = (0.01, 0.025, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.975, 0.99)
BORROWED = 60  # errors of one lead that count as much as those of all leads together
ASSUMED = 8  # origins whose errors count as much as the assumed spread


def error_quantiles(errors: np.ndarray, assumed: float = 0.5) -> np.ndarray:
    """[lead, knot] from scaled errors [..., lead], NaN where unknown.

    A lead with few errors borrows from the others, and they from a normal of spread `assumed`.
    The middle knot is 0, so that the point forecast stays the median.
    """

    def blended(values: np.ndarray, prior: np.ndarray, weight: int) -> np.ndarray:
        values = values[np.isfinite(values)]
        own = np.quantile(values, KNOTS, method="weibull") if values.size else prior
        return (values.size * own + weight * prior) / (values.size + weight)

    pooled = blended(errors, assumed * normal_scores(KNOTS), ASSUMED * errors.shape[-1])
    table = np.array([blended(lead, pooled, BORROWED) for lead in np.moveaxis(errors, -1, 0)])
    side = np.sign(np.array(KNOTS) - 0.5)
    return side * np.maximum(side * table, 0)


def with_intervals(
    point: np.ndarray,
    scale: np.ndarray,
    table: np.ndarray,
    origins: np.ndarray,
    levels: Sequence[float],
) -> Forecast:
    """point, scale: [series, origin, lead]; table: from `error_quantiles`."""
    quantiles = np.maximum(point, 0)[..., None] + scale[..., None] * table
    return Forecast(origins, tuple(levels), *as_sales(quantiles, KNOTS, levels))


def with_log_intervals(
    logs: np.ndarray,
    scale: np.ndarray,
    zero: np.ndarray,
    table: np.ndarray,
    levels: Sequence[float],
) -> tuple[np.ndarray, np.ndarray]:
    """Quantiles and mean of sales: 0 with chance `zero`, and else exp(logs + scale × error).

    logs, scale, zero: [series, origin, lead]; table: from `error_quantiles`.
    """
    scores, lead = normal_scores(KNOTS), np.arange(len(table))

    def if_positive(level: np.ndarray) -> np.ndarray:
        score = ndtri(level.clip(1e-4, 1 - 1e-4))
        left = (np.searchsorted(scores, score) - 1).clip(0, len(scores) - 2)
        share = (score - scores[left]) / (scores[left + 1] - scores[left])
        return np.exp(
            logs + scale * (table[lead, left] * (1 - share) + table[lead, left + 1] * share)
        )

    rest = np.maximum(1 - zero, 1e-9)
    quantiles = [np.where(level > zero, if_positive((level - zero) / rest), 0) for level in levels]
    mean = rest * sum(if_positive(np.array(level)) for level in GRID) / len(GRID)
    return np.stack(quantiles, axis=-1), mean
