from dataclasses import replace
from pathlib import Path

import lightning as L
import numpy as np
import pandas as pd
import pytest
import torch
from panels import WEEK, panel_of, rich_panel, weekly_sales

from deepshift.cli import main
from deepshift.errors import UserError
from deepshift.models.network import NetworkForecaster
from deepshift.training.stages import Session

QUICK = {"members": 2, "epochs": 2, "epoch_steps": 3, "bound": 1.0}


def test_learns_the_week_within_the_bound_that_it_chose():
    panel = panel_of(weekly_sales(1, 140, noise=0.03))
    model = NetworkForecaster("wcnn", hidden=[10, 10], members=1, epochs=8, refit=False).fit(
        panel, 7
    )
    np.testing.assert_allclose(
        model.predict(panel, np.array([140])).median[0, 0], 100 * WEEK, rtol=0.08
    )
    assert model.trained.final.weights.abs().max() <= model.details()["bound"]


def test_a_tight_bound_holds_with_less_than_a_week_of_context():
    model = NetworkForecaster("wcnn", **QUICK | {"bound": 0.25, "context": 3}).fit(rich_panel(), 9)
    assert model.trained.final.weights.abs().max() == 0.25


@pytest.mark.parametrize(
    ("trainer", "message"),
    [
        ({"accelerator": "cpu", "devices": 2}, "DDP"),
        ({"strategy": "ddp"}, "DDP"),
        ({"precision": "bf16-mixed"}, "32-true"),
    ],
)
def test_refuses_a_trainer_that_would_spoil_the_line_search(trainer, message, monkeypatch):
    monkeypatch.delattr(L.Trainer, "fit")  # which would start the other ranks
    model = NetworkForecaster("wcnn", **QUICK)
    with pytest.raises(UserError, match=message):
        model.fit_in(Session(trainer), rich_panel(), 3)


def test_an_interrupted_fit_resumes_to_the_same_weights(tmp_path):
    class Interrupt(L.Callback):
        def on_train_epoch_start(self, trainer, module):
            if trainer.current_epoch == 1:
                raise InterruptedError

    def fit(**session):
        model = NetworkForecaster("wcnn", **QUICK, refit=False)
        return model.fit_in(Session(**session), rich_panel(), 3).trained.final.weights

    with pytest.raises(InterruptedError):
        fit(trainer={"callbacks": [Interrupt()]}, checkpoint=tmp_path / "last")
    assert torch.equal(fit(resume_from=tmp_path / "last"), fit())


def test_starts_from_earlier_weights_when_a_new_category_appears():
    panel = rich_panel()
    earlier = NetworkForecaster("wcnn", **QUICK).fit(panel, 3)
    renamed = replace(panel.known["menu"], labels=("a", "b", "new"))
    later = NetworkForecaster("wcnn", **QUICK | {"epochs": 1, "epoch_steps": 1})  # one evaluation
    later.fit_in(
        Session(earlier=earlier.trained), replace(panel, known=panel.known | {"menu": renamed}), 3
    )
    assert later.trained.final.weights.shape[1] == earlier.trained.final.weights.shape[1] + 10
    np.testing.assert_allclose(
        *(m.predict(panel, np.array([140])).median for m in (earlier, later)), rtol=1e-5
    )


def test_the_shipped_config_trains_through_fit(tmp_path):
    config = Path(__file__).parents[2] / "configs" / "wcnn.yaml"
    quick = ["--model.epochs", "1", "--model.batch_size", "50", "--model.bound", "2"]
    assert main(["fit", "--config", str(config), *quick, "--out", str(tmp_path)]) == 0
    assert pd.read_csv(tmp_path / "forecast.csv")["date"].nunique() == 7
