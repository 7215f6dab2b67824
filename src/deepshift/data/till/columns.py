"""Which columns say when, where and in which service a sale was made."""

import re
from collections.abc import Callable, Collection, Sequence
from typing import Any

import numpy as np
import pandas as pd

from deepshift.data.till import vocabulary
from deepshift.errors import UserError
from deepshift.settings import as_list
from deepshift.tables import names
from deepshift.tables.cells import is_blank, labels, matching
from deepshift.tables.timestamps import DAY, PROBED, Stamps, in_any_order, probe_dates, read_clock
from deepshift.tables.typed import is_numeric

MOST_SHIFTS = 48
_PERIOD = r"(19|20)\d\d[-/ ]?[wqm]\d\d?|(19|20)\d\d[-/]\d\d?|(\pL{3,9}\.?|\d\d?)[-/ ](19|20)\d\d"
_CLOCK_LIKE = r"\d\d?[:h]\d\d.{0,22}"


def find_time(
    head: pd.DataFrame, date_format: str | None, besides: Collection[str] = ()
) -> list[str]:
    """A timestamp or date column, `[date, time]` or `[year, month, day]`."""
    usable = [
        name
        for name in head
        if name not in besides and not re.search(vocabulary.NOT_SALE_TIME, names.words(name))
    ]
    dated = _dated(head, usable, date_format, lambda _: False)
    if not dated:
        parts = [names.named(head, part) for part in vocabulary.DATE_PARTS]
        if all(parts):
            return [found[0] for found in parts]
        varying = [name for name in head if name not in besides and head[name].nunique() > 1]
        dated = _dated(head, varying, date_format, lambda name: _counts_days(head[name]))
    if not dated:
        periods = [name for name in head if matching(head[name], _PERIOD).mean() > 0.5]
        raise UserError(
            f'column "{periods[0]}" holds months or weeks. Forecasts are by the day, and need '
            "daily sales: export days, orders or sales lines."
            if periods
            else "no column holds dates. Name one with --data.time, and its spelling with "
            f"--data.date_format if that is unusual. The columns are: {', '.join(head)}."
        )
    timed = [name for name, stamps in dated.items() if has_times(stamps.written)]
    best = _best(head, list(dated), timed)
    if best in timed:
        return [best]
    clocks = [name for name in usable if name not in dated and _is_clock(head[name], head[best])]
    if clocks:
        return [best, _best(head, clocks, clocks)]
    # A plain date beside a timestamp of the same days: the timestamp also tells the shift.
    same_days = [name for name in timed if _agree(head[best], head[name], date_format)]
    return [_best(head, same_days, timed)] if same_days else [best]


def has_times(written: np.ndarray) -> bool:
    """Whether the time of day varies. Daily totals are often all stamped 00:00 or 23:59."""
    if len(written) > PROBED and has_times(written[:PROBED]):
        return True
    clock = written[~np.isnat(written)].view(np.int64) % DAY
    return bool(clock.size and clock.min() < clock.max())


def store_candidates(columns: Collection[str]) -> list[str]:
    return names.named(columns, vocabulary.STORE_RANKS[0]) or [
        name for pattern in vocabulary.STORE_RANKS[1:] for name in names.named(columns, pattern)
    ]


def find_store(cells: pd.DataFrame, rows: np.ndarray) -> list[str]:
    """Of these candidates, the column that tells the most stores apart; a name before a number."""
    merits = {}
    for name in cells:
        stores = pd.Series(labels(cells[name])[rows].unique().astype(object))
        stores = stores[stores != ""]
        if len(stores) and not matching(stores, vocabulary.NOT_A_STORE).any():
            merits[name] = len(stores), not is_numeric(stores)
    return [max(merits, key=merits.__getitem__)] if merits else []


def shifts_word(setting: Any) -> str | None:
    """`none` or `hourly`, if the `shifts` setting is one of those words."""
    items = [str(item).lower() for item in as_list(setting)]
    if setting is not None and not items:
        return "none"
    return items[0] if len(items) == 1 and items[0] in ("none", "hourly") else None


def shift_column(setting: Any, columns: Sequence[str]) -> str | None:
    """The column that the `shifts` setting names, if it names one."""
    if setting is None or isinstance(setting, dict) or shifts_word(setting):
        return None
    items = as_list(setting)
    if len(items) == 1 and (
        names.match_column(items[0], columns) or not re.search(r"\d", items[0])
    ):
        return names.find_column(items[0], columns)
    return None


def find_shift(cells: pd.DataFrame, rows: np.ndarray, minutes: np.ndarray | None) -> str | None:
    """Of these candidates, the till's service column: it names meals, or divides up the day."""
    for name in cells:
        services = labels(cells[name])[rows].remove_unused_categories()
        found = pd.Series([label for label in services.categories if label], dtype=object)
        if not 0 < len(found) <= MOST_SHIFTS:
            continue
        meals = len(names.named(found, "|".join(vocabulary.MEALS))) > len(found) / 2
        if meals or (minutes is None and names.named([name], "(shift|day ?part|meal).*")):
            return name
        if minutes is not None and len(found) > 1 and not is_numeric(found):
            counts = hourly_counts(services, minutes[rows])
            by_hour, overall = counts.max(axis=1).sum(), counts.sum(axis=0).max()
            if by_hour - overall > 0.7 * (counts.sum() - overall):  # the hour gives the label away
                return name
    return None


def hourly_counts(services: pd.Categorical, minutes: np.ndarray) -> np.ndarray:
    """Rows by [hour since the trading day's midnight, service]."""
    count = len(services.categories)
    cell = (minutes // 60).astype(np.int32) * count + services.codes
    return np.bincount(cell, minlength=48 * count).reshape(48, count)


def _dated(
    head: pd.DataFrame, columns: list[str], date_format: str | None, bare: Callable[[str], bool]
) -> dict[str, Stamps]:
    """The columns of dates. `bare` says of a column whether its plain numbers may be dates."""
    probed = {name: probe_dates(head[name], date_format, bare(name)) for name in columns}
    return {name: stamps for name, stamps in probed.items() if stamps is not None}


def _counts_days(column: pd.Series) -> bool:
    """Whether numbers run in order, as serial dates do and amounts do not, and are no ids."""
    if names.named([str(column.name)], rf"{vocabulary.ORDER}|.*\b(id|no|number)|index"):
        return False
    steps = pd.to_numeric(column, errors="coerce").dropna().astype(float).diff().dropna()
    return len(steps) > 2 and max((steps >= 0).mean(), (steps <= 0).mean()) > 0.9


def _is_clock(column: pd.Series, dates: pd.Series) -> bool:
    """Whether the column is the time of each sale, and not, say, the day's opening hour."""
    name = str(column.name)
    cells = column[~is_blank(column)]
    if cells.empty or cells.dtype.kind == "b":
        return False
    named = re.search(vocabulary.CLOCK, names.words(name))
    if named and 0 < names.rank(name, vocabulary.TIME_RANKS) < len(vocabulary.TIME_RANKS) - 2:
        return bool(np.isnan(read_clock(cells)).mean() < 0.5)
    varied = cells.nunique() > min(8, len(cells) / 2) and dates.duplicated().any()
    return bool(varied and matching(cells.head(PROBED), _CLOCK_LIKE).mean() > 0.5)


def _best(head: pd.DataFrame, candidates: list[str], timed: list[str]) -> str:
    def merit(name: str) -> tuple[bool, int, bool]:
        sparse = is_blank(head[name]).mean() > 0.5
        return sparse, names.rank(name, vocabulary.TIME_RANKS), name not in timed

    first = min(candidates, key=merit)
    rivals = [name for name in candidates if merit(name) == merit(first)]
    local = [name for name in rivals if "utc" not in names.words(name)] or rivals
    if any(not head[name].equals(head[local[0]]) for name in local):
        raise UserError(
            f"the time of a sale could be in any of: {', '.join(local)}. Choose with --data.time."
        )
    return local[0]


def _agree(dates: pd.Series, stamps: pd.Series, date_format: str | None) -> bool:
    one, other = (in_any_order(column, date_format).written for column in (dates, stamps))
    return bool((np.abs(one - other) < np.timedelta64(2, "D")).mean() > 0.8)
