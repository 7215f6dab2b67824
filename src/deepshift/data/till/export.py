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
from deepshift.data.sidefiles.stores import StoresFile
from deepshift.data.till import vocabulary, voids
from deepshift.data.till.columns import find_shift, find_store
from deepshift.data.till.ledger import DESCRIPTIVE, Reason, set_aside
from deepshift.data.till.roles import FILE, Roles
from deepshift.errors import UserError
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
from deepshift.tables.header import headed
from deepshift.tables.numbers import currency_of, decimal_mark
from deepshift.tables.table import Table
from deepshift.tables.timestamps import DAY
from deepshift.tables.typed import input_column


@dataclass(frozen=True)
class Export:
    """What was read from one table. Every array and frame has one entry a row."""

    table: Table
    roles: Roles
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

    @property
    def name(self) -> str:
        return self.table.name

    @property
    def unused(self) -> list[str]:
        """The columns that had no say in the sales."""
        roles, shift = self.roles, [] if self.shift is None else [self.shift.name]
        used = [*roles.time, *roles.measure.columns, *self.keys, *shift, *roles.marks, *roles.zone]
        used += [*roles.covariates.values(), *roles.exclude, roles.status]
        head = self.table.head
        spare = [name for name in head if name not in used]
        return [name for name in spare if headed([name]) or not is_blank(head[name]).all()]

    @property
    def currency(self) -> str:
        """The sign in the amounts, in their header or in a column of its own; else ""."""
        head, amounts = self.table.head, self.roles.measure.factors[-1:]
        places = [head[name] for name in amounts + names.named(head, vocabulary.CURRENCY)]
        places = [cells for cells in places if cells.dtype.kind == "O"]
        return next(filter(None, map(currency_of, [*places, pd.Series(amounts, dtype=object)])), "")


def read_export(
    table: Table, roles: Roles, settings: DataSettings, day_start: int, stores: StoresFile | None
) -> Export:
    cells = table.read([name for name in roles.columns if name in table.names])
    if FILE in roles.series and FILE not in cells:
        cells = cells.assign(**{FILE: constant(_stem(table.name), len(cells))})
    stamps = written_times(cells, roles.time, settings.date_format)
    dated = ~np.isnat(stamps.written)
    _refuse_other_table(cells, roles, dated)
    series = roles.series if roles.series_given else find_store(cells[roles.series], dated)
    keys = pd.DataFrame(
        {name: labels(cells[name]) for name in series + roles.items}, range(len(cells))
    )
    local = stamps.written
    if stamps.offset is not None:
        local = local_times(stamps, roles.time[0], _zones(cells, roles, keys, stores, settings))
    times = trading_times(local, day_start, _dated_by_trading_day(cells, roles, local))
    date_format = stamps.date_format
    del stamps, local

    reason = np.zeros(len(cells), np.int8)
    notes = _exclude(cells, roles, reason)
    set_aside(reason, dated & voids.other_kinds(cells[roles.marks]), Reason.OTHER_KIND)
    _keep_span(times.day, reason, settings)
    void = dated & voids.voided(cells[roles.marks])
    strict = dated & ~void & (reason == Reason.USED)
    amount, taken = roles.measure.amounts(cells, settings.decimal, table.decimal, strict)
    if not roles.measure.factors:
        amount[~dated] = np.nan
    _set_aside_voids(cells[roles.marks], void, amount, times.day, reason)
    for kind, rows in (
        (Reason.UNPAID, voids.unpaid(cells[roles.marks], amount)),
        (
            Reason.VOIDED,
            voids.sold_as(cells[list({*roles.goods, *roles.items})], r".+ \(void(ed)?\)"),
        ),
        (Reason.TIP, voids.sold_as(cells[roles.goods], vocabulary.TIP_LINE)),
        (Reason.GIFT_CARD, voids.sold_as(cells[roles.goods], vocabulary.GIFT_CARD)),
        (Reason.GIFT_CARD, voids.deferred(cells[roles.marks])),
    ):
        if rows.any():
            set_aside(reason, dated & rows, kind)
    _set_aside_non_sales(cells, roles, dated, amount, reason)
    _settle_refunds(cells, roles, amount, reason)
    if order := roles.measure.once_per:
        _keep_first_lines(cells[order], keys, times.day, reason)
    notes += voids.unknown_outcomes(cells[roles.marks], reason == Reason.USED)

    shift = (
        roles.shift[0] if roles.shift_given else find_shift(cells[roles.shift], dated, times.minute)
    )
    described = dated & np.isin(reason, DESCRIPTIVE)
    covariates = {
        name: input_column(
            cells[column], settings.is_coded(column), settings.decimal, table.decimal, described
        )
        for name, column in roles.covariates.items()
    }
    marks = (decimal_mark(table.head[name]) for name in reversed(roles.measure.factors))
    return Export(
        table=table,
        roles=roles,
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
        status=pd.Series(labels(cells[roles.status])) if roles.status else None,
        covariates=pd.DataFrame(covariates, range(len(cells))),
        notes=[*table.notes, *notes],
    )


def _stem(name: str) -> str:
    """A file's name without its endings, or a worksheet's own name."""
    sheet = re.fullmatch(r".*\.\w+ \[(.*)\]", name)
    return sheet[1] if sheet else re.sub(r"(?i)(\.[a-z]+)?\.(gz|zip)$|\.\w+$", "", name)


def _zones(
    cells: pd.DataFrame,
    roles: Roles,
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
    if roles.zone and not settings.timezone:
        found = labels(cells[roles.zone[0]])
        known = [zone for zone in found.categories if zone != "UTC" and is_zone(zone)]
        return found.set_categories(["", *known]).fillna("")
    return constant(settings.timezone or "", len(cells))


def _dated_by_trading_day(
    cells: pd.DataFrame, roles: Roles, local: np.ndarray
) -> np.ndarray | bool:
    """Rows whose date stands whatever the time: a business date, or a plain date with no sale."""
    if len(roles.time) == 2 and names.named(roles.time[:1], vocabulary.TRADING_DATE):
        return True
    if len(roles.time) == 2:
        return is_blank(cells[roles.time[1]])
    if not (roles.covariates and roles.measure.factors):
        return False
    return (local.view(np.int64) % DAY == 0) & is_blank(cells[roles.measure.factors[-1]])


def _exclude(cells: pd.DataFrame, roles: Roles, reason: np.ndarray) -> list[str]:
    notes = []
    for name, values in roles.exclude.items():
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


def _set_aside_voids(
    marks: pd.DataFrame, void: np.ndarray, amount: np.ndarray, day: np.ndarray, reason: np.ndarray
) -> None:
    """A void that reverses a listed sale must stay. A cancelled refund reverses nothing."""
    if void.any():
        refunds = void & voids.refunds(marks)
        reversals = voids.are_reversals(void & ~refunds, amount, day)
        set_aside(reason, refunds if reversals else void, Reason.VOIDED)


def _refuse_other_table(cells: pd.DataFrame, roles: Roles, dated: np.ndarray) -> None:
    """Far down a long file, another header would give the rows below it the wrong columns."""
    columns = [roles.time[0], *roles.measure.factors[-1:]]
    rows = np.flatnonzero(~dated[:-1] & dated[1:])
    rows = rows[rows > np.argmax(dated)]
    if len(columns) < 2 or not rows.size:
        return
    above = cells[columns].iloc[rows]
    worded = np.all(
        [matching(above[name], r"\pL\D*") & ~is_blank(above[name]) for name in above], axis=0
    )
    same = np.all([matching(above[name], re.escape(name)) for name in above], axis=0)
    if (worded & ~same).any():
        raise UserError(
            f"row {above.index[worded & ~same][0]} starts a table with other columns. Save each "
            "table as a file or a sheet of its own."
        )


def _set_aside_non_sales(
    cells: pd.DataFrame, roles: Roles, dated: np.ndarray, amount: np.ndarray, reason: np.ndarray
) -> None:
    """Blank rows, totals and footnotes. A sale whose date is mistyped stops the reading instead."""
    time = cells[roles.time[0]]
    undated = ~dated & (reason == Reason.USED)
    labelled = np.zeros(len(cells), bool)
    for name in roles.totals:
        labelled |= matching(cells[name], names.TOTAL)
    for name in cells if undated.any() else []:
        labelled[undated] |= matching(cells[name][undated], names.TOTAL)
    mistyped = undated & ~labelled & (~np.isnan(amount) | (not roles.measure.factors))
    mistyped[mistyped] = matching(
        time[mistyped],
        rf"\W*\d+[-/. ]\w+[-/. ]\d.*|{DATE_LIKE}"
        if roles.measure.factors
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
    if not roles.measure.factors or (
        times_over > 0.5 and abs(times_over - round(times_over)) < 0.05
    ):
        set_aside(reason, labelled, Reason.TOTAL)
    lost = ~dated & (reason == Reason.USED) & (amount != 0)
    if lost.sum() > max(3, 0.02 * len(cells)) or not dated.any():
        refuse_cells(
            time, lost, "is not a date, yet the row has sales. Fill it in, or set --data.time."
        )
    set_aside(reason, ~dated, Reason.NO_DATE)
    if len(roles.time) == 2 and not (untimed := is_blank(cells[roles.time[1]])).all():
        set_aside(reason, untimed, Reason.NO_DATE)


def _settle_refunds(
    cells: pd.DataFrame, roles: Roles, amount: np.ndarray, reason: np.ndarray
) -> None:
    """Make refunds negative, and take each back once, however many ways the till shows it."""
    marks = cells[roles.marks]
    refunds, refunded = voids.refunds(marks), voids.refunded(marks)
    amount[refunds] = -np.abs(amount[refunds])
    columns = [
        name
        for name in names.named(roles.measure.subtract, vocabulary.REFUND)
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
