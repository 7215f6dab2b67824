"""Covariates: from columns of cells to arrays by series and day."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from deepshift.data.apply.lines import Lines
from deepshift.data.days.grid import Grid
from deepshift.data.days.panel import Covariate
from deepshift.tables.cells import labels

FURTHEST = 2 * 366  # days past the last sale for which plans are kept


@dataclass(frozen=True)
class Cells:
    """Where some rows of a table fall in a panel."""

    row: np.ndarray
    series: np.ndarray
    day: np.ndarray

    def where(self, kept: np.ndarray) -> "Cells":
        return Cells(self.row[kept], self.series[kept], self.day[kept])


def in_shift(lines: Lines, grid: Grid, series: np.ndarray, minute: np.ndarray) -> np.ndarray:
    """Whether each time is within its series' shift: as defined, or as the till's sales show it."""
    start, end = grid.bounds["start"].to_numpy(), grid.bounds["end"].to_numpy()
    if lines.service is not None and lines.minute is not None:
        hours = pd.Series(lines.minute[lines.used] // 60).groupby(grid.series[lines.used])
        start, end = (
            60 * hours.quantile(q, "nearest").reindex(range(len(start))).to_numpy()
            for q in (0.02, 0.98)
        )
        end = end + 60
    return ~((minute < start[series]) | (minute >= end[series]))


def as_covariate(column: pd.Series) -> Covariate:
    """One value a row. Labels are in their natural order, whatever the order of the rows."""
    if column.dtype.kind == "f":
        return Covariate(column.to_numpy(np.float32))
    found = labels(column)
    found = found.set_categories([label for label in found.categories if label])
    return Covariate(
        np.where(found.codes < 0, np.nan, found.codes).astype(np.float32), tuple(found.categories)
    )


def on_grid(covariate: Covariate, cells: Cells, series: int, days: int, ahead: bool) -> Covariate:
    """[series, day], past `days` only if `ahead`. A cell takes the mean, or the last label."""
    values = covariate.values[cells.row]
    keep = ~np.isnan(values) & (cells.day >= 0) & (cells.day < days + FURTHEST * ahead)
    width = max(days, cells.day.max(initial=0, where=keep) + 1)
    cell, values = cells.series[keep].astype(np.int64) * width + cells.day[keep], values[keep]
    grid = np.full(series * width, np.nan, np.float32)
    if covariate.labels is None:
        counts = np.bincount(cell, minlength=len(grid))
        np.divide(
            np.bincount(cell, values, len(grid)),
            counts,
            out=grid,
            where=counts > 0,
            casting="unsafe",
        )
    else:
        grid[cell] = values
    return Covariate(grid.reshape(series, width), covariate.labels)


def narrowed(whole: Covariate, own: Covariate) -> Covariate:
    """The `whole` day's values, replaced by a shift's `own` wherever it has one."""
    values, width = whole.values.copy(), own.values.shape[1]
    np.copyto(values[:, :width], own.values, where=~np.isnan(own.values))
    return replace(whole, values=values)


def conflicting(values: np.ndarray, *keys: np.ndarray) -> np.ndarray:
    """Which values differ from the first one that has the same keys."""
    first = pd.Series(values).groupby(list(keys)).transform("first").to_numpy()
    return ~np.isnan(values) & (values != first)
