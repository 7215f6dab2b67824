"""What a row stands for: a sales line, or the total of a store, a shift or a part of one."""

import numpy as np

from deepshift.data import headers, vocabulary
from deepshift.data.infer import stores
from deepshift.data.infer.draft import Draft
from deepshift.data.infer.marks import ask_about_odd_goods, ask_about_rare_words
from deepshift.data.settings import with_rows
from deepshift.errors import Doubt
from deepshift.tables import names
from deepshift.tables.cells import combined

REPEATING, REPEATING_LINES = 0.5, 0.05  # the share of dates with several rows, if those add up
TWICE = 2  # rows to a date may be a table that was pasted in again


def with_kind_of_rows(draft: Draft) -> Draft:
    """With the shifts, stores and sums that the rows show, and whether rows of one date add up."""
    profile, settings = draft.profile, draft.settings
    if settings.shifts is None and not draft.roles.items:
        draft = draft.given(shifts=stores.find_shift(profile, _spare(draft)))
    dividing: list[str] = []
    if draft.measure.factors and not (draft.roles.status or profile.of_receipts):
        draft, dividing = _with_divisions(draft)
    if draft.measure.factors and not draft.declared:
        ask_about_odd_goods(draft)
        if profile.of_receipts or _dates_repeat(draft, dividing):
            ask_about_rare_words(draft, [name for name in _spare(draft) if name not in dividing])
    chosen = settings.series is not None and not stores.is_single(profile, settings.series)
    if not chosen and (found := [n for n in dividing if not stores.is_breakdown(profile, n)]):
        draft, dividing = draft.given(series=found), [n for n in dividing if n not in found]
    elif settings.series is None and not (dividing or draft.declared):
        stores.ask_about_stores(profile, _spare(draft), draft.measure)
    adding = dividing and (
        not draft.roles.series or all(stores.is_breakdown(profile, n) for n in dividing)
    )
    lines = adding or profile.timed or not draft.measure.factors or _dates_repeat(draft, [])
    return draft.given(kind=settings.kind or ("lines" if lines else "totals"))


def _with_divisions(draft: Draft) -> tuple[Draft, list[str]]:
    """Among totals, the columns that divide a day, but for one of meals, which are the shifts."""
    profile, keys = draft.profile, _keys(draft)
    dividing = stores.dividing_columns(profile, _spare(draft), keys, draft.measure)
    if draft.settings.sums is None:
        draft = draft.given(sums=stores.find_sums(profile, keys + dividing, draft.measure) or None)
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
    itemised = draft.measure.factors[1:] or names.named(
        draft.table.names, vocabulary.ORDER, vocabulary.ITEM
    )
    often = (counts > 1).sum() > (REPEATING_LINES if itemised else REPEATING) * (counts > 0).sum()
    return bool(often and (itemised or counts.max() > TWICE))
