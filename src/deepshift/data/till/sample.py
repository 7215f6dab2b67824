"""The first rows of a table, from which the meaning of its numbers is worked out."""

import re
from collections.abc import Collection
from functools import cache

import numpy as np
import pandas as pd

from deepshift.data.till import vocabulary
from deepshift.tables import names
from deepshift.tables.cells import is_blank, matching
from deepshift.tables.numbers import parse_numbers
from deepshift.tables.table import HEAD_ROWS, Table
from deepshift.tables.typed import MANGLED, is_numeric


class FirstRows:
    """The first dated rows of a table, without the columns that already have a part."""

    def __init__(
        self, table: Table, time: str, besides: Collection[str], decimal: str | None
    ) -> None:
        dated = table.head[matching(table.head[time], r".*\d.*")]
        self.rows = dated if len(dated) else table.head
        self.table, self.decimal = table, decimal or table.decimal
        self.names = [name for name in table.names if name not in besides]
        self.numeric = cache(lambda name: is_numeric(self.rows[name]))
        self.numbers = cache(lambda name: self._parsed(self.rows[name]))

    def named(self, pattern: str) -> list[str]:
        return [name for name in names.named(self.names, pattern) if self.numeric(name)]

    def best_named(self, patterns: list[str]) -> list[str]:
        return next((found for pattern in patterns if (found := self.named(pattern))), [])

    def size(self, columns: list[str]) -> np.ndarray:
        """The sum of the columns, without their signs."""
        return sum(
            (np.abs(np.nan_to_num(self.numbers(n))) for n in columns), np.zeros(len(self.rows))
        )

    def key(self, pattern: str) -> str | None:
        """The first column with such a name that tells rows apart, numeric or not."""
        found = [n for n in names.named(self.rows, pattern) if not is_blank(self.rows[n]).all()]
        return next((n for n in found if not is_mangled(self.rows[n])), None)

    def add_rows_of_several(self, quantity: str) -> None:
        """Look further down for lines of several units, if the first rows have none."""
        if len(self.table.head) < HEAD_ROWS - 100 or (self.size([quantity]) > 1).any():
            return
        several = np.abs(self._parsed(self.table.read([quantity])[quantity])) > 1
        if several.any():
            item = names.named(self.rows, f"{vocabulary.ITEM}|{vocabulary.ORDER}")
            wanted = list(dict.fromkeys([*filter(self.numeric, self.names), *item]))
            more = self.table.read(wanted)[several].head(HEAD_ROWS // 5)
            self.rows = pd.concat([self.rows, more.astype(object)])
            self.numbers.cache_clear()

    def is_money(self, name: str) -> bool:
        text, place = names.words(name), names.rank(name, vocabulary.MONEY_RANKS)
        if place == len(vocabulary.MONEY_RANKS) and not is_price(name):
            return False
        if re.search(vocabulary.COUNTED, text) or not (may_be_sales(name) or text == "sale"):
            return False
        # Under a plain name such as Net Sales, bad cells must be reported, not passed over.
        plain = place < len(vocabulary.MONEY_RANKS) - 1 or called(
            name, rf"{vocabulary.UNIT_PRICE}|\w+"
        )
        return self.numeric(name) or bool(plain and matching(self.rows[name], r".*\d.*").any())

    def _parsed(self, column: pd.Series) -> np.ndarray:
        return parse_numbers(column, None, self.decimal, strict=False)


def called(name: str, *patterns: str) -> bool:
    return bool(re.fullmatch("|".join(patterns), names.words(name)))


def is_mangled(ids: pd.Series) -> bool:
    """Whether a spreadsheet has rounded long ids to the likes of 5E+17, so that many are alike."""
    if ids.dtype.kind == "f":
        return bool((ids.abs() > 2**53).any())
    return bool(matching(ids, rf"{MANGLED}|\d{{1,6}}0{{11,}}").mean() > 0.5)


def is_price(name: str) -> bool:
    return called(name, vocabulary.PRICE) and not called(name, vocabulary.LINE_TOTAL)


def may_be_sales(name: str) -> bool:
    text = re.sub(vocabulary.QUALIFIER, "", names.words(name))
    text = re.sub(vocabulary.AT_A_RATE, r"\1", text)
    counters = [vocabulary.ORDER, "index|column 1|week|weekday|hour", *vocabulary.DATE_PARTS]
    return not re.search(vocabulary.NOT_SALES, text) and not re.fullmatch("|".join(counters), text)


def qualifier(name: str) -> str:
    """Whose sales a column holds, in plain words: `lunch` for `Lunch Sales`."""
    return " ".join(re.sub(vocabulary.MEASURE_WORD, "", names.words(name)).split())
