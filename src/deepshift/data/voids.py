"""Rows that a till marks as voided or refunded."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from deepshift.data import names
from deepshift.data.cells import NO, NO_VALUE, YES, matching, one_of

_MARKS = "|".join([names.VOID_FLAG, names.VOID_DETAIL, names.REFUND_FLAG, names.STATUS])
_UNSET = one_of(NO + NO_VALUE)


def mark_columns(columns: Collection[str]) -> list[str]:
    return names.named(columns, _MARKS)


def is_flag(column: pd.Series) -> bool:
    """Whether the column is a mark that says yes or no, rather than an amount."""
    if not re.fullmatch(_MARKS, names.words(str(column.name))):
        return False
    said = matching(column, f"{one_of(YES)}|{_UNSET}|{_MARKS}")
    return bool(said.all() or not matching(column, r".*\d.*")[~said][:-1].any())  # a totals row


def voided(cells: pd.DataFrame) -> np.ndarray:
    found = _flagged(cells, names.VOID_FLAG) | _with_status(cells, names.VOID_STATUS)
    for name in names.named(cells, names.VOID_DETAIL):
        found |= ~matching(cells[name], _UNSET)
    return found


def refunds(cells: pd.DataFrame) -> np.ndarray:
    """Rows that are refunds, whichever sign their amount was given."""
    return _flagged(cells, r"(is )?(refund|return)") | _with_status(cells, names.REFUND_STATUS)


def refunded(cells: pd.DataFrame) -> np.ndarray:
    """Rows marked as paid back in full."""
    return _flagged(cells, r"(is )?(refunded|returned)") | _with_status(cells, "refunded|returned")


def _flagged(cells: pd.DataFrame, pattern: str) -> np.ndarray:
    found = np.zeros(len(cells), bool)
    for name in names.named(cells, pattern):
        if is_flag(cells[name]):
            found |= matching(cells[name], f"{one_of(YES)}|{pattern}")
    return found


def _with_status(cells: pd.DataFrame, pattern: str) -> np.ndarray:
    found = np.zeros(len(cells), bool)
    for name in names.named(cells, names.STATUS):
        found |= matching(cells[name], rf"(?:{pattern})\.?")
    return found
