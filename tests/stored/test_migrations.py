"""What earlier formats stored differently, or not at all."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from panels import rich_panel

from deepshift import UserError
from deepshift.data.days.countries import national_only
from deepshift.evaluation.tables import coming_days
from deepshift.models.saved import load_model
from deepshift.runs.migrations.checkpoints import migrated_checkpoint, with_unrecorded
from deepshift.runs.migrations.demand import market_settings
from deepshift.runs.migrations.folders import adjustments_of
from deepshift.runs.migrations.journals import sweep_identity
from deepshift.tasks.steps.previous_run import Earlier

STORED = Path(__file__).parent
RUN = STORED / "format-1/auto-covariates"  # fitted on 340 days of the rich panel


def test_auto_of_format_1_still_reads_every_kind_of_covariate():
    model = load_model(RUN / "auto.ckpt").forecaster
    assert set(model.stack.learners) == {"lightgbm", "mlp"}
    quantiles = model.predict(rich_panel(400), np.array([390])).quantiles.reshape(-1, 3)
    np.testing.assert_allclose(quantiles, np.loadtxt(RUN / "quantiles.csv", delimiter=","), 1e-4)


def test_a_model_of_format_1_gets_todays_closures():
    """Format 1 closed a weekday after thirteen weeks without sales, and today six will do."""
    panel = rich_panel(392)
    panel.sales[1, 350::7] = np.nan
    table = coming_days(load_model(RUN / "auto.ckpt").forecaster, panel)
    assert table.index[table["status"] != "open"].tolist() == [7]


def test_format_1_takes_no_series_for_a_menu_item(tmp_path):
    assert load_model(STORED / "format-1/ridge").data["item"] == "none"
    assert load_model(STORED / "format-2/items").data["item"] == ["dish"]
    shutil.copy(STORED / "format-1/ridge/model.ckpt", tmp_path)
    (tmp_path / "run.json").write_text('{"format": 1, "command": "forecast"}')
    (tmp_path / "config.yaml").write_text("data: {series: dish}")
    assert Earlier.open(tmp_path).settings["data"] == {"series": "dish", "item": "none"}


def test_a_point_to_resume_from_that_names_no_format_is_of_format_1():
    state = torch.load(STORED / "format-1/interrupted/last.ckpt", weights_only=True)
    del state["format"], state["data"]
    migrated_checkpoint(state, "last.ckpt")
    assert (state["data"], state["fitted"]["sales_count"]) == ({}, 0)


def test_without_adjusted_csv_the_reasons_beside_the_forecasts_tell_the_adjustments():
    rows = {"date": [1, 2, 3], "reason": ["", "snow", "snow"], "forecast": [9, 5, 4]}
    changes = adjustments_of(None, pd.DataFrame(rows).assign(unadjusted=9), ["date"])
    assert changes[["date", "since", "change"]].to_numpy().tolist() == [[2, 2, -4], [3, 2, -5]]


@pytest.mark.parametrize("stated", [{}, {"format": 1}, {"format": 2}])
def test_an_earlier_sweep_has_the_models_newer_settings_at_their_defaults(stated):
    def unknown_here(model):
        raise UserError("There is no such model.")

    record = stated | {"identity": {"model": {"name": "ridge"}, "search": {}}}
    identity = sweep_identity(record, Path(), lambda model: model | {"newer": 1})
    assert identity["model"] == {"name": "ridge", "newer": 1}
    assert sweep_identity(record, Path(), unknown_here) == record["identity"]


@pytest.mark.parametrize(("version", "country"), [(1, "DE-"), (2, "DE")])
def test_only_demand_of_format_1_keeps_to_national_holidays(version, country):
    manifest = {"format": version, "data": {"country": "DE"}}
    assert market_settings(manifest, national_only) == {"country": country}


def test_trainer_settings_that_format_2_recorded_otherwise_count_as_unchanged():
    stored, now = {"max_steps": -1, "max_epochs": 3}, {"max_epochs": 9, "gradient_clip_val": 0.5}
    assert with_unrecorded({"trainer": stored}, now) == {"trainer": now | {"max_epochs": 3}}


def test_a_checkpoint_with_averaged_weights_keeps_its_true_best_epochs():
    state = torch.load(STORED / "format-2/trainer/trainer.ckpt", weights_only=True)
    state["current_model_state"] = dict(state["state_dict"])
    state["state_dict"]["best_epoch"] = torch.tensor([0, 0])  # what an average rounds 2 down to
    migrated_checkpoint(state, "trainer.ckpt")
    assert state["fitted"]["best_epoch"] == [2, 2]
    assert state["callbacks"]["MemberStopping"]["loss_epoch"].tolist() == [2, 2]
    assert state["current_model_state"].keys() == state["state_dict"].keys() - {"rate"}
