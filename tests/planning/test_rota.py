import numpy as np
import pandas as pd
import pytest
from plans import cafe, on, plan
from scipy.optimize import milp

from deepshift.planning.rota.turns import cheapest_turns

FRIDAY, SATURDAY = "2025-04-04", "2025-04-05"


def turns_on(result, date, role="staff"):
    turns = result.rota[(result.rota["date"] == date) & (result.rota["role"] == role)]
    return list(turns["start"] + "-" + turns["end"])


def at_work(turns, steps):
    return sum(
        (first <= np.arange(steps)) & (np.arange(steps) < after) for *_, first, after in turns
    )


def test_turns_cover_the_need_as_cheaply_as_integer_programming_can():
    rng, steps = np.random.default_rng(0), 24
    people = rng.poisson(rng.uniform(0.5, 6, (40, 1)), (40, steps))
    people[:, [0, -1]] += 1
    lengths = np.sort(rng.integers(2, 17, (40, 2)))
    unlimited, grade = np.full(people.shape, np.inf), rng.integers(4, size=people.shape)
    found = cheapest_turns(people, unlimited, grade, lengths)
    for crew, (shortest, longest) in enumerate(lengths):
        turns = found[found[:, 0] == crew]
        assert (at_work(turns, steps) >= people[crew]).all()
        assert set(turns[:, 2] - turns[:, 1]) <= set(range(shortest, longest + 1))
        choices = [(a, a + n) for n in range(shortest, longest + 1) for a in range(steps + 1 - n)]
        cover = np.column_stack([at_work([choice], steps) for choice in choices])
        best = milp(cover.sum(axis=0), integrality=1, constraints=(cover, people[crew], np.inf))
        assert (turns[:, 2] - turns[:, 1]).sum() == round(best.fun)


def test_a_spare_person_works_where_one_more_is_likeliest_to_be_needed():
    people, unlimited = np.array([[1, 1, 1, 3, 1, 1, 1]]), np.full((1, 7), np.inf)
    for grade in ([0, 3, 3, 0, 0, 0, 0], [0, 0, 0, 0, 3, 3, 0]):
        found = cheapest_turns(people, unlimited, np.array([grade]), np.array([[3, 7]]))
        assert list(at_work(found, 7) - people[0]) == list(np.sign(grade))


def test_a_maximum_holds_even_if_a_turn_must_run_past_closing(tmp_path):
    staff = {"target": 1000, "maximum": 1, "shift_hours": "6-8"}
    result = plan(tmp_path, data={"shifts": "none"}, staff=staff)
    assert turns_on(result, FRIDAY) == ["11:00-17:00", "17:00-23:00"]
    assert any("a turn runs on" in note for note in result.notes)


def test_a_rush_whose_turns_would_break_a_later_maximum_is_left_short_and_noted(tmp_path):
    (tmp_path / "s.csv").write_text("store,shift,maximum\nHarbour,lunch,9\nHarbour,dinner,1\n")
    staff = {"target": 600, "hours": "lunch=11:00-12:00,dinner=12:00-19:00", "shift_hours": "8"}
    result = plan(tmp_path, data={"stores": str(tmp_path / "s.csv")}, staff=staff)
    assert on(result.hours, FRIDAY, "needed")[0] == 2
    assert turns_on(result, FRIDAY) == ["11:00-19:00"]
    assert any("too few people for the target: Thu 3 Apr" in note for note in result.notes)


def test_turns_last_the_day_if_it_is_shorter_than_the_shortest(tmp_path):
    staff = {"target": 100, "shift_hours": "4-8"}
    result = plan(tmp_path, cafe().query("time.dt.hour < 17"), staff=staff)
    assert turns_on(result, FRIDAY) == ["11:00-14:00"] * 2
    assert any("shorter than the shortest turn" in note for note in result.notes)


def test_set_up_and_closing_lengthen_only_their_own_role(tmp_path):
    staff = {"target": "baker=1000,counter=100", "shift_hours": "3-10", "setup": "baker=04:00"}
    result = plan(tmp_path, staff=staff | {"closing": {"counter": "23:00"}})
    assert turns_on(result, FRIDAY, "baker") == ["04:00-14:00", "18:00-22:00"]
    lunch, dinner = ["11:00-14:00"] * 2, ["18:00-22:00"] * 2
    assert turns_on(result, FRIDAY, "counter") == [*lunch, *dinner, "18:00-23:00"]
    early = result.hours[(result.hours["date"] == FRIDAY) & (result.hours["start"] == "04:00")]
    assert early[["mean", "role", "needed"]].to_numpy().tolist() == [
        [0, "baker", 1],
        [0, "counter", 0],
    ]


def test_each_weekday_has_its_own_rush_and_half_hours_add_up_to_the_day(tmp_path):
    time = pd.date_range("2025-01-06", "2025-04-02 23:59", freq="30min")
    time = time[(time.hour >= 11) & (time.hour < 17)]
    rush = time.hour == np.where(time.weekday == 5, 15, 12)
    sales = pd.DataFrame(
        {"store": "A", "time": time + pd.Timedelta("1min"), "sales": 50 + 100 * rush}
    )
    result = plan(tmp_path, sales, {"shifts": "none"}, staff={"target": 100})
    assert on(result.hours, FRIDAY, "needed") == [1, 1, 3, 3, 1, 1, 1, 1, 1, 1, 1, 1]
    assert on(result.hours, SATURDAY, "needed") == [1, 1, 1, 1, 1, 1, 1, 1, 3, 3, 1, 1]
    np.testing.assert_allclose(result.hours.groupby("date")["mean"].sum(), result.forecast["mean"])


def test_a_few_sales_at_random_times_make_no_rush(tmp_path):
    time = pd.date_range("2025-01-06", "2025-04-02 23:59", freq="1min")
    sales = pd.DataFrame({"store": "A", "time": time[(time.hour >= 11) & (time.hour < 17)]})
    sales = sales.sample(frac=0.03, random_state=0).assign(sales=10.0)
    result = plan(
        tmp_path, sales, {"shifts": "none"}, staff={"target": 100, "hours": "11:00-17:00"}
    )
    share = result.hours["mean"] / result.hours.groupby("date")["mean"].transform("mean")
    assert share.std() < 0.25  # a weekday's own eight weeks vary by 0.37


def test_nobody_is_needed_while_a_shift_is_shut_in_its_middle(tmp_path):
    time = pd.date_range("2025-02-03", "2025-04-02 23:59", freq="20min")
    sales = pd.DataFrame({"store": "A", "time": time[time.hour.isin([11, 12, 13, 18, 19, 20])]})
    result = plan(tmp_path, sales.assign(sales=10.0), {"shifts": "none"}, staff={"target": 100})
    assert turns_on(result, FRIDAY) == ["11:00-14:00", "18:00-21:00"]


def test_costs_follow_each_stores_wages_and_name_the_days_over_budget(tmp_path):
    (tmp_path / "s.csv").write_text("store,wage\nA,\nB,£30\n")
    staff = {"target": 100, "shift_hours": "3-4", "wage": 10, "budget": "20%"}
    result = plan(tmp_path, cafe("AB"), {"stores": str(tmp_path / "s.csv")}, staff=staff)
    days = result.costs[result.costs["period"] == "day"]
    assert on(days, FRIDAY, "cost") == [720, 180, 540]  # 18 hours in each store
    assert on(days, FRIDAY, "percent") == pytest.approx([20, 10, 30], rel=0.01)
    assert on(days, FRIDAY, "over_hours") == pytest.approx([0, 0, 6], abs=0.2)
    assert list(result.costs.query("period == 'week'")["hours"]) == [252, 126, 126]
    assert any("at B is over budget on Thu 3 Apr by 6.0 hours" in note for note in result.notes)


def test_daily_totals_get_turns_without_times_from_a_number_of_hours(tmp_path):
    sales = pd.DataFrame({"store": "A", "date": pd.date_range("2025-01-01", "2025-04-02")})
    result = plan(
        tmp_path, sales.assign(sales=2000.0), {"shifts": None}, staff={"target": 100, "hours": 10}
    )
    assert sum(on(result.rota, FRIDAY, "hours")) == 20
    assert result.rota["hours"].between(3, 8).all()
    assert result.rota["start"].isna().all()
    assert result.hours is None


def test_an_evening_that_new_hours_dropped_is_closed_and_unstaffed(tmp_path):
    sales = cafe(last="2025-04-02").query("time.dt.hour < 17 or time < '2025-03-19'")
    result = plan(tmp_path, sales, staff={"target": 100}, model="weekday-mean")
    assert on(result.forecast, FRIDAY, "status") == ["open", "assumed-closed"]
    assert result.rota["end"].max() == "14:00"
    assert any("hours of Harbour changed on 2025-03-19" in note for note in result.notes)
