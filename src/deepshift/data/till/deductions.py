"""What has to come off an amount to leave net sales: discounts, tax, tips and refunds."""

import re
import shlex

import numpy as np
import pandas as pd

from deepshift.data.till import vocabulary
from deepshift.data.till.measure import is_rate, part_of
from deepshift.data.till.sample import FirstRows, called, is_price
from deepshift.data.till.sums import CENT, equal, totals_among
from deepshift.errors import UserError
from deepshift.tables import names


def find_deductions(sample: FirstRows, factors: list[str], money: list[str]) -> list[str]:
    """The columns that hold what is not net sales in the chosen amount."""
    name = factors[-1]
    if called(name, vocabulary.NET) and len(factors) == 1:
        return []
    amount = np.abs(np.prod([sample.numbers(factor) for factor in factors], axis=0))
    taxes, tips = sample.named(vocabulary.TAX), sample.named(vocabulary.TIP)
    taxes = [tax for tax in taxes if "total" in names.words(tax)][:1] or taxes
    taxes = [tax for tax in taxes if not is_rate(sample.rows[tax], sample.size([tax]), amount)]
    parts = {
        d: part_of(sample.rows[d], sample.size([d]), amount)
        for d in sample.named(vocabulary.DISCOUNT)
    }
    discounts = sorted(parts, key=lambda d: called(d, vocabulary.RATE))[:1]  # money is exact
    tax, discount = sample.size(taxes), sum((parts[d] for d in discounts), np.zeros(len(amount)))
    extras = [0, tax, tax + sample.size(tips)]
    others = [sample.size([other]) for other in money if other not in factors]

    def sums_up(base: np.ndarray, added: list, rows: np.ndarray) -> bool:
        return any(equal(other, base + extra, rows) for other in others for extra in added)

    listed = (
        len(factors) > 1 or is_price(name) or called(name, r".*\bgross\b.*|.*before discounts?")
    )
    listed = listed or _is_list_price_times_quantity(sample, amount, discount > 0)
    after_discount = sums_up(amount, extras, discount > 0) or any(
        equal(other - part_of(sample.rows[d], sample.size([d]), other), amount, discount > 0)
        for other in others
        for d in discounts
    )
    if not (sums_up(amount - discount, extras, discount > 0) or (listed and not after_discount)):
        discounts = []
    amount = amount - discount * len(discounts)
    added_later = called(name, vocabulary.NET) or sums_up(amount, extras[1:], tax > 0)
    included = [] if added_later else _included(sample, name, amount, taxes, tips)
    return discounts + included + _gifts_within(sample, name) + sample.named(vocabulary.REFUND)


def _gifts_within(sample: FirstRows, name: str) -> list[str]:
    """A column of gift cards that is a part of the total, unless the other parts are tenders."""
    gifts = sample.named(vocabulary.GIFTS_SOLD)
    if not gifts:
        return []
    columns = [other for other in sample.names if sample.numeric(other)]
    totals = totals_among(np.column_stack([sample.numbers(other) for other in columns]))
    parts = [columns[n] for n in totals.get(columns.index(name), [])] if name in columns else []
    return [] if names.named(parts, vocabulary.TENDER) else [g for g in gifts if g in parts]


def _is_list_price_times_quantity(
    sample: FirstRows, amount: np.ndarray, reduced: np.ndarray
) -> bool:
    """Whether a `reduced` line's total is its units at a price from before the discount."""
    item = sample.key(vocabulary.ITEM)
    units = sample.size(sample.best_named(vocabulary.QUANTITY_RANKS)[:1])
    for price in (sample.size([name]) for name in sample.named(vocabulary.PRICE)):
        if equal(amount, units * price, reduced) and (units[reduced] > 1).any():
            items = sample.rows[item].to_numpy() if item else np.zeros(len(price))
            usual = pd.Series(np.where(reduced, np.nan, price)).groupby(items).transform("median")
            return not item or equal(price, usual.to_numpy(), reduced)
    return False


def _included(
    sample: FirstRows, name: str, amount: np.ndarray, taxes: list[str], tips: list[str]
) -> list[str]:
    """The taxes and tips that are part of `amount`. The tax's rate tells what it was levied on."""
    totalled = called(name, vocabulary.TOTALLED)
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
