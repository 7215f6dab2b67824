"""Tables of sales that are not laid out with a row for each store and day."""

import re
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from deepshift.data.settings import DataSettings
from deepshift.data.till import vocabulary
from deepshift.data.till.columns import find_time, store_candidates
from deepshift.data.till.sample import Sample, called, is_price, may_be_sales, qualifier
from deepshift.data.till.sums import is_tax_like, totals_among
from deepshift.errors import UserError
from deepshift.settings import as_list, some
from deepshift.tables import names
from deepshift.tables.cells import is_blank, labels, matching
from deepshift.tables.numbers import currency_of
from deepshift.tables.reader import Sought
from deepshift.tables.reshape import date_column, melted, with_days_as_rows
from deepshift.tables.table import Table

_HOUR = r"\d\d?([:h]\d\d(:00)?|h| ?[ap]m)( ?[ap]m)?( ?[-–].*)?|\d\d? ?[-–] ?\d\d?"
_TAKINGS = [*vocabulary.MONEY_RANKS[:5], vocabulary.GROSS, "actuals?"]
_FIGURES = [
    *vocabulary.MONEY_RANKS[:-1],
    *vocabulary.COUNT_RANKS,
    *(vocabulary.TAX, vocabulary.TIP, vocabulary.DISCOUNT, vocabulary.REFUND, vocabulary.TENDER),
    r".*\b(fees?|charges?|costs?|profit|budget|target|forecast|labou?r|wages|average|avg)\b.*",
]


def sales_table(settings: DataSettings) -> Sought:
    return Sought(partial(_made_long, settings=settings), _merit)


def _merit(table: Table) -> int:
    """A table with dates comes first, and among those one that has a word for sales or covers."""
    dated = date_column(table) or all(names.named(table.names, p) for p in vocabulary.DATE_PARTS)
    figures = [*vocabulary.MONEY_RANKS, *vocabulary.COUNT_RANKS, vocabulary.PRICE]
    selling = any(called(name, *figures) and may_be_sales(name) for name in table.names)
    return 2 * bool(dated) + selling


def _made_long(table: Table, settings: DataSettings) -> Table:
    table = with_days_as_rows(table)
    if settings.wide is None and _has_all(table, settings):
        return table
    table = _with_figures_as_columns(table)
    try:
        time = names.find_columns(settings.time, table.names) if settings.wide else []
        time = time or find_time(table.head, settings.date_format)
    except UserError:  # it is raised again if this table is the one to be read
        return table
    return _with_series_as_rows(table, settings, time)


def _has_all(table: Table, settings: DataSettings) -> bool:
    """Whether the settings say what to read, in terms of the table as it is."""
    columns = [*as_list(settings.series), *as_list(settings.time)]
    columns += [settings.shifts] if settings.shifts == "shift" else []
    value = re.split(r"[,+]", ",".join(map(str, as_list(settings.value))))
    whole = settings.value == "rows" or names.match_column(settings.value, table.names)
    wanted = {*columns, *([] if whole else value)} - {"none", "file"}
    return settings.value is not None and all(names.match_column(n, table.names) for n in wanted)


def _with_figures_as_columns(table: Table) -> Table:
    """Rows such as Net sales, Tax and Tips, which must not be added up, become columns."""
    *keys, value = table.names
    if not 1 < len(keys) <= 4 or not called(value, "amount|value|total|figure"):
        return table
    for key in keys:
        found = [] if table.head[key].nunique() > 100 else list(labels(table.head[key]).categories)
        figures = [label for label in found if called(label, *_FIGURES, *_TAKINGS)]
        figures = [label for label in figures if not called(label, names.TOTAL)]
        if len(figures) < 2 or not any(called(label, *_TAKINGS) for label in figures):
            continue
        cells = table.read(table.names)
        others = [name for name in keys if name != key]
        row = cells.groupby(others, sort=False, observed=True, dropna=False).ngroup().to_numpy()
        long = pd.DataFrame(
            {"row": row, "figure": labels(cells[key]), "value": cells[value].to_numpy(object)}
        )
        if long.groupby("row").size().nunique() > 1 and long.duplicated(["row", "figure"]).any():
            continue  # a ledger, in which each line has a kind
        if long.groupby("figure", observed=True)["row"].nunique()[figures].min() < 0.9 * row.max():
            continue
        wide = long.drop_duplicates(["row", "figure"]).pivot(
            index="row", columns="figure", values="value"
        )
        firsts = cells[others].iloc[np.unique(row, return_index=True)[1]]
        return table.holding(
            firsts.assign(**{n: wide[n].to_numpy() for n in wide if n and n not in others})
        )
    return table


def _with_series_as_rows(table: Table, settings: DataSettings, time: list[str]) -> Table:
    """Stores, shifts or hours side by side, with a row for each instead."""
    stores = store_candidates(table.names)
    roles = [*as_list(settings.known), *as_list(settings.past), *as_list(settings.static)]
    inputs = [name for name in table.names if names.match_column(name, list(map(str, roles)))]
    sample = Sample(table, time[0], time + stores + inputs, settings.decimal)
    if settings.wide is not None:
        columns = names.find_columns(settings.wide, table.names)
    elif sample.rows.duplicated(time + stores).mean() > 0.1 or sample.key(vocabulary.ITEM):
        return table
    else:
        columns = _side_by_side(sample)
    key = _kind_of(columns)
    unwanted = (
        settings.shifts == "none"
        if key != "store"
        else settings.series is not None and as_list(settings.series) != [key]
    )
    if not columns or (settings.wide is None and (unwanted or (key == "store" and stores))):
        return table
    key = "part" if names.match_column(key, table.names) else key
    # Other numbers describe all the columns together, and would count again for each.
    others = [n for n in sample.names if n not in columns and sample.numeric(n)]
    kept = [name for name in table.names if name not in {*columns, *others}]
    value = (
        "covers" if all(called(name, vocabulary.COUNT_RANKS[0]) for name in columns) else "sales"
    )
    found = dict(zip(columns, columns if key == "time" else _labels(columns), strict=True))
    long = melted(table, kept, found, key, value)
    if key != "store":  # on a trading day, a shift left empty sold nothing
        cells = long.read(long.names)
        blank = is_blank(cells[value]).reshape(-1, len(columns))
        long = long.holding(cells[(~blank | blank.all(axis=1, keepdims=True)).ravel()])
    note = (
        f"Each of these columns is read as {'an hour' if key == 'time' else f'a {key}'}: "
        f"{some(columns, 8)}. To read one column alone, name it with --data.value."
    )
    long = replace(long, notes=() if settings.wide else (note,))
    return long.without(*(f'the column "{name}"' for name in others))


def _side_by_side(sample: Sample) -> list[str]:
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
        if set(money) <= {*totals, *parts} and not lone.any() and _are_series(sample, parts):
            return parts
    shifts = [name for name in money or numeric if _kind_of([name]) != "store"]
    if len(shifts) > 1 and set(money) <= set(shifts):
        return shifts
    unnamed = [name for name in numeric if may_be_sales(name) and not is_price(name)]
    if money or totals or len(unnamed) < 2 or not _are_series(sample, unnamed):
        return []
    return unnamed if _are_alike(sample, unnamed) else []


def _are_series(sample: Sample, columns: list[str]) -> bool:
    """Whether parts of a total are stores or shifts, and not its tax, tenders or departments."""
    if any(
        called(name, *_FIGURES) and not (qualifier(name) and _kind_of([name]) != "store")
        for name in columns
    ):
        return False
    if 2 * sum(called(qualifier(name), vocabulary.PART) for name in columns) >= len(columns):
        return False
    largest, *others = sorted((sample.size([name]) for name in columns), key=lambda c: -c.sum())
    slight = all(_usual(other) < 0.1 * _usual(largest) for other in others)
    return not slight and not any(is_tax_like(other, largest) for other in others)


def _are_alike(sample: Sample, columns: list[str]) -> bool:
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
