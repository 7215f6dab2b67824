"""The rota on the page, as bars over the need, and what it costs."""

from typing import Any

import numpy as np
import pandas as pd

from deepshift.data.days.hours import STEP
from deepshift.planning.labour import Labour
from deepshift.planning.need import Need
from deepshift.planning.plan import Plan
from deepshift.planning.staff_settings import EVERYONE
from deepshift.report.forecast_grid import own_rows
from deepshift.report.forecast_words import day_text, days_text, hours_text, money, times_text
from deepshift.report.page import Page
from deepshift.tables.timestamps import clock_text

DAYS = 28  # that are drawn or listed
MOST_DRAWN = 2000  # turns
MOST_TICKS = 8


def add_rota(page: Page, plan: Plan, store: int, level: int = 2) -> None:
    """For one store: a row for each day, with a band for each role."""
    if not (plan.labour and plan.need):
        return
    dates = plan.window.dates[:DAYS]
    turns = own_rows(plan, plan.labour.rota, store).dropna(subset="start")
    turns = turns[turns["date"].isin(dates)]
    if not 0 < len(turns) <= MOST_DRAWN:
        return
    opens, closes = turns["start"].min() // 60 * 60, -(-turns["end"].max() // 60) * 60
    crews = (
        own_rows(plan, plan.need.crews, store).reset_index().set_index(["date", "role"])["index"]
    )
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
    every = 60 * -(-(closes - opens) // (60 * MOST_TICKS))
    ticks = [
        (clock_text(at), (at - opens) / (closes - opens)) for at in np.arange(opens, closes, every)
    ]
    page.heading("The rota", level).template(
        "forecast_rota.html",
        days=days,
        ticks=ticks,
        hours=(closes - opens) / 60,
        roles=roles if roles != [EVERYONE] else [],
        more=plan.window.horizon > DAYS,
    )


def _band(
    need: Need, crew: int, turns: pd.DataFrame, opens: float, closes: float
) -> dict[str, Any]:
    """Places are shares of the width. Each turn, the longest first, takes the lowest free lane."""
    lanes: list[list[tuple[float, float]]] = []
    bars = []
    for turn in turns.sort_values(["start", "hours"], ascending=[True, False]).itertuples():
        lane = next((lane for lane in lanes if lane[-1][1] <= turn.start), None)
        if lane is None:
            lanes.append(lane := [])
        lane.append((turn.start, turn.end))
    lanes.sort(key=lambda lane: sum(start - end for start, end in lane))
    for height, lane in enumerate(lanes):
        for start, end in lane:
            place = np.array([start - opens, end - start]) / (closes - opens)
            bars.append((height, *place, times_text(start, end)))
    people = pd.Series(need.people[crew], need.minutes)
    people = people.reindex(np.arange(opens, closes, STEP), fill_value=0)
    outline = "".join(f"V{-count}h1" for count in people)
    return {"lanes": len(lanes), "bars": bars, "outline": f"M0 0{outline}V0z", "steps": len(people)}


def add_costs(page: Page, plan: Plan, store: int, level: int = 2) -> None:
    labour: Labour | None = plan.labour
    if not (labour and labour.paid):
        return
    costs = labour.costs[(labour.costs["series"] == store) & (labour.costs["hours"] > 0)]
    costs = costs[(costs["period"] != "month") & costs["date"].isin(plan.window.dates[:DAYS])]
    rows = [
        (
            days_text(row.date, row.end) if row.period == "week" else day_text(row.date),
            "",
            list(cost_cells(plan, row).values()),
            row.period == "week",
        )
        for row in costs.sort_values(["end", "period"]).itertuples()
    ]
    if rows:
        heads = cost_cells(plan, costs.iloc[0])
        page.heading("Labour cost", level).template(
            "forecast_figures.html", heads=heads, lines=rows
        )


def cost_cells(plan: Plan, row: pd.Series) -> dict[str, str]:
    """A row of the costs in words, by heading."""
    cells = {"Hours": hours_text(row.hours)}
    if pd.notna(row.cost):
        cells["Cost"] = money(row.cost, plan.reading)
        if plan.reading.unit == "sales":
            cells["Of sales"] = "" if pd.isna(row.percent) else f"{row.percent:.1f}%"
    if plan.staffing.crews["budget"].notna().any():
        cells["Over budget"] = f"{hours_text(row.over_hours)} hours" if row.over_hours > 0 else ""
    return cells
