"""Rows that are no day's regular trading: far ahead, before opening, or a whole month's total."""

from contextlib import suppress

import numpy as np
import pandas as pd

from deepshift.data.apply.ledger import Reason, set_aside
from deepshift.data.apply.lines import Lines
from deepshift.data.apply.tradingday import day_text
from deepshift.errors import Doubt

WEEK, SHORTEST_MONTH, YEAR = 7, 28, 365  # days
MISTYPED_YEAR = 330  # days after all other sales, from which a row's year is in doubt
MOST_DAYS = 14  # with stray rows
FEW_ROWS = 5  # such as a pre-order has
RECENT_DAYS = 100  # trading days that show what is usual
FEWEST_DAYS = 4  # that can show it
USUAL_GAP = 0.85  # the quantile of the gaps between trading days that is still regular
THIN, THIN_APART = 0.05, 0.25  # of a usual day's rows: too few for trading, and so after a gap
ORDINARY = 2  # a day is ordinary from its store's median over this, to its best times this
LISTED_BREAK = 0.7  # the share of a silence's days that have a row of 0, if it is a closure
MONTHS_WORTH, WEEKS_WORTH = 10, 3.5  # times the median day: well over a festival's, or half a week
LISTED_ROWS = 10  # in a note


def drop_strays(lines: Lines, end: int | None) -> None:
    """A few rows past the end of regular trading are left out, or refused if they may be real.

    With the `end` set to the last sale, the user has said that it is one.
    """
    sold = lines.used & (lines.amount > 0)
    days = np.sort(pd.unique(lines.day[sold]))[-RECENT_DAYS:]
    if len(days) < FEWEST_DAYS or (end is not None and end <= days[-1]):
        return
    rows = np.flatnonzero(sold & (lines.day >= days[0]))
    cell = lines.store[rows].astype(np.int64) * len(days) + np.searchsorted(days, lines.day[rows])
    counts = np.bincount(cell, minlength=len(lines.stores) * len(days)).reshape(-1, len(days))
    middle = len(days) - 1 - np.count_nonzero(counts, axis=1)[:, None] // 2
    usual = np.take_along_axis(np.sort(counts), middle, axis=1)[:, 0]  # on its trading days
    fullness = counts.sum(axis=0) / (usual @ (counts > 0))  # of the stores that have any row
    gaps = np.diff(days, prepend=days[0])
    usual_gap = np.quantile(gaps[1:], USUAL_GAP, method="lower")

    kept = len(days)
    while kept > max(2, len(days) - MOST_DAYS):
        last = kept - 1
        apart = gaps[last] > usual_gap
        thin = fullness[last] < (
            THIN_APART if apart and counts[:, last].sum() <= FEW_ROWS else THIN
        )
        # The first thin day after the last full one is merely cut short.
        if thin and gaps[last] < MISTYPED_YEAR and (apart or fullness[last - 1] < THIN):
            kept = last
            continue
        far = [n for n in (last, last - 1) if gaps[n] >= max(WEEK, 2 * usual_gap + 1)]
        if not far or not _is_stray(lines, days[:kept], counts[:, :kept], far[0]):
            break
        kept = far[0]
    if kept < len(days):
        why = f"Regular trading ends on {day_text(days[kept - 1])}. These later rows are left out"
        _leave_out(lines, lines.used & (lines.day >= days[kept]), Reason.STRAY, why)


def drop_period_totals(lines: Lines) -> None:
    """Among daily totals, figures as large as all the empty days beside them would come to.

    A lone busy day is real, so weekly totals must follow each other.
    """
    sold = np.flatnonzero(lines.used & (lines.amount > 0))
    steps = np.diff(np.sort(lines.store[sold].astype(np.int64) * 2**32 + lines.day[sold]))
    if not ((steps >= WEEK) & (steps < 2**31)).any():
        return
    days = pd.Series(lines.amount[sold]).groupby([lines.store[sold], lines.day[sold]]).sum()
    store, day = (days.index.get_level_values(level).to_numpy() for level in (0, 1))
    steps = np.where(np.diff(store) == 0, np.diff(day), np.inf)
    before, after = np.append(np.inf, steps), np.append(steps, np.inf)
    daily = days.where(np.minimum(before, after) == 1).groupby(level=0)
    times = (
        (days / daily.transform("median")).where(daily.transform("count") > FEWEST_DAYS).to_numpy()
    )
    dates = pd.to_datetime(day, unit="D")
    monthly = (
        np.select([dates.is_month_start, dates.is_month_end], [after, before]) >= SHORTEST_MONTH
    )
    large = (np.minimum(before, after) == WEEK) & (times > WEEKS_WORTH)
    weekly = large & (
        (np.roll(large, 1) & (before == WEEK)) | (np.roll(large, -1) & (after == WEEK))
    )
    if len(lumps := days.index[(monthly & (times > MONTHS_WORTH)) | weekly]):
        rows = lines.used & pd.MultiIndex.from_arrays([lines.store, lines.day]).isin(lumps)
        why = "These rows are totals of a week or a month among single days, and are left out"
        _leave_out(lines, rows, Reason.PERIOD, why)


def drop_before_opening(lines: Lines) -> None:
    """A store's history starts at its first sale, however many zeros a report lists before it."""
    if (zero := lines.amount == 0).any():
        sold, first = lines.used & (lines.amount > 0), np.full(len(lines.stores), np.nan)
        np.fmin.at(first, lines.store[sold], lines.day[sold])
        set_aside(lines.reason, zero & (lines.day < first[lines.store]), Reason.NO_SALE)


def _trades_again(lines: Lines, own: np.ndarray, day: int) -> bool:
    """Whether one store's rows have more than one ordinary day's sales from that `day` on."""
    sales = pd.Series(lines.amount[own]).groupby(lines.day[own]).sum()
    before, since = sales.loc[: day - 1].tail(RECENT_DAYS), sales.loc[day:]
    low, high = before[before > 0].median() / ORDINARY, max(before, default=0) * ORDINARY
    return since.between(low, high).sum() > 1


def _is_stray(lines: Lines, days: np.ndarray, counts: np.ndarray, first: int) -> bool:
    """Whether the last `days`, from the `first` on, are stray. Else trading has started again."""
    since, day = int(days[first - 1]), int(days[first])
    line = int(np.argmax(lines.used & (lines.day == day)))
    there, active = (
        counts[:, first:].any(axis=1),
        counts[:, max(0, first - WEEK) : first].any(axis=1),
    )
    own = lines.used & (lines.store == lines.store[line])
    listed, sold = (pd.unique(lines.day[rows]) for rows in (own, own & (lines.amount > 0)))
    if day - since >= MISTYPED_YEAR:
        doubt = "comes about a year or more after all other sales"
    elif np.isin(np.arange(since, day), listed).mean() > LISTED_BREAK:  # with zeros, as a closure
        return False
    elif 2 * there.sum() <= active.sum():
        return not _trades_again(lines, own, day)
    elif sold.min() < (swapped := _swapped(day)) <= since + 1 and swapped not in sold:
        doubt = f"may be {day_text(swapped)} with day and month swapped"
    else:
        last_year = sold[np.abs(sold - (since + day) / 2 + YEAR) < (day - since) / 4]
        yearly = sold.min() < since - YEAR and not last_year.size
        if there.sum() > 1 or counts[:, first:].sum() > FEW_ROWS or yearly:
            return False
        doubt = f"comes {day - since} days after all other sales"
    raise Doubt(
        f"{lines.place(line)}: {day_text(day)} {doubt}. Correct the date if it is mistyped.",
        *({"end": day_text(end)} for end in (since, days[-1])),
    )


def _swapped(day: int) -> int:
    """The day with its month and its day of the month exchanged, if there is one."""
    year, month, of_month = day_text(day).split("-")
    with suppress(ValueError):
        return int(np.datetime64(f"{year}-{of_month}-{month}").astype(int))
    return day


def _leave_out(lines: Lines, rows: np.ndarray, reason: Reason, why: str) -> None:
    set_aside(lines.reason, rows, reason)
    found = np.flatnonzero(rows)
    listed = [
        f"{lines.place(n)} ({day_text(lines.day[n])}, {lines.amount[n]:,.2f})"
        for n in found[:LISTED_ROWS]
    ]
    more = f"; and {len(found) - len(listed):,} more" if found[len(listed) :].size else ""
    lines.notes.append(f"{why}: {'; '.join(listed)}{more}.")
