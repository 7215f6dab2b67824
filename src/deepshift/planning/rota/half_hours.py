"""A shift's forecast, spread over its half hours by that weekday's recent pattern."""

import numpy as np
import pandas as pd
from scipy.ndimage import binary_opening

from deepshift.data.days.hours import RECENT, STEP
from deepshift.data.reading import Reading

BREAK = 3  # half hours without sales that show a shift to be shut in its middle
QUIET = 0.15  # a half hour that sells on a smaller share of the days may be part of a break
STEADY = 0.6  # one that sells on this share is steady; only among such does a lull prove a break
FEWEST_DAYS = 3  # of a weekday, to tell a break from chance
HALF_LIFE = 28  # days after which a day counts half
WEEKDAY_SALES = 300  # so many sales make a weekday's own pattern count as much as the whole week's
WEEK_SALES = 30  # and the whole week's as much as an even spread


def covered(start: pd.Series, end: pd.Series, minutes: np.ndarray) -> np.ndarray:
    """Return [row, step]: whether a row's span overlaps the half hour that starts then."""
    return (minutes + STEP > start.to_numpy()[:, None]) & (minutes < end.to_numpy()[:, None])


def half_hour_shares(
    reading: Reading, hours: pd.DataFrame, spells: pd.DataFrame, minutes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return each half hour's share of a spell's sales, and whether it is open then.

    Both are [spell, step]. A party, or a shift without a known pattern, is spread evenly.
    """
    sold, weight = _recent_sales(reading, minutes)
    usual = covered(hours["start"], hours["end"], minutes)
    usual = usual.reshape(-1, 7, len(minutes))  # [series, weekday, step]: whether it is open
    sold *= usual[:, None]
    stated = hours["stated"].to_numpy().reshape(-1, 7, 1)  # the user's own hours have no breaks
    usual &= stated | ~_find_breaks(sold, usual)
    at, party = (spells["series"], spells["weekday"]), spells[["party"]].to_numpy()
    is_open = np.where(party, covered(spells["start"], spells["end"], minutes), usual[at])
    shares = _patterns(sold * usual[:, None], weight, usual)[at]
    known = shares.any(axis=1, keepdims=True) & ~party
    return _shares(np.where(known, shares, is_open)), is_open


def _recent_sales(reading: Reading, minutes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the sales since the hours last changed, and each day's weight.

    The sales are [series, week, weekday, step], and the weights [series, week, weekday].
    """
    panel, steps = reading.panel, reading.half_hours
    steps = steps[steps["minute"].isin(minutes)]
    days = np.arange(panel.days - RECENT, panel.days)
    sold = np.zeros((panel.series, RECENT, len(minutes)), np.float32)
    step = minutes.searchsorted(steps["minute"])
    sold[steps["series"], steps["day"] - days[0], step] = steps["amount"]
    monday_first = np.argsort((panel.start.weekday() + days[:7]) % 7)
    order = np.arange(RECENT).reshape(-1, 7)[:, monday_first]
    since = (reading.hours["since"] - panel.start).dt.days.to_numpy().reshape(-1, 1, 7)
    weight = np.where(days[order] < since, 0, 0.5 ** ((RECENT - order) / HALF_LIFE))
    return sold[:, order] * (weight > 0)[..., None], weight


def _find_breaks(sold: np.ndarray, is_open: np.ndarray) -> np.ndarray:
    """Return [series, weekday, step]: long lulls in a shift that otherwise sells steadily."""
    days = sold.any(axis=3).sum(axis=1)[..., None]
    often = _ratio((sold > 0).sum(axis=1), days)
    quiet = binary_opening(is_open & (often < QUIET), np.ones((1, 1, BREAK)))
    steady = (often >= STEADY).sum(axis=2, keepdims=True)
    busy = (steady >= BREAK) & (2 * steady > (is_open & ~quiet).sum(axis=2, keepdims=True))
    return quiet & busy & (days >= FEWEST_DAYS)


def _patterns(sold: np.ndarray, weight: np.ndarray, is_open: np.ndarray) -> np.ndarray:
    """Return [series, weekday, step]: each open half hour's share of a shift's sales.

    A weekday's own pattern is drawn toward the whole week's, and that toward an even spread, the
    more the fewer sales there are.
    """
    own = np.einsum("swd,swdt->sdt", weight, sold)
    sale = _size_of_a_sale(sold, _shares(own))[:, None, None]
    week = own.sum(axis=1, keepdims=True) * is_open + WEEK_SALES * sale * _shares(is_open)
    shares = own + WEEKDAY_SALES * sale * _shares(week)
    shares = np.where(shares.any(axis=2, keepdims=True), shares, week)
    # Rows that all bear one hour, as a long shift's totals may, say nothing of its pattern.
    has_pattern = (own.any(axis=1).sum(axis=1) > 2) | (is_open.any(axis=1).sum(axis=1) <= 2)
    return _shares(shares * has_pattern[:, None, None])


def _size_of_a_sale(sold: np.ndarray, pattern: np.ndarray) -> np.ndarray:
    """Estimate the amount of one sale for each series, as a file need not count its sales.

    The fewer and larger the sales, the more the days scatter about their weekday's `pattern`.
    """
    total = sold.sum(axis=3)
    scatter = ((sold - total[..., None] * pattern[:, None]) ** 2).sum(axis=3)
    freedom = (total > 0).sum(axis=(1, 2)) - total.any(axis=1).sum(axis=1)
    measured = _ratio(_ratio(scatter, total).sum(axis=(1, 2)), freedom)
    at_most = _ratio(total.sum(axis=(1, 2)), (sold > 0).sum(axis=(1, 2, 3)))  # a half hour's worth
    return np.where(freedom > 0, measured, at_most)


def _shares(values: np.ndarray) -> np.ndarray:
    return _ratio(values, values.sum(axis=-1, keepdims=True))


def _ratio(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    """Divide, with 0 where `whole` is not above 0."""
    return part / np.where(whole > 0, whole, np.inf)
