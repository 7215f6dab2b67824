import json

import numpy as np
import pandas as pd
import pytest
from plans import SHIFTS, cafe, on, plan

import deepshift
from deepshift.cli import main
from deepshift.data import sample
from deepshift.errors import UserError
from deepshift.models.auto.model import Auto


def test_a_plan_made_on_thursday_is_for_monday_to_sunday_at_those_leads(tmp_path):
    result = plan(tmp_path, start="monday")
    assert list(result.forecast["date"].unique()) == list(pd.date_range("2025-04-07", periods=7))
    assert list(result.forecast["forecast"][:7]) == [0, 600, 600, 600, 600, 1200, 600]
    assert on(result.forecast, "2025-04-07", "status") == ["assumed-closed"] * 2
    assert set(result.backtest["lead"]) == set(range(5, 12))
    assert set(result.leaderboard["model"]) == {"last-week", "weekday-mean"}
    week = result.totals[result.totals["period"] == "week"].iloc[0]
    assert week["mean"] == pytest.approx(result.forecast["mean"].sum())
    assert week["q90"] - week["q10"] < (result.forecast["q90"] - result.forecast["q10"]).sum()


@pytest.mark.parametrize(
    ("start", "message"),
    [("2025-04-01", "2025-04-03 or later"), ("soon", "YYYY-MM-DD"), ("2205-01-01", "366 days")],
)
def test_an_impossible_start_is_refused_and_leaves_no_folder(tmp_path, start, message):
    with pytest.raises(UserError, match=message):
        plan(tmp_path, start=start)
    assert not (tmp_path / "run").exists()


def test_stores_that_stopped_or_just_opened_are_flagged_and_the_inactive_unstaffed(tmp_path):
    stores = [cafe(["a"]), cafe(["b"], last="2025-03-27"), cafe(["c"], last="2025-02-01")]
    result = plan(tmp_path, pd.concat([*stores, cafe(["d"], "2025-03-26")]), staff={"target": 100})
    assert on(result.forecast, "2025-04-04", "flag")[::2] == [
        "",
        "ends early",
        "inactive",
        "short history",
    ]
    assert on(result.forecast, "2025-04-04", "forecast")[::2] == [600, 600, 0, 600]
    assert on(result.staff, "2025-04-04", "staff")[::2] == [2, 2, 0, 2]
    assert any(note.startswith("History is short for d:") for note in result.notes)


def test_recent_weeks_are_scored_by_a_fit_that_has_not_seen_them(tmp_path):
    sales = sample.daily_table().tail(200)
    changed = sales.assign(sales=sales["sales"] * np.where(np.arange(200) < 161, 1, 3))
    first, second = (
        deepshift.forecast(table, model="ridge", out=tmp_path / name).backtest
        for name, table in (("a", sales), ("b", changed))
    )
    before = first["origin"] <= sales["date"].iloc[161]
    assert before.any()
    np.testing.assert_allclose(first.loc[before, "forecast"], second.loc[before, "forecast"])
    assert not np.allclose(first["forecast"], second["forecast"])


def test_a_run_forecasts_fresh_sales_and_new_stores_without_training(tmp_path, monkeypatch):
    first = plan(tmp_path, cafe(["=1+1"]), model="auto", start="monday", staff={"target": 100})
    recorded = json.loads((first.folder / "run.json").read_text())["model"]
    assert sum(recorded["weights"].values()) == pytest.approx(1, abs=0.01)

    monkeypatch.delattr(Auto, "fit")
    fresh = pd.concat(
        [cafe(["=1+1"], last="2025-04-08"), cafe(["New"], "2025-03-25", "2025-04-08")]
    )
    second = deepshift.forecast(fresh, run=first.folder, out=tmp_path / "second")
    assert second.forecast["date"].min() == pd.Timestamp("2025-04-14")
    assert on(second.forecast, "2025-04-18", "forecast") == pytest.approx([600, 1200] * 2, rel=0.15)
    assert set(second.staff["store"]) == {"=1+1", "New"}
    assert list(second.earlier["actual"]) == [600, 1200]
    assert list(second.earlier["forecast"]) == pytest.approx(
        on(first.forecast, "2025-04-08", "forecast"), abs=1e-3
    )
    assert second.backtest["origin"].min() >= first.backtest["origin"].min()

    again = deepshift.forecast(fresh, run=second.folder, out=second.folder, overwrite=True)
    pd.testing.assert_frame_equal(again.forecast, second.forecast)


def test_a_run_of_one_unnamed_store_tells_a_second_one_apart(tmp_path):
    first = plan(tmp_path, cafe().drop(columns="store"), {"series": None})
    second = deepshift.forecast(cafe("AB"), run=first.folder, out=tmp_path / "second")
    assert on(second.forecast, "2025-04-04", "store") == ["A", "A", "B", "B"]


def test_a_fit_serves_as_a_run_as_far_as_its_horizon_reaches(tmp_path):
    model = {"name": "mlp", "epochs": 1, "members": 1}
    fitted = deepshift.fit(cafe(), data={"shifts": SHIFTS}, model=model, out=tmp_path / "fit")
    result = deepshift.forecast(cafe(), run=fitted.folder, out=tmp_path / "plan")
    np.testing.assert_allclose(result.forecast["forecast"], fitted.forecast["forecast"], rtol=1e-5)
    assert len(result.backtest)
    with pytest.raises(UserError, match="needs 11"):
        deepshift.forecast(cafe(), run=fitted.folder, start="monday", out=tmp_path / "far")


def test_a_known_column_needs_values_up_to_the_last_day_published(tmp_path):
    days = pd.date_range("2025-01-01", "2025-04-09")
    sales = pd.DataFrame({"date": days, "sales": 100.0, "promo": days.day % 2})
    sales.loc[days > "2025-04-02", "sales"] = np.nan
    settings = {"data": {"known": "promo"}, "model": "weekday-mean"}
    assert len(deepshift.forecast(sales, out=tmp_path / "a", **settings).forecast) == 7
    with pytest.raises(UserError, match="2025-04-10"):
        deepshift.forecast(sales, out=tmp_path / "b", start="monday", **settings)


def test_a_few_days_of_sales_give_a_forecast_and_say_that_it_is_rough(tmp_path):
    result = plan(tmp_path, cafe(first="2025-04-01"), model="auto")
    assert on(result.forecast, "2025-04-03", "forecast") == pytest.approx([600, 1200], rel=0.3)
    assert result.backtest.empty
    assert any("History is short" in note for note in result.notes)


def test_the_command_prints_the_week_and_its_config_repeats_the_run(tmp_path, capsys):
    cafe().to_csv(tmp_path / "till.csv", index=False)
    flags = f"--model last-week --data.shifts {SHIFTS} --staff.target cook=200 --staff.minimum 2"
    first, second = tmp_path / "first", tmp_path / "second"
    assert main(["forecast", str(tmp_path / "till.csv"), *flags.split(), "--out", str(first)]) == 0
    printed = capsys.readouterr().out
    assert "Sat 5 Apr" in printed
    assert "cook 3" in printed
    assert main(["forecast", "--config", str(first / "config.yaml"), "--out", str(second)]) == 0
    for name in ("forecast.csv", "totals.csv", "staff.csv", "backtest.csv"):
        assert (first / name).read_text() == (second / name).read_text()
