import numpy as np
import pandas as pd
from plans import SHIFTS, cafe, on, plan

from deepshift.data.given import read
from deepshift.planning.forecast.context import context
from deepshift.planning.forecast.occasions import odd_days
from deepshift.planning.forecast.reasons import PARTS, causes
from deepshift.planning.rows import FIGURES, StoreDays
from deepshift.tasks.forecast import forecast


def test_a_days_parts_add_up_from_one_average_day(tmp_path):
    sales = cafe().query("time.dt.hour < 17 or time.dt.weekday < 6")  # no dinner on Sundays
    why = plan(tmp_path, sales).reasons
    np.testing.assert_allclose(why[PARTS].sum(axis=1), why["forecast"])
    assert set(why.loc[why["forecast"] > 0, "level"]) == {1900}  # 4 × 1,800, 3,600 and 600
    assert on(why, "2025-04-05", "weekday") == [1700]


def test_each_known_column_has_its_own_effect(tmp_path):
    rng, days = np.random.default_rng(0), pd.date_range("2024-01-01", "2025-03-14")
    promo, price = rng.random(len(days)) < 0.2, rng.choice([10, 10, 10, 8], len(days))
    promo[-7:], price[-7:] = [0, 1, 0, 1, 0, 0, 0], [10, 10, 8, 8, 10, 10, 10]
    sales = (1000 + 200 * promo + 250 * (10 - price)) * rng.lognormal(0, 0.02, len(days))
    table = pd.DataFrame({"date": days, "sales": sales, "promo": 1 * promo, "price": price})
    table.loc[len(days) - 7 :, "sales"] = np.nan
    why = forecast(table, data={"known": "promo,price"}, model="anchor", out=tmp_path).causes
    effects = why.pivot(index="date", columns="cause", values="amount")[["promo", "price"]]
    expected = [[0, 0], [200, 0], [0, 500], [200, 500]]
    np.testing.assert_allclose(effects.fillna(0).head(4), expected, atol=80)


def test_a_fall_is_put_down_to_the_last_weeks_or_to_the_time_of_year(tmp_path):
    """Sales have halved for two weeks, and are forecast to halve again, as they did last year."""
    days = pd.date_range("2024-03-04", periods=364 + 140)
    level = np.select([np.arange(len(days)) % 364 < n for n in (126, 140)], [1000.0, 500.0], 250.0)
    panel = read(pd.DataFrame({"date": days, "sales": level}), {}).panel
    rows = pd.DataFrame({"series": 0, "date": panel.dates(14)[-7:], "status": "open"})
    rows[FIGURES] = 250.0
    grid = StoreDays(rows.assign(series=-1, scope="all", period="day"), np.zeros(1, int))
    found = {name: days[0] for (_, name), days in causes(None, panel, rows, rows, grid).items()}
    for name, amount in {"Average day": 875, "Lately": -375, "Time of year": -250}.items():
        np.testing.assert_allclose(found[name], amount, atol=15)  # holidays are left out
    past = context(panel, grid)
    assert (set(past["last_week"]), set(past["last_year"])) == ({500}, {250})


def test_a_holiday_never_seen_and_a_late_gap_are_noted(tmp_path):
    sales = pd.concat([cafe(last="2025-03-02"), cafe(first="2025-06-24", last="2025-06-29")])
    notes = " ".join(plan(tmp_path, sales, {"country": "US"}).notes)
    assert "never seen: Independence Day" in notes
    assert "long gap: no sales from 2025-03-03 to 2025-06-23" in notes


def test_only_the_day_unlike_its_weekday_is_odd():
    sales = cafe()
    sales.loc[sales["time"].dt.normalize() == "2025-02-14", "sales"] *= 3
    odd = odd_days(read(sales, {"shifts": SHIFTS}).panel, np.zeros(2, int))
    assert odd[["sales", "usual", "occasion"]].to_numpy().tolist() == [
        [5400, 1800, "Valentine's Day"]
    ]


def test_an_event_that_never_happened_has_no_effect_and_a_note(tmp_path):
    sales = cafe()
    sales.loc[sales["time"].dt.normalize() == "2025-03-28", "sales"] *= 2
    (tmp_path / "e.csv").write_text("date,event\n2025-04-04,live music\n")
    result = plan(tmp_path, sales, {"events": str(tmp_path / "e.csv")})
    assert on(result.reasons, "2025-04-04", "event") == [0]
    assert on(result.reasons, "2025-04-04", "occasion") == ["live music"]
    assert any("no history of: live music" in note for note in result.notes)
