"""The rows of all the files together."""

from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import union_categoricals

from deepshift.data.settings import DataSettings
from deepshift.data.till.export import Export, StoreSettings, read_export
from deepshift.data.till.ledger import Reason
from deepshift.data.till.roles import PREPARED, Roles, find_roles
from deepshift.errors import UserError
from deepshift.tables import names
from deepshift.tables.cells import labels, within
from deepshift.tables.dates import AmbiguousDates
from deepshift.tables.ids import UNNAMED, integer_columns
from deepshift.tables.reader import unused_notes
from deepshift.tables.table import Table


@dataclass(frozen=True)
class Lines:
    """Each array has one entry a row of the files. `reason` changes as rows are set aside."""

    exports: list[Export]
    day: np.ndarray
    minute: np.ndarray | None  # None unless every file has times of day
    amount: np.ndarray
    reason: np.ndarray
    store: np.ndarray  # a position in `stores`
    stores: pd.DataFrame  # the distinct values of the series columns, in order
    service: pd.Categorical | None  # the shift column
    status: pd.Categorical | None
    covariates: pd.DataFrame
    notes: list[str]  # on what was left out, and on what was guessed
    item: np.ndarray | None = None  # a position in `items`
    items: pd.DataFrame | None = None  # the distinct stores and items; `stores` lacks the items

    @property
    def used(self) -> np.ndarray:
        return self.reason == Reason.USED

    @property
    def file(self) -> np.ndarray:
        counts = [len(export.rows) for export in self.exports]
        return np.repeat(np.arange(len(counts), dtype=np.int32), counts)

    def integer_keys(self, keys: pd.DataFrame) -> tuple[str, ...]:
        """The columns of the series' `keys` that every file has as integers."""
        columns = [*self.exports[0].keys, "shift"]
        numbered = np.all([export.numbered for export in self.exports], axis=0)
        return integer_columns(keys, list(compress(columns, numbered)))

    def place(self, line: int) -> str:
        """Where the user will find a line."""
        export = self.exports[self.file[line]]
        return (
            f"{export.name}, row {export.rows[line - np.searchsorted(self.file, self.file[line])]}"
        )


def read_lines(
    tables: list[Table],
    settings: DataSettings,
    covariates: list[str],
    day_start: int,
    stores: StoreSettings | None,
) -> Lines:
    tables = _with_every_term(tables, settings.value)
    # Files with the same columns are read the same way, which the longest of them shows best.
    found: dict[tuple[str, ...], Roles] = {}
    for table in sorted(tables, key=lambda table: (-len(table.names), -len(table.head))):
        if tuple(table.names) not in found:
            with within(table.name):
                found[tuple(table.names)] = find_roles(table, settings, covariates)

    def read(table: Table, settings: DataSettings) -> Export:
        with within(table.name):
            return read_export(table, found[tuple(table.names)], settings, day_start, stores)

    exports, unsettled = {}, {}
    for position, table in enumerate(tables):
        try:
            exports[position] = read(table, settings)
        except UserError as error:
            if not isinstance(error.__cause__, AmbiguousDates):
                raise
            unsettled[position] = error
    # A short export may not show whether day or month comes first, where the others do.
    formats = {
        e.date_format for e in exports.values() if e.date_format and e.date_format[:2] != "%Y"
    }
    for position, doubt in unsettled.items():
        if len(formats) != 1 or "%b" in min(formats):
            raise doubt
        exports[position] = read(tables[position], replace(settings, date_format=min(formats)))
    return _join([exports[position] for position in sorted(exports)])


def _with_every_term(tables: list[Table], value: Any) -> list[Table]:
    """A term of a sum that only some tables have, such as a new tender, is empty in the others."""
    every = [name for table in tables for name in table.names]
    terms = [names.match_column(term, every) for term in str(value).split("+")]
    widened = []
    for table in tables:
        lacking = [term for term in terms if term and not names.match_column(term, table.names)]
        if 0 < len(lacking) < len(terms):
            table = table.holding(table.read(table.names).assign(**dict.fromkeys(lacking, np.nan)))
        widened.append(table)
    return widened


def _join(exports: list[Export]) -> Lines:
    def joined(arrays: list) -> np.ndarray:
        return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)

    def united(columns: list) -> pd.Categorical | None:
        if any(column is None for column in columns):
            return None
        return (
            columns[0].array
            if len(columns) == 1
            else labels(pd.Series(union_categoricals(columns)))
        )

    _require_same_series(exports)
    amount = joined([export.amount for export in exports])
    keys = {
        name: united([export.keys.iloc[:, position] for export in exports])
        for position, name in enumerate(exports[0].keys)
    }
    store, stores = number_stores(keys, len(amount))
    minutes = [export.times.minute for export in exports]
    return Lines(
        exports=exports,
        day=joined([export.times.day for export in exports]),
        minute=None if any(minute is None for minute in minutes) else joined(minutes),
        amount=amount,
        reason=joined([export.reason for export in exports]),
        store=store,
        stores=stores,
        service=united([export.shift for export in exports]),
        status=united([export.status for export in exports]),
        covariates=pd.concat([export.covariates for export in exports], ignore_index=True),
        notes=unused_notes([e.table for e in exports]) + [n for e in exports for n in e.notes],
    )


def _require_same_series(exports: list[Export]) -> None:
    first = exports[0]
    for export in exports:
        if len(export.keys.columns) != len(first.keys.columns):
            one, other = (", ".join(e.keys) or "no column" for e in (first, export))
            raise UserError(
                f"{first.name} tells stores apart by {one}, and {export.name} by {other}. "
                "Add --data.series file for one store a file, or --data.series none."
            )
    for name in first.keys:
        if name in PREPARED:
            raise UserError(f'A series column cannot be called "{name}". Rename it in the file.')


def number_stores(keys: dict, count: int) -> tuple[np.ndarray, pd.DataFrame]:
    """Number the combinations of the series columns, in the order of their labels."""
    store = np.zeros(count, np.int32)
    stores = pd.DataFrame(index=range(1))
    for name, column in keys.items():
        width = len(column.categories)
        store, pairs = pd.factorize(store * np.int64(width) + column.codes, sort=True)
        stores = stores.iloc[pairs // width].reset_index(drop=True)
        stores[name] = [label or UNNAMED for label in column.categories[pairs % width]]
    return store.astype(np.int32), stores
