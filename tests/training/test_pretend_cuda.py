"""Everything that can use a GPU, on the pretend one. First, that it catches what it should."""

import copy
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import lightning as L
import numpy as np
import pandas as pd
import pytest
import torch
from frames import sales_frame
from markets import weekly_rows
from menus import menu_table, menu_units
from panels import rich_panel
from pretend_cuda import CudaFault, pretend_cuda
from stores import trial
from torch import nn

import deepshift
from deepshift import NetworkModule, SalesDataModule
from deepshift.nn.layers import Dropout
from deepshift.training.architectures import NETWORKS
from deepshift.training.cuda_graph import WARM_UP, Replay
from deepshift.training.device import _working_gpu, chosen_device

pytestmark = pytest.mark.filterwarnings("ignore")
SALES = sales_frame(120)
EAGER = 2 + WARM_UP  # two steps must be alike before any is recorded
STEPS = EAGER + 2  # the capture, and one replay on another batch
QUICK = {"context": 7, "members": 2, "epochs": 1, "epoch_steps": STEPS}
SMALL = QUICK | {"hidden": 8, "dropout": 0.0}  # a capture uses up random numbers


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


# The pretend GPU itself. In each case, x is three numbers on it.


class Forgetful(torch.autograd.Function):
    """Its backward pass makes a tensor without naming the device."""

    @staticmethod
    def forward(context, x):
        context.save_for_backward(x)
        return x.sum()

    @staticmethod
    def backward(context, gradient):
        return gradient * torch.ones(3)


def in_a_thread(function):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function).result()


FAULTS = {
    "sum": (lambda x: x + torch.ones(3), "mixes"),
    "sum with a view of a result": (lambda x: (2 * x)[:2] + torch.ones(2), "mixes"),
    "stacked scalar": (lambda x: torch.stack([x[0], torch.tensor(1.0)]), "mixes"),
    "write to a scalar": (lambda x: torch.tensor(1.0).add_(x[0]), "mixes"),
    "output": (lambda x: torch.sum(x, 0, out=torch.tensor(1.0)), "mixes"),
    "assignment": (lambda x: x.__setitem__([0, 1], torch.ones(2)), "mixes"),
    "layer": (lambda x: nn.Linear(3, 1)(x), "mixes"),
    "vmap": (lambda x: torch.vmap(lambda one: one * torch.ones(2))(x), "mixes"),
    "thread": (lambda x: in_a_thread(lambda: x + torch.ones(3)), "mixes"),
    "backward": (lambda x: Forgetful.apply(x.requires_grad_()).backward(), "mixes"),
    "numpy": (lambda x: x.numpy(), "NumPy"),
    "asarray": (np.asarray, "NumPy"),
    "draw": (lambda x: torch.rand(3, device="cuda", generator=torch.Generator()), "generator"),
    "draw in place": (lambda x: x.normal_(generator=torch.Generator()), "generator"),
    "index": (lambda x: torch.ones(3)[x.long()], "index on the GPU"),
}
FAULTS_UNDER_CAPTURE = {
    "item": (lambda x: x.sum().item(), "item waits"),
    "branch": (lambda x: x if x.any() else -x, "__bool__ waits"),
    "nonzero": (lambda x: x.nonzero(), "nonzero waits"),
    "where": (lambda x: torch.where(x > 0), "where waits"),
    "synchronize": (lambda x: torch.cuda.synchronize(), "synchronize"),
    "mask": (lambda x: x[x > 0], "boolean mask"),
    "scalar index": (lambda x: x[x.argmax()], "without dimensions"),
    "list index": (lambda x: x[[0, 1]], "copied from the host"),
    "host index": (lambda x: x[torch.arange(2)], "copied from the host"),
    "to the host": (lambda x: x.cpu(), "copy between"),
    "from the host": (lambda x: torch.ones(3).to(x.device), "copy between"),
    "new tensor": (lambda x: x.new_tensor([1.0]), "copy between"),
    "copy": (lambda x: x.copy_(torch.ones(3)), "copy between"),
    "slice": (lambda x: x.__setitem__(slice(2), torch.ones(2)), "copy between"),
}
RESULT_DEVICES = {
    "number": (lambda x: x * torch.tensor(2.0), "cuda"),
    "host index": (lambda x: x[torch.arange(2)], "cuda"),
    "layer": (lambda x: nn.Linear(3, 1).to("cuda")(x), "cuda"),
    "deepcopy": (copy.deepcopy, "cuda"),
    "dtype": (lambda x: x.to(torch.float64), "cuda"),
    "array": (lambda x: torch.as_tensor(np.ones(3), device=x.device), "cuda"),
    "gradient": (lambda x: x.requires_grad_().sum().backward() or x.grad, "cuda"),
    "moved back": (lambda x: x.cpu(), "cpu"),
    "copied back": (lambda x: torch.zeros(3).copy_(x), "cpu"),
    "same shape": (lambda x: torch.zeros_like(x, device="cpu"), "cpu"),
}


@pytest.mark.parametrize(("mistake", "message"), FAULTS.values(), ids=FAULTS)
def test_a_planted_fault_is_caught(mistake, message):
    with pytest.raises(CudaFault, match=message), pretend_cuda():
        mistake(torch.ones(3, device="cuda"))


@pytest.mark.parametrize(
    ("mistake", "message"), FAULTS_UNDER_CAPTURE.values(), ids=FAULTS_UNDER_CAPTURE
)
def test_what_a_graph_cannot_hold_is_caught_only_at_its_capture(mistake, message):
    with pytest.raises(CudaFault, match=f"{message}.* captured"), pretend_cuda():
        replay = Replay(mistake)
        for _ in range(WARM_UP + 1):
            replay(torch.ones(3, device="cuda"))
    assert replay.calls == WARM_UP + 1


@pytest.mark.parametrize(("allowed", "device"), RESULT_DEVICES.values(), ids=RESULT_DEVICES)
def test_a_result_is_where_cuda_would_leave_it(allowed, device):
    with pretend_cuda():
        original = torch.ones(3)
        assert allowed(original.cuda()).device.type == device
        assert original.is_cpu


def test_a_swallowed_fault_still_fails_and_names_its_line():
    place = r"at deepshift/nn/layers.py:\d+"
    with pytest.raises(CudaFault, match=place), pretend_cuda(), suppress(Exception):
        Dropout([0.1, 0.2])(torch.ones(2, 4, device="cuda"))


def test_a_replay_follows_its_arguments_but_not_python():
    factors = [2]
    with pretend_cuda():
        replay = Replay(lambda x: factors[-1] * x)
        for _ in range(WARM_UP + 1):
            replay(torch.ones(1, device="cuda"))
        factors.append(100)
        assert replay(torch.full((1,), 3.0, device="cuda")).item() == 6


def test_nothing_is_left_behind_even_after_a_fault():
    def state():
        cuda = torch.cuda.is_available, torch.cuda.CUDAGraph, torch.cuda.synchronize
        return cuda, threading.Thread.run, dict(os.environ), chosen_device()

    before = state()
    with pytest.raises(CudaFault), pretend_cuda():
        trained("mlp", "cuda", **SMALL)
        x = torch.ones(3, device=chosen_device())
        x.numpy()
    assert _working_gpu.cache_info().currsize == 0
    assert state() == before and x.is_cpu


# Networks under a plain Trainer


class Own(nn.Module):
    """Its members run under `vmap`, unless it is recurrent."""

    def __init__(self, shape, recurrent: bool = False):
        super().__init__()
        self.first = nn.GRU(shape.past, 4, batch_first=True) if recurrent else None
        self.head = nn.Linear((4 if recurrent else shape.past) + shape.future, shape.outputs)

    def forward(self, past, future, static):
        days = self.first(past)[0] if self.first else past
        return self.head(torch.cat([days[:, -1:].expand(-1, future.shape[1], -1), future], dim=-1))


def trained(network, accelerator, **settings):
    """Train on every kind of covariate, and return the forecast of the coming days."""
    module, sales = NetworkModule(network, **settings), SalesDataModule(rich_panel(), 2)
    quiet = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False}
    trainer = L.Trainer(accelerator=accelerator, devices=1, max_epochs=1, **quiet)
    trainer.fit(module, datamodule=sales)
    return trainer.predict(module, datamodule=sales)[0]


def assert_same(table, expected):
    """Some layers add in another order on a GPU."""
    pd.testing.assert_frame_equal(table, expected, rtol=1e-3)


def ran_a_network(gpu):
    return any(file.startswith("nn/") for file in gpu.users)


@pytest.mark.parametrize("name", NETWORKS)
def test_a_network_trains_by_graphs_as_it_does_on_a_cpu(name):
    with pretend_cuda() as gpu:
        forecast = trained(name, "cuda", **SMALL)
    assert ran_a_network(gpu)
    assert (len(gpu.graphs), gpu.replays) == (2, 2 * (STEPS - EAGER))  # gradients and update
    assert_same(forecast, trained(name, "cpu", **SMALL))


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("lstm", {"members": 1, "dropout": 0.1}),
        ("gru", {"members": 1, "target": "daily-diff"}),
        ("mlp", {"dropout": [0.1, 0.3], "lr": [0.01, 0.02]}),
        ("mlp", {"loss": "tweedie"}),
    ],
    ids=["one lstm", "one gru", "rates by member", "counts"],
)
def test_other_paths_through_a_step_can_be_captured(name, settings):
    with pretend_cuda() as gpu:
        forecast = trained(name, "cuda", **SMALL | settings)
    assert gpu.replays and (forecast["q90"] > 0).any()


@pytest.mark.parametrize("recurrent", [False, True])
@pytest.mark.parametrize("asked", [None, True])
def test_a_network_of_ones_own_gets_graphs_if_it_asks(recurrent, asked):
    settings = QUICK | {"recurrent": recurrent, "cuda_graphs": asked}
    with pretend_cuda() as gpu:
        forecast = trained(Own, "cuda", **settings)
    assert "nn/plain.py" in gpu.users and bool(gpu.replays) == bool(asked)
    assert_same(forecast, trained(Own, "cpu", **settings))


# Commands


def on_both(command, *args, **settings):
    """Run a command on the pretend GPU and on the CPU. Returns the GPU and the two results."""
    with pretend_cuda() as gpu:
        result = command(*args, **settings, device="cuda", out="gpu")
    return gpu, result, command(*args, **settings, device="cpu", out="cpu")


@pytest.mark.parametrize(
    "model", [SMALL | {"name": "tft"}, QUICK | {"name": Own}], ids=["tft", "own"]
)
def test_a_fit_is_the_cpus_and_its_run_serves_on_either_device(model):
    gpu, run, expected = on_both(deepshift.fit, SALES, model=model, horizon=2)
    assert ran_a_network(gpu) and bool(gpu.replays) == (model["name"] == "tft")
    assert_same(run.forecast, expected.forecast)
    with pretend_cuda() as server:
        served = deepshift.load("cpu", device="cuda").predict(SALES)
    assert ran_a_network(server)
    assert_same(served, deepshift.load("gpu", device="cpu").predict(SALES))


def test_wcnn_is_fitted_as_on_a_cpu():
    model = {"name": "wcnn", "hidden": 3, "context": 7, "members": 2, "epochs": 1, "epoch_steps": 2}
    gpu, run, expected = on_both(deepshift.fit, SALES, model=model, horizon=2)
    assert {"nn/wcnn.py", "optim/lbfgsb.py"} <= gpu.users
    assert_same(run.forecast, expected.forecast)


def test_auto_plans_and_serves():
    sales = sales_frame(400)
    model = {"name": "auto", "effort": 0.125}  # the least at which two stores get networks
    gpu, plan, expected = on_both(deepshift.forecast, sales, model=model, horizon=2)
    assert {"training/regressor.py", "models/auto/direct.py"} <= gpu.users
    assert_same(plan.forecast, expected.forecast)
    with pretend_cuda() as server:
        served = deepshift.load("gpu", device="cuda").predict(sales)
    assert ran_a_network(server)
    assert_same(served, deepshift.load("gpu", device="cpu").predict(sales))


def test_menu_items_are_forecast_as_on_a_cpu():
    menu = menu_table(menu_units(days=100, rates=(20, 3, 0.5))).drop(columns="region")
    settings = {"data": {"item": "dish"}, "model": {"name": "anchor", "effort": 0.2}, "horizon": 2}
    gpu, run, expected = on_both(deepshift.fit, menu, **settings)
    assert {"models/items/network.py", "optim/adam.py"} <= gpu.users
    assert_same(run.forecast, expected.forecast)


def test_compare_scores_as_on_a_cpu():
    models = [SMALL | {"name": "mlp"}, "last-week"]
    gpu, result, expected = on_both(deepshift.compare, SALES, models=models, horizon=2, step=14)
    assert ran_a_network(gpu) and gpu.replays
    assert result.leaderboard["mae"].count() == 2
    assert_same(result.leaderboard[["model", "mae"]], expected.leaderboard[["model", "mae"]])


def test_classify_scores_as_on_a_cpu():
    question = {"target": "Sales", "edges": "90,150", "group": "StoreID", "folds": 2, "repeats": 1}
    networks = {"models": "wcnn-2,wcnn-auto,rprop,lm", "hidden": 3, "iterations": 4}
    gpu, result, expected = on_both(deepshift.classify, trial(), **question, **networks)
    assert {"nn/wcnn.py", "optim/lbfgsb.py"} <= gpu.users
    assert_same(result.leaderboard[["accuracy"]], expected.leaderboard[["accuracy"]])


def test_demand_is_estimated_as_on_a_cpu(monkeypatch):
    monkeypatch.setattr("deepshift.report.demand.CURVES", 0)  # drawing takes most of a small run
    settings = {"data": {"known": "promo"}, "members": "mlp,log-log", "jobs": 2}
    gpu, result, expected = on_both(deepshift.demand, weekly_rows(2, 40), **settings)
    assert "training/regressor.py" in gpu.users
    assert_same(result.pricing.demand, expected.pricing.demand)


def test_asking_for_the_cpu_leaves_the_gpu_alone():
    with pretend_cuda() as gpu:
        deepshift.fit(SALES, model=SMALL | {"name": "mlp"}, horizon=2, device="cpu")
    assert not gpu.users and not gpu.graphs
