"""The capture's logic on a CPU, against a stand-in that records operations and replays them."""

import gc
import weakref
from contextlib import contextmanager, nullcontext
from types import SimpleNamespace

import lightning as L
import pytest
import torch
from panels import rich_panel
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from deepshift import NetworkModule, SalesDataModule
from deepshift.models.network import NetworkForecaster
from deepshift.training import cuda_graph
from deepshift.training.stages import Session

pytestmark = pytest.mark.filterwarnings("ignore")
SMALL = {"hidden": 8, "context": 3, "members": 2, "epochs": 2, "epoch_steps": 3, "dropout": 0.0}


def tensors(value):
    return [leaf for leaf in tree_leaves(value) if isinstance(leaf, torch.Tensor)]


class Graph(TorchDispatchMode):
    """As on a GPU: a capture changes nothing, and a replay runs no Python and reuses the memory."""

    made = []  # noqa: RUF012

    def __init__(self):
        super().__init__()
        self.operations, self.before = [], []
        self.made.append(weakref.ref(self))

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        assert not gc.isenabled(), "a collection could free another graph"
        assert operation is not torch.ops.aten._local_scalar_dense.default, "a sync with the host"
        if operation._schema.is_mutable:
            self.before += [(each.data, each.clone()) for each in tensors([args, kwargs])]
        result = operation(*args, **kwargs or {})
        self.operations.append((operation, args, kwargs or {}, result))
        return result

    def replay(self):
        with torch.no_grad():
            for operation, args, kwargs, result in self.operations:
                if not operation.is_view and torch.Tag.inplace_view not in operation.tags:
                    fresh = tensors(operation(*args, **kwargs))
                    for own, new in zip(tensors(result), fresh, strict=True):
                        if own.data_ptr() != new.data_ptr():
                            own.data.copy_(new)


@contextmanager
def capture(graph, stream):
    with graph:
        yield
    for tensor, value in reversed(graph.before):
        if 0 not in tensor.stride():
            tensor.copy_(value)


@pytest.fixture
def graphs(monkeypatch):
    stream = SimpleNamespace(wait_stream=lambda other: None)
    stand_ins = {"CUDAGraph": Graph, "graph": capture, "stream": lambda _: nullcontext()}
    for name, value in (
        stand_ins | dict.fromkeys(["Stream", "current_stream"], lambda: stream)
    ).items():
        monkeypatch.setattr(torch.cuda, name, value)
    monkeypatch.setattr(cuda_graph, "runs_on", lambda device: True)
    monkeypatch.setattr(gc, "collect", lambda: None)  # so that only what is freed at once is freed
    monkeypatch.setattr(Graph, "made", [])
    return Graph.made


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
