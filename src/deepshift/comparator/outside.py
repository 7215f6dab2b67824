"""What other libraries' models share: they forecast a plain series, which may be differences."""

import numpy as np

from deepshift.errors import UserError
from deepshift.features import history
from deepshift.features.targets import STEPS, Target, TargetName


def sales_quantiles(
    quantiles: np.ndarray, name: TargetName, target: Target, origins: np.ndarray
) -> np.ndarray:
    """Quantiles of the target's own values [series, origin, lead, level], as quantiles of sales.

    The middle level is the median. Medians of differences add up; spreads add as if independent.
    """
    quantiles = np.sort(quantiles, axis=-1).astype(np.float64)
    horizon, middle = quantiles.shape[2], quantiles.shape[3] // 2
    median = quantiles[..., middle, None].copy()
    offsets = quantiles - median
    step = STEPS.get(name, int(horizon))
    for lead in range(step, horizon):
        median[:, :, lead] += median[:, :, lead - step]
        wider = np.hypot(offsets[:, :, lead], offsets[:, :, lead - step])
        offsets[:, :, lead] = np.copysign(wider, np.arange(offsets.shape[-1]) - middle)
    return history.at(target.reference, origins, horizon)[..., None] + median + offsets


def missing_extra(model: str, extra: str) -> UserError:
    return UserError(
        f'{model} needs the "{extra}" extra: in the checkout, pip install ".[{extra}]".'
    )
