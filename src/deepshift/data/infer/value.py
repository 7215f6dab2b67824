"""Which columns hold the sales."""

import shlex
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from deepshift.data import headers, vocabulary
from deepshift.data.apply.measure import ROWS, Measure
from deepshift.data.infer.amounts import MOST_RIVALS, find_amounts, largest, without_factors
from deepshift.data.infer.deductions import PLAIN_ROLES, Figure, figure_of, readings
from deepshift.data.infer.lines import (
    is_one_an_order,
    item_column,
    quantity_column,
    repeating_order,
)
from deepshift.data.infer.profile import Profile
from deepshift.data.infer.wide import families
from deepshift.errors import Doubt, UserError
from deepshift.settings import some
from deepshift.tables import names
from deepshift.tables.typed import is_mangled

ODD_DAYS = 2  # on which only another amount has takings, as when nothing but a gift card is sold


def find_value(
    profile: Profile,
    free: list[str],
    rates: list[str],
    given: Measure | None,
    fixed: dict[str, Any],
) -> dict[str, Any]:
    """The settings of net sales, less the `fixed` ones. For a `given` amount, its deductions."""
    quantity, item = quantity_column(profile, free), item_column(profile, free)
    orders = {n: repeating_order(profile, free, n, item) for n in free if n in profile.roles}
    amounts = find_amounts(profile, free, item)
    sums = amounts + [Measure([name]) for name in profile.having(free, "payout")]

    def figures(measures: list[Measure]) -> list[Figure]:
        return [_figure(profile, replace(own, rates=rates), sums, orders) for own in measures]

    rivals = figures([given]) if given else _rivals(figures(amounts))
    money = [
        n
        for n in profile.having(free, "cost", "payout", "tender", *PLAIN_ROLES)
        if profile.is_money(n)
    ]
    if unlikely := not rivals and bool(money or not profile.having(free, "count")):
        large = largest(profile, [name for name in free if name != quantity])
        each = [Measure([quantity, name]) for name in large] if quantity else []
        rivals = figures([Measure([name]) for name in large] + each)
    units = profile.size(quantity) if quantity else np.ones(len(profile.rows))
    found = [measure for rival in rivals for measure in readings(rival, item, units)]
    if not given:
        found = [
            own for measure in found for own in _less_order_discounts(profile, measure, orders)
        ]
    options = [measure.settings for measure in found]
    options += [] if given else _other_options(profile, free, rivals, found)
    options = [own if "wide" in own else own | fixed for own in options]
    if unlikely or not options:
        text = f"no column looks like sales. The columns are: {', '.join(profile.table.names)}."
        raise Doubt(text, *options, {"value": ROWS}, must_ask=True)
    if options[1:]:
        raise _doubt(rivals, options)
    return options[0]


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
        columns = [own.measure.factors[0] for own in rivals if not own.measure.factors[1:]]
        by_tax_rate = len(set(map(headers.unqualified, columns))) == 1
        in_turn = not np.all([profile.size(name) > 0 for name in columns], axis=0).any()
        added = columns[1:] and (by_tax_rate or in_turn)
        return [Measure(columns[:1], columns[1:]).settings] if added else []
    sure = len(found) == 1 and names.called(found[0].factors[0], vocabulary.SALES_WORD)
    shares = {*profile.having(free, "part", "tender"), *names.named(free, vocabulary.SALES_WORD)}
    if sure and len(shares) == 1:
        return []
    counts = [] if sure else names.best_named(profile.having(free, "count"), vocabulary.COUNT_RANKS)
    options = [Measure([name]).settings for name in counts]
    for columns, wide in families(profile, without_factors(profile, free)):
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


def _rivals(figures: list[Figure]) -> list[Figure]:
    """One of each set of amounts that are tied by sums, but none that is left after costs."""
    figures = [figure for figure in figures if not figure.after_costs]
    whole = [figure for figure in figures if _has_all_days(figure, figures)]
    if not whole:
        return figures
    detailed = [
        f for f in whole if f.profile.having([n for n in f.parts if f.parts[n].any()], *PLAIN_ROLES)
    ]
    levels = {figure.measure.once_per for figure in detailed}
    if len(levels) == 1:  # the deductions are given for lines alone, or for orders alone
        whole = [figure for figure in whole if figure.measure.once_per in levels]
    found = whole[:1]
    for figure in whole[1:]:
        found += [figure] if _is_rival(figure, found) else []
    return found


def _has_all_days(figure: Figure, figures: list[Figure]) -> bool:
    """A till may have moved its takings to another column."""
    day = figure.profile.day
    every = np.unique(day[np.any([own.amount > 0 for own in figures], axis=0)])
    return len(np.unique(day[figure.amount > 0])) >= max(1, len(every) - ODD_DAYS)


def _is_rival(figure: Figure, plainer: list[Figure]) -> bool:
    """Net sales have none, unless plain sales exceed them by a column that we do not know."""
    first, name = plainer[0].measure.factors[-1], figure.measure.factors[-1]
    tied = any(Measure(figure.measure.factors) in own.tied for own in plainer)
    if first == name:
        return not tied
    if figure.profile.foreign or (
        None in figure.holds.values() and names.called(name, vocabulary.PLAIN_SALES)
    ):
        return True
    plain = headers.role_of(first) == "figure" or names.called(first, vocabulary.NET)
    outranked = headers.money_rank(first) == 0 < headers.money_rank(name)
    return not (tied or outranked or (plain and headers.role_of(name) == "price"))


def _doubt(rivals: list[Figure], options: list[dict]) -> Doubt:
    if len(rivals) == 1 and all(own.get("value") == options[0]["value"] for own in options):
        parts = pd.Series([name for own in options for name in own["subtract"]]).value_counts()
        open_parts = some(f'"{name}"' for name in parts.index[parts < len(options)])
        return Doubt(f'"{rivals[0].measure}" may or may not include {open_parts}.', *options)
    values = [own.get("value", "") for own in options]
    shown = dict.fromkeys(" × ".join(v) if isinstance(v, list) else v for v in values if v)
    return Doubt(f"the sales could be in any of: {some(shown, MOST_RIVALS)}.", *options)
