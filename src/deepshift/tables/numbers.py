"""Numbers as tills and spreadsheets write them: `$1,234.50`, `1.234,50 €`, `(12.00)`, `12-`."""

from collections import Counter
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from deepshift.errors import Doubt
from deepshift.tables.cells import NO_VALUE, distinct, first_cell, matches, one_of, refuse_cells

LARGEST = 1e15  # beyond this a float no longer holds whole units, and the cell is likelier an id
_CURRENCY = (
    r"(?:us|ca?|au?|nz|hk|s|r|mx|nt)?\p{Sc}|usd|euros?|eur|gbp|chf|cad|aud|nzd|sek|nok|dkk|isk|pln"
    r"|czk|huf|ron|bgn|try|jpy|cny|rmb|krw|inr|sgd|hkd|myr|thb|idr|php|vnd|aed|sar|ils|zar|brl|mxn"
    r"|ars|clp|cop|kr\.?|s?fr\.?|rs\.?|rp\.?|rm|zł|kč|ft|lei|tl|руб\.?|円|元|원|^r"
)
_REWRITES = [
    ("[−–]", "-"),
    (rf"^(?:{_CURRENCY}) *-+$|^-+ *(?:{_CURRENCY})$", "0"),  # the accounting format's zero
    (rf"{_CURRENCY}|%$|^'", ""),
    (r"[.,]-+ *$", ""),  # 12,- is twelve
    (r"[ '’](\d{3})\b", r"\1"),
]


@dataclass(frozen=True)
class _Readings:
    """A column's distinct cells, read with each decimal mark; NaN where that reading fails."""

    codes: np.ndarray
    point: np.ndarray
    comma: np.ndarray
    blank: np.ndarray

    @classmethod
    def of(cls, column: pd.Series) -> Self:
        codes, text = distinct(column)
        if matches(text, r"(-?\d+(\.\d\d?)?)?").all():  # as most programs write them
            point = _as_floats(text)
            whole = np.where(pc.match_substring(text, "."), np.nan, point)
            return cls(codes, point, whole, np.isnan(point))
        blank = matches(text, one_of(NO_VALUE))
        text = pc.utf8_lower(text)
        for pattern, replacement in _REWRITES:
            text = pc.replace_substring_regex(text, pattern, replacement)
        sign = np.where(matches(text, r" *-.*|.*- *| *\(.*\) *"), -1, 1)
        text = pc.utf8_trim(text, " +-()")
        return cls(codes, sign * _read(text, ".", ","), sign * _read(text, ",", "."), blank)

    @property
    def unsure(self) -> np.ndarray:
        return np.abs(self.point - self.comma) > 0

    def evident_mark(self) -> str | None:
        """The decimal mark, if some cells can be read only with it and none only with the other."""
        point = (np.isnan(self.comma) & ~np.isnan(self.point)).any()
        comma = (np.isnan(self.point) & ~np.isnan(self.comma)).any()
        return None if point == comma else "." if point else ","

    def likely_mark(self) -> str | None:
        """The mark that makes cells such as 1,020 nearer in size to the whole numbers, like 980."""
        whole = np.abs(self.point[(self.point == self.comma) & (self.point != 0)])
        if not whole.size:
            return None
        point, comma = (
            abs(np.log(np.median(np.abs(values[self.unsure])) / np.median(whole)))
            for values in (self.point, self.comma)
        )
        return "." if point < comma else ","


def parse_numbers(
    column: pd.Series,
    decimal: str | None = None,
    hint: str | None = None,
    strict: np.ndarray | bool = True,
) -> np.ndarray:
    """The column as floats, NaN where a cell is empty.

    A cell such as 1,234 is read by the decimal mark that the column's other cells show, else by
    `decimal`, else by the file's `hint` and the size of the other numbers, if those agree. Text is
    an error in the rows that `strict` picks, and NaN in the others.
    """
    if (values := _plain_floats(column)) is not None:
        bad = np.abs(values) > LARGEST
    else:
        cells = _Readings.of(column)
        mark = cells.evident_mark() or decimal or _settle(column, cells, hint, strict)
        first, second = (cells.comma, cells.point) if mark == "," else (cells.point, cells.comma)
        read = np.where(np.isnan(first), second, first)
        values, bad = read[cells.codes], (~cells.blank & ~(np.abs(read) <= LARGEST))[cells.codes]
    refuse_cells(column, bad & strict, "is not a usable number. Correct it or empty the cell.")
    values[bad] = np.nan
    return values


def decimal_mark(column: pd.Series) -> str | None:
    """The decimal mark that the column's cells prove, if they do."""
    return None if column.dtype.kind in "biufM" else _Readings.of(column).evident_mark()


def numeric_cells(column: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """How often each distinct number occurs in a column of text, and each other filled cell."""
    cells = _Readings.of(column)
    counts = np.bincount(cells.codes[cells.codes >= 0], minlength=len(cells.blank))
    numeric = ~np.isnan(np.fmax(cells.point, cells.comma))
    return counts[numeric & (counts > 0)], counts[~numeric & ~cells.blank & (counts > 0)]


def currency_of(texts: pd.Series) -> str:
    """The currency sign or code that most of the cells which have one share; else ""."""
    text = distinct(texts)[1]
    signs = pc.extract_regex(text, rf"(?i)(?:^|[\d (-])(?P<sign>{_CURRENCY})(?:$|[\d )-])")
    found = Counter(sign["sign"] for sign in signs.drop_null().to_pylist())
    return max(found, key=found.__getitem__, default="")


def _plain_floats(column: pd.Series) -> np.ndarray | None:
    """A typed column, or a long one of text in which every cell is written like 1234.5."""
    if column.dtype.kind in "biuf":
        return column.to_numpy(float, na_value=np.nan, copy=True)
    if not isinstance(column.dtype, pd.StringDtype) or decimal_mark(column.head(100)) != ".":
        return None
    try:
        return _as_floats(pa.array(column)).copy()
    except pa.ArrowInvalid:
        return None


def _as_floats(text: pa.Array) -> np.ndarray:
    """NaN for an empty cell. Any other must be a plain number."""
    return (
        pc.if_else(pc.equal(text, ""), None, text).cast(pa.float64()).to_numpy(zero_copy_only=False)
    )


def _read(text: pa.Array, mark: str, thousands: str) -> np.ndarray:
    grouped = rf"[1-9]\d{{0,2}}(?:\{thousands}\d{{2,3}})*\{thousands}\d{{3}}(?:\{mark}\d*)?"
    plain = rf"(?:\d+(?:\{mark}\d*)?|\{mark}\d+)(?:e[-+]?0?\d\d?)?"
    valid = pc.if_else(matches(text, f"{grouped}|{plain}"), text, None)
    bare = pc.replace_substring(pc.replace_substring(valid, thousands, ""), mark, ".")
    return bare.cast(pa.float64()).to_numpy(zero_copy_only=False)


def _settle(
    column: pd.Series, cells: _Readings, hint: str | None, strict: np.ndarray | bool
) -> str | None:
    if not cells.unsure.any():
        return hint
    votes = {hint, cells.likely_mark()} - {None}
    if len(votes) == 1:
        return votes.pop()
    if (unsure := cells.unsure[cells.codes] & strict).any():
        raise Doubt(
            f"{first_cell(column, unsure)} could have decimals or thousands, and no other row "
            "settles it. Name the decimal mark with --data.decimal . or --data.decimal ,",
            *({"decimal": mark} for mark in ".,"),
            must_ask=True,
        )
    return hint
