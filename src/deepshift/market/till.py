"""A till's files as records of the rows that count, without voids, repeats or stray dates."""

from dataclasses import dataclass, fields, replace

import numpy as np
import pandas as pd

from deepshift.data.apply.account import counted_lines
from deepshift.data.apply.ledger import WORDING, Reason
from deepshift.data.apply.lines import Lines
from deepshift.data.infer.question import Answers
from deepshift.data.infer.settle import settled
from deepshift.data.infer.weigh import weighed
from deepshift.data.settings import DataSettings
from deepshift.errors import Doubt
from deepshift.market.columns import used_columns
from deepshift.market.records import to_records
from deepshift.market.settings import MarketSettings
from deepshift.settings import as_list
from deepshift.tables.cells import refuse_cells, within
from deepshift.tables.ids import UNNAMED
from deepshift.tables.names import find_column
from deepshift.tables.table import Table
from deepshift.tables.timestamps import DAY, in_any_order

_SHARED = {f.name for f in fields(DataSettings)} & {f.name for f in fields(MarketSettings)}


@dataclass(frozen=True)
class Counted:
    settings: MarketSettings  # with any answers that made no difference
    records: pd.DataFrame  # the sales and any planned rows
    spare: pd.DataFrame  # their cells in the columns that have no part
    numbered: list[bool]  # whether each series column is of integers
    notes: list[str]


def counted_rows(tables: list[Table], settings: MarketSettings) -> Counted:
    lines, settings = weighed(lambda answers: _read(tables, settings, answers), "offer")
    kept, places = lines.used | (lines.reason == Reason.NO_AMOUNT), _places(lines)
    own = [_other_columns(lines, file, kept, settings) for file in range(len(lines.exports))]
    records, spare = (pd.concat(part).set_axis(places[kept]) for part in zip(*own, strict=True))
    for position, name in enumerate(as_list(settings.series)):
        offers = lines.stores.iloc[:, position].to_numpy(object)[lines.store[kept]]
        records.insert(position, f"offer:{name}", pd.Series(offers, records.index, object))
        with within(", ".join(table.name for table in tables)):
            complaint = "names no offer. Fill it in or delete the row."
            refuse_cells(pd.Series("", records.index, name=name), offers == UNNAMED, complaint)
    minutes = lines.day.astype(np.int64) * DAY + (0 if lines.minute is None else lines.minute)
    records.insert(len(lines.stores.columns), "date", minutes[kept].astype("M8[m]").astype("M8[s]"))
    records.insert(len(lines.stores.columns) + 1, "units", lines.amount[kept])
    counts = pd.Series(lines.reason[~kept]).value_counts(sort=False)
    left_out = "; ".join(f"{count:,} ({WORDING[Reason(why)]})" for why, count in counts.items())
    integers = lines.integer_keys(lines.stores.iloc[pd.unique(lines.store[kept])])
    notes = lines.notes + [f"Rows left out: {left_out}."] * bool(left_out)
    return Counted(settings, records, spare, [name in integers for name in lines.stores], notes)


def _read(
    tables: list[Table], settings: MarketSettings, answers: Answers
) -> tuple[Lines, tuple[Lines, MarketSettings]]:
    """Rows are read as lines: whether they are weekly totals is settled later."""
    settings = replace(settings, **answers)
    column = tables[0].head.get(settings.time)
    offset = None if column is None else in_any_order(column, settings.date_format).offset
    zone = "UTC" if offset is not None and not np.nansum(offset) else None  # near enough for weeks
    own = DataSettings(**{name: getattr(settings, name) for name in _SHARED - {"ignore", "sheet"}})
    own = replace(own, subtract="none", shifts="none", item="none", layout="none", kind="lines")
    inputs = [name for name in used_columns(settings) if name != settings.value]
    try:
        files = [[table] for table in tables]
        lines, _ = counted_lines(settled(files, replace(own, timezone=zone), inputs))
    except Doubt as doubt:
        doubt.options = tuple(o for o in doubt.options if set(o) <= _SHARED - {"series", "sheet"})
        raise
    return lines, (lines, settings)


def _other_columns(
    lines: Lines, file: int, kept: np.ndarray, settings: MarketSettings
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """One file's records of prices, costs and covariates, and its cells that have no part."""
    export, rows = lines.exports[file], kept[lines.file == file]
    done = [settings.time, settings.value, *as_list(settings.series)]
    with within(export.name):
        named = {
            find_column(n, export.table.names): n for n in used_columns(settings) if n not in done
        }
        cells = export.table.frame(export.table.names)[rows]
        records = to_records(
            cells[list(named)].rename(columns=named), settings, export.table.decimal
        )
    spare = [name for name in export.unused if name not in named]
    return records.drop(columns="units", errors="ignore"), cells[spare]


def _places(lines: Lines) -> pd.Index:
    """Each row's number, as messages give it."""
    first, *others = lines.exports
    if not others:
        return first.rows
    return pd.Index(np.concatenate([e.rows.astype(str) + f" of {e.name}" for e in lines.exports]))
