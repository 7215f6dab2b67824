"""What is added up: columns, quantity times price or a count of rows, less tax and the like."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import pandas as pd

from deepshift.data import vocabulary
from deepshift.data.headers import role_of
from deepshift.data.settings import DataSettings
from deepshift.errors import UserError
from deepshift.settings import as_list
from deepshift.tables import names
from deepshift.tables.cells import matching
from deepshift.tables.table import Table

ROWS = "rows"  # as the value: each row counts as 1
WITH_TAX = 1.6  # times a sale, that its refund may come to with tax and tip
WHOLE_REFUNDS = 0.2  # the share of refunds that are so, in a table of orders and not of hours


@dataclass(frozen=True)
class Measure:
    factors: list[str]  # multiplied together; with none, each row counts as 1
    added: list[str] = field(default_factory=list)  # to the one factor; `-name` changes the sign
    subtract: list[str] = field(default_factory=list)
    rates: list[str] = field(default_factory=list)  # those of `subtract` that are shares
    once_per: str | None = None  # the order column, if each of an order's lines repeats its total
    per_order: list[str] = field(default_factory=list)  # or repeats only these of `subtract`

    @classmethod
    def of(cls, settings: DataSettings, columns: list[str]) -> Self:
        terms = _terms(settings.value, columns)
        counted = as_list(settings.value) == [ROWS] and ROWS not in columns
        factors = terms[:1] or ([] if counted else names.find_columns(settings.value, columns))
        if not counted and len(factors) not in (1, 2):
            raise UserError(
                "--data.value takes a column, a+b for a sum, [quantity, price] or rows."
            )
        subtract = names.find_columns(settings.subtract, columns)
        rates = names.present_columns(settings.rates, subtract)
        order = names.find_columns(settings.once_per, columns)
        per_order = names.present_columns(settings.per_order, subtract)
        if per_order and not order:
            raise UserError("With --data.per_order, name the order's column with --data.once_per.")
        return cls(factors, terms[1:], subtract, rates, order[0] if order else None, per_order)

    @property
    def settings(self) -> dict[str, Any]:
        value = self.factors if self.factors[1:] else "+".join(self.factors + self.added) or ROWS
        rest = ("subtract", "rates", "once_per", "per_order")
        return {"value": value} | {name: getattr(self, name) for name in rest}

    @property
    def columns(self) -> list[str]:
        added = [name.removeprefix("-") for name in self.added]
        return self.factors + added + self.subtract + ([self.once_per] if self.once_per else [])

    @property
    def unit(self) -> str:
        """What is added up, in a word: sales, if it is money."""
        if not self.factors:
            return "lines"
        if self.factors[1:] or not names.called(self.factors[0], *vocabulary.COUNT_RANKS):
            return "sales"
        if names.called(self.factors[0], *vocabulary.QUANTITY_RANKS):
            return "units"
        return re.sub(r" count$", "s", names.words(self.factors[0])).split()[-1]

    def __str__(self) -> str:
        text = " + ".join([" × ".join(self.factors) or "a count of rows", *self.added])
        parts = [
            f"{name} as a percentage" if name in self.rates else name for name in self.subtract
        ]
        text = " − ".join([text.replace(" + -", " − "), *parts])
        what = "".join(f"{name} " for name in self.per_order)
        return f"{text}, {what}once for each {self.once_per}" if self.once_per else text

    def amounts(
        self, cells: Table | pd.DataFrame, numbers: Callable[[str], np.ndarray]
    ) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        """Each row's net amount, and what each subtracted column took off it."""
        amount = numbers(self.factors[0])
        for factor in map(numbers, self.factors[1:]):  # two minus signs do not make a sale
            amount = np.where(amount < 0, np.abs(factor), factor) * amount
        for name in self.added:  # a row is empty only if all its terms are
            term = -numbers(name[1:]) if name.startswith("-") else numbers(name)
            amount = np.where(np.isnan(amount), term, amount + np.nan_to_num(term))
        taken = {}
        for name in sorted(self.subtract, key=self._turn):
            values = numbers(name)
            size = part_of(cells[name], values, amount, name in self.rates)
            refund = role_of(name) == "refund"
            taken[name] = _refunded(size, amount) if refund else size * _signs(values, amount)
            amount = amount - taken[name]
        return amount, taken

    def _turn(self, name: str) -> tuple[bool, ...]:
        """A percentage off comes first, as it is of the full price. A tax's is of what is left."""
        role, rate = role_of(name), name in self.rates
        return role == "refund", not (rate and role == "discount"), rate


def part_of(column: pd.Series, values: np.ndarray, amount: np.ndarray, rate: bool) -> np.ndarray:
    """A deduction's size in money. A cell may be written like 10%, and a `rate` like 0.1 or 10."""
    size = np.abs(np.nan_to_num(values))
    percent = matching(column, ".*%") if column.dtype.kind == "O" else np.zeros(len(size), bool)
    if not (rate or percent.any()):
        return size
    share = size / np.where(percent | (size.max(where=~percent, initial=0) > 1), 100, 1)
    if role_of(str(column.name)) == "tax":  # levied on what it leaves
        share = share / (1 + share)
    return np.where(percent | rate, np.nan_to_num(share * np.abs(amount)), size)


def _signs(values: np.ndarray, amount: np.ndarray) -> np.ndarray:
    """1 where a deduction has its usual sign, which tills differ on, and -1 where it is reversed.

    Some tills do not reverse it on a refund, so there it follows the sale's sign.
    """
    sign = np.sign(np.nan_to_num(values))
    own = sign * (np.sign(sign[amount > 0].sum()) or 1)
    return own if own[amount < 0].sum() < 0 else np.where(amount < 0, -1, own)


def _refunded(size: np.ndarray, amount: np.ndarray) -> np.ndarray:
    """Where whole sales are refunded, that includes their tax, which is not taken off again."""
    whole = (size > amount) & (size < WITH_TAX * amount)
    capped = whole & (whole.sum() > WHOLE_REFUNDS * (size > 0).sum())
    return np.select([amount < 0, capped], [0, amount], size)


def _terms(value: Any, columns: list[str]) -> list[str]:
    """The columns of a sum, `a+b`; none if the value is not one. A name may have a plus in it."""
    text = ",".join(map(str, value)) if isinstance(value, list) else str(value)
    whole = all(names.match_column(name, columns) for name in as_list(value))
    if "+" not in text or whole or names.match_column(text, columns):
        return []
    plus = sorted((name for name in columns if "+" in name), key=len, reverse=True)
    pieces = re.findall("|".join([*(f"-?{re.escape(name)}" for name in plus), "[^+]+"]), text)
    parts = [re.fullmatch(r" *(-?)(.*?) *", term) for term in pieces]
    terms = [part[1] + names.find_column(part[2], columns) for part in filter(None, parts)]
    if len(set(terms)) < len(terms):
        raise UserError(f'--data.value "{text}" names a column twice.')
    return terms
