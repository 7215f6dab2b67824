"""Making a table long, so that each row has one date and one amount."""

from dataclasses import replace

import numpy as np
import pandas as pd

from deepshift.data import headers, vocabulary
from deepshift.data.settings import DataSettings
from deepshift.settings import some
from deepshift.tables import names
from deepshift.tables.cells import is_blank, within
from deepshift.tables.dates import day_columns
from deepshift.tables.reshape import SERIES, melted, with_blocks_stacked, with_days_as_rows
from deepshift.tables.table import Table
from deepshift.tables.typed import is_numeric

MELTED_VALUES = ("sales", "takings", "covers", "guests")  # names for the cells of `wide` columns
AREA = "area"  # what columns side by side are, where another column names the store
MOST_KEYS, MOST_FIGURES = 4, 100  # of a report with a row for each figure; more make a ledger
FEW_FIGURES = 12
EVERY_ROW = 0.9  # the share of such a report's days that must have each figure


def by_date(table: Table, settings: DataSettings) -> Table:
    """With its days as rows. Rows such as Net sales and Tax, which do not add up, are columns."""
    with within(table.name):
        long = table.once("by date", lambda: with_days_as_rows(with_blocks_stacked(table)))
        keys = (names.present_columns(own, [SERIES]) for own in (settings.series, settings.item))
        named = settings.wide is None and names.match_column(settings.value, long.names)
        if (settings.wide is None and any(keys)) or (named and SERIES not in long.names):
            return long
        wide = long.once("figures", lambda: _with_figures_as_columns(long, table))
        return long if named and not names.match_column(settings.value, wide.names) else wide


def with_series_as_rows(table: Table, settings: DataSettings) -> Table:
    """With a row for each cell of the `wide` columns. Their headers go in a new column."""
    columns = names.present_columns(settings.wide, table.names)
    roles = (settings.time, settings.series, settings.known, settings.past, settings.static)
    named = {name for role in roles for name in names.present_columns(role, table.names)}
    key = ("wide", tuple(columns), frozenset(named))
    return table.once(key, lambda: _melted(table, columns, named)) if columns else table


def _melted(table: Table, columns: list[str], named: set[str]) -> Table:
    stores, kind = headers.store_candidates(table.names), headers.kind_of_columns(columns)
    rest = sorted(set(table.names) - set(columns), key=table.names.index)
    # Other numbers describe all the columns together, and would count again for each.
    others = [n for n in rest if n not in {*named, *stores} and is_numeric(table.head[n])]
    kept = [name for name in rest if name not in others]
    covers = all(names.called(name, vocabulary.COUNT_RANKS[0]) for name in columns)
    value = names.free_name(kept, *(MELTED_VALUES[2:] if covers else MELTED_VALUES[:2]))
    choices = {
        "time": ["time", "hour"],
        "store": [table.across or (AREA if stores else "store")],
        "shift": ["shift"],
    }
    key = names.free_name(kept, *choices[kind])
    found = dict(zip(columns, columns if kind == "time" else _shortened(columns), strict=True))
    long = melted(table, kept, found, key, value).without(*(f'the column "{n}"' for n in others))
    note = f"Each of these columns is read as a {kind}: {some(columns, 8)}."
    if kind == "store":
        return replace(long, series=key, notes=(note,))
    blank = is_blank(long[value]).reshape(-1, len(columns))  # on a trading day, it sold nothing
    long = long.holding(long.read(long.names)[(~blank | blank.all(axis=1, keepdims=True)).ravel()])
    return replace(long, shift=key if kind == "shift" else None, notes=(note,))


def _shortened(columns: list[str]) -> list[str]:
    """The headers without a word for sales that they all have."""
    short = [
        " ".join(word for word in name.split() if headers.qualifier(word) or not names.words(word))
        for name in columns
    ]
    shortened = all(label and label != name for label, name in zip(short, columns, strict=True))
    return short if shortened and len(set(short)) == len(short) else columns


def _with_figures_as_columns(table: Table, original: Table) -> Table:
    *keys, value = table.names
    if not 1 < len(keys) <= MOST_KEYS or not names.called(value, "amount|value|total|figure"):
        return table
    table.load(table.names)
    by_day = bool(day_columns(original.names))
    for key in [key for key in keys if key == SERIES or not headers.store_candidates([key])]:
        labels = table.labels(key).categories if table.head[key].nunique() <= MOST_FIGURES else []
        figures = [label for label in labels if _is_figure(label)]
        # With no header to say what a few rows are, they are weighed as columns would be.
        unnamed = by_day and keys[:-1] == [SERIES] == [key] and len(labels) <= FEW_FIGURES
        if (
            len(labels) > 1
            and (figures or unnamed)
            and (wide := _pivoted(table, key, figures, by_day))
        ):
            return wide
    return table


def _pivoted(table: Table, key: str, figures: list[str], by_day: bool) -> Table | None:
    """With a column for each value of `key`, unless the table is a ledger of single sales."""
    *keys, value = table.names
    others = table.frame([name for name in keys if name != key])
    row = others.groupby(list(others), sort=False, observed=True, dropna=False).ngroup().array
    long = pd.DataFrame({"row": row, "figure": table.labels(key), "value": table[value].array})
    again = long.duplicated(["row", "figure"])  # a report by day may list a figure again below
    days = long.groupby("figure", observed=True)["row"].nunique().reindex(figures or None).min()
    if (
        (again.any() and not (by_day and figures))
        or days < EVERY_ROW * row.max()
        or len(long) < 2 * days
    ):
        return None
    wide = (
        long[~again].astype({"value": object}).pivot(index="row", columns="figure", values="value")
    )
    firsts = others.iloc[np.unique(row, return_index=True)[1]]
    added = {name: wide[name].to_numpy() for name in wide if name and name not in others}
    return replace(table.holding(firsts.assign(**added)), across=key)


def _is_figure(label: str) -> bool:
    store = headers.role_of(label) in ("unknown", "part", "tender")
    return not store and headers.is_only_its_role(label) and not names.called(label, names.TOTAL)
