"""The anchor's likeliest variances and covariate effects, for sales that have been cleaned."""

import numpy as np

from deepshift.features.anchor.kernels import Covariance
from deepshift.features.anchor.smoother import Smoothed

STEPS = 5  # of updating the variances and the effects in turn
EFFECT_SPREAD = 0.3  # in logs, expected of a covariate before any data
FILLED_NOISE = 0.8  # of a forecast's spread: a filled day with none would make sales look calm


def centred_and_filled(logs: np.ndarray, smoothed: Smoothed) -> np.ndarray:
    """Return log sales [series, day] less their means, with outliers clipped and gaps filled."""
    noise = FILLED_NOISE * np.random.default_rng(0).standard_normal(logs.shape)
    filled = smoothed.cleaned + np.isnan(logs) * noise * smoothed.spread[..., 0]
    filled -= np.nanmean(filled, axis=1, keepdims=True)
    started = ~np.isnan(filled)  # before its first sale, a series follows the others
    others = np.nansum(filled, axis=0) / np.maximum(started.sum(axis=0), 1)
    return np.where(started, filled, others + noise * smoothed.spread[:, -1])


def refine_estimates(
    covariance: Covariance,
    values: np.ndarray,
    seen: np.ndarray,
    shared: np.ndarray,
    own: np.ndarray,
    effects: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return likelier values of the variances `shared` and `own`, and of the inputs' `effects`.

    values: [1 + input, series, day], the log sales that `effects` leave unexplained and then the
    inputs; seen: [day], whether any series traded.
    The mean over series and the deviations from it are independent, so each is fitted by itself.
    """
    series, extra = values.shape[1], covariance.size - values.shape[2]
    values, seen = np.pad(values, ((0, 0), (0, 0), (0, extra))), np.pad(seen, (0, extra))
    mean = values.mean(axis=1, keepdims=True)
    samples, weights = [(mean, 1.0)], [shared + own / series, own]
    if series > 1:
        samples.append(((values - mean) * np.sqrt(series / (series - 1)), series - 1.0))

    change = np.zeros(len(effects))
    for _ in range(STEPS):
        normal = np.zeros((len(values),) * 2)  # of generalised least squares
        for index, (sample, count) in enumerate(samples):
            precision = covariance.precision(weights[index], seen)
            unexplained = sample[0] - np.tensordot(change, sample[1:], 1)
            weights[index] = covariance.likelier_weights(
                weights[index], precision, unexplained, count
            )
            if len(effects):
                products = np.tensordot(sample @ precision, sample, ((1, 2), (1, 2)))
                normal += products * count / sample.shape[1]
        change = (
            _supported_effects(normal[1:, 1:], normal[1:, 0] + normal[1:, 1:] @ effects) - effects
        )
    own = weights[1] if series > 1 else weights[0]
    return np.maximum(weights[0] - own / series, 0), own, effects + change


def _supported_effects(normal: np.ndarray, products: np.ndarray) -> np.ndarray:
    """Solve the normal equations for the effects, with exactly 0 for those more likely absent.

    The weakest goes first, so that one of two inputs that say the same stays. An input that was
    seen on few days needs less proof: the Bayes factor weighs how well a 0 could have been seen.
    """
    effects, kept = np.zeros(len(products)), np.arange(len(products))
    while kept.size:
        precision = normal[np.ix_(kept, kept)] + np.eye(len(kept)) / EFFECT_SPREAD**2
        covariance = np.linalg.inv(precision)
        found, variance = covariance @ products[kept], covariance.diagonal()
        evidence = found**2 / variance + np.log(variance / EFFECT_SPREAD**2)  # 2 × log Bayes factor
        if evidence.min() > 0:
            effects[kept] = found
            break
        kept = np.delete(kept, evidence.argmin())
    return effects
