"""Runs that each released format stored, on the simulated restaurant. They are never made again."""

from pathlib import Path

import pandas as pd
import pytest

import deepshift

RUNS = sorted(Path(__file__).parent.glob("format-*/*/"))


@pytest.mark.parametrize("run", RUNS, ids=lambda run: f"{run.parent.name}-{run.name}")
def test_a_stored_run_still_gives_its_forecast(run, tmp_path):
    forecast = deepshift.predict(ckpt_path=run, out=tmp_path / "again").forecast
    stored = pd.read_csv(run / "forecast.csv")
    for column in ("forecast", "mean", "q10", "q90"):
        assert forecast[column].tolist() == pytest.approx(stored[column], rel=0.005)
