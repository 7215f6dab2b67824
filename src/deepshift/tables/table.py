"""A table whose first rows are at hand, and whose columns are read in full, once, on demand."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self, TypeVar

import numpy as np
import pandas as pd

from deepshift.errors import UserError
from deepshift.tables.cells import labels
from deepshift.tables.header import unique_names
from deepshift.tables.numbers import decimal_mark
from deepshift.tables.timestamps import Stamps, written_times

HEAD_ROWS = 5000
MOST_ROWS = 100_000_000
T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Table:
    name: str
    head: pd.DataFrame  # the index holds the row numbers that the user sees
    read: Callable[[list[str]], pd.DataFrame]
    length: int  # as far as is known, to tell the main table of a file from the others
    separator: str | None = None
    title: tuple[str, ...] = ()  # the lines above the header
    groups: tuple[str, ...] = ()  # the cells of the last of them
    unused: tuple[str, ...] = ()  # in words, what else its file or folder holds
    notes: tuple[str, ...] = ()  # on how its cells were laid out anew
    series: str | None = None  # the column of series, if it was made from headers
    shift: str | None = None  # likewise of shifts
    across: str | None = None  # the column whose values became its headers, if they did
    part: str = ""  # what the `sheet` setting calls it, if its file holds several tables
    _columns: dict[str, pd.Series] = field(default_factory=dict, init=False, repr=False)
    _results: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def names(self) -> list[str]:
        return list(self.head.columns)

    def load(self, names: Iterable[str]) -> None:
        """Read those of the columns that are not at hand yet, in one pass over the file."""
        if lacking := [name for name in dict.fromkeys(names) if name not in self._columns]:
            self._columns.update(self.read(lacking).items())

    def __getitem__(self, name: str) -> pd.Series:
        self.load([name])
        return self._columns[name]

    def frame(self, names: list[str]) -> pd.DataFrame:
        self.load(names)
        return pd.DataFrame({name: self._columns[name] for name in names}, copy=False)

    def once(self, key: Hashable, work: Callable[[], T]) -> T:
        """The result of `work` on this table, kept for the next call with that `key`."""
        if key not in self._results:
            self._results[key] = work()
        return self._results[key]

    def labels(self, name: str) -> pd.Categorical:
        return self.once(("labels", name), lambda: labels(self[name]))

    def stamps(self, time: list[str], date_format: str | None) -> Stamps:
        columns = [self[name] for name in time]
        return self.once(
            ("stamps", *time, date_format), lambda: written_times(columns, date_format)
        )

    @cached_property
    def decimal(self) -> str | None:
        """The decimal mark that the table as a whole suggests."""
        marks = {decimal_mark(self.head[name].head(200)) for name in self.names[:40]} - {None}
        return marks.pop() if len(marks) == 1 else "." if self.separator == "," else None

    def holding(self, cells: pd.DataFrame) -> Self:
        """The same table with its cells laid out anew."""
        return replace(self, head=cells.head(HEAD_ROWS), read=lambda names: cells[names])

    def without(self, *unused: str) -> Self:
        return replace(self, unused=(*self.unused, *unused)) if unused else self


def in_memory(name: str, cells: pd.DataFrame) -> Table:
    return Table(name, cells.head(HEAD_ROWS), lambda names: cells[names], len(cells))


def stacked(tables: list[Table]) -> tuple[Table, np.ndarray]:
    """Tables with one header as one, wholly read, and the position of each row's own table."""

    def stack() -> tuple[Table, np.ndarray]:
        for table in tables:
            table.load(first.names)
        counts = [len(table[first.names[0]]) for table in tables]
        own = np.repeat(np.arange(len(tables), dtype=np.int32), counts)
        if len(tables) == 1:
            return first, own
        cells = {
            n: pd.concat([table[n] for table in tables], ignore_index=True) for n in first.names
        }
        return first.holding(pd.DataFrame(cells)), own

    first = tables[0]
    return first.once(tuple(tables), stack)


def frame_table(frame: pd.DataFrame, name: str = "the table") -> Table:
    """A DataFrame as a table. An index that has a name or holds dates counts as a column."""
    if any(frame.index.names) or isinstance(frame.index, pd.DatetimeIndex | pd.PeriodIndex):
        named = [level or "date" for level in frame.index.names]
        frame = frame.rename_axis(named).reset_index(drop=any(level in frame for level in named))
    frame = frame.set_axis(unique_names(list(frame.columns)), axis="columns")
    loose = {name: column.iloc[:100] for name, column in frame.items() if column.dtype == object}
    nested = [name for name in loose if not all(map(pd.api.types.is_hashable, loose[name]))]
    if not (frame.index.is_unique and frame.index.dtype.kind == "i"):
        frame = frame.reset_index(drop=True)
    return in_memory(name, frame.drop(columns=nested) if nested else frame).without(
        *map(column_of_lists, nested)
    )


def column_of_lists(name: str) -> str:
    return f'the column "{name}", whose cells hold lists'


def check_length(name: str, rows: int) -> None:
    if rows > MOST_ROWS:
        raise UserError(f"{name} has over {MOST_ROWS:,} rows. Export a shorter span, or totals.")
