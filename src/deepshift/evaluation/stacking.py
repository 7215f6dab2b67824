"""Stacked generalisation on plain arrays: how far to trust each member, out of fold."""

from typing import Literal

import numpy as np
from scipy.optimize import minimize

SOFTNESS = 0.05  # of the mean error: below it, absolute error is rounded off to have a gradient


def stack_weights(
    predictions: np.ndarray,
    actual: np.ndarray,
    loss: Literal["absolute", "squared"] = "absolute",
    prior: np.ndarray | None = None,
    shrinkage: float = 0.0,
) -> np.ndarray:
    """Weights [member], at least 0 and summing to 1, for predictions [row, member].

    They minimise the loss as a share of the prior's loss, plus `shrinkage` times their squared
    distance from the prior. The prior is equal weights by default.
    """
    members = predictions.shape[1]
    start = np.full(members, 1 / members) if prior is None else prior
    errors = predictions.astype(np.float64) - actual[:, None]
    size = np.abs(errors @ start).mean() if len(errors) else 0.0
    if not size:
        return start
    errors /= size

    def mean_loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        error = errors @ weights
        if loss == "squared":
            return np.mean(error**2), 2 * error @ errors / len(error)
        softened = np.hypot(error, SOFTNESS)
        return softened.mean(), (error / softened) @ errors / len(error)

    unit = mean_loss(start)[0]

    def objective(weights: np.ndarray) -> tuple[float, np.ndarray]:
        (value, gradient), away = mean_loss(weights), weights - start
        return value / unit + shrinkage * away @ away, gradient / unit + 2 * shrinkage * away

    whole = {"type": "eq", "fun": lambda weights: weights.sum() - 1, "jac": np.ones_like}
    fitted = minimize(
        objective, start, jac=True, bounds=[(0, 1)] * members, constraints=whole, tol=1e-9
    ).x.clip(min=0)
    return fitted / fitted.sum()
