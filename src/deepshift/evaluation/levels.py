"""From a few quantiles to any others, and to the mean."""

from collections.abc import Sequence
from statistics import NormalDist

import numpy as np

GRID = (np.arange(40) + 0.5) / 40  # levels whose quantiles average to the mean


def normal_scores(levels: Sequence[float] | np.ndarray) -> np.ndarray:
    return np.array([NormalDist().inv_cdf(level) for level in levels])


def interpolation(known: Sequence[float], wanted: Sequence[float] | np.ndarray) -> np.ndarray:
    """The matrix [known, wanted] that is linear in normal scores, also beyond the ends."""
    have, want = normal_scores(known), normal_scores(wanted)
    left = np.clip(np.searchsorted(have, want) - 1, 0, len(have) - 2)
    share = (want - have[left]) / (have[left + 1] - have[left])
    matrix = np.zeros((len(have), len(want)))
    matrix[left, np.arange(len(want))] = 1 - share
    matrix[left + 1, np.arange(len(want))] = share
    return matrix


def as_sales(
    quantiles: np.ndarray, known: Sequence[float], wanted: Sequence[float]
) -> tuple[np.ndarray, np.ndarray]:
    """The wanted quantiles and the mean, never negative, from quantiles [..., known level]."""
    chosen = np.maximum(quantiles @ interpolation(known, wanted), 0)
    grid = interpolation(known, GRID)
    mean = quantiles @ grid.mean(axis=1)
    low = quantiles @ grid[:, 0] < 0  # only these are cut off at zero
    mean[low] = np.maximum(quantiles[low] @ grid, 0).mean(axis=-1)
    return np.maximum.accumulate(chosen, axis=-1), mean
