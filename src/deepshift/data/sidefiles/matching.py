"""Files that go with the sales, and matching their rows to the series."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from deepshift.data import vocabulary
from deepshift.data.apply.tradingday import NO_DAY
from deepshift.data.headers import store_candidates
from deepshift.data.infer.times import find_time
from deepshift.errors import Doubt, UserError
from deepshift.settings import some, suggestion
from deepshift.tables import names
from deepshift.tables.cells import is_blank, label_key, labels, matching, refuse_cells
from deepshift.tables.dates import DATE_LIKE, AmbiguousDates
from deepshift.tables.header import headed
from deepshift.tables.numbers import parse_numbers
from deepshift.tables.reader import open_tables, unused_notes
from deepshift.tables.settings import FileSettings
from deepshift.tables.timestamps import Stamps, written_times
from deepshift.tables.typed import is_numeric

_EVERY = ("", "*", "all", "all stores", "all day")
_FIRST = "(starts?|from|first|begin|von|du|debut|desde)( date| day)?|date (from|start)"
_LAST = "(ends?|to|until|till|through|thru|last|bis|ende|au|fin|hasta)( date| day)?|date (to|end)"
REMARK = r"notes?|comments?|remarks?|description|details|reason|why|(event )?name|what"


@dataclass(frozen=True)
class SideFile:
    name: str
    cells: pd.DataFrame
    decimal: str | None
    notes: list[str]  # on the sheets and tables that were not read

    @classmethod
    def open(cls, path: Any) -> Self:
        table, *others = open_tables(FileSettings(path))
        if others:
            raise UserError(f"{path} holds several tables. Give one.")
        cells = table.read(table.names)
        filled = ~np.all([is_blank(cells[name]) for name in cells], axis=0)
        return cls(table.name, cells[filled], table.decimal, unused_notes([table]))

    def others(self, understood: Collection[str]) -> list[str]:
        """The columns, beyond those `understood`, that say something. A row's number does not."""
        counted = np.arange(len(self.cells))
        return [
            name
            for name, column in self.cells.items()
            if name not in understood
            and not is_blank(column).all()
            and (headed([name]) or np.ptp(parse_numbers(column, ".", strict=False) - counted) != 0)
        ]

    def require_understood(self, understood: Collection[str], remedy: str) -> None:
        """Refuse any other column, apart from remarks, since it might change what a row means."""
        others = self.others([*understood, *names.named(self.cells, REMARK)])
        if others:
            raise UserError(f'column "{others[0]}" is not understood. {remedy}')

    def stamps(self, time: list[str], date_format: str | None) -> Stamps:
        """From one or more columns. The sales' `date_format` settles any doubt."""
        columns = [self.cells[name] for name in time]
        try:
            stamps = written_times(columns, None)
        except AmbiguousDates:
            if not date_format or date_format.startswith("%Y") or "%b" in date_format:
                raise UserError(
                    f'column "{time[0]}": its dates could have the day or the month first. '
                    "Write them like 2024-03-31."
                ) from None
            stamps = written_times(columns, date_format)
        cells = self.cells[time[0]]
        mistyped = np.isnat(stamps.written) & matching(cells, rf"\d.*|{DATE_LIKE}")
        refuse_cells(cells, mistyped, "is not a date. Correct it.")
        return stamps

    def days(self, column: str, date_format: str | None) -> np.ndarray:
        """Days since 1970, or NO_DAY."""
        written = self.stamps([column], date_format).written
        return np.where(np.isnat(written), NO_DAY, written.astype("datetime64[D]").view(np.int64))

    def time_columns(self, date_format: str | None, besides: Collection[str]) -> list[str]:
        try:
            return find_time(self.cells, date_format, besides)
        except Doubt as doubt:  # no setting decides it for this file
            raise UserError(f"{doubt} Keep one of them.") from None

    def span_columns(self, date_format: str | None, besides: list[str]) -> list[str]:
        """The column of each row's first day, and that of its last if there is one."""
        last = names.named(self.cells, _LAST)[:1]
        first = names.best_named(self.cells, [_FIRST, "date"])
        return (first or self.time_columns(date_format, besides + last))[:1] + last

    def spans(self, columns: list[str], date_format: str | None) -> tuple[np.ndarray, np.ndarray]:
        """Each row's first and last day, from the `span_columns`. Without an end it is one day."""
        starts, ends = (self.days(columns[n], date_format) for n in (0, -1))
        last = self.cells[columns[-1]]
        unread = (starts != NO_DAY) & (ends == NO_DAY) & ~is_blank(last)
        refuse_cells(last, unread, "is not a date. Correct it.")
        ends = np.where(ends == NO_DAY, starts, ends)
        complaint = "is after the row's end. Correct one of them."
        refuse_cells(self.cells[columns[0]], ends < starts, complaint)
        return starts, ends

    def key_columns(self, keys: pd.DataFrame) -> dict[str, str]:
        """For each of the series columns that this file has, its name here."""
        columns = list(self.cells)
        found = {key: name for key in keys if (name := names.match_column(key, columns))}
        store = [key for key in keys if key != "shift"][:1]
        found |= self._shift_column(keys, [n for n in columns if n not in found.values()], found)
        columns = [name for name in columns if name != found.get("shift")]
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

    def require_matched(
        self, rows: np.ndarray, known: pd.DataFrame, columns: dict[str, str]
    ) -> None:
        """Refuse any of `rows` that names a store or shift which is not among those `known`."""
        for key, name in columns.items():
            choices = known[key].dropna().unique()
            unknown = rows & ~np.isin(
                _keyed(self.cells[name]), [*_keyed(pd.Series(choices)), *_EVERY]
            )
            hint = suggestion(self.cells[name].iloc[unknown.argmax()], choices)
            kind = "shift" if key == "shift" else "store"
            complaint = f"is no {kind} in the sales, which have {some(choices)}.{hint}"
            refuse_cells(self.cells[name], unknown, complaint)

    def _shift_column(
        self, keys: pd.DataFrame, free: list[str], found: dict[str, str]
    ) -> dict[str, str]:
        """The column of shifts, by its name or because it holds the sales' shifts or meals."""
        shifts = set(_keyed(keys["shift"])) if "shift" in keys else set()
        for name in [] if "shift" in found else names.named(free, vocabulary.SHIFT) + free:
            said = set(_keyed(self.cells[name].head(1000))) - set(_EVERY)
            meals = len(names.named(said, "|".join(vocabulary.MEALS))) == len(said)
            meant = names.named([name], "shift") or (
                meals and names.named([name], vocabulary.SHIFT)
            )
            if said and shifts and (meant or said <= shifts):
                return {"shift": name}
            if said and meant:
                raise UserError(
                    f'column "{name}" names a shift, but the sales are by the whole day. Leave it '
                    "empty, or read sales that have times of day."
                )
        return {}

    def _names_stores(self, name: str, stores: pd.Series) -> bool:
        """Whether most of a column's cells are stores. Numbers might be so by chance."""
        cells = self.cells[name].head(1000)
        named = set(_keyed(cells)) - set(_EVERY)
        return not is_numeric(cells) and 2 * len(named & set(_keyed(stores))) > len(named)

    def _shared(self, name: str, stores: pd.Series) -> int:
        return len(set(_keyed(self.cells[name])) & set(_keyed(stores)))


def _keyed(column: pd.Series) -> np.ndarray:
    found = labels(column)
    return np.array([label_key(label) for label in found.categories], object)[found.codes]
