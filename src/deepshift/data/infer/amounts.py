"""Which columns could be a row's takings."""

from itertools import combinations

import numpy as np

from deepshift.data import headers, vocabulary
from deepshift.data.apply.measure import Measure
from deepshift.data.infer.lines import (
    is_unit_price,
    order_column,
    possible_quantity,
    quantity_column,
)
from deepshift.data.infer.profile import Profile
from deepshift.data.infer.sums import equal
from deepshift.tables import names

MOST_RIVALS = 8  # columns that are offered alone, and among which products are looked for
AVERAGE = 0.01  # the share by which a count times a rounded average misses their total
SMALLEST = 0.3  # of the largest column of money, under which another is a tax or the like
REDUCED = 0.7  # of the prices, that they come to at least after discounts; a cost is less
SPENT = 0.7  # the correlation with a count of guests, from which a column may be their spending


def find_amounts(profile: Profile, free: list[str], item: str | None) -> list[Measure]:
    """Single columns, the plainest name first, and then quantities times prices."""
    filled = [name for name in free if name in profile.roles and profile.size(name).any()]
    figures, prices = (
        profile.having(filled, role) or profile.having(free, role) for role in ("figure", "price")
    )
    counts, quantity = profile.having(filled, "count"), quantity_column(profile, free)
    if counts and not (quantity or item or order_column(profile, free)):
        prices = []  # beside a daily count, a price describes the day
    if prices and not quantity and (amount := names.named(figures, "amount")):
        size = profile.size(amount[0])
        whole = not ((size % 1).any() or profile.is_money(amount[0]))
        if whole and np.median(size) < np.median(profile.size(prices[0])):
            quantity, figures = amount[0], [name for name in figures if name != amount[0]]
    guessed = None if quantity else possible_quantity(profile, filled)
    quantity = quantity or guessed
    others = [] if figures else _unnamed(profile, [n for n in filled if n != quantity], counts)
    if prices and not profile.foreign:  # a price after discounts may have any name
        least = REDUCED * profile.size(prices[0]).sum()
        others = [n for n in others if profile.is_money(n) and profile.size(n).sum() > least]
    elif others and not quantity:
        prices = []
    amounts = []
    for name in sorted(figures + prices, key=headers.money_rank) + others:
        each = is_unit_price(profile, name, quantity, item, filled) if quantity else False
        amounts += [Measure([name])] if guessed or not each else []
        if quantity and (each or (each is None and (name in prices or not guessed))):
            amounts.append(Measure([quantity, name]))
    return sorted(amounts, key=lambda measure: len(measure.factors))


def _unnamed(profile: Profile, filled: list[str], counts: list[str]) -> list[str]:
    """With no plain name to go by: the columns that could be takings."""
    found = profile.having(filled, "part", "unknown") or names.named(filled, "target")
    found = [name for name in found if np.nansum(profile.numbers(name)) > 0]
    found = without_factors(profile, found)
    found = largest(profile, found)
    named = names.named(found, vocabulary.SALES_WORD)
    known = named + counts

    def rivals(name: str) -> bool:
        own, other = profile.size(name), profile.size(known[0])
        follows = own.std() * other.std() > 0 and np.corrcoef(own, other)[0, 1] > SPENT
        return 2 * own.sum() > other.sum() * (not named) and (profile.is_money(name) or follows)

    return [name for name in found if not known or name in named or rivals(name)][:MOST_RIVALS]


def without_factors(profile: Profile, columns: list[str]) -> list[str]:
    """Without any two whose product is a third, such as a count and an average."""
    tried = profile.having(profile.table.names, "part", "unknown", "count")[:MOST_RIVALS]
    size = {name: profile.size(name) for name in tried}
    for one, other in combinations([n for n in size if np.unique(size[n])[2:].size], 2):
        product, rest = size[one] * size[other], size.keys() - {one, other}
        if any(equal(size[n], product, product > 0, AVERAGE * product) for n in rest):
            columns = [name for name in columns if name not in (one, other)]
    return columns


def largest(profile: Profile, free: list[str]) -> list[str]:
    """The columns of numbers, but for ids and those that are small beside the largest.

    One without cents may be of round prices, or of long codes, so it outweighs no money.
    """
    sums = {n: profile.size(n).sum() for n in free if profile.roles.get(n, "id") != "id"}
    top = max([sums[name] for name in sums if profile.is_money(name)] or sums.values(), default=0)
    return [name for name in sums if sums[name] > SMALLEST * top][:MOST_RIVALS]
