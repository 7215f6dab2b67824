"""A plan as grids of days and shifts, in the words and round numbers that a manager reads."""

from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from deepshift.evaluation.finishing import MAY_BE_CLOSED
from deepshift.planning.plan import Plan
from deepshift.planning.rota.half_hours import covered
from deepshift.planning.rota.settings import EVERYONE
from deepshift.planning.rows import first_of_store
from deepshift.report.plan.words import day_text, hours_text, money, span, times_text

OVERALL = -1  # in place of a store's first series
PAST = {"last_week": "Last week", "last_year": "Last year"}
_SHUT = {"closed": "closed", "assumed-closed": "usually closed", "inactive": "inactive"}
At = tuple[int, pd.Timestamp]  # a series and a date


@dataclass(frozen=True)
class Cell:
    text: str = ""
    below: str = ""  # a figure's range or date, or a day's occasion
    staff: list[str] = field(default_factory=list)
    hours: str = ""
    heat: float = 0  # 1 for the busiest shift
    adjusted: bool = False
    kind: str = ""  # head, total, past or shut


def own_rows(plan: Plan, table: pd.DataFrame, store: int) -> pd.DataFrame:
    """The rows of a table by series that belong to `store`."""
    if store == OVERALL:
        return table
    return table[first_of_store(plan.reading.series)[table["series"]] == store]


def day_by_day(plan: Plan) -> pd.DataFrame:
    """The totals, each day with its occasion and context, and with the rota's hours and cost."""
    table = plan.totals
    if plan.labour:
        table = table.join(plan.labour.costs.drop(columns=table.columns, errors="ignore"))
    days = plan.context.drop(columns="scope").assign(occasion=plan.reasons["occasion"])
    return table.merge(days.assign(period="day"), "left", ["series", "period", "date"])


def grids(plan: Plan, store: int) -> list[list[list[Cell]]]:
    """[week][row][column], with headings. A chain's overall grid, and items', have only totals."""
    keys, rows = plan.reading.panel.keys, own_rows(plan, plan.rows, store)
    single = store != OVERALL or not plan.reading.series["store"].any()
    single &= not plan.reading.panel.items
    members = list(rows["series"].unique()) if single else []
    shifts = members if "shift" in keys else []
    trading = set(rows.loc[rows["status"] == "open", "date"].unique())
    totals = day_by_day(plan).loc[lambda table: table["series"] == store]
    past = [name for name in PAST if totals[name].notna().any()]
    cells = _shift_cells(plan, rows, store) if single else {}
    heads = [Cell(head, kind="head") for head in ["", *keys.get("shift", pd.Series()).iloc[shifts]]]
    heads += [
        Cell("Whole day", kind="head total"),
        *(Cell(PAST[n], kind="head past") for n in past),
    ]
    weeks = []
    for week in totals[totals["period"] == "week"].itertuples():
        grid = [heads]
        days = totals[(totals["period"] == "day") & totals["date"].between(week.date, week.end)]
        for day in days.itertuples():
            line = [cells[series, day.date] for series in members]
            if shifts or not single:  # else the day's one figure is its total
                shut = Cell("closed", kind="total shut")
                line.append(_total(plan, day) if day.date in trading else shut)
            line += [_past(plan, day, name) for name in past]
            grid.append([Cell(day_text(day.date), day.occasion, kind="head"), *line])
        label = Cell("Week" if len(days) == 7 else "These days", kind="head")
        sums = [_past_week(plan, days, name) for name in past]
        weeks.append([*grid, [label, *[Cell()] * len(shifts), _total(plan, week), *sums]])
    return weeks


def as_table(plan: Plan) -> pd.DataFrame:
    """The overall grid as text, for a terminal."""
    weeks = grids(plan, OVERALL)
    lines = [[_in_line(cell) for cell in line] for week in weeks for line in week[1:]]
    table = pd.DataFrame(lines, columns=[cell.text for cell in weeks[0][0]])
    shift = np.array([cell.kind == "head" and cell.text != "" for cell in weeks[0][0]])
    return table if shift.sum() <= 5 else table.loc[:, ~shift]


def _in_line(cell: Cell) -> str:
    figure = f"{cell.text} ({cell.below})" if cell.below and cell.kind != "past" else cell.text
    lines = [cell.text, cell.below] if cell.kind == "head" else [figure, ", ".join(cell.staff)]
    return "\n".join(filter(None, lines))


def _shift_cells(plan: Plan, rows: pd.DataFrame, store: int) -> dict[At, Cell]:
    people, hours = _crews(plan, store)
    cells, top = {}, rows["forecast"].max() or 1
    for row in rows.itertuples():
        at = (row.series, row.date)
        cells[at] = Cell(_SHUT.get(row.status, ""), kind="shut")
        if row.status == "open":
            doubt = f", {MAY_BE_CLOSED}" if row.flag == MAY_BE_CLOSED else ""
            figures = money(row.forecast, plan.reading), span(row.q10, row.q90) + doubt
            adjusted = bool(getattr(row, "reason", ""))
            cells[at] = Cell(*figures, people[at], hours.get(at, ""), row.forecast / top, adjusted)
    return cells


def _crews(plan: Plan, store: int) -> tuple[dict[At, list[str]], dict[At, str]]:
    """For each shift, the fewest and most people that its half hours need, and its hours."""
    people, hours = defaultdict(list), {}
    if plan.labour and plan.need:
        staff = own_rows(plan, plan.labour.staff, store).query("staff > 0")
        crews = own_rows(plan, plan.need.crews, store).reset_index(names="crew")
        staff = staff.merge(crews[["date", "role", "crew"]])
        during = covered(staff["start"], staff["end"], plan.need.minutes)
        for row, steps in zip(staff.itertuples(), during, strict=True):
            needed = [n for n in plan.need.people[row.crew, steps] if n] or [row.staff]
            count = "–".join(map(str, sorted({min(needed), max(needed)})))
            words = f"{count} staff" if row.role == EVERYONE else f"{row.role} {count}"
            people[row.series, row.date].append(words)
            hours[row.series, row.date] = times_text(row.start, row.end) if steps.any() else ""
    return people, hours


def _total(plan: Plan, total: pd.Series) -> Cell:
    hours = [f"{hours_text(total.hours)} hours"] if plan.labour else []
    return Cell(
        money(total.forecast, plan.reading), span(total.q10, total.q90), hours, kind="total"
    )


def _past(plan: Plan, day: pd.Series, name: str) -> Cell:
    sold, date = getattr(day, name), getattr(day, f"{name}_date")
    when = f"{day_text(date)} {date.year}" if name == "last_year" else day_text(date)
    return (
        Cell(kind="past") if pd.isna(sold) else Cell(money(sold, plan.reading), when, kind="past")
    )


def _past_week(plan: Plan, days: pd.DataFrame, name: str) -> Cell:
    """Only if each of the days that are to trade has its counterpart."""
    whole = days.loc[days["forecast"] > 0, name].notna().all() and days[name].notna().any()
    return Cell(money(days[name].sum(), plan.reading) if whole else "", kind="past")
