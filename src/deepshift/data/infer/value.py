"""Which columns hold the sales."""

import shlex
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd

from deepshift.data import headers, vocabulary
from deepshift.data.apply.measure import ROWS, Measure
from deepshift.data.infer.deductions import PLAIN_ROLES, Figure, figure_of, readings
from deepshift.data.infer.lines import is_unit_price, item_column, quantity_column, repeating_order
from deepshift.data.infer.profile import Profile
from deepshift.data.infer.sums import equal
from deepshift.data.infer.wide import families
from deepshift.errors import Doubt, UserError
from deepshift.settings import some
from deepshift.tables import names
from deepshift.tables.typed import is_mangled

MOST_RIVALS = 8  # columns that are offered alone, and among which products are looked for
AVERAGE = 0.01  # the share by which a count times a rounded average misses their total
SMALLEST = 0.3  # of the largest column of money, under which another is a tax or the like
SPENT = 0.7  # the correlation with a count of guests, from which a column may be their spending


def find_value(
    profile: Profile, free: list[str], rates: list[str], given: Measure | None
) -> Measure:
    """Net sales among the `free` columns. With a `given` amount, only what comes off it."""
    quantity = quantity_column(profile, free)
    item, unnamed = item_column(profile, free), profile.foreign
    amounts = _amounts(profile, free, quantity, item)
    if unlikely := not (amounts or given or profile.having(free, "count", "tender")):
        amounts = [Measure([name]) for name in _largest(profile, free)]
    payouts = [Measure([name]) for name in profile.having(free, "payout")]
    orders = {
        name: repeating_order(profile, free, name, item) for name in free if name in profile.roles
    }

    def figure(measure: Measure) -> Figure:
        order = measure.once_per or (
            None if measure.factors[1:] else orders.get(measure.factors[0])
        )
        alike = [
            name
            for name in free
            if orders.get(name) == order or name in rates or not profile.size(name).any()
        ]
        others = [m for m in amounts + payouts if m != measure and m.factors[-1] in alike]
        return figure_of(profile, replace(measure, rates=rates, once_per=order), others, alike)

    rivals = (
        [figure(given)] if given else _rivals([figure(measure) for measure in amounts], unnamed)
    )
    units = profile.size(quantity) if quantity else np.ones(len(profile.rows))
    found = [measure for rival in rivals for measure in readings(rival, item, units)]
    found = [replace(m, subtract=(given.subtract if given else []) + m.subtract) for m in found]
    found = [replace(m, rates=[name for name in rates if name in m.subtract]) for m in found]
    counts = names.best_named(profile.having(free, "count"), vocabulary.COUNT_RANKS)
    options = [measure.settings for measure in found]
    if unnamed and not given:
        sure = len(found) == 1 and names.called(found[0].factors[0], vocabulary.SALES_WORD)
        options += [] if sure else [Measure([name]).settings for name in counts]
        for columns, wide in families(profile, _without_factors(profile, free)):
            options += [{"wide": columns}] * wide + [Measure(columns[:1], columns[1:]).settings]
    elif len({headers.unqualified(str(rival.measure)) for rival in rivals}) == 1 < len(rivals):
        options.append({"value": "+".join(str(rival.measure) for rival in rivals)})  # by tax rate
    if unlikely or not options:
        text = f"no column looks like sales. The columns are: {', '.join(profile.table.names)}."
        spare = [Measure([n]).settings for n in profile.having(free, "tender", "count")]
        raise Doubt(text, *options, *spare[:MOST_RIVALS], {"value": ROWS}, must_ask=True)
    if len(options) == 1 and (found or counts):
        return found[0] if found else Measure(counts)
    raise _doubt(rivals, options)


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
        n
        for n in pair
        if (profile.roles.get(n) in ("figure", "part", "tender") and names.words(n) != "amount")
        or (profile.roles.get(n) == "unknown" and profile.is_money(n))
    ]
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
    others = (
        [] if figures or prices else _unnamed(profile, [n for n in filled if n != quantity], counts)
    )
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
    if (
        len(levels := {figure.measure.once_per for figure in detailed}) == 1
    ):  # of lines or of orders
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
