"""A regression of counts with a log link, in which each offer has effects of its own.

log E[units] = level[offer] + own · (effects + deviation[offer]) + shared · effects. Deviations are
drawn toward 0 by as much as the offers turn out to agree (penalised quasi-likelihood). The
variance is dispersion × (mean + excess × mean²), which suits both small counts and large volumes.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

ITERATIONS = 30
FLAT = 1e-4  # the precision of a prior that only keeps collinear columns solvable


@dataclass(frozen=True)
class MixedFit:
    effects: np.ndarray  # [own column, then shared column]
    errors: np.ndarray  # their standard errors
    slopes: np.ndarray  # [offer], on the first own column
    slope_errors: np.ndarray  # [offer]
    unpooled_errors: np.ndarray  # [offer], had the offer's own rows been all there is
    spread: float  # the standard deviation of the offers' true slopes


def fit_mixed(
    offer: np.ndarray, units: np.ndarray, own: np.ndarray, shared: np.ndarray
) -> MixedFit:
    """offer: [row], from 0 without gaps; own, shared: [row, column], centred within each offer."""
    by_offer = sparse.csr_array((np.ones(len(offer)), (offer, np.arange(len(offer)))))
    X, Z = np.hstack([own, shared]), np.column_stack([np.ones(len(offer)), own])
    freedom = max(len(offer) - by_offer.shape[0] - X.shape[1], 1)
    effects, deviations = np.zeros(X.shape[1]), np.zeros((by_offer.shape[0], Z.shape[1]))
    deviations[:, 0] = np.log(by_offer @ units / by_offer.sum(axis=1))
    variance = np.ones(own.shape[1])
    for _ in range(ITERATIONS):
        mean = np.exp((X @ effects + (Z * deviations[offer]).sum(axis=1)).clip(-30, 40))
        weight = _weights(units, mean, freedom)
        residual, precision = weight * (units / mean - 1), np.append(FLAT, 1 / variance)

        # One Newton step, with each offer's small block of the Hessian eliminated first.
        cross = np.stack([by_offer @ (X * (weight * z)[:, None]) for z in Z.T], axis=1)
        block = np.dstack([by_offer @ (Z * weight[:, None]), cross[:, :, : own.shape[1]]])
        inverse = np.linalg.inv(block + np.diag(precision))  # [offer, own + 1, own + 1]
        pull = by_offer @ (Z * residual[:, None]) - deviations * precision
        carried = inverse @ cross  # [offer, own + 1, column]
        hessian = X.T @ (X * weight[:, None]) - np.einsum("okm,okn->mn", cross, carried)
        covariance = np.linalg.inv(hessian + FLAT * np.eye(len(effects)))
        step = covariance @ (
            X.T @ residual - FLAT * effects - np.einsum("okm,ok->m", carried, pull)
        )
        moves = np.einsum("okl,ol->ok", inverse, pull) - carried @ step

        change = np.abs(X @ step + (Z * moves[offer]).sum(axis=1))
        damping = min(1.0, 3 / max(change.max(), 1e-12))
        effects, deviations = effects + damping * step, deviations + damping * moves
        doubt = np.einsum("okk->ok", inverse)[:, 1:]
        informed = (1 - doubt / variance).sum(axis=0)  # MacKay's update, with one offer's prior
        variance = ((np.square(deviations[:, 1:]).sum(axis=0) + 0.1) / (informed + 1)).clip(1e-4, 4)
        if change.mean() < 3e-4:
            break
    through = np.eye(len(effects))[0] - carried[:, 1]
    slope_doubt = doubt[:, 0] + np.einsum("om,mn,on->o", through, covariance, through)
    information = block[:, 1, 1] - block[:, 0, 1] ** 2 / block[:, 0, 0]
    return MixedFit(
        effects,
        np.sqrt(np.abs(np.diag(covariance))),
        effects[0] + deviations[:, 1],
        np.sqrt(np.abs(slope_doubt)),
        1 / np.sqrt(information.clip(min=1e-12)),
        float(np.sqrt(variance[0])),
    )


def _weights(units: np.ndarray, mean: np.ndarray, freedom: int) -> np.ndarray:
    squared, scale = np.square(units - mean), np.square(1 + mean)
    excess = max(((squared - mean) / scale).sum() / (mean**2 / scale).sum(), 0.0)
    dispersion = (squared / (mean + excess * mean**2)).sum() / freedom
    return mean / (1 + excess * mean) / max(dispersion, 0.05)
