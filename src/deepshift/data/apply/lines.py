"""The rows of all the files together."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress

import numpy as np
import pandas as pd
from pandas.api.types import union_categoricals

from deepshift.data.apply.export import Export
from deepshift.data.apply.ledger import Reason
from deepshift.data.apply.roles import FILE, PREPARED
from deepshift.errors import Doubt, UserError
from deepshift.tables.cells import labels
from deepshift.tables.ids import UNNAMED, integer_columns
from deepshift.tables.reader import unused_notes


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
    covariates: dict[str, pd.Series]
    notes: list[str]  # on what was left out, and on how the tables were laid out
    item: np.ndarray | None = None  # a position in `items`
    items: pd.DataFrame | None = None  # the distinct stores and items; `stores` lacks the items

    @property
    def used(self) -> np.ndarray:
        return self.reason == Reason.USED

    @cached_property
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


def joined_lines(exports: list[Export]) -> Lines:
    def joined(arrays: list) -> np.ndarray:
        return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)

    def united(columns: list[pd.Categorical]) -> pd.Categorical | None:
        if len(columns) < len(exports):
            return None
        return columns[0] if len(columns) == 1 else labels(pd.Series(union_categoricals(columns)))

    _require_same_series(exports)
    amount, minutes = joined([e.amount for e in exports]), [e.times.minute for e in exports]
    keys = zip(exports[0].keys, *(export.keys.values() for export in exports), strict=True)
    store, stores = number_stores({name: united(own) for name, *own in keys}, len(amount))
    return Lines(
        exports=exports,
        day=joined([export.times.day for export in exports]),
        minute=None if any(minute is None for minute in minutes) else joined(minutes),
        amount=amount,
        reason=joined([export.reason for export in exports]),
        store=store,
        stores=stores,
        service=united([e.table.labels(name) for e in exports for name in e.roles.shift]),
        status=united([e.table.labels(name) for e in exports for name in e.roles.status]),
        covariates={
            name: pd.concat([pd.Series(export.covariates[name]) for export in exports])
            for name in exports[0].covariates
        },
        notes=unused_notes([e.table for e in exports])
        + [n for e in exports for n in e.table.notes],
    )


def with_items(lines: Lines) -> Lines:
    """The lines by their real stores, with the items set apart, if there are any."""
    roles = lines.exports[0].roles
    if not roles.items:
        return lines
    keys = {name: labels(lines.stores[name]) for name in lines.stores}
    store, real = number_stores({name: keys[name] for name in roles.series}, len(lines.stores))
    return replace(
        lines, store=store[lines.store], stores=real, item=lines.store, items=lines.stores
    )


def _require_same_series(exports: list[Export]) -> None:
    first = exports[0]
    for export in exports:
        if len(export.keys) != len(first.keys):
            one, other = (", ".join(e.keys) or "no column" for e in (first, export))
            doubt = f"{first.name} tells stores apart by {one}, and {export.name} by {other}."
            raise Doubt(doubt, {"series": FILE}, {"series": "none"})
    for name in first.keys:
        if name in PREPARED:
            raise UserError(f'A series column cannot be called "{name}". Rename it in the file.')


def number_stores(keys: dict, count: int) -> tuple[np.ndarray, pd.DataFrame]:
    """Number the combinations of the series columns, in the order of their labels."""
    store, stores = np.zeros(count, np.int32), dict[str, np.ndarray]()
    for name, column in keys.items():
        width, found = len(column.categories), column.categories.to_numpy(object)
        if stores:
            store, pairs = pd.factorize(store * np.int64(width) + column.codes, sort=True)
        else:
            store, pairs = column.codes, np.arange(width)
        stores = {earlier: own[pairs // width] for earlier, own in stores.items()}
        stores[name] = np.where(found == "", UNNAMED, found)[pairs % width]
    return store.astype(np.int32), pd.DataFrame(stores, None if stores else range(1), dtype=str)
