"""A shift's forecast, spread over its half hours by that weekday's recent pattern."""

import numpy as np
import pandas as pd

from deepshift.data.days.hours import RECENT, STEP
from deepshift.data.reading import Reading

HALF_LIFE = 28  # days after which a day counts half
WEEKDAY_SALES = 300  # so many sales make a weekday's own pattern count as much as the whole week's
WEEK_SALES = 30  # and the whole week's as much as an even spread


def covered(start: pd.Series, end: pd.Series, minutes: np.ndarray) -> np.ndarray:
    """[row, step]: whether a row's span takes in some of the half hour that starts then."""
    return (minutes + STEP > start.to_numpy()[:, None]) & (minutes < end.to_numpy()[:, None])


def spread(
    reading: Reading, hours: pd.DataFrame, spells: pd.DataFrame, minutes: np.ndarray
) -> np.ndarray:
    """[spell, step]: each half hour's share of a spell's sales. A party's are spread evenly."""
    inside = covered(spells["start"], spells["end"], minutes)
    usual = covered(hours["start"], hours["end"], minutes).reshape(-1, 7, len(minutes))
    shares = patterns(reading, usual, minutes)[spells["series"], spells["weekday"]]
    known = shares.any(axis=1) & ~spells["party"].to_numpy()
    return _shares(np.where(known[:, None], shares, inside))


def patterns(reading: Reading, inside: np.ndarray, minutes: np.ndarray) -> np.ndarray:
    """[series, weekday, step]: shares of a shift's sales, over the half hours `inside` its hours.

    A weekday's own pattern is drawn toward the whole week's, and that toward an even spread, the
    more the fewer sales there are. A file need not say how many sales a row stands for, so their
    number is judged by how much the pattern varies from week to week.
    """
    panel, steps = reading.panel, reading.half_hours
    steps = steps[steps["minute"].isin(minutes)]
    days = np.arange(panel.days - RECENT, panel.days)
    sold = np.zeros((panel.series, RECENT, len(minutes)), np.float32)
    step = minutes.searchsorted(steps["minute"])
    sold[steps["series"], steps["day"] - days[0], step] = steps["amount"]
    # Days in order of weekday, as [week, weekday]
    order = np.arange(RECENT).reshape(-1, 7)[:, np.argsort((panel.start.weekday() + days[:7]) % 7)]
    since = (reading.hours["since"] - panel.start).dt.days.to_numpy().reshape(-1, 1, 7)
    weight = np.where(days[order] < since, 0, 0.5 ** ((RECENT - order) / HALF_LIFE))
    sold = (
        sold[:, order] * inside[:, None] * (weight > 0)[..., None]
    )  # [series, week, weekday, step]

    total, own = sold.sum(axis=3), np.einsum("swd,swdt->sdt", weight, sold)
    scatter = ((sold - total[..., None] * _shares(own)[:, None]) ** 2).sum(axis=3)
    freedom = (total > 0).sum(axis=(1, 2)) - total.any(axis=1).sum(axis=1)
    sale = _ratio(_ratio(scatter, total).sum(axis=(1, 2)), freedom)  # the size of one sale
    # With one day of each weekday, a half hour's takings are the safe guess.
    sale = np.where(
        freedom > 0, sale, _ratio(total.sum(axis=(1, 2)), (sold > 0).sum(axis=(1, 2, 3)))
    )
    sale = sale[:, None, None]

    week = own.sum(axis=1, keepdims=True) * inside + WEEK_SALES * sale * _shares(inside)
    shares = own + WEEKDAY_SALES * sale * _shares(week)
    # Rows that all bear one time, as a shift's totals may, say nothing of the pattern.
    telling = own.any(axis=1).sum(axis=1) > 2 - (inside.any(axis=1).sum(axis=1) <= 2)
    shares = np.where(shares.any(axis=2, keepdims=True), shares, week)
    return _shares(shares * telling[:, None, None])


def _shares(values: np.ndarray) -> np.ndarray:
    return _ratio(values, values.sum(axis=-1, keepdims=True))


def _ratio(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return part / np.where(whole > 0, whole, np.inf)
