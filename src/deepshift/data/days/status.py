"""Which days were open, closed or missing."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from deepshift.data.apply.ledger import Reason, set_aside
from deepshift.data.apply.lines import Lines
from deepshift.data.days.activity import conditions
from deepshift.data.days.closures import runs, usually_closed
from deepshift.data.days.grid import Grid, add_up, stated_status
from deepshift.data.days.hours import cut_short
from deepshift.data.days.items import by_store, group_numbers
from deepshift.data.days.panel import Panel, Status


class Cut(NamedTuple):
    """A shift of which the export has only a part."""

    series: int
    date: pd.Timestamp
    edge: str  # first or last
    minute: int


def sales_and_status(
    lines: Lines, grid: Grid, kind: str, countries: list[str | None], declared: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray, list[Cut]]:
    """Sales and status by [series, day], and the shifts that the export cuts short."""
    sales, traded = add_up(lines, grid, kind)
    said = np.zeros(sales.shape, np.int8) if declared is None else declared[:, : grid.days]
    if lines.status is None:
        closed = usually_closed(traded, pd.date_range(grid.start, periods=grid.days), countries)
    else:
        closed = stated_status(lines, grid)
    closed = (closed & (said != Status.OPEN)) | (said == Status.CLOSED)

    cuts = _cuts(lines, grid, traded & (said == Status.MISSING))
    cut = np.zeros(sales.shape, bool)
    for own in cuts:
        cut[own.series, (own.date - grid.start).days] = True
    for cells, reason in (
        (said == Status.CLOSED, Reason.CLOSED),
        (cut, Reason.CUT_SHORT),
        (~traded, Reason.NO_SALE),
    ):
        if cells.any():
            rows = lines.used
            rows[rows] = cells[grid.series[rows], lines.day[rows] - grid.first]
            set_aside(lines.reason, rows, reason)
            sales[cells] = np.nan

    status = np.full(sales.shape, Status.OPEN, np.int8)
    status[np.isnan(sales)] = Status.MISSING
    status[np.isnan(sales) & closed] = Status.CLOSED
    return sales, status, cuts


def series_table(panel: Panel, grid: Grid) -> pd.DataFrame:
    """For each series, its store's number, last sale and condition, and its shift's bounds."""
    sold = by_store(panel.sales > 0, grid.store)
    silent = np.where(sold.any(axis=1), sold[:, ::-1].argmax(axis=1), np.nan)  # days since a sale
    return pd.DataFrame(
        {
            "store": pd.factorize(grid.store)[0],
            **grid.bounds,
            "last_sale": panel.date(panel.days - 1) - pd.to_timedelta(silent, "D"),
            "condition": conditions(panel),
        }
    )


def gaps_in(panel: Panel, grid: Grid) -> pd.DataFrame:
    """Runs of days on which nothing is known of a store, between days on which something is."""
    firsts = np.unique(grid.store, return_index=True)[1]
    gaps = runs(~by_store(panel.status != Status.MISSING, grid.store)[firsts])
    gaps = gaps[(gaps["first"] > 0) & (gaps["last"] < panel.days - 1)]
    dates = panel.dates()
    return pd.DataFrame(
        {
            "series": firsts[gaps["row"]],
            "first": dates[gaps["first"]],
            "last": dates[gaps["last"]],
            "days": (gaps["last"] - gaps["first"] + 1).to_numpy(),
        }
    )


def _cuts(lines: Lines, grid: Grid, possible: np.ndarray) -> list[Cut]:
    found = []
    if lines.minute is not None:
        sales = grid.sales(lines)
        whole = group_numbers(grid.keys.drop(columns=list(grid.items)))  # items are cut together
        sales["series"] = whole.astype(np.int32)[sales["series"]]
        outside = lines.day[(lines.reason == Reason.OUTSIDE) & (lines.amount > 0)] - grid.first
        for edge, day, continues in (
            ("first", 0, outside < 0),
            ("last", grid.days - 1, outside > 0),
        ):
            if not continues.any():
                series, minute = cut_short(sales, day, last=edge == "last")
                series = np.flatnonzero(np.isin(whole, series) & possible[:, day])
                date = grid.start + pd.Timedelta(days=day)
                found += [Cut(int(own), date, edge, minute) for own in series]
    return found
