"""Forecasts from a stored run, and what a fit says of itself."""

from pathlib import Path

import pandas as pd
import pytest
from frames import sales_frame

import deepshift
from deepshift import UserError
from deepshift.report.fit import still_falling

GRU = {"name": "gru", "hidden": 8, "members": 2, "epochs": 2, "epoch_steps": 2}
SALES = sales_frame(127)
OLD, NEW = SALES[SALES["date"] <= "2023-05-01"], SALES[SALES["date"] > "2023-05-01"]


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    OLD.to_csv("old.csv", index=False)
    NEW.to_csv("new.csv", index=False)


@pytest.mark.parametrize(
    ("command", "model"), [("fit", GRU), ("fit", "ridge"), ("forecast", "anchor")]
)
def test_a_loaded_run_repeats_its_forecast_and_writes_nothing(command, model):
    run = getattr(deepshift, command)("old.csv", model=model, out="a")
    before, served = sorted(Path().rglob("*")), deepshift.load("a")
    got = served.predict(OLD, quantiles=[0.95])
    shared = ["store", "date", "forecast", "mean", "q10", "q90", "status"]
    pd.testing.assert_frame_equal(got[shared], run.forecast[shared], check_dtype=False, rtol=0.01)
    assert (got["q95"] > got["q90"]).all() and sorted(Path().rglob("*")) == before
    assert served.predict(SALES[SALES["store"] == "north"])["date"].min() == pd.Timestamp(
        "2023-05-09"
    )


def test_the_newest_days_alone_are_joined_to_the_history_or_refused():
    deepshift.fit("old.csv", model=GRU, out="a")
    whole = deepshift.load("a").predict(SALES)
    pd.testing.assert_frame_equal(deepshift.predict("new.csv", ckpt_path="a").forecast, whole)
    assert deepshift.fit("new.csv", init_from="a").reading.panel.days == 127
    assert deepshift.assess("new.csv", ckpt_path="a").rows["origin"].nunique() == 7
    with pytest.raises(UserError, match="without the history"):
        deepshift.load("a").predict(NEW)
    Path("a/model.ckpt").rename("alone.ckpt")
    with pytest.raises(UserError, match="only 7 days"):
        deepshift.predict("new.csv", ckpt_path="alone.ckpt")
    assert len(deepshift.load("alone.ckpt").predict(NEW, data={"start": "2023-05-02"})) == 14


def test_without_a_refit_the_validation_days_are_still_no_test_days():
    deepshift.fit("old.csv", model=GRU | {"refit": False}, out="a")
    assert deepshift.assess(ckpt_path="a").span == "validation"
    assert deepshift.assess(SALES, ckpt_path="a").rows["date"].min() == pd.Timestamp("2023-05-02")


@pytest.mark.parametrize("model", [GRU | {"name": "tft"}, "ridge"])
def test_a_fit_is_scored_beside_the_weekday_mean_as_compare_scores_that(model):
    sales = OLD.replace({"store": {"north": "<b>north"}})
    run = deepshift.fit(sales, model=model, out="a")
    rule = deepshift.compare(sales, models="weekday-mean", test_start="2023-04-08").leaderboard
    own, theirs = run.leaderboard.itertuples()
    assert (theirs.mae, theirs.rows) == (pytest.approx(rule["mae"].item()), own.rows)
    assert ("does not beat" in run.notes[0]) == (own.mae >= theirs.mae)
    page = Path("a/report.html").read_text()
    assert "Coverage by lead" in page and "&lt;b&gt;north" in page
    for part in ("Learning curves", "Variable weights", "Attention", "<polyline"):
        assert (part in page) == (model != "ridge")


@pytest.mark.parametrize(
    ("losses", "noted"),
    [([5, 4, 3, 2, 1], True), ([5, 1, 1.1, 1.2], False), ([5, 1.003, 1.002, 1.001, 1], False)],
)
def test_a_loss_that_was_still_falling_is_noted(losses, noted):
    assert bool(still_falling(pd.DataFrame({"stage": "validation", "val_loss": losses}))) == noted
