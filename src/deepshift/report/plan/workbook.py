"""plan.xlsx: the week, the rota, its cost and the prep list, ready to print."""

import io
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from xlsxwriter import Workbook

from deepshift.planning.plan import Plan
from deepshift.planning.rows import first_of_store
from deepshift.report.plan.grid import PAST, day_by_day
from deepshift.report.plan.words import currency
from deepshift.runs.files import atomic
from deepshift.tables.timestamps import DAY

MOST_ROWS = 5_000  # on a sheet, unless its first week has more
EXCEL_ROWS = 1_000_000
EPOCH = pd.Timestamp("1899-12-30")  # a spreadsheet's day 0
Column = tuple[str, pd.Series, str]  # its heading, its values, and their kind


def write_workbook(path: Path, plan: Plan, tables: Mapping[str, pd.DataFrame]) -> None:
    """tables: as published."""
    sign = currency(plan.reading).replace('"', "")
    money = f'"{sign}"' * bool(sign)
    small = int(plan.rows["forecast"].max() < 100)
    kinds: dict[str, tuple[str, int, float]] = {  # number format, decimals kept, width
        "text": ("@", 0, 0),
        "name": ("@", 0, 30),  # to be filled in by hand
        "date": ("ddd d mmm yyyy", 0, 17),
        "time": ("hh:mm", 10, 8),
        "sales": (money + "#,##0" + ".0" * small, small, 12),
        "cost": (money + "#,##0.00", 2, 13),
        "hours": ("#,##0.0", 1, 9),
        "count": ("#,##0", 0, 9),
        "share": ("0.0%", 3, 9),
    }
    # Left to write files, xlsxwriter hides a full disk's OSError and leaves its temporary ones.
    content = io.BytesIO()
    with Workbook(content, {"in_memory": True}) as book:
        for name, file, columns in _sheets(plan, tables):
            title = f"{name} (simulated)" if plan.reading.panel.simulated else name
            _add_sheet(book, name, title, file, columns, kinds)
    with atomic(path) as draft:
        draft.write_bytes(content.getbuffer())


def _sheets(
    plan: Plan, tables: Mapping[str, pd.DataFrame]
) -> Iterator[tuple[str, str, list[Column]]]:
    """Each sheet's name, the CSV file that has all of its rows, and its columns."""
    keys, stores = plan.reading.panel.keys, plan.reading.panel.store_keys

    def whose(table: pd.DataFrame) -> list[Column]:
        one = not plan.reading.series["store"].any()  # then the overall totals are its own
        own = stores.reindex(table["series"] * (not one))
        return [(key, own[key].fillna("All stores").set_axis(table.index), "text") for key in own]

    totals = day_by_day(plan).sort_values(["series", "end", "date"], ascending=[True, True, False])
    days = [*whose(totals), ("Period", totals["period"], "text"), ("Date", totals["date"], "date")]
    week = [*days, ("Occasion", totals["occasion"], "text")]
    if "shift" in keys and not plan.reading.panel.items:
        rows = plan.rows.assign(shift=keys["shift"].to_numpy()[plan.rows["series"]], period="day")
        store = first_of_store(plan.reading.series)
        rows["series"] = store[rows["series"]] if store.any() else -1
        shifts = rows.pivot(index=["series", "period", "date"], columns="shift", values="forecast")
        shifts = shifts.reindex(pd.MultiIndex.from_frame(totals[shifts.index.names]))
        week += [
            (name, shifts[name].set_axis(totals.index), "sales") for name in keys["shift"].unique()
        ]
    figures = {"forecast": "Forecast", "q10": "Likely from", "q90": "Likely to"} | PAST
    yield "Week", "totals", week + [(head, totals[name], "sales") for name, head in figures.items()]
    if plan.labour:
        rota = plan.labour.rota
        turns = [*whose(rota), ("Date", rota["date"], "date"), ("Role", rota["role"], "text")]
        turns += [(name.title(), rota[name] % DAY / DAY, "time") for name in ("start", "end")]
        turns += [(name.title(), rota[name], name) for name in ("hours", "cost")]
        yield "Rota", "rota", [*turns, ("Name", pd.Series("", rota.index), "name")]
    if plan.labour and plan.labour.paid:
        costs = [*days, ("Forecast", totals["forecast"], "sales")]
        costs += [(name.title(), totals[name], name) for name in ("hours", "cost")]
        shares = {"percent": "Of sales", "budget": "Budget"}
        costs += [(head, totals[name] / 100, "share") for name, head in shares.items()]
        yield "Costs", "costs", [*costs, ("Hours over", totals["over_hours"], "hours")]
    if (prep := tables.get("prep")) is not None:
        items = [*((key, prep[key], "text") for key in keys), ("Date", prep["date"], "date")]
        items += [("Make", prep["make"], "count"), ("Expected", prep["mean"], "hours")]
        yield "Prep", "prep", [*items, ("May sell out", prep["sell_out"], "share")]


def _add_sheet(
    book: Workbook,
    name: str,
    title: str,
    file: str,
    columns: list[Column],
    kinds: Mapping[str, Any],
) -> None:
    sheet = book.add_worksheet(name)
    dates = next(values for _, values, kind in columns if kind == "date")
    weeks = (dates - dates.min()).dt.days // 7
    fitting = (weeks.value_counts().sort_index().cumsum() <= MOST_ROWS).sum()
    shown = np.flatnonzero(weeks < max(fitting, 1))[:EXCEL_ROWS]
    period = next((values for head, values, _ in columns[::-1] if head == "Period"), None)
    bold = [False] * len(shown) if period is None else (period.iloc[shown] != "day").tolist()
    columns = [column for column in columns if dates.empty or column[1].notna().any()]
    for at, (head, values, kind) in enumerate(columns):
        pattern, decimals, width = kinds[kind]
        style = {
            "num_format": pattern,
            "align": "left" if kind in ("text", "name", "date") else "right",
        }
        styles = [book.add_format(style | {"bottom": 7, "bold": bool(total)}) for total in (0, 1)]
        heading = book.add_format(
            {"align": style["align"], "bold": True, "bottom": 1, "bg_color": "#E6EEF1"}
        )
        sheet.write_string(0, at, head, heading)
        values = values.iloc[shown]
        if pattern == "@":
            cells, write = values.fillna("").tolist(), sheet.write_string
            width = width or min(max(map(len, cells), default=0), 40) + 2
        else:
            values = (values - EPOCH).dt.days if kind == "date" else values.round(decimals)
            cells, write = values.astype(object).fillna("").tolist(), sheet.write_number
        for row, (cell, total) in enumerate(zip(cells, bold, strict=True), 1):
            (write if cell != "" else sheet.write_blank)(row, at, cell, styles[total])
        sheet.set_column(at, at, max(width, min(len(head), 40) + 3))
    if len(shown) < len(dates):
        sheet.write_string(len(shown) + 2, 0, f"The later days are in {file}.csv.")
    sheet.freeze_panes(1, 0)
    sheet.autofilter(0, 0, len(shown), len(columns) - 1)
    sheet.repeat_rows(0)
    sheet.fit_to_pages(1, 0)
    sheet.set_header(f"&L{title}&RPage &P of &N")
    if len(columns) > 8:
        sheet.set_landscape()
