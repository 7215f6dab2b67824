"""Giving each column its part, step by step. What the user has set stands."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from deepshift.data import headers, vocabulary
from deepshift.data.apply.measure import ROWS, Measure
from deepshift.data.apply.roles import PREPARED, Roles, is_prepared, named_rows, shift_column
from deepshift.data.apply.shape import with_series_as_rows
from deepshift.data.apply.tradingday import local_times
from deepshift.data.infer import marks, stores
from deepshift.data.infer.declared import find_layout, with_layout
from deepshift.data.infer.items import find_items, find_units
from deepshift.data.infer.lines import find_rates
from deepshift.data.infer.profile import Profile
from deepshift.data.infer.times import find_day_start, find_time
from deepshift.data.infer.value import check_value, find_value
from deepshift.data.infer.wide import with_wide
from deepshift.data.settings import DataSettings, with_rows
from deepshift.errors import Doubt
from deepshift.settings import as_list
from deepshift.tables import names
from deepshift.tables.cells import combined, constant, is_blank, spread
from deepshift.tables.table import HEAD_ROWS, Table, stacked

REPEATING, REPEATING_LINES = 0.5, 0.05  # the share of dates with several rows, if those add up
TWICE = 2  # rows to a date may be a table that was pasted in again


def infer(
    tables: list[Table], settings: DataSettings, inputs: list[str], again: bool
) -> DataSettings:
    """The settings for tables that have one header, from all of their rows.

    `again` says that the settings are complete, and only columns that they do not name are new.
    """
    layout = None if again else find_layout(tables[0].names, settings.layout)
    amount_only = again or bool(layout and settings.value is None and "subtract" not in layout.data)
    amount_only &= again or settings.subtract is None
    settings, (table, file) = with_layout(settings, layout), stacked(tables)
    if settings.time is None:
        free = _free(table, replace(settings, shifts=None), inputs)
        rows = pd.DataFrame({name: spread(table[name], HEAD_ROWS).array for name in table.names})
        time = find_time(rows, settings.date_format, set(table.names) - set(free))
        settings = replace(settings, time=time)
    free = _free(table, replace(settings, shifts=None), inputs)
    settings = with_wide(lambda own: Profile.of(table, own, file), table, settings, free, again)
    if names.present_columns(settings.wide, table.names):
        table, file = stacked([with_series_as_rows(own, settings) for own in tables])
        settings = _for_melted(table, settings)
    profile = Profile.of(table, settings, file)
    settings = _with_keys(profile, settings, inputs, again)
    settings = _with_marks(profile, settings, inputs, again, ask=not layout)
    settings = _with_value(profile, settings, inputs, amount_only)
    settings = _with_structure(profile, settings, inputs, ask=not layout)
    return _completed(profile, settings, inputs, tables[0])


def _free(table: Table, settings: DataSettings, inputs: list[str]) -> list[str]:
    """The columns that have no part yet."""
    given = (settings.time, settings.series, settings.item, settings.marks, settings.ignore, inputs)
    taken = {name for own in given for name in names.present_columns(own, table.names)}
    taken |= {*shift_column(settings.shifts, table.names), table.series or "", table.shift or ""}
    return [name for name in table.names if name not in taken]


def _for_melted(long: Table, settings: DataSettings) -> DataSettings:
    *_, key, value = long.names
    time = names.find_columns(settings.time, long.names)
    time += [key] * (not (long.series or long.shift or time[1:]))
    shifts = long.shift if settings.shifts is None else settings.shifts
    return replace(settings, time=time, value=settings.value or value, shifts=shifts)


def _with_keys(
    profile: Profile, settings: DataSettings, inputs: list[str], again: bool
) -> DataSettings:
    """The stores and shifts that the headers name."""
    table, series, shifts = profile.table, settings.series, settings.shifts
    free = _free(table, settings, inputs)
    if series is None and is_prepared(table):
        series = table.names[: -len(PREPARED)]
    elif series is None or (again and not series):
        series = (
            stores.named_store(profile, free) + ([table.series] if table.series else []) or None
        )
    if shifts is None and (last := names.named(as_list(series)[-1:], "shift")):
        shifts = last[0]
    return replace(settings, series=series, shifts=shifts)


def _with_marks(
    profile: Profile, settings: DataSettings, inputs: list[str], again: bool, ask: bool
) -> DataSettings:
    for setting, find in (("marks", marks.named_marks), ("goods", marks.named_goods)):
        given, free = getattr(settings, setting), _free(profile.table, settings, inputs)
        if given is None or (again and given != "none"):
            unsought = is_prepared(profile.table) or (setting, settings.value) == ("goods", ROWS)
            free = [] if unsought else [n for n in free if n not in as_list(given)]
            items = names.present_columns(settings.item, profile.table.names) * (setting == "goods")
            found = list(dict.fromkeys([*as_list(given), *find(profile, free), *items]))
            marks.ask_about_others(profile, free * ask, setting, found)
            settings = replace(settings, **dict[str, Any]({setting: found}))
        elif ask and not again:
            names.find_columns(given, profile.table.names)  # a name may be misspelled
    return settings


def _with_value(
    profile: Profile, settings: DataSettings, inputs: list[str], amount_only: bool
) -> DataSettings:
    """With `amount_only`, the value is known but not all that comes off it."""
    columns = profile.table.names
    free = [
        n
        for n in _free(profile.table, settings, inputs)
        if n not in headers.store_candidates(columns)
    ]
    keys = names.present_columns(settings.series, columns) + (
        items := names.find_columns(settings.item, columns)
    )
    if settings.value is None and items and (units := find_units(profile, free, keys)):
        settings = replace(settings, value=units.settings["value"])
    open_parts = settings.value is None or amount_only
    rates = names.find_columns(settings.rates, columns)
    if settings.rates is None:
        figures = profile.having(free, "figure", "price", "part", "unknown")
        rates = find_rates(
            profile,
            free if open_parts else figures + names.find_columns(settings.subtract, columns),
        )
    settings = replace(settings, rates=rates)
    if open_parts:
        given = None if settings.value is None else Measure.of(settings, columns)
        parts = (
            free
            if given or settings.subtract is None
            else profile.having(free, "figure", "price", "count", "part", "unknown")
        )
        found = (
            find_value(profile, parts, rates, given).settings if not given or given.factors else {}
        )
        fixed = ["once_per"] * bool(settings.once_per) + ["subtract", "rates"] * (
            not given and settings.subtract is not None
        )
        settings = replace(
            settings, **{name: own for name, own in found.items() if name not in fixed}
        )
    measure = Measure.of(settings, columns)
    check_value(profile, measure, as_list(settings.known))
    return replace(settings, **measure.settings)


def _with_structure(
    profile: Profile, settings: DataSettings, inputs: list[str], ask: bool
) -> DataSettings:
    """What the rows show of stores, shifts and items, and whether they add up."""
    table, chosen = (
        profile.table,
        settings.series is not None and not stores.is_single(profile, settings.series),
    )
    measure = Measure.of(settings, table.names)
    free = [name for name in _free(table, settings, inputs) if name not in measure.columns]
    if settings.shifts is None and not names.find_columns(settings.item, table.names):
        settings = replace(settings, shifts=stores.find_shift(profile, free))
    roles = Roles.of(table, settings)
    keys = [name for name in roles.series + roles.items + roles.shift if name in table.names]
    totals = measure.factors and not (roles.status or profile.of_receipts)
    free = [name for name in free if name not in keys]
    parts = stores.dividing_columns(profile, free, keys, measure) if totals else []
    if totals and settings.sums is None:
        settings = replace(settings, sums=stores.find_sums(profile, keys + parts, measure) or None)
    for name in list(parts):
        planned = names.named(profile.values(name), vocabulary.PLANNED)
        if planned and name not in named_rows(settings, "keep", table.names):
            options = (with_rows(settings, answer, name, planned) for answer in ("exclude", "keep"))
            raise Doubt(
                f'column "{name}": rows of "{planned[0]}" seem to be no real sales.', *options
            )
        if settings.shifts is None and headers.are_meals(profile.values(name)):
            settings = replace(settings, shifts=parts.pop(parts.index(name)))
            keys.append(name)
    if ask and measure.factors:
        marks.ask_about_odd_goods(profile, settings, roles.goods, measure)
        if profile.foreign and (
            profile.of_receipts or _dates_repeat(profile, keys + parts, measure)
        ):
            marks.ask_about_rare_words(
                profile, settings, [n for n in free if n not in parts], measure
            )
    if not chosen and (found := [name for name in parts if not stores.is_breakdown(profile, name)]):
        settings, keys = replace(settings, series=found), keys + found
    elif ask and settings.series is None and not parts:
        stores.unnamed_store(profile, free, measure)
    parts = [name for name in parts if name not in keys]
    adding = parts and (not roles.series or all(stores.is_breakdown(profile, n) for n in parts))
    lines = adding or profile.timed or not measure.factors or _dates_repeat(profile, keys, measure)
    return replace(settings, kind=settings.kind or ("lines" if lines else "totals"))


def _dates_repeat(profile: Profile, keys: list[str], measure: Measure) -> bool:
    counts = np.bincount(
        combined(profile.day, profile.file, *map(profile.codes, keys))[profile.whole]
    )
    itemised = measure.factors[1:] or names.named(
        profile.table.names, vocabulary.ORDER, vocabulary.ITEM
    )
    often = (counts > 1).sum() > (REPEATING_LINES if itemised else REPEATING) * (counts > 0).sum()
    return bool(often and (itemised or counts.max() > TWICE))


def _completed(
    profile: Profile, settings: DataSettings, inputs: list[str], first: Table
) -> DataSettings:
    """With the items and the start of the day, and every column that has no part in `ignore`."""
    table, stamps = profile.table, profile.stamps
    roles = Roles.of(table, settings, inputs)
    items = (
        roles.items
        if settings.item is not None
        else find_items(profile, roles.series, roles.measure)
    )
    if (
        items
        and settings.item is None
        and roles.shift
        and not roles.status
        and roles.shift[0] != table.shift
    ):
        settings = replace(settings, shifts=None)
    local = stamps.written[profile.rows]
    if stamps.offset is not None and (settings.timezone or stamps.offset[profile.rows].any()):
        drawn = replace(stamps, written=local, offset=stamps.offset[profile.rows])
        local = local_times(drawn, roles.time[0], constant(settings.timezone or "", len(local)))
    elif stamps.offset is not None:
        local = local[:0]  # in UTC, with each store's zone elsewhere
    # An empty column of stores or deductions is looked at again, as a later export may fill it.
    waiting = [
        n
        for n in profile.having(table.names, "tax", "tip", "discount", "refund")
        if not profile.size(n).any()
    ]
    waiting += [
        n for n in headers.store_candidates(table.names) if is_blank(profile.cells[n]).all()
    ]
    used = {
        *roles.columns,
        *roles.goods,
        *names.present_columns(settings.wide, first.names),
        *waiting,
    }
    return replace(
        settings,
        time=roles.time,
        series="none" if settings.series == "none" else [n for n in roles.series if n not in items],
        item=items,
        goods=settings.goods
        if settings.goods == "none"
        else list(dict.fromkeys(roles.goods + items)),
        day_start=find_day_start(local) if settings.day_start is None else settings.day_start,
        ignore=[name for name in first.names if name not in used],
    )
