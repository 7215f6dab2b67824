"""A plan as grids of days and shifts, in the words and round numbers that a manager reads."""

from dataclasses import dataclass, field

import pandas as pd

from deepshift.planning.plan import Plan
from deepshift.planning.rows import first_of_store
from deepshift.planning.staff_settings import EVERYONE
from deepshift.tables.timestamps import clock_text

OVERALL = -1  # in place of a store's first series
_SHUT = {"closed": "closed", "assumed-closed": "usually closed", "inactive": "inactive"}


@dataclass(frozen=True)
class Cell:
    text: str = ""
    below: str = ""  # a figure's range, or a day's occasion
    staff: list[str] = field(default_factory=list)
    hours: str = ""
    heat: float = 0  # 1 for the busiest shift
    adjusted: bool = False
    kind: str = ""  # head, total or shut


def amount(value: float, sign: str = "") -> str:
    """Whole numbers, but for the small counts of a quiet shop."""
    digits = int(abs(value) < 9.95 and round(value, 1) % 1 != 0)
    return format(value, f"{sign}z,.{digits}f").replace("-", "−")


def span(low: float, high: float) -> str:
    return f"{amount(low)}–{amount(high)}"


def days_text(first: pd.Timestamp, last: pd.Timestamp) -> str:
    return day_text(first) if first == last else f"{day_text(first)} to {day_text(last)}"


def day_text(date: pd.Timestamp) -> str:
    return f"{date:%a} {date.day} {date:%b}"


def own_rows(plan: Plan, table: pd.DataFrame, store: int) -> pd.DataFrame:
    """The rows of a table by series that belong to `store`."""
    if store == OVERALL:
        return table
    return table[first_of_store(plan.reading.series)[table["series"]] == store]


def grids(plan: Plan, store: int) -> list[list[list[Cell]]]:
    """[week][row][column], with headings. A chain's overall grid has only its totals."""
    keys, rows = plan.reading.panel.keys, own_rows(plan, plan.rows, store)
    staff = None if plan.staff is None else own_rows(plan, plan.staff, store)
    single = store != OVERALL or not plan.reading.series["store"].any()
    members = list(rows["series"].unique()) if single else []
    shifts = members if "shift" in keys else []
    trading = set(rows.loc[rows["status"] == "open", "date"])
    totals = plan.totals[plan.totals["series"] == store]
    occasion = plan.reasons[plan.reasons["series"] == store].set_index("date")["occasion"]
    cells = _shift_cells(rows, staff) if single else {}
    heads = ["", *keys.get("shift", pd.Series()).iloc[shifts], "Whole day"]
    weeks = []
    for week in totals[totals["period"] == "week"].itertuples():
        grid = [[Cell(head, kind="head") for head in heads]]
        days = totals[(totals["period"] == "day") & totals["date"].between(week.date, week.end)]
        for day in days.itertuples():
            line = [cells[series, day.date] for series in members]
            if shifts or not single:  # else the day's one figure is its total
                line.append(
                    _total(day, staff) if day.date in trading else Cell("closed", kind="shut")
                )
            grid.append([Cell(day_text(day.date), occasion[day.date], kind="head"), *line])
        label = Cell("Week" if len(days) == 7 else "These days", kind="head")
        weeks.append([*grid, [label, *[Cell()] * len(shifts), _total(week, staff)]])
    return weeks


def as_table(plan: Plan) -> pd.DataFrame:
    """The overall grid as text, for a terminal."""
    weeks = grids(plan, OVERALL)
    lines = [[_in_line(cell) for cell in line] for week in weeks for line in week[1:]]
    table = pd.DataFrame(lines, columns=[cell.text for cell in weeks[0][0]])
    return table if len(table.columns) <= 7 else table.iloc[:, [0, -1]]


def _in_line(cell: Cell) -> str:
    figure = f"{cell.text} ({cell.below})" if cell.below else cell.text
    lines = [cell.text, cell.below] if cell.kind == "head" else [figure, ", ".join(cell.staff)]
    return "\n".join(filter(None, lines))


def _shift_cells(
    rows: pd.DataFrame, staff: pd.DataFrame | None
) -> dict[tuple[int, pd.Timestamp], Cell]:
    people: dict[tuple[int, pd.Timestamp], list[str]] = {}
    hours = {}
    for crew in () if staff is None else staff[staff["staff"] > 0].itertuples():
        words = f"{crew.staff} staff" if crew.role == EVERYONE else f"{crew.role} {crew.staff}"
        people.setdefault((crew.series, crew.date), []).append(words)
        if pd.notna(crew.start):
            times = (clock_text(time).removesuffix(":00") for time in (crew.start, crew.end))
            hours[crew.series, crew.date] = "–".join(times) + " h"
    cells, top = {}, rows["forecast"].max() or 1
    for row in rows.itertuples():
        at = (row.series, row.date)
        cells[at] = Cell(_SHUT.get(row.status, ""), kind="shut")
        if row.status == "open":
            figures = amount(row.forecast), span(row.q10, row.q90)
            adjusted = bool(getattr(row, "reason", ""))
            crew = people.get(at, []), hours.get(at, "")
            cells[at] = Cell(*figures, *crew, row.forecast / top, adjusted)
    return cells


def _total(total: pd.Series, staff: pd.DataFrame | None) -> Cell:
    hours = []
    if staff is not None:
        worked = staff.loc[staff["date"].between(total.date, total.end), "hours"].sum()
        hours = [f"{round(worked, 1):,.10g} hours"]
    return Cell(amount(total.forecast), span(total.q10, total.q90), hours, kind="total")
