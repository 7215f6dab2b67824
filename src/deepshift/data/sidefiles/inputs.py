"""The known, past and static columns, gathered from the sales and from the side files."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from deepshift.data.days.grid import Grid
from deepshift.data.days.panel import Covariate
from deepshift.data.days.tradingday import NO_DAY
from deepshift.data.settings import DataSettings
from deepshift.data.sidefiles.covariates import (
    Cells,
    as_covariate,
    conflicting,
    on_grid,
    typed_covariate,
)
from deepshift.data.sidefiles.matching import SideFile
from deepshift.data.sidefiles.stores import StoresFile
from deepshift.data.till.columns import find_time, store_candidates
from deepshift.data.till.ledger import DESCRIPTIVE
from deepshift.data.till.lines import Lines
from deepshift.errors import UserError
from deepshift.settings import as_list
from deepshift.tables import names
from deepshift.tables.cells import refuse_cells, within

ROLES = ("known", "past", "static")


@dataclass
class Inputs:
    """For each role, the columns by their names in the files; and the side files that hold some."""

    roles: dict[str, list[str]]
    dated: SideFile | None
    stores: StoresFile | None
    notes: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, settings: DataSettings, columns: list[str], stores: StoresFile | None) -> "Inputs":
        dated = SideFile.open(settings.covariates) if settings.covariates else None
        beside = {"known": dated, "past": dated, "static": stores}
        roles = {
            role: names.find_columns(
                getattr(settings, role), [*(file.cells if file else []), *columns]
            )
            for role, file in beside.items()
        }
        listed = [name for role in ROLES for name in roles[role]]
        for name in listed:
            if listed.count(name) > 1:
                raise UserError(f'"{name}" is named twice among --data.known, past and static.')
        for name in as_list(settings.categorical):
            if not names.match_column(name, listed):
                raise UserError(
                    f'"{name}" is in --data.categorical but not in known, past or static.'
                )
        return cls(roles, dated, stores)

    def in_sales(self) -> list[str]:
        return [name for role in ROLES for name in self.roles[role] if not self._file(role, name)]

    def gather(
        self, lines: Lines, grid: Grid, settings: DataSettings
    ) -> dict[str, dict[str, Covariate]]:
        """Each role's covariates. `settings` are the resolved ones."""
        beside = self._dated_cells(grid, settings) if self.dated else None
        found: dict[str, dict[str, Covariate]] = {role: {} for role in ROLES}
        for role in ROLES:
            for name in self.roles[role]:
                file = self._file(role, name)
                if isinstance(file, StoresFile):
                    found[role][name] = _from_stores(file, name, grid, settings)
                elif file and beside:
                    found[role][name] = _from_dated(file, name, *beside, grid, settings, role)
                else:
                    found[role][name] = _from_sales(lines, name, grid, settings.kind, role)
        return found

    def _file(self, role: str, name: str) -> SideFile | None:
        file = self.stores if role == "static" else self.dated
        return file if file and name in file.cells else None

    def _dated_cells(self, grid: Grid, settings: DataSettings) -> tuple[Cells, np.ndarray]:
        """Where the covariates file's rows fall, and which have a date."""
        assert self.dated
        file = self.dated
        with within(file.name):
            keys = file.key_columns(grid.keys)
            time = find_time(file.cells.head(1000), settings.date_format, keys.values())
            day = file.days(time[0], settings.date_format)
            pairs = file.match(grid.keys, keys)
        pairs = pairs[day[pairs["row"]] != NO_DAY]
        cells = Cells(
            pairs["row"].to_numpy(), pairs["series"].to_numpy(), day[pairs["row"]] - grid.first
        )
        if not ((cells.day >= 0) & (cells.day < grid.days)).any():
            raise UserError(f"{file.name} has no row for any store and date in the sales.")
        if not any(name in file.cells for name in self.roles["known"] + self.roles["past"]):
            placing = [*time, *keys.values(), *store_candidates(list(file.cells))]
            others = [
                name
                for name in file.cells
                if name not in placing and not names.named([name], r"column \d+")
            ]
            self.roles["past"] += others
            self.notes.append(
                f"The columns of {file.name} are taken as known only afterwards. Name any that are "
                "known in advance with --data.known."
            )
        return cells, day != NO_DAY


def _from_sales(lines: Lines, name: str, grid: Grid, kind: str | None, role: str) -> Covariate:
    """Totals give each series its own value. Lines give one to all the shifts of a store's day."""
    own = kind == "totals" and lines.minute is None
    stores, inverse = np.unique(grid.store, return_inverse=True)
    owner = grid.series if own else pd.Index(stores).get_indexer(lines.store)
    count, spread = (len(grid.keys), slice(None)) if own else (len(stores), inverse)
    rows = np.flatnonzero((owner >= 0) & (lines.day != NO_DAY) & np.isin(lines.reason, DESCRIPTIVE))
    covariate = as_covariate(lines.covariates[name])
    day = lines.day[rows] - grid.first
    if role == "static":
        differs = conflicting(covariate.values[rows], owner[rows])
        if differs.any():
            raise UserError(
                f'{lines.place(rows[differs][0])}: "{name}" changes within a series, so it is not '
                "static. Move it to --data.known or --data.past."
            )
        found = on_grid(covariate, Cells(rows, owner[rows], day * 0), count, 1, ahead=False)
        return replace(found, values=found.values[spread, 0])
    found = on_grid(covariate, Cells(rows, owner[rows], day), count, grid.days, role == "known")
    return replace(found, values=found.values[spread])


def _from_dated(
    file: SideFile,
    name: str,
    cells: Cells,
    dated: np.ndarray,
    grid: Grid,
    settings: DataSettings,
    role: str,
) -> Covariate:
    with within(file.name):
        covariate = _read(file, name, settings, dated)
        clash = cells.row[conflicting(covariate.values[cells.row], cells.series, cells.day)]
        refuse_cells(
            file.cells[name],
            np.isin(np.arange(len(dated)), clash),
            "conflicts with an earlier row for the same date. Give one row a date and store.",
        )
    return on_grid(covariate, cells, len(grid.keys), grid.days, role == "known")


def _from_stores(file: StoresFile, name: str, grid: Grid, settings: DataSettings) -> Covariate:
    rows = file.rows(grid.keys)
    with within(file.name):
        covariate = _read(file, name, settings, np.isin(np.arange(len(file.cells)), rows))
    return replace(covariate, values=np.append(covariate.values, np.float32("nan"))[rows])


def _read(file: SideFile, name: str, settings: DataSettings, rows: np.ndarray) -> Covariate:
    # The sales' decimal mark is only a hint here: this file may come from another program.
    own = replace(settings, decimal=file.decimal or settings.decimal)
    return as_covariate(pd.Series(typed_covariate(file.cells[name], own, None, rows)))
