"""What each column holds, worked out once from rows drawn from the whole file."""

import re
from collections.abc import Sequence
from copy import copy
from functools import cached_property

import numpy as np
import pandas as pd

from deepshift.data import headers, vocabulary
from deepshift.data.apply.marks import rows_with
from deepshift.data.apply.roles import named_rows
from deepshift.data.infer.sums import WHOLE_UNITS
from deepshift.data.settings import DataSettings, Names
from deepshift.tables import names
from deepshift.tables.cells import cells_at, combined, distinct, is_blank, labels, matching, spread
from deepshift.tables.dates import AmbiguousDates
from deepshift.tables.numbers import parse_numbers
from deepshift.tables.table import Table
from deepshift.tables.timestamps import DAY, has_times
from deepshift.tables.typed import is_numeric

ROWS, FEWEST_DAYS = 20_000, 8  # a longer table is judged on whole days, spread from first to last
DOMINANT, RARE_ROWS = 0.9, 200  # where one cell fills this share of a column, others are sought out
TYPED_ON = 500  # cells that show whether a column is of numbers
SERIAL_LENGTH = 10  # distinct numbers, from which a run of them is no quantity
RISING = 0.5  # the correlation with time, from which they are numbers of tickets
WEEKS = 53  # in a year; a daily column of smaller numbers may be of the calendar
QUARTER_HOUR = 15  # minutes: the shortest period that tills give totals for
IN_CENTS = 0.02  # the share of a column's numbers that end in an odd cent, if it is of money


class Profile:
    """`cells` has the rows that were drawn. They are the same whatever the order of the file."""

    def __init__(self, table: Table, settings: DataSettings, file: np.ndarray) -> None:
        """`file` numbers the export that each row came from."""
        self.table, self.decimal = table, settings.decimal or table.decimal
        self.time = names.find_columns(settings.time, table.names)
        try:
            self.stamps = table.stamps(self.time, settings.date_format)
        except AmbiguousDates:  # either order shows the table's shape
            self.stamps = table.stamps(self.time, "%d/%m/%Y")
        written = self.stamps.written
        self.live = ~np.isnat(written) & ~rows_with(
            table, named_rows(settings, "exclude", table.names)
        )
        self.timed, self.moments = has_times(written), written.view(np.int64)
        days = self._whole_days()
        self.rows = np.union1d(days, self._rare_rows()) if len(days) < self.live.sum() else days
        self.whole = np.isin(self.rows, days, kind="sort")  # the rows whose whole day was drawn
        self.moment, self.file = self.moments[self.rows], file[self.rows]
        self.day = self.moment // DAY
        self.cells = pd.DataFrame({n: _used(cells_at(table[n], self.rows)) for n in table.names})
        self.store = np.zeros(len(self.rows), int)  # a number for each row's, once it is known
        self._numbers: dict[str, np.ndarray] = {}

    @classmethod
    def of(cls, table: Table, settings: DataSettings, file: np.ndarray) -> "Profile":
        """Readings that are weighed share a profile."""
        key = repr((settings.time, settings.date_format, settings.decimal, settings.exclude))
        return table.once(key, lambda: cls(table, settings, file))

    def with_stores(self, series: Names) -> "Profile":
        own = copy(self)
        own.store = combined(
            0 * self.store, *map(self.codes, names.present_columns(series, self.table.names))
        )
        return own

    @cached_property
    def roles(self) -> dict[str, str]:
        """For each column of numbers, what its header and its cells allow it to be."""
        roles = {name: self._role(name) for name in self.table.names if name not in self.time}
        found = {name: role for name, role in roles.items() if role}
        # Sales net of tax, however that is spelled, are far more than any tax.
        top = max((self.size(n).sum() for n in found if found[n] == "figure"), default=np.inf)
        taxes = names.named(
            (n for n in found if found[n] == "tax"), vocabulary.SALES_WORD, ".*total.*"
        )
        return found | {name: "figure" for name in taxes if 2 * self.size(name).sum() > top}

    @cached_property
    def of_receipts(self) -> bool:
        """Whether rows are timed to the minute, as sales are and totals of hours are not."""
        return self.timed and bool((self.moment % QUARTER_HOUR).any())

    @property
    def foreign(self) -> bool:
        """Whether no header says plainly what its money is, so that the others say little too."""
        said = names.named(self.having(list(self.roles), "part"), vocabulary.SALES_WORD)
        return not self.having(list(self.roles), "figure", *["price"] * (not said))

    @property
    def unknown_language(self) -> bool:
        """Whether even the date's header is no plain one."""
        return not names.called(self.time[0], *vocabulary.TIME_RANKS[:-1])

    def having(self, among: Sequence[str], *roles: str) -> list[str]:
        return [name for name in among if self.roles.get(name) in roles]

    def numbers(self, name: str) -> np.ndarray:
        if name not in self._numbers:
            self._numbers[name] = parse_numbers(self.cells[name], None, self.decimal, strict=False)
        return self._numbers[name]

    def size(self, *columns: str) -> np.ndarray:
        """The sum of the columns, without their signs."""
        sizes = (np.abs(np.nan_to_num(self.numbers(name))) for name in columns)
        return sum(sizes, np.zeros(len(self.rows)))

    def codes(self, name: str) -> np.ndarray:
        """A number for each row, which rows with the same cell share."""
        return distinct(self.cells[name])[0]

    def values(self, name: str) -> pd.Series:
        """The column's distinct names, without the empty one."""
        found = labels(self.cells[name]).categories
        return pd.Series(found[found != ""], name=name)

    def is_money(self, name: str) -> bool:
        """Whether its numbers have cents, as measurements and counts do not, or a currency sign."""
        cents = np.round(100 * self.size(name)[self.size(name) > 0], 4)
        odd = cents.size and not (cents % 1).any() and (cents % 10 > 0).mean() > IN_CENTS
        written = r".*\p{Sc}.*" + r"|.*\d[.,]\d0" * bool(self.table.separator)
        return bool(odd or matching(self.cells[name].head(TYPED_ON), written).any())

    def _role(self, name: str) -> str | None:
        column, role = self.cells[name], headers.role_of(name)
        if not is_numeric(spread(column[~is_blank(column)], TYPED_ON)):
            # Under a plain name such as Net Sales, bad cells must be reported, not passed over.
            plain = role in ("figure", "price") and headers.is_only_price_or_figure(name)
            return role if plain and matching(column, r".*\d.*").any() else None
        if self.of_receipts and names.called(name, "delivery"):
            return "tip"  # an order's charge for it, and not a day's sales by that channel
        if role == "price" and not self._lists_things_sold:
            return "other"  # such as the day's price of fuel, or the store in Price Street
        return role if (self.size(name) % 1).any() else self._of_whole_numbers(name, role)

    def _of_whole_numbers(self, name: str, role: str) -> str:
        size = self.size(name)
        if (
            role != "figure"
            and names.called(name, vocabulary.ID)
            and not self._is_daily_figure(size)
        ):
            return "id"
        if re.search(rf"\b({vocabulary.COUNTED})\b", names.words(name)):
            return "count" if role in ("count", "unknown", "part") else "other"
        if size.max() == 1 and role not in ("figure", "price", "count"):
            return "other"  # a flag
        if self.is_money(name):
            return role
        plain = headers.is_only_its_role(name) or names.called(name, vocabulary.RATE)
        if role == "tax" and 0 < size.max() < WHOLE_UNITS and not plain:
            return "unknown"  # GST_CT counts guests
        return "id" if role == "unknown" and self._is_serial(size) else role

    @cached_property
    def _lists_things_sold(self) -> bool:
        signs = (vocabulary.ITEM, vocabulary.ORDER, vocabulary.HOW_MANY, *vocabulary.QUANTITY_RANKS)
        columns = [name for name in self.table.names if headers.role_of(name) != "figure"]
        return self.timed or bool(
            names.named(columns, *signs) + names.named(self.table.names, "amount")
        )

    def _is_daily_figure(self, size: np.ndarray) -> bool:
        """Whether it has one number a day, and not in order, as the store Boise ID has."""
        alone = (
            len(np.unique(self.day)) == len(size) > SERIAL_LENGTH and not self._lists_things_sold
        )
        return (
            alone
            and 2 * len(np.unique(size)) > len(size)
            and np.median(size) > WEEKS
            and not _rises(size, self.day)
        )

    def _is_serial(self, size: np.ndarray) -> bool:
        """Whether the numbers run on without gaps, as those of tickets do, and amounts do not."""
        steps = np.diff(np.unique(size))
        unbroken = self.timed and len(steps) > SERIAL_LENGTH and (steps == 1).mean() > DOMINANT
        return bool(unbroken) and (_rises(size, self.moment) or _rises(size, self.moment % DAY))

    def _whole_days(self) -> np.ndarray:
        count = self.live.sum()
        if count <= ROWS:
            return np.flatnonzero(self.live)
        day = (self.moments // DAY).astype(np.int32)
        days = np.sort(pd.unique(day[self.live]))
        chosen = np.linspace(0, len(days) - 1, max(FEWEST_DAYS, len(days) * ROWS // count))
        return np.flatnonzero(pd.Index(day).isin(days[chosen.astype(int)]) & self.live)

    def _rare_rows(self) -> np.ndarray:
        """Rows with a column's uncommon cells, such as tips that start late, wherever they are."""
        found = [np.zeros(0, int)]
        for name in self.table.names:
            shares = spread(self.table[name], ROWS).value_counts(normalize=True, dropna=False)
            if shares.iloc[0] > DOMINANT:
                rows = np.flatnonzero(~self.table[name].isin(shares.index[:1]) & self.live)
                found.append(rows[:: 1 + len(rows) // RARE_ROWS])
        return np.concatenate(found)


def _used(column: pd.Series) -> pd.Series:
    """Text as categories, so that only its distinct cells are ever parsed."""
    if column.dtype.kind == "O":
        column = column.astype("category").cat.remove_unused_categories()
    return column.reset_index(drop=True)


def _rises(numbers: np.ndarray, time: np.ndarray) -> bool:
    return bool(np.ptp(numbers) and np.ptp(time) and np.corrcoef(numbers, time)[0, 1] > RISING)
