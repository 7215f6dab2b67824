"""What divides a day in a table of totals, and which rows are the sum of others."""

from itertools import combinations

import numpy as np

from deepshift.data import headers, vocabulary
from deepshift.data.apply.measure import Measure
from deepshift.data.infer.profile import Profile
from deepshift.data.infer.stores import (
    LASTING,
    ONCE,
    gives_away,
    is_regular,
    key_columns,
    numbers_the_day,
)
from deepshift.data.infer.sums import (
    FEWEST_ROWS,
    HOLDS,
    MOST_SEARCHED,
    are_proportional,
    equal,
    totals_among,
)
from deepshift.tables import names
from deepshift.tables.cells import combined, labels, matching

TRIED = 12  # columns, alone and in pairs
REPEATED = 1.3  # rows to a date, from which something must tell them apart
HOURS = [0, *range(5, 25)]  # in which a place may trade, while stores are numbered from 1
NEAR_SUM = 0.05  # how far a row named All may be from the sum of the others


def dividing_columns(
    profile: Profile, free: list[str], keys: list[str], measure: Measure
) -> list[str]:
    """Among totals, the column or pair under which each date occurs once per value."""
    moment = combined(profile.moment, *map(profile.codes, keys))
    if len(moment) < REPEATED * (moment.max() + 1):
        return []
    # Two exports of the same sales differ in a column too, such as the day they were made.
    amounts = combined(moment, profile.size(*measure.factors))
    copies = profile.file.any() and amounts.max() * ONCE <= moment.max()
    codes = {name: profile.codes(name) for name in key_columns(profile, free)[:TRIED] if not copies}
    codes = {
        n: own
        for n, own in codes.items()
        if np.ptp(own) and not numbers_the_day(profile, n, moment)
    }
    in_files = combined(moment, profile.file)  # exports may overlap, or be one to a store
    moment = moment if in_files.max() + 1 >= ONCE * len(moment) else in_files
    for group in [*combinations(codes, 1), *combinations(codes, 2)]:
        key = combined(*(codes[name] for name in group))
        if combined(key, moment).max() + 1 >= ONCE * len(key) and is_regular(profile, key):
            return list(group)
    return []


def is_breakdown(profile: Profile, name: str, measure: Measure) -> bool | None:
    """Whether a dividing column splits one store's sales, as tenders do; None if it may."""
    values = profile.values(name)
    if names.called(name, vocabulary.ITEM):
        return _lists_items(profile, name)
    tenders, parts = (matching(values, own) for own in (vocabulary.TENDER, vocabulary.PART))
    if names.called(name, vocabulary.STORE_WORD) and not (tenders | parts).any():
        return False
    if (
        2 * tenders.sum() > len(values)
        or (tenders | parts).all()
        or names.called(name, vocabulary.BREAKDOWN)
    ):
        return True
    some_are = (tenders | parts).any() and len(values) <= TRIED
    if (
        some_are
        or (profile.unknown_language and len(values) <= len(vocabulary.MEALS))
        or names.called(name, vocabulary.TILL)
        or _has_a_price_each(profile, name, measure)
    ):
        return None
    return False


def _lists_items(profile: Profile, name: str) -> bool:
    """Forecasters call any series an item, but give it no price or quantity."""
    columns, days = profile.table.names, len(np.unique(profile.day[profile.whole]))
    if any(map(headers.is_price, columns)) or names.named(columns, *vocabulary.QUANTITY_RANKS):
        return True
    every_day = profile.whole.sum() > HOLDS * len(profile.values(name)) * days
    return not (names.named(columns, "target|y") or (every_day and names.called(name, "item id")))


def may_be_hours(profile: Profile, name: str) -> bool:
    if profile.timed or profile.roles.get(name) != "unknown":
        return False
    hours = np.unique(profile.numbers(name))
    return bool(len(hours) > LASTING and np.isin(hours, HOURS).all())


def _has_a_price_each(profile: Profile, name: str, measure: Measure) -> bool:
    """Whether each value's amounts are its own price times a quantity. Either may be listed."""
    amount = np.round(100 * profile.size(measure.factors[-1]))
    for other in set(profile.having(profile.table.names, "price", "count", "unknown")) - {name}:
        factor = np.maximum(1, np.round(profile.size(other)))
        prices = [factor, amount / factor] if np.ptp(factor) and not (amount % factor).any() else []
        if any(gives_away(profile.codes(name), combined(price)) for price in prices):
            return True
    return False


def find_sums(profile: Profile, keys: list[str], measure: Measure) -> dict[str, list[str]]:
    """For each of the keys, the values whose rows are the sum of others'."""
    amount, found = np.nan_to_num(profile.numbers(measure.factors[-1])), dict[str, list[str]]()
    for name in keys:
        key = labels(profile.cells[name])
        named = [
            n
            for n, v in enumerate(key.categories)
            if names.called(v, names.TOTAL, vocabulary.EVERY)
        ]
        if not (named or 1 < len(key.categories) <= MOST_SEARCHED):
            continue
        # Within one value of each other key, if they cross; stores within regions do not.
        others = [profile.codes(other) for other in keys if other != name]
        crossed = [
            own for own in others if not (gives_away(own, key.codes) or gives_away(key.codes, own))
        ]
        cell = combined(profile.moment, profile.file, *crossed)
        values = np.zeros((cell.max() + 1, len(key.categories)))
        np.add.at(values, (cell[profile.whole], key.codes[profile.whole]), amount[profile.whole])
        totals = [
            total
            for total, parts in totals_among(values).items()
            if total in named
            or (len(values) > FEWEST_ROWS + 1 and not are_proportional(values[:, parts]))
        ]
        rest = np.delete(values, named + totals, axis=1).sum(axis=1)
        totals += [
            n
            for n in named
            if equal(values[:, n], rest, values[:, n] != 0, NEAR_SUM * np.abs(rest))
        ]
        found |= {name: list(key.categories[sorted(set(totals))])} if totals else {}
    return found
