"""What is added up: columns, quantity times price or a count of rows, less tax and the like."""

import re
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from deepshift.data.till import vocabulary
from deepshift.data.till.sums import CENT
from deepshift.data.till.voids import is_flag
from deepshift.tables import names
from deepshift.tables.cells import matching
from deepshift.tables.numbers import currency_of, parse_numbers
from deepshift.tables.table import HEAD_ROWS


@dataclass(frozen=True)
class Measure:
    factors: list[str]  # multiplied together; with none, each row counts as 1
    subtract: list[str] = field(default_factory=list)
    once_per: str | None = None  # the order column, if each of an order's lines repeats its total
    added: list[str] = field(default_factory=list)  # to the one factor

    @property
    def setting(self) -> str | list[str]:
        """As `--data.value` says it."""
        if len(self.factors) > 1:
            return self.factors
        return "+".join(self.factors + self.added) or "rows"

    @property
    def columns(self) -> list[str]:
        order = [self.once_per] if self.once_per else []
        return self.factors + self.added + self.subtract + order

    @property
    def unit(self) -> str:
        """What is added up, in a word: sales, if it is money."""
        if not self.factors:
            return "lines"
        if len(self.factors) > 1 or not names.named(self.factors, "|".join(vocabulary.COUNT_RANKS)):
            return "sales"
        if names.named(self.factors, "|".join(vocabulary.QUANTITY_RANKS)):
            return "units"
        return re.sub(r" count$", "s", names.words(self.factors[0])).split()[-1]

    def __str__(self) -> str:
        text = " + ".join([" × ".join(self.factors) or "a count of rows", *self.added])
        text = " − ".join([text, *self.subtract])
        return f"{text}, once for each {self.once_per}" if self.once_per else text

    def amounts(
        self, cells: pd.DataFrame, decimal: str | None, hint: str | None, strict: np.ndarray
    ) -> tuple[np.ndarray, dict[str, float]]:
        """Each row's net amount, and the sum taken off for each subtracted column."""

        def numbers(name: str) -> np.ndarray:
            return parse_numbers(cells[name], decimal, hint, strict)

        amount = numbers(self.factors[0]) if self.factors else np.ones(len(cells))
        for name in self.factors[1:]:
            factor = numbers(name)
            refund = (amount < 0) & (factor < 0)  # two minus signs do not make a sale
            amount *= factor
            amount[refund] *= -1
        for term in map(numbers, self.added):  # a row is empty only if all its terms are
            amount = np.where(np.isnan(amount), term, amount + np.nan_to_num(term))
        taken = {}
        for name in sorted(self.subtract, key=_is_refund):
            if _is_refund(name) and is_flag(cells[name]):
                continue
            size = part_of(cells[name], np.abs(np.nan_to_num(numbers(name))), np.abs(amount))
            part = _deduction(name, size, amount)
            taken[name] = float(part[~np.isnan(amount)].sum())
            amount -= part
        return amount, taken


def is_rate(column: pd.Series, size: np.ndarray, amount: np.ndarray) -> bool:
    """Whether a tax or discount is given as a share, such as 20 or 0.2, and not as money."""
    name = [str(column.name)]
    if not names.named(name, f"{vocabulary.TAX}|{vocabulary.DISCOUNT}|{vocabulary.RATE}"):
        return False
    if names.named(name, vocabulary.RATE) and not names.named(name, vocabulary.TAX):  # Tax 5%
        return True
    if not 0 < size.max(initial=0) <= 100 or currency_of(column.head(HEAD_ROWS)):
        return False
    fraction = size.max() < 1 and np.nanmax(amount) > 20
    too_large = (size > amount + CENT)[amount > 0].sum() > 0.05 * len(size)
    few = (fraction or too_large) and len(np.unique(size)) <= 20
    return bool(few or _in_percent(column)[size > 0].all())


def part_of(column: pd.Series, size: np.ndarray, amount: np.ndarray) -> np.ndarray:
    """A deduction as money, given its cells' `size`. Any one of them may be written like 10%."""
    percent, rate = _in_percent(column), is_rate(column, size, amount)
    if not (rate or percent.any()):
        return size
    share = size / np.where(percent | (size.max(where=~percent, initial=0) > 1), 100, 1)
    if re.search(vocabulary.TAX, names.words(str(column.name))):  # levied on what it leaves
        share = share / (1 + share)
    return np.where(percent | rate, np.nan_to_num(share * amount), size)


def _in_percent(column: pd.Series) -> np.ndarray:
    return matching(column, ".*%") if column.dtype.kind == "O" else np.zeros(len(column), bool)


def _is_refund(name: str) -> bool:
    return bool(re.fullmatch(vocabulary.REFUND, names.words(name)))


def _deduction(name: str, size: np.ndarray, amount: np.ndarray) -> np.ndarray:
    """Tills differ on the sign of a discount or a tax, so it follows the sale's."""
    if not _is_refund(name):
        return size * np.where(amount < 0, -1, 1)
    # A refund includes the tax paid, but takes back no more than the sale that it stands beside.
    return np.where(amount == 0, size, np.clip(amount, 0, size))
