"""Stores, shifts or hours that are kept side by side, as columns."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from deepshift.data.settings import DataSettings
from deepshift.data.till import vocabulary
from deepshift.data.till.columns import store_candidates
from deepshift.data.till.sample import FirstRows, called, is_price, may_be_sales, qualifier
from deepshift.data.till.sums import is_tax_like, totals_among
from deepshift.settings import as_list, some
from deepshift.tables import names
from deepshift.tables.cells import is_blank, matching
from deepshift.tables.numbers import currency_of
from deepshift.tables.reshape import melted
from deepshift.tables.sections import TITLE
from deepshift.tables.table import Table

AREA = "area"  # what columns side by side are, where another column names the store
_HOUR = r"\d\d?([:h]\d\d(:00)?|h| ?[ap]m)( ?[ap]m)?( ?[-–].*)?|\d\d? ?[-–] ?\d\d?"


def with_series_as_rows(table: Table, settings: DataSettings, time: list[str]) -> Table:
    """Stores, shifts or hours side by side, with a row for each instead."""
    stores = store_candidates(table.names)
    roles = [*as_list(settings.known), *as_list(settings.past), *as_list(settings.static)]
    inputs = [name for name in table.names if names.match_column(name, list(map(str, roles)))]
    sample = FirstRows(table, time[0], time + stores + inputs, settings.decimal)
    if settings.wide is not None:
        columns = names.find_columns(settings.wide, table.names)
    elif sample.rows.duplicated(time + stores + [TITLE] * (TITLE in table.names)).mean() > 0.1:
        return table
    else:
        columns = _side_by_side(sample)
    kind = _kind_of(columns)
    unwanted = (
        settings.shifts == "none"
        if kind != "store"
        else settings.series is not None and as_list(settings.series) != [kind]
    )
    if not columns or (settings.wide is None and (unwanted or (kind == "store" and stores))):
        return table
    # Other numbers describe all the columns together, and would count again for each.
    others = [n for n in sample.names if n not in columns and sample.numeric(n)]
    kept = [name for name in table.names if name not in {*columns, *others}]
    long = _made_long(table, kept, columns, AREA if kind == "store" and stores else kind)
    note = (
        f"Each of these columns is read as {'an hour' if kind == 'time' else f'a {kind}'}: "
        f"{some(columns, 8)}. To read one column alone, name it with --data.value."
    )
    long = replace(long, notes=() if settings.wide else (note,))
    return long.without(*(f'the column "{name}"' for name in others))


def _made_long(table: Table, kept: list[str], columns: list[str], kind: str) -> Table:
    """A row for each cell of `columns`. Their headers go in a new column named for their `kind`."""
    covers = all(called(name, vocabulary.COUNT_RANKS[0]) for name in columns)
    value = names.free_name(kept, *(("covers", "guests") if covers else ("sales", "takings")))
    key = names.free_name(kept, *(("time", "hour") if kind == "time" else (kind,)))
    found = dict(zip(columns, columns if kind == "time" else _labels(columns), strict=True))
    long = melted(table, kept, found, key, value)
    if kind in ("store", AREA):
        return replace(long, series=key)
    cells = long.read(long.names)  # on a trading day, a shift left empty sold nothing
    blank = is_blank(cells[value]).reshape(-1, len(columns))
    long = long.holding(cells[(~blank | blank.all(axis=1, keepdims=True)).ravel()])
    return replace(long, shift=key if kind == "shift" else None)


def _side_by_side(sample: FirstRows) -> list[str]:
    """The columns that hold the same figure for different stores or shifts, if some do."""
    numeric = [name for name in sample.names if sample.numeric(name)]
    money = [name for name in numeric if sample.is_money(name)]
    if len(numeric) < 2:
        return []
    values = np.column_stack([sample.numbers(name) for name in numeric])
    totals = {numeric[n]: [numeric[p] for p in parts] for n, parts in totals_among(values).items()}
    for total in sorted(totals, key=lambda name: (name not in money, -len(totals[name]))):
        parts = totals[total]
        lone = (sample.size([total]) > 0) & (sample.size(parts) == 0)  # sales that no part has
        # Any two figures add up to a third, as costs and profit do to sales.
        meant = (
            len(parts) > 2
            or names.named(names.words(total).split(), names.TOTAL)
            or _kind_of(parts) != "store"
        )
        alone = set(money) <= {*totals, *parts}
        if meant and alone and not lone.any() and _are_series(sample, parts):
            return parts
    shifts = [name for name in money or numeric if _kind_of([name]) != "store"]
    takings = [name for name in shifts if not called(name, *vocabulary.COUNT_RANKS)]
    shifts = takings if len(takings) > 1 else [name for name in shifts if name not in takings]
    if len(shifts) > 1 and set(money) <= set(shifts):
        return shifts
    unnamed = [name for name in numeric if may_be_sales(name) and not is_price(name)]
    if money or totals or len(unnamed) < 2 or not _are_series(sample, unnamed):
        return []
    return unnamed if _are_alike(sample, unnamed) else []


def _are_series(sample: FirstRows, columns: list[str]) -> bool:
    """Whether parts of a total are stores or shifts, and not its tax, tenders or departments."""
    if any(
        called(name, *vocabulary.FIGURES) and not (qualifier(name) and _kind_of([name]) != "store")
        for name in columns
    ):
        return False
    if any("%" in name or (sample.numbers(name) < 0).mean() > 0.05 for name in columns):
        return False
    if 2 * sum(called(qualifier(name), vocabulary.PART) for name in columns) >= len(columns):
        return False
    largest, *others = sorted((sample.size([name]) for name in columns), key=lambda c: -c.sum())
    slight = all(_usual(other) < 0.1 * _usual(largest) for other in others)
    return not slight and not any(is_tax_like(other, largest) for other in others)


def _are_alike(sample: FirstRows, columns: list[str]) -> bool:
    """With no total to go by: whether the columns look like one figure, and not like several."""
    if all(re.match(f"{vocabulary.STORE_RANKS[1]} ", names.words(name)) for name in columns):
        return True
    sizes = [sample.size([name]) for name in columns]
    cents = [
        bool((np.round(100 * size) % 10).any()) and not (np.round(100 * size, 4) % 1).any()
        for size in sizes
    ]
    signs = [bool(currency_of(sample.rows[name])) for name in columns]
    usual = list(map(_usual, sizes))
    if (all(cents) or all(signs)) and max(usual) < 10 * min(usual):
        return True
    return len(columns) > 2 and not any(cents) and max(usual) < 5 * min(usual)


def _usual(size: np.ndarray) -> float:
    return float(np.median(size[size > 0])) if size.any() else 0.0


def _kind_of(columns: list[str]) -> str:
    if matching(pd.Series(columns, dtype=object), _HOUR).all():
        return "time"
    meals = [qualifier(name) for name in columns]
    meals = [meal for meal in meals if meal not in ("day", "opening", "closing")]
    return (
        "shift"
        if len(names.named(meals, "|".join(vocabulary.MEALS))) > len(columns) / 2
        else "store"
    )


def _labels(columns: list[str]) -> list[str]:
    """The headers without a word for sales that they all have."""
    short = [
        " ".join(word for word in name.split() if qualifier(word) or not names.words(word))
        for name in columns
    ]
    shortened = all(label and label != name for label, name in zip(short, columns, strict=True))
    return short if shortened and len(set(short)) == len(short) else columns
