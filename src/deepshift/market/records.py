"""A file's rows as records of an offer, and those summed by week.

Records have the columns `date`, `units`, `price` and perhaps `cost`. The user's own columns are
named by their part, as `offer:store` or `known:deal`, so that no name can clash.
"""

from contextlib import suppress
from typing import get_args

import numpy as np
import pandas as pd

from deepshift.errors import UserError
from deepshift.market.columns import ROLES, ROWS
from deepshift.market.settings import MarketSettings, Weekday
from deepshift.settings import as_list
from deepshift.tables.cells import label_key, labels, refuse_cells
from deepshift.tables.numbers import parse_numbers
from deepshift.tables.timestamps import parse_dates
from deepshift.tables.typed import input_column

WEEKDAYS: tuple[Weekday, ...] = get_args(Weekday)
MOST_LEVELS = 8  # of a categorical promotion


def having(records: pd.DataFrame, *roles: str) -> list[str]:
    return [name for name in records if name.partition(":")[0] in roles]


def user_name(column: str) -> str:
    return column.partition(":")[2]


def to_records(
    table: pd.DataFrame, settings: MarketSettings, hint: str | None = None
) -> pd.DataFrame:
    """Records of those columns that the table has. The index keeps the file's row numbers.

    `hint` is the decimal mark that the file suggests.
    """
    records = pd.DataFrame(index=table.index)
    for name in as_list(settings.series):
        if name in table:
            records[f"offer:{name}"] = labels(table[name]).astype(object)
            unnamed = (records[f"offer:{name}"] == "").to_numpy()
            refuse_cells(table[name], unnamed, "names no offer. Fill it in or delete the row.")
    if settings.time in table:
        records["date"] = parse_dates(table[settings.time], settings.date_format).astype("M8[s]")
        undated = records["date"].isna().to_numpy()
        refuse_cells(table[settings.time], undated, "is not a date. Fill it in or delete the row.")
    for part, name in {"units": settings.value, "price": settings.price}.items():
        if name in table:
            records[part] = parse_numbers(table[name], settings.decimal, hint)
    if settings.value == ROWS:
        records["units"] = 1.0
    if "price" in records:
        records["price"] = records["price"].where(records["price"] > 0)  # a gift shows no price
    if settings.cost in table:
        records["cost"] = parse_numbers(table[settings.cost], settings.decimal, hint)
    elif settings.margin in table:
        margin = parse_numbers(table[settings.margin], settings.decimal, hint)
        records["cost"] = records["price"] * (1 - margin / 100)
    codes = as_list(settings.categorical)
    for role in ROLES:
        for name in as_list(getattr(settings, role)):
            if name in table:
                column = _covariate(table[name], name in codes, settings.decimal, hint)
                records[f"{role}:{name}"] = _blank_as_none(column) if role == "known" else column
    return records


def spare_records(table: pd.DataFrame, names: list[str], decimal: str | None) -> pd.DataFrame:
    """Columns that have no part, read as known ones would be. Those that cannot be are left out."""
    records = pd.DataFrame(index=table.index)
    for name in names:
        with suppress(UserError):
            records[f"spare:{name}"] = _blank_as_none(_covariate(table[name], False, decimal))
    return records


def as_numbers(values: pd.Series) -> list[np.ndarray]:
    """A known column as one or more columns of numbers, all of about one size."""
    if values.dtype.kind == "f":
        return [(values / (2 * values.std() or 1)).to_numpy()]
    others = values.value_counts().index[1:MOST_LEVELS]
    return [(values == level).to_numpy(float) for level in others]


def week_of(dates: pd.Series, start: Weekday | None) -> pd.Series:
    """The first day of each date's week."""
    into_week = (dates.dt.weekday - WEEKDAYS.index(start or "monday")) % 7
    return (dates.dt.normalize() - pd.to_timedelta(into_week, unit="D")).astype("M8[s]")


def by_week(records: pd.DataFrame, settings: MarketSettings) -> pd.DataFrame:
    """A row for each offer and week: units summed, numbers averaged, and the latest text."""
    keys = [*having(records, "offer"), "date"]
    # A listed price is known before the week, so that week's sales must not weigh it.
    weight = records["units"].clip(lower=1e-9) if settings.kind == "lines" else 1.0
    weight = records["price"].notna() * weight
    rows = records.assign(price=records["price"] * weight, weight=weight.fillna(0))
    rows = rows.sort_values("date", kind="stable")
    groups = rows.assign(date=week_of(rows["date"], settings.week_start)).groupby(keys)
    summed = ["units", "price", "weight"]
    others = rows.drop(columns=keys + summed)
    numbers, texts = (
        list(others.select_dtypes("number")),
        list(others.select_dtypes(exclude="number")),
    )
    weekly = groups[summed].sum(min_count=1).join([groups[numbers].mean(), groups[texts].last()])
    weekly["price"] = (weekly["price"] / weekly.pop("weight")).round(10)
    weekly["units"] = weekly["units"].clip(lower=0)  # more returns than sales is no demand
    return weekly.reset_index()


def spelled_like(records: pd.DataFrame, earlier: pd.DataFrame) -> pd.DataFrame:
    """`records` with names that differ only in letter case or spacing spelled as in `earlier`."""
    respelled = {}
    for name in records.select_dtypes(["object", "string"]):
        if name in earlier and earlier[name].dtype.kind == "O":
            known = {label_key(label): label for label in earlier[name].dropna().unique()}
            found = records[name].dropna().unique()
            respelled[name] = records[name].map({x: known.get(label_key(x), x) for x in found})
    return records.assign(**respelled)


def _covariate(
    column: pd.Series, coded: bool, decimal: str | None, hint: str | None = None
) -> pd.Series:
    """Numbers, 1 and 0 for yes and no, or else names."""
    values = pd.Series(input_column(column, coded, decimal, hint), column.index)
    return values if values.dtype.kind == "f" else values.astype(object)


def _blank_as_none(column: pd.Series) -> pd.Series:
    """People mark or name the weeks with a promotion, and leave the others blank."""
    if column.dtype.kind != "f":
        return column.fillna("none")
    return column.fillna(0) if set(column.dropna()) == {1} else column
