"""Covariates: from columns of cells to arrays by series and day."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from deepshift.data.days.panel import Covariate
from deepshift.data.settings import DataSettings
from deepshift.settings import as_list
from deepshift.tables import names
from deepshift.tables.cells import NO, YES, is_blank, labels, matching, one_of
from deepshift.tables.numbers import numeric_share, parse_numbers

FURTHEST = 2 * 366  # days past the last sale for which plans are kept


@dataclass(frozen=True)
class Cells:
    """Where some rows of a table fall in a panel."""

    row: np.ndarray
    series: np.ndarray
    day: np.ndarray


def typed_covariate(
    column: pd.Series, settings: DataSettings, hint: str | None, rows: np.ndarray
) -> np.ndarray | pd.Categorical:
    """Floats, with yes and no as 1 and 0, or else categories. Only `rows` are looked at."""
    blank = (
        is_blank(column) & ~matching(column, "none")
        if column.dtype.kind == "O"
        else is_blank(column)
    )
    kinds = pd.Series(column[rows & ~blank].unique()).astype(object)
    coded = names.match_column(column.name, [str(name) for name in as_list(settings.categorical)])
    share = numeric_share(kinds[~is_blank(kinds)])
    # A few words among many numbers are mistakes; codes such as 0, a and b are categories.
    if not coded and (share == 1 or (share > 0.5 and len(kinds) > 4) or kinds.empty):
        return parse_numbers(column, settings.decimal, hint, rows)
    if not coded and matching(kinds, one_of(YES + NO)).all():
        return np.where(blank, np.nan, matching(column, one_of(YES)))
    found = labels(column)
    found[blank | ~rows] = np.nan
    return found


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


def conflicting(values: np.ndarray, *keys: np.ndarray) -> np.ndarray:
    """Which values differ from the first one that has the same keys."""
    first = pd.Series(values).groupby(list(keys)).transform("first").to_numpy()
    return ~np.isnan(values) & (values != first)
