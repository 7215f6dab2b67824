"""From lines to sales by series and day."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from deepshift.data.apply.ledger import Reason, set_aside
from deepshift.data.apply.lines import Lines
from deepshift.data.apply.roles import MOST_SHIFTS
from deepshift.data.apply.tradingday import day_text
from deepshift.data.days.items import by_store
from deepshift.data.days.panel import Status
from deepshift.data.days.shifts import Shifts, assign_shifts
from deepshift.data.settings import DataSettings
from deepshift.errors import UserError
from deepshift.runs.files import rounded
from deepshift.tables.timestamps import DAY

MOST_YEARS = 40
MOST_CELLS = 50_000_000  # series × days


@dataclass(frozen=True)
class Grid:
    """The series and the days, and where each line falls among them."""

    keys: pd.DataFrame
    store: np.ndarray  # [series]: its position in `Lines.stores`
    bounds: pd.DataFrame  # [series]: the shift's `start` and `end` in minutes, or NaN
    first: int  # days since 1970
    days: int
    series: np.ndarray  # [line]; -1 for a line that is in no series
    shifts: Shifts | None
    items: tuple[str, ...]  # the keys that name menu items

    @property
    def start(self) -> pd.Timestamp:
        return pd.Timestamp(day_text(self.first))

    def sales(self, lines: Lines) -> pd.DataFrame:
        """The lines in use: `series, day, amount`, and `minute` if they have times."""
        used = lines.used
        columns = {
            "series": self.series,
            "day": lines.day - self.first,
            "amount": lines.amount,
            "minute": lines.minute,
        }
        return _rows(columns, used)


def lay_out(
    lines: Lines, kind: str, settings: DataSettings, own_shifts: list[str], day_start: int
) -> Grid:
    first, last = _span(lines, kind, settings)
    set_aside(lines.reason, (lines.day < first) | (lines.day > last), Reason.NO_SALE)
    days = last - first + 1
    owner, owners = lines.store, lines.stores
    if lines.item is not None and lines.items is not None:
        owner, owners = lines.item, lines.items
        whole_days = settings.shifts is None and lines.service is None
        settings = replace(settings, shifts="none") if whole_days else settings
    _check_size(len(pd.unique(owner[lines.used])), days)

    # In a table of totals, an empty row still belongs to its shift: it says that one is missing.
    placed = lines.used
    if kind == "totals" and lines.minute is None:
        placed = np.isin(
            lines.reason, [Reason.USED, Reason.NO_AMOUNT, Reason.NO_SALE, Reason.OUTSIDE]
        )
    columns = {
        name: getattr(lines, name) for name in ("store", "day", "amount", "minute", "service")
    }
    shifts = assign_shifts(_rows(columns, placed), settings.shifts, own_shifts, day_start)
    slot = owner * np.int32(MOST_SHIFTS)
    if shifts:
        slot[placed] += shifts.position
    telling = lines.used & ((lines.amount != 0) | (kind == "totals"))
    slots = np.flatnonzero(np.bincount(slot[placed if lines.status is not None else telling]))
    _check_size(len(slots), days)
    lookup = np.full(len(owners) * MOST_SHIFTS, -1, np.int32)
    lookup[slots] = np.arange(len(slots))
    series = lookup[slot]
    series[~placed] = -1
    set_aside(lines.reason, series < 0, Reason.NO_SALE)

    own, position = np.divmod(slots, MOST_SHIFTS)
    keys = owners.iloc[own].reset_index(drop=True)
    store_of = np.zeros(len(owners), int)
    store_of[owner] = lines.store
    store = store_of[own]
    bounds = pd.DataFrame(np.nan, keys.index, ["start", "end"])
    if shifts:
        if "shift" in keys:
            raise UserError(
                'The series column "shift" has the name of the shifts\' own column. Rename it in '
                "the file, or take it out of --data.series."
            )
        keys["shift"] = [list(shifts.starts[s])[p] for s, p in zip(store, position, strict=True)]
        edges = [
            [day_start, *list(starts.values())[1:], day_start + DAY] for starts in shifts.starts
        ]
        if lines.service is None:
            bounds[:] = [edges[s][p : p + 2] for s, p in zip(store, position, strict=True)]
    items = tuple(name for name in owners if name not in lines.stores)
    return Grid(keys.astype(str), store, bounds, first, days, series, shifts, items)


def add_up(lines: Lines, grid: Grid, kind: str) -> tuple[np.ndarray, np.ndarray]:
    """Sales by [series, day], and whether each series' store traded that day.

    A shift or an item without sales on a trading day is zero. Any other day without a row is NaN.
    """
    sales = grid.sales(lines)
    shape = (len(grid.keys), grid.days)
    cell = sales["series"].to_numpy(np.int64) * grid.days + sales["day"].to_numpy()
    sums = np.bincount(cell, sales["amount"], np.prod(shape)).reshape(shape)
    totals = kind == "totals" and lines.minute is None
    recorded = np.zeros(shape, bool)
    recorded.flat[cell if totals else cell[sales["amount"] != 0]] = True
    traded = by_store(recorded, grid.store)
    sums[~traded] = np.nan
    if totals:
        empty = (lines.reason == Reason.NO_AMOUNT) & (grid.series >= 0)
        empty &= (lines.day >= grid.first) & (lines.day < grid.first + grid.days)
        where = grid.series[empty], lines.day[empty] - grid.first
        sums[where] = np.where(recorded[where], sums[where], np.nan)
    return sums if totals and len(sales) == recorded.sum() else rounded(sums), traded


def stated_status(lines: Lines, grid: Grid) -> np.ndarray:
    """Which days a file that `prepare` wrote calls closed."""
    assert lines.status is not None
    day = lines.day - grid.first
    closed = (lines.status.categories.str.upper() == Status.CLOSED.name)[lines.status.codes]
    closed &= (grid.series >= 0) & (day >= 0) & (day < grid.days)
    found = np.zeros((len(grid.keys), grid.days), bool)
    found[grid.series[closed], day[closed]] = True
    return found


def _rows(columns: dict, rows: np.ndarray) -> pd.DataFrame:
    pick = slice(None) if rows.all() else rows
    return pd.DataFrame({name: c[pick] for name, c in columns.items() if c is not None}, copy=False)


def _span(lines: Lines, kind: str, settings: DataSettings) -> tuple[int, int]:
    """The first and last day. Only a real sale can be the last, and so set the origin."""
    sold = lines.used & (lines.amount > 0)
    if not sold.any():
        within = " between --data.start and --data.end" if settings.start or settings.end else ""
        export = lines.exports[0]
        raise UserError(
            f"{export.name} has no sales{within}: {export.roles.measure} is never above zero."
        )
    days = np.sort(pd.unique(lines.day[sold]))
    first, last = days[0], days[-1]
    if kind == "totals":
        first = lines.day[lines.used].min()
    if lines.status is not None:  # it was prepared, so its days stand
        listed = lines.day[lines.used | (lines.reason == Reason.NO_AMOUNT)]
        first, last = listed.min(), listed.max()
    if last - first <= MOST_YEARS * 365.25:
        return int(first), int(last)
    middle = days[len(days) // 2]
    odd, setting = (last, "end") if last - middle > middle - first else (first, "start")
    raise UserError(
        f"{lines.place(int(np.argmax(lines.day == odd)))}: {day_text(odd)} makes the history "
        f"longer than the limit of {MOST_YEARS} years. Correct the date if it is mistyped, or set "
        f"--data.{setting}."
    )


def _check_size(series: int, days: int) -> None:
    if series * days > MOST_CELLS:
        raise UserError(
            f"{series:,} series over {days:,} days is more than the limit of {MOST_CELLS:,} "
            "series-days. Use fewer series columns or shifts, or a later --data.start."
        )
