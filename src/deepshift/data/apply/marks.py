"""What the `marks` and `goods` columns say of each row: a sale, a refund, or no sale at all."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from deepshift.data import vocabulary
from deepshift.data.apply.ledger import Reason
from deepshift.data.apply.roles import Roles
from deepshift.tables import names
from deepshift.tables.cells import NO, NO_VALUE, YES, label_key, matching, one_of, spelled
from deepshift.tables.table import Table

# A mark is the reason to leave a row out, or one of these.
REFUND, OPEN, PART, UNKNOWN = range(len(Reason), len(Reason) + 4)
FLAGS = {  # by the header of a column of yes and no
    vocabulary.VOID_FLAG: Reason.VOIDED,
    r"(is )?(refund|return)": REFUND,
    r"(is )?(refunded|returned)": Reason.REFUNDED,
    vocabulary.DEFERRED: Reason.GIFT_CARD,
}
OUTCOMES = {  # by the cell of a status or a row's type
    vocabulary.VOID_STATUS: Reason.VOIDED,
    vocabulary.REFUND_STATUS: REFUND,
    "refunded|returned": Reason.REFUNDED,
    vocabulary.NOT_A_SALE: Reason.OTHER_KIND,
    vocabulary.UNPAID_STATUS: OPEN,
    vocabulary.PART_OF_ORDER: PART,
    f"{vocabulary.SOLD_STATUS}|{one_of(NO_VALUE)}": Reason.USED,
}
GOODS = {  # by the cell of an item or a category
    r".+ \(void(ed)?\)": Reason.VOIDED,
    vocabulary.TIP_LINE: Reason.TIP,
    vocabulary.FEE_LINE: Reason.FEE,
    vocabulary.GIFT_CARD: Reason.GIFT_CARD,
}
_UNSET = one_of(NO + NO_VALUE)


def marked(table: Table, roles: Roles) -> Iterator[tuple[str, np.ndarray]]:
    """Each column of `marks` and `goods`, with its mark for each row."""
    for name in dict.fromkeys(roles.marks + roles.goods):
        column = table.labels(name)
        words = pd.Series(column.categories, name=name)
        if name in roles.marks:
            marks = _of_marks(words, np.bincount(column.codes))
        else:
            doubtful = {} if roles.measure.once_per else {vocabulary.SUSPECT_GOODS: UNKNOWN}
            marks = meanings(words, GOODS | doubtful, Reason.USED)
        for setting, mark in (("keep", Reason.USED), ("refunds", REFUND)):
            marks[_among(column, roles.rows[setting].get(name, []))] = mark
        if marks.any():
            yield name, marks[column.codes]


def rows_with(table: Table, values: dict[str, list[Any]]) -> np.ndarray:
    """The rows that have one of the values in its column."""
    found = np.zeros(1, bool)
    for name, own in values.items():
        found = found | _among(table.labels(name), own)[table.labels(name).codes]
    return found


def meanings(words: pd.Series, patterns: dict[str, Any], otherwise: int) -> np.ndarray:
    found = [matching(words, rf"(?:{pattern})\.?") for pattern in patterns]
    return np.select(found, list(patterns.values()), otherwise).astype(np.int8)


def _among(column: pd.Categorical, values: list[Any]) -> np.ndarray:
    wanted = {label_key(spelled(value)) for value in values}
    return np.array([label_key(label) in wanted for label in column.categories], bool)


def _of_marks(words: pd.Series, rows: np.ndarray) -> np.ndarray:
    """The mark of each word in a column, given the number of its rows."""
    name = str(words.name)
    if names.called(name, vocabulary.VOID_DETAIL):
        return meanings(words, {_UNSET: Reason.USED}, Reason.VOIDED)
    for header, mark in FLAGS.items():
        if names.called(name, header):
            return meanings(words, {f"{one_of(YES)}|{header}": mark, _UNSET: Reason.USED}, UNKNOWN)
    marks = meanings(words, OUTCOMES, UNKNOWN)
    if (marks == PART).any() and matching(words, vocabulary.ORDER_ROW).any():
        marks[(marks == PART) | matching(words, "payment|tender|tax")] = Reason.OTHER_KIND
    usual = marks[rows.argmax()]
    marks[marks == PART] = Reason.USED
    marks[marks == OPEN] = Reason.UNPAID if usual == Reason.USED else Reason.USED  # a day is open
    named = names.called(name, vocabulary.STATUS) or (
        usual != UNKNOWN and names.called(name, vocabulary.ROW_TYPE)
    )
    if not named:
        kinds = (marks == UNKNOWN) & ~matching(words, vocabulary.SUSPECT)
        marks[kinds] = Reason.USED  # of sale, such as Dine in and Delivery
    elif usual == UNKNOWN and not matching(words, vocabulary.SUSPECT)[rows.argmax()]:
        marks[rows.argmax()] = Reason.USED
    return marks
