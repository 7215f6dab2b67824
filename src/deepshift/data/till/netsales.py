"""Finding net sales among a table's numbers, from their names and the sums that hold among them."""

import re
import shlex
from collections.abc import Collection
from functools import cache

import numpy as np
import pandas as pd

from deepshift.data.till import vocabulary
from deepshift.data.till.measure import Measure
from deepshift.errors import UserError
from deepshift.tables import names
from deepshift.tables.cells import is_blank, labels, matching
from deepshift.tables.numbers import numeric_share, parse_numbers

CENT = 0.011  # what rounding may leave over in a sum of amounts


class Sample:
    """The first dated rows of a table, without the columns that already have a part."""

    def __init__(self, rows: pd.DataFrame, besides: Collection[str], decimal: str | None) -> None:
        self.rows = rows
        self.names = [name for name in rows if name not in besides]
        self.numeric = cache(lambda name: numeric_share(rows[name]) > 0.5)
        self.numbers = cache(lambda name: parse_numbers(rows[name], None, decimal, strict=False))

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
        """The first filled column with such a name, numeric or not."""
        return next(
            (n for n in names.named(self.rows, pattern) if not is_blank(self.rows[n]).all()), None
        )


def find_measure(sample: Sample, subtract: list[str] | None) -> Measure:
    """`subtract` is the user's list of deductions, if they gave one."""
    quantity = next(iter(sample.best_named(vocabulary.QUANTITY_RANKS)), None)
    money = [name for name in sample.names if _is_money(sample, name)]
    money = [name for name in money if sample.size([name]).any()] or money
    orders = {name: _repeating_order(sample, name) for name in money}
    money = [name for name in money if not orders[name]] or money
    counts = sample.best_named(vocabulary.COUNT_RANKS)
    sold = quantity or sample.key(vocabulary.ITEM) or sample.key(vocabulary.ORDER)
    if counts and not sold:  # a price beside a daily count describes the day; it is not takings
        money = [name for name in money if not _is_price(name)]
    if not money:
        unnamed = [name for name in sample.names if sample.numeric(name) and _may_be_sales(name)]
        takings = [name for name in unnamed if counts and _rivals_count(sample, name, counts[0])]
        return Measure([_only(sample, takings + counts or unnamed)], subtract or [])
    first = min(names.rank(name, vocabulary.MONEY_RANKS) for name in money)
    name = _only(
        sample, [name for name in money if names.rank(name, vocabulary.MONEY_RANKS) == first]
    )
    factors = _factors(sample, name, quantity, money)
    if subtract is None:
        subtract = _deductions(sample, factors, money)
    return Measure(factors, subtract, orders[name])


def require_quantity(sample: Sample, pair: list[str]) -> None:
    """Refuse to multiply two columns of which neither can be a quantity."""
    if not (_may_be_quantity(sample, *pair) or _may_be_quantity(sample, *pair[::-1])):
        raise UserError(
            f'--data.value with two columns is quantity × price, but neither "{pair[0]}" nor '
            f'"{pair[1]}" looks like a quantity. To add them, give --data.value '
            f'{shlex.quote("+".join(pair))}. To multiply them, head one of them "Quantity".'
        )


def _may_be_quantity(sample: Sample, name: str, other: str) -> bool:
    counted = "|".join([*vocabulary.COUNT_RANKS, vocabulary.MEASURED, f".*{vocabulary.COUNTED}.*"])
    if _is(name, counted) or (_is_price(other) and not _is_price(name)):
        return True
    if names.words(name) != "amount" and (_is_money(sample, name) or _is(name, vocabulary.TENDER)):
        return False
    size = sample.size([name])
    return bool((size % 1 > 0).sum() <= (size > 0).sum() / 2)


def _rivals_count(sample: Sample, name: str, count: str) -> bool:
    """Whether a column without a name for sales may still be what the `count` of guests spent."""
    if _is_price(name) or _is(name, "|".join(vocabulary.COUNT_RANKS)):
        return False
    size = sample.size([name])
    cents = np.round(100 * size, 4)
    in_cents = not (cents % 1).any() and (cents % 10).any()
    signed = matching(sample.rows[name], r".*\p{Sc}.*").any()
    spent = (in_cents or signed) and size.sum() > sample.size([count]).sum()
    return bool(spent or (_is(name, vocabulary.TENDER) and size.max() > 1))


def _is(name: str, pattern: str) -> bool:
    return bool(re.fullmatch(pattern, names.words(name)))


def _is_price(name: str) -> bool:
    return _is(name, vocabulary.PRICE) and not _is(name, vocabulary.LINE_TOTAL)


def _may_be_sales(name: str) -> bool:
    text = re.sub(vocabulary.QUALIFIER, "", names.words(name))
    counters = [vocabulary.ORDER, "index|column 1|week|weekday|hour", *vocabulary.DATE_PARTS]
    return not re.search(vocabulary.NOT_SALES, text) and not re.fullmatch("|".join(counters), text)


def _is_money(sample: Sample, name: str) -> bool:
    text, place = names.words(name), names.rank(name, vocabulary.MONEY_RANKS)
    if place == len(vocabulary.MONEY_RANKS) and not _is_price(name):
        return False
    if re.search(vocabulary.COUNTED, text) or not (_may_be_sales(name) or text == "sale"):
        return False
    # Under a plain name such as Net Sales, bad cells must be reported, not passed over.
    plain_name = place < len(vocabulary.MONEY_RANKS) - 1 or _is(
        name, rf"{vocabulary.UNIT_PRICE}|\w+"
    )
    return sample.numeric(name) or bool(plain_name and matching(sample.rows[name], r".*\d.*").any())


def _only(sample: Sample, candidates: list[str]) -> str:
    """The one candidate, or the first of several that hold the same numbers."""
    columns = [sample.numbers(name) for name in candidates]
    if columns and all(np.array_equal(c, columns[0], equal_nan=True) for c in columns):
        return candidates[0]
    terms = [name for name in candidates if not _is(name, "|".join(vocabulary.COUNT_RANKS))]
    example = shlex.quote("+".join(terms if 1 < len(terms) <= 4 else ["a", "b"]))
    if candidates:
        doubt = f"the sales could be in any of: {', '.join(candidates)}"
    else:
        doubt = f"no column looks like sales. The columns are: {', '.join(sample.rows)}"
    raise UserError(
        f"{doubt}. Choose with --data.value, add columns as in --data.value {example}, "
        "or count lines with --data.value rows."
    )


def _repeating_order(sample: Sample, name: str) -> str | None:
    """The order column, if `name` is the whole order's total, written on each of its lines."""
    order, item = sample.key(vocabulary.ORDER), sample.key(vocabulary.ITEM)
    if not order or not item:
        return None
    keys = {"order": labels(sample.rows[order]).codes, "item": labels(sample.rows[item]).codes}
    lines = pd.DataFrame(keys | {"amount": sample.numbers(name)}).dropna()
    kinds = lines.groupby("order").nunique()
    mixed = kinds[kinds["item"] > 1]
    priced_by_item = (lines.groupby("item")["amount"].nunique() == 1).all()
    repeats = len(mixed) >= 5 and (mixed["amount"] == 1).mean() > 0.98 and not priced_by_item
    return order if repeats else None


def _factors(sample: Sample, name: str, quantity: str | None, money: list[str]) -> list[str]:
    """`[name]` if it is a line's total, or what to multiply to get one."""
    values = sample.numbers(name)
    if quantity is None:
        prices = [other for other in money if _is_price(other)]
        counts = np.nanmedian(values) <= 5 and not (values % 1 > 0).any()
        return [name, prices[0]] if prices and counts and names.words(name) == "amount" else [name]
    units = sample.numbers(quantity)
    several = (np.abs(units) != 1) & (np.abs(units * values) > 0)
    for other in money:
        if other != name and _equal(sample.numbers(other), units * values, several):
            return [other]
    if not _is_price(name):
        return [name]
    if (
        _is(name, vocabulary.UNIT_PRICE)
        or not several.any()
        or _is_unit_price(sample, name, quantity)
    ):
        return [quantity, name]
    return [name]


def _is_unit_price(sample: Sample, price: str, quantity: str) -> bool:
    """Whether a column called just "price" stays the same when more is bought."""
    item = sample.key(vocabulary.ITEM)
    lines = pd.DataFrame({"price": sample.size([price]), "units": sample.size([quantity])})
    lines["item"] = labels(sample.rows[item]).codes if item else 0
    lines = lines[(lines["price"] > 0) & (lines["units"] > 0)]
    # The slope of log price on log quantity, within an item: 0 for a unit price, 1 for a total.
    logs = np.log(lines[["price", "units"]])
    logs -= logs.groupby(lines["item"]).transform("mean")
    spread = (logs["units"] ** 2).sum()
    if spread > 1e-9:
        slope = (logs["price"] * logs["units"]).sum() / spread
        error = np.sqrt(((logs["price"] - slope * logs["units"]) ** 2).mean() / spread)
        if abs(slope - 0.5) > 2 * error + 0.1:
            return bool(slope < 0.5)
    raise UserError(
        f'"{price}" could be the price of one unit or of the whole line. Add --data.value '
        f"{shlex.quote(f'[{quantity}, {price}]')} or --data.value {shlex.quote(price)}."
    )


def _deductions(sample: Sample, factors: list[str], money: list[str]) -> list[str]:
    """The columns that hold what is not net sales in the chosen amount."""
    name = factors[-1]
    if _is(name, vocabulary.NET) and len(factors) == 1:
        return []
    amount = np.abs(np.prod([sample.numbers(factor) for factor in factors], axis=0))
    taxes, tips = sample.named(vocabulary.TAX), sample.named(vocabulary.TIP)
    taxes = [tax for tax in taxes if "total" in names.words(tax)][:1] or taxes
    taxes = [tax for tax in taxes if not _is_rate(sample, tax, amount)]
    discounts = [d for d in sample.named(vocabulary.DISCOUNT) if not _is_rate(sample, d, amount)][
        :1
    ]
    tax, discount = sample.size(taxes), sample.size(discounts)
    extras = [0, tax, tax + sample.size(tips)]
    others = [sample.size([other]) for other in money if other not in factors]

    def sums_up(base: np.ndarray, added: list, rows: np.ndarray) -> bool:
        return any(_equal(other, base + extra, rows) for other in others for extra in added)

    listed = len(factors) > 1 or _is_price(name) or _is(name, r".*\bgross\b.*|.*before discounts?")
    after_discount = sums_up(amount, extras, discount > 0)
    if not (sums_up(amount - discount, extras, discount > 0) or (listed and not after_discount)):
        discounts = []
    amount = amount - sample.size(discounts)
    added_later = _is(name, vocabulary.NET) or sums_up(amount, extras[1:], tax > 0)
    included = [] if added_later else _included(sample, name, amount, taxes, tips)
    return discounts + included + sample.named(vocabulary.REFUND)


def _included(
    sample: Sample, name: str, amount: np.ndarray, taxes: list[str], tips: list[str]
) -> list[str]:
    """The taxes and tips that are part of `amount`. The tax's rate tells what it was levied on."""
    totalled = _is(name, vocabulary.TOTALLED)
    tips = [tip for tip in tips if totalled and sample.size([tip]).any()]
    tax = sample.size(taxes)
    if tips and not tax.any():
        raise UserError(
            f'"{name}" may or may not include "{tips[0]}". Add --data.subtract '
            f"{shlex.quote(','.join(tips))} if it does, or --data.subtract none."
        )
    said = re.search(r"\b(inc|incl|including|inkl|with|ttc|brut\w*)\b", names.words(name))
    if not tax.any():
        return []
    tips = [
        tip
        for tip in tips
        if _scatter(tax, amount - tax - sample.size([tip])) < _scatter(tax, amount - tax)
    ]
    amount = amount - sample.size(tips)
    added, contained = _off_round_rate(tax, amount), _off_round_rate(tax, amount - tax)
    contained *= 1 - tax.sum() / np.nansum(amount)  # the tax's rounding is in its base as well
    if not (totalled or said or names.named(taxes, vocabulary.VAT)):
        return taxes if _clearly_contains(amount, tax) else []
    on_top = not said and added < min(CENT / 2, 0.95 * contained)
    return tips if on_top else taxes + tips


def _clearly_contains(amount: np.ndarray, tax: np.ndarray) -> bool:
    """Whether a legal rate gives the tax to the cent from the amount less tax, but not from all."""
    rows = (tax > 0) & (amount > tax)
    if not rows.any():
        return False
    amount, tax = amount[rows], tax[rows]

    def fitting(base: np.ndarray, rounding: float) -> float:
        share = np.median(tax / base)
        rates = [np.round(steps * share) / steps for steps in (800, 2000)]  # 8.875%, or 9.15%
        return max(float((np.abs(tax - rate * base) <= rounding).mean()) for rate in rates)

    half = 0.00501  # of a cent; where prices include tax, its rounding is in the base as well
    inside = fitting(amount - tax, half * amount.sum() / (amount - tax).sum())
    return inside > 0.9 and inside > fitting(amount, half) + 0.02


def _is_rate(sample: Sample, name: str, amount: np.ndarray) -> bool:
    """Whether a tax or discount is given as a share, such as 20 or 0.2, and not as money."""
    size = sample.size([name])
    fraction = 0 < size.max() < 1 and len(np.unique(size)) <= 20 and np.nanmax(amount) > 20
    too_large = (size > amount + CENT)[amount > 0].sum() > 0.05 * len(size)
    return bool(fraction or too_large or matching(sample.rows[name], ".*%").any())


def _equal(one: np.ndarray, other: np.ndarray, rows: np.ndarray) -> bool:
    rows = rows & ~np.isnan(one + other)
    return bool(rows.any() and (np.abs(one - other)[rows] < 2 * CENT).mean() > 0.9)


def _scatter(tax: np.ndarray, base: np.ndarray) -> float:
    """How far the tax is from one fixed share of `base`."""
    rows = (tax > 0) & ~np.isnan(base)
    rate = np.median(tax[rows] / np.maximum(base[rows], CENT))
    return float(np.abs(tax[rows] / rate - base[rows]).mean())


def _off_round_rate(tax: np.ndarray, base: np.ndarray) -> float:
    """How far the tax is from a share of `base` that a law would name, such as 20% or 8.875%."""
    rows = (tax > 0) & (base > 0)
    if not rows.any():
        return np.inf
    rate = np.round(800 * np.median(tax[rows] / base[rows])) / 800
    return float(np.quantile(np.abs(tax - rate * base)[rows], 0.9))
