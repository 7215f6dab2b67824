"""What sales lines show of their columns: unit prices, percentages and repeated order totals."""

import numpy as np
import pandas as pd

from deepshift.data import headers, vocabulary
from deepshift.data.infer.profile import Profile
from deepshift.data.infer.sums import HOLDS, equal, rounding, signs_of_sum
from deepshift.data.infer.tax import at_one_rate
from deepshift.errors import Doubt
from deepshift.tables import names
from deepshift.tables.cells import combined, is_blank, matching
from deepshift.tables.numbers import currency_of
from deepshift.tables.typed import is_mangled

FEWEST_ORDERS = 5  # of several lines, that can show a repeated total
ALWAYS = 0.98  # the share of those that must show it
GROWTH = 1.2  # times an order of one line, that one of several comes to at least
SINGLE_UNITS = 0.3  # the share of lines that are of one unit, at least
FEW_RATES = 20  # distinct percentages that a till has buttons for
PERCENT, ROUND_RATE = 100, 5  # the largest percentage, and what most are a multiple of
TOO_LARGE = 0.05  # the share of rows whose discount exceeds the sale, if it is a percentage
SLOPE_MARGIN = 0.1  # beyond two standard errors, by which a slope must be nearer 0 or 1
_OF_ORDER = r"(order|check|bill|receipt|ticket|invoice) .*"


def item_column(profile: Profile, free: list[str]) -> str | None:
    found = _telling(
        profile, names.named(free, vocabulary.ITEM) + names.named(free, vocabulary.CATEGORY)
    )
    return max(found, key=lambda name: profile.cells[name].nunique(), default=None)


def quantity_column(profile: Profile, free: list[str]) -> str | None:
    found = names.best_named(profile.having(free, "count"), vocabulary.QUANTITY_RANKS)
    loosely = names.named(profile.having(free, "count", "unknown", "other"), vocabulary.HOW_MANY)
    return next(iter(found + loosely), None)


def possible_quantity(profile: Profile, free: list[str]) -> str | None:
    """With no header for it and no plain total: a column of small whole numbers that start at 1."""
    for name in (
        []
        if profile.having(free, "figure")
        else profile.having(free, "unknown", *["id"] * (not profile.foreign))
    ):
        size = profile.size(name)
        whole = not (
            profile.is_money(name)
            or (size % 1).any()
            or names.called(name, vocabulary.BREAKDOWN, vocabulary.ORDER)
        )
        if whole and (size == 1).mean() > SINGLE_UNITS and size.max() > 1:
            return name
    return None


def order_column(profile: Profile, free: list[str]) -> str | None:
    """Not one of money, as a column headed Sale or Check may be."""
    named = _telling(profile, names.named(free, vocabulary.ORDER))
    return next((n for n in named if n not in profile.roles or not profile.is_money(n)), None)


def repeating_order(profile: Profile, free: list[str], name: str, item: str | None) -> str | None:
    """The order column, if `name` is a figure of the whole order, written on each of its lines.

    Without an order column, lines of one moment are an order, or those of any unknown id.
    """
    if profile.roles[name] in ("id", "count", "other") or not profile.size(name).any():
        return None
    order = order_column(profile, free)
    ids = [n for n in free if profile.roles.get(n, "id") in ("id", "unknown") and n != name]
    for key in [order] if order else ids + profile.time[-1:] * profile.timed:
        at_once, that_day = (
            combined(profile.codes(key), when, profile.store)
            for when in (profile.moment, profile.day)
        )
        # An order's lines may each have their own time. Under an unknown header, they must not.
        groups = (
            [at_once, that_day]
            if order
            else [at_once] * bool(at_once.max() * HOLDS <= that_day.max())
        )
        if any(_repeats(profile, name, item, group) for group in groups):
            return key
    return None


def _repeats(profile: Profile, name: str, item: str | None, order: np.ndarray) -> bool:
    amount = profile.numbers(name)
    items = profile.codes(item) if item else np.arange(len(amount))
    rows = np.isin(order, order[np.abs(amount) > 0]) & ~np.isnan(amount)
    orders = pd.DataFrame({"amount": amount, "item": items})[rows].groupby(order[rows])
    kinds, first = orders.nunique(), orders["amount"].first().abs()
    several = kinds["item"] > 1
    if several.sum() < FEWEST_ORDERS or (kinds["amount"][several] == 1).mean() <= ALWAYS:
        return False
    if (item and profile.roles[name] in vocabulary.ROLE_WORDS) or names.called(name, _OF_ORDER):
        return True
    # A menu of one price repeats too, and so do the halves of a split bill. A total grows.
    single = first[orders.size() == 1]
    grows = first[several].mean() > GROWTH * single.mean() if len(single) else bool(item)
    return bool(grows and first.nunique() > FEWEST_ORDERS)


def is_one_an_order(profile: Profile, name: str, order: str) -> bool:
    """Whether the column never varies within an order. A rare refund can show no more."""
    orders = combined(profile.codes(order), profile.moment, profile.store)
    return bool(combined(orders, profile.size(name)).max() == orders.max())


def is_unit_price(
    profile: Profile, name: str, quantity: str, item: str | None, filled: list[str]
) -> bool | None:
    """Whether the column is the price of one unit, and not of the whole line; None if unclear."""
    units, price = profile.size(quantity), profile.size(name)
    several, said = (units != 1) & (units * price > 0), headers.is_price(name)
    others = [
        profile.size(n) for n in profile.having(filled, "figure", "price", "unknown") if n != name
    ]
    if names.called(name, vocabulary.UNIT_PRICE) or any(
        equal(other, units * price, several, rounding(price)) for other in others
    ):
        return True
    if not several.any():
        return said and not names.called(name, vocabulary.NET) and not others
    if any(equal(price, units * other, several, rounding(price)) for other in others):
        return False
    steady = _ignores_quantity(price, units, profile.codes(item) if item else 0 * units)
    if repeating_order(profile, profile.table.names, name, item):
        return False
    tax = profile.size(*profile.having(filled, "tax"))
    if steady and HOLDS * at_one_rate(tax, price).sum() > at_one_rate(tax, units * price).sum():
        return None  # a tax is on the whole line
    if said or profile.roles[name] != "figure":
        return steady
    return None if item and steady else False


def find_rates(profile: Profile, free: list[str]) -> list[str]:
    """The deductions that are given as a share, such as 20 or 0.2, and not as money."""
    rates: list[str] = []
    for name in profile.having(free, "discount", "tax", "tip"):
        if (rate := _is_rate(profile, name, free)) is None:
            doubt = f'"{name}" could be money or a percentage.'
            raise Doubt(doubt, {"rates": rates or "none"}, {"rates": [*rates, name]})
        rates += [name] * rate
    return rates


def _is_rate(profile: Profile, name: str, free: list[str]) -> bool | None:
    size, cells = profile.size(name), profile.cells[name]
    given = np.unique(size[size > 0])
    if not given.size or currency_of(cells):
        return False
    said = names.called(name, vocabulary.RATE) and not any(map(str.isdigit, name))  # not VAT 20%
    if said or matching(cells, ".*%")[size > 0].all():
        return True
    figures = profile.having(free, "figure", "price", "part", "unknown")
    sale = np.max([profile.size(), *map(profile.size, figures)], axis=0)
    if (
        profile.roles[name] == "tip"
        or len(given) > FEW_RATES
        or given.max() > PERCENT
        or sale.max() <= 1
    ):
        return False
    fraction = given.max() < 1 and not (np.round(1000 * given, 6) % ROUND_RATE).any()
    round_rates = not (given % ROUND_RATE).any()
    too_large = ((size > sale) & (sale > 0)).sum() > TOO_LARGE * (size > 0).sum()
    if fraction or (too_large and round_rates):
        return True
    possible = (round_rates or (too_large and not (2 * given % 1).any())) and np.nansum(
        profile.numbers(name)
    ) > 0
    return None if possible and not _in_a_sum(profile, name, figures, free) else False


def _in_a_sum(profile: Profile, name: str, figures: list[str], free: list[str]) -> bool:
    """Whether two amounts differ by the column as it stands, with any taxes and tips."""
    parts = [
        profile.size(n) for n in dict.fromkeys([name, *profile.having(free, "tax", "tip", "cost")])
    ]
    figures = figures + profile.having(free, "payout")
    gaps = (profile.size(a) - profile.size(b) for a in figures for b in figures if a < b)
    return any((signs_of_sum(gap, parts, rounding(gap)) or [0])[0] for gap in gaps)


def _telling(profile: Profile, columns: list[str]) -> list[str]:
    cells = profile.cells
    return [
        name for name in columns if not (is_blank(cells[name]).all() or is_mangled(cells[name]))
    ]


def _ignores_quantity(price: np.ndarray, units: np.ndarray, item: np.ndarray) -> bool | None:
    """Whether an item's price stays the same when more is bought; None if that is unclear."""
    rows = price * units > 0
    logs = pd.DataFrame(np.log([price[rows], units[rows]]).T)
    y, x = (logs - logs.groupby(item[rows]).transform("mean")).to_numpy().T
    if np.isclose(x @ x, 0):
        return None
    # The slope of log price on log quantity, within an item: 0 for a unit price, 1 for a total.
    slope = x @ y / (x @ x)
    error = np.std(y - slope * x) / np.sqrt(x @ x)
    margin = 2 * error + SLOPE_MARGIN
    unclear = abs(slope - 1 / 2) <= margin or slope > 1 + margin  # the latter by a mistyped price
    return None if unclear else bool(2 * slope < 1)
