"""One table as sales lines: each row's trading day, amount and store, and whether it counts."""

import re
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import pandas as pd

from deepshift.data import vocabulary
from deepshift.data.apply.counting import count_rows, total_labels
from deepshift.data.apply.ledger import DESCRIPTIVE
from deepshift.data.apply.roles import Roles
from deepshift.data.apply.tradingday import (
    NO_DAY,
    Times,
    check_zone,
    is_zone,
    local_times,
    trading_times,
)
from deepshift.data.settings import DataSettings
from deepshift.tables import names
from deepshift.tables.cells import combined, constant, is_blank, matching
from deepshift.tables.header import headed
from deepshift.tables.ids import may_be_integers
from deepshift.tables.numbers import currency_of, decimal_mark
from deepshift.tables.table import Table
from deepshift.tables.timestamps import DAY, has_times
from deepshift.tables.typed import input_column

NEAR_MIDNIGHT = 60  # minutes. With no other sale so near, 00:00 is a date that lacks its time


@dataclass(frozen=True)
class Export:
    """What was read from one table. Every array has one entry a row."""

    table: Table
    roles: Roles
    date_format: str | None
    times: Times
    amount: np.ndarray
    reason: np.ndarray
    taken: dict[str, float]  # by subtracted column
    keys: dict[str, pd.Categorical]  # the series and item columns
    covariates: dict[str, np.ndarray | pd.Categorical]

    @property
    def name(self) -> str:
        return self.table.name

    @property
    def rows(self) -> pd.Index:
        """Their numbers, as the user sees them."""
        return self.table[self.roles.time[0]].index

    @property
    def unused(self) -> list[str]:
        """The columns that had no say in the sales."""
        spare = [name for name in self.table.names if name not in self.roles.columns]
        return [n for n in spare if headed([n]) or not is_blank(self.table.head[n]).all()]

    @property
    def numbered(self) -> list[bool]:
        """Whether each of `keys`, and then the shift, may be integers."""
        table, typed = self.table, self.table.separator is None
        columns = [*self.keys, *(self.roles.shift or [""])]
        return [name in table.names and may_be_integers(table[name], typed) for name in columns]

    @property
    def decimal(self) -> str | None:
        marks = (decimal_mark(self.table.head[n]) for n in reversed(self.roles.measure.factors))
        return next(filter(None, marks), None)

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
    wanted = roles.columns + roles.goods + total_labels(table)
    table.load(name for name in wanted if name in table.names)
    stamps = table.stamps(roles.time, settings.date_format)
    local = stamps.written
    keys = {
        name: table.labels(name) if name in table.names else constant(_stem(table.name), len(local))
        for name in roles.series + roles.items
    }
    if stamps.offset is not None:
        local = local_times(stamps, roles.time[0], _zones(table, roles, keys, stores, settings))
    dated = bool(roles.time[1:]) and names.called(roles.time[0], vocabulary.TRADING_DATE)
    times = trading_times(local, day_start, _untimed(table, roles.time, local), dated)
    amount, taken, reason = count_rows(table, roles, settings, list(keys.values()), times)
    covariates = {}
    for name, column in roles.covariates.items():
        cells, rows = table[column], (times.day != NO_DAY) & np.isin(reason, DESCRIPTIVE)
        hint = table.decimal if cells.dtype.kind == "O" else None
        covariates[name] = input_column(
            cells, settings.is_coded(column), settings.decimal, hint, rows
        )
    return Export(table, roles, stamps.date_format, times, amount, reason, taken, keys, covariates)


def _stem(name: str) -> str:
    """A file's name without its endings, or a worksheet's own name."""
    sheet = re.fullmatch(r".*\.\w+ \[(.*)\]", name)
    return sheet[1] if sheet else re.sub(r"(?i)(\.[a-z]+)?\.(gz|zip)$|\.\w+$", "", name)


def _zones(
    table: Table,
    roles: Roles,
    keys: dict[str, pd.Categorical],
    stores: StoreSettings | None,
    settings: DataSettings,
) -> pd.Categorical:
    """Each row's time zone, from the stores file, the settings or the export; else ""."""
    count = len(table[roles.time[0]])
    if stores and stores.column("timezone"):
        store = combined(np.zeros(count), *(key.codes for key in keys.values()))
        firsts = pd.DataFrame(keys, range(count)).iloc[np.unique(store, return_index=True)[1]]
        zones = stores.setting("timezone", firsts, settings.timezone or "")
        for zone in set(zones) - {""}:
            check_zone(zone)
        return pd.Categorical(zones)[store]
    if roles.zone and not settings.timezone:
        found = table.labels(roles.zone[0])
        known = [zone for zone in found.categories if zone != "UTC" and is_zone(zone)]
        return found.set_categories(["", *known]).fillna("")
    return constant(settings.timezone or "", count)


def _untimed(table: Table, time: list[str], local: np.ndarray) -> np.ndarray:
    """The rows that have a date and no time. A workbook cannot tell that from midnight."""
    if not has_times(local):
        return np.zeros(len(local), bool)
    clock = local.view(np.int64) % DAY
    rows = (clock == 0) & ~np.isnat(local)
    if not rows.any():
        return rows
    late = (np.minimum(clock, DAY - clock) <= NEAR_MIDNIGHT)[~rows & ~np.isnat(local)].any()
    cells = table[time[-1]][rows]
    if time[1:]:
        rows[rows] = ~matching(cells, r".*\d.*")
    elif table.separator:
        rows[rows] = matching(cells, r"[^:]{6,10}|\pL[^:]*\d{4}|\d+\W\pL+\W\d+")
    return rows & (bool(time[1:] or table.separator) or not late)
