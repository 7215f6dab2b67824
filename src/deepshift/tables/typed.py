"""What a column holds: numbers, yes and no, or names."""

import numpy as np
import pandas as pd

from deepshift.tables.cells import NO, YES, distinct, is_blank, labels, matching, one_of
from deepshift.tables.numbers import numeric_cells, parse_numbers

MANGLED = r"\d([.,]\d+)?e\+(1[1-9]|[2-9]\d)"  # a long id, once a spreadsheet has rounded it
_CODE = rf"0\d+|\d{{15,}}|{MANGLED}"


def is_numeric(column: pd.Series) -> bool:
    """Whether it is a column of numbers, so that any other cell in it is a mistake.

    Most of its distinct cells must be numbers, which codes such as 0, a and b are not. Unless they
    fill nearly all rows, they must also be too many for a scale such as 1, 2, 3, "more".
    """
    if column.dtype.kind != "O":
        return bool(column.dtype.kind in "iuf" and column.notna().any())
    numbers, others = numeric_cells(column)
    return len(numbers) > len(others) and (len(numbers) > 4 or numbers.sum() > 9 * others.sum())


def is_mangled(ids: pd.Series) -> bool:
    """Whether a spreadsheet has rounded long ids to the likes of 5E+17, so that many are alike."""
    if ids.dtype.kind == "f":
        return bool((ids.abs() > 2**53).any())
    return bool(matching(ids, rf"{MANGLED}|\d{{1,6}}0{{11,}}").mean() > 0.5)


def is_empty(column: pd.Series) -> np.ndarray:
    """Like `is_blank`, except that None may be a real category."""
    blank = is_blank(column)
    return blank & ~matching(column, "none") if column.dtype.kind == "O" else blank


def typed_column(column: pd.Series, decimal: str | None, hint: str | None) -> pd.Series:
    """Floats if every filled cell is a number, else trimmed text, as are codes such as 007."""
    if column.dtype.kind != "O":
        return column
    column = column.astype("category").cat.remove_unused_categories()
    numbers, others = numeric_cells(column)
    if len(numbers) and not len(others) and not matching(column, _CODE).any():
        return pd.Series(parse_numbers(column, decimal, hint), column.index)
    codes, text = distinct(column)
    return pd.Series(text.to_numpy(zero_copy_only=False)[codes], column.index).mask(
        is_empty(column)
    )


def input_column(
    column: pd.Series,
    coded: bool = False,
    decimal: str | None = None,
    hint: str | None = None,
    rows: np.ndarray | None = None,
) -> np.ndarray | pd.Categorical:
    """For a model: floats, with yes and no as 1 and 0, or categories, as `coded` numbers are too.

    Only `rows` are looked at. An empty cell is NaN.
    """
    rows = np.ones(len(column), bool) if rows is None else rows
    empty = is_empty(column)
    filled = column[rows & ~empty]
    if not coded and (filled.empty or is_numeric(filled)):
        return parse_numbers(column, decimal, hint, rows)
    if not coded and matching(filled, one_of(YES + NO)).all():
        return np.where(empty, np.nan, matching(column, one_of(YES)))
    found = labels(column)
    found[empty | ~rows] = np.nan
    return found
