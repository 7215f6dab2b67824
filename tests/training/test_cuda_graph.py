"""The capture's logic on a CPU, against a stand-in that records operations and replays them."""

import gc

import lightning as L
import pytest
import torch
from panels import rich_panel
from pretend_cuda import stand_in_for_graphs

from deepshift import NetworkModule, SalesDataModule
from deepshift.models.network import NetworkForecaster
from deepshift.training import cuda_graph
from deepshift.training.stages import Session

pytestmark = pytest.mark.filterwarnings("ignore")
SMALL = {"hidden": 8, "context": 3, "members": 2, "epochs": 2, "epoch_steps": 3, "dropout": 0.0}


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


def test_a_subclass_gets_graphs_only_if_it_asks_and_keeps_the_step(graphs):
    class OwnLoss(NetworkModule):
        def loss(self, batch):
            return 2 * super().loss(batch)

    class OwnStep(NetworkModule):
        def training_step(self, batch, index):
            return 2 * super().training_step(batch, index)

    def count(module):
        graphs.clear()
        trainer = L.Trainer(max_steps=1, barebones=True, accelerator="cpu")
        trainer.fit(module, datamodule=SalesDataModule(rich_panel(), 2))
        return len(graphs)

    modules = OwnLoss("mlp"), OwnLoss("mlp", cuda_graphs=True), OwnStep("mlp", cuda_graphs=True)
    assert list(map(count, modules)) == [0, 2, 0]
