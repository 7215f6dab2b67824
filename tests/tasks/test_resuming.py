"""An interrupted fit ends as an unbroken one would have, on one device or two."""

import os
import shutil
import signal
import socket

import lightning as L
import pandas as pd
import pytest
import torch
from forks import forked, needs_fork, status_of
from frames import sales_frame

from deepshift import UserError, assess, fit, predict

MODEL = {"name": "mlp", "hidden": 8, "context": 7, "members": 2, "epochs": 3, "epoch_steps": 2}
MODEL |= {"lr": [0.3, 0.05], "patience": 1, "dropout": 0.2}


class AfterEachStep(L.Callback):
    def __init__(self, action):
        self.action, self.steps = action, 0

    def on_train_batch_end(self, trainer, module, outputs, batch, index):
        self.steps += 1
        self.action(self.steps, batch)


class KeepCheckpoints(L.pytorch.callbacks.Checkpoint):
    def __init__(self, out):
        self.out, self.copies = out, []

    def on_train_epoch_start(self, trainer, module):
        self.on_train_end(trainer, module)

    def on_train_end(self, trainer, module):
        if (self.out / "last.ckpt").exists():
            self.copies.append((self.out / "last.ckpt").read_bytes())


def fitted(out, *callbacks, sales=None, model=MODEL, trainer=None, **settings):
    trainer = {"accelerator": "cpu", "callbacks": list(callbacks)} | (trainer or {})
    sales = sales_frame() if sales is None else sales
    return fit(sales, model=model, horizon=3, trainer=trainer, out=out, **settings)


def assert_same_run(got, expected):
    states = (torch.load(run / "model.ckpt", weights_only=True) for run in (got, expected))
    torch.testing.assert_close(*(state["state_dict"] for state in states), rtol=0, atol=0)
    for name in ("forecast.csv", "metrics.csv", "scores.csv"):
        assert (got / name).read_text() == (expected / name).read_text()
    assert sorted(os.listdir(got)) == sorted(os.listdir(expected))  # noqa: PTH208


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    keeper = KeepCheckpoints(tmp_path_factory.mktemp("unbroken"))
    fitted(keeper.out, keeper)
    return keeper


@pytest.fixture
def interrupted(unbroken, tmp_path):
    (tmp_path / "last.ckpt").write_bytes(unbroken.copies[0])
    return tmp_path


def test_a_fit_goes_on_from_any_epoch_of_either_stage(unbroken, tmp_path):
    checkpoints = list(dict.fromkeys(unbroken.copies))
    assert len(checkpoints) == len(pd.read_csv(unbroken.out / "metrics.csv"))
    for done, content in enumerate(checkpoints, start=1):
        (out := tmp_path / str(done)).mkdir()
        (out / "last.ckpt").write_bytes(content)
        fitted(out, counter := AfterEachStep(lambda *_: None))
        assert counter.steps == 2 * (len(checkpoints) - done)
        assert_same_run(out, unbroken.out)


def test_a_checkpoint_brings_its_own_settings_and_folder(unbroken, interrupted):
    fit(sales_frame(), ckpt_path=interrupted / "last.ckpt", trainer={"accelerator": "cpu"})
    assert_same_run(interrupted, unbroken.out)


@needs_fork
@pytest.mark.parametrize(("name", "step"), [("SIGKILL", 1), ("SIGKILL", 4), ("SIGTERM", 3)])
def test_a_killed_fit_says_so_by_its_status_and_loses_nothing(unbroken, tmp_path, name, step):
    number = getattr(signal, name)
    killer = AfterEachStep(lambda steps, _: steps == step and os.kill(os.getpid(), number))
    assert status_of(forked(fitted, tmp_path, killer)) == -number
    assert not (tmp_path / "run.json").exists()
    fitted(tmp_path)
    assert_same_run(tmp_path, unbroken.out)


def test_ctrl_c_reaches_the_caller_as_itself(tmp_path):
    def interrupt(*_):
        raise KeyboardInterrupt

    before = signal.getsignal(signal.SIGINT)
    with pytest.raises(KeyboardInterrupt):
        fitted(tmp_path, AfterEachStep(interrupt))
    assert signal.getsignal(signal.SIGINT) is before


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"model": MODEL | {"dropout": 0.3}}, "model.dropout was 0.2 and is 0.3"),
        ({"trainer": {"max_epochs": 9}}, "trainer.max_epochs was unset and is 9"),
        ({"sales": sales_frame(121)}, "sales.last day was 2023-05-01 and is 2023-05-02"),
    ],
)
def test_resuming_another_fit_is_refused_with_the_difference(interrupted, change, message):
    with pytest.raises(UserError, match=message):
        fitted(interrupted, **change)
    assert os.listdir(interrupted) == ["last.ckpt"]  # noqa: PTH208


def test_overwrite_starts_another_fit_afresh(interrupted):
    fitted(interrupted, model=MODEL | {"epochs": 1}, overwrite=True)
    assert pd.read_csv(interrupted / "metrics.csv")["epoch"].tolist() == [1, 1]


def test_a_stray_checkpoint_of_lightning_is_not_resumed_under_slurm(
    unbroken, tmp_path, monkeypatch
):
    shutil.copy(unbroken.out / "model.ckpt", tmp_path / "hpc_ckpt_1.ckpt")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SLURM_NTASKS", "2")
    assert_same_run(fitted(tmp_path / "run").folder, unbroken.out)


def on_two_ranks(function):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        meeting = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(probe.getsockname()[1])}

    def rank(index):
        os.environ.update(meeting, LOCAL_RANK=str(index), WORLD_SIZE="2")
        function(index)

    return [status_of(process) for process in [forked(rank, 0), forked(rank, 1)]]


@needs_fork
def test_ranks_draw_different_windows_agree_on_all_else_and_resume(tmp_path):
    class Record(L.Callback):
        def __init__(self, rank):
            self.rank, self.cells, self.epochs = rank, [], []

        def on_train_batch_start(self, trainer, module, batch, index):
            self.cells.append(torch.stack([batch.series, batch.origin]))

        def on_train_end(self, trainer, module):
            self.epochs.append((trainer.current_epoch, module.best_epoch, module.weights))
            torch.save([self.cells, self.epochs], tmp_path / f"{self.rank}.pt")

    def train(out, *callbacks):
        fitted(tmp_path / out, *callbacks, model=MODEL | {"epochs": 30}, trainer={"devices": 2})

    assert on_two_ranks(lambda rank: train("whole", Record(rank))) == [0, 0]
    (cells, epochs), (other_cells, other_epochs) = (
        torch.load(tmp_path / f"{r}.pt") for r in (0, 1)
    )
    for member in range(2):
        own, other = (
            {*map(tuple, torch.cat(c[:2], -1)[:, member].T.tolist())} for c in (cells, other_cells)
        )
        assert len(own) == len(other) == 16 and not own & other
    torch.testing.assert_close(epochs, other_epochs, rtol=0, atol=0)
    assert epochs[0][0] < 30

    killer = AfterEachStep(lambda steps, _: steps == 3 and os.kill(os.getpid(), signal.SIGTERM))
    assert all(on_two_ranks(lambda rank: train("broken", *[killer][: 1 - rank])))
    assert on_two_ranks(lambda rank: train("broken")) == [0, 0]
    assert_same_run(tmp_path / "broken", tmp_path / "whole")


def test_predict_and_test_give_every_row_once_whatever_the_devices(unbroken, tmp_path):
    given = {"ckpt_path": unbroken.out, "trainer": {"accelerator": "cpu", "devices": 2}}
    forecast = predict(sales_frame(), out=tmp_path / "predict", **given).forecast
    assert forecast.value_counts(["store", "date"]).tolist() == [1] * 2 * 3
    rows = assess(sales_frame(125), out=tmp_path / "test", **given).rows
    assert rows.value_counts(["store", "origin", "date"]).tolist() == [1] * 2 * (3 + 3 + 3 + 2 + 1)


def test_wcnn_refuses_ddp_and_leaves_no_folder(tmp_path):
    with pytest.raises(UserError, match="wcnn cannot train under DDP"):
        fitted(tmp_path / "run", model="wcnn", trainer={"devices": 2})
    assert not (tmp_path / "run").exists()
