"""A shift's forecast, spread over its half hours by that weekday's recent pattern."""

import numpy as np
import pandas as pd
from scipy.ndimage import binary_opening

from deepshift.data.days.hours import RECENT, STEP
from deepshift.data.reading import Reading

BREAK = 3  # half hours without sales that show a shift to be shut in its middle
HALF_LIFE = 28  # days after which a day counts half
WEEKDAY_SALES = 300  # so many sales make a weekday's own pattern count as much as the whole week's
WEEK_SALES = 30  # and the whole week's as much as an even spread


def covered(start: pd.Series, end: pd.Series, minutes: np.ndarray) -> np.ndarray:
    """[row, step]: whether a row's span takes in some of the half hour that starts then."""
    return (minutes + STEP > start.to_numpy()[:, None]) & (minutes < end.to_numpy()[:, None])


def spread(
    reading: Reading, hours: pd.DataFrame, spells: pd.DataFrame, minutes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """[spell, step]: each half hour's share of a spell's sales, and whether it is open then.

    A party's sales are spread evenly.
    """
    sold, weight = _recent(reading, minutes)
    usual = covered(hours["start"], hours["end"], minutes).reshape(-1, 7, len(minutes))
    sold *= usual[:, None]
    usual &= hours["stated"].to_numpy().reshape(-1, 7, 1) | ~_breaks(sold, usual)
    at, party = (spells["series"], spells["weekday"]), spells[["party"]].to_numpy()
    inside = np.where(party, covered(spells["start"], spells["end"], minutes), usual[at])
    shares = _patterns(sold * usual[:, None], weight, usual)[at]
    known = shares.any(axis=1, keepdims=True) & ~party
    return _shares(np.where(known, shares, inside)), inside


def _recent(reading: Reading, minutes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Sales [series, week, weekday, step] since the hours last changed, and each day's weight."""
    panel, steps = reading.panel, reading.half_hours
    steps = steps[steps["minute"].isin(minutes)]
    days = np.arange(panel.days - RECENT, panel.days)
    sold = np.zeros((panel.series, RECENT, len(minutes)), np.float32)
    step = minutes.searchsorted(steps["minute"])
    sold[steps["series"], steps["day"] - days[0], step] = steps["amount"]
    order = np.arange(RECENT).reshape(-1, 7)[:, np.argsort((panel.start.weekday() + days[:7]) % 7)]
    since = (reading.hours["since"] - panel.start).dt.days.to_numpy().reshape(-1, 1, 7)
    weight = np.where(days[order] < since, 0, 0.5 ** ((RECENT - order) / HALF_LIFE))
    return sold[:, order] * (weight > 0)[..., None], weight


def _breaks(sold: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """[series, weekday, step]: long stretches with hardly a sale, in a shift that is else busy."""
    days = sold.any(axis=3).sum(axis=1)[..., None]
    often = _ratio((sold > 0).sum(axis=1), days)
    quiet = binary_opening(inside & (often < 0.15), np.ones((1, 1, BREAK)))
    steady = (often >= 0.6).sum(axis=2, keepdims=True)
    busy = (steady >= BREAK) & (2 * steady > (inside & ~quiet).sum(axis=2, keepdims=True))
    return quiet & busy & (days >= 3)


def _patterns(sold: np.ndarray, weight: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """[series, weekday, step]: shares of a shift's sales, over the half hours `inside` its hours.

    A weekday's own pattern is drawn toward the whole week's, and that toward an even spread, the
    more the fewer sales there are. A file need not say how many sales a row stands for, so their
    number is judged by how much the pattern varies from week to week.
    """
    total, own = sold.sum(axis=3), np.einsum("swd,swdt->sdt", weight, sold)
    scatter = ((sold - total[..., None] * _shares(own)[:, None]) ** 2).sum(axis=3)
    freedom = (total > 0).sum(axis=(1, 2)) - total.any(axis=1).sum(axis=1)
    measured = _ratio(_ratio(scatter, total).sum(axis=(1, 2)), freedom)
    at_most = _ratio(total.sum(axis=(1, 2)), (sold > 0).sum(axis=(1, 2, 3)))  # a half hour's worth
    sale = np.where(freedom > 0, measured, at_most)[:, None, None]  # the size of one

    week = own.sum(axis=1, keepdims=True) * inside + WEEK_SALES * sale * _shares(inside)
    shares = own + WEEKDAY_SALES * sale * _shares(week)
    shares = np.where(shares.any(axis=2, keepdims=True), shares, week)
    # Rows that all bear one hour, as a long shift's totals may, say nothing of its pattern.
    telling = (own.any(axis=1).sum(axis=1) > 2) | (inside.any(axis=1).sum(axis=1) <= 2)
    return _shares(shares * telling[:, None, None])


def _shares(values: np.ndarray) -> np.ndarray:
    return _ratio(values, values.sum(axis=-1, keepdims=True))


def _ratio(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return part / np.where(whole > 0, whole, np.inf)
