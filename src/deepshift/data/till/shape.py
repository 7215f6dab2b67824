"""Which of a file's tables holds the sales, and making it long however it was laid out."""

import re
from functools import partial

import numpy as np
import pandas as pd

from deepshift.data.settings import DataSettings
from deepshift.data.till import vocabulary
from deepshift.data.till.columns import find_time, store_candidates
from deepshift.data.till.sample import called, may_be_sales
from deepshift.data.till.wide import with_series_as_rows
from deepshift.errors import UserError
from deepshift.settings import as_list
from deepshift.tables import names
from deepshift.tables.cells import labels
from deepshift.tables.dates import day_columns
from deepshift.tables.reader import Sought
from deepshift.tables.reshape import SERIES, date_column, with_blocks_stacked, with_days_as_rows
from deepshift.tables.table import Table


def sales_table(settings: DataSettings) -> Sought:
    return Sought(partial(_made_long, settings=settings), _merit)


def _merit(table: Table) -> int:
    """A table with dates comes first, and among those one that has a word for sales or covers."""
    dated = date_column(table) or all(names.named(table.names, p) for p in vocabulary.DATE_PARTS)
    figures = [*vocabulary.MONEY_RANKS, *vocabulary.COUNT_RANKS, vocabulary.PRICE]
    selling = any(called(name, *figures) and may_be_sales(name) for name in table.names)
    return 2 * bool(dated) + selling


def _made_long(table: Table, settings: DataSettings) -> Table:
    by_day = bool(day_columns(table.names))
    table = with_days_as_rows(with_blocks_stacked(table))
    if settings.wide is None and _has_all(table, settings):
        return table
    table = _with_figures_as_columns(table, by_day)
    if settings.wide is None and names.named(table.names, vocabulary.ITEM):
        return table  # sales lines
    try:
        time = names.find_columns(settings.time, table.names) if settings.wide else []
        time = time or find_time(table.head, settings.date_format)
    except UserError:  # it is raised again if this table is the one to be read
        return table
    return with_series_as_rows(table, settings, time)


def _has_all(table: Table, settings: DataSettings) -> bool:
    """Whether the settings say what to read, in terms of the table as it is."""
    columns = [*as_list(settings.series), *as_list(settings.time)]
    columns += [settings.shifts] if re.fullmatch(r"shift( \d+)?", str(settings.shifts)) else []
    value = re.split(r"[,+]", ",".join(map(str, as_list(settings.value))))
    whole = settings.value == "rows" or names.match_column(settings.value, table.names)
    wanted = {*columns, *([] if whole else value)} - {"none", "file"}
    return settings.value is not None and all(names.match_column(n, table.names) for n in wanted)


def _with_figures_as_columns(table: Table, by_day: bool) -> Table:
    """Rows such as Net sales, Tax and Tips, which must not be added up, become columns.

    A report that had its figures `by_day` may list one again further down.
    """
    *keys, value = table.names
    if not 1 < len(keys) <= 4 or not called(value, "amount|value|total|figure"):
        return table
    for key in [key for key in keys if key == SERIES or not store_candidates([key])]:
        found = [] if table.head[key].nunique() > 100 else list(labels(table.head[key]).categories)
        figures = names.named(found, "|".join(vocabulary.FIGURES))
        figures = [label for label in figures if not called(label, names.TOTAL, vocabulary.TENDER)]
        if not figures or len(found) < 2:
            continue
        cells = table.read(table.names)
        others = [name for name in keys if name != key]
        row = cells.groupby(others, sort=False, observed=True, dropna=False).ngroup().to_numpy()
        long = pd.DataFrame(
            {"row": row, "figure": labels(cells[key]), "value": cells[value].to_numpy(object)}
        )
        if not by_day and long.duplicated(["row", "figure"]).any():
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
