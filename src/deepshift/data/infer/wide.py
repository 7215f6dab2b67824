"""Stores, shifts or hours that are kept side by side, as columns."""

from itertools import combinations

import numpy as np

from deepshift.data import headers, vocabulary
from deepshift.data.apply.shape import MELTED_VALUES
from deepshift.data.infer.draft import Draft
from deepshift.data.infer.lines import order_column
from deepshift.data.infer.profile import Profile
from deepshift.data.infer.sums import HOLDS, are_proportional, totals_among
from deepshift.data.infer.tax import is_tax_like
from deepshift.errors import Doubt
from deepshift.settings import as_list, some
from deepshift.tables import names
from deepshift.tables.cells import combined
from deepshift.tables.sections import TITLE

ALIKE = 10  # times the smallest that the largest store may be, with no total to go by
FEWEST_STORES = 3  # two figures might be anything, such as sales and costs
MAIN_PART = 0.7  # of a total, from which one column may be the sales, and the rest tax and tips
PAIRS_TRIED = 12  # columns, of which no two may be in proportion as net and gross are


def with_wide(draft: Draft) -> Draft:
    """With any columns that stand side by side."""
    settings, table = draft.settings, draft.table
    # Stored settings are those of the long table, whose columns this one may lack.
    whole = draft.given(time=draft.present(settings.time) or settings.time, shifts=None)
    if settings.wide is not None:
        _check_wide(whole)
        return draft
    of_long = names.called(str(settings.value), *MELTED_VALUES) and not draft.present(
        settings.value
    )
    if settings.value is not None and not of_long:
        return draft
    columns = _side_by_side(whole.profile, whole.free)
    columns = columns or (_loose(whole.profile, whole.free) if settings.value else [])
    kind = headers.kind_of_columns(columns)
    unwanted = (
        as_list(settings.series or [kind]) not in ([kind], [table.across])
        if kind == "store"
        else settings.shifts == "none"
    )
    return draft.given(wide=columns) if columns[1:] and not unwanted else draft


def _check_wide(draft: Draft) -> None:
    """The user's columns must be there. A run's need not be, but a new one may be another store."""
    settings = draft.settings
    if not draft.again:
        names.find_columns(settings.wide, draft.table.names)
    elif (wide := set(draft.present(settings.wide))) and (
        new := _loose(draft.profile, [n for n in draft.free if n not in wide])
    ):
        options = ({own: [*as_list(getattr(settings, own)), *new]} for own in ("wide", "ignore"))
        raise Doubt(f"the new column {some(new)} may or may not hold sales.", *options)


def _side_by_side(profile: Profile, free: list[str]) -> list[str]:
    """The columns that surely hold the same figure for different stores or shifts, if some do."""
    numeric = [name for name in free if profile.roles.get(name, "id") != "id"]
    if not numeric[1:] or not _has_a_row_a_day(profile):
        return []
    figures, loose = profile.having(numeric, "figure", "price"), _loose(profile, numeric)
    columns = _parts_of_total(profile, numeric, figures, loose)
    if not (columns or figures):
        shifts = [name for name in numeric if headers.kind_of_columns([name]) != "store"]
        takings = [name for name in shifts if name in loose]
        columns = takings if takings[1:] else [name for name in shifts if name not in takings]
        rest = profile.having([name for name in loose if name not in columns], "unknown", "part")
        if any(profile.is_money(name) or profile.roles[name] == "part" for name in rest):
            columns = loose if _are_stores(profile, loose) else []
        elif not columns and all(names.called(n, f"{vocabulary.STORE_RANKS[1]} .*") for n in loose):
            columns = loose
    elif not columns and len(figures) == 1:
        _ask_about_namesake(profile, figures[0], [n for n in numeric if n in loose + figures])
    beside_stores = headers.store_candidates(profile.table.names)
    return (
        []
        if not columns[1:] or (beside_stores and headers.kind_of_columns(columns) == "store")
        else columns
    )


def families(profile: Profile, free: list[str]) -> list[tuple[list[str], bool]]:
    """Sets of columns that might add up to the sales, and whether they might be stores."""
    found, daily = [], _has_a_row_a_day(profile)
    loose = _loose(profile, free) + profile.having(free, "tender")
    totals = _totals(profile, loose)
    loose = [name for name in loose if name not in totals and np.nansum(profile.numbers(name)) > 0]
    for money in (True, False):
        alike = [name for name in free if name in loose and profile.is_money(name) == money]
        plain = profile.having(alike, "unknown", "part", "tender")
        found += [alike, plain, profile.having(alike, "part"), profile.having(alike, "tender")]
    found += [
        [n for n in free if n in own] for own in (loose, profile.having(loose, "unknown", "part"))
    ] * daily
    return [
        (list(columns), daily and not profile.having(columns, "tender"))
        for columns in dict.fromkeys(map(tuple, found))
        if columns[1:] and (daily or not profile.having(columns, "unknown"))
    ]


def _has_a_row_a_day(profile: Profile) -> bool:
    columns = profile.table.names
    keys = headers.store_candidates(columns) + [TITLE] * (TITLE in columns)
    rows = combined(profile.moment, profile.file, *map(profile.codes, keys))
    lines = names.named(columns, vocabulary.ITEM) or order_column(
        profile, [n for n in columns if profile.roles.get(n) != "figure"]
    )
    return bool(
        len(rows) and rows.max() + 1 >= HOLDS * len(rows) and not (lines or profile.of_receipts)
    )


def _loose(profile: Profile, columns: list[str]) -> list[str]:
    """Those that might be headed by a store's name, which may hold any word."""
    named = profile.having(columns, *vocabulary.ROLE_WORDS, "price")
    odd = {name for name in named if not headers.is_only_its_role(name)}
    return [
        name for name in columns if name in odd or profile.roles.get(name) in ("unknown", "part")
    ]


def _totals(profile: Profile, columns: list[str]) -> dict[str, list[str]]:
    """Each of the columns that is the sum of others, with those."""
    found = totals_among(np.array([profile.numbers(n) for n in columns]).T) if columns else {}
    return {columns[total]: [columns[n] for n in parts] for total, parts in found.items()}


def _parts_of_total(
    profile: Profile, numeric: list[str], figures: list[str], loose: list[str]
) -> list[str]:
    totals = _totals(profile, numeric)
    for total in sorted(totals, key=lambda name: (name not in figures, -len(totals[name]))):
        parts, size = totals[total], profile.size(total)
        shifts = headers.kind_of_columns(parts) != "store"
        shares = [n for n in parts if names.called(headers.qualifier(n), vocabulary.PART)]
        meant = (
            len(parts) >= FEWEST_STORES
            or shifts
            or names.named(names.words(total).split(), names.TOTAL)
        )
        if (
            not (
                meant
                and set(figures) <= {*totals, *parts}
                and (shifts or set(parts) <= {*loose, *figures})
            )
            or len(set(profile.having(parts, "tax", "tip", "discount")) - set(loose))
            == len(parts) - 1
            or 2 * len(shares) > len(parts)
            or (size * (profile.size(*parts) == 0)).any()  # sales that no part has
            or any(np.nansum(profile.numbers(n)) < 0 for n in parts)
            or any(is_tax_like(profile.size(n), size) for n in parts[:PAIRS_TRIED])
        ):
            continue
        uneven = max(profile.size(name).sum() for name in parts) > MAIN_PART * size.sum()
        if not shifts and (
            shares
            or uneven
            or profile.unknown_language
            or profile.having(parts, "figure", *vocabulary.ROLE_WORDS)
        ):
            doubt = f"{some(parts, 8)} could be stores, or parts of one store's sales."
            raise Doubt(doubt, {"wide": parts}, {"wide": "none"})
        return parts
    return []


def _ask_about_namesake(profile: Profile, figure: str, columns: list[str]) -> None:
    """One store among several may have a name that passes for the sales."""
    plain = profile.having(columns, "figure", "part", "unknown")
    # A part of the sales is never more than they are.
    exceeding = [
        n
        for n in profile.having(plain, "part")
        if (profile.size(n) > profile.size(figure)).mean() > 1 - HOLDS
        and not names.called(n, r".*\b(week|month|year)\b.*")
    ]
    oddly_named = [name for name in columns if profile.roles[name] != "other"]
    if exceeding or _are_alike(profile, plain) or _are_alike(profile, oddly_named):
        options = [{"wide": list(own)} for own in dict.fromkeys([tuple(plain), tuple(columns)])]
        raise Doubt(f"{some(columns, 8)} could be stores.", {"wide": "none"}, *options)


def _are_stores(profile: Profile, columns: list[str]) -> bool:
    """With no total to go by: whether they are named as stores, or alike under unknown names."""
    if all(names.called(name, f"{vocabulary.STORE_RANKS[1]} .*") for name in columns):
        return True
    return profile.having(columns, "unknown") == columns and _are_alike(profile, columns)


def _are_alike(profile: Profile, columns: list[str]) -> bool:
    """Whether they are money of one size, and none follows from the others."""
    sizes = [profile.size(name) for name in columns]
    usual = [np.median(size[size > 0]) if size.any() else 0 for size in sizes]
    pairs = combinations(sizes[:PAIRS_TRIED], 2)
    return (
        len(columns) >= FEWEST_STORES
        and all(map(profile.is_money, columns))
        and (len(columns) > PAIRS_TRIED or max(usual) < ALIKE * min(usual))
        and not names.named(map(headers.qualifier, columns), vocabulary.PART, *vocabulary.MEALS)
        and not any(are_proportional(np.column_stack(pair)) for pair in pairs)
        and not _totals(profile, columns)
    )
