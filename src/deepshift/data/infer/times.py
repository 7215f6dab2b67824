"""Which columns say when a sale was made, and when the trading day starts."""

import re
from collections.abc import Callable, Collection

import numpy as np
import pandas as pd

from deepshift.data import vocabulary
from deepshift.errors import Doubt, UserError
from deepshift.tables import names
from deepshift.tables.cells import is_blank, matching
from deepshift.tables.timestamps import (
    PROBED,
    Stamps,
    has_times,
    in_any_order,
    probe_dates,
    read_clock,
)

MOST, NEARLY_ALL = 0.5, 0.9  # shares of a column's cells
FEWEST_TIMES = 8  # distinct ones in an unnamed column of sales' times; opening hours have fewer
USUAL_START, LATEST_START, LONGEST_MEAL = 4, 9, 4  # hours
QUIET = 0.02  # an hour with less than this share of the busiest hour's rows is no trading hour
STRAY_SALES = 5  # nor is one with no more than these
_PERIOD = r"(19|20)\d\d[-/ ]?[wqm]\d\d?|(19|20)\d\d[-/]\d\d?|(\pL{3,9}\.?|\d\d?)[-/ ](19|20)\d\d"
_CLOCK_LIKE = r"\d\d?[:h]\d\d.{0,22}"


def find_time(
    head: pd.DataFrame, date_format: str | None, besides: Collection[str] = ()
) -> list[str]:
    """A timestamp or date column, `[date, time]` or `[year, month, day]`, from some rows."""
    usable = [
        name
        for name in head
        if name not in besides
        and not re.search(vocabulary.NOT_SALE_TIME, names.words(name))
        and not _is_id(name)
    ]
    dated = _dated(head, usable, date_format, lambda _: False)
    if not dated:
        parts = [names.named(head, part) for part in vocabulary.DATE_PARTS]
        if all(parts):
            return [found[0] for found in parts]
        varying = [name for name in head if name not in besides and head[name].nunique() > 1]
        dated = _dated(head, varying, date_format, lambda name: _counts_days(head[name]))
    if not dated:
        periods = [name for name in head if matching(head[name], _PERIOD).mean() > MOST]
        raise UserError(
            f'column "{periods[0]}" holds months or weeks. Forecasts are by the day, and need '
            "daily sales: export days, orders or sales lines."
            if periods
            else "no column holds dates. Name one with --data.time, and its spelling with "
            f"--data.date_format if that is unusual. The columns are: {', '.join(head)}."
        )
    timed = [name for name, stamps in dated.items() if has_times(stamps.written)]
    clocks = [name for name in usable if name not in dated and _is_clock(head[name])]
    options = []
    for date in _best(head, list(dated), timed):
        if date in timed:
            options.append([date])
        elif own := [n for n in clocks if _is_named_clock(n) or head[date].duplicated().any()]:
            options += [[date, clock] for clock in _best(head, own, own)]
        else:  # a timestamp of the same days also tells the shift
            own = [name for name in timed if _agree(head[date], head[name], date_format)]
            options += [[name] for name in _best(head, own, timed) or [date]]
    if options[1:] and all(own[0] in timed for own in options):  # an order opens before it closes
        stamps = np.array([in_any_order(head[own[0]], date_format).written for own in options])
        first = [
            own for own, at in zip(options, stamps, strict=True) if _is_just_before(at, stamps)
        ]
        options = first[:1] or options
    if len(options) > 1:
        doubt = f"the time of a sale could be in any of: {', '.join(map(' + '.join, options))}."
        raise Doubt(doubt, *({"time": option} for option in options))
    return options[0]


def find_day_start(local: np.ndarray) -> str:
    """04:00, unless that is a trading hour. Then the day starts in the nightly gap."""
    counts = np.bincount(local.view(np.int64) // 60 % 24, minlength=24)
    quiet = np.flatnonzero(counts <= max(STRAY_SALES, QUIET * counts.max()))
    start = USUAL_START
    if has_times(local) and quiet.size and not {USUAL_START - 1, USUAL_START} & set(quiet):
        opens = (quiet[((USUAL_START - quiet) % 24).argmin()] + 1) % 24
        start = opens if opens < USUAL_START else quiet.min()
    return f"{start if start <= LATEST_START else USUAL_START:02}:00"


def _dated(
    head: pd.DataFrame, columns: list[str], date_format: str | None, bare: Callable[[str], bool]
) -> dict[str, Stamps]:
    """The columns of dates. `bare` says of a column whether its plain numbers may be dates."""
    probed = {name: probe_dates(head[name], date_format, bare(name)) for name in columns}
    return {name: stamps for name, stamps in probed.items() if stamps is not None}


def _is_id(name: str) -> bool:
    """20320607 may be a store's number, unless the header is such as Date key."""
    return names.called(name, r".* (id|no|number|code)") and not re.search(
        names.DATE_WORD, names.words(name)
    )


def _counts_days(column: pd.Series) -> bool:
    """Whether numbers run in order, as serial dates do and amounts do not, and are no ids."""
    if names.named([str(column.name)], rf"{vocabulary.ORDER}|.*\b(id|no|number)|index"):
        return False
    steps = pd.to_numeric(column, errors="coerce").dropna().astype(float).diff().dropna()
    return steps[2:].size > 0 and max((steps >= 0).mean(), (steps <= 0).mean()) > NEARLY_ALL


def _is_named_clock(name: str) -> bool:
    """Not Open, which may be the day's opening hour."""
    ranked = 0 < names.rank(name, vocabulary.TIME_RANKS) < len(vocabulary.TIME_RANKS) - 2
    return bool(ranked and re.search(vocabulary.CLOCK, names.words(name)))


def _is_clock(column: pd.Series) -> bool:
    cells = column[~is_blank(column)].head(PROBED)
    if cells.empty or cells.dtype.kind == "b":
        return False
    if _is_named_clock(str(column.name)):
        return bool(np.isnan(read_clock(cells)).mean() < MOST)
    varied = cells.nunique() > min(FEWEST_TIMES, len(cells) / 2)
    return bool(varied and matching(cells, _CLOCK_LIKE).mean() > MOST)


def _best(head: pd.DataFrame, candidates: list[str], timed: list[str]) -> list[str]:
    """Those with the fewest gaps, then the plainest name. Copies count once."""

    def merit(name: str) -> tuple:
        gaps = round(is_blank(head[name]).mean(), 2)
        rank = min(names.rank(name, vocabulary.TIME_RANKS), len(vocabulary.TIME_RANKS) - 1)
        return gaps, rank, name not in timed, "utc" in names.words(name)

    merits = {name: merit(name) for name in candidates}
    best = [name for name in candidates if merits[name] == min(merits.values())]
    return best[:1] + [name for name in best[1:] if not head[name].equals(head[best[0]])]


def _is_just_before(one: np.ndarray, others: np.ndarray) -> bool:
    later = (others - one) / np.timedelta64(1, "h")
    return bool(((later >= 0) & (later < LONGEST_MEAL)).all(axis=0).mean() > NEARLY_ALL)


def _agree(dates: pd.Series, stamps: pd.Series, date_format: str | None) -> bool:
    one, other = (in_any_order(column, date_format).written for column in (dates, stamps))
    return bool((np.abs(one - other) < np.timedelta64(2, "D")).mean() > NEARLY_ALL)
