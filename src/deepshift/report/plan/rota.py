"""The rota on the page, as bars over the need, and what it costs."""

import math
from typing import Any

import numpy as np
import pandas as pd

from deepshift.data.days.hours import STEP
from deepshift.planning.plan import Plan
from deepshift.planning.rota.half_hours import covered
from deepshift.planning.rota.need import Need
from deepshift.planning.rota.settings import EVERYONE
from deepshift.report.page import Page
from deepshift.report.plan.grid import own_rows
from deepshift.report.plan.words import day_text, hours_text, money, times_text
from deepshift.tables.timestamps import clock_text

DAYS = 35  # that are drawn or listed
MOST_DRAWN = 2000  # turns; a larger rota is left off the page
MOST_TICKS = 8  # times shown above the bars


def add_rota(page: Page, plan: Plan, store: int, level: int = 2) -> None:
    """Add one store's rota to the page: a row for each day, with a band for each role."""
    if not (plan.labour and plan.need):
        return
    dates = plan.window.dates[:DAYS]
    turns = own_rows(plan, plan.labour.rota, store).dropna(subset="start")
    turns = turns[turns["date"].isin(dates)]
    if not 0 < len(turns) <= MOST_DRAWN:
        return
    opens, closes = turns["start"].min() // 60 * 60, np.ceil(turns["end"].max() / 60) * 60
    crews = own_rows(plan, plan.need.crews, store).reset_index(names="crew")
    crews = crews.set_index(["date", "role"])["crew"]
    roles = [role for role in plan.staffing.crews["role"].unique() if role in set(turns["role"])]
    days = [
        {
            "name": day_text(date),
            "hours": hours_text(day["hours"].sum()),
            "bands": [
                _band(plan.need, crews[date, role], own, opens, closes)
                | {"role": roles.index(role)}
                for role, own in day.groupby("role", sort=False)
            ],
        }
        for date, day in turns.groupby("date")
    ]
    page.heading("The rota", level).template(
        "plan/rota.html",
        days=days,
        ticks=_ticks(opens, closes),
        hours=(closes - opens) / 60,
        roles=roles if roles != [EVERYONE] else [],
        more=plan.window.horizon > DAYS,
    )


def _ticks(opens: float, closes: float) -> list[tuple[str, float]]:
    """Return whole hours to label, each with its place as a share of the width."""
    every = 60 * math.ceil((closes - opens) / (60 * MOST_TICKS))
    minutes = np.arange(opens, closes, every)
    return [(clock_text(at), (at - opens) / (closes - opens)) for at in minutes]


def _band(
    need: Need, crew: int, turns: pd.DataFrame, opens: float, closes: float
) -> dict[str, Any]:
    """Return what the template draws for one crew: its turns as bars, and its counts as paths.

    Each turn takes the first lane that is free. Its place is in shares of the width.
    """
    ends: list[float] = []  # of each lane's latest turn
    bars = []
    for turn in turns.sort_values(["start", "hours"], ascending=[True, False]).itertuples():
        lane = next((lane for lane, end in enumerate(ends) if end <= turn.start), len(ends))
        ends[lane : lane + 1] = [turn.end]  # which adds the lane if it is new
        place = np.array([turn.start - opens, turn.end - turn.start]) / (closes - opens)
        bars.append((lane, *place, times_text(turn.start, turn.end)))
    minutes = np.arange(opens, closes, STEP)
    counts = {
        "working": covered(turns["start"], turns["end"], minutes).sum(axis=0),
        "needed": pd.Series(need.people[crew], need.minutes).reindex(minutes, fill_value=0),
    }
    # In SVG, each half hour goes to the height of its count and then one step to the right.
    paths = {name: "".join(f"V{-n}h1" for n in people) for name, people in counts.items()}
    return {"lanes": len(ends), "bars": bars, "paths": paths, "steps": len(minutes)}


def add_costs(page: Page, plan: Plan, store: int, level: int = 2) -> None:
    """Add a table of one store's labour cost by day and week, if wages are known."""
    labour = plan.labour
    if not (labour and labour.paid):
        return
    costs = labour.costs[(labour.costs["series"] == store) & (labour.costs["hours"] > 0)]
    costs = costs[(costs["period"] != "month") & costs["date"].isin(plan.window.dates[:DAYS])]
    rows = [
        (_period_text(row), "", list(cost_cells(plan, row).values()), row.period == "week")
        for row in costs.sort_values(["end", "period"]).itertuples()
    ]
    if rows:
        heads = cost_cells(plan, costs.iloc[0])
        page.heading("Labour cost", level).template("plan/figures.html", heads=heads, lines=rows)


def _period_text(row: pd.Series) -> str:
    if row.period == "day":
        return day_text(row.date)
    return "Week" if (row.end - row.date).days == 6 else "These days"


def cost_cells(plan: Plan, row: pd.Series) -> dict[str, str]:
    """Return a row of the costs as texts, by their headings."""
    cells = {"Hours": hours_text(row.hours)}
    if pd.notna(row.cost):
        cells["Cost"] = money(row.cost, plan.reading)
        if plan.reading.unit == "sales":
            cells["Of sales"] = "" if pd.isna(row.percent) else f"{row.percent:.1f}%"
    if plan.staffing.crews["budget"].notna().any():
        cells["Over budget"] = f"{hours_text(row.over_hours)} hours" if row.over_hours > 0 else ""
    return cells
