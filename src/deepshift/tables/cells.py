"""Columns of cells as tidy text.

A column of millions of cells has few distinct ones, so parsers work on those and spread the result.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from deepshift.errors import UserError

NO_VALUE = ("", "?", "-", "--", "–", "—", "na", "n/a", "n.a.", "#n/a", "nan", "nat", "null", "none")
YES = (
    "true",
    "t",
    "yes",
    "y",
    "1",
    "1.0",
    "x",
    "wahr",
    "ja",
    "vrai",
    "oui",
    "si",
    "sí",
    "sì",
    "sim",
)
NO = ("false", "f", "no", "n", "0", "0.0", "falsch", "nein", "faux", "non", "nee", "não")
# Padding, and the guards that keep a spreadsheet from running or rounding a cell: '=x and ="007".
_WRAPPING = [(r"^'([=+\-@\t\r])", r"\1"), (r'^=?"([^"]*)"$', r"\1")]
_PADDING = " \t\r\n\0\u200b\u200e\u200f\ufeff"


def distinct(column: pd.Series) -> tuple[np.ndarray, pa.Array]:
    """Each cell's position among the column's distinct texts, and those texts, tidied."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        if len(column.cat.categories) > len(column):  # a few cells of a long column
            column = column.cat.remove_unused_categories()
        codes, values = column.cat.codes.to_numpy(), column.cat.categories
    else:
        codes, values = pd.factorize(column)
    if values.inferred_type == "string":
        text = pa.chunked_array(pa.array(values, pa.large_string())).combine_chunks()
    else:
        text = pa.array([spelled(value) for value in values], pa.string())
    return codes, tidy(pa.concat_arrays([text.cast(pa.string()), pa.array([""])]))  # code -1


def tidy(text: pa.Array) -> pa.Array:
    if not pc.all(pc.string_is_ascii(text)).as_py():
        text = pc.utf8_normalize(text, "NFKC")
    text = pc.utf8_trim(text, _PADDING)
    if any(pc.any(pc.starts_with(text, mark)).as_py() for mark in "'=\""):
        for pattern, inner in _WRAPPING:
            text = pc.replace_substring_regex(text, pattern, inner)
    return text


def spelled(value: Any) -> str:
    """A typed cell as text that can be read back in only one way."""
    if not isinstance(value, float | np.floating | Decimal):
        return str(value)
    whole = float(value).is_integer() and abs(float(value)) < 1e18
    text = str(int(value)) if whole else str(value)
    return f"{text}0" if re.search(r"\.\d{3}$", text) else text  # 1.234 could pass for 1,234


def matching(column: pd.Series, pattern: str) -> np.ndarray:
    """Which cells match `pattern` in full, in any letter case."""
    codes, text = distinct(column)
    return matches(text, pattern)[codes]


def matches(text: pa.Array, pattern: str) -> np.ndarray:
    found = pc.match_substring_regex(text, f"^(?:{pattern})$", ignore_case=True)
    return found.to_numpy(zero_copy_only=False)


def one_of(words: tuple[str, ...]) -> str:
    return "|".join(map(re.escape, words))


def is_blank(column: pd.Series) -> np.ndarray:
    if column.dtype.kind in "biufM":
        return column.isna().to_numpy()
    return matching(column, one_of(NO_VALUE))


def varies(column: pd.Series) -> bool:
    """Whether it has two different cells. Empty ones count only if there are many."""
    blank = is_blank(column)
    return bool(column[~blank].nunique() + (blank.mean() > 0.5) > 1)


def labels(column: pd.Series) -> pd.Categorical:
    """The cells as names; an empty one is "". Of `Lunch` and `lunch.`, the commoner is kept."""
    codes, text = distinct(column)
    names = [re.sub(r"^(\d+)\.0$", r"\1", name) for name in text.to_pylist()]
    counts = np.roll(np.bincount(codes.astype(np.int32) + 1, minlength=len(names)), -1)
    keys, chosen = list(map(label_key, names)), dict[str, str]()
    for code in np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)].tolist():
        chosen.setdefault(keys[code], names[code])
    places = {key: n for n, key in enumerate(sorted(chosen, key=lambda k: natural(chosen[k])))}
    positions = np.array([places.get(key, -1) for key in keys], np.int32)
    categories = pd.Index([chosen[key] for key in places], dtype=object)
    return pd.Categorical.from_codes(positions[codes], categories, validate=False)


def spread(column: pd.Series, count: int) -> pd.Series:
    """At most `count` cells, evenly spaced from the first on."""
    return cells_at(column, np.arange(0, len(column), 1 + len(column) // (count + 1)))


def cells_at(column: pd.Series, rows: np.ndarray) -> pd.Series:
    """`column.iloc[rows]` for ascending rows. That would first copy all of a text column."""
    if getattr(column.dtype, "storage", None) != "pyarrow":
        return column.iloc[rows]
    text = pa.chunked_array(pa.array(column))
    starts = np.cumsum([0, *map(len, text.chunks)])
    own = np.split(rows, np.searchsorted(rows, starts[1:]))
    taken = [
        chunk.take(at - start) for chunk, at, start in zip(text.chunks, own, starts, strict=False)
    ]
    cells = pa.chunked_array(taken, text.type)
    return pd.Series(cells, column.index[rows], column.dtype, column.name)


def combined(*columns: np.ndarray) -> np.ndarray:
    """A number for each combination of the columns' values, counted from 0 in their order."""
    codes = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        own, values = pd.factorize(column, sort=True, use_na_sentinel=False)
        codes = pd.factorize(codes * len(values) + own, sort=True)[0] if codes.any() else own
    return codes


def constant(label: str, count: int) -> pd.Categorical:
    return pd.Categorical.from_codes(np.zeros(count, np.int8), [label])


def label_key(name: str) -> str:
    """What is left of a name when the differences that people do not mean are taken out."""
    return " ".join(name.casefold().split()).removesuffix(".")


def natural(name: str) -> tuple[list[Any], str]:
    """A sort key that puts store 2 before store 10."""
    parts = re.split(r"([0-9]{1,18})", name.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], name


def refuse_cells(column: pd.Series, bad: np.ndarray, complaint: str) -> None:
    """Raise an error that shows the first of the `bad` cells, if there is one."""
    if bad.any():
        raise UserError(f"{first_cell(column, bad)} {complaint}")


def first_cell(column: pd.Series, rows: np.ndarray) -> str:
    """Where the first of these rows is, and what it holds."""
    first, others = int(rows.argmax()), int(rows.sum()) - 1
    place = f"row {column.index[first]}" + (f" and {others:,} more" if others else "")
    cell = "" if pd.isna(column.iloc[first]) else str(column.iloc[first]).strip()[:60]
    return f'column "{column.name}", {place}: "{cell}"'


@contextmanager
def within(source: str) -> Iterator[None]:
    """Put the file's name in front of any complaint raised inside."""
    try:
        yield
    except UserError as error:
        if not str(error).startswith(source):
            joint = "," if str(error).startswith(("column ", "row ")) else ":"
            error.args = (f"{source}{joint} {error}",)
        raise
