"""A column that we add takes the name of none of the user's, and of none of the results'."""

import numpy as np
import pandas as pd
import pytest

from deepshift.cli import main
from deepshift.data.load import load
from deepshift.errors import UserError

DAYS = pd.date_range("2025-01-06", periods=84)
AREAS = {"Terrace": 100.5, "Lounge": 40.25}


def daily(*rows):
    """Each of the rows on every day."""
    return pd.DataFrame([{"Date": day} | row for day in DAYS for row in rows])


def last_day(reading):
    panel = reading.panel
    assert load(reading.settings).panel.digest() == panel.digest()
    return {reading.label(series): sales[-1] for series, sales in enumerate(panel.sales)}


@pytest.mark.parametrize("stores", [["Quay"], ["Market", "Quay"]])
def test_areas_beside_a_store_column_go_through_every_command(write, tmp_path, stores):
    sales = write(daily(*({"Store": store} | AREAS for store in stores)))
    wide = [sales, "--data.wide", "Terrace,Lounge"]
    lines = {
        "prepare": ["prepare", *wide],
        "compare": ["compare", *wide, "--models", "last-week", "--step", "28"],
        "fit": ["fit", *wide, "--model", "weekday-mean"],
        "plan": ["forecast", *wide, "--model", "last-week"],
        "again": ["forecast", sales, "--run", str(tmp_path / "plan")],
        "fitted": ["forecast", "--run", str(tmp_path / "fit")],
        "prepared": ["forecast", str(tmp_path / "prepare/sales.csv"), "--model", "last-week"],
    }
    for name, line in lines.items():
        assert main([*line, "--out", str(tmp_path / name)]) == 0
    expected = {(store, area): sales for store in stores for area, sales in AREAS.items()}
    for name in ("plan", "again", "fitted", "prepared"):
        rows = pd.read_csv(tmp_path / name / "forecast.csv")
        found = rows.groupby(["Store", "area"])["forecast"].median().to_dict()
        assert found == pytest.approx(expected)


@pytest.mark.parametrize("column", ["area", "Area", "part", "Branch"])
def test_the_users_series_column_stays_whatever_it_is_called(read, column):
    sales = daily(*({"Store": "Quay", column: name} | AREAS for name in ("up", "down")))
    added = "area 2" if column.lower() == "area" else "area"
    found = last_day(read(sales, wide="Terrace,Lounge", series=["Store", column, added]))
    assert found == {f"Quay / {n} / {a}": AREAS[a] for n in ("up", "down") for a in AREAS}


def test_areas_of_timed_rows_are_added_up_if_the_series_leave_them_out(read):
    times = pd.date_range("2025-01-06 12:00", periods=60, freq="12h")
    sales = pd.DataFrame({"time": times + pd.Timedelta(hours=7), "Store": "Quay"} | AREAS)
    panel = read(sales, wide="Terrace,Lounge", series="Store", shifts="none").panel
    assert list(panel.keys) == ["Store"] and panel.sales[0, 5] == 2 * sum(AREAS.values())


def test_a_text_column_called_sales_is_not_replaced(read):
    sales = daily({"sales": "busy"} | AREAS, {"sales": "test"} | AREAS)
    assert last_day(read(sales, wide="Terrace,Lounge", exclude="sales=test")) == AREAS


def test_meals_as_columns_are_the_shifts_beside_a_column_called_shift(read):
    sales = daily({"Shift": "Ann", "Lunch": 10.5, "Dinner": 20.25})
    assert last_day(read(sales)) == {"Lunch": 10.5, "Dinner": 20.25}


def test_hours_as_columns_are_times_beside_dates_called_time(read):
    sales = daily({"11:00": 1.5, "12:00": 2.25, "19:00": 4.5}).rename(columns={"Date": "Time"})
    assert last_day(read(sales)) == {"lunch": 3.75, "dinner": 4.5}


@pytest.mark.parametrize("column", ["date", "amount", "series"])
def test_days_as_columns_leave_the_users_column(read, column):
    sales = pd.DataFrame({"2025": ["Quay", "Market"], column: ["inside", "outside"]})
    days = pd.DataFrame(np.outer([1.5, 2.5], np.ones(len(DAYS))), columns=DAYS.strftime("%F"))
    reading = read(pd.concat([sales, days], axis=1), static=column)
    assert last_day(reading) == {"Quay": 1.5, "Market": 2.5}
    assert len(np.unique(reading.panel.static[column].values)) == 2


def test_an_event_leaves_a_covariate_of_its_name(read, write):
    events = write("date,event\n2025-01-08,fair", "events.csv")
    sales = daily({"sales": 10.5}).assign(event_fair=range(len(DAYS)))
    known = read(sales, known="event_fair", events=events).panel.known
    assert known["event_fair"].values[0, :4].tolist() == [0, 1, 2, 3]
    assert known["event_fair 2"].values[0, :4].tolist() == [0, 0, 1, 0]


def test_a_series_column_is_not_lost_to_the_shifts(read):
    text = "time,shift,sales\n2025-01-06 12:00,Ann,1\n2025-01-06 19:00,Bob,2"
    with pytest.raises(UserError, match='series column "shift"'):
        read(text, series="shift", shifts="a=11:00,b=17:00")
