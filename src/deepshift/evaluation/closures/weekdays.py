"""The chance of being shut on an ordinary day, from the series' habit on that weekday.

Each weekday has one of a few habits, and seldom changes it. Every week's outcome makes some habits
likelier and others less likely. This is the forward pass of a hidden Markov model.
"""

from typing import NamedTuple

import numpy as np


class Habit(NamedTuple):
    shut: float  # the chance of being shut in a week
    at_first: float  # how likely the habit is before any week has been seen
    ends: float  # the chance each week that it is given up
    follows: float  # the chance that it is the one taken up next


# Rounded from the likeliest values for restaurants, canteens and shops in six countries.
HABITS = {
    "open": Habit(0.02, 0.76, 0.0015, 0.35),
    "mostly open": Habit(0.16, 0.12, 0.008, 0.33),
    "irregular": Habit(0.64, 0.02, 0.012, 0.08),
    "day off": Habit(0.985, 0.09, 0.001, 0.18),
    "in season": Habit(0.04, 0.005, 0.004, 0.03),
    "out of season": Habit(0.98, 0.005, 0.004, 0.03),
}
SEASON_TURNS = 0.11  # the chance each week that the last two habits swap
SHUT, AT_FIRST, ENDS, FOLLOWS = np.array(list(HABITS.values()), np.float32).T
LIKELY = 0.5  # a day that is likelier to trade than this is a working day, and else a day off
BLOCK = 512  # series at a time, so that their habits stay in the processor's cache


def weekday_chance(shut: np.ndarray, idle: np.ndarray) -> np.ndarray:
    """[series, day + 7], each from the same weekday in earlier weeks.

    shut: [series, day], 1 without sales, 0 with them, and NaN for a day that does not count;
    idle: [series, day], the chance of no sales even if it was open.
    """
    blocks = [slice(first, first + BLOCK) for first in range(0, len(shut), BLOCK)]
    return np.concatenate([_follow_habits(shut[block], idle[block]) for block in blocks])


def _follow_habits(shut: np.ndarray, idle: np.ndarray) -> np.ndarray:
    series, days = shut.shape
    outcomes = _by_week(shut)[:, None]  # [week, 1, series × weekday]
    sells = (1 - SHUT[:, None]) * (1 - _by_week(idle)[:, None])  # [week, habit, series × weekday]
    likelihoods, skipped = np.where(outcomes == 1, 1 - sells, sells), np.isnan(outcomes)
    belief, changes = np.tile(AT_FIRST[:, None], series * 7), _changes()
    chances = [SHUT @ belief]
    for likelihood, skip in zip(likelihoods, skipped, strict=True):
        updated = changes @ (belief * likelihood)
        belief = np.where(skip, belief, updated / updated.sum(axis=0))
        chances.append(SHUT @ belief)
    by_series = np.reshape(chances, (-1, series, 7)).transpose(1, 0, 2)
    return by_series.reshape(series, -1)[:, : days + 7]


def _by_week(values: np.ndarray) -> np.ndarray:
    """From [series, day] to [week, series × weekday]."""
    series, days = values.shape
    whole = np.pad(values, ((0, 0), (0, -days % 7)), constant_values=np.nan)
    return whole.reshape(series, -1, 7).transpose(1, 0, 2).reshape(-1, series * 7)


def _changes() -> np.ndarray:
    """[next week's habit, this week's]: the chance of going from one to the other."""
    changes = np.outer(FOLLOWS, ENDS)
    changes[-1, -2] = changes[-2, -1] = SEASON_TURNS
    np.fill_diagonal(changes, 0)
    return changes + np.diag(1 - changes.sum(axis=0))
