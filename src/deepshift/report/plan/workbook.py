"""plan.xlsx: the week, the rota, its cost and the prep list, ready to print."""

import io
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from xlsxwriter import Workbook
from xlsxwriter.worksheet import Worksheet

from deepshift.planning.plan import Plan
from deepshift.planning.rows import first_of_store
from deepshift.report.plan.grid import OVERALL, PAST, day_by_day
from deepshift.report.plan.words import currency
from deepshift.runs.files import atomic
from deepshift.tables.timestamps import DAY

MOST_ROWS = 5_000  # on a sheet, unless its first week has more
EXCEL_ROWS = 1_000_000  # a little under the most that a sheet can hold
EPOCH = pd.Timestamp("1899-12-30")  # a spreadsheet's day 0
SMALL_SALES = 100  # if all forecasts are below this, sales are shown with a decimal
WIDEST_TEXT = 40  # characters for which a column is widened
PORTRAIT_COLUMNS = 8  # a sheet with more is printed in landscape
THIN_LINE, HAIRLINE = 1, 7  # xlsxwriter's codes for borders


class Column(NamedTuple):
    heading: str
    values: pd.Series
    kind: str  # a key of `_cell_formats`


class CellFormat(NamedTuple):
    pattern: str  # the spreadsheet's number format; "@" is text
    decimals: int  # that are stored
    width: float  # 0 to fit the text


class Sheet(NamedTuple):
    name: str
    file: str  # the CSV file that has all of its rows, without the suffix
    columns: list[Column]


def write_workbook(path: Path, plan: Plan, tables: Mapping[str, pd.DataFrame]) -> None:
    """Write the plan's sheets to `path`. tables: those of `Plan.tables`."""
    formats = _cell_formats(plan)
    # Left to write files, xlsxwriter hides a full disk's OSError and leaves its temporary ones.
    content = io.BytesIO()
    with Workbook(content, {"in_memory": True}) as book:
        for sheet in _sheets(plan, tables):
            title = f"{sheet.name} (simulated)" if plan.reading.panel.simulated else sheet.name
            _add_sheet(book, sheet, title, formats)
    with atomic(path) as draft:
        draft.write_bytes(content.getbuffer())


def _cell_formats(plan: Plan) -> dict[str, CellFormat]:
    """Return the format of each kind of column."""
    sign = currency(plan.reading).replace('"', "")
    money = f'"{sign}"' if sign else ""
    decimals = int(plan.rows["forecast"].max() < SMALL_SALES)
    return {
        "text": CellFormat("@", 0, 0),
        "name": CellFormat("@", 0, 30),  # to be filled in by hand
        "date": CellFormat("ddd d mmm yyyy", 0, 17),
        "time": CellFormat("hh:mm", 10, 8),
        "sales": CellFormat(money + ("#,##0.0" if decimals else "#,##0"), decimals, 12),
        "cost": CellFormat(money + "#,##0.00", 2, 13),
        "hours": CellFormat("#,##0.0", 1, 9),
        "count": CellFormat("#,##0", 0, 9),
        "share": CellFormat("0.0%", 3, 9),
    }


def _sheets(plan: Plan, tables: Mapping[str, pd.DataFrame]) -> Iterator[Sheet]:
    totals = day_by_day(plan).sort_values(["series", "end", "date"], ascending=[True, True, False])
    periods = [
        *_store_columns(plan, totals),
        Column("Period", totals["period"], "text"),
        Column("Date", totals["date"], "date"),
    ]
    yield Sheet("Week", "totals", periods + _week_columns(plan, totals))
    if plan.labour:
        yield Sheet("Rota", "rota", _rota_columns(plan, plan.labour.rota))
    if plan.labour and plan.labour.paid:
        yield Sheet("Costs", "costs", periods + _cost_columns(totals))
    if "prep" in tables:
        yield Sheet("Prep", "prep", _prep_columns(plan, tables["prep"]))


def _store_columns(plan: Plan, table: pd.DataFrame) -> list[Column]:
    """Return the columns that name each row's store. The overall totals are a single store's."""
    several = plan.reading.series["store"].any()
    keys = plan.reading.panel.store_keys.reindex(table["series"] if several else [0] * len(table))
    keys = keys.set_axis(table.index)
    return [Column(key, keys[key].fillna("All stores"), "text") for key in keys]


def _week_columns(plan: Plan, totals: pd.DataFrame) -> list[Column]:
    figures = {"forecast": "Forecast", "q10": "Likely from", "q90": "Likely to"} | PAST
    return [
        Column("Occasion", totals["occasion"], "text"),
        *_shift_columns(plan, totals),
        *(Column(heading, totals[name], "sales") for name, heading in figures.items()),
    ]


def _shift_columns(plan: Plan, totals: pd.DataFrame) -> list[Column]:
    """Return a column of forecasts for each shift, filled in on the rows of a store's day."""
    keys = plan.reading.panel.keys
    if "shift" not in keys or plan.reading.panel.items:
        return []
    rows = plan.rows.assign(shift=keys["shift"].to_numpy()[plan.rows["series"]], period="day")
    store = first_of_store(plan.reading.series)
    rows["series"] = store[rows["series"]] if store.any() else OVERALL
    shifts = rows.pivot(index=["series", "period", "date"], columns="shift", values="forecast")
    shifts = shifts.reindex(pd.MultiIndex.from_frame(totals[shifts.index.names]))
    shifts = shifts.set_axis(totals.index)
    return [Column(name, shifts[name], "sales") for name in keys["shift"].unique()]


def _rota_columns(plan: Plan, rota: pd.DataFrame) -> list[Column]:
    return [
        *_store_columns(plan, rota),
        Column("Date", rota["date"], "date"),
        Column("Role", rota["role"], "text"),
        Column("Start", rota["start"] % DAY / DAY, "time"),
        Column("End", rota["end"] % DAY / DAY, "time"),
        Column("Hours", rota["hours"], "hours"),
        Column("Cost", rota["cost"], "cost"),
        Column("Name", pd.Series("", rota.index), "name"),
    ]


def _cost_columns(totals: pd.DataFrame) -> list[Column]:
    return [
        Column("Forecast", totals["forecast"], "sales"),
        Column("Hours", totals["hours"], "hours"),
        Column("Cost", totals["cost"], "cost"),
        Column("Of sales", totals["percent"] / 100, "share"),
        Column("Budget", totals["budget"] / 100, "share"),
        Column("Hours over", totals["over_hours"], "hours"),
    ]


def _prep_columns(plan: Plan, prep: pd.DataFrame) -> list[Column]:
    return [
        *(Column(key, prep[key], "text") for key in plan.reading.panel.keys),
        Column("Date", prep["date"], "date"),
        Column("Make", prep["make"], "count"),
        Column("Expected", prep["mean"], "hours"),  # for its one decimal
        Column("May sell out", prep["sell_out"], "share"),
    ]


def _add_sheet(book: Workbook, sheet: Sheet, title: str, formats: dict[str, CellFormat]) -> None:
    """Write the sheet without its empty columns, and set it up for printing under `title`."""
    worksheet = book.add_worksheet(sheet.name)
    dates = next(column.values for column in sheet.columns if column.kind == "date")
    shown = _rows_that_fit(dates)
    periods = [column.values for column in sheet.columns if column.heading == "Period"]
    bold = (periods[-1].iloc[shown] != "day").tolist() if periods else [False] * len(shown)
    columns = [column for column in sheet.columns if dates.empty or column.values.notna().any()]
    for at, column in enumerate(columns):
        part = column._replace(values=column.values.iloc[shown])
        _write_column(book, worksheet, at, part, formats[column.kind], bold)
    if len(shown) < len(dates):
        worksheet.write_string(len(shown) + 2, 0, f"The later days are in {sheet.file}.csv.")
    worksheet.freeze_panes(1, 0)
    worksheet.autofilter(0, 0, len(shown), len(columns) - 1)
    worksheet.repeat_rows(0)
    worksheet.fit_to_pages(1, 0)
    worksheet.set_header(f"&L{title}&RPage &P of &N")
    if len(columns) > PORTRAIT_COLUMNS:
        worksheet.set_landscape()


def _rows_that_fit(dates: pd.Series) -> np.ndarray:
    """Return the positions of the rows in as many whole weeks as fit, and at least the first."""
    weeks = (dates - dates.min()).dt.days // 7
    fitting = (weeks.value_counts().sort_index().cumsum() <= MOST_ROWS).sum()
    return np.flatnonzero(weeks < max(fitting, 1))[:EXCEL_ROWS]


def _write_column(
    book: Workbook,
    worksheet: Worksheet,
    at: int,
    column: Column,
    cell_format: CellFormat,
    bold: list[bool],
) -> None:
    """Write the heading and the values into column number `at`. bold: for each row."""
    (heading, values, kind), (pattern, decimals, width) = column, cell_format
    align = "left" if kind in ("text", "name", "date") else "right"
    heading_style = {"align": align, "bold": True, "bottom": THIN_LINE, "bg_color": "#E6EEF1"}
    worksheet.write_string(0, at, heading, book.add_format(heading_style))
    style = {"num_format": pattern, "align": align, "bottom": HAIRLINE}
    styles = {is_bold: book.add_format(style | {"bold": is_bold}) for is_bold in (False, True)}
    if pattern == "@":
        cells, write = values.fillna("").tolist(), worksheet.write_string
        width = width or min(max(map(len, cells), default=0), WIDEST_TEXT) + 2
    else:
        values = (values - EPOCH).dt.days if kind == "date" else values.round(decimals)
        cells, write = values.astype(object).fillna("").tolist(), worksheet.write_number
    for row, (cell, is_bold) in enumerate(zip(cells, bold, strict=True), 1):
        (write if cell != "" else worksheet.write_blank)(row, at, cell, styles[is_bold])
    worksheet.set_column(at, at, max(width, min(len(heading), WIDEST_TEXT) + 3))
