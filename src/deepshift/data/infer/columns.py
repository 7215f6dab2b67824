"""Giving each column its part, step by step. What the user has set stands."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from deepshift.data import headers
from deepshift.data.apply.roles import PREPARED, is_prepared
from deepshift.data.apply.shape import with_series_as_rows
from deepshift.data.apply.tradingday import local_times
from deepshift.data.infer.declared import find_layout, with_layout
from deepshift.data.infer.draft import Draft
from deepshift.data.infer.items import find_items, find_units
from deepshift.data.infer.lines import find_rates
from deepshift.data.infer.marks import with_marks
from deepshift.data.infer.rows import with_kind_of_rows
from deepshift.data.infer.stores import named_store
from deepshift.data.infer.times import find_day_start, find_time
from deepshift.data.infer.value import check_value, find_value
from deepshift.data.infer.wide import with_wide
from deepshift.data.settings import DataSettings
from deepshift.settings import as_list
from deepshift.tables import names
from deepshift.tables.cells import constant, spread, varies
from deepshift.tables.table import HEAD_ROWS, Table, stacked

_AMOUNTS = ("figure", "price", "count", "part", "unknown")  # roles that are no deduction


def infer(
    tables: list[Table], settings: DataSettings, inputs: list[str], again: bool
) -> DataSettings:
    """The settings for tables that have one header, from all of their rows.

    `again` says that the settings are a run's, and only columns that they do not name are new.
    """
    layout = None if again else find_layout(tables[0].names, settings.layout)
    given = with_layout(settings, layout)
    draft = Draft(*stacked(tables), given, given, inputs, again, bool(layout))
    # A user's value is taken as it is. A layout's may leave it to the rows what comes off it.
    deductions_open = again or (settings.value is None and draft.settings.subtract is None)
    draft = _made_long(with_wide(_with_time(draft)), tables)
    draft = _with_value(with_marks(_with_named_keys(draft)), deductions_open)
    return _completed(_with_items(with_kind_of_rows(draft)), tables[0])


def _with_time(draft: Draft) -> Draft:
    if draft.settings.time is not None:
        return draft
    table = draft.table
    rows = pd.DataFrame({name: spread(table[name], HEAD_ROWS).array for name in table.names})
    taken = set(table.names) - set(draft.given(shifts=None).free)
    return draft.given(time=find_time(rows, draft.settings.date_format, taken))


def _made_long(draft: Draft, tables: list[Table]) -> Draft:
    """With a row for each cell of any `wide` columns."""
    settings = draft.settings
    if not draft.present(settings.wide):
        return draft
    long, file = stacked([with_series_as_rows(table, settings) for table in tables])
    *_, key, value = long.names
    time = names.find_columns(settings.time, long.names)
    of_hours = not (long.series or long.shift or time[1:])
    return replace(draft, table=long, file=file).given(
        time=[*time, key] if of_hours else time,
        value=settings.value or value,
        shifts=long.shift if settings.shifts is None else settings.shifts,
    )


def _with_named_keys(draft: Draft) -> Draft:
    """The stores and shifts that the headers name."""
    table, series, shifts = draft.table, draft.settings.series, draft.settings.shifts
    if series is None and is_prepared(table):
        series = table.names[: -len(PREPARED)]
    elif draft.is_open("series"):
        series = named_store(draft.profile, draft.free) + as_list(table.series) or series
    if shifts is None and (last := names.named(as_list(series)[-1:], "shift")):
        shifts = last[0]
    return draft.given(series=series, shifts=shifts)


def _with_value(draft: Draft, deductions_open: bool) -> Draft:
    settings, columns = draft.settings, draft.table.names
    profile = draft.profile.with_stores(settings.series)
    free = [name for name in draft.free if name not in headers.store_candidates(columns)]
    keys = draft.present(settings.series) + (items := names.find_columns(settings.item, columns))
    if settings.value is None and items and (units := find_units(profile, free, keys)):
        return draft.given(**units.settings)
    subtracted = names.find_columns(settings.subtract, columns)
    free = free if deductions_open else profile.having(free, *_AMOUNTS)
    if settings.rates is None:
        draft = draft.given(rates=find_rates(profile, list(dict.fromkeys(free + subtracted))))
    rates = names.find_columns(draft.settings.rates, columns)
    if settings.value is None or (deductions_open and draft.measure.factors):
        given = None if settings.value is None else draft.measure
        fixed: dict[str, Any] = {} if deductions_open else {"subtract": subtracted, "rates": rates}
        fixed |= {"once_per": settings.once_per} if settings.once_per or draft.again else {}
        draft = draft.given(**find_value(profile, free, rates, given, fixed))
    check_value(profile, draft.measure, as_list(settings.known))
    return draft.given(**draft.measure.settings)


def _with_items(draft: Draft) -> Draft:
    """Series that are menu items are set apart. They go by whole days, not by the till's shifts."""
    settings, roles = draft.settings, draft.roles
    items = roles.items
    if settings.item is None and (items := find_items(draft.profile, roles.series, roles.measure)):
        tills_own = roles.shift and not roles.status and roles.shift[0] != draft.table.shift
        draft = draft.given(shifts=None) if tills_own else draft
    return draft.given(
        item=items,
        series="none" if settings.series == "none" else [n for n in roles.series if n not in items],
        goods="none" if settings.goods == "none" else list(dict.fromkeys(roles.goods + items)),
    )


def _completed(draft: Draft, original: Table) -> DataSettings:
    """With the start of the day, and with every column that has no part in `ignore`.

    One that never varies has shown nothing yet, so it stays open for later exports.
    """
    settings, roles = draft.settings, draft.roles
    used = {*roles.columns, *roles.goods, *names.present_columns(settings.wide, original.names)}
    told = names.present_columns(settings.ignore, original.names)
    spare = [name for name in original.names if name not in used]
    ignore = [
        n
        for n in spare
        if n in told or n not in draft.table.names or varies(draft.profile.cells[n])
    ]
    day_start = find_day_start(_local(draft)) if settings.day_start is None else settings.day_start
    return replace(settings, time=roles.time, day_start=day_start, ignore=ignore)


def _local(draft: Draft) -> np.ndarray:
    """The profiled rows' local times; none if they are in UTC and each store has its own zone."""
    stamps, rows, zone = draft.profile.stamps, draft.profile.rows, draft.settings.timezone
    if stamps.offset is None:
        return stamps.written[rows]
    rows = rows if zone or stamps.offset[rows].any() else rows[:0]
    drawn = replace(stamps, written=stamps.written[rows], offset=stamps.offset[rows])
    return local_times(drawn, draft.profile.time[0], constant(zone or "", len(rows)))
