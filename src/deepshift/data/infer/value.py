"""Which columns hold the sales."""

import shlex
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd

from deepshift.data import headers, vocabulary
from deepshift.data.apply.measure import ROWS, Measure
from deepshift.data.infer.deductions import PLAIN_ROLES, Figure, figure_of, readings
from deepshift.data.infer.lines import (
    is_one_an_order,
    is_unit_price,
    item_column,
    quantity_column,
    repeating_order,
)
from deepshift.data.infer.profile import Profile
from deepshift.data.infer.sums import equal
from deepshift.data.infer.wide import families
from deepshift.data.settings import DataSettings
from deepshift.errors import Doubt, UserError
from deepshift.settings import some
from deepshift.tables import names
from deepshift.tables.typed import is_mangled

MOST_RIVALS = 8  # columns that are offered alone, and among which products are looked for
AVERAGE = 0.01  # the share by which a count times a rounded average misses their total
SMALLEST = 0.3  # of the largest column of money, under which another is a tax or the like
SPENT = 0.7  # the correlation with a count of guests, from which a column may be their spending


def find_value(
    profile: Profile, free: list[str], rates: list[str], given: Measure | None = None
) -> Measure:
    """Net sales among the `free` columns. With a `given` amount, only what comes off it."""
    quantity, item = quantity_column(profile, free), item_column(profile, free)
    amounts = _amounts(profile, free, quantity, item)
    if unlikely := not (amounts or given or profile.having(free, "count", "tender")):
        amounts = [Measure([name]) for name in _largest(profile, free)]
    sums = amounts + [Measure([name]) for name in profile.having(free, "payout")]
    orders = {n: repeating_order(profile, free, n, item) for n in free if n in profile.roles}
    figures = [
        _figure(profile, replace(own, rates=rates), sums, orders)
        for own in ([given] if given else amounts)
    ]
    rivals = _rivals(figures, profile.foreign)
    units = profile.size(quantity) if quantity else np.ones(len(profile.rows))
    found = [measure for rival in rivals for measure in readings(rival, item, units)]
    if not given:
        found = [
            own for measure in found for own in _less_order_discounts(profile, measure, orders)
        ]
    options = [measure.settings for measure in found]
    options += [] if given else _other_options(profile, free, rivals, found)
    if unlikely or not options:
        text = f"no column looks like sales. The columns are: {', '.join(profile.table.names)}."
        spare = [Measure([n]).settings for n in profile.having(free, "tender", "count")]
        raise Doubt(text, *options, *spare[:MOST_RIVALS], {"value": ROWS}, must_ask=True)
    if len(options) > 1:
        raise _doubt(rivals, options)
    return found[0] if found else Measure.of(DataSettings(**options[0]), profile.table.names)


def _figure(
    profile: Profile, measure: Measure, sums: list[Measure], orders: dict[str, str | None]
) -> Figure:
    """An amount is compared only with columns of its own level: the line, or the whole order."""
    order = measure.once_per or (None if measure.factors[1:] else orders.get(measure.factors[0]))
    alike = [
        name
        for name in orders
        if orders[name] == order
        or name in measure.rates
        or not profile.size(name).any()
        or (order and is_one_an_order(profile, name, order))
    ]
    others = [own for own in sums if own.factors != measure.factors and own.factors[-1] in alike]
    return figure_of(profile, replace(measure, once_per=order), others, alike)


def _less_order_discounts(
    profile: Profile, measure: Measure, orders: dict[str, str | None]
) -> list[Measure]:
    """A line's amount may or may not be before a discount or a refund that is the whole order's."""
    repeated = [
        n
        for n in profile.having(list(orders), "discount", "refund")
        if orders[n] and n not in measure.subtract
    ]
    if measure.once_per or not repeated or names.called(measure.factors[-1], vocabulary.NET):
        return [measure]
    subtract, order = measure.subtract + repeated, orders[repeated[0]]
    return [replace(measure, subtract=subtract, per_order=repeated, once_per=order), measure]


def _other_options(
    profile: Profile, free: list[str], rivals: list[Figure], found: list[Measure]
) -> list[dict]:
    """Counts and sums of columns, unless some header says plainly what the sales are."""
    if not profile.foreign:
        amounts = [str(rival.measure) for rival in rivals]
        by_tax_rate = len(set(map(headers.unqualified, amounts))) == 1 < len(amounts)
        return [{"value": "+".join(amounts)}] if by_tax_rate else []
    sure = len(found) == 1 and names.called(found[0].factors[0], vocabulary.SALES_WORD)
    shares = {*profile.having(free, "part", "tender"), *names.named(free, vocabulary.SALES_WORD)}
    if sure and len(shares) == 1:
        return []
    counts = [] if sure else names.best_named(profile.having(free, "count"), vocabulary.COUNT_RANKS)
    options = [Measure([name]).settings for name in counts]
    for columns, wide in families(profile, _without_factors(profile, free)):
        options += [{"wide": columns}] * wide + [Measure(columns[:1], columns[1:]).settings]
    return options


def check_value(profile: Profile, measure: Measure, known: list[str]) -> None:
    """Refuse a value, or an order column, that the user cannot have meant."""
    pair, order = measure.factors, measure.once_per
    if len(pair) == 1 and names.match_column(pair[0], list(map(str, known))):
        raise UserError(f'"{measure}" is what is forecast, so it cannot be in --data.known.')
    if order and is_mangled(profile.cells[order]):
        raise UserError(
            f'a spreadsheet has rounded the ids in "{order}", so they no longer tell orders '
            "apart. Give --data.once_per another column, or the file as the till wrote it."
        )
    money = [
        n for n in profile.having(pair, "figure", "part", "tender") if names.words(n) != "amount"
    ]
    money += [name for name in profile.having(pair, "unknown") if profile.is_money(name)]
    if len(money) > 1:
        raise UserError(
            f'--data.value with two columns is quantity × price, but neither "{pair[0]}" nor '
            f'"{pair[1]}" looks like a quantity. To add them, give --data.value '
            f'{shlex.quote("+".join(pair))}. To multiply them, head one of them "Quantity".'
        )


def _amounts(
    profile: Profile, free: list[str], quantity: str | None, item: str | None
) -> list[Measure]:
    """What could be each row's takings, the plainest name first."""
    filled = [name for name in free if name in profile.roles and profile.size(name).any()]
    figures = sorted(
        profile.having(filled, "figure") or profile.having(free, "figure"), key=headers.money_rank
    )
    prices = sorted(
        profile.having(filled, "price") or profile.having(free, "price"), key=headers.money_rank
    )
    counts = profile.having(filled, "count")
    if counts and not (quantity or item or names.named(free, vocabulary.ORDER)):
        prices = []  # beside a daily count, a price describes the day
    if prices and not quantity and (few := names.named(figures, "amount")):
        whole = not (profile.size(few[0]) % 1).any() and not profile.is_money(few[0])
        if whole and np.median(profile.size(few[0])) < np.median(profile.size(prices[0])):
            quantity, figures = few[0], [name for name in figures if name != few[0]]
    plain = figures or (prices and not profile.foreign)
    others = [] if plain else _unnamed(profile, [n for n in filled if n != quantity], counts)
    prices = prices if quantity or not others else []
    amounts = []
    for name in sorted(figures + prices, key=headers.money_rank) + others:
        each = bool(quantity) and is_unit_price(profile, name, str(quantity), item, filled)
        amounts += [Measure([name])] * (each is not True)
        amounts += [Measure([str(quantity), name])] * (each is not False)
    return sorted(amounts, key=lambda measure: len(measure.factors))


def _unnamed(profile: Profile, filled: list[str], counts: list[str]) -> list[str]:
    """With no plain name to go by: the columns that could be takings."""
    found = profile.having(filled, "part", "unknown") or names.named(filled, "target")
    found = [name for name in found if np.nansum(profile.numbers(name)) > 0]
    found = _without_factors(profile, found)
    found = [name for name in found if profile.is_money(name)] or found
    found = _largest(profile, found)
    named = names.named(found, vocabulary.SALES_WORD)
    known = named + counts

    def rivals(name: str) -> bool:
        own, other = profile.size(name), profile.size(known[0])
        follows = own.std() * other.std() > 0 and np.corrcoef(own, other)[0, 1] > SPENT
        return 2 * own.sum() > other.sum() * (not named) and (profile.is_money(name) or follows)

    return [name for name in found if not known or name in named or rivals(name)][:MOST_RIVALS]


def _without_factors(profile: Profile, columns: list[str]) -> list[str]:
    """Without any two whose product is a third, such as a count and an average."""
    tried = profile.having(profile.table.names, "part", "unknown", "count")[:MOST_RIVALS]
    size = {name: profile.size(name) for name in tried}
    for one, other in combinations([n for n in size if np.unique(size[n])[2:].size], 2):
        product, rest = size[one] * size[other], size.keys() - {one, other}
        if any(equal(size[n], product, product > 0, AVERAGE * product) for n in rest):
            columns = [name for name in columns if name not in (one, other)]
    return columns


def _rivals(figures: list[Figure], unnamed: bool) -> list[Figure]:
    """One of each set of amounts that are tied by sums. Plain net sales have no rival."""
    figures = [figure for figure in figures if not figure.after_costs] or figures
    detailed = [
        f
        for f in figures
        if f.profile.having([n for n in f.parts if f.parts[n].any()], *PLAIN_ROLES)
    ]
    levels = {figure.measure.once_per for figure in detailed}
    if len(levels) == 1:  # the deductions are given for lines alone, or for orders alone
        figures = [figure for figure in figures if figure.measure.once_per in levels]
    found: list[Figure] = []
    for figure in figures:
        own = Measure(figure.measure.factors)
        last, first = own.factors[-1], found[0].measure.factors[-1] if found else None
        if first and first != last and not unnamed:
            plain = headers.role_of(first) == "figure" or names.called(first, vocabulary.NET)
            listed = plain and headers.role_of(last) == "price"
            if headers.money_rank(first) == 0 < headers.money_rank(last) or listed:
                continue
        if not any(own in earlier.tied for earlier in found) or (unnamed and first != last):
            found.append(figure)
    return found


def _largest(profile: Profile, free: list[str]) -> list[str]:
    """The columns of numbers, but for ids and those that are small beside the largest."""
    sums = {n: profile.size(n).sum() for n in free if profile.roles.get(n, "id") != "id"}
    return [name for name in sums if sums[name] > SMALLEST * max(sums.values())][:MOST_RIVALS]


def _doubt(rivals: list[Figure], options: list[dict]) -> Doubt:
    if len(rivals) == 1 and all(own.get("value") == options[0]["value"] for own in options):
        parts = pd.Series([name for own in options for name in own["subtract"]]).value_counts()
        open_parts = some(f'"{name}"' for name in parts.index[parts < len(options)])
        return Doubt(f'"{rivals[0].measure}" may or may not include {open_parts}.', *options)
    values = [own.get("value", "") for own in options]
    shown = dict.fromkeys(" × ".join(v) if isinstance(v, list) else v for v in values if v)
    return Doubt(f"the sales could be in any of: {some(shown, MOST_RIVALS)}.", *options)
