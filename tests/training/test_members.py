"""Members are independent, and training sees nothing that it should not."""

import lightning as L
import numpy as np
import pytest
import torch
from panels import corrupted, panel_of, rich_panel, weekly_sales

from deepshift.errors import UserError
from deepshift.evaluation.backtest import validation_start
from deepshift.models.network import NetworkForecaster
from deepshift.training.architectures import NETWORKS
from deepshift.training.callbacks.finding import callback_of
from deepshift.training.callbacks.metrics import Metrics
from deepshift.training.recipe import Recipe
from deepshift.training.stages import Session
from deepshift.training.windows import Windows

SMALL = {"hidden": 8, "context": 7, "epochs": 2, "epoch_steps": 3, "members": 2}


def fitted(name="gru", panel=None, trainer=None, **settings):
    network = NetworkForecaster(name, **SMALL | settings)
    session = Session({"accelerator": "cpu"} | (trainer or {}))
    return network.fit_in(session, panel or rich_panel(), 3)


def weights(module, member=slice(None)):
    return torch.cat([p[member].detach().flatten() for p in module.network.parameters()])


@pytest.mark.parametrize("name", NETWORKS)
def test_a_member_trains_as_it_would_alone(name):
    own = {"seed": [5, 9, 2], "lr": [0.01, 0.003, 0.02], "weight_decay": [0.0, 0.1, 0.01]}
    together = fitted(name, dropout=0.0, members=3, **own).trained.final
    alone = fitted(name, dropout=0.0, members=1, **{k: v[1:2] for k, v in own.items()})
    torch.testing.assert_close(
        weights(together, 1), weights(alone.trained.final), atol=1e-4, rtol=0
    )


def test_a_diverging_member_is_left_out_and_harms_no_other():
    panel, origin = rich_panel(), np.array([140])
    mixed = fitted(dropout=0.0, seed=[1, 2], lr=[1e30, 0.01])
    alone = fitted(dropout=0.0, seed=[2], lr=0.01, members=1)
    assert mixed.trained.final.best_epoch[0] == 0
    got, expected = (network.predict(panel, origin).quantiles for network in (mixed, alone))
    np.testing.assert_allclose(got, expected, rtol=1e-4)


def test_it_is_an_error_if_all_members_diverge():
    with pytest.raises(UserError, match=r"lower --model\.lr"):
        fitted(lr=1e30)


def test_each_member_keeps_its_best_epoch_and_stops_after_its_patience():
    class Watch(L.Callback):
        def __init__(self):
            self.losses, self.weights = [], []

        def on_validation_end(self, trainer, module):
            self.losses.append(callback_of(trainer, Metrics).member_losses)
            self.weights.append(module.weights)

    watch = Watch()
    settings = {"lr": [0.3, 0.05], "lr_decay": 1.0, "epochs": 60, "patience": 2, "refit": False}
    module = fitted("mlp", trainer={"callbacks": [watch]}, **settings).trained.final
    best = torch.stack(watch.losses).argmin(dim=0)
    assert module.best_epoch.tolist() == (best + 1).tolist()
    assert len(watch.losses) == best.max() + 1 + 2 < 60
    for member in range(2):
        assert torch.equal(weights(module, member), watch.weights[best[member]][member])


def test_the_refit_runs_each_members_epochs_on_all_history():
    trained = fitted("mlp", lr=[0.3, 0.01], epochs=8, patience=1).trained
    assert trained.final.best_epoch.tolist() == trained.validated.best_epoch.tolist()
    assert (trained.validated.last_day, trained.final.last_day) == ("2023-04-23", "2023-05-21")


@pytest.mark.parametrize("target", ["actual", "daily-diff", "weekly-diff"])
def test_validation_days_reach_neither_scalers_nor_weights(target):
    panel = rich_panel()
    cut = validation_start(panel, Recipe().validation_days)
    other = corrupted(rich_panel(), cut)
    other.sales[0, cut:] = 1.0  # keeps the same days in the validation span
    other.known["promo"].values[:, cut + 3 :] = 50
    first, second = (
        fitted(panel=p, target=target, epochs=1, refit=False).trained.final for p in (panel, other)
    )
    assert first.layout == second.layout
    assert torch.equal(weights(first), weights(second))


def test_absent_days_are_flagged_and_add_nothing_to_the_loss():
    sales = weekly_sales(1, 40)
    sales[0, [17, 21]] = np.nan
    panel = panel_of(sales)
    module = fitted(panel=panel, members=1).trained.final.eval()
    window = Windows(panel, module.layout, module.recipe)(*torch.tensor([[[0]], [[20]]]))
    assert window.inputs.past.real[0, :, 0, 1].tolist() == [1, 1, 1, 1, 0, 1, 1]
    target = (window.sales - window.reference) / window.scale
    each = module.quantiles.loss(module.network(window.inputs), target).flatten()
    torch.testing.assert_close(module.loss(window)[0], each[[0, 2]].mean())


def test_a_precision_that_would_couple_the_members_is_refused():
    with pytest.raises(UserError, match="couple the members"):
        fitted(trainer={"precision": "16-mixed"})


@pytest.mark.parametrize("members", [1, 2])
@pytest.mark.parametrize("name", ["lstm", "gru", "tft"])
def test_bf16_trains_much_as_float32_does(name, members):
    half, full = (
        fitted(name, trainer={"precision": precision}, members=members, dropout=0.0)
        .predict(rich_panel(), np.array([140]))
        .median
        for precision in ("bf16-mixed", "32-true")
    )
    np.testing.assert_allclose(half, full, rtol=0.05)
