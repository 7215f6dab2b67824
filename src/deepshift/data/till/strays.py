"""Rows that are no day's regular trading: far ahead, before opening, or a whole month's total."""

from contextlib import suppress

import numpy as np
import pandas as pd

from deepshift.data.till.ledger import Reason, set_aside
from deepshift.data.till.lines import Lines
from deepshift.data.till.tradingday import day_text
from deepshift.errors import UserError

WELL_PAST = 7  # days after the other sales, from which a day or two more are suspect
MISTYPED_YEAR = 330  # likewise
MOST_DAYS = 14  # with stray rows
FEW_ROWS = 5
_RECENT = 100  # trading days that show what is usual


def drop_strays(lines: Lines, end: int | None) -> None:
    """A few rows past the end of regular trading are left out, or refused if they may be real.

    With the `end` set to the last sale, the user has said that it is one.
    """
    sold = lines.used & (lines.amount > 0)
    days = np.sort(pd.unique(lines.day[sold]))[-_RECENT:]
    if len(days) < 4 or (end is not None and end <= days[-1]):
        return
    rows = np.flatnonzero(sold & (lines.day >= days[0]))
    cell = lines.store[rows].astype(np.int64) * len(days) + np.searchsorted(days, lines.day[rows])
    counts = np.bincount(cell, minlength=len(lines.stores) * len(days)).reshape(-1, len(days))
    usual = pd.DataFrame(counts).where(counts > 0).median(axis="columns").fillna(0).to_numpy()
    fullness = counts.sum(axis=0) / (usual @ (counts > 0))  # of the stores that have any row
    gaps = np.diff(days, prepend=days[0])
    usual_gap = np.quantile(gaps[1:], 0.85, method="lower")

    kept = len(days)
    while kept > max(2, len(days) - MOST_DAYS):
        last = kept - 1
        apart = gaps[last] > usual_gap
        thin = fullness[last] < (0.25 if apart and counts[:, last].sum() <= FEW_ROWS else 0.05)
        # The first thin day after the last full one is merely cut short.
        if thin and gaps[last] < MISTYPED_YEAR and (apart or fullness[last - 1] < 0.05):
            kept = last
            continue
        far = [n for n in (last, last - 1) if gaps[n] >= max(WELL_PAST, 2 * usual_gap + 1)]
        if not far or not _is_stray(lines, days[:kept], counts[:, :kept], far[0]):
            break
        kept = far[0]
    if kept < len(days):
        stray = lines.used & (lines.day >= days[kept])
        _leave_out(
            lines,
            stray,
            Reason.STRAY,
            f"Regular trading ends on {day_text(days[kept - 1])}. These later rows are left out",
        )


def drop_period_totals(lines: Lines) -> None:
    """Among daily totals, a lone figure as large as all the empty days beside it would come to."""
    sold = np.flatnonzero(lines.used & (lines.amount > 0))
    if not _has_week_of_silence(lines.store[sold], lines.day[sold]):
        return
    days = pd.Series(lines.amount[sold]).groupby([lines.store[sold], lines.day[sold]]).sum()
    store, day = (days.index.get_level_values(level).to_numpy() for level in (0, 1))
    steps = np.where(np.diff(store) == 0, np.diff(day), np.inf)
    before, after = np.append(np.inf, steps), np.append(steps, np.inf)
    daily = days.where(np.minimum(before, after) <= 2).groupby(level=0)
    times = (days / daily.transform("median")).where(daily.transform("count") >= 5).to_numpy()
    dates = pd.to_datetime(day, unit="D")
    monthly = (dates.is_month_start & (after >= 28)) | (dates.is_month_end & (before >= 28))
    weekly = (np.minimum(before, after) == 7) & (times > 3.5)
    lumps = days.index[(monthly & (times > 10)) | weekly]
    if len(lumps):
        rows = lines.used & pd.MultiIndex.from_arrays([lines.store, lines.day]).isin(lumps)
        _leave_out(
            lines,
            rows,
            Reason.PERIOD,
            "These rows are totals of a week or a month among single days, and are left out",
        )


def drop_before_opening(lines: Lines) -> None:
    """A store's history starts at its first sale, however many zeros a report lists before it."""
    sold = lines.used & (lines.amount > 0)
    firsts = pd.Series(lines.day[sold]).groupby(lines.store[sold]).min()
    first = firsts.reindex(range(len(lines.stores))).to_numpy(float)[lines.store]
    set_aside(lines.reason, (lines.day < first) & (lines.amount == 0), Reason.NO_SALE)


def _has_week_of_silence(store: np.ndarray, day: np.ndarray) -> bool:
    steps = np.diff(np.sort(store.astype(np.int64) * 2**32 + day))
    return bool(((steps >= 7) & (steps < 2**31)).any())


def _is_stray(lines: Lines, days: np.ndarray, counts: np.ndarray, first: int) -> bool:
    """Whether the last `days`, from the `first` on, are stray. Else trading has started again."""
    since, day = int(days[first - 1]), int(days[first])
    line = int(np.argmax(lines.used & (lines.day == day)))
    there, active = counts[:, first:].any(axis=1), counts[:, max(0, first - 7) : first].any(axis=1)
    own = lines.used & (lines.store == lines.store[line])
    listed, sold = (pd.unique(lines.day[rows]) for rows in (own, own & (lines.amount > 0)))
    if day - since >= MISTYPED_YEAR:
        doubt = "comes about a year or more after all other sales"
    elif np.isin(np.arange(since, day), listed).mean() > 0.7:  # with zeros, as a closure
        return False
    elif 2 * there.sum() <= active.sum():
        return True
    elif sold.min() < (swapped := _swapped(day)) <= since + 1 and swapped not in sold:
        doubt = f"may be {day_text(swapped)} with day and month swapped"
    else:
        last_year = sold[np.abs(sold - (since + day) / 2 + 365) < (day - since) / 4]
        yearly = sold.min() < since - 365 and not last_year.size
        if there.sum() > 1 or counts[:, first:].sum() > FEW_ROWS or yearly:
            return False
        doubt = f"comes {day - since} days after all other sales"
    raise UserError(
        f"{lines.place(line)}: {day_text(day)} {doubt}. Correct the date if it is mistyped. Add "
        f"--data.end {day_text(since)} to leave it out, or "
        f"--data.end {day_text(days[-1])} to keep it."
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
        f"{lines.place(n)} ({day_text(lines.day[n])}, {lines.amount[n]:,.2f})" for n in found[:10]
    ]
    more = f"; and {len(found) - 10:,} more" if len(found) > 10 else ""
    lines.notes.append(f"{why}: {'; '.join(listed)}{more}.")
