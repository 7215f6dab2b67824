"""Runs that each released format stored, on simulated data. They are never made again."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

import deepshift
from deepshift.cli import main


def stored(file):
    runs = sorted(path.parent for path in Path(__file__).parent.glob(f"format-*/*/{file}"))
    return pytest.mark.parametrize("run", runs, ids=lambda run: f"{run.parent.name}-{run.name}")


def assert_same(name, run, again):
    old, new = (pd.read_csv(folder / name) for folder in (run, again))
    pd.testing.assert_frame_equal(new[list(old)], old, rtol=0.005, check_dtype=False)


@stored("model.ckpt")
def test_a_stored_model_still_gives_its_forecast(run, tmp_path):
    deepshift.predict(ckpt_path=run, out=tmp_path)
    assert_same("forecast.csv", run, tmp_path)


@stored("classifier.skops")
def test_a_stored_classifier_still_gives_its_probabilities(run, tmp_path):
    deepshift.classify(run / "new.csv", run=run, out=tmp_path)
    assert_same("options.csv", run, tmp_path)


@stored("stack.skops")
def test_a_stored_demand_stack_still_gives_its_units_and_prices(run, tmp_path):
    deepshift.demand(run=run, out=tmp_path)
    assert_same("demand.csv", run, tmp_path)


@stored("journal.log")
def test_a_stored_sweep_can_be_extended(run, tmp_path):
    again = shutil.copytree(run, tmp_path / "sweep")
    flags = ["--trials", "3", "--workers", "0", "--out", str(again)]
    assert main(["sweep", "--config", str(run / "config.yaml"), *flags]) == 0
    old, new = (pd.read_csv(folder / "trials.csv").set_index("trial") for folder in (run, again))
    assert len(new) == 3
    pd.testing.assert_frame_equal(new.loc[old.index], old)


@stored("last.ckpt")
def test_a_stored_interrupted_fit_ends_as_it_would_have(run, tmp_path):
    deepshift.fit(ckpt_path=shutil.copy(run / "last.ckpt", tmp_path))
    assert_same("forecast.csv", run, tmp_path)
