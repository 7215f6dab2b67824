"""The capture's logic on a CPU, against a stand-in that records operations and replays them."""

import gc
import os
from unittest import mock

import lightning as L
import pytest
import torch
from lightning.pytorch.callbacks import (
    EMAWeightAveraging,
    GradientAccumulationScheduler,
    LambdaCallback,
)
from panels import rich_panel
from pretend_cuda import stand_in_for_graphs

from deepshift import NetworkModule, SalesDataModule
from deepshift.models.network import NetworkForecaster
from deepshift.training import cuda_graph
from deepshift.training.stages import Session

pytestmark = pytest.mark.filterwarnings("ignore")
SMALL = {"hidden": 8, "context": 3, "members": 2, "epochs": 2, "epoch_steps": 5, "dropout": 0.0}


@pytest.fixture
def graphs(monkeypatch):
    monkeypatch.setattr(cuda_graph, "runs_on", lambda device: True)
    return stand_in_for_graphs(monkeypatch)


def fitted(name, *callbacks, **settings):
    session = Session({"accelerator": "cpu", "callbacks": list(callbacks)})
    return NetworkForecaster(name, **SMALL | settings).fit_in(session, rich_panel(), 2).trained


@pytest.mark.parametrize("name", ["gru-plus", "tft"])
def test_replayed_steps_train_as_eager_ones_do(graphs, name):
    """The second epoch has a lower rate, which the replay must follow."""
    eager = fitted(name, cuda_graphs=False, lr_decay=0.5)
    assert not graphs
    replayed = fitted(name, lr_decay=0.5)
    assert len(graphs) == 4  # the gradients and the update, in each stage
    torch.testing.assert_close(replayed.final.weights, eager.final.weights)
    assert replayed.history[-1]["train_loss"] == pytest.approx(eager.history[-1]["train_loss"])


def test_graphs_are_freed_at_once_also_after_an_error(graphs):
    class Fail(L.Callback):
        def on_train_epoch_start(self, trainer, module):
            if trainer.current_epoch:
                raise InterruptedError

    fitted("mlp")
    with pytest.raises(InterruptedError):
        fitted("mlp", Fail())
    assert [graph() for graph in graphs] == [None] * 6
    assert gc.isenabled()


def plain_fit(module, *callbacks, **settings):
    quiet = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False}
    trainer = L.Trainer(accelerator="cpu", callbacks=list(callbacks), **quiet | settings)
    trainer.fit(module, datamodule=SalesDataModule(rich_panel(), 2))
    return trainer


class OwnLoss(NetworkModule):
    def loss(self, batch):
        return 2 * super().loss(batch)


class OwnStep(NetworkModule):
    def training_step(self, batch, index):
        return 2 * super().training_step(batch, index)


def absolute(quantiles, target):
    return (quantiles - target[..., None]).abs().mean(dim=-1)


@pytest.mark.parametrize(
    ("kind", "settings", "expected"),
    [
        (NetworkModule, {}, 2),
        (NetworkModule, {"loss": absolute}, 0),
        (NetworkModule, {"loss": absolute, "cuda_graphs": True}, 2),
        (OwnLoss, {}, 0),
        (OwnLoss, {"cuda_graphs": True}, 2),
        (OwnStep, {"cuda_graphs": True}, 0),
    ],
)
def test_a_callers_code_is_recorded_only_if_it_asks_and_keeps_the_step(
    graphs, kind, settings, expected
):
    plain_fit(kind("mlp", **SMALL | settings))
    assert len(graphs) == expected


def test_ddp_is_not_recorded_even_with_one_rank(graphs):
    try:
        with mock.patch.dict(os.environ):  # Lightning leaves the group's port there
            plain_fit(NetworkModule("mlp", **SMALL), strategy="ddp", devices=1)
    finally:
        torch.distributed.destroy_process_group()
    assert not graphs


def at_step(step, change):
    def hook(trainer, module, *_):
        if trainer.global_step == step:
            change(module)

    return LambdaCallback(on_train_batch_start=hook)


def clamp(module):
    module.network.head.weight.data = module.network.head.weight.data.clamp(-0.01, 0.01)


class Fading(torch.nn.Module):
    def __init__(self, layer):
        super().__init__()
        self.layer, self.calls = layer, 0

    def forward(self, x):
        self.calls += 1
        return self.layer(x) / self.calls


def wrap(module):
    module.network.summary = Fading(module.network.summary)


def to_sgd(module):
    module.trainer.optimizers = [torch.optim.SGD(module.parameters(), 0.1)]
    module.trainer.lr_scheduler_configs.clear()


def halve_gradients(trainer, module, *_):
    for parameter in module.network.head.parameters():
        parameter.grad = parameter.grad / 2


MEDDLERS = {  # each makes a callback
    "freeze": lambda: at_step(7, lambda module: module.network.head.requires_grad_(False)),
    "own layer": lambda: at_step(7, wrap),
    "other optimiser": lambda: at_step(7, to_sgd),
    "new data": lambda: at_step(7, clamp),
    "tensor hook": lambda: at_step(7, lambda m: m.network.head.bias.register_hook(torch.neg)),
    "layer hook": lambda: at_step(
        7, lambda m: m.network.head.register_forward_hook(lambda _, given, out: 2 * out)
    ),
    "after backward": lambda: LambdaCallback(on_after_backward=halve_gradients),
    "before step": lambda: LambdaCallback(on_before_optimizer_step=halve_gradients),
    "accumulation": lambda: GradientAccumulationScheduler({1: 2, 2: 1}),
    "averaging": lambda: EMAWeightAveraging(decay=0.5),
}


@pytest.mark.parametrize(
    ("meddler", "settings"),
    [*((name, {}) for name in MEDDLERS), ("freeze", {"gradient_clip_val": 0.001})],
)
def test_graphs_change_no_result_whatever_a_callback_does(graphs, meddler, settings):
    results = []
    for asked in (False, None):
        module = NetworkModule("mlp", cuda_graphs=asked, **SMALL | {"epochs": 3, "epoch_steps": 6})
        trainer = plain_fit(module, MEDDLERS[meddler](), **settings)
        results.append([module.weights, trainer.callback_metrics, trainer.global_step])
    torch.testing.assert_close(*results)
    assert bool(graphs) == (meddler not in ("after backward", "before step"))


def test_a_replayed_step_shows_its_gradients_also_after_a_validation(graphs):
    def seen(**settings):
        norms = []
        watch = LambdaCallback(
            on_train_batch_end=lambda _, m, *__: norms.append(m.network.head.bias.grad.norm())
        )
        plain_fit(NetworkModule("mlp", **SMALL | settings), watch)
        return torch.stack(norms)

    torch.testing.assert_close(seen(), seen(cuda_graphs=False))
    assert len(graphs) == 2
