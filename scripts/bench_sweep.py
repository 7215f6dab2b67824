"""A search over learning rate, dropout and seed for the small TFT on the New Orleans data.

Ours is the whole `deepshift sweep` command, start-up included, with two one-core workers and with
one. pytorch-forecasting trains trial by trial under Optuna on both cores; a few of its trials are
timed and scaled up. Both take the same steps on the same inputs, validate after each epoch and
forecast the backtest, with no pruning or early stopping. Needs the `forecasting` extra.
"""

import argparse
import logging
import os
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import lightning
import optuna
import pandas as pd
import torch
import yaml
from bench_train import CONTEXT, HEADS, HORIZON, KNOWN, QUANTILES, long_table

from deepshift.data.load import load
from deepshift.data.settings import DataSettings

HIDDEN, BATCH, EPOCH_STEPS = 32, 16, 50
TEST_DAYS, BACKTEST_DAYS, VALIDATION_DAYS = 56, 84, 84
SEARCH = {
    "model.lr": {"low": 0.0003, "high": 0.03, "log": True},
    "model.dropout": {"low": 0.1, "high": 0.3},
    "model.seed": {"low": 0, "high": 9999},
}


def with_calendar(path: Path) -> pd.DataFrame:
    """The sales, with 18 inputs known in advance: flags for 7 weekdays and 11 months."""
    table = load(DataSettings(path=str(path), time="DMY", value="2to5")).table()
    dates = table["date"].dt
    flags = [dates.weekday == day for day in range(7)] + [dates.month == m for m in range(2, 13)]
    known = {name: flag.astype(float) for name, flag in zip(KNOWN, flags, strict=True)}
    return table[["date", "sales"]].assign(**known)


def ours(sales: Path, trials: int, epochs: int, workers: int) -> float:
    model = {"name": "tft", "hidden": HIDDEN, "embedding": HIDDEN, "heads": HEADS, "members": 1}
    model |= {"context": CONTEXT, "features": "none", "batch_size": BATCH, "refit": False}
    model |= {"epochs": epochs, "patience": epochs, "epoch_steps": EPOCH_STEPS}
    config = {"data": {"path": str(sales), "known": KNOWN}, "model": model, "search": SEARCH}
    config |= {"trials": trials, "pruning": False, "trainer": {"accelerator": "cpu"}}
    (file := sales.with_name("sweep.yaml")).write_text(yaml.safe_dump(config))
    out = sales.with_name(f"workers-{workers}")
    flags = ["--config", file, "--workers", str(workers), "--out", out]
    started = time.perf_counter()
    subprocess.run(
        [sys.executable, "-m", "deepshift", "sweep", *flags],
        env=os.environ | {"OMP_NUM_THREADS": str(workers)},
        stdout=subprocess.DEVNULL,
        check=True,
    )
    seconds = time.perf_counter() - started
    done = pd.read_csv(out / "trials.csv").query("state == 'complete' and epochs == @epochs")
    assert len(done) == trials, "some trials did not take all their steps"
    return seconds


def peer_trial_seconds(sales: Path, trials: int, epochs: int) -> float:
    """The fastest of its trials, with imports and data sets left out."""
    import pytorch_forecasting as peer

    table = long_table(load(DataSettings(path=str(sales), known=KNOWN)).panel)
    test = len(table) - TEST_DAYS
    backtest, validation = test - BACKTEST_DAYS, test - BACKTEST_DAYS - VALIDATION_DAYS
    training = peer.TimeSeriesDataSet(
        table[:validation], time_idx="ds", target="y", group_ids=["unique_id"],
        max_encoder_length=CONTEXT, max_prediction_length=HORIZON, static_reals=["level"],
        time_varying_known_reals=KNOWN, time_varying_unknown_reals=["y", "observed"],
        target_normalizer=peer.GroupNormalizer(groups=["unique_id"]),
    )  # fmt: skip
    validating, scoring = (
        peer.TimeSeriesDataSet.from_dataset(training, table[first - CONTEXT : end]).to_dataloader(
            train=False, batch_size=128
        )
        for first, end in ((validation, backtest), (backtest, test))
    )

    def objective(trial: optuna.Trial) -> float:
        torch.manual_seed(trial.suggest_int("seed", **SEARCH["model.seed"]))
        model = peer.TemporalFusionTransformer.from_dataset(
            training, hidden_size=HIDDEN, hidden_continuous_size=HIDDEN, attention_head_size=HEADS,
            learning_rate=trial.suggest_float("lr", **SEARCH["model.lr"]), optimizer="adamw",
            dropout=trial.suggest_float("dropout", **SEARCH["model.dropout"]),
            loss=peer.QuantileLoss(QUANTILES), logging_metrics=torch.nn.ModuleList(),
        )  # fmt: skip
        trainer = lightning.Trainer(
            accelerator="cpu", max_epochs=epochs, limit_train_batches=EPOCH_STEPS,
            gradient_clip_val=1.0, num_sanity_val_steps=0, logger=False,
            enable_checkpointing=False, enable_progress_bar=False, enable_model_summary=False,
        )  # fmt: skip
        trainer.fit(model, training.to_dataloader(batch_size=BATCH), validating)
        assert trainer.global_step == epochs * EPOCH_STEPS
        return trainer.validate(model, scoring, verbose=False)[0]["val_loss"]

    study = optuna.create_study()
    study.optimize(objective, n_trials=trials)
    return min(trial.duration.total_seconds() for trial in study.trials)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    study = Path(__file__).parents[2] / "shared/data/new-orleans/RestaurantDataVets_All_2to5.csv"
    parser.add_argument("--data", type=Path, default=study)
    parser.add_argument("--trials", type=int, default=64)
    parser.add_argument("--epochs", type=int, default=3, help=f"of {EPOCH_STEPS} steps")
    parser.add_argument("--peer_trials", type=int, default=2)
    parser.add_argument("--out", type=Path, help="a CSV file for the results")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    torch.set_num_threads(2)

    with tempfile.TemporaryDirectory() as folder:
        with_calendar(args.data).to_csv(sales := Path(folder, "sales.csv"), index=False)
        peer = args.trials * peer_trial_seconds(sales, args.peer_trials, args.epochs)
        two, one = (ours(sales, args.trials, args.epochs, workers) for workers in (2, 1))
    rows = [("sweep", two, peer, "pytorch-forecasting"), ("two-workers", two, one, "one worker")]
    table = pd.DataFrame(rows, columns=["case", "ours", "peer", "peer_name"])  # in seconds
    table = table.assign(ratio=table["peer"] / table["ours"]).round(2)
    print(table.to_string(index=False))
    if args.out:
        table.to_csv(args.out, index=False)


if __name__ == "__main__":
    main()
