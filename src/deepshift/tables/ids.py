"""Which columns of ids are integers.

Ids are matched, stored and written as text. Only a table that is returned to Python has integers.
"""

import re
from collections.abc import Collection, Iterable

import numpy as np
import pandas as pd
from pandas.api.extensions import ExtensionArray
from pandas.arrays import IntegerArray

from deepshift.tables.cells import matching

UNNAMED = "(none)"  # the id of a row whose cell is empty
_PLAIN = re.compile(r"0|-?[1-9][0-9]{0,18}")


def may_be_integers(cells: pd.Series, typed: bool) -> bool:
    """False if `labels` would make text look like an integer.

    That is 1.0 in a text file, and also "1" in a `typed` table, which could have held the number.
    """
    texts = pd.Series([cell for cell in cells.unique() if isinstance(cell, str)], dtype=object)
    return not matching(texts, r"-?\d+(\.0)?" if typed else r"\d+\.0").any()


def integer_columns(ids: pd.DataFrame, candidates: Collection[str]) -> tuple[str, ...]:
    """Those of the columns that `may_be_integers` whose every id reads back as it is written."""

    def plain(column: pd.Series) -> bool:
        named = set(column.unique()) - {UNNAMED}
        return bool(named) and all(
            _PLAIN.fullmatch(n) and -(2**63) <= int(n) < 2**63 for n in named
        )

    return tuple(name for name in ids if name in candidates and plain(ids[name]))


def with_integers(table: pd.DataFrame, names: Iterable[str]) -> pd.DataFrame:
    """`table` with those columns of ids `as_integers`."""
    own = [name for name in names if name in table and table[name].dtype.kind == "O"]
    return table.assign(**{name: as_integers(table[name].array) for name in own}) if own else table


def as_integers(column: ExtensionArray) -> np.ndarray | IntegerArray:
    """Ids as int64, or as Int64 if some rows have none."""
    codes, ids = column.factorize()
    names = [*ids, UNNAMED]  # the last is for code -1
    numbers = np.array([0 if name == UNNAMED else int(name) for name in names], np.int64)[codes]
    unnamed = np.array([name == UNNAMED for name in names])[codes]
    return IntegerArray(numbers, unnamed) if unnamed.any() else numbers
