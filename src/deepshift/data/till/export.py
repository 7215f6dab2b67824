"""One table as sales lines: each row's trading day, amount and store, and whether it counts."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from deepshift.data.days.tradingday import (
    NO_DAY,
    Times,
    check_zone,
    day_number,
    is_zone,
    local_times,
    trading_times,
    written_times,
)
from deepshift.data.settings import DataSettings
from deepshift.data.sidefiles.covariates import typed_covariate
from deepshift.data.sidefiles.stores import StoresFile
from deepshift.data.till import vocabulary, voids
from deepshift.data.till.columns import find_shift, find_store
from deepshift.data.till.layout import FILE, Layout
from deepshift.data.till.ledger import DESCRIPTIVE, Reason, set_aside
from deepshift.tables import names
from deepshift.tables.cells import (
    constant,
    distinct,
    is_blank,
    label_key,
    labels,
    matching,
    refuse_cells,
    spelled,
)
from deepshift.tables.dates import DATE_LIKE
from deepshift.tables.numbers import decimal_mark
from deepshift.tables.table import Table
from deepshift.tables.timestamps import DAY


@dataclass(frozen=True)
class Export:
    """What was read from one table. Every array and frame has one entry a row."""

    name: str
    layout: Layout
    date_format: str | None
    decimal: str | None
    itemised: bool  # it has an order or item column, so a date may well repeat
    rows: pd.Index
    times: Times
    amount: np.ndarray
    reason: np.ndarray
    taken: dict[str, float]  # by subtracted column
    keys: pd.DataFrame  # the series columns
    shift: pd.Series | None
    status: pd.Series | None
    covariates: pd.DataFrame
    notes: list[str]


def read_export(
    table: Table, layout: Layout, settings: DataSettings, day_start: int, stores: StoresFile | None
) -> Export:
    cells = table.read([name for name in layout.columns if name in table.names])
    if FILE in layout.series and FILE not in cells:
        cells = cells.assign(**{FILE: constant(_stem(table.name), len(cells))})
    stamps = written_times(cells, layout.time, settings.date_format)
    dated = ~np.isnat(stamps.written)
    series = layout.series if layout.series_given else find_store(cells[layout.series], dated)
    keys = pd.DataFrame({name: labels(cells[name]) for name in series}, range(len(cells)))
    local = stamps.written
    if stamps.offset is not None:
        local = local_times(stamps, layout.time[0], _zones(cells, layout, keys, stores, settings))
    times = trading_times(local, day_start, _dated_by_trading_day(cells, layout, local))
    date_format = stamps.date_format
    del stamps, local

    reason = np.zeros(len(cells), np.int8)
    notes = _exclude(cells, layout, reason)
    set_aside(reason, dated & voids.other_kinds(cells[layout.marks]), Reason.OTHER_KIND)
    _keep_span(times.day, reason, settings)
    void = dated & voids.voided(cells[layout.marks])
    strict = dated & ~void & (reason == Reason.USED)
    amount, taken = layout.measure.amounts(cells, settings.decimal, table.decimal, strict)
    if not layout.measure.factors:
        amount[~dated] = np.nan
    if not voids.are_reversals(void, amount, times.day):
        set_aside(reason, void, Reason.VOIDED)
    _set_aside_non_sales(cells, layout, dated, amount, reason)
    _settle_refunds(cells, layout, amount, reason)
    if order := layout.measure.once_per:
        _keep_first_lines(cells[order], keys, times.day, reason)

    shift = (
        layout.shift[0]
        if layout.shift_given
        else find_shift(cells[layout.shift], dated, times.minute)
    )
    described = dated & np.isin(reason, DESCRIPTIVE)
    covariates = {
        name: typed_covariate(cells[column], settings, table.decimal, described)
        for name, column in layout.covariates.items()
    }
    marks = (decimal_mark(table.head[name]) for name in reversed(layout.measure.factors))
    return Export(
        name=table.name,
        layout=layout,
        date_format=date_format,
        decimal=settings.decimal or next(filter(None, marks), None),
        itemised=bool(names.named(table.names, f"{vocabulary.ORDER}|{vocabulary.ITEM}")),
        rows=cells.index,
        times=times,
        amount=amount,
        reason=reason,
        taken=taken,
        keys=keys,
        shift=pd.Series(labels(cells[shift]), name=shift) if shift else None,
        status=pd.Series(labels(cells[layout.status])) if layout.status else None,
        covariates=pd.DataFrame(covariates, range(len(cells))),
        notes=notes,
    )


def _stem(name: str) -> str:
    """A file's name without its endings, or a worksheet's own name."""
    sheet = re.fullmatch(r".*\.\w+ \[(.*)\]", name)
    return sheet[1] if sheet else re.sub(r"(?i)(\.[a-z]+)?\.(gz|zip)$|\.\w+$", "", name)


def _zones(
    cells: pd.DataFrame,
    layout: Layout,
    keys: pd.DataFrame,
    stores: StoresFile | None,
    settings: DataSettings,
) -> pd.Categorical:
    """Each row's time zone, from the stores file, the settings or the export; else ""."""
    if stores and stores.column("timezone"):
        store = (
            keys.groupby(list(keys), observed=True, sort=False).ngroup()
            if len(keys.columns)
            else np.zeros(len(keys), int)
        )
        firsts = keys.iloc[np.unique(store, return_index=True)[1]]
        zones = stores.setting("timezone", firsts, settings.timezone or "")
        for zone in set(zones) - {""}:
            check_zone(zone)
        return pd.Categorical(zones)[np.asarray(store)]
    if layout.zone and not settings.timezone:
        found = labels(cells[layout.zone[0]])
        known = [zone for zone in found.categories if zone != "UTC" and is_zone(zone)]
        return found.set_categories(["", *known]).fillna("")
    return constant(settings.timezone or "", len(cells))


def _dated_by_trading_day(
    cells: pd.DataFrame, layout: Layout, local: np.ndarray
) -> np.ndarray | bool:
    """Rows whose date stands whatever the time: a business date, or a plain date with no sale."""
    if len(layout.time) == 2 and names.named(layout.time[:1], vocabulary.TRADING_DATE):
        return True
    if len(layout.time) == 2:
        return is_blank(cells[layout.time[1]])
    if not (layout.covariates and layout.measure.factors):
        return False
    return (local.view(np.int64) % DAY == 0) & is_blank(cells[layout.measure.factors[-1]])


def _exclude(cells: pd.DataFrame, layout: Layout, reason: np.ndarray) -> list[str]:
    notes = []
    for name, values in layout.exclude.items():
        column = labels(cells[name])
        present = np.array([label_key(label) for label in column.categories])
        for value in values:
            rows = (present == label_key(spelled(value)))[column.codes]
            set_aside(reason, rows, Reason.EXCLUDED)
            if not rows.any():
                notes.append(f'No row has "{value}" in "{name}", so none was excluded for it.')
    return notes


def _keep_span(day: np.ndarray, reason: np.ndarray, settings: DataSettings) -> None:
    if settings.start:
        set_aside(
            reason, (day != NO_DAY) & (day < day_number("start", settings.start)), Reason.OUTSIDE
        )
    if settings.end:
        set_aside(reason, day > day_number("end", settings.end), Reason.OUTSIDE)


def _set_aside_non_sales(
    cells: pd.DataFrame, layout: Layout, dated: np.ndarray, amount: np.ndarray, reason: np.ndarray
) -> None:
    """Blank rows, totals and footnotes. A sale whose date is mistyped stops the reading instead."""
    time = cells[layout.time[0]]
    undated = ~dated & (reason == Reason.USED)
    labelled = np.zeros(len(cells), bool)
    for name in layout.totals:
        labelled |= matching(cells[name], names.TOTAL)
    for name in cells if undated.any() else []:
        labelled[undated] |= matching(cells[name][undated], names.TOTAL)
    mistyped = undated & ~labelled & (~np.isnan(amount) | (not layout.measure.factors))
    mistyped[mistyped] = matching(
        time[mistyped],
        rf"\W*\d+[-/. ]\w+[-/. ]\d.*|{DATE_LIKE}"
        if layout.measure.factors
        else r"\d+[-/. ]\w+[-/. ]\d.*",
    )
    refuse_cells(
        time, mistyped, "is not a date like the others. Correct it, or set --data.date_format."
    )
    set_aside(reason, ~dated & np.isnan(amount), Reason.NOT_DATA)
    set_aside(reason, np.isnan(amount), Reason.NO_AMOUNT)

    whole = np.nansum(amount, where=dated & ~labelled)
    set_aside(reason, ~dated & (labelled | np.isclose(amount, whole, rtol=1e-3)), Reason.TOTAL)
    # An item may be called Total. Dated rows are totals only if they add up to the rest.
    times_over = np.nansum(amount, where=dated & labelled) / whole if whole else 0
    if not layout.measure.factors or (
        times_over > 0.5 and abs(times_over - round(times_over)) < 0.05
    ):
        set_aside(reason, labelled, Reason.TOTAL)
    lost = ~dated & (reason == Reason.USED) & (amount != 0)
    if lost.sum() > max(3, 0.02 * len(cells)) or not dated.any():
        refuse_cells(
            time, lost, "is not a date, yet the row has sales. Fill it in, or set --data.time."
        )
    set_aside(reason, ~dated, Reason.NO_DATE)
    if len(layout.time) == 2 and not (untimed := is_blank(cells[layout.time[1]])).all():
        set_aside(reason, untimed, Reason.NO_DATE)


def _settle_refunds(
    cells: pd.DataFrame, layout: Layout, amount: np.ndarray, reason: np.ndarray
) -> None:
    """Make refunds negative, and take each back once, however many ways the till shows it."""
    marks = cells[layout.marks]
    refunds, refunded = voids.refunds(marks), voids.refunded(marks)
    amount[refunds] = -np.abs(amount[refunds])
    columns = [
        name
        for name in names.named(layout.measure.subtract, vocabulary.REFUND)
        if not voids.is_flag(cells[name])
    ]
    if refunded.any() and not (columns or refunds.any() or (amount[refunded] < 0).any()):
        set_aside(reason, refunded, Reason.REFUNDED)


def _keep_first_lines(
    order: pd.Series, keys: pd.DataFrame, day: np.ndarray, reason: np.ndarray
) -> None:
    """Count each order once. Its number may be used again on another day or in another store."""
    orders = pd.concat([keys, pd.DataFrame({0: distinct(order)[0], 1: day})], axis="columns")
    again = (reason == Reason.USED) & ~is_blank(order)
    again[again] = orders[again].duplicated()
    set_aside(reason, again, Reason.REPEATED)
