"""The page that a manager schedules from."""

import pandas as pd

from deepshift.planning.forecast.occasions import odd_days
from deepshift.planning.plan import Plan
from deepshift.planning.rows import first_of_store, named
from deepshift.report.page import Page
from deepshift.report.plan.chart import history_and_forecast
from deepshift.report.plan.grid import OVERALL, day_by_day, grids
from deepshift.report.plan.prep import add_prep
from deepshift.report.plan.reasons import add_reasons
from deepshift.report.plan.record import add_record
from deepshift.report.plan.rota import add_costs, add_rota, cost_cells
from deepshift.report.plan.words import amount, day_text, days_text, hours_text, money, span
from deepshift.report.reading import LISTED, add_gaps, add_reading

MOST_GRIDS = 30  # of single stores, each a week; beyond that, each store is a line of a table
MOST_LINES = 2000
MOST_SHIFTS = 6  # side by side; with more, the days go across
ODD_DAYS = 10


def forecast_page(plan: Plan, notes: list[str]) -> Page:
    reading, dates = plan.reading, plan.window.dates
    panel, stores = reading.panel, pd.unique(first_of_store(reading.series))
    title = reading.unit.capitalize() + (" and staff" if plan.labour else " forecast")
    page = Page(
        f"{title}{' (simulated)' if panel.simulated else ''}",
        f"{days_text(dates[0], dates[-1])} {dates[-1].year}, from {reading.facts['Sales']} "
        f"up to {day_text(panel.date(panel.days - 1))}",
    )
    page.template("plan/top.html", tiles=_tiles(plan)).notes(notes)
    page.heading("All stores together" if len(stores) > 1 else "Day by day")
    _add_grids(page, plan, OVERALL)
    page.template(
        "plan/key.html",
        staffing=plan.staffing,
        adjusted="reason" in plan.rows,
        unit=reading.unit,
    )
    if plan.prep:
        add_prep(page, plan, plan.prep)
    if len(stores) == 1:
        add_rota(page, plan, OVERALL)
    add_costs(page, plan, OVERALL)
    _add_months(page, plan)
    _add_adjustments(page, plan)
    page.heading(f"Recent {reading.unit} and the forecast").template(
        "plan/chart.html",
        wide=history_and_forecast(plan, weeks=8, width=8.5),
        narrow=history_and_forecast(plan, weeks=3, width=3.8),
    )
    add_reasons(page.heading("Why a day is high or low"), plan, OVERALL, explained=True)
    add_record(page, plan)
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
    reading, totals = plan.reading, day_by_day(plan).query(f"series == {OVERALL}")
    week = totals[totals["period"] == "week"].iloc[0]
    days = totals[(totals["period"] == "day") & (totals["date"] <= week["end"])]
    busiest = days.loc[days["forecast"].idxmax()]
    name = "The week" if len(days) == 7 == plan.window.horizon else days_text(week.date, week.end)
    tiles = [
        (name, money(week["forecast"], reading), f"likely {span(week['q10'], week['q90'])}"),
        ("Busiest day", day_text(busiest["date"]), f"about {money(busiest['forecast'], reading)}"),
    ]
    if plan.labour and week.hours:
        hourly = f"{reading.unit} of {money(week.forecast / week.hours, reading)} an hour"
        tiles.append(("Staff hours", hours_text(week.hours), hourly))
        if plan.labour.paid:
            share = f"{week.percent:.1f}% of sales" if pd.notna(week.percent) else ""
            tiles.append(("Labour cost", money(week.cost, reading), share))
    return tiles


def _add_grids(page: Page, plan: Plan, store: int) -> None:
    for grid in grids(plan, store):
        shifts = sum(cell.kind == "head" for cell in grid[0]) - 1
        layout = "across" if shifts > MOST_SHIFTS else "shifts" if shifts else "slim"
        if layout == "across":
            grid = [list(line) for line in zip(*grid, strict=True)]
        page.template("plan/grid.html", grid=grid, layout=layout)


def _add_months(page: Page, plan: Plan) -> None:
    lines, cells = [], {}
    for month in day_by_day(plan).query(f"series == {OVERALL} and period == 'month'").itertuples():
        whole = month.date.is_month_start and month.end.is_month_end
        cells = {
            "Forecast": money(month.forecast, plan.reading),
            "Likely": span(month.q10, month.q90),
        }
        cells |= cost_cells(plan, month) if plan.labour else {}
        part = "" if whole else f"{month.date.day}–{month.end.day} {month.end:%b} only"
        lines.append((f"{month.date:%B %Y}", part, cells.values(), False))
    if lines:
        page.heading("Month by month").template("plan/figures.html", heads=cells, lines=lines)


def _add_store(page: Page, plan: Plan, store: int) -> None:
    flag = plan.store_flags[store]
    page.heading(plan.reading.label(store, shift=False) + (f" ({flag})" if flag else ""))
    _add_grids(page, plan, store)
    add_rota(page, plan, store, 3)
    add_costs(page, plan, store, 3)
    add_reasons(page.heading("Why a day is high or low", 3), plan, store)


def _add_adjustments(page: Page, plan: Plan) -> None:
    if "reason" in plan.rows and len(rows := plan.rows[plan.rows["reason"] != ""]):
        columns = {"date": "Day", "unadjusted": "Before", "forecast": "After", "reason": "Reason"}
        table = named(rows[["series", *columns]], plan.reading.panel.keys).rename(columns=columns)
        formats = {"Day": "%a %d %b", "Before": ",.0f", "After": ",.0f"}
        page.heading("Your changes").table(table, formats, LISTED)


def _add_store_lines(page: Page, plan: Plan) -> None:
    """The first week, a line a store."""
    dates, totals = plan.window.dates[:7], day_by_day(plan)
    totals = totals[(totals["scope"] == "store") & totals["date"].isin(dates)]
    days = totals[totals["period"] == "day"].pivot(
        index="series", columns="date", values="forecast"
    )
    weeks = totals[totals["period"] == "week"].set_index("series")
    table = days.head(MOST_LINES).map(amount).set_axis(dates.strftime("%a"), axis="columns")
    table["Total"] = weeks["forecast"].map(amount)
    table["Likely range"] = weeks["q10"].combine(weeks["q90"], span)
    if plan.labour:
        cells = [cost_cells(plan, week) for week in weeks.itertuples()]
        table = table.join(pd.DataFrame(cells, weeks.index))
    names = [plan.reading.label(series, shift=False) for series in table.index]
    page.heading("Store by store").template(
        "plan/stores.html",
        heads=list(table),
        lines=list(zip(names, plan.store_flags[table.index], table.to_numpy(), strict=True)),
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
        table = named(odd.head(ODD_DAYS).sort_values("date"), panel.store_keys)
        table = table.rename(columns={"sales": "sold"})
        page.table(table, {"date": "%a %d %b %Y", "sold": ",.0f", "usual": ",.0f"})
