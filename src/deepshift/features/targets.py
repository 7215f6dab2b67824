"""What a model learns in place of sales: the study's three datasets, or a forecast's miss.

A model predicts sales minus a reference that was known at the origin, so adding the reference
maps any quantile back. The daily difference at lead 3 is thus the sum of three days' differences.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from deepshift.features import history

TargetName = Literal["actual", "daily-diff", "weekly-diff", "usual", "anchor"]
STEPS: dict[str, int] = {"daily-diff": 1, "weekly-diff": 7}  # days that a difference spans
LEVEL_DAYS = 28
SPIKE = 10  # times the usual sales: the most that one day counts for in the level


@dataclass(frozen=True)
class Target:
    values: np.ndarray  # [series, day]: sales minus the reference a day ahead; NaN if unknown
    reference: np.ndarray  # an outlook [series, origin, step], never NaN


def make_target(name: TargetName, sales: np.ndarray, level: np.ndarray) -> Target:
    """Across a gap, the difference is from the last day (or same weekday) that was observed."""
    if name == "actual":
        return Target(sales, np.zeros((*level.shape, 1), dtype=sales.dtype))
    step = STEPS[name]
    before = history.last(sales, step)
    reference = history.first_of(history.outlook(before, step), level[..., None])
    return Target(sales - before[:, :-step], reference)


def recent_level(sales: np.ndarray, typical: float) -> np.ndarray:
    """[series, origin]: the size of recent sales, above zero; `typical` before the first day."""
    size = np.abs(sales)
    logs = np.log(size, out=np.full_like(size, np.nan), where=size > 0)
    usual = np.exp(history.running_mean(logs, count=LEVEL_DAYS)[:, :-1])
    size = np.where(size > SPIKE * usual, SPIKE * usual, size)
    recent, overall = history.running_mean(size, count=LEVEL_DAYS), history.running_mean(size)
    level = np.maximum(np.maximum(recent, 0.05 * overall), 1e-6 * typical)
    return history.first_of(level, typical).astype(sales.dtype)


def typical_level(sales: np.ndarray) -> float:
    """The median size of the sales that are not zero."""
    sizes = np.abs(sales[np.abs(sales) > 0])
    return float(np.median(sizes)) if sizes.size else 1.0
