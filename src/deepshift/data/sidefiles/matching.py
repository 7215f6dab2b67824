"""Files that go with the sales, and matching their rows to the series."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from deepshift.data.days.tradingday import NO_DAY
from deepshift.data.till.columns import find_time, store_candidates
from deepshift.errors import UserError
from deepshift.settings import paths_of
from deepshift.tables import names
from deepshift.tables.cells import is_blank, label_key, labels, matching, refuse_cells
from deepshift.tables.dates import DATE_LIKE, AmbiguousDates
from deepshift.tables.numbers import numeric_share
from deepshift.tables.sources import find_sources
from deepshift.tables.table import open_tables
from deepshift.tables.timestamps import read_stamps

_EVERY = ("", "*", "all", "all stores")
_FIRST = "(start|from|first|begin)( date| day)?|date from"
_LAST = "(end|to|until|last)( date| day)?|date to"


@dataclass(frozen=True)
class SideFile:
    name: str
    cells: pd.DataFrame
    decimal: str | None

    @classmethod
    def open(cls, path: Any) -> Self:
        table, *others = open_tables(find_sources(paths_of(path)))
        if others:
            raise UserError(f"{path} holds several tables. Give one.")
        cells = table.read(table.names)
        filled = ~np.all([is_blank(cells[name]) for name in cells], axis=0)
        return cls(table.name, cells[filled], table.decimal)

    def days(self, column: str, date_format: str | None) -> np.ndarray:
        """Days since 1970, or NO_DAY. The sales' `date_format` settles any doubt."""
        cells = self.cells[column]
        try:
            written = read_stamps(cells).written
        except AmbiguousDates:
            if not date_format or date_format.startswith("%Y") or "%b" in date_format:
                raise AmbiguousDates(
                    f'column "{column}": its dates could have the day or the month first. '
                    "Write them like 2024-03-31."
                ) from None
            written = read_stamps(cells, date_format).written
        unread = np.isnat(written)
        refuse_cells(
            cells, unread & matching(cells, rf"\d.*|{DATE_LIKE}"), "is not a date. Correct it."
        )
        return np.where(unread, NO_DAY, written.astype("datetime64[D]").view(np.int64))

    def span_columns(self, date_format: str | None, besides: list[str]) -> list[str]:
        """The column of each row's first day, and that of its last if there is one."""
        last = names.named(self.cells, _LAST)[:1]
        first = names.best_named(self.cells, [_FIRST, "date"])
        return (first or find_time(self.cells, date_format, besides + last))[:1] + last

    def spans(self, columns: list[str], date_format: str | None) -> tuple[np.ndarray, np.ndarray]:
        """Each row's first and last day, from the `span_columns`. Without an end it is one day."""
        starts, ends = (self.days(columns[n], date_format) for n in (0, -1))
        ends = np.where(ends == NO_DAY, starts, ends)
        complaint = "is after the row's end. Correct one of them."
        refuse_cells(self.cells[columns[0]], ends < starts, complaint)
        return starts, ends

    def key_columns(self, keys: pd.DataFrame) -> dict[str, str]:
        """For each of the series columns that this file has, its name here."""
        columns = list(self.cells)
        found = {key: name for key in keys if (name := names.match_column(key, columns))}
        store = [key for key in keys if key != "shift"][:1]
        if found.keys() - {"shift"}:
            return found
        naming = [name for name in columns if store and self._names_stores(name, keys[store[0]])]
        if candidates := naming or store_candidates(columns):
            if store:
                found[store[0]] = max(
                    candidates, key=lambda name: self._shared(name, keys[store[0]])
                )
            elif len(set(_keyed(self.cells[candidates[0]])) - set(_EVERY)) > 1:
                raise UserError(
                    f'it names several stores in "{candidates[0]}", but the sales are one series. '
                    "Name their store column with --data.series."
                )
        return found

    def match(self, keys: pd.DataFrame, columns: dict[str, str]) -> pd.DataFrame:
        """Pairs of `row` and `series` positions. An empty key means all; those come first."""
        here = pd.DataFrame(
            {key: _keyed(self.cells[name]) for key, name in columns.items()}, range(len(self.cells))
        )
        there = pd.DataFrame({key: _keyed(keys[key]) for key in columns}, range(len(keys)))
        named = ~here.isin(_EVERY).to_numpy(bool)
        here.columns = there.columns = [f"key {n}" for n in range(len(columns))]
        pairs = [pd.DataFrame(columns=["row", "series", "named"], dtype=np.int32)]
        for pattern in sorted({tuple(row) for row in named}, key=sum):
            rows = here[(named == pattern).all(axis=1)].reset_index(names="row")
            on = list(here.columns[list(pattern)]) if pattern else []
            joined = rows.merge(
                there.reset_index(names="series"), "inner" if on else "cross", on or None
            )
            pairs.append(joined[["row", "series"]].assign(named=sum(pattern)).astype(np.int32))
        return pd.concat(pairs, ignore_index=True)

    def _names_stores(self, name: str, stores: pd.Series) -> bool:
        """Whether most of a column's cells are stores. Numbers might be so by chance."""
        cells = self.cells[name].head(1000)
        named = set(_keyed(cells)) - set(_EVERY)
        return numeric_share(cells) < 0.5 and 2 * len(named & set(_keyed(stores))) > len(named)

    def _shared(self, name: str, stores: pd.Series) -> int:
        return len(set(_keyed(self.cells[name])) & set(_keyed(stores)))


def _keyed(column: pd.Series) -> np.ndarray:
    found = labels(column)
    return np.array([label_key(label) for label in found.categories], object)[found.codes]
