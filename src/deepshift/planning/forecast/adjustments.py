"""A manager's adjustments: what they know of the coming days that the history does not."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from deepshift.data.days.clock import minutes_of
from deepshift.data.reading import Reading
from deepshift.data.sidefiles.matching import SideFile
from deepshift.data.till.tradingday import NO_DAY
from deepshift.errors import UserError
from deepshift.planning.rota.opening import span_of, with_hours
from deepshift.planning.window import Window
from deepshift.tables import names
from deepshift.tables.cells import is_blank, labels, matching, refuse_cells, within
from deepshift.tables.numbers import parse_numbers
from deepshift.tables.timestamps import DAY, clock_text

_COLUMNS = {
    "percent": r"(change )?(percent(age)?|per cent|pct)( change)?",
    "amount": r"amount",
    "hours": r"hours|times",
    "reason": r"reason|why|notes?|comments?|description",
}
IDENTITY = ["reason", "since", "percent", "amount"]  # what tells one adjustment from another
PARTY = 4 * 60  # minutes, at least, for an amount on a shift that seldom opens and has no hours


class Adjusted(NamedTuple):
    rows: pd.DataFrame  # the forecasts, beside `unadjusted` and `reason`
    changes: pd.DataFrame | None  # series, date, the `IDENTITY`, change (to the forecast)
    parties: pd.DataFrame | None  # amounts with hours of their own, for `cell`, a row of `rows`
    notes: list[str]


@dataclass(frozen=True)
class Adjustments:
    changes: pd.DataFrame  # a row for each series and day of the plan that a row of the file covers
    notes: list[str]

    @classmethod
    def read(cls, path: str, reading: Reading, window: Window, hours: pd.DataFrame) -> Self:
        file = SideFile.open(path)
        with within(file.name):
            columns = file.key_columns(reading.panel.keys)
            changes = _changes(file, list(columns.values()), reading)
            days = changes.reset_index(names="row").merge(
                window.dates.to_frame(name="date"), "cross"
            )
            days = days[days["date"].between(days["since"], days["until"])]
            due = changes.index.isin(days["row"])
            pairs = file.match(reading.panel.keys, columns)
            file.require_matched(due, reading.panel.keys, columns)
            for row in file.cells.index[due & ~changes.index.isin(pairs["row"])]:
                raise UserError(f"row {row} names a shift that its store does not have.")
        pairs["store"] = reading.series["store"].to_numpy()[pairs["series"]]
        shifts = file.match(reading.panel.keys, {k: c for k, c in columns.items() if k == "shift"})
        pairs["of_shift"] = pairs["row"].isin(shifts.loc[shifts["named"] > 0, "row"])
        others = (
            f"{file.name} has rows for days outside this plan ({(~due).sum():,} of {len(due):,})."
        )
        return cls(
            _placed(pairs.merge(days, on="row"), hours), file.notes + [others] * (not due.all())
        )

    def apply(self, rows: pd.DataFrame, figures: list[str]) -> Adjusted:
        """Percentages come first. An amount goes to each store and day, shared among open shifts.

        An amount for a named shift, or for given hours, opens a shift that is usually shut.
        """
        cells = rows[["series", "date", "status", "mean", "forecast"]].reset_index(names="cell")
        hits = self.changes.merge(cells, on=["series", "date"])
        meant = hits["of_shift"] | hits["start"].notna()
        opens = meant & (hits["amount"] > 0) & (hits["status"] == "assumed-closed")
        opens &= hits["since"] == hits["until"]  # a longer span need not mean the days off in it
        trading = (hits["status"] == "open") | opens
        notes = [*self.notes, *_unused(hits[~hits["row"].isin(hits.loc[trading, "row"])])]
        hits = hits[trading]

        weight = hits["mean"] + 1e-9  # shifts forecast at nothing share alike
        share = weight / weight.groupby([hits["row"], hits["store"], hits["date"]]).transform("sum")
        hits = hits.assign(factor=1 + hits["percent"] / 100, extra=share * hits["amount"])
        grouped = hits.groupby("cell")
        factor = grouped["factor"].prod().reindex(rows.index, fill_value=1)
        extra = grouped["extra"].sum().reindex(rows.index, fill_value=0)
        reason = grouped["reason"].agg(lambda said: "; ".join(dict.fromkeys(said)))
        adjusted = rows.assign(
            **{name: (rows[name] * factor + extra).clip(lower=0) for name in figures},
            status=rows["status"].mask(rows.index.isin(hits["cell"]), "open"),
            unadjusted=rows["forecast"],
            reason=reason.reindex(rows.index, fill_value=""),
        )
        nonzero = hits["factor"].clip(lower=1e-9)
        others = nonzero.groupby(hits["cell"]).transform("prod") / nonzero
        without = hits["forecast"] * others + hits["cell"].map(extra) - hits["extra"]
        change = hits["cell"].map(adjusted["forecast"]) - without.clip(lower=0)
        changes = hits[["series", "date", *IDENTITY]].assign(change=change)
        parties = hits[hits["start"].notna()].assign(length=lambda p: (p["end"] - p["start"]) / 60)
        notes += [
            f'"{party.reason}" on {party.date:%F} is in a shift that seldom opens that day, and is '
            f"taken to last {clock_text(party.start)}–{clock_text(party.end)}. Give the right "
            'times in a column "hours".'
            for party in parties[parties["guessed"]].drop_duplicates("row").itertuples()
        ]
        return Adjusted(adjusted, changes, parties, notes)


def _placed(changes: pd.DataFrame, hours: pd.DataFrame) -> pd.DataFrame:
    """An amount with hours goes to the nearest shift. One on a seldom open shift gets hours."""
    usual = with_hours(changes[["series", "date"]], hours)
    overlap = np.minimum(changes["end"], usual["end"]) - np.maximum(
        changes["start"], usual["start"]
    )
    days = [changes[name] for name in ("row", "store", "date")]
    nearest = overlap.fillna(-np.inf).groupby(days).rank("first", ascending=False) == 1
    kept = changes["start"].isna() | nearest
    seldom = ~(usual["traded"] >= 0.5) | (usual["length"] == 0)
    guessed = changes["start"].isna() & changes["of_shift"] & (changes["amount"] > 0) & seldom
    return changes.assign(
        start=changes["start"].mask(guessed, usual["start"]),
        end=changes["end"].mask(guessed, np.maximum(usual["end"], usual["start"] + PARTY)),
        guessed=guessed,
    )[kept]


def _unused(hits: pd.DataFrame) -> Iterator[str]:
    for hit in hits.drop_duplicates("date").itertuples():
        usually = hit.status == "assumed-closed"
        yield (
            f"The adjustment for {hit.date:%F} falls on a closed "
            f"{'shift' if hit.of_shift else 'day'} and is not used. To open it, say so in the "
            f"events file{', or give an amount with its shift or hours' * usually}."
        )


def _changes(file: SideFile, keys: list[str], reading: Reading) -> pd.DataFrame:
    """`since, until, percent, amount, start, end, reason` for each row of the file."""
    cells, date_format = file.cells, reading.settings.date_format
    found = {name: names.named(cells, pattern) for name, pattern in _COLUMNS.items()}
    found["percent"] = [name for name in cells if "%" in name] or found["percent"]
    column = {name: cells[these[0]] for name, these in found.items() if these}
    if not column.keys() & {"percent", "amount"}:
        raise UserError('it needs a column "percent" or "amount", beside the date.')
    used = [*keys, *(str(own.name) for own in column.values())]
    span = file.span_columns(date_format, used)
    known = ", ".join([*reading.panel.keys, *_COLUMNS])
    file.require_understood([*used, *span], f"Remove it, or call it one of: date, end, {known}.")
    days = file.spans(span, date_format)
    refuse_cells(cells[span[0]], days[0] == NO_DAY, "is not a date. Correct it.")
    since, until = (day.astype("datetime64[D]") for day in days)
    changes = pd.DataFrame({"since": since, "until": until, "percent": 0.0, "amount": 0.0})
    for name in column.keys() & {"percent", "amount"}:
        changes[name] = _numbers(column[name], name == "percent", file.decimal)
    changes[["start", "end"]] = np.nan
    if "hours" in column:
        changes[["start", "end"]] = _times(column["hours"], changes, reading.settings.day_start)
    said = np.asarray(labels(column["reason"])) if "reason" in column else np.full(len(cells), "")
    return changes.assign(reason=np.where(said == "", "adjusted", said))


def _numbers(column: pd.Series, percent: bool, decimal: str | None) -> np.ndarray:
    if not percent:
        refuse_cells(column, matching(column, ".*%.*"), 'is a percentage. Move it to "percent".')
    elif column.dtype.kind not in "iuf":
        refuse_cells(column, matching(column, r".*\p{Sc}.*"), 'is money. Move it to "amount".')
        column = column.astype(object).replace(r"\s*%", "", regex=True)
    values = np.nan_to_num(parse_numbers(column, None, decimal))
    if percent:
        refuse_cells(column, values < -100, "takes away more than all sales. Use -100 at most.")
    # A workbook stores a cell shown as 20% as 0.2.
    doubt = 'could be a fraction or a percentage. Write 20 for 20%, in the column "percent".'
    refuse_cells(column, (values != 0) & (np.abs(values) < 1), doubt)
    return values


def _times(column: pd.Series, changes: pd.DataFrame, day_start: object) -> np.ndarray:
    """[row, 2]: the start and end, in minutes since the trading day's midnight."""
    given = ~is_blank(column)
    plain = (changes["amount"] > 0) & (changes["percent"] == 0)
    refuse_cells(column, given & ~plain.to_numpy(), "needs an amount above 0, and no percent.")
    times = np.full((len(column), 2), np.nan)
    with within(f'column "{column.name}"'):
        for row in np.flatnonzero(given):
            times[row] = span_of(column.iloc[row])[:2]
    refuse_cells(column, given & np.isnan(times[:, 0]), "needs two times, as in 18:00-23:00.")
    return times + DAY * (times[:, 1:] <= minutes_of(day_start, "--data.day_start"))
