"""The files behind a market: its sales, a plan of prices, page views, and sales added later."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from deepshift.data.infer.times import find_time
from deepshift.errors import UserError
from deepshift.market.columns import ROWS, used_columns
from deepshift.market.records import having, spelled_like, to_records, week_of
from deepshift.market.sales import WEEK, Sales, read_sales, with_plan
from deepshift.market.settings import MarketSettings
from deepshift.settings import as_list, paths_of
from deepshift.tables import names
from deepshift.tables.cells import is_blank, refuse_cells, within
from deepshift.tables.reader import open_tables, read_typed
from deepshift.tables.settings import FileSettings
from deepshift.tables.table import Table

Source: TypeAlias = str | Path | list[str] | pd.DataFrame
VIEWS = [r"(page |product )?(views?|visits|impressions|clicks|sessions|hits)( count)?|count"]


def load_sales(source: Source, settings: MarketSettings) -> Sales:
    return read_sales(open_tables(*_file(source, settings)), settings)


def add_plan(sales: Sales, source: Source) -> Sales:
    with _opened(source, sales) as (table, sales):
        return _planned(sales, table)


def add_later(sales: Sales, source: Source) -> Sales:
    """Add a plan, or sales, of which the weeks after those already known count."""
    tables = open_tables(*_file(source, sales.settings))
    if all(_is_plan(table, sales.settings) for table in tables):
        return add_plan(sales, source)
    newer = read_sales(tables, sales.settings, first=False)
    first = newer.weekly["date"].min()
    if first > sales.last_week + WEEK or newer.last_week < sales.last_week:
        raise UserError(
            f"The run's sales end in the week of {sales.last_week:%F}, and these run from "
            f"{first:%F} to the week of {newer.last_week:%F}. Give the weeks that follow the run's."
        )
    added = spelled_like(newer.weekly[newer.weekly["date"] > sales.last_week], sales.weekly)
    return replace(
        newer,
        weekly=pd.concat([sales.weekly, added], ignore_index=True),
        plan=None if newer.plan is None else spelled_like(newer.plan, sales.weekly),
        views=sales.views,
    )


def add_views(sales: Sales, source: Source) -> Sales:
    """Add views by week. A row is one view, unless a column such as `views` counts them."""
    settings = sales.settings
    with _opened(source, sales, sheet=None) as (table, sales):
        series = [name for name in as_list(settings.series) if name in table]
        if not series:
            wanted = ", ".join(as_list(settings.series))
            raise UserError(f"views need at least one of the offer's columns: {wanted}.")
        time = find_time(table.head(1000), settings.date_format, series)[0]
        count = [*names.best_named(table, VIEWS), ROWS][0]
        parts = MarketSettings(
            time=time, value=count, series=series, date_format=settings.date_format
        )
        records = spelled_like(to_records(table, parts), sales.weekly)
        keys = having(records, "offer")
        if records[keys].drop_duplicates().merge(sales.weekly[keys].drop_duplicates()).empty:
            raise UserError(f"no row has a {' and '.join(series)} that occurs in the sales.")
    records["date"] = week_of(records["date"], settings.week_start)
    views = records.groupby([*keys, "date"])["units"].sum().rename("views").reset_index()
    return replace(sales, views=views)


def _file(source: Source, settings: FileSettings) -> tuple[FileSettings, pd.DataFrame | None]:
    if isinstance(source, pd.DataFrame):
        return settings, source
    return replace(settings, path=list(map(str, paths_of(source)))), None


@contextmanager
def _opened(source: Source, sales: Sales, **changes: Any) -> Iterator[tuple[pd.DataFrame, Sales]]:
    """A side file's cells, with its columns spelled as in the sales, and those with its notes.

    A complaint raised inside the block names the file.
    """
    typed = read_typed(*_file(source, replace(sales.settings, **changes)))
    own = {names.match_column(n, list(typed.cells)): n for n in used_columns(sales.settings)}
    with within(typed.name):
        yield typed.cells.rename(columns=own), replace(sales, notes=sales.notes + typed.notes)


def _is_plan(table: Table, settings: MarketSettings) -> bool:
    """Whether it has no units; or, if a line is a unit, no more than one date."""
    name = names.match_column(
        settings.time if settings.value == ROWS else settings.value, table.names
    )
    if name is None:
        return True
    cells = table[name]
    return cells.nunique() == 1 if settings.value == ROWS else bool(is_blank(cells).all())


def _planned(sales: Sales, table: pd.DataFrame) -> Sales:
    settings = sales.settings
    for name in [*as_list(settings.series), settings.price]:
        names.find_column(name, list(table))
    records = to_records(table, replace(settings, value=None, past=None, margin=None))
    unpriced = records["price"].isna().to_numpy()
    refuse_cells(table[settings.price], unpriced, "is not a price above 0. Correct it.")
    for name in having(records, "known", "static"):
        numeric = sales.weekly[name].dtype.kind == "f"
        if numeric and records[name].dtype.kind != "f":
            raise UserError(
                f'column "{name.partition(":")[2]}" must hold numbers, as in the sales.'
            )
    notes = [
        f'The plan has no "{name}", so each offer keeps its last value.'
        for name in as_list(settings.known)
        if name not in table
    ]
    if unused := [name for name in table if name not in used_columns(settings)]:
        notes.append(f"Not used in the plan: {', '.join(unused)}.")
    return with_plan(replace(sales, notes=sales.notes + notes), spelled_like(records, sales.weekly))
