"""The known, past and static columns, gathered from the sales and from the side files."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from deepshift.data.apply.ledger import DESCRIPTIVE
from deepshift.data.apply.lines import Lines
from deepshift.data.apply.tradingday import NO_DAY, local_times, trading_times
from deepshift.data.days.clock import minutes_of
from deepshift.data.days.grid import Grid
from deepshift.data.days.panel import Covariate
from deepshift.data.headers import store_candidates
from deepshift.data.settings import DataSettings
from deepshift.data.sidefiles.covariates import (
    Cells,
    as_covariate,
    conflicting,
    in_shift,
    narrowed,
    on_grid,
)
from deepshift.data.sidefiles.matching import SideFile
from deepshift.data.sidefiles.stores import StoresFile
from deepshift.errors import UserError
from deepshift.settings import as_list, some
from deepshift.tables import names
from deepshift.tables.cells import constant, refuse_cells, within
from deepshift.tables.typed import input_column

ROLES = ("known", "past", "static")


@dataclass
class InputSources:
    """For each role, the columns by their names in the files; and the side files that hold some."""

    roles: dict[str, list[str]]
    dated: SideFile | None
    stores: StoresFile | None
    notes: list[str] = field(default_factory=list)

    @classmethod
    def of(
        cls,
        settings: DataSettings,
        columns: list[str],
        dated: SideFile | None,
        stores: StoresFile | None,
    ) -> "InputSources":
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
        beside = self._placed(lines, grid, settings) if self.dated else None
        found: dict[str, dict[str, Covariate]] = {role: {} for role in ROLES}
        for role in ROLES:
            for name in self.roles[role]:
                file = self._file(role, name)
                if isinstance(file, StoresFile):
                    found[role][name] = _from_stores(file, name, grid, settings)
                elif file and beside:
                    found[role][name] = _from_dated(file, name, beside, grid, settings, role)
                else:
                    found[role][name] = _from_sales(lines, name, grid, settings.kind, role)
        return found

    def _file(self, role: str, name: str) -> SideFile | None:
        file = self.stores if role == "static" else self.dated
        return file if file and name in file.cells else None

    def _placed(self, lines: Lines, grid: Grid, settings: DataSettings) -> "_Placed":
        assert self.dated
        file = self.dated
        with within(file.name):
            keys = file.key_columns(grid.keys)
            time = file.time_columns(settings.date_format, keys.values())
            zones = constant(settings.timezone or "", len(file.cells))
            stamps = file.stamps(time, settings.date_format)
            local = stamps.written.astype("M8[D]").astype("M8[m]")
            if len(np.unique(stamps.written)) > 1.5 * len(np.unique(local)):  # by the hour
                local = local_times(stamps, time[0], zones)
            times = trading_times(local, minutes_of(settings.day_start, "--data.day_start"))
            pairs = file.match(grid.keys, keys)
            dated = times.day != NO_DAY
            if len(np.unique(pairs["series"])) < len(grid.keys):  # else they are further stores
                file.require_matched(dated, pd.concat([grid.keys, lines.stores]), keys)
        pairs = pairs[dated[pairs["row"]]]
        row, series = pairs["row"].to_numpy(), pairs["series"].to_numpy()
        cells = Cells(row, series, times.day[row] - grid.first)
        if not ((cells.day >= 0) & (cells.day < grid.days)).any():
            raise UserError(f"{file.name} has no row for any store and date in the sales.")
        self._account([*time, *keys.values(), *store_candidates(list(file.cells))], file)
        if times.minute is None:
            return _Placed(cells, dated, cells.day, None)
        own = cells.where(in_shift(lines, grid, series, times.minute[row]))
        moment = local[row].view(np.int64)
        return _Placed(cells, dated, moment, own)

    def _account(self, placing: list[str], file: SideFile) -> None:
        """With none of the file's columns named, all are used. Otherwise the rest are listed."""
        named = [name for name in self.roles["known"] + self.roles["past"] if name in file.cells]
        others = file.others(placing + named)
        self.notes += file.notes
        if not named:
            self.roles["past"] += others
            self.notes.append(
                f"The columns of {file.name} are taken as known only afterwards. Name any that are "
                "known in advance with --data.known."
            )
        elif others:
            self.notes.append(f"Columns of {file.name} not used: {some(others, 20)}.")


@dataclass(frozen=True)
class _Placed:
    """Where the rows of the covariates file fall."""

    cells: Cells
    dated: np.ndarray  # [row]
    moment: np.ndarray  # [cell]: its day, or its minute if the file is by the hour
    own: Cells | None  # by the hour: the cells whose time is within their shift


def _from_sales(lines: Lines, name: str, grid: Grid, kind: str | None, role: str) -> Covariate:
    """Totals give each series its own value. From lines, a shift without any takes its day's."""
    own = (kind == "totals" and lines.minute is None) or (role == "static" and bool(grid.items))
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
    found = replace(found, values=found.values[spread])
    if own and grid.items:
        return _for_unsold(found, grid.store)
    if own or grid.items or "shift" not in grid.keys:
        return found
    shifts = on_grid(
        covariate, _by_shift(lines, grid, rows), len(grid.keys), grid.days, role == "known"
    )
    return narrowed(found, shifts)


def _for_unsold(covariate: Covariate, store: np.ndarray) -> Covariate:
    """An item without a row takes its store's value, or else its last: a gap would tell of a 0."""
    values = pd.DataFrame(covariate.values)
    stores = values.groupby(store)
    shared = not (stores.max() > stores.min()).any(axis=None)
    filled = stores.transform("first") if shared else values.ffill(axis="columns")
    return replace(covariate, values=filled.to_numpy(np.float32, copy=True))


def _by_shift(lines: Lines, grid: Grid, rows: np.ndarray) -> Cells:
    """The shift of each row. One without a sale, such as an hour's plan, goes by its time."""
    series, loose = grid.series[rows], rows[grid.series[rows] < 0]
    rows, series = rows[series >= 0], series[series >= 0]
    if lines.minute is not None:
        stores = pd.DataFrame({"store": grid.store}).reset_index(names="series")
        pairs = pd.DataFrame({"row": loose, "store": lines.store[loose]}).merge(stores)
        pairs = pairs[in_shift(lines, grid, pairs["series"].to_numpy(), lines.minute[pairs["row"]])]
        rows, series = np.append(rows, pairs["row"]), np.append(series, pairs["series"])
    return Cells(rows, series, lines.day[rows] - grid.first)


def _from_dated(
    file: SideFile,
    name: str,
    placed: _Placed,
    grid: Grid,
    settings: DataSettings,
    role: str,
) -> Covariate:
    cells, dated = placed.cells, placed.dated
    with within(file.name):
        covariate = _read(file, name, settings, dated)
        clash = cells.row[conflicting(covariate.values[cells.row], cells.series, placed.moment)]
        if placed.own:  # an hour comes twice when the clocks go back
            clash = (
                clash
                if len(np.unique(placed.moment[np.isin(cells.row, clash)])) > 1 + grid.days // 365
                else clash[:0]
            )
        refuse_cells(
            file.cells[name],
            np.isin(np.arange(len(dated)), clash),
            "conflicts with an earlier row for the same date. Give one row a date and store.",
        )
    shape = len(grid.keys), grid.days, role == "known"
    found = on_grid(covariate, cells, *shape)
    return narrowed(found, on_grid(covariate, placed.own, *shape)) if placed.own else found


def _from_stores(file: StoresFile, name: str, grid: Grid, settings: DataSettings) -> Covariate:
    rows = file.rows(grid.keys)
    with within(file.name):
        covariate = _read(file, name, settings, np.isin(np.arange(len(file.cells)), rows))
    return replace(covariate, values=np.append(covariate.values, np.float32("nan"))[rows])


def _read(file: SideFile, name: str, settings: DataSettings, rows: np.ndarray) -> Covariate:
    # The sales' decimal mark is only a hint here: this file may come from another program.
    decimal = file.decimal or settings.decimal
    column = input_column(file.cells[name], settings.is_coded(name), decimal, None, rows)
    return as_covariate(pd.Series(column))
