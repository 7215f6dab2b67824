import numpy as np
import pandas as pd
import pytest
from plans import SHIFTS, cafe, on, plan

from deepshift.data.given import read
from deepshift.errors import UserError
from deepshift.planning.rota.settings import StaffSettings
from deepshift.planning.rota.staff import Staffing

FRIDAY, SATURDAY, MONDAY = "2025-04-04", "2025-04-05", "2025-04-07"


def staffing(sales=None, data=None, **settings):
    reading = read(cafe() if sales is None else sales, {"shifts": SHIFTS} | (data or {}))
    return Staffing.of(StaffSettings(**settings), reading)


def fridays(series, **figures):
    rows = pd.DataFrame({"series": series, "date": pd.Timestamp(FRIDAY)} | figures)
    return rows.assign(mean=rows["forecast"])


def crews(rules, rows):
    return rules.plan(rules.spells(rows))


def test_staff_meet_each_roles_target_over_the_hours_traded(tmp_path):
    result = plan(tmp_path, staff={"target": "cook=200,server=90", "maximum": "server=5"})
    staff = result.staff
    assert list(staff) == ["store", "shift", "date", "role", "start", "end", "staff", "hours"]
    assert on(staff, FRIDAY, "staff") == [1, 3, 2, 4]  # 600 in 3 hours, and 1,200 in 4
    assert on(staff, FRIDAY, "hours") == [3, 9, 8, 16]
    assert on(staff, FRIDAY, "start") == ["11:00", "11:00", "18:00", "18:00"]
    assert on(staff, SATURDAY, "staff") == [2, 5, 3, 5]  # dinner calls for 7 servers
    assert on(staff, MONDAY, "staff") == [0, 0, 0, 0]
    assert any("maximum crew" in note for note in result.notes)


def test_the_service_level_picks_the_quantile_and_the_minimum_holds():
    rows = fridays([0, 1], forecast=[30.0, 1200.0], q90=[60.0, 2000.0])
    rules = staffing(target=100, minimum=2, service_level=0.9)
    assert list(crews(rules, rows)["staff"]) == [2, 5]


def test_a_shift_forecast_at_nothing_is_never_staffed():
    rows = fridays([0, 1], forecast=[0.0, 1e-4], q90=900.0).assign(mean=300.0)
    assert list(crews(staffing(target=100, service_level=0.9), rows)["staff"]) == [0, 0]


def test_a_usual_closing_day_declared_open_keeps_the_usual_hours(tmp_path):
    (tmp_path / "events.csv").write_text(f"date,event\n{MONDAY},open\n{FRIDAY},closed\n")
    result = plan(tmp_path, data={"events": str(tmp_path / "events.csv")}, staff={"target": 1e6})
    assert on(result.staff, MONDAY, "hours") == [3, 4]
    assert on(result.staff, FRIDAY, "hours") == [0, 0]


def test_a_stores_own_targets_override_the_settings(tmp_path):
    (tmp_path / "s.csv").write_text("store,Sales per labour hour,min crew\nA,50,\nB,,4\n")
    rules = staffing(cafe("ABC"), {"stores": str(tmp_path / "s.csv")}, target=200)
    assert list(crews(rules, fridays([0, 2, 4], forecast=600.0))["staff"]) == [4, 4, 1]


def test_the_stores_file_alone_can_set_roles_and_single_shifts(tmp_path):
    (tmp_path / "s.csv").write_text(
        "store,shift,target cook,target_server,hours\nA,,200,100,\nA,dinner,50,100,6\nB,,100,,\n"
    )
    rules = staffing(cafe("AB"), {"stores": str(tmp_path / "s.csv")})
    staff = crews(rules, fridays([0, 1, 2], forecast=1200.0))
    assert list(staff["role"]) == ["cook", "server", "cook", "server", "cook"]
    assert list(staff["staff"]) == [2, 4, 4, 2, 4]


def test_daily_totals_need_their_hours_stated():
    daily = pd.DataFrame({"date": pd.date_range("2025-01-01", periods=60), "sales": 900.0})
    with pytest.raises(UserError, match=r"--staff\.hours"):
        staffing(daily, {"shifts": None}, target=100)
    rules = staffing(daily, {"shifts": None}, target=100, hours="20:00-02:00")
    row = crews(rules, fridays([0], forecast=900.0)).iloc[0]
    assert (row["staff"], row["hours"], row["end"]) == (2, 12, 26 * 60)


def test_hours_over_and_under_count_a_day_forecast_twice_once():
    rows = fridays([0, 0, 1], forecast=[900.0, 1200.0, 400.0], actual=[600.0, 600.0, 1200.0])
    misses = staffing(target=100).misses(rows)
    assert misses == {"hours_over": np.mean([3, 6]), "hours_under": 8, "hours_needed": 6 + 12}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"minimum": 2}, "need a target"),
        ({"target": 0}, "above 0"),
        ({"target": "lots"}, "takes a number.*cook=200"),
        ({"target": "30%"}, "sales per labour hour"),
        ({"target": 0.3}, "people on a usual shift"),
        ({"target": 90, "hours": "11:00-10:00"}, "shift of 23 hours"),
        ({"target": 90, "minimum": 3, "maximum": 2}, "above its maximum"),
        ({"target": "cook=90", "minimum": "cok=1"}, 'Did you mean "cook"'),
        ({"target": 90, "service_level": 80}, "between 0 and 1"),
        ({"target": 90, "shift_hours": "8-4"}, "shortest and longest"),
        ({"target": 90, "setup": 30}, "hours before opening"),
        ({"target": 90, "budget": 30}, "needs a wage"),
        ({"target": 90, "wage": 15, "budget": 0.3}, "percentage of sales"),
        ({"target": "cook=90,server=90", "wage": "cook=15"}, '"server" .*needs a wage'),
        ({"target": 90, "hours": "brunch=3"}, 'no shift "brunch"'),
    ],
)
def test_a_wrong_setting_is_named(settings, message):
    with pytest.raises(UserError, match=message):
        staffing(**settings)


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        ("target sales", 400, "looks like a budget"),
        ("target wochenumsatz", 20000, "looks like a budget"),
        ("target cok", 100, 'Did you mean "cook"'),
        ("maximum capacity", 80, 'no role "capacity"'),
        ("weekly target", 9000, "not understood"),
        ("wage", "good", "cost an hour"),
    ],
)
def test_a_staff_column_that_is_not_understood_is_named(tmp_path, column, value, message):
    (tmp_path / "s.csv").write_text(f"store,{column}\nA,{value}\nB,{value}\n")
    with pytest.raises(UserError, match=f'column "{column}".*{message}'):
        staffing(cafe("AB"), {"stores": str(tmp_path / "s.csv")}, target="cook=40")


def test_a_wage_may_not_differ_between_a_stores_shifts(tmp_path):
    (tmp_path / "s.csv").write_text("store,shift,wage\nA,lunch,10\nA,dinner,12\n")
    with pytest.raises(UserError, match="same wage"):
        staffing(cafe("A"), {"stores": str(tmp_path / "s.csv")}, target=40)


def test_a_target_may_be_written_as_money_and_a_long_night_is_accepted():
    rules = staffing(target="£50", hours="07:00-03:00")
    assert list(crews(rules, fridays([0], forecast=3000.0))["staff"]) == [3]


def test_a_crowd_of_staff_is_flagged(tmp_path):
    assert any("300 people in one role" in n for n in plan(tmp_path, staff={"target": 2}).notes)
