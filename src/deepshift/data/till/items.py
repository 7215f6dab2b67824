"""Which series columns hold menu items and not stores, and what counts an item's units."""

from dataclasses import replace

import numpy as np
import pandas as pd

from deepshift.data.settings import DataSettings
from deepshift.data.till import vocabulary
from deepshift.data.till.lines import Lines, number_stores
from deepshift.data.till.roles import FILE
from deepshift.data.till.sample import called, is_price
from deepshift.tables import names
from deepshift.tables.cells import distinct, labels

_ROWS = 200_000  # that the evidence is taken from
_FEW = 2  # units on a day
_PLAIN = "sales|y"  # a name that says nothing of money


def with_items(lines: Lines, settings: DataSettings) -> Lines:
    """The lines by their real stores, with the items set apart, if there are any."""
    roles, columns = lines.exports[0].roles, list(lines.stores)
    found = _evident(lines) if settings.item is None else roles.items
    if not found:
        return lines
    stores = [name for name in columns if name not in found]
    keys = {name: labels(lines.stores[name]) for name in [*stores, *found]}
    store, real = number_stores({name: keys[name] for name in stores}, len(lines.stores))
    item, items = number_stores(keys, len(lines.stores))
    return replace(
        lines,
        store=store[lines.store],
        stores=real,
        item=item[lines.store],
        items=items,
        service=lines.service if roles.shift_given else None,
    )


def unit_of(lines: Lines) -> str:
    """What is added up, in a word. Items' whole numbers are units, unless they are named money."""
    export = lines.exports[0]
    measure = export.roles.measure
    if lines.item is None or len(measure.factors) > 1 or export.currency:
        return measure.unit
    if measure.unit != "sales":
        return "units"
    name, amounts = measure.factors[0], lines.amount[lines.used][:_ROWS]
    money = is_price(name) or (called(name, *vocabulary.MONEY_RANKS) and not called(name, _PLAIN))
    rounded = not (amounts % 10).any()  # as in a currency without cents
    return "sales" if money or rounded or (amounts % 1 > 0).mean() > 0.5 else "units"


def _evident(lines: Lines) -> list[str]:
    """The series columns that vary within a ticket, are named as items, or sell like them."""
    columns = [n for n in lines.stores if n != FILE and not called(n, *vocabulary.STORE_RANKS[1:])]
    if not columns or len(lines.stores) == 1:
        return []
    header = lines.exports[0].table.names
    # Forecasters call any series an item_id, but give it no price or quantity.
    priced = any(is_price(name) or called(name, *vocabulary.QUANTITY_RANKS) for name in header)
    found = [
        n for n in columns if called(n, vocabulary.ITEM) and (priced or not called(n, "item id"))
    ]
    found += _within_tickets(lines, [name for name in columns if name not in found])
    values = lines.stores.nunique()
    return sorted(found, key=values.get) or [values[columns].idxmax()] * _sell_seldom(lines)


def _within_tickets(lines: Lines, columns: list[str]) -> list[str]:
    """The columns of which one ticket often has several values.

    Stores may use the same numbers, so a number counts as a ticket only if all its lines, or all
    under one value of another column, have one time. Without times of day, that is one date.
    """
    table, rows = lines.exports[0].table, np.flatnonzero(lines.used[: len(lines.exports[0].rows)])
    orders = names.named(table.names, vocabulary.ORDER)
    if not (orders and columns):
        return []
    rows = rows[:_ROWS]
    keys = {name: pd.factorize(own)[0][lines.store[rows]] for name, own in lines.stores.items()}
    cells = table.read(orders[:1]).iloc[rows, 0]
    ticket, moment = [distinct(cells)[0]], lines.day[rows]
    if lines.minute is not None:
        ticket, moment = [*ticket, moment], lines.minute[rows]

    def shared(name: str, beside: list[np.ndarray]) -> bool:
        parts = pd.DataFrame({"moments": moment, "values": keys[name]})
        counts = parts.groupby([*ticket, *beside]).nunique()
        return ((counts["moments"] == 1) & (counts["values"] > 1)).mean() > 0.05

    besides = [[], *([values] for values in keys.values())]
    return [name for name in columns if any(shared(name, beside) for beside in besides)]


def _sell_seldom(lines: Lines) -> bool:
    """Whether many series sell one or two on some days and nothing on most, as no store does."""
    sold = lines.used & (lines.amount > 0)
    if len(lines.stores) < 5 or (lines.amount[sold][:_ROWS] == 1).mean() < 0.02:
        return False
    days = pd.Series(lines.amount[sold]).groupby([lines.store[sold], lines.day[sold]]).sum()
    by_series = days.reset_index(level=1, name="units").groupby(level=0)
    span = by_series["level_1"].max() - by_series["level_1"].min() + 1
    return bool(
        ((by_series["units"].median() <= _FEW) & (by_series.size() < span / 2)).mean() > 0.2
    )
