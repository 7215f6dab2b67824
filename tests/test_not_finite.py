"""A model that predicts NaN or infinity is an error in every command."""

import shutil
from dataclasses import replace
from pathlib import Path

import lightning as L
import numpy as np
import pandas as pd
import pytest
import torch
from frames import sales_frame
from markets import weekly_rows
from menus import menu_table, menu_units
from stores import trial

import deepshift
from deepshift import UserError
from deepshift.classification.model import MODEL_FILE, Classifier
from deepshift.classification.rivals import NaiveBayes
from deepshift.cli import main
from deepshift.comparator.baselines import Baseline
from deepshift.market import stack
from deepshift.models.network import NetworkForecaster

GRU = {"name": "gru", "hidden": 4, "members": 1, "epochs": 1, "epoch_steps": 2}
SALES = sales_frame(130)
REFUSED = "NaN or infinity"
QUESTION = {"target": "Sales", "edges": "90,150", "group": "StoreID", "folds": 2, "repeats": 1}


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    SALES.to_csv("sales.csv", index=False)


def as_nan(value):
    if isinstance(value, dict):
        return type(value)({name: as_nan(part) for name, part in value.items()})
    real = isinstance(value, float) or (torch.is_tensor(value) and value.is_floating_point())
    return value * np.nan if real else value


def corrupt(file, *keys):
    """Set what a checkpoint holds under these nested keys to NaN."""
    state = part = torch.load(file, weights_only=True)
    for key in keys[:-1]:
        part = part[key]
    part[keys[-1]] = as_nan(part[keys[-1]])
    torch.save(state, file)


@pytest.fixture(scope="module")
def broken(tmp_path_factory):
    """A run whose weights are NaN, trained on all but the last ten days."""
    folder = tmp_path_factory.mktemp("broken") / "run"
    deepshift.fit(SALES[SALES["date"] <= "2023-05-01"], model=GRU, out=folder)
    corrupt(folder / "model.ckpt", "state_dict")
    corrupt(folder / "model.ckpt", "validated", "state_dict")
    return folder


def spoil_rule(monkeypatch, name, change):
    """Have one rule of thumb's forecasts changed in place."""
    predict = Baseline.predict

    def spoiled(self, *args):
        forecast = predict(self, *args)
        if self.settings["name"] == name:
            change(forecast)
        return forecast

    monkeypatch.setattr(Baseline, "predict", spoiled)


def assert_refused(capsys, *line):
    before = sorted(Path().rglob("*"))
    assert main([*map(str, line), "--out", "out"]) == 2
    assert REFUSED in capsys.readouterr().err
    assert sorted(Path().rglob("*")) == before


@pytest.mark.parametrize("command", ["predict", "validate", "test", "forecast"])
def test_nan_weights_end_a_command_and_leave_nothing(command, broken, capsys):
    flag = "--run" if command == "forecast" else "--ckpt_path"
    assert_refused(capsys, command, "sales.csv", flag, broken)


@pytest.mark.parametrize("command", ["fit", "forecast"])
def test_a_new_model_that_gives_nan_is_not_stored(command, monkeypatch, capsys):
    spoil_rule(monkeypatch, "last-week", lambda forecast: forecast.mean.fill(np.nan))
    assert_refused(capsys, command, "sales.csv", "--model", "last-week")


@pytest.mark.parametrize(
    ("stores", "count"), [(["north"], "1 of 1"), (["north", "south"], "2 of 2")]
)
def test_serving_says_how_much_is_not_finite(stores, count, broken):
    with pytest.raises(UserError, match=f"{count} series, on 7 days.*--model.lr"):
        deepshift.load(broken).predict(SALES[SALES["store"].isin(stores)])


def test_a_module_with_nan_weights_gives_no_table():
    data, module = deepshift.SalesDataModule(SALES), deepshift.NetworkModule(**GRU)
    quiet = dict.fromkeys(["logger", "enable_checkpointing", "enable_progress_bar"], False)
    trainer = L.Trainer(accelerator="cpu", max_epochs=1, enable_model_summary=False, **quiet)
    trainer.fit(module, datamodule=data)
    module.load_state_dict(as_nan(module.state_dict()))
    with pytest.raises(UserError, match=REFUSED):
        module.forecast(SALES)
    with pytest.raises(UserError, match=REFUSED):
        trainer.predict(module, datamodule=data)


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("figure", ["q10", "median", "q90", "mean"])
def test_one_bad_figure_is_enough_even_on_a_closed_day(figure, value, monkeypatch):
    def change(forecast):
        low, median, high = np.moveaxis(forecast.quantiles, -1, 0)
        {"q10": low, "median": median, "q90": high, "mean": forecast.mean}[figure][1, 0, 2] = value

    Path("events.csv").write_text("date,event\n2023-05-14,closed\n")
    run = deepshift.fit(SALES, data={"events": "events.csv"}, model="last-week")
    assert run.forecast["status"][7 + 2] == "closed"
    spoil_rule(monkeypatch, "last-week", change)
    with pytest.raises(UserError, match=r"1 of 2 series, on 1 day\."):
        deepshift.load(run.folder).predict(SALES)


@pytest.fixture(scope="module")
def auto(tmp_path_factory):
    model = {"name": "auto", "effort": 0.2, "learners": "mlp", "networks": "mlp"}
    return deepshift.fit(sales_frame(300), model=model, out=tmp_path_factory.mktemp("auto") / "run")


@pytest.mark.parametrize("part", ["stack learners", "direct weights", "layout anchor own"])
def test_auto_does_not_take_a_broken_part_for_a_store_without_sales(part, auto):
    shutil.copy(auto.folder / "model.ckpt", "auto.ckpt")
    corrupt("auto.ckpt", *part.split())
    with pytest.raises(UserError, match=REFUSED):
        deepshift.load("auto.ckpt").predict(sales_frame(300))


@pytest.mark.parametrize("part", ["zeros weights", "shares weights"])
def test_a_broken_forecast_of_items_is_not_taken_for_no_sales(part):
    menu, data = menu_table(menu_units(1, 70, (9, 3, 1))), {"series": "store", "item": "dish"}
    run = deepshift.fit(menu, data=data, model={"name": "anchor", "effort": 0.1})
    corrupt(run.folder / "model.ckpt", *part.split())
    with pytest.raises(UserError, match=REFUSED):
        deepshift.load(run.folder).predict(menu)


def test_a_broken_guide_is_not_taken_for_a_missing_input():
    run = deepshift.fit(SALES, model=GRU | {"name": "tft-guided", "hidden": 8})
    corrupt(run.folder / "model.ckpt", "guides", "2023-05-12", "spread")
    with pytest.raises(UserError, match=REFUSED):
        deepshift.load(run.folder).predict(SALES)


def test_a_comparison_reports_it_as_failed_and_ranks_the_others(broken):
    result = deepshift.compare(SALES, models=[str(broken), "last-week"])
    ranked, failed = result.leaderboard.itertuples()
    assert REFUSED in failed.error and np.isnan(failed.mae) and ranked.verdict == "best"
    assert set(result.backtest["model"]) == {"last-week"}


def swept(**settings):
    usual = {"sampler": "grid", "horizon": 3, "workers": 0, "collect": False, "device": "cpu"}
    trials = deepshift.sweep(SALES, **usual, **settings).trials
    return trials["state"].tolist(), trials["error"].dropna().tolist()


def test_a_trial_fails_and_the_rest_of_its_group_go_on(monkeypatch):
    predict = NetworkForecaster.predict_apart

    def spoiled(*args):
        first, second, third = predict(*args)
        return [first, replace(second, mean=second.mean + np.inf), third]

    monkeypatch.setattr(NetworkForecaster, "predict_apart", spoiled)
    states, errors = swept(model=GRU, search={"model.lr": [0.01, 0.02, 0.03]}, group=3)
    assert (states, errors) == (["complete", "failed", "complete"], ["Training diverged."])


def test_a_trial_of_any_other_model_fails_in_the_same_words(monkeypatch):
    spoil_rule(monkeypatch, "last-week", lambda forecast: forecast.mean.fill(np.nan))
    states, errors = swept(search={"model.name": ["last-week", "yesterday"]})
    assert (states, errors) == (["failed", "complete"], ["Training diverged."])


@pytest.mark.parametrize("level2", ["weights", "tree"])
def test_demand_refuses_a_member_that_gives_nan(level2, monkeypatch, capsys):
    monkeypatch.setattr("deepshift.report.demand.CURVES", 0)
    weekly_rows(2, 20).to_csv("rows.csv", index=False)
    line = [
        "demand",
        "rows.csv",
        "--members",
        "elastic-net,tree",
        "--level2",
        level2,
        "--jobs",
        "1",
    ]
    assert main([*line, "--out", "run"]) == 0
    predict = stack.predict_member
    monkeypatch.setattr(stack, "predict_member", lambda *args: predict(*args) * np.nan)
    assert_refused(capsys, *line)
    assert_refused(capsys, "demand", "--run", "run")


@pytest.mark.parametrize(
    ("name", "weights"), [("wcnn-2", "weights_"), ("naive-bayes", "log_prior_")]
)
def test_a_classifier_with_nan_weights_predicts_no_class(name, weights, capsys):
    trial().to_csv("trial.csv", index=False)
    deepshift.classify("trial.csv", **QUESTION, models=name, iterations=5, out="run")
    model = Classifier.load("run")
    getattr(model.estimator, weights).fill(np.nan)
    model.save(Path("run", MODEL_FILE))
    assert_refused(capsys, "classify", "trial.csv", "--run", "run")


def test_chances_of_nan_are_not_scored_as_the_first_class(monkeypatch):
    monkeypatch.setattr(NaiveBayes, "predict_proba", lambda _, X: np.full((len(X), 3), np.nan))
    with pytest.raises(UserError, match=REFUSED):
        deepshift.classify(trial(), **QUESTION, models="naive-bayes,wcnn-2", keep="wcnn-2")


def test_a_store_that_opens_during_the_backtest_is_no_fault():
    late = SALES[(SALES["store"] == "north") | (SALES["date"] >= "2023-05-05")]
    result = deepshift.compare(late, models=["anchor", "ridge", "last-week", GRU], step=7)
    assert "error" not in result.leaderboard
    assert result.backtest.query("store == 'south'")["origin"].min() < pd.Timestamp("2023-05-05")
