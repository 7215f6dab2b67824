"""The page that a manager schedules from."""

import pandas as pd

from deepshift.planning.plan import Plan
from deepshift.planning.reasons import odd_days
from deepshift.planning.rows import first_of_store, named, store_keys
from deepshift.report.forecast_chart import history_and_forecast
from deepshift.report.forecast_grid import OVERALL, amount, day_text, days_text, grids, span
from deepshift.report.forecast_record import add_record
from deepshift.report.page import Page
from deepshift.report.reading import LISTED, add_gaps, add_reading

MOST_GRIDS = 30  # of single stores, each a week; beyond that, each store is a line of a table
MOST_LINES = 2000
MOST_COLUMNS = 9
ODD_DAYS = 10
PARTS = {
    "level": "Average day",
    "weekday": "Day of week",
    "event": "Holiday or event",
    "other": "Season, trend, other",
    "adjustment": "Your changes",
}


def forecast_page(plan: Plan, outcome: pd.DataFrame | None, notes: list[str]) -> Page:
    reading, dates = plan.reading, plan.window.dates
    panel, stores = reading.panel, pd.unique(first_of_store(reading.series))
    title = "Sales forecast" if plan.staff is None else "Sales and staff"
    page = Page(
        f"{title}{' (simulated)' if panel.simulated else ''}",
        f"{days_text(dates[0], dates[-1])} {dates[-1].year}, from {reading.facts['Sales']} "
        f"up to {day_text(panel.date(panel.days - 1))}",
    )
    page.template("forecast_top.html", tiles=_tiles(plan)).notes(notes)
    page.heading("All stores together" if len(stores) > 1 else "Day by day")
    _add_grids(page, plan, OVERALL)
    page.template("forecast_key.html", staffing=plan.staffing, adjusted="reason" in plan.rows)
    _add_adjustments(page, plan)
    page.heading("Recent sales and the forecast").template(
        "forecast_chart.html",
        wide=history_and_forecast(plan, weeks=8, width=8.5),
        narrow=history_and_forecast(plan, weeks=3, width=3.8),
    )
    page.heading("Why a day is high or low").paragraph(
        "The average day is that of the last eight weeks. The parts add up to the forecast."
    )
    _add_reasons(page, plan, OVERALL)
    add_record(page, plan.record, outcome)
    if len(stores) > 1 and len(stores) * -(-len(dates) // 7) <= MOST_GRIDS:
        for store in stores:
            _add_store(page, plan, store)
    elif len(stores) > 1:
        _add_store_lines(page, plan)
    add_gaps(page, reading)
    _add_odd_days(page, plan)
    add_reading(page, reading)
    return page


def _tiles(plan: Plan) -> list[tuple[str, str, str]]:
    totals = plan.totals[plan.totals["series"] == OVERALL]
    week = totals[totals["period"] == "week"].iloc[0]
    days = totals[(totals["period"] == "day") & (totals["date"] <= week["end"])]
    busiest = days.loc[days["forecast"].idxmax()]
    name = "The week" if len(days) == 7 == plan.window.horizon else days_text(week.date, week.end)
    tiles = [
        (name, amount(week["forecast"]), f"likely {span(week['q10'], week['q90'])}"),
        ("Busiest day", day_text(busiest["date"]), f"about {amount(busiest['forecast'])}"),
    ]
    staff = plan.staff
    if staff is not None and (hours := staff.loc[staff["date"] <= week["end"], "hours"].sum()):
        tiles.append(
            ("Staff hours", amount(hours), f"sales of {amount(week['mean'] / hours)} an hour")
        )
    return tiles


def _add_grids(page: Page, plan: Plan, store: int) -> None:
    for grid in grids(plan, store):
        if len(grid[0]) > MOST_COLUMNS:  # hourly shifts, say: the days go across
            grid = [list(line) for line in zip(*grid, strict=True)]
        page.template("forecast_grid.html", grid=grid)


def _add_store(page: Page, plan: Plan, store: int) -> None:
    flag = plan.rows.loc[plan.rows["series"] == store, "flag"].iloc[0]
    page.heading(plan.reading.label(store, shift=False) + (f" ({flag})" if flag else ""))
    _add_grids(page, plan, store)
    _add_reasons(page, plan, store)


def _add_reasons(page: Page, plan: Plan, store: int) -> None:
    days = plan.reasons[(plan.reasons["series"] == store) & (plan.reasons["forecast"] > 0)]
    if days["forecast"].max() >= 100:  # rounded so that the parts still add up
        days = days.round(dict.fromkeys([*PARTS, "forecast"], 0))
        days["other"] += days["forecast"] - days[list(PARTS)].sum(axis=1)
    parts = [part for part in PARTS if days[part].any()]
    lines = [
        (
            day_text(day["date"]),
            day["occasion"],
            [amount(day[p], "" if p == "level" else "+") if day[p] else "" for p in parts],
            amount(day["forecast"]),
        )
        for day in days.head(28).to_dict("records")
    ]
    if lines:
        page.template("forecast_reasons.html", parts=[PARTS[p] for p in parts], lines=lines)


def _add_adjustments(page: Page, plan: Plan) -> None:
    if "reason" in plan.rows and len(rows := plan.rows[plan.rows["reason"] != ""]):
        columns = {"date": "Day", "unadjusted": "Before", "forecast": "After", "reason": "Reason"}
        table = named(rows[["series", *columns]], plan.reading.panel.keys).rename(columns=columns)
        formats = {"Day": "%a %d %b", "Before": ",.0f", "After": ",.0f"}
        page.heading("Your changes", 3).table(table, formats, LISTED)


def _add_store_lines(page: Page, plan: Plan) -> None:
    """The first week, a line a store."""
    dates, store = plan.window.dates[:7], first_of_store(plan.reading.series)
    totals = plan.totals[(plan.totals["scope"] == "store") & plan.totals["date"].isin(dates)]
    days = totals[totals["period"] == "day"].pivot(
        index="series", columns="date", values="forecast"
    )
    weeks = totals[totals["period"] == "week"].set_index("series")
    table = days.head(MOST_LINES).map(amount).set_axis(dates.strftime("%a"), axis="columns")
    table["Total"] = weeks["forecast"].map(amount)
    table["Likely range"] = weeks["q10"].combine(weeks["q90"], span)
    if plan.staff is not None:
        staff = plan.staff[plan.staff["date"].isin(dates)]
        hours = staff.groupby(store[staff["series"]])["hours"].sum()
        table["Staff hours"] = hours.reindex(table.index, fill_value=0).map(amount)
    flags = plan.rows.groupby("series")["flag"].first()
    names = [plan.reading.label(series, shift=False) for series in table.index]
    page.heading("Store by store").template(
        "forecast_stores.html",
        heads=list(table),
        lines=list(zip(names, flags[table.index], table.to_numpy(), strict=True)),
        count=len(days),
        span=days_text(dates[0], dates[-1]),
    )


def _add_odd_days(page: Page, plan: Plan) -> None:
    panel = plan.reading.panel
    odd = odd_days(panel, first_of_store(plan.reading.series))
    if len(odd):
        page.heading("Odd days").paragraph(
            "These days of the last six months were furthest from the same weekday in the weeks "
            "around them. If you know why, add them to an events file so that the model can learn."
        )
        table = named(odd.head(ODD_DAYS).sort_values("date"), store_keys(panel.keys))
        page.table(table, {"date": "%a %d %b %Y", "sales": ",.0f", "usual": ",.0f"})
