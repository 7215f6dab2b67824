"""Runs that each released format stored, on simulated data. They are never made again.

What is pinned is what the weights give. Which days count as closed is a rule applied afterwards,
and may change. In the text files, paths were made relative and the workers' host name replaced.
"""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from stored_inputs import disturbed_panel, known_on
from trainers import SALES, STEPS, plain, sales

import deepshift
from deepshift.cli import main
from deepshift.models.saved import load_model

FORMAT_2 = Path(__file__).parent / "format-2"
CLOSE = 1e-4  # the files keep four decimals, and processors differ in float32's last digits
RETRAINED = 0.005  # training magnifies those differences


def stored(file, without=None):
    runs = sorted(path.parent for path in Path(__file__).parent.glob(f"format-*/*/{file}"))
    runs = [run for run in runs if not (without and (run / without).exists())]
    return pytest.mark.parametrize("run", runs, ids=lambda run: f"{run.parent.name}-{run.name}")


def assert_same(name, run, again, rtol=0.005):
    old, new = (pd.read_csv(folder / name) for folder in (run, again))
    pd.testing.assert_frame_equal(new[list(old)], old, rtol=rtol, check_dtype=False)


def assert_same_forecast(run, new, rtol=CLOSE):
    """`if_open` on every day, and the other figures on the days that the release called open."""
    old = pd.read_csv(run / "forecast.csv")
    keys = list(old.columns[: old.columns.get_loc("date") + 1])
    assert new[keys].astype(str).to_numpy().tolist() == old[keys].to_numpy().tolist()
    np.testing.assert_allclose(new["if_open"], old["if_open"], rtol)
    figures, is_open = ["forecast", "mean", "q10", "q90"], (old["status"] == "open").to_numpy()
    assert is_open.any()
    np.testing.assert_allclose(new.loc[is_open, figures], old.loc[is_open, figures], rtol, 1e-4)


@stored("model.ckpt", without="sales.csv")
def test_a_stored_model_still_gives_its_forecast(run, tmp_path):
    assert_same_forecast(run, deepshift.predict(ckpt_path=run, out=tmp_path).forecast)
    assert_same_forecast(run, deepshift.load(run).predict())


def test_a_stored_auto_still_keeps_a_new_level_and_doubts_the_days_after_a_gap():
    """Without those two corrections, each store's quantiles would be off by 5% or more."""
    model = load_model(FORMAT_2 / "auto").forecaster
    assert all(model.details()["weights"][part] > 0.1 for part in ("lightgbm", "mlp", "networks"))
    quantiles = model.predict(disturbed_panel(), np.array([400])).quantiles.reshape(-1, 3)
    expected = np.loadtxt(FORMAT_2 / "auto/disturbed.csv", delimiter=",")
    np.testing.assert_allclose(quantiles, expected, CLOSE)


def test_a_stored_model_of_menu_items_still_gives_its_units_and_prep_list(tmp_path):
    run = FORMAT_2 / "items"
    result = deepshift.forecast(pd.read_csv(run / "sales.csv"), run=run, out=tmp_path)
    assert_same_forecast(run, result.forecast)
    is_open = pd.read_csv(run / "forecast.csv")["status"] == "open"
    old, new = (pd.read_csv(folder / "prep.csv")[is_open] for folder in (run, tmp_path))
    pd.testing.assert_frame_equal(new[list(old)], old, rtol=CLOSE, check_dtype=False)


@stored("trainer.ckpt")
def test_a_checkpoint_of_a_plain_trainer_still_gives_its_forecast(run):
    module = deepshift.NetworkModule.load_from_checkpoint(run / "trainer.ckpt", weights_only=True)
    assert_same_forecast(run, module.forecast())
    assert_same_forecast(run, deepshift.load(run / "trainer.ckpt").predict())


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ["own", "wcnn"])
def test_a_plain_trainers_fit_goes_on_from_its_third_epoch_as_it_would_have(name, tmp_path):
    """In `own`, the first member had stopped by then."""
    run, trainer = FORMAT_2 / f"resumable-{name}", plain(max_epochs=6, default_root_dir=tmp_path)
    module = deepshift.NetworkModule.load_from_checkpoint(run / "third.ckpt")
    trainer.fit(module, sales(), ckpt_path=run / "third.ckpt")
    assert trainer.global_step == STEPS * trainer.current_epoch > STEPS * 3
    assert_same_forecast(run, module.forecast(SALES), RETRAINED)


def test_a_third_forecast_continues_a_stored_chain_and_scores_its_plans(tmp_path, monkeypatch):
    """The run is the second of the chain, and `next` holds what the release gave as the third."""
    run, expected = FORMAT_2 / "chain", FORMAT_2 / "chain/next"
    monkeypatch.chdir(run)  # its config names adjustments.csv
    result = deepshift.forecast(known_on(run / "sales.csv", "2026-01-19"), run=run, out=tmp_path)
    assert_same_forecast(expected, result.forecast)
    assert result.rota is not None
    for name in ("earlier.csv", "adjusted.csv"):
        assert_same(name, expected, tmp_path, CLOSE)
    # The first plan's scored days, its pending ones, and the second plan's, for two stores.
    assert len(result.earlier) == 2 * (3 + 2 + 5)

    old = pd.read_csv(expected / "backtest.csv")  # one origin, as backtest.ckpt forecast it
    new = old[["model", "store", "origin", "date"]].merge(pd.read_csv(tmp_path / "backtest.csv"))
    pd.testing.assert_frame_equal(new[list(old)], old, rtol=CLOSE)


@stored("classifier.skops")
def test_a_stored_classifier_still_gives_its_probabilities(run, tmp_path):
    deepshift.classify(run / "new.csv", run=run, out=tmp_path)
    assert_same("options.csv", run, tmp_path, 0.001)  # they have four significant digits


@stored("stack.skops")
def test_a_stored_demand_stack_still_gives_its_units_and_prices(run, tmp_path):
    deepshift.demand(run=run, out=tmp_path)
    assert_same("demand.csv", run, tmp_path, 0.001)


@stored("journal.log")
def test_a_stored_sweep_can_be_extended(run, tmp_path, capsys):
    again = shutil.copytree(run, tmp_path / "sweep")
    flags = ["--trials", "3", "--workers", "0", "--out", str(again)]
    assert main(["sweep", "--config", str(run / "config.yaml"), *flags]) == 0
    old, new = (pd.read_csv(folder / "trials.csv").set_index("trial") for folder in (run, again))
    assert len(new) == 3 and "An earlier version began" in capsys.readouterr().out
    pd.testing.assert_frame_equal(new.loc[old.index], old)


@stored("last.ckpt")
@pytest.mark.usefixtures("on_cpu")
def test_a_stored_interrupted_fit_ends_as_it_would_have(run, tmp_path):
    result = deepshift.fit(ckpt_path=shutil.copy(run / "last.ckpt", tmp_path))
    assert_same_forecast(run, result.forecast, RETRAINED)
