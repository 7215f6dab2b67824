"""How holidays change the week: some close a working day, and some open a day off."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from deepshift.data.days.activity import PAUSE_DAYS
from deepshift.data.days.closures import silences
from deepshift.features import history


class Precedents(NamedTuple):
    """How many earlier days are looked at, and how far the first guess is trusted beside them."""

    latest: int
    guess_weight: float  # in days


PUBLIC_HOLIDAYS = Precedents(12, 1.0)  # about a year's
SAME_HOLIDAY = Precedents(5, 0.06)  # few places change their minds about a holiday
ORDINARY_DAYS = Precedents(364, 10.0)
ON_DAYS_OFF = Precedents(6, 1.0)
# First guesses: that a holiday closes a working day, that one opens a day off, and that an ordinary
# working day is shut
CLOSES, OPENS, SHUT_ANYWAY = 0.02, 0.03, 0.05


def holiday_closes(
    shut: np.ndarray, sold: np.ndarray, calendar: pd.DataFrame, days: np.ndarray
) -> np.ndarray:
    """[series, origin, lead]: the chance that a day is shut for its holiday; 0 if it has none.

    The latest public holidays give a guess, and the same holiday in earlier years the last word.
    shut: [series, day], NaN on days off; sold: [series, day]; days: [origin, lead].
    """
    names, public = calendar["holiday"].to_numpy(), calendar["public"].to_numpy()
    chance, anyway = np.zeros((2, len(shut), *days.shape))
    named, at = names[days] != "", public[days]
    if not named.any():
        return chance
    anyway[:, named] = _share(
        shut, names == "", _origins_of(named, days), ORDINARY_DAYS, SHUT_ANYWAY
    )
    chance[:, at] = _share(shut, public, _origins_of(at, days), PUBLIC_HOLIDAYS, CLOSES)
    before, after = silences(sold)
    outside_breaks = np.where(after - before > PAUSE_DAYS, np.nan, shut)
    for name in set(names[days][named]):
        same, at = names == name, names[days] == name
        origins = (_origins_of(at, days) - PAUSE_DAYS).clip(min=0)  # when a break shows as one
        times, count = _count(shut, same, origins, SAME_HOLIDAY.latest)
        by_itself = _count(outside_breaks, same, origins, SAME_HOLIDAY.latest)[0] > 0
        # Once, within a longer silence, may just be a hole in the export.
        luck = np.where(by_itself | (times > 1), anyway[:, at] ** times, 1)
        chance[:, at] = _by_same_holiday(times, count, chance[:, at], luck)
    return chance


def _by_same_holiday(
    times: np.ndarray, count: np.ndarray, guess: np.ndarray, luck: np.ndarray
) -> np.ndarray:
    """The chance for a holiday that was shut so many `times` out of `count`.

    luck: the chance of its being shut so often for other reasons. Bayes' rule weighs that against
    the `guess` that the holiday closes the place. What luck explains counts only as the guess.
    """
    prior, weight = np.maximum(guess, CLOSES), SAME_HOLIDAY.guess_weight
    meant = prior / (prior + (1 - prior) * luck)
    return (times * (meant + (1 - meant) * guess) + weight * guess) / (count + weight)


def holiday_opens(traded: np.ndarray, calendar: pd.DataFrame, days: np.ndarray) -> np.ndarray:
    """[series, origin, lead]: the chance that a day off is opened for a public holiday or its eve.

    traded: [series, day], NaN on working days; days: [origin, lead].
    """
    public = calendar["public"].to_numpy()
    eve = np.append(public[1:], False) & ~public
    chance = np.zeros((len(traded), *days.shape))
    for kind in (eve, public):
        at = kind[days]
        chance[:, at] = _share(traded, kind, _origins_of(at, days), ON_DAYS_OFF, OPENS)
    return chance


def _origins_of(chosen: np.ndarray, days: np.ndarray) -> np.ndarray:
    """The origin of each `chosen` day. Both arrays are [origin, lead]."""
    return days[np.nonzero(chosen)[0], 0]


def _share(
    outcomes: np.ndarray,
    kind: np.ndarray,
    origins: np.ndarray,
    precedents: Precedents,
    guess: np.ndarray | float,
) -> np.ndarray:
    """[series, origin]: the mean outcome of earlier days of that `kind`, drawn toward a guess."""
    times, count = _count(outcomes, kind, origins, precedents.latest)
    return (times + guess * precedents.guess_weight) / (count + precedents.guess_weight)


def _count(
    outcomes: np.ndarray, kind: np.ndarray, origins: np.ndarray, latest: int
) -> tuple[np.ndarray, np.ndarray]:
    """[series, origin]: how many of the `latest` such days had the outcome, and their number."""
    if not origins.size:
        return np.zeros((len(outcomes), 0)), np.zeros((len(outcomes), 0))
    share, count = history.among(outcomes, kind, origins, latest)
    count = np.minimum(count, latest)
    return np.nan_to_num(share) * count, count
