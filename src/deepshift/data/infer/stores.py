"""Which columns tell stores and shifts apart, and which rows are the sum of others."""

from itertools import combinations

import numpy as np
import pandas as pd

from deepshift.data import headers, vocabulary
from deepshift.data.apply.marks import OUTCOMES
from deepshift.data.apply.measure import Measure
from deepshift.data.apply.roles import MOST_SHIFTS
from deepshift.data.infer.lines import order_column, quantity_column
from deepshift.data.infer.profile import Profile
from deepshift.data.infer.sums import (
    FEWEST_ROWS,
    HOLDS,
    MOST_SEARCHED,
    are_proportional,
    equal,
    totals_among,
)
from deepshift.data.settings import Names
from deepshift.errors import Doubt
from deepshift.settings import some
from deepshift.tables import names
from deepshift.tables.cells import NO, YES, combined, is_blank, labels, matching, one_of
from deepshift.tables.dates import weekday_named

TRIED = 12  # columns, alone and in pairs
ONCE = 0.98  # the share of rows that must be alone on their date, among totals
REPEATED = 1.3  # rows to a date, from which something must tell them apart
LASTING = 5  # days, or most of a shorter file, for which a store trades at least
MOST_STORES = 500  # under an unknown header, among sales lines
EXPLAINED = 0.7  # the share of a column that another must give away to account for it
HOURS = [0, *range(5, 25)]  # in which a place may trade, while stores are numbered from 1
NEAR_SUM = 0.05  # how far a row named All may be from the sum of the others
_PARTS = f"{vocabulary.TENDER}|{vocabulary.PART}"


def named_store(profile: Profile, free: list[str]) -> list[str]:
    """Of the columns headed as stores, the one with the most values; a name before a number."""
    found = {name: profile.values(name) for name in headers.store_candidates(free)}
    served = {name: matching(found[name], vocabulary.NOT_A_STORE) for name in found}
    fitting = [name for name in found if not served[name].all()]
    best = max(fitting, key=lambda n: (len(found[n]), n not in profile.roles), default=None)
    if best and 2 * served[best].sum() > len(found[best]):
        raise _store_or_not(profile, [best])
    return [best] if best else []


def is_single(profile: Profile, series: Names) -> bool:
    """Whether these are store columns that name one store, so that another may tell more apart."""
    columns = headers.store_candidates(names.present_columns(series, profile.table.names))
    return bool(columns) and columns == series and all(len(profile.values(n)) == 1 for n in columns)


def ask_about_stores(profile: Profile, free: list[str], measure: Measure) -> None:
    """Among sales lines, ask about any column that behaves as a store would."""
    order, money = order_column(profile, free), [n for n in profile.roles if profile.is_money(n)]
    ticket = combined(profile.moment, profile.codes(order)) if order and profile.timed else None
    # An item goes with its price, a shift with the hour, and the weather with the day.
    causes = [
        profile.day,
        profile.moment // 60 % 24,
        *map(profile.size, money + measure.factors[-1:]),
    ]
    found = [
        n for n in names.named(free, vocabulary.PLACE) if 1 < len(profile.values(n)) <= MOST_STORES
    ]
    for name in [name for name in _keys(profile, free) if name not in found]:
        values, codes = profile.values(name), profile.codes(name)
        if (
            1 < len(values) <= MOST_STORES
            and is_blank(profile.cells[name]).mean() < 1 - HOLDS
            and not names.called(name, vocabulary.BREAKDOWN, vocabulary.ITEM, vocabulary.CATEGORY)
            and not _are_kinds(values)
            and _is_regular(profile, codes)
            and not (name in profile.roles and _numbers_the_day(profile, name, profile.day))
            and (ticket is None or combined(ticket, codes).max() * ONCE <= ticket.max())
            and not any(_gives_away(cause, codes) for cause in causes)
            and not _sets_the_price(profile, name, measure.factors[-1:])
        ):
            found.append(name)
    if found:
        raise _store_or_not(profile, found)


def find_shift(profile: Profile, free: list[str]) -> str | None:
    """The till's service column: it names meals, or the hour gives it away."""
    for name in names.named(free, vocabulary.SHIFT):
        values = profile.values(name)
        if not 0 < len(values) <= MOST_SHIFTS:
            continue
        if headers.are_meals(values) or (
            not profile.timed and names.called(name, "(shift|day ?part|meal).*")
        ):
            return name
        if (
            profile.timed
            and name not in profile.roles
            and _gives_away(profile.moment // 60 % 24, profile.codes(name))
        ):
            return name
    return None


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
    codes = {name: profile.codes(name) for name in _keys(profile, free)[:TRIED] if not copies}
    codes = {
        n: own
        for n, own in codes.items()
        if np.ptp(own) and not _numbers_the_day(profile, n, moment)
    }
    in_files = combined(moment, profile.file)  # exports may overlap, or be one to a store
    moment = moment if in_files.max() + 1 >= ONCE * len(moment) else in_files
    for group in [*combinations(codes, 1), *combinations(codes, 2)]:
        key = combined(*(codes[name] for name in group))
        if combined(key, moment).max() + 1 >= ONCE * len(key) and _is_regular(profile, key):
            return list(group)
    return []


def is_breakdown(profile: Profile, name: str) -> bool:
    """Whether a dividing column splits one store's sales, by tender, department or item."""
    values, columns = profile.values(name), profile.table.names
    if names.called(name, vocabulary.ITEM):  # forecasters call any series an item, with no price
        priced = any(map(headers.is_price, columns)) or names.named(
            columns, *vocabulary.QUANTITY_RANKS
        )
        listed = profile.whole.sum() > HOLDS * len(values) * len(
            np.unique(profile.day[profile.whole])
        )
        return bool(priced) or not (
            names.named(columns, "target|y") or (listed and names.called(name, "item id"))
        )
    hours = np.unique(profile.numbers(name)) if name in profile.roles else np.zeros(1)
    if (
        not profile.timed
        and profile.roles.get(name) == "unknown"
        and np.isin(hours, HOURS).all()
        and len(hours) > LASTING
    ):
        doubt = f'"{name}" could hold the hour or the number of a store.'
        raise Doubt(doubt, {"time": [*profile.time, name]}, {"series": [name]})
    parts = matching(values, _PARTS).sum()
    if 2 * parts > len(values) or names.called(name, vocabulary.BREAKDOWN):
        return True
    if (parts and len(values) <= TRIED) or _sets_the_price(profile, name, []):
        raise _store_or_not(profile, [name])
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
            own
            for own in others
            if not (_gives_away(own, key.codes) or _gives_away(key.codes, own))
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


def _keys(profile: Profile, free: list[str]) -> list[str]:
    """The columns of names, and then those of whole numbers that are no known figure."""
    quantity = quantity_column(profile, free)
    numbers = [
        n
        for n in profile.having(free, "id", "unknown", "other")
        if not (profile.size(n) % 1).any() and not profile.is_money(n) and n != quantity
    ]
    found = [name for name in free if name not in profile.roles] + numbers
    return [name for name in found if not names.called(name, vocabulary.ORDER)]


def _store_or_not(profile: Profile, columns: list[str]) -> Doubt:
    shown = " or ".join(f'"{name}" ({some(profile.values(name), 3)})' for name in columns)
    options = [{"series": [name]} for name in columns]
    return Doubt(f"{shown} may or may not name stores.", *options, {"series": "none"})


def _are_kinds(values: pd.Series) -> bool:
    """Whether most are means of payment, departments, meals, weekdays, or yes and no."""
    words = "|".join([_PARTS, *vocabulary.MEALS, *OUTCOMES, one_of(YES + NO)])
    kinds = matching(values, words) & (~values.str.isdigit() | (set(values) == {"0", "1"}))
    return 2 * (kinds | values.map(weekday_named).notna()).sum() > len(values)


def _sets_the_price(profile: Profile, name: str, amounts: list[str]) -> bool:
    """Whether each of its values has a price of its own, as a dish has."""
    prices = [n for n in profile.roles if profile.roles[n] == "price" or profile.is_money(n)]
    codes = profile.codes(name)
    return any(_gives_away(codes, profile.codes(n)) for n in prices + amounts if n != name)


def _is_regular(profile: Profile, key: np.ndarray) -> bool:
    """Whether each value is there on most days between its first and its last."""
    day = combined(profile.day[profile.whole])
    days = pd.Series(day).groupby(key[profile.whole]).agg(["min", "max", "nunique"])
    lasting = days["nunique"].mean() >= max(2, min(LASTING, (day.max() + 1) / 2))
    return bool(lasting and 2 * days["nunique"].sum() > (days["max"] - days["min"] + 1).sum())


def _gives_away(cause: np.ndarray, codes: np.ndarray) -> bool:
    """Whether rows with the same `cause` have the same code, far more often than any two rows."""
    order = np.lexsort([np.arange(len(codes)) * 7919 % 10007, cause])  # not as the file is sorted
    pairs = np.diff(cause[order]) == 0
    chance = ((np.unique(codes, return_counts=True)[1] / len(codes)) ** 2).sum()
    same = (np.diff(codes[order]) == 0)[pairs]
    return bool(same.size and same.mean() - chance > EXPLAINED * (1 - chance) > 0)


def _numbers_the_day(profile: Profile, name: str, moment: np.ndarray) -> bool:
    """Whether it counts each day's tickets from 1, up to a number that differs from day to day."""
    if name not in profile.roles:
        return False
    days = pd.Series(profile.numbers(name)).groupby(moment).agg(["min", "max", "nunique"])
    counted = (days["max"] - days["min"] + 1 == days["nunique"]) & (
        days["min"] == days["min"].min()
    )
    return bool(counted.mean() > HOLDS and 2 * (days["nunique"].diff() != 0).sum() > len(days))
