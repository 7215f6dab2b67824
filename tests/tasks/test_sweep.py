import os
import signal
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
import yaml
from forks import forked, needs_fork, status_of
from frames import sales_frame

from deepshift import UserError, compare, sweep
from deepshift.cli import main
from deepshift.sweeping import pool, pruning, worker
from deepshift.sweeping.journal import Journal

MLP = {"name": "mlp", "hidden": 8, "context": 7, "members": 1, "epochs": 2, "epoch_steps": 2}
MLP |= {"dropout": 0.0}
RATES = {"model.lr": [0.01, 0.02, 0.03, 0.04]}
RIDGE = {"model": "ridge", "search": {"model.alpha": [1.0, 100.0]}}
SHIPPED = sorted((Path(__file__).parents[2] / "configs/sweeps").glob("*.yaml"))


def swept(out, sales=None, **settings):
    usual = {"model": MLP, "search": RATES, "sampler": "grid", "horizon": 3, "workers": 0}
    usual |= {"trainer": {"accelerator": "cpu"}, "collect": False}
    return sweep(sales_frame() if sales is None else sales, out=out, **usual | settings)


def before_training(monkeypatch, action):
    """Calls `action` with the learning rates of each group that is about to be trained."""
    evaluate = worker.evaluate

    def watched(setups, *rest):
        action([setup.model["lr"] for setup in setups])
        return evaluate(setups, *rest)

    monkeypatch.setattr(worker, "evaluate", watched)


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    return swept(tmp_path_factory.mktemp("unbroken")).trials


def test_a_trial_trained_among_others_scores_as_compare_scores_it_alone(tmp_path):
    model = MLP | {"members": 2, "select": ["lag_7", "lag_1", "lag_2"], "features": "none"}
    search = {"model.seed": [1, 2], "model.weight_decay": [0.0, 0.5], "model.top": [1, None]}
    trials = swept(tmp_path / "sweep", model=model, search=search, backtest_days=10).trials
    assert set(trials["group"]) == {0} and trials["mae"].nunique() == 8
    own = model | {"seed": 2, "weight_decay": 0.5, "top": 1}
    # Of 120 days the last fifth is the test span, and the backtest is the 10 days before it.
    span = {"data": {"end": "2023-04-07"}, "test_start": "2023-03-29", "horizon": 3}
    alone = compare(sales_frame(), model=own, out=tmp_path / "compare", **span).leaderboard
    chosen = trials.query("`model.seed` == 2 and `model.weight_decay` == 0.5 and `model.top` == 1")
    assert chosen["mae"].item() == pytest.approx(alone["mae"].item(), rel=1e-4)


def test_no_trial_sees_the_test_span(unbroken, tmp_path):
    sales = sales_frame()
    sales.loc[sales["date"] > "2023-04-07", "sales"] *= 5
    assert swept(tmp_path, sales).trials["mae"].tolist() == unbroken["mae"].tolist()


@pytest.mark.parametrize("sampler", ["random", "tpe"])
def test_a_sampled_group_shares_its_shape_and_differs_in_the_rest(tmp_path, sampler):
    search = {"model.hidden": {"low": 4, "high": 40}, "model.dropout": {"low": 0.0, "high": 0.5}}
    trials = swept(tmp_path, search=search, sampler=sampler, trials=13, group=5).trials
    groups = trials.groupby("group")
    assert (
        groups["model.hidden"].nunique().tolist() == [1, 1, 1] < [trials["model.hidden"].nunique()]
    )
    assert groups["model.dropout"].nunique().tolist() == [5, 5, 3]
    assert set(trials["state"]) == {"complete"}


@pytest.mark.parametrize("model", [{"model": MLP, "search": RATES}, RIDGE])
def test_fit_and_compare_accept_the_best_config(tmp_path, model, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sales_frame().to_csv("sales.csv", index=False)
    result = swept(None, "sales.csv", collect=True, **model)
    best = result.trials.loc[result.trials["mae"].idxmin()]
    (key,) = model["search"]
    for command in ("fit", "compare"):
        assert main([command, "--config", f"{result.folder}/best.yaml", "--out", command]) == 0
        config = yaml.safe_load(Path(command, "config.yaml").read_text())
        settings = config.get("model") or config["models"][0]
        assert settings[key.removeprefix("model.")] == best[key] and config["horizon"] == 3
    assert len(pd.read_csv("runs/latest/trials.csv")) == len(model["search"][key])
    assert "Parameter importance" in Path("runs/latest/report.html").read_text()


def test_each_horizon_has_its_own_best_and_each_model_its_own_settings(tmp_path):
    search = {"model.name": ["yesterday", "ridge"], "horizon": [1, 3], "data.country": ["US", None]}
    swept(tmp_path, model={"alpha": 2.0}, search=search, collect=True)
    week, day = (yaml.safe_load((tmp_path / n).read_text()) for n in ("best.yaml", "best-2.yaml"))
    assert (week["horizon"], day["horizon"], week["model"]["alpha"]) == (3, 1, 2.0)


def test_a_trial_that_falls_behind_is_pruned_and_its_group_goes_on(tmp_path, monkeypatch):
    model = MLP | {"epochs": 8, "patience": 8, "refit": False}
    search = {"model.lr": [0.01, 0.011, 0.012, 0.013, 1e-7, 0.03]}
    trials = swept(tmp_path, model=model, search=search, group=4).trials
    assert trials["state"].tolist() == ["complete"] * 4 + ["pruned", "complete"]
    assert trials["epochs"].tolist()[4:] == [pruning.PRUNER._n_warmup_steps, 8]


def test_trials_that_diverge_or_lack_memory_fail_alone(unbroken, tmp_path, monkeypatch):
    def run_out(rates):
        if 0.5 in rates:
            raise torch.OutOfMemoryError("CUDA out of memory")

    before_training(monkeypatch, run_out)
    trials = swept(tmp_path, search={"model.lr": [0.01, 1e30, 0.02, 0.5]}).trials
    assert trials["state"].tolist() == ["complete", "failed"] * 2
    assert "diverged" in trials["error"][1] and "out of memory" in trials["error"][3]
    np.testing.assert_allclose(trials["mae"][[0, 2]], unbroken["mae"][:2], rtol=1e-4)


@needs_fork
def test_a_dead_workers_group_goes_on_from_its_last_epoch(unbroken, tmp_path, monkeypatch):
    epochs, start = [], pruning.Referee.on_train_epoch_start

    def count(referee, trainer, module):
        epochs.append(trainer.current_epoch)
        if epochs == [0, 1, 0, 1]:
            os.kill(os.getpid(), signal.SIGKILL)
        start(referee, trainer, module)

    monkeypatch.setattr(pruning.Referee, "on_train_epoch_start", count)
    assert status_of(forked(lambda: swept(tmp_path, group=2))) == -signal.SIGKILL
    with (tmp_path / "journal.log").open("a") as journal:
        journal.write('{"op_code":8,"worker_id":"cut sh')
    trials = swept(tmp_path, group=2).trials
    assert epochs == [1]
    assert trials["attempts"].tolist() == [1, 1, 2, 2] and trials["epochs"].tolist() == [2] * 4
    np.testing.assert_allclose(trials["mae"], unbroken["mae"], rtol=1e-4)


@needs_fork
def test_workers_that_join_at_once_run_each_trial_once(unbroken, tmp_path):
    def join():
        swept(tmp_path, group=1, collect=True, overwrite=True)

    assert [status_of(process) for process in [forked(join), forked(join)]] == [0, 0]
    trials = pd.read_csv(tmp_path / "trials.csv")
    assert trials["attempts"].tolist() == [1] * 4
    np.testing.assert_allclose(trials["mae"], unbroken["mae"], rtol=1e-4)


def test_a_live_workers_group_is_not_taken(tmp_path):
    plan = swept(tmp_path / "first", trials=2).plan
    with Journal(tmp_path).claim(plan) as own, Journal(tmp_path).claim(plan) as other:
        assert (len(own), other) == (2, [])


@needs_fork
@pytest.mark.skipif(sys.platform != "linux", reason="workers are forked only on Linux")
def test_a_trial_that_keeps_killing_its_worker_fails_and_the_sweep_goes_on(tmp_path, monkeypatch):
    monkeypatch.setattr(pool, "cores", lambda: 1)  # so the worker is a fork, with these patches
    before_training(
        monkeypatch, lambda rates: 0.02 in rates and os.kill(os.getpid(), signal.SIGKILL)
    )
    trials = swept(tmp_path, workers=1, trials=3).trials
    assert trials["state"].tolist() == ["complete", "failed", "complete"]
    assert "memory" in trials["error"][1]


@needs_fork
@pytest.mark.skipif(sys.platform != "linux", reason="workers are forked only on Linux")
def test_a_worker_whose_gpu_is_spoiled_is_replaced_and_no_trial_fails(tmp_path, monkeypatch):
    def fail_in_the_first_process(rates):
        if not (first := tmp_path / "first").exists():
            first.write_text(str(os.getpid()))
        if first.read_text() == str(os.getpid()):
            raise RuntimeError("CUDA error: an illegal memory access was encountered")

    monkeypatch.setattr(pool, "cores", lambda: 1)
    before_training(monkeypatch, fail_in_the_first_process)
    trials = swept(tmp_path / "sweep", workers=1, trials=2, group=1).trials
    assert trials[["state", "attempts"]].to_numpy().tolist() == [["complete", 2], ["complete", 1]]


def test_a_journal_of_a_newer_format_is_refused(tmp_path):
    Journal(tmp_path).study.set_user_attr("sweep", {"format": 99, "identity": {}})
    with pytest.raises(UserError, match="Upgrade"):
        swept(tmp_path, overwrite=True)


def test_a_fresh_worker_process_scores_as_this_one_does(unbroken, tmp_path, monkeypatch):
    monkeypatch.setattr(pool, "_can_fork", lambda *_: False)
    np.testing.assert_allclose(swept(tmp_path, workers=1).trials["mae"], unbroken["mae"], rtol=1e-4)


def test_each_worker_gets_one_of_the_visible_gpus(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "5,3")
    own = pool.environments(3, pool.gpus("auto"))
    assert [each["CUDA_VISIBLE_DEVICES"] for each in own] == ["5", "3", "5"]
    assert pool.gpus("cpu") == []


def test_a_sweep_can_grow_but_not_change(tmp_path):
    swept(tmp_path, trials=1, collect=True, **RIDGE)
    with pytest.raises(UserError, match="holds a finished run"):
        swept(tmp_path, trials=1, collect=True, **RIDGE)
    with pytest.raises(UserError, match="horizon was 3 and is 2"):
        swept(tmp_path, horizon=2, **RIDGE)
    with pytest.raises(UserError, match=r"sales\.last day was 2023-05-01 and is 2023-05-02"):
        swept(tmp_path, sales_frame(121), **RIDGE)
    assert swept(tmp_path, **RIDGE).trials["attempts"].tolist() == [1, 1]
    assert len(swept(tmp_path, trials=1, horizon=2, overwrite=True, **RIDGE).trials) == 1


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"search": {"model.hiden": [8]}}, 'Did you mean "hidden"'),
        ({"search": {"model.dropout": {"low": 0.5, "high": 1.5, "step": 1}}}, "below 1"),
        ({"search": {"model.name": ["ridge"]}, "model": {"alpah": 1}}, 'Did you mean "alpha"'),
        ({"trainer": {"accelerator": "cpu", "devices": 2}}, "Set --workers"),
        ({"metric": "mape"}, 'no metric "mape"'),
        ({"test_start": "2020-01-01"}, "too few days"),
    ],
)
def test_a_mistake_is_refused_before_any_trial(tmp_path, settings, message):
    with pytest.raises(UserError, match=message):
        swept(tmp_path / "sweep", **settings)
    assert not (tmp_path / "sweep").exists()


@pytest.mark.parametrize("config", SHIPPED, ids=lambda path: path.stem)
def test_a_shipped_sweep_runs_and_its_config_goes_on_with_it(tmp_path, config):
    sales_frame(60).to_csv(sales := tmp_path / "sales.csv", index=False)
    flags = ["--workers", "0", "--out", str(tmp_path / "sweep"), "--trials", "1", "--horizon", "1"]
    short = [] if config.stem == "lightgbm" else ["--model.epochs", "1"]
    assert main(["sweep", str(sales), "--config", str(config), *flags, *short]) == 0
    journal = (tmp_path / "sweep/journal.log").read_text().splitlines()
    again = ["--config", str(tmp_path / "sweep/config.yaml"), *flags, "--collect", "false"]
    assert main(["sweep", *again]) == 0
    assert (tmp_path / "sweep/journal.log").read_text().splitlines()[: len(journal)] == journal


def test_flags_add_to_a_configs_search_and_take_from_it(tmp_path):
    search = {"model": {"lags": [7, 14], "relative": [True, False]}}
    (config := tmp_path / "sweep.yaml").write_text(yaml.safe_dump({"search": search}))
    flags = "--search.model.lags null --search.model.alpha 1e-1,10 --search.horizon 2 "
    flags += "--model ridge --sampler grid --trials 1 --workers 0"
    assert main(["sweep", "--config", str(config), *flags.split(), "--out", str(tmp_path)]) == 0
    assert yaml.safe_load((tmp_path / "config.yaml").read_text())["search"] == {
        "model.relative": [True, False],
        "model.alpha": [0.1, 10],
        "horizon": [2],
    }
