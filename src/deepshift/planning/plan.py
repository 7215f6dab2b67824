"""From a fitted model to the plan: forecasts, adjustments, totals, reasons and staff."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from deepshift.data.describe import some
from deepshift.data.reading import Reading
from deepshift.evaluation.forecaster import Forecaster
from deepshift.evaluation.tables import coming_days, level_column
from deepshift.planning.adjustments import Adjustments
from deepshift.planning.reasons import new_events, reasons
from deepshift.planning.record import Record
from deepshift.planning.rows import first_of_store, named, numbered, store_keys
from deepshift.planning.staff import LARGE_CREW, Staffing
from deepshift.planning.totals import add_up, correlations
from deepshift.planning.window import Window
from deepshift.tables.timestamps import clock_text

SHORT_HISTORY = 56  # days since a store's first sale


@dataclass(frozen=True)
class Plan:
    """Its tables are numbered: see `rows`."""

    reading: Reading
    window: Window
    record: Record
    staffing: Staffing | None
    rows: pd.DataFrame
    totals: pd.DataFrame
    reasons: pd.DataFrame
    staff: pd.DataFrame | None
    notes: list[str]

    def tables(self) -> dict[str, pd.DataFrame]:
        """The tables as they are published, by the names of their files."""
        keys = self.reading.panel.keys
        backtest = named(self.record.rows, keys)
        tables = {
            "forecast": named(self.rows, keys),
            "totals": named(self.totals, store_keys(keys)),
            "reasons": named(self.reasons, store_keys(keys)),
            "backtest": backtest[["model", *backtest.columns.drop("model")]],
            "leaderboard": self.record.board,
        }
        if self.staff is not None:
            times = {n: self.staff[n].map(clock_text, "ignore") for n in ("start", "end")}
            tables["staff"] = named(self.staff.drop(columns="capped").assign(**times), keys)
        if self.reading.panel.simulated:
            return {name: table.assign(data="simulated") for name, table in tables.items()}
        return tables


def make_plan(
    model: Forecaster,
    reading: Reading,
    window: Window,
    levels: Sequence[float],
    record: Record,
    staffing: Staffing | None,
    adjustments: Adjustments | None,
) -> Plan:
    store, figures = first_of_store(reading.series), ["mean", *map(level_column, levels)]
    unadjusted = _forecasts(model, reading, window, levels)
    unadjusted.loc[unadjusted["status"] == "inactive", figures] = 0.0
    rows, notes = adjustments.apply(unadjusted, figures) if adjustments else (unadjusted, [])
    totals = add_up(rows, store, correlations(record.own, store, window.skipped))
    why = reasons(reading.panel, unadjusted, rows, totals, store)
    staff = staffing.plan(rows) if staffing else None
    notes = [*_warnings(reading, rows, staff), *notes]
    return Plan(reading, window, record, staffing, rows, totals, why, staff, notes)


def _forecasts(
    model: Forecaster, reading: Reading, window: Window, levels: Sequence[float]
) -> pd.DataFrame:
    rows = numbered(coming_days(model, reading.panel, levels), reading.panel.keys)
    rows = rows[rows["date"].isin(window.dates)].reset_index(drop=True)
    flag = _flags(reading)[rows["series"]]
    return rows.assign(status=rows["status"].where(flag != "inactive", "inactive"), flag=flag)


def _flags(reading: Reading) -> np.ndarray:
    """For each series: inactive, ends early, short history, or nothing."""
    panel, condition = reading.panel, reading.series["condition"].to_numpy(object)
    first = pd.Series(np.where(panel.sales > 0, np.arange(panel.days), panel.days).min(axis=1))
    short = panel.days - first.groupby(reading.series["store"]).transform("min") < SHORT_HISTORY
    return np.where(condition != "active", condition, np.where(short, "short history", ""))


def _warnings(reading: Reading, rows: pd.DataFrame, staff: pd.DataFrame | None) -> Iterator[str]:
    if len(short := rows.loc[rows["flag"] == "short history", "series"].unique()):
        stores = some(reading.label(series, shift=False) for series in short)
        yield (
            f"History is short{stores and f' for {stores}'}: under {SHORT_HISTORY // 7} weeks of "
            "sales, so take the forecast as a rough guide."
        )
    days_ahead = (rows["date"].drop_duplicates() - reading.panel.start).dt.days.to_numpy()
    if new := new_events(reading.panel, days_ahead):
        yield (
            f"The sales have no history of: {some(new)}. No effect can be learned for such an "
            "event, so give the one you expect with --adjustments."
        )
    if staff is not None and (largest := staff["staff"].max()) > LARGE_CREW:
        yield (
            f"A shift calls for {largest:,} people in one role. Check that --staff.target is "
            "sales per labour hour."
        )
    if staff is not None and staff["capped"].any():
        capped = staff[staff["capped"]].drop_duplicates(["series", "date"])
        days = some(capped["date"].sort_values().dt.strftime("%a %d %b"))
        yield f"On {len(capped):,} of the shifts the maximum crew is below the target's: {days}."
