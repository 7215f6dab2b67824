"""One table as sales lines: each row's trading day, amount and store, and whether it counts."""

import re
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import pandas as pd

from deepshift.data.settings import DataSettings
from deepshift.data.till import vocabulary
from deepshift.data.till.columns import find_shift, find_store
from deepshift.data.till.counting import count_rows
from deepshift.data.till.ledger import DESCRIPTIVE
from deepshift.data.till.roles import FILE, Roles
from deepshift.data.till.tradingday import (
    Times,
    check_zone,
    is_zone,
    local_times,
    trading_times,
    written_times,
)
from deepshift.tables import names
from deepshift.tables.cells import (
    constant,
    is_blank,
    labels,
)
from deepshift.tables.header import headed
from deepshift.tables.ids import may_be_integers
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
    numbered: list[bool]  # whether each of `keys`, and then the shift, may be integers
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


class StoreSettings(Protocol):
    """Settings that each store may have for itself, as a stores file gives them."""

    def column(self, setting: str) -> str | None: ...
    def setting(self, setting: str, keys: pd.DataFrame, default: str) -> list[str]: ...


def read_export(
    table: Table, roles: Roles, settings: DataSettings, day_start: int, stores: StoreSettings | None
) -> Export:
    cells = table.read([name for name in roles.columns if name in table.names])
    if FILE in roles.series and FILE not in cells:
        cells = cells.assign(**{FILE: constant(_stem(table.name), len(cells))})
    stamps = written_times(cells, roles.time, settings.date_format)
    dated = ~np.isnat(stamps.written)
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

    amount, taken, reason, notes = count_rows(
        cells, roles, settings, table.decimal, keys, times.day
    )
    shift = (
        roles.shift[0] if roles.shift_given else find_shift(cells[roles.shift], dated, times.minute)
    )
    described = dated & np.isin(reason, DESCRIPTIVE) if roles.covariates else dated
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
        numbered=[
            name in cells and may_be_integers(cells[name], typed=table.separator is None)
            for name in [*keys, shift]
        ],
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
    stores: StoreSettings | None,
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
