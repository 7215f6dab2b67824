"""A manager's adjustments: what they know of the coming days that the history does not."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from deepshift.data.apply.tradingday import NO_DAY
from deepshift.data.days.clock import minutes_of
from deepshift.data.reading import Reading
from deepshift.data.sidefiles.matching import SideFile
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
SELDOM = 0.5  # a shift that trades on a smaller share of a weekday's days has no hours to rely on
PARTY_MINUTES = 4 * 60  # at least, for an amount on such a shift that comes without hours
TINY = 1e-9  # in place of a 0 that would be divided by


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
        """Read the file at `path`, and match its rows with the plan's series and days."""
        file, keys = SideFile.open(path), reading.panel.keys
        with within(file.name):
            columns = file.key_columns(keys)
            changes = _parse_rows(file, list(columns.values()), reading)
            days = _on_each_day(changes, window.dates)
            due = changes.index.isin(days["row"])
            pairs = _match_series(file, columns, due, reading)
        notes = list(file.notes)
        if not due.all():
            count = f"{(~due).sum():,} of {len(due):,}"
            notes.append(f"{file.name} has rows for days outside this plan ({count}).")
        return cls(_place_parties(pairs.merge(days, on="row"), hours), notes)

    def apply(self, rows: pd.DataFrame, figures: list[str]) -> Adjusted:
        """Adjust the columns `figures` of the forecasts `rows`: percentages first, then amounts.

        An amount goes to each store and day, shared among its open shifts. An amount for a named
        shift, or for given hours, opens a shift that is usually shut.
        """
        cells = rows[["series", "date", "status", "mean", "forecast"]].reset_index(names="cell")
        hits = self.changes.merge(cells, on=["series", "date"])  # a change on a row of `rows`
        trading = (hits["status"] == "open") | _opens_its_shift(hits)
        unused = hits[~hits["row"].isin(hits.loc[trading, "row"])]
        hits = _with_factor_and_extra(hits[trading])

        adjusted = _adjusted_rows(rows, hits, figures)
        change = hits["cell"].map(adjusted["forecast"]) - _forecast_without_each(hits)
        changes = hits[["series", "date", *IDENTITY]].assign(change=change)
        parties = hits[hits["start"].notna()].assign(length=lambda p: (p["end"] - p["start"]) / 60)
        notes = [*self.notes, *_closed_day_notes(unused), *_guessed_hours_notes(parties)]
        return Adjusted(adjusted, changes, parties, notes)


def _opens_its_shift(hits: pd.DataFrame) -> pd.Series:
    """Return whether each hit is an amount meant for this very shift, which is usually shut."""
    meant = hits["of_shift"] | hits["start"].notna()
    one_day = hits["since"] == hits["until"]  # a longer span need not mean the days off in it
    return meant & one_day & (hits["amount"] > 0) & (hits["status"] == "assumed-closed")


def _with_factor_and_extra(hits: pd.DataFrame) -> pd.DataFrame:
    """Add each hit's percentage as a `factor`, and its shift's share of the amount as `extra`."""
    weight = hits["mean"] + TINY  # shifts forecast at nothing share alike
    share = weight / weight.groupby([hits["row"], hits["store"], hits["date"]]).transform("sum")
    return hits.assign(factor=1 + hits["percent"] / 100, extra=share * hits["amount"])


def _adjusted_rows(rows: pd.DataFrame, hits: pd.DataFrame, figures: list[str]) -> pd.DataFrame:
    """Return `Adjusted.rows`: the forecasts with all of their hits applied."""
    grouped = hits.groupby("cell")
    factor = grouped["factor"].prod().reindex(rows.index, fill_value=1)
    extra = grouped["extra"].sum().reindex(rows.index, fill_value=0)
    reason = grouped["reason"].agg(lambda said: "; ".join(dict.fromkeys(said)))
    return rows.assign(
        **{name: (rows[name] * factor + extra).clip(lower=0) for name in figures},
        status=rows["status"].mask(rows.index.isin(hits["cell"]), "open"),
        unadjusted=rows["forecast"],
        reason=reason.reindex(rows.index, fill_value=""),
    )


def _forecast_without_each(hits: pd.DataFrame) -> pd.Series:
    """Return for each hit the forecast that the other hits on its cell would have given."""
    factor = hits["factor"].clip(lower=TINY)
    other_factors = factor.groupby(hits["cell"]).transform("prod") / factor
    all_extras = hits["extra"].groupby(hits["cell"]).transform("sum")
    return (hits["forecast"] * other_factors + all_extras - hits["extra"]).clip(lower=0)


def _guessed_hours_notes(parties: pd.DataFrame) -> Iterator[str]:
    for party in parties[parties["guessed"]].drop_duplicates("row").itertuples():
        yield (
            f'"{party.reason}" on {party.date:%F} is in a shift that seldom opens that day, and is '
            f"taken to last {clock_text(party.start)}–{clock_text(party.end)}. Give the right "
            'times in a column "hours".'
        )


def _closed_day_notes(unused: pd.DataFrame) -> Iterator[str]:
    for hit in unused.drop_duplicates("date").itertuples():
        assumed = hit.status == "assumed-closed"
        other_way = ", or give an amount with its shift or hours" if assumed else ""
        yield (
            f"The adjustment for {hit.date:%F} falls on a closed "
            f"{'shift' if hit.of_shift else 'day'} and is not used. To open it, say so in the "
            f"events file{other_way}."
        )


def _on_each_day(changes: pd.DataFrame, dates: pd.DatetimeIndex) -> pd.DataFrame:
    """Repeat each `row` of the file for each `date` among `dates` that it covers."""
    days = changes.reset_index(names="row").merge(dates.to_frame(name="date"), "cross")
    return days[days["date"].between(days["since"], days["until"])]


def _match_series(
    file: SideFile, columns: dict[str, str], due: np.ndarray, reading: Reading
) -> pd.DataFrame:
    """Pair each `row` of the file with each `series` that it covers, and that series' `store`.

    `of_shift` says whether the row names a shift. A row that is `due` in the plan must match.
    """
    keys = reading.panel.keys
    pairs = file.match(keys, columns)
    file.require_matched(due, keys, columns)
    unmatched = file.cells.index[due & ~np.isin(np.arange(len(due)), pairs["row"])]
    if len(unmatched):
        raise UserError(f"row {unmatched[0]} names a shift that its store does not have.")
    shifts = file.match(keys, {key: column for key, column in columns.items() if key == "shift"})
    return pairs.assign(
        store=reading.series["store"].to_numpy()[pairs["series"]],
        of_shift=pairs["row"].isin(shifts.loc[shifts["named"] > 0, "row"]),
    )


def _place_parties(changes: pd.DataFrame, hours: pd.DataFrame) -> pd.DataFrame:
    """Keep an amount with hours only for the shift nearest to them.

    An amount without hours, on a named shift that seldom opens, is given `guessed` ones.
    """
    usual = with_hours(changes[["series", "date"]], hours)
    later_start = np.maximum(changes["start"], usual["start"])
    overlap = np.minimum(changes["end"], usual["end"]) - later_start
    days = [changes[name] for name in ("row", "store", "date")]
    nearest = overlap.fillna(-np.inf).groupby(days).rank("first", ascending=False) == 1
    kept = changes["start"].isna() | nearest
    seldom = ~(usual["traded"] >= SELDOM) | (usual["length"] == 0)
    guessed = changes["start"].isna() & changes["of_shift"] & (changes["amount"] > 0) & seldom
    return changes.assign(
        start=changes["start"].mask(guessed, usual["start"]),
        end=changes["end"].mask(guessed, np.maximum(usual["end"], usual["start"] + PARTY_MINUTES)),
        guessed=guessed,
    )[kept]


def _parse_rows(file: SideFile, keys: list[str], reading: Reading) -> pd.DataFrame:
    """Return `since, until, percent, amount, start, end, reason` for each row of the file."""
    cells, date_format = file.cells, reading.settings.date_format
    column = _find_columns(cells)
    used = [*keys, *(str(own.name) for own in column.values())]
    span = file.span_columns(date_format, used)
    known = ", ".join([*reading.panel.keys, *_COLUMNS])
    file.require_understood([*used, *span], f"Remove it, or call it one of: date, end, {known}.")
    days = file.spans(span, date_format)
    refuse_cells(cells[span[0]], days[0] == NO_DAY, "is not a date. Correct it.")
    since, until = (day.astype("datetime64[D]") for day in days)
    changes = pd.DataFrame({"since": since, "until": until, "percent": 0.0, "amount": 0.0})
    for name in column.keys() & {"percent", "amount"}:
        changes[name] = _parse_figures(column[name], name == "percent", file.decimal)
    changes[["start", "end"]] = np.nan
    if "hours" in column:
        changes[["start", "end"]] = _parse_hours(
            column["hours"], changes, reading.settings.day_start
        )
    said = np.asarray(labels(column["reason"])) if "reason" in column else np.full(len(cells), "")
    return changes.assign(reason=np.where(said == "", "adjusted", said))


def _find_columns(cells: pd.DataFrame) -> dict[str, pd.Series]:
    """Return those of the `_COLUMNS` that the file has, whatever it calls them."""
    found = {name: names.named(cells, pattern) for name, pattern in _COLUMNS.items()}
    found["percent"] = [name for name in cells if "%" in name] or found["percent"]
    if not (found["percent"] or found["amount"]):
        raise UserError('it needs a column "percent" or "amount", beside the date.')
    return {name: cells[headers[0]] for name, headers in found.items() if headers}


def _parse_figures(column: pd.Series, percent: bool, decimal: str | None) -> np.ndarray:
    """Return a column's percentages or amounts, 0 if blank. Refuse what may be the other kind."""
    if not percent:
        refuse_cells(column, matching(column, ".*%.*"), 'is a percentage. Move it to "percent".')
    elif column.dtype.kind not in "iuf":
        refuse_cells(column, matching(column, r".*\p{Sc}.*"), 'is money. Move it to "amount".')
        column = column.astype(object).replace(r"\s*%", "", regex=True)
    values = np.nan_to_num(parse_numbers(column, None, decimal))
    if percent:
        refuse_cells(column, values < -100, "takes away more than all sales. Use -100 at most.")
    # A workbook stores a cell shown as 20% as 0.2.
    complaint = 'could be a fraction or a percentage. Write 20 for 20%, in the column "percent".'
    refuse_cells(column, (values != 0) & (np.abs(values) < 1), complaint)
    return values


def _parse_hours(column: pd.Series, changes: pd.DataFrame, day_start: object) -> np.ndarray:
    """Return [row, 2]: the start and end in minutes since the trading day's midnight, or NaN."""
    given = ~is_blank(column)
    plain = (changes["amount"] > 0) & (changes["percent"] == 0)
    refuse_cells(column, given & ~plain.to_numpy(), "needs an amount above 0, and no percent.")
    times = np.full((len(column), 2), np.nan)
    with within(f'column "{column.name}"'):
        for row in np.flatnonzero(given):
            times[row] = span_of(column.iloc[row])[:2]
    refuse_cells(column, given & np.isnan(times[:, 0]), "needs two times, as in 18:00-23:00.")
    return times + DAY * (times[:, 1:] <= minutes_of(day_start, "--data.day_start"))
