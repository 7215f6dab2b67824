"""What has to come off an amount to leave net sales: tax, tips, discounts and refunds.

A sum with another column settles it best. Next come the tax's rate and the menu's prices, and
last the headers of the amount and of those tied to it. What none of these settles is a doubt.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, product
from typing import NamedTuple

import numpy as np
import pandas as pd

from deepshift.data import vocabulary
from deepshift.data.apply.measure import Measure, part_of
from deepshift.data.headers import unqualified
from deepshift.data.infer.profile import Profile
from deepshift.data.infer.sums import HOLDS, equal, rounding, signs_of_sum
from deepshift.data.infer.tax import HIGHEST, holds_tax, holds_untaxed, is_tax_like
from deepshift.tables import names

PLAIN_ROLES = ("tip", "gift", "discount", "tax", "refund")  # in the order they are settled
SOME_ROWS = 0.2  # of a refund's or a discount's rows: enough to show what the amount holds
RATE_ROUNDING = 3  # times the usual, as an order's percentage is rounded on each line
ODD_ENDINGS, FEWEST_ENDINGS = 0.6, 8  # the most that chance makes familiar, and on how many rows
MOST_OPEN = 4  # unnamed columns that might come off; each doubles the choices
_SUBTOTAL = r".*\b(sub ?totale?|sous total|zwischensumme)\b.*"
_PAID = r".*\b(collected|paid|grand total|charged|encaisse|cobrado|pagato)\b.*"
_TOTAL = rf"{_PAID}|{vocabulary.TOTALLED}"
_GOODS = rf"{vocabulary.NET}|{_SUBTOTAL}|{vocabulary.SALES_WORD}|{vocabulary.PRICE}|(line|item) .*"
_GROSS = r".*\bgross (sales|revenue)\b.*"
_WITH = r".*\b(inc|incl|including|inkl|with|con)\b"


class Headers(NamedTuple):
    """What headers say of one kind of part. The rows overrule only those that `lean`."""

    hold: str = ""
    lack: str = ""
    lean: str = ""  # toward holding it


SAYS = {
    "tax": Headers(rf"{_PAID}|{_WITH}(?! tip).*|.*\b(ttc|brutto\w*)\b.*", vocabulary.NET, _TOTAL),
    "tip": Headers(rf"{_WITH} tips?", _GOODS),
    "gift": Headers("", _GOODS),
    "discount": Headers(
        rf"{_GROSS}|list .*|.* (before|pre|sin|vor|avant) [dr]\w+",
        rf"{vocabulary.NET}|{_PAID}|.*\b(final|payout)\b.*|.* (after|less) discounts?",
        rf"{vocabulary.UNIT_PRICE}|gross( amount)?",
    ),
    "refund": Headers(rf"{_GROSS}|gross( amount)?", vocabulary.NET_SALES),
}


@dataclass
class Figure:
    """An amount, and what its sums with other columns show."""

    profile: Profile
    measure: Measure
    parts: dict[str, np.ndarray]  # the columns that it might hold, as money
    tied: list[Measure] = field(default_factory=list)  # amounts that differ from it by parts
    holds: dict[str, bool | None] = field(default_factory=dict)  # by part; None is a doubt
    payouts: list[Measure] = field(default_factory=list)  # those of `tied` that are after costs
    after_costs: bool = False
    paid: bool = False  # it is the sum of the means of payment

    @property
    def amount(self) -> np.ndarray:
        return amount_of(self.profile, self.measure)


def amount_of(profile: Profile, measure: Measure) -> np.ndarray:
    """Refunds are left out, as tills differ on the signs in their rows."""
    amount = measure.amounts(profile.cells, profile.numbers)[0]
    return np.where(amount < 0, np.nan, amount)


def figure_of(profile: Profile, measure: Measure, others: list[Measure], free: list[str]) -> Figure:
    """`others` are the table's other amounts, and `free` the columns that may be parts."""
    amount = amount_of(profile, measure)
    figure = Figure(profile, measure, _parts(profile, measure, amount, free))
    for other in others:
        theirs = amount_of(profile, other)
        # A percentage is of whichever is before it.
        for parts in [figure.parts] + [_parts(profile, measure, theirs, free)] * bool(
            measure.rates
        ):
            own = {name: part for name, part in parts.items() if name not in other.columns}
            if (signs := _sum(profile, theirs - amount, own, measure.rates)) is not None:
                _note_sum(figure, other, signs)
                break
    shares = [n for n in profile.having(free, "tender", "part") if n not in measure.columns]
    for role in ("tender", "part"):  # a total of means of payment, or of departments
        own = {name: profile.size(name) for name in profile.having(shares, role)}
        if len(own) > 1 and (signs := _sum(profile, amount, figure.parts | own)):
            figure.paid |= role == "tender"
            held = {n: signs[n] > 0 and role == "part" for n in figure.parts if n in signs}
            figure.holds = held | figure.holds
    return figure


def readings(figure: Figure, item: str | None, units: np.ndarray) -> list[Measure]:
    """The amount less what it holds. There is one for each way that the doubts can go."""
    profile, parts, holds = figure.profile, figure.parts, dict(figure.holds)
    tax = profile.size(*set(profile.having(list(parts), "tax")) - set(figure.measure.rates))
    doubts = [[name] for name, held in holds.items() if held is None]
    for role in PLAIN_ROLES:
        own = [name for name in profile.having(list(parts), role) if name not in holds]
        # A total may hold the service charge and not the tips.
        for columns in filter(None, [[name] for name in own] if role == "tip" else [own]):
            amount = figure.amount - sum(parts[n] for n in holds if holds[n])
            part = sum((parts[name] for name in columns), 0 * tax)
            held = _by_menu(profile, amount, part, item, units) if role == "discount" else None
            held = _decided(figure, role, amount, part, tax) if held is None else held
            holds |= dict.fromkeys(columns, held)
            doubts += [columns] * bool(held is None and part.any())
    unnamed = [name for name in profile.having(list(parts), "unknown") if name not in holds]
    doubts += [[name] for name in unnamed if _may_be_part(figure, name)][:MOST_OPEN]
    sure = [name for name in holds if holds[name]]
    taken = ([*sure, *chain(*own)] for own in product(*(([], columns) for columns in doubts)))
    return [_less(figure, [name for name in parts if name in own]) for own in taken]


def _less(figure: Figure, columns: list[str]) -> Measure:
    """A refund that includes its tax takes off too much, unless a column gives that back."""
    profile, columns = figure.profile, figure.measure.subtract + columns
    rates = [name for name in figure.measure.rates if name in columns]
    measure = replace(figure.measure, subtract=columns, rates=rates)
    refunds = profile.having(columns, "refund")
    back = profile.having(profile.table.names, "refunded tax")
    if refunds and back and not (measure.factors[1:] or measure.added):
        net = amount_of(
            profile, replace(measure, subtract=[n for n in columns if n not in refunds])
        )
        if (profile.size(*refunds) > net + rounding(net)).any():
            sign = "-" * bool(np.nansum(profile.numbers(back[0])) < 0)
            return replace(measure, added=[*measure.added, sign + back[0]])
    return measure


def _parts(
    profile: Profile, measure: Measure, amount: np.ndarray, free: list[str]
) -> dict[str, np.ndarray]:
    """The columns that the amount might hold, as money."""
    parts = {}
    for role in (*PLAIN_ROLES, "fee", "cost", "unknown"):
        columns = [name for name in profile.having(free, role) if name not in measure.columns]
        columns = [name for name in columns if name not in measure.rates] or columns[:1]
        for name in _each_once(profile, columns) if role in PLAIN_ROLES else columns:
            part = part_of(
                profile.cells[name], profile.numbers(name), amount, name in measure.rates
            )
            if role != "tax" or 2 * part.sum() < np.nansum(
                amount
            ):  # or it is no tax, as Salesextax
                parts[name] = part
    return parts


def _each_once(profile: Profile, columns: list[str]) -> list[str]:
    """A total stands for its parts, and a figure without tax for the same figure with it."""
    for name in columns if columns[1:] else []:
        rest = profile.size(*set(columns) - {name})
        if equal(profile.size(name), rest, rest > 0, rounding(rest)) and names.called(
            name, r".*\b(total|taxes)\b.*"
        ):
            return [name]
    qualified = sorted(
        names.named(columns, rf".*({_WITH}|{vocabulary.NET}).*"),
        key=lambda n: profile.size(n).sum(),
    )
    twice = [
        n
        for place, n in enumerate(qualified)
        if unqualified(n) in map(unqualified, qualified[:place])
    ]
    return [name for name in columns if name not in twice]


def _sum(
    profile: Profile, gap: np.ndarray, parts: dict[str, np.ndarray], rates: Sequence[str] = ()
) -> dict[str, int] | None:
    """The parts that make up `gap`, with their signs. The plainest are tried first."""
    tried, within = None, rounding(gap) * (RATE_ROUNDING if set(rates) & set(parts) else 1)
    for left_out in (("fee", "cost", "unknown"), ("unknown",), ()):
        own = [n for n in parts if profile.roles[n] not in left_out and parts[n].any()]
        signed = [parts[name] * _direction(profile, name) for name in own]
        if own != tried and (signs := signs_of_sum(gap, signed, within)) is not None:
            return {name: sign for name, sign in zip(own, signs, strict=True) if sign}
        tried = own
    return None


def _direction(profile: Profile, name: str) -> np.ndarray:
    """-1 in the rows where a column has its less usual sign, as a correction does."""
    sign = np.sign(np.nan_to_num(profile.numbers(name)))
    return sign * (np.sign(sign.sum()) or 1)


def _note_sum(figure: Figure, other: Measure, signs: dict[str, int]) -> None:
    """`other` is the figure with these parts added or taken off."""
    profile = figure.profile
    figure.tied.append(other)
    for name, sign in signs.items():
        role, lower = profile.roles[name], (other if sign < 0 else figure.measure).factors[-1]
        paid_out = profile.roles[lower] == "payout" or names.called(lower, vocabulary.NET_AMOUNT)
        negative = np.nansum(profile.numbers(name)) < 0
        if role == "cost" or (role == "fee" and paid_out) or (role in ("fee", "tip") and negative):
            figure.after_costs |= sign > 0
            figure.payouts += [other] * (sign < 0)
        elif role in PLAIN_ROLES:
            figure.holds.setdefault(name, sign < 0)
        elif (figure.amount * figure.parts[name] > 0).any():
            small = figure.parts[name].sum() < HIGHEST * np.nansum(figure.amount)
            goods = small and names.called(figure.measure.factors[-1], _GOODS)
            figure.holds.setdefault(name, None if sign < 0 else False)
            figure.tied = figure.tied[: -1 if sign > 0 and (paid_out or not goods) else None]


def _decided(
    figure: Figure, role: str, amount: np.ndarray, part: np.ndarray, tax: np.ndarray
) -> bool | None:
    """Whether the amount holds the part. None if the rows and the headers disagree."""
    # A payout is called net because of its costs, whatever tax or tips it holds.
    tied = [own for own in figure.tied if role not in ("tax", "tip") or own not in figure.payouts]
    headers = [measure.factors[-1] for measure in [figure.measure, *tied]]
    if role in ("discount", "refund"):  # being without tax says nothing of these
        headers = [re.sub(vocabulary.WITHOUT_TAX, "", names.words(name)) for name in headers]
    hold, lack, lean = (bool(own and names.named(headers, own)) for own in SAYS[role])
    shown = _shown(role, amount, part, tax)
    added = False in map(figure.holds.get, figure.profile.having(list(figure.holds), role))
    if figure.paid or (tied and names.named(headers, _TOTAL) and not added):  # as collected
        hold, lack = (True, False) if role == "tax" else (hold, lack or role == "discount")
    if role == "refund" and not amount[part > 0].any():
        lack = False  # refunds that stand alone may be outside even net sales
    if shown is None:
        return hold if hold != lack else (lean and not hold) or None
    # A tax may be levied before a discount, so there it does not prove that one is taken off.
    unproven = role == "discount" and not (shown or lack) and names.named(headers, _SUBTOTAL)
    contradicted = (lack and not hold and role == "tax") if shown else (hold and not lack)
    return None if contradicted or unproven else shown


def _shown(role: str, amount: np.ndarray, part: np.ndarray, tax: np.ndarray) -> bool | None:
    """What the rows show of whether the amount holds the part."""
    rows, slack = (part > 0) & (amount > 0), rounding(amount)
    some = SOME_ROWS * rows.sum()
    if role == "refund":  # a sale that is refunded in full still stands
        return bool((part >= amount - slack)[rows].sum() > some) or None
    if (part > amount + slack)[rows].sum() > some:
        return False
    if role == "tax":
        shown = holds_tax(amount, tax)
        return (_by_endings(part, amount - part, amount) or None) if shown is None else shown
    if (shown := holds_untaxed(amount, part, tax)) is not None:
        return shown
    if role == "discount":
        return _by_endings(part, amount, amount + part)
    return _by_endings(part, amount - part, amount)


def _by_endings(part: np.ndarray, if_held: np.ndarray, if_not: np.ndarray) -> bool | None:
    """Whether it is `if_held` that ends in the cents of the menu's prices; None if unclear."""
    rows, clean = (part > 0) & (if_held > 0), (part == 0) & (if_held > 0)
    held, lacking = (np.round(100 * amount) % 100 for amount in (if_held, if_not))
    familiar = held[clean] if clean.sum() >= FEWEST_ENDINGS else range(0, 100, 5)
    if rows.sum() < FEWEST_ENDINGS:
        return None
    shares = [np.isin(endings[rows], familiar).mean() for endings in (held, lacking)]
    return bool(shares[0] > shares[1]) if min(shares) < ODD_ENDINGS < HOLDS < max(shares) else None


def _by_menu(
    profile: Profile, amount: np.ndarray, discount: np.ndarray, item: str | None, units: np.ndarray
) -> bool | None:
    """Whether a reduced line's amount is still its item's usual price; None if that is unclear."""
    if item is None:
        return None
    full = pd.Series(
        np.where((discount > 0) | (units == 0), np.nan, amount / np.maximum(units, 1e-9))
    )
    usual = full.groupby(profile.codes(item)).transform("median").to_numpy() * units
    before, after = (
        equal(usual, own, discount > 0, rounding(amount)) for own in (amount, amount + discount)
    )
    return before if before != after else None


def _may_be_part(figure: Figure, name: str) -> bool:
    """Whether a column with an unknown name looks like a tax, a tip or a discount."""
    part, amount, header = figure.parts[name], figure.amount, figure.measure.factors[-1]
    small = (part * amount > 0).any() and part.sum() < HIGHEST * np.nansum(amount)
    if not small:
        return False
    if names.called(header, vocabulary.NET):
        return is_tax_like(part, amount) and bool(holds_tax(amount, part))
    seldom = 2 * np.count_nonzero(part) < len(part)
    loose = seldom or not names.called(header, vocabulary.PLAIN_SALES)
    if figure.profile.is_money(name):
        return bool(loose) or is_tax_like(part, amount)
    return not (amount % 1 > 0).any() and is_tax_like(part, amount)
