"""What only a GPU can show. test_cuda_graph.py runs the capture's logic on a CPU."""

import gc
import subprocess
import sys

import lightning as L
import numpy as np
import pandas as pd
import pytest
import torch
from panels import rich_panel

from deepshift.models.network import NetworkForecaster
from deepshift.training.architectures import NETWORKS
from deepshift.training.device import on_device
from deepshift.training.stages import Session

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")
needs_two = pytest.mark.skipif(torch.cuda.device_count() < 2, reason="it needs two GPUs")


def fitted(name, trainer=None, **settings):
    network = NetworkForecaster(name, **{"epochs": 3, "epoch_steps": 5, "members": 2} | settings)
    return network.fit_in(Session(trainer or {}), rich_panel(), 7)


def next_week(network):
    return network.predict(rich_panel(), np.array([140])).quantiles


@pytest.mark.parametrize("members", [1, 3])
@pytest.mark.parametrize("name", NETWORKS)
def test_cuda_graphs_train_as_eager_steps_do(name, members):
    graphed, eager = (
        next_week(fitted(name, members=members, dropout=0.0, cuda_graphs=on))
        for on in (True, False)
    )
    np.testing.assert_allclose(graphed, eager, 1e-4)


@pytest.mark.parametrize("name", NETWORKS)
def test_a_gpu_trains_much_as_a_cpu_does(name):
    """TF32 rounds products, and training spreads that."""
    gpu = next_week(fitted(name, dropout=0.0))
    with on_device("cpu"):
        cpu = next_week(fitted(name, dropout=0.0))
    np.testing.assert_allclose(gpu, cpu, rtol=0.06)
    assert np.abs(gpu - cpu).mean() < 0.02 * cpu.mean()


@pytest.mark.parametrize("members", [1, 2])
@pytest.mark.parametrize("precision", ["32-true", "bf16-mixed"])
@pytest.mark.parametrize("name", ["lstm", "gru", "tft"])
def test_one_seed_gives_one_result_on_a_gpu(name, precision, members):
    first, second = (
        next_week(fitted(name, {"precision": precision}, members=members)) for _ in range(2)
    )
    assert np.isfinite(first).all()
    np.testing.assert_array_equal(first, second)


def test_a_gpu_run_forecasts_the_same_on_a_cpu(tmp_path):
    gpu = fitted("tft")
    expected = next_week(gpu)
    torch.save(gpu.state(), tmp_path / "state")
    state = torch.load(tmp_path / "state", weights_only=True)
    assert all(weight.is_cpu for weight in state["state_dict"].values())
    with on_device("cpu"):
        got = next_week(NetworkForecaster(**gpu.settings).restore(state))
    np.testing.assert_allclose(got, expected, rtol=1e-3)


def test_an_eager_garbage_collector_spoils_no_capture():
    usual = gc.get_threshold()
    gc.set_threshold(50, 1, 1)
    try:
        first, second = (next_week(fitted("gru")) for _ in range(2))
    finally:
        gc.set_threshold(*usual)
    np.testing.assert_array_equal(first, second)


@needs_two
def test_the_second_gpu_trains_and_predicts_when_it_is_asked_for():
    class Where(L.Callback):
        def on_train_start(self, trainer, module):
            self.device = module.device

    with on_device("auto", {"devices": [1]}):
        network = fitted("gru", {"devices": [1], "callbacks": [where := Where()]})
        next_week(network)
    assert where.device == network.trained.final.device == torch.device("cuda:1")


@needs_two
def test_two_ranks_train_with_graphs_as_without(tmp_path):
    """Graphs stay off under several ranks until this has passed on two GPUs."""
    script = tmp_path / "fit.py"
    script.write_text(
        "import sys, deepshift\n"
        "from deepshift.training import cuda_graph\n"
        "cuda_graph.MOST_RANKS = int(sys.argv[1])\n"
        "model = dict(name='gru', dropout=0.0, epochs=3, epoch_steps=5)\n"
        "deepshift.fit(model=model, trainer={'devices': 2}, out=sys.argv[1])\n"
    )
    for ranks in "12":
        subprocess.run([sys.executable, script, ranks], cwd=tmp_path, check=True, timeout=300)
    eager, graphed = (pd.read_csv(tmp_path / ranks / "forecast.csv") for ranks in "12")
    pd.testing.assert_frame_equal(graphed, eager, rtol=1e-3)
