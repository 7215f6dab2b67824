"""What only a GPU can show. test_cuda_graph.py runs the capture's logic on a CPU."""

import gc
import subprocess
import sys

import lightning as L
import numpy as np
import pandas as pd
import pytest
import torch
from frames import sales_frame
from lightning.pytorch.callbacks import LambdaCallback
from panels import rich_panel

import deepshift
from deepshift.models.network import NetworkForecaster
from deepshift.nn.layers import Embedding, Seeds
from deepshift.training.architectures import NETWORKS
from deepshift.training.cuda_graph import WARM_UP
from deepshift.training.device import on_device
from deepshift.training.stages import Session

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")
needs_two = pytest.mark.skipif(torch.cuda.device_count() < 2, reason="it needs two GPUs")
EAGER = 2 + WARM_UP  # two steps must be alike before any is recorded
PRECISIONS = ["32-true", "bf16-mixed"]


@pytest.fixture
def replays(monkeypatch):
    """A list that grows by one whenever a real graph is replayed."""
    seen, replay = [], torch.cuda.CUDAGraph.replay

    def counted(graph):
        seen.append(id(graph))
        replay(graph)

    monkeypatch.setattr(torch.cuda.CUDAGraph, "replay", counted)
    return seen


def fitted(name, trainer=None, **settings):
    network = NetworkForecaster(name, **{"epochs": 3, "epoch_steps": 5, "members": 2} | settings)
    return network.fit_in(Session(trainer or {}), rich_panel(), 7)


def next_week(network):
    return network.predict(rich_panel(), np.array([140])).quantiles


@pytest.mark.parametrize("precision", PRECISIONS)
@pytest.mark.parametrize("members", [1, 3])
@pytest.mark.parametrize("name", NETWORKS)
def test_graphs_are_the_default_and_train_as_eager_steps_do(name, members, precision, replays):
    """With dropout, so a replay must also draw the masks that an eager step would."""
    trainer, settings = {"precision": precision}, {"members": members, "dropout": 0.1}
    eager = next_week(fitted(name, trainer, cuda_graphs=False, **settings))
    assert not replays
    graphed = next_week(fitted(name, trainer, **settings))
    assert replays
    np.testing.assert_allclose(graphed, eager, 1e-4)


@pytest.mark.parametrize("dropout", [0.0, 0.3, [0.2, 0.4]], ids=["none", "shared", "by member"])
@pytest.mark.parametrize("name", ["mlp", "gru", "tft"])
def test_each_replay_draws_new_dropout_masks(name, dropout, replays):
    """Every step has the same weights and the same batch, so only the masks can move its loss."""
    first, losses = [], []

    def repeat_first_step(trainer, module, batch, index):
        tensors = [*batch, *module.parameters()]
        if not first:
            first.extend(tensor.detach().clone() for tensor in tensors)
        for tensor, value in zip(tensors, first, strict=True):
            tensor.detach().copy_(value)

    repeat = LambdaCallback(
        on_train_batch_start=repeat_first_step,
        on_train_batch_end=lambda trainer, module, *_: losses.append(module.member_losses.tolist()),
    )
    fitted(name, {"callbacks": [repeat]}, dropout=dropout, validation_days=0)
    assert len(replays) == 2 * (len(losses) - EAGER)  # the gradients and the update
    replayed = losses[EAGER:]
    assert len(np.unique(replayed, axis=0)) == (len(replayed) if dropout else 1)


@pytest.mark.parametrize("precision", PRECISIONS)
@pytest.mark.parametrize("name", ["gru", "tft"])
def test_a_fit_resumes_from_any_epoch_to_the_same_weights(name, precision, tmp_path, replays):
    """A resumed fit takes eager steps at first, where the unbroken one replayed them."""
    points = []

    def keep_resume_point(*_):
        if (last := tmp_path / "unbroken/last.ckpt").exists():
            points.append(last.read_bytes())

    def final_weights(out, *callbacks):
        model = {"name": name, "members": 2, "epochs": 3, "epoch_steps": 6, "dropout": 0.2}
        trainer = {"precision": precision, "callbacks": list(callbacks)}
        deepshift.fit(sales_frame(), model=model, horizon=3, trainer=trainer, out=out)
        return torch.load(out / "model.ckpt", weights_only=True)["state_dict"]

    keeper = LambdaCallback(on_train_epoch_start=keep_resume_point)
    expected = final_weights(tmp_path / "unbroken", keeper)
    replays_unbroken = len(replays)
    assert points
    for index, point in enumerate(points):
        (out := tmp_path / str(index)).mkdir()
        (out / "last.ckpt").write_bytes(point)
        replays.clear()
        resumed = final_weights(out, LambdaCallback())
        assert 0 < len(replays) < replays_unbroken
        torch.testing.assert_close(resumed, expected, rtol=0, atol=0)


@pytest.mark.parametrize("name", NETWORKS)
def test_a_gpu_trains_much_as_a_cpu_does(name):
    """TF32 rounds products, and training spreads that."""
    gpu = next_week(fitted(name, dropout=0.0))
    with on_device("cpu"):
        cpu = next_week(fitted(name, dropout=0.0))
    np.testing.assert_allclose(gpu, cpu, rtol=0.06)
    assert np.abs(gpu - cpu).mean() < 0.02 * cpu.mean()


@pytest.mark.parametrize("members", [1, 2])
@pytest.mark.parametrize("precision", PRECISIONS)
@pytest.mark.parametrize("name", ["lstm", "gru", "tft"])
def test_one_seed_gives_one_result_on_a_gpu(name, precision, members):
    first, second = (
        next_week(fitted(name, {"precision": precision}, members=members)) for _ in range(2)
    )
    assert np.isfinite(first).all()
    np.testing.assert_array_equal(first, second)


def test_many_lookups_in_a_small_table_give_one_gradient():
    """Torch's own kernel is repeatable only up to a few thousand lookups."""
    embedding = Embedding(Seeds([0, 1]), categories=7, size=4).cuda()
    codes = torch.randint(7, (2, 20_000, 1), device="cuda")
    upstream = torch.randn(2, 20_000, 4, device="cuda")
    first, *others = (
        torch.autograd.grad(embedding(codes), embedding.weight, upstream)[0] for _ in range(5)
    )
    assert all(torch.equal(first, other) for other in others)
    expected = torch.nn.functional.one_hot(codes[..., 0]).double().mT @ upstream.double()
    torch.testing.assert_close(first, expected.float(), rtol=0, atol=1e-2)
    assert not torch.are_deterministic_algorithms_enabled()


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


@pytest.mark.parametrize("devices", [1, pytest.param(2, marks=needs_two)])
def test_ddp_trains_past_the_step_at_which_graphs_would_start(devices, tmp_path):
    flags = f"--model gru --model.epochs 2 --model.epoch_steps {EAGER + 2} --out run"
    flags += f" --trainer.strategy ddp --trainer.devices {devices}"
    command = [sys.executable, "-m", "deepshift", "fit", *flags.split()]
    subprocess.run(command, cwd=tmp_path, check=True, timeout=300)
    assert (pd.read_csv(tmp_path / "run/forecast.csv")["if_open"] > 0).all()
