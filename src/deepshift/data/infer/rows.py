"""What a row stands for: a sales line, or the total of a store, a shift or a part of one."""

import numpy as np

from deepshift.data import headers, vocabulary
from deepshift.data.infer.divisions import dividing_columns, find_sums, is_breakdown, may_be_hours
from deepshift.data.infer.draft import Draft
from deepshift.data.infer.lines import order_column
from deepshift.data.infer.marks import ask_about_marked_days, ask_about_rare_words, with_dishes_kept
from deepshift.data.infer.stores import ask_about_stores, find_shift, store_doubt
from deepshift.data.settings import with_rows
from deepshift.errors import Doubt
from deepshift.tables import names
from deepshift.tables.cells import combined

REPEATING, REPEATING_LINES = 0.5, 0.05  # the share of dates with several rows, if those add up
TWICE = 2  # rows to a date may be a table that was pasted in again


def with_kind_of_rows(draft: Draft) -> Draft:
    """With the shifts, stores and sums that the rows show, and whether rows of one date add up."""
    profile, measure = draft.profile, draft.measure
    if draft.settings.shifts is None and not draft.roles.items:
        draft = draft.given(shifts=find_shift(profile, _spare(draft)))
    dividing: list[str] = []
    if measure.factors and not (draft.roles.status or profile.of_receipts):
        draft, dividing = _with_divisions(draft)
    of_lines = profile.of_receipts or not measure.factors or _dates_repeat(draft, dividing)
    if measure.factors and not draft.declared:
        draft = with_dishes_kept(draft)
        if of_lines:
            ask_about_rare_words(draft, [name for name in _spare(draft) if name not in dividing])
        elif not (dividing or order_column(profile, draft.table.names)):
            ask_about_marked_days(draft)
    draft, adding = _with_stores(draft, dividing, of_lines)
    lines = adding or profile.timed or not measure.factors or _dates_repeat(draft, [])
    return draft.given(kind=draft.settings.kind or ("lines" if lines else "totals"))


def _with_stores(draft: Draft, dividing: list[str], of_lines: bool) -> tuple[Draft, bool]:
    """With the stores that no header names; and whether some dividing column is added up."""
    profile, named = draft.profile, draft.present(draft.settings.series)
    splits = {name: is_breakdown(profile, name, draft.measure) for name in dividing}
    found = [name for name in dividing if splits[name] is False]
    if not draft.is_open("series"):
        return draft, bool(dividing) and not (named and found)
    if hours := [name for name in dividing if not splits[name] and may_be_hours(profile, name)]:
        doubt = f'"{hours[0]}" could hold the hour or the number of a store.'
        raise Doubt(doubt, {"time": [*profile.time, hours[0]]}, {"series": named + dividing})
    several = any(len(profile.values(name)) > 1 for name in named)  # one name may be the brand's
    if several and _is_itemised(draft):
        return draft, bool(dividing)
    doubtful = [n for n in dividing if splits[n] is None or (several and n in found)]
    if doubtful:
        sure = named if several else found
        subsets = dict.fromkeys([tuple(doubtful), *((name,) for name in doubtful), ()])
        options = ({"series": [*sure, *own] or "none"} for own in subsets)
        raise Doubt(store_doubt(profile, doubtful), *options)
    if not (found or several or draft.declared or draft.is_resolved):
        ask_about_stores(draft, [name for name in _spare(draft) if name not in dividing], of_lines)
    return draft.given(series=found) if found else draft, found != dividing


def _with_divisions(draft: Draft) -> tuple[Draft, list[str]]:
    """Among totals, the columns that divide a day, but for one of meals, which are the shifts."""
    profile, keys = draft.profile, _keys(draft)
    dividing = dividing_columns(profile, _spare(draft), keys, draft.measure)
    if draft.settings.sums is None:
        draft = draft.given(sums=find_sums(profile, keys + dividing, draft.measure) or None)
    for name in dividing:
        planned = names.named(profile.values(name), vocabulary.PLANNED)
        if planned and name not in draft.roles.rows["keep"]:
            options = (with_rows(draft.settings, own, name, planned) for own in ("exclude", "keep"))
            raise Doubt(f'column "{name}": rows of "{planned[0]}" may be no real sales.', *options)
        if draft.settings.shifts is None and headers.are_meals(profile.values(name)):
            draft = draft.given(shifts=name)
    return draft, [name for name in dividing if name != draft.settings.shifts]


def _keys(draft: Draft) -> list[str]:
    roles = draft.roles
    return [name for name in roles.series + roles.items + roles.shift if name in draft.table.names]


def _spare(draft: Draft) -> list[str]:
    used = draft.measure.columns
    return [name for name in draft.free if name not in used]


def _dates_repeat(draft: Draft, dividing: list[str]) -> bool:
    profile = draft.profile
    cells = combined(profile.day, profile.file, *map(profile.codes, _keys(draft) + dividing))
    counts = np.bincount(cells[profile.whole])
    itemised = _is_itemised(draft)
    often = (counts > 1).sum() > (REPEATING_LINES if itemised else REPEATING) * (counts > 0).sum()
    return bool(often and (itemised or counts.max() > TWICE))


def _is_itemised(draft: Draft) -> bool:
    listed = names.named(draft.table.names, vocabulary.ORDER, vocabulary.ITEM)
    return bool(listed or draft.measure.factors[1:])
