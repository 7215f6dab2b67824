"""Which columns tell stores and shifts apart."""

import numpy as np
import pandas as pd

from deepshift.data import headers, vocabulary
from deepshift.data.apply.marks import OUTCOMES
from deepshift.data.apply.roles import MOST_SHIFTS
from deepshift.data.infer.draft import Draft
from deepshift.data.infer.lines import order_column
from deepshift.data.infer.profile import Profile
from deepshift.data.infer.sums import (
    HOLDS,
)
from deepshift.errors import Doubt
from deepshift.settings import some
from deepshift.tables import names
from deepshift.tables.cells import NO, YES, combined, is_blank, matching, one_of
from deepshift.tables.dates import weekday_named

ONCE = 0.98  # the share of rows that must be alone on their date, among totals
LASTING = 5  # days, or most of a shorter file, for which a store trades at least
MOST_STORES = 500  # under an unknown header, among sales lines
MOSTLY_BLANK = 0.1  # the share of empty cells, from which such a column is one of remarks
EXPLAINED = 0.7  # the share of a column that another must give away to account for it


def named_store(profile: Profile, free: list[str]) -> list[str]:
    """Of the columns headed as stores, the one with the most values; a name before a number."""
    found = {name: profile.values(name) for name in headers.store_candidates(free)}
    served = {name: matching(found[name], vocabulary.NOT_A_STORE) for name in found}
    fitting = [name for name in found if not served[name].all()]
    best = max(fitting, key=lambda n: (len(found[n]), n not in profile.roles), default=None)
    if best and 2 * served[best].sum() > len(found[best]):
        raise _store_or_not(profile, [best])
    return [best] if best else []


def ask_about_stores(draft: Draft, spare: list[str], of_lines: bool) -> None:
    """Ask about any column of towns, and among sales lines, any that behaves as a store would."""
    profile = draft.profile
    found = [
        name
        for name in key_columns(profile, spare)
        if 1 < len(profile.values(name)) <= MOST_STORES
        and (names.called(name, vocabulary.PLACE) or (of_lines and _may_be_store(draft, name)))
    ]
    if found:
        raise _store_or_not(profile, found)


def _may_be_store(draft: Draft, name: str) -> bool:
    profile, codes = draft.profile, draft.profile.codes(name)
    known = (vocabulary.BREAKDOWN, vocabulary.TILL, vocabulary.ITEM, vocabulary.CATEGORY)
    if names.called(name, *known) and not names.called(name, vocabulary.STORE_WORD, "name"):
        return False
    if is_blank(profile.cells[name]).mean() > MOSTLY_BLANK or _are_kinds(profile.values(name)):
        return False
    if (order := order_column(profile, profile.table.names)) and profile.timed:
        ticket = combined(profile.moment, profile.codes(order))
        if combined(ticket, codes).max() * ONCE > ticket.max():
            return False  # it varies within a ticket
    # An item goes with its price, a shift with the hour, and the weather with the day.
    prices = [
        profile.codes(n)
        for n in profile.roles
        if profile.is_money(n) or n in draft.measure.factors[-1:]
    ]
    return (
        is_regular(profile, codes)
        and not numbers_the_day(profile, name, profile.day)
        and not any(
            gives_away(own, codes) for own in [profile.day, profile.moment // 60 % 24, *prices]
        )
        and not any(gives_away(codes, own) for own in prices)
    )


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
            and gives_away(profile.moment // 60 % 24, profile.codes(name))
        ):
            return name
    return None


def key_columns(profile: Profile, free: list[str]) -> list[str]:
    """The columns of names, and then those of whole numbers that are no known figure."""
    numbers = [
        n
        for n in profile.having(free, "id", "unknown", "other")
        if not (profile.size(n) % 1).any() and not profile.is_money(n)
    ]
    found = [name for name in free if name not in profile.roles] + numbers
    return [name for name in found if not names.called(name, vocabulary.ORDER)]


def store_doubt(profile: Profile, columns: list[str]) -> str:
    shown = " or ".join(f'"{name}" ({some(profile.values(name), 3)})' for name in columns)
    return f"{shown} may or may not name stores."


def _store_or_not(profile: Profile, columns: list[str]) -> Doubt:
    options = [{"series": [name]} for name in columns]
    return Doubt(store_doubt(profile, columns), *options, {"series": "none"})


def _are_kinds(values: pd.Series) -> bool:
    """Whether most are means of payment, departments, meals, weekdays, or yes and no."""
    words = "|".join(
        [vocabulary.TENDER, vocabulary.PART, *vocabulary.MEALS, *OUTCOMES, one_of(YES + NO)]
    )
    kinds = matching(values, words) & (~values.str.isdigit() | (set(values) == {"0", "1"}))
    return 2 * (kinds | values.map(weekday_named).notna()).sum() > len(values)


def is_regular(profile: Profile, key: np.ndarray) -> bool:
    """Whether each value is there on most days between its first and its last."""
    day = combined(profile.day[profile.whole])
    days = pd.Series(day).groupby(key[profile.whole]).agg(["min", "max", "nunique"])
    lasting = days["nunique"].mean() >= max(2, min(LASTING, (day.max() + 1) / 2))
    return bool(lasting and 2 * days["nunique"].sum() > (days["max"] - days["min"] + 1).sum())


def gives_away(cause: np.ndarray, codes: np.ndarray) -> bool:
    """Whether rows with the same `cause` have the same code, far more often than any two rows."""
    order = np.lexsort([np.arange(len(codes)) * 7919 % 10007, cause])  # not as the file is sorted
    pairs = np.diff(cause[order]) == 0
    chance = ((np.unique(codes, return_counts=True)[1] / len(codes)) ** 2).sum()
    same = (np.diff(codes[order]) == 0)[pairs]
    return bool(same.size and same.mean() - chance > EXPLAINED * (1 - chance) > 0)


def numbers_the_day(profile: Profile, name: str, moment: np.ndarray) -> bool:
    """Whether it counts each day's tickets from 1, up to a number that differs from day to day."""
    if name not in profile.roles:
        return False
    days = pd.Series(profile.numbers(name)).groupby(moment).agg(["max", "nunique"])
    span = days["max"] - np.nanmin(profile.numbers(name)) + 1  # voided tickets leave gaps in it
    unbroken = days["nunique"].sum() > HOLDS * span.sum()
    return bool(unbroken and 2 * (days["max"].diff() != 0).sum() > len(days))
