"""Telling a band of the target, such as "over 200", from an input that has a strong effect.

Both put the target's amounts into ranges that do not overlap. But a band cuts through the amounts,
so they lie as close together at the cut as further from it. The levels of a cause each have their
own spread, which thins out towards the next level.
"""

from itertools import pairwise
from typing import Literal

import numpy as np
import pandas as pd
from scipy import special, stats

Verdict = Literal["band", "cause", "unclear"]

BY_CHANCE = 1e-3  # ranges less likely than this to stay apart by chance need an explanation
THINNING, CLEAR_THINNING = 0.02, 0.001  # p-values: a band seldom gets under the first
EDGE = 2  # steps between amounts, on each side, that count as being at the cut
NEARBY = 30  # steps that those are compared with; far ones say little of the density here
FEWEST = 7  # amounts that a level needs to show how close together they lie
WIDE = 0.1  # of the target's range: so much room at every cut shows a cause, even in few rows


def gaps(amounts: pd.Series, groups: np.ndarray) -> np.ndarray:
    """From each group's largest amount to the next one's least: negative where they overlap."""
    spans = amounts.groupby(groups).agg(["min", "max"]).sort_values("min").to_numpy()
    return spans[1:, 0] - spans[:-1, 1]


def band_or_cause(amounts: pd.Series, levels: np.ndarray) -> Verdict | None:
    """What a column with these `levels` is; None if their amounts overlap, or part by chance."""
    room = gaps(amounts, levels)
    if not (room > 0).all():
        return None
    order = np.argsort(amounts.to_numpy(float))
    ordered, cuts = amounts.to_numpy(float)[order], np.flatnonzero(np.diff(levels[order])) + 1
    if _chance_of_no_overlap(np.diff([0, *cuts, len(ordered)])) > BY_CHANCE:
        return None
    # Rounded amounts show their thinning in how often each occurs, but so do round prices.
    distinct = [np.unique(level) for level in np.split(ordered, cuts)]
    by_value, by_count = _thinning(distinct), _thinning(np.split(_untied(ordered), cuts))
    wide = (room >= WIDE * np.ptp(ordered)).all()
    even = min(by_value.min(), by_count.min()) > THINNING / len(cuts)
    if even and not wide and _expected_overlap(np.split(ordered, cuts)) >= 1:
        return "band"
    clear = by_value.max() < THINNING and stats.combine_pvalues(by_value)[1] < CLEAR_THINNING
    return "cause" if wide or (clear and min(map(len, distinct)) >= FEWEST) else "unclear"


def _chance_of_no_overlap(sizes: np.ndarray) -> float:
    """The share of all orders of the rows in which each level's rows follow one another."""
    orders = special.gammaln(len(sizes) + 1) + special.gammaln(sizes + 1).sum()
    return float(np.exp(orders - special.gammaln(sizes.sum() + 1)))


def _expected_overlap(levels: list[np.ndarray]) -> float:
    """How many rows would lie beyond a cut if each level's amounts had a normal spread."""
    rows = 0.0
    for lower, upper in pairwise(levels):
        cut = (lower[-1] + upper[0]) / 2
        for level in (lower, upper):
            if np.ptp(level):
                rows += len(level) * stats.norm.sf(abs(cut - level.mean()) / level.std(ddof=1))
    return rows


def _untied(ordered: np.ndarray) -> np.ndarray:
    """Rising amounts, with equal ones spread out towards their neighbours."""
    values, first, counts = np.unique(ordered, return_index=True, return_counts=True)
    return np.interp(np.arange(len(ordered)), first + (counts - 1) / 2, values)


def _thinning(levels: list[np.ndarray]) -> np.ndarray:
    """[cut]: the p-value of its steps being as long as they are, if it cuts an even density.

    The steps between sorted amounts are then exponential, so a ratio of their means follows F.
    """
    return np.array([_thinning_between(lower, upper) for lower, upper in pairwise(levels)])


def _thinning_between(lower: np.ndarray, upper: np.ndarray) -> float:
    sides = [np.diff(lower)[::-1], np.diff(upper)]  # steps, from the cut outwards
    # A level's far end is left out, as it thins out whatever happens at the cut.
    inner = [steps[EDGE : min(3 * len(steps) // 4, EDGE + NEARBY)] for steps in sides]
    inner = [own for own, steps in zip(inner, sides, strict=True) if len(steps) + 1 >= FEWEST]
    usual = max(inner, key=np.mean, default=np.zeros(1))  # the sparser: a tail is no valley
    if not usual.any():
        return 1.0
    gap = upper[:1] - lower[-1:]
    around = np.concatenate([gap, *(steps[:EDGE] for steps in sides)])
    chances = [
        stats.f.sf(steps.mean() / usual.mean(), 2 * len(steps), 2 * len(usual))
        for steps in (gap, around)
    ]
    return float(np.clip(len(chances) * min(chances), np.finfo(float).tiny, 1))
