"""A till's files as the rows that count: no voids, no overlap twice, no mistyped date."""

from dataclasses import fields, replace

import numpy as np
import pandas as pd

from deepshift.data.settings import DataSettings
from deepshift.data.till.account import counted_lines
from deepshift.data.till.ledger import WORDING, Reason
from deepshift.data.till.lines import Lines
from deepshift.market.columns import ROWS, used_columns
from deepshift.market.settings import MarketSettings
from deepshift.settings import as_list
from deepshift.tables.ids import UNNAMED
from deepshift.tables.table import Table
from deepshift.tables.timestamps import in_any_order


def counted_rows(
    tables: list[Table], settings: MarketSettings
) -> tuple[pd.DataFrame, list[bool], list[str]]:
    """The sales and any planned rows, with the columns that no part was found for.

    With them come whether each series column is of integers, and notes.
    """
    series = as_list(settings.series)
    named = [n for n in used_columns(settings) if n not in [settings.time, settings.value, *series]]
    lines, _ = counted_lines(tables, _as_till(settings, tables[0]), named)
    table = lines.stores.set_axis(series, axis="columns").replace(UNNAMED, "").astype("category")
    table = table.iloc[lines.store].reset_index(drop=True).join(lines.covariates)
    minutes = lines.day.astype(np.int64) * 1440 + (0 if lines.minute is None else lines.minute)
    kept = lines.used | (lines.reason == Reason.NO_AMOUNT)
    table[settings.time] = np.where(kept, minutes, 0).astype("M8[m]")
    if settings.value != ROWS:
        table[settings.value] = lines.amount
    spare = [
        e.table.read(e.unused) if e.unused else pd.DataFrame(index=e.rows) for e in lines.exports
    ]
    table = table.join(pd.concat(spare, ignore_index=True)).set_axis(_places(lines))
    counts = pd.Series(lines.reason[~kept]).value_counts(sort=False)
    left_out = "; ".join(f"{count:,} ({WORDING[Reason(why)]})" for why, count in counts.items())
    integers = lines.integer_keys(lines.stores.iloc[pd.unique(lines.store[kept])])
    numbered = [name in integers for name in lines.stores]
    return table[kept], numbered, lines.notes + [f"Rows left out: {left_out}."] * bool(left_out)


def _as_till(settings: MarketSettings, table: Table) -> DataSettings:
    """Rows are read as lines: whether they are weekly totals is settled later."""
    shared = {
        f.name: getattr(settings, f.name) for f in fields(DataSettings) if f.name in vars(settings)
    }
    column = table.head.get(settings.time)
    offset = None if column is None else in_any_order(column, settings.date_format).offset
    zone = "UTC" if offset is not None and not np.nansum(offset) else None  # near enough for weeks
    own = DataSettings(**shared)
    return replace(own, subtract="none", shifts="none", kind="lines", timezone=zone)


def _places(lines: Lines) -> pd.Index:
    """Each row's number, as messages give it."""
    first, *others = lines.exports
    if not others:
        return first.rows
    return pd.Index(np.concatenate([e.rows.astype(str) + f" of {e.name}" for e in lines.exports]))
