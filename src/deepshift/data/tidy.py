"""A short cut for serving: one store's tidy daily totals as a Panel, in a millisecond or two.

The reader takes tens of milliseconds to look for voids, totals, strays and repeats. A frame comes
this way only if it plainly has none of those; at any doubt the answer is None, and the reader's.
"""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from deepshift.data.days.closures import usually_closed
from deepshift.data.days.panel import Covariate, Panel, Status
from deepshift.data.till import strays
from deepshift.data.till.columns import store_candidates
from deepshift.data.till.voids import mark_columns
from deepshift.settings import as_list
from deepshift.tables.cells import labels
from deepshift.tables.ids import integer_columns, may_be_integers

FOLLOWED = {"time", "value", "series", "known", "past", "country", "kind", "date_format"}
HARMLESS = {"path", "decimal", "sheet", "encoding", "day_start", "end", "overlap"}  # for a frame
FEWEST_DAYS, MOST_DAYS = 28, 366 * 30
LUMP, SLIP = 2.5, 100  # times the median: perhaps a week's total, and perhaps a mistake


def tidy_panel(frame: pd.DataFrame, settings: Mapping[str, Any]) -> Panel | None:
    """`settings` are those that a run stored."""
    time, value, series, known, past = (
        as_list(settings.get(name)) for name in ("time", "value", "series", "known", "past")
    )
    others = (own for name, own in settings.items() if name not in FOLLOWED | HARMLESS)
    named, columns = [*time, *value, *series, *known, *past], list(frame.columns)
    if (
        any(own and own != "none" for own in others)
        or (settings.get("kind"), len(time), len(value)) != ("totals", 1, 1)
        or not (frame.columns.is_unique and {*named} <= {*columns} and len(frame) >= FEWEST_DAYS)
    ):
        return None
    numbers = {name: frame[name].to_numpy() for name in columns if name not in time + series}
    if any(values.dtype.kind not in "iuf" for values in numbers.values()):
        return None
    if (spare := [str(name) for name in columns if name not in named]) and not _idle(*spare):
        return None
    keys = {name: frame[name].unique() for name in series}
    dates = _dates(frame[time[0]], settings.get("date_format"))
    if dates is None or any(len(own) != 1 or pd.isna(own[0]) for own in keys.values()):
        return None
    day, amount = (dates - dates[0]).astype(int), numbers[value[0]].astype(float)
    if day[-1] > MOST_DAYS or not _regular(day, amount):
        return None
    if any(np.isinf(numbers[name]).any() for name in known + past):
        return None
    row, integer_keys = _keys(tuple((name, own[0]) for name, own in keys.items()))
    if (row.to_numpy() == "").any():
        return None

    def by_day(values: np.ndarray, days: int, dtype: type) -> np.ndarray:
        grid = np.full((1, max(days, day[-1] + 1)), np.nan, dtype)
        grid[0, day] = values
        return grid[:, :days]

    days, start = day[amount > 0][-1] + 1, pd.Timestamp(str(dates[0]))
    sales, country = by_day(amount, days, float), settings.get("country")
    status = np.full(sales.shape, Status.OPEN, np.int8)
    if (empty := np.isnan(sales)).any():
        closed = usually_closed(~empty, pd.date_range(start, periods=days), [country])
        status = np.select([~empty, closed], [Status.OPEN, Status.CLOSED]).astype(np.int8)
    reach = {name: day[~np.isnan(numbers[name])].max(initial=days - 1) + 1 for name in known}
    return Panel(
        row.copy(),
        start,
        sales,
        status,
        (country,),
        known={name: Covariate(by_day(numbers[name], reach[name], np.float32)) for name in known},
        past={name: Covariate(by_day(numbers[name], days, np.float32)) for name in past},
        integer_keys=integer_keys,
    )


def _dates(column: pd.Series, spelling: str | None) -> np.ndarray | None:
    """Whole days, rising."""
    if column.dtype.kind == "O" and spelling in (None, "%Y-%m-%d"):
        column = pd.to_datetime(column, format="%Y-%m-%d", errors="coerce", cache=False)
    stamps = column.to_numpy()
    if stamps.dtype.kind != "M":
        return None
    dates = stamps.astype("M8[D]")
    return dates if (dates == stamps).all() and (dates[1:] > dates[:-1]).all() else None


def _regular(day: np.ndarray, amount: np.ndarray) -> bool:
    """It opens with a sale and trades most days, and no row stands apart in time or size."""
    sold = amount > 0
    if not sold[0] or sold.sum() < FEWEST_DAYS:
        return False
    far, usual = np.diff(day[sold]) >= strays.WELL_PAST, np.median(amount[sold])
    beside = amount[sold][np.append(far, False) | np.append(False, far)]
    lately = far[-strays.MOST_DAYS - 2 :].any() or far.mean() > 0.1
    return not (lately or (beside > LUMP * usual).any() or (np.abs(amount) > SLIP * usual).any())


@lru_cache(64)
def _idle(*columns: str) -> bool:
    """Whether the reader would leave numbers under these headers alone."""
    head = pd.DataFrame(0, [0], columns)
    return not (mark_columns(head, columns) or store_candidates(list(columns)))


@lru_cache(4096)
def _keys(cells: tuple[tuple[str, Any], ...]) -> tuple[pd.DataFrame, tuple[str, ...]]:
    """A Panel's `keys` and `integer_keys`."""
    tidied = {name: labels(pd.Series([cell]))[0] for name, cell in cells}
    row = pd.DataFrame(tidied, range(1)).astype(str)
    numbered = [name for name, cell in cells if may_be_integers(pd.Series([cell]), typed=True)]
    return row, integer_columns(row, numbered)
