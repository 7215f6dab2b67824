"""From a fitted model to the plan: forecasts, adjustments, totals, reasons, the rota and costs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from deepshift.data.days.panel import Status, take_days
from deepshift.data.reading import Reading
from deepshift.evaluation.forecaster import Forecaster
from deepshift.evaluation.tables import coming_days, level_column
from deepshift.planning.forecast.adjustments import Adjusted, Adjustments
from deepshift.planning.forecast.context import context, unknowns
from deepshift.planning.forecast.follow_up import FollowUp
from deepshift.planning.forecast.groups import group_totals
from deepshift.planning.forecast.reasons import cause_table, causes, reason_table
from deepshift.planning.forecast.record import Record
from deepshift.planning.forecast.totals import add_up, correlations
from deepshift.planning.prep.quantities import OFF_MENU, Prep, off_menu
from deepshift.planning.rota.labour import Labour
from deepshift.planning.rota.need import Need
from deepshift.planning.rota.opening import changed_hours, with_hours
from deepshift.planning.rota.staff import Staffing
from deepshift.planning.rows import StoreDays, first_of_store, named, numbered
from deepshift.planning.window import Window
from deepshift.settings import some
from deepshift.tables.timestamps import clock_text

SHORT_HISTORY = 56  # days since a store's first sale


@dataclass(frozen=True)
class Plan:
    """Its tables are numbered: see `rows`."""

    reading: Reading
    window: Window
    record: Record
    follow_up: FollowUp | None  # of earlier plans
    staffing: Staffing
    rows: pd.DataFrame
    changes: pd.DataFrame | None  # see `Adjusted.changes`
    totals: pd.DataFrame
    causes: pd.DataFrame
    reasons: pd.DataFrame
    context: pd.DataFrame
    need: Need | None
    labour: Labour | None
    prep: Prep | None
    notes: list[str]

    def tables(self) -> dict[str, pd.DataFrame]:
        """The tables as they are published, by the names of their files."""
        panel, earlier, labour = self.reading.panel, self.follow_up, self.labour
        changes = [earlier.changes if earlier else None, self.changes]
        changes = [table for table in changes if table is not None and len(table)]
        by_series = {
            "forecast": self.rows,
            "backtest": self.record.rows,
            "staff": labour and labour.staff,
            "prep": self.prep and self.prep.rows,
            "earlier": earlier.scored if earlier and len(earlier.scored) else None,
            "pending": earlier.pending if earlier and len(earlier.pending) else None,
            "adjusted": pd.concat(changes) if changes else None,
        }
        by_store = {
            "totals": self.totals,
            "reasons": self.reasons,
            "causes": self.causes,
            "context": self.context,
            "hours": self.need.table() if self.need and self.need.days["timed"].any() else None,
            "rota": labour and labour.rota,
            "costs": labour.costs if labour and labour.paid else None,
        }
        tables = {"leaderboard": self.record.board}
        for group, own in ((by_series, panel.keys), (by_store, panel.store_keys)):
            tables |= {name: named(t, own) for name, t in group.items() if t is not None}
        totals = [
            tables["totals"],
            *group_totals(self.rows, self.record.own, panel, self.window.skipped),
        ]
        columns = dict.fromkeys([*panel.store_keys, *panel.items, *totals[0]])
        tables["totals"] = pd.concat(totals, ignore_index=True)[list(columns)]
        tables["backtest"].insert(0, "model", tables["backtest"].pop("model"))
        for name in tables.keys() & {"staff", "hours", "rota"}:
            for time in ("start", "end"):
                tables[name][time] = _on_the_clock(tables[name][time])
        if panel.simulated:
            return {name: table.assign(data="simulated") for name, table in tables.items()}
        return tables


def make_plan(
    model: Forecaster,
    reading: Reading,
    window: Window,
    levels: Sequence[float],
    record: Record,
    staffing: Staffing,
    adjustments: Adjustments | None,
    follow_up: FollowUp | None,
    prep_levels: Sequence[float] = (),
) -> Plan:
    panel, store = reading.panel, first_of_store(reading.series)
    unpublished = [level_column(level) for level in prep_levels if level not in levels]
    levels = sorted({*levels, *prep_levels})
    figures = ["mean", *map(level_column, levels)]
    unadjusted = _forecasts(model, reading, window, levels, staffing.hours)
    unadjusted.loc[unadjusted["status"] != "open", figures] = 0.0
    rows, changes, parties, notes = (
        adjustments.apply(unadjusted, figures)
        if adjustments
        else Adjusted(unadjusted, None, None, [])
    )
    prep = Prep.of(rows, prep_levels, record, panel) if prep_levels else None
    rows = rows.drop(columns=unpublished)
    totals = add_up(rows, store, correlations(record.own, store, window.skipped))
    grid = StoreDays(totals, store)
    why = causes(model, panel, unadjusted, rows, grid)
    spells = staffing.spells(rows, parties)
    need = None if panel.items else Need.of(reading, staffing, spells)
    labour = Labour.of(staffing, spells, need, totals, reading) if staffing.wanted else None
    notes = [
        *_short_history(reading, rows),
        *unknowns(reading, rows, grid),
        *changed_hours(reading, staffing.hours),
        *(labour.notes if labour else []),
        *notes,
    ]
    return Plan(
        reading=reading,
        window=window,
        record=record,
        follow_up=follow_up and follow_up.before(window.dates),
        staffing=staffing,
        rows=rows,
        changes=changes,
        totals=totals,
        causes=cause_table(why, grid),
        reasons=reason_table(why, panel, rows, grid),
        context=context(panel, grid),
        need=need,
        labour=labour,
        prep=prep,
        notes=notes,
    )


def _forecasts(
    model: Forecaster,
    reading: Reading,
    window: Window,
    levels: Sequence[float],
    hours: pd.DataFrame,
) -> pd.DataFrame:
    panel = reading.panel
    rows = numbered(coming_days(model, panel, levels), panel.keys)
    rows = rows[rows["date"].isin(window.dates)].reset_index(drop=True)
    dropped = with_hours(rows[["series", "date"]], hours)["length"] == 0  # by new opening hours
    if panel.declared is not None:
        days = panel.day(window.first) + np.arange(window.horizon)
        dropped &= take_days(panel.declared, days, 0).ravel() != Status.OPEN
    status = rows["status"].mask(dropped & (rows["status"] == "open"), "assumed-closed")
    flag = _flags(reading)[rows["series"]]
    if panel.items:
        flag[off_menu(rows, panel) & (flag == "")] = OFF_MENU
    return rows.assign(status=status.where(flag != "inactive", "inactive"), flag=flag)


def _flags(reading: Reading) -> np.ndarray:
    """For each series: inactive, ends early, short history, or nothing."""
    panel, condition = reading.panel, reading.series["condition"].to_numpy(object)
    first = pd.Series(np.where(panel.sales > 0, np.arange(panel.days), panel.days).min(axis=1))
    short = panel.days - first.groupby(reading.series["store"]).transform("min") < SHORT_HISTORY
    return np.where(condition != "active", condition, np.where(short, "short history", ""))


def _short_history(reading: Reading, rows: pd.DataFrame) -> Iterator[str]:
    if len(short := rows.loc[rows["flag"] == "short history", "series"].unique()):
        stores = some(reading.label(series, shift=False) for series in short)
        yield (
            f"History is short{stores and f' for {stores}'}: under {SHORT_HISTORY // 7} weeks of "
            "sales, so take the forecast as a rough guide."
        )


def _on_the_clock(minutes: pd.Series) -> pd.Series:
    codes, distinct = pd.factorize(minutes)
    return pd.Series(pd.Series(map(clock_text, distinct), dtype="str").reindex(codes).array)
