import numpy as np
import pandas as pd
import pytest
from panels import panel_of, weekly_sales

import deepshift
from deepshift.errors import UserError
from deepshift.evaluation.holdout import Holdout
from deepshift.models.registry import build, yardstick

PANEL = panel_of(weekly_sales(2, 200))


def test_the_refit_sees_none_of_the_days_that_it_is_scored_on():
    holdout, model, seen = Holdout.of_last(21, PANEL, 10, skipped=3), build({"name": "ridge"}), []
    fit = model.fit
    model.fit = lambda panel, horizon: seen.append(panel.days) or fit(panel, horizon)
    results = holdout.score(holdout.refit(model, 13), yardstick(model))
    own, theirs = (results[name].rows for name in ("ridge", "weekday-mean"))
    assert seen == [179] and own["origin"].min() == PANEL.date(179)
    assert set(own["lead"]) == set(range(4, 11))
    pd.testing.assert_frame_equal(*(rows[["store", "origin", "date"]] for rows in (own, theirs)))


def test_days_that_a_model_was_trained_on_are_left_out():
    holdout = Holdout.of_last(21, PANEL, 7)
    assert holdout.after(PANEL.date(189)).origins.tolist() == list(range(190, 200))
    assert holdout.after(PANEL.date(100)).first == 179
    model = build({"name": "last-week"}).fit(PANEL, 7)
    assert holdout.after(PANEL.date(199)).score(model, yardstick(model)) == {}


def test_there_is_no_refit_if_too_few_days_would_be_left():
    def refuse(*_):
        raise UserError("too short")

    model = build({"name": "last-week"})
    assert Holdout.of_last(21, PANEL.until(4), 7).refit(model, 7) is None
    model.fit = refuse
    assert Holdout.of_last(21, PANEL, 7).refit(model, 7) is None


def test_fit_validate_and_a_later_forecast_score_the_same_stored_fit(tmp_path):
    sales = pd.DataFrame({"date": PANEL.dates(), "sales": PANEL.sales[0]})
    fitted = deepshift.fit(sales, model="ridge", out=tmp_path / "fit")
    again = deepshift.assess(sales, ckpt_path=fitted.folder, span="validation", out=tmp_path / "v")
    plan = deepshift.forecast(sales, run=fitted.folder, out=tmp_path / "plan")
    pd.testing.assert_frame_equal(again.leaderboard, fitted.leaderboard)
    scores = plan.leaderboard.set_index("model").loc[fitted.leaderboard["model"], "mae"]
    assert np.asarray(scores) == pytest.approx(fitted.leaderboard["mae"])


def test_another_runs_refit_is_never_taken_for_a_models_own(tmp_path):
    sales = pd.DataFrame({"date": PANEL.dates(), "sales": PANEL.sales[0]})
    own = deepshift.fit(sales, model="ridge", out=tmp_path / "own").folder
    other = deepshift.fit(sales.head(150), model="ridge", out=tmp_path / "other").folder
    (other / "backtest.ckpt").replace(own / "backtest.ckpt")
    with pytest.raises(UserError, match="has seen all of these sales"):
        deepshift.assess(sales, ckpt_path=own, span="validation", out=tmp_path / "v")
    plan = deepshift.forecast(sales, run=own, out=tmp_path / "plan")
    assert plan.backtest.empty and not (plan.folder / "backtest.ckpt").exists()


def test_a_fit_that_equals_the_yardstick_is_called_a_tie(tmp_path):
    sales = pd.DataFrame({"date": PANEL.dates(), "sales": 500.0})
    assert "they tie" in deepshift.fit(sales, model="last-week", out=tmp_path).notes[0]
