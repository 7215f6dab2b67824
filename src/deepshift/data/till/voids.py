"""Rows that a till marks as voided, refunded or no sale at all."""

import re
import shlex
from collections.abc import Collection, Iterator

import numpy as np
import pandas as pd

from deepshift.data.till import vocabulary
from deepshift.tables import names
from deepshift.tables.cells import NO, NO_VALUE, YES, matching, one_of

_MARKS = "|".join(
    [
        vocabulary.VOID_FLAG,
        vocabulary.VOID_DETAIL,
        vocabulary.REFUND_FLAG,
        vocabulary.STATUS,
        vocabulary.DEFERRED,
    ]
)
_UNSET = one_of(NO + NO_VALUE)
_OUTCOMES = "|".join(
    [
        vocabulary.SOLD_STATUS,
        vocabulary.VOID_STATUS,
        vocabulary.REFUND_STATUS,
        vocabulary.UNPAID_STATUS,
        vocabulary.PAID_STATUS,
        "(part(ial)?ly[ _])?(paid|refunded|returned)|pending",
    ]
)


def mark_columns(head: pd.DataFrame, columns: Collection[str]) -> list[str]:
    """Those of the columns whose name, or else whose values, say what became of a sale."""
    named = names.named(columns, _MARKS)
    return [name for name in columns if name in named or _holds_outcomes(head[name])]


def is_flag(column: pd.Series) -> bool:
    """Whether the column is a mark that says yes or no, rather than an amount."""
    if not re.fullmatch(_MARKS, names.words(str(column.name))):
        return False
    said = matching(column, f"{one_of(YES)}|{_UNSET}|{_MARKS}")
    return bool(said.all() or not matching(column, r".*\d.*")[~said][:-1].any())  # a totals row


def voided(cells: pd.DataFrame) -> np.ndarray:
    found = _flagged(cells, vocabulary.VOID_FLAG) | _with_status(cells, vocabulary.VOID_STATUS)
    for name in names.named(cells, vocabulary.VOID_DETAIL):
        found |= ~matching(cells[name], _UNSET)
    return found


def refunds(cells: pd.DataFrame) -> np.ndarray:
    """Rows that are refunds, whichever sign their amount was given."""
    return _flagged(cells, r"(is )?(refund|return)") | _with_status(cells, vocabulary.REFUND_STATUS)


def refunded(cells: pd.DataFrame) -> np.ndarray:
    """Rows marked as paid back in full."""
    return _flagged(cells, r"(is )?(refunded|returned)") | _with_status(cells, "refunded|returned")


def other_kinds(cells: pd.DataFrame) -> np.ndarray:
    """Movements of cash, and the lines and payments of orders that have a row of their own."""
    found = _with_status(cells, vocabulary.NOT_A_SALE)
    for name in _statuses(cells):
        parts = matching(cells[name], vocabulary.PART_OF_ORDER)
        if parts.any() and matching(cells[name], vocabulary.ORDER_ROW).any():
            found |= parts | matching(cells[name], "payment|tender|tax")
    return found


def unpaid(cells: pd.DataFrame, amount: np.ndarray) -> np.ndarray:
    """Orders left open, where the paid ones hold most of the money. A day may be "open" too."""
    found = np.zeros(len(cells), bool)
    for name in _statuses(cells):
        if (unsettled := matching(cells[name], vocabulary.UNPAID_STATUS)).any():
            paid = matching(cells[name], vocabulary.PAID_STATUS)
            found |= unsettled & (np.nansum(amount[paid]) > np.nansum(amount[unsettled]))
    return found


def deferred(cells: pd.DataFrame) -> np.ndarray:
    """Money that is taken now for a sale to come, as for a gift card."""
    return _flagged(cells, vocabulary.DEFERRED)


def unknown_outcomes(cells: pd.DataFrame, counted: np.ndarray) -> Iterator[str]:
    """Notes on the words, among those such as Paid and Declined, that are neither."""
    for name in _statuses(cells):
        if matching(cells[name], f"{vocabulary.SOLD_STATUS}|{vocabulary.PAID_STATUS}").mean() > 0.5:
            odd = counted & ~matching(cells[name], f"{_OUTCOMES}|{_UNSET}")
            for word, rows in cells[name][odd].astype(str).value_counts().head(3).items():
                yield (
                    f'{rows:,} of the rows have "{word}" in "{name}", and count as sales. If they '
                    f"are none, add --data.exclude {shlex.quote(f'{name}={word}')}."
                )


def are_reversals(void: np.ndarray, amount: np.ndarray, day: np.ndarray) -> bool:
    """Whether voids are negative rows that cancel sales which are still listed."""
    if (amount[void] > 0).any() or not (amount[void] < 0).any():
        return False
    cents = day * 1e10 + np.round(100 * np.abs(amount))
    return bool(pd.Series(cents[void & (amount < 0)]).isin(cents[amount > 0]).mean() > 0.9)


def _holds_outcomes(column: pd.Series) -> bool:
    if column.dtype.kind != "O" or names.named([str(column.name)], vocabulary.SIDE_PROCESS):
        return False
    sold = matching(column, vocabulary.SOLD_STATUS).mean() > 0.5
    return bool(sold and matching(column, f"{_OUTCOMES}|{_UNSET}").mean() > 0.9)


def _statuses(marks: pd.DataFrame) -> list[str]:
    """Of the `mark_columns`, those named as a status and those found by their values."""
    flags = set(names.named(marks, _MARKS)) - set(names.named(marks, vocabulary.STATUS))
    return [name for name in marks if name not in flags]


def _flagged(cells: pd.DataFrame, pattern: str) -> np.ndarray:
    found = np.zeros(len(cells), bool)
    for name in names.named(cells, pattern):
        if is_flag(cells[name]):
            found |= matching(cells[name], f"{one_of(YES)}|{pattern}")
    return found


def _with_status(cells: pd.DataFrame, pattern: str) -> np.ndarray:
    found = np.zeros(len(cells), bool)
    for name in _statuses(cells):
        found |= matching(cells[name], rf"(?:{pattern})\.?")
    return found
