"""A manager's adjustments: what they know of the coming days that the history does not."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from deepshift.data.days.tradingday import NO_DAY
from deepshift.data.reading import Reading
from deepshift.data.sidefiles.matching import SideFile
from deepshift.errors import UserError
from deepshift.planning.window import Window
from deepshift.tables import names
from deepshift.tables.cells import is_blank, labels, refuse_cells, within
from deepshift.tables.numbers import parse_numbers

_PERCENT = r"(change )?(percent(age)?|per cent|pct)( change)?"
_AMOUNT = r"amount"
_REASON = r"reason|why|notes?|comments?|description"


@dataclass(frozen=True)
class Adjustments:
    changes: pd.DataFrame  # row, series, store, date, percent, amount, reason; on the plan's days
    notes: list[str]

    @classmethod
    def read(cls, path: str, reading: Reading, window: Window) -> Self:
        file = SideFile.open(path)
        with within(file.name):
            columns = file.key_columns(reading.panel.keys)
            changes = _changes(file, list(columns.values()), reading.settings.date_format)
            days = changes.reset_index(names="row").merge(
                window.dates.to_frame(name="date"), "cross"
            )
            days = days[days["date"].between(days["first"], days["last"])]
            due = changes.index.isin(days["row"])
            pairs = file.match(reading.panel.keys, columns)
            for name in names.named(file.cells, "shift") if "shift" not in columns else []:
                complaint = "names a shift, but the sales have none. Leave it empty."
                refuse_cells(file.cells[name], due & ~is_blank(file.cells[name]), complaint)
            for row in file.cells.index[due & ~changes.index.isin(pairs["row"])]:
                raise UserError(f"row {row} names a store or shift that is not in the sales.")
        pairs["store"] = reading.series["store"].to_numpy()[pairs["series"]]
        others = (
            f"{file.name} has rows for days outside this plan ({(~due).sum():,} of {len(due):,})."
        )
        return cls(pairs.merge(days, on="row"), [] if due.all() else [others])

    def apply(self, rows: pd.DataFrame, figures: list[str]) -> tuple[pd.DataFrame, list[str]]:
        """`rows` with their `figures` adjusted, beside `unadjusted` and `reason`; and notes.

        Percentages come first. An amount goes to each store and day, shared among open shifts.
        """
        cells = rows.loc[rows["status"] == "open", ["series", "date", "mean"]]
        hits = self.changes.merge(cells.reset_index(names="cell"), on=["series", "date"])
        weight = hits["mean"] + 1e-9  # shifts forecast at nothing share alike
        share = weight / weight.groupby([hits["row"], hits["store"], hits["date"]]).transform("sum")
        by_cell = hits.assign(factor=1 + hits["percent"] / 100, extra=share * hits["amount"])
        grouped = by_cell.groupby("cell")
        factor = grouped["factor"].prod().reindex(rows.index, fill_value=1)
        extra = grouped["extra"].sum().reindex(rows.index, fill_value=0)
        reason = grouped["reason"].agg(lambda said: "; ".join(dict.fromkeys(said)))
        adjusted = rows.assign(
            **{name: (rows[name] * factor + extra).clip(lower=0) for name in figures},
            unadjusted=rows["forecast"],
            reason=reason.reindex(rows.index, fill_value=""),
        )
        unused = self.changes[~self.changes["row"].isin(hits["row"])]
        return adjusted, self.notes + [
            f"The adjustment for {date:%F} falls on a closed day and is not used. "
            "To open that day, say so in the events file."
            for date in unused["date"].drop_duplicates()
        ]


def _changes(file: SideFile, keys: list[str], date_format: str | None) -> pd.DataFrame:
    """`first, last, percent, amount, reason` for each row of the file."""
    cells = file.cells
    percent = [name for name in cells if "%" in name] or names.named(cells, _PERCENT)
    amount, reason = names.named(cells, _AMOUNT), names.named(cells, _REASON)
    if not percent + amount:
        raise UserError('it needs a column "percent" or "amount", beside the date.')
    span = file.span_columns(date_format, keys + percent + amount)
    days = file.spans(span, date_format)
    refuse_cells(cells[span[0]], days[0] == NO_DAY, "is not a date. Correct it.")
    first, last = (day.astype("datetime64[D]") for day in days)
    changes = pd.DataFrame({"first": first, "last": last, "percent": 0.0, "amount": 0.0})
    for name, found in (("percent", percent), ("amount", amount)):
        for column in found[:1]:
            changes[name] = _numbers(cells[column], name == "percent", file.decimal)
    said = np.asarray(labels(cells[reason[0]])) if reason else np.full(len(cells), "")
    return changes.assign(reason=np.where(said == "", "adjusted", said))


def _numbers(column: pd.Series, percent: bool, decimal: str | None) -> np.ndarray:
    if percent and column.dtype.kind not in "iuf":
        column = column.astype(object).replace(r"\s*%", "", regex=True)
    values = np.nan_to_num(parse_numbers(column, None, decimal))
    if percent:
        refuse_cells(column, values < -100, "takes away more than all sales. Use -100 at most.")
        # A workbook stores a cell shown as 20% as 0.2.
        doubt = "could be a fraction or a percentage. Write 20 for 20%, as a plain number."
        refuse_cells(column, (values != 0) & (np.abs(values) < 1), doubt)
    return values
