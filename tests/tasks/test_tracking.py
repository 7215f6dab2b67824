"""W&B, offline: what it is handed lies in the run's folder, and nothing is sent."""

import json

import pytest
from frames import sales_frame

from deepshift import compare, fit, sweep
from deepshift.tasks.steps.tracking import forecast_plot
from deepshift.training.callbacks.records import EpochLog

wandb = pytest.importorskip("wandb")

MLP = {"name": "mlp", "hidden": 8, "context": 7, "members": 1, "epochs": 2, "epoch_steps": 2}
OFFLINE = {"project": "shifts", "mode": "offline"}


@pytest.fixture(scope="module", autouse=True)
def private_wandb(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("WANDB_MODE", "offline")
        patch.setenv("WANDB_ERROR_REPORTING", "false")
        for name in ("DATA", "CACHE", "CONFIG"):
            patch.setenv(f"WANDB_{name}_DIR", str(tmp_path_factory.mktemp(name)))
        yield
        wandb.teardown()


def logs(folder):
    return sorted(folder.glob("wandb/offline-run-*/*.wandb"))


def tables(folder):
    files = folder.glob("wandb/offline-run-*/files/media/table/*.json")
    return {file.name.split("_")[0]: json.loads(file.read_text()) for file in files}


def plots(folder):
    return list(folder.glob("wandb/offline-run-*/files/media/images/forecast*.png"))


def test_it_is_off_by_default(tmp_path):
    compare(sales_frame(), models="last-week", out=tmp_path)
    assert not (tmp_path / "wandb").exists()


def test_a_resumed_fit_goes_on_with_its_run(tmp_path, monkeypatch):
    def interrupt(self, trainer, module):
        if trainer.current_epoch == 1:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(EpochLog, "on_train_epoch_start", interrupt)
        fit(sales_frame(), model=MLP, out=tmp_path, wandb=OFFLINE)
    result = fit(sales_frame(), model=MLP, out=tmp_path, wandb=OFFLINE)
    assert len({log.name for log in logs(tmp_path)}) == 1
    for logged in (b"val_mae", b"epoch_steps", b"shifts"):
        assert logged in logs(tmp_path)[-1].read_bytes()
    assert list(tables(tmp_path)) == ["leaderboard"] and len(plots(tmp_path)) == 1
    for with_sales in (False, True):
        axes = forecast_plot(result.reading.panel, result.forecast, with_sales).axes
        assert [len(each.lines) for each in axes] == [1 + with_sales] * 2


@pytest.mark.parametrize("sales", [False, True])
def test_compare_hands_over_its_leaderboard_and_sales_only_if_asked(tmp_path, sales):
    setting = OFFLINE | {"sales": sales}
    result = compare(sales_frame(), models="yesterday,last-week", out=tmp_path, wandb=setting)
    board = tables(tmp_path)["leaderboard"]
    assert [row[0] for row in board["data"]] == result.leaderboard["model"].tolist()
    assert len(plots(tmp_path)) == 1
    figure = str(result.backtest["actual"].iloc[-1]).encode()
    files = [path for path in (tmp_path / "wandb").rglob("*") if path.is_file()]
    assert any(figure in path.read_bytes() for path in files) == sales


def test_a_sweep_has_a_run_for_each_trial_and_one_for_all_in_one_group(tmp_path):
    search = {"model.lr": [0.01, 1e30]}
    given = {"sampler": "grid", "workers": 0, "wandb": OFFLINE | {"group": "spring-menu"}}
    sweep(sales_frame(), model=MLP, search=search, out=tmp_path, **given)
    parts = sorted(log.stem.split("-", 2)[2] for log in logs(tmp_path))
    assert parts == ["results", "trial-0", "trial-1"]
    assert all(b"spring-menu" in log.read_bytes() for log in logs(tmp_path))
    assert [row[1] for row in tables(tmp_path)["leaderboard"]["data"]] == ["complete", "failed"]
