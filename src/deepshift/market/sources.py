"""The files behind a market: its sales, a plan of prices, page views, and sales added later."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from deepshift.data.till.columns import find_time
from deepshift.errors import UserError
from deepshift.market.columns import ROWS, used_columns
from deepshift.market.records import having, spelled_like, to_records, week_of
from deepshift.market.sales import WEEK, Sales, read_sales, with_plan
from deepshift.market.settings import MarketSettings
from deepshift.settings import as_list, paths_of
from deepshift.tables import names
from deepshift.tables.cells import refuse_cells, within
from deepshift.tables.reader import read_typed
from deepshift.tables.settings import FileSettings
from deepshift.tables.table import frame_table

Source: TypeAlias = str | Path | list[str] | pd.DataFrame
VIEWS = [r"(page |product )?(views?|visits|impressions|clicks|sessions|hits)( count)?|count"]


def load_sales(source: Source, settings: MarketSettings) -> Sales:
    with _opened(source, settings) as table:
        return read_sales(table, settings)


def add_plan(sales: Sales, source: Source) -> Sales:
    with _opened(source, sales.settings) as table:
        return _planned(sales, _renamed(table, sales.settings))


def add_later(sales: Sales, source: Source) -> Sales:
    """Add a plan, or sales, of which the weeks after those already known count."""
    with _opened(source, sales.settings) as table:
        table = _renamed(table, sales.settings)
        if _is_plan(table, sales.settings):
            return _planned(sales, table)
        newer = read_sales(table, replace(sales.settings, ignore=None), search=False)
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
    with _opened(source, replace(settings, sheet=None)) as table:
        table = _renamed(table, settings)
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


@contextmanager
def _opened(source: Source, settings: MarketSettings) -> Iterator[pd.DataFrame]:
    """The source's cells. A complaint raised inside the block names the file."""
    if isinstance(source, pd.DataFrame):
        table = frame_table(source)
        name, cells = table.name, table.read(table.names)
    else:
        cells = read_typed(
            FileSettings(source, settings.decimal, settings.sheet, settings.encoding)
        ).cells  # type: ignore[arg-type]
        name = ", ".join(path.name for path in paths_of(source))
    with within(name):
        yield cells


def _renamed(table: pd.DataFrame, settings: MarketSettings) -> pd.DataFrame:
    """`table` with its columns spelled as in the sales."""
    columns = list(table)
    return table.rename(columns={names.match_column(n, columns): n for n in used_columns(settings)})


def _is_plan(table: pd.DataFrame, settings: MarketSettings) -> bool:
    if settings.value == ROWS:
        return settings.time not in table or table[settings.time].nunique() == 1
    return settings.value not in table or bool(table[settings.value].isna().all())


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
    return with_plan(replace(sales, notes=sales.notes + notes), spelled_like(records, sales.weekly))
