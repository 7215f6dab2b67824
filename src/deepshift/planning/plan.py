"""From a fitted model to the plan: forecasts, adjustments, totals, reasons, the rota and costs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from deepshift.data.days.panel import Panel
from deepshift.data.reading import Reading
from deepshift.evaluation.finishing import store_flags
from deepshift.evaluation.forecaster import Forecaster
from deepshift.evaluation.tables import coming_days, level_column
from deepshift.planning.forecast.adjustments import Adjusted, Adjustments
from deepshift.planning.forecast.context import context, unknowns
from deepshift.planning.forecast.follow_up import FollowUp
from deepshift.planning.forecast.groups import group_totals
from deepshift.planning.forecast.reasons import cause_table, causes, reason_table
from deepshift.planning.forecast.record import Record
from deepshift.planning.forecast.status_notes import status_notes
from deepshift.planning.forecast.totals import add_up, correlations
from deepshift.planning.prep.quantities import Prep
from deepshift.planning.rota.labour import Labour
from deepshift.planning.rota.need import Need
from deepshift.planning.rota.opening import changed_hours
from deepshift.planning.rota.staff import Staffing
from deepshift.planning.rows import StoreDays, first_of_store, named, numbered
from deepshift.planning.window import Window
from deepshift.tables.timestamps import clock_text


@dataclass(frozen=True)
class Plan:
    """Its tables are numbered: see `rows`."""

    reading: Reading
    window: Window
    record: Record
    follow_up: FollowUp | None  # of earlier plans
    staffing: Staffing
    rows: pd.DataFrame
    store_flags: np.ndarray  # by series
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
    unadjusted = _forecasts(model, panel, window, levels)
    rows, changes, parties, notes = (
        adjustments.apply(unadjusted, figures)
        if adjustments
        else Adjusted(unadjusted, None, None, [])
    )
    prep = Prep.of(rows, prep_levels, record, panel) if prep_levels else None
    rows = rows.drop(columns=unpublished)
    totals = add_up(rows, store, correlations(record.own, panel, store, window.skipped))
    grid = StoreDays(totals, store)
    why = causes(model, panel, unadjusted, rows, grid)
    spells = staffing.spells(rows, parties)
    need = None if panel.items else Need.of(reading, staffing, spells)
    labour = Labour.of(staffing, spells, need, totals, reading) if staffing.wanted else None
    flags = store_flags(panel)
    notes = [
        *status_notes(reading, rows, flags),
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
        store_flags=flags,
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
    model: Forecaster, panel: Panel, window: Window, levels: Sequence[float]
) -> pd.DataFrame:
    rows = numbered(coming_days(model, panel, levels), panel.keys)
    return rows[rows["date"].isin(window.dates)].reset_index(drop=True)


def _on_the_clock(minutes: pd.Series) -> pd.Series:
    codes, distinct = pd.factorize(minutes)
    return pd.Series(pd.Series(map(clock_text, distinct), dtype="str").reindex(codes).array)
