"""Training speed beside pytorch-forecasting and neuralforecast, in windows a second.

Each library runs whole Lightning steps, data included, with the same widths, inputs, dropout,
batch, threads and float32 precision (TF32 on CUDA). Ours is summed over members; a peer would
train those one after another, at its own rate, so it is timed once for any number of members.
The libraries take turns, each in a process of its own, so that none runs with the memory settings
of another. Needs the `bench` extra. With --beside, the only rival is another checkout of deepshift.
"""

import argparse
import logging
import os
import statistics
import sys
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from functools import cache
from multiprocessing import get_context
from pathlib import Path

import lightning
import numpy as np
import pandas as pd
import pytorch_lightning
import torch

from deepshift.data.days.panel import Covariate, Panel
from deepshift.data.load import load
from deepshift.data.settings import DataSettings
from deepshift.models.network import NetworkForecaster
from deepshift.training.stages import Session

CONTEXT, HORIZON, DROPOUT, HEADS = 14, 7, 0.1, 2
KNOWN = [f"known_{index}" for index in range(18)]
QUANTILES = [0.02, 0.1, 0.25, 0.5, 0.75, 0.9, 0.98]
ENDLESS = 10**6


@dataclass(frozen=True)
class Case:
    network: str
    hidden: int = 32
    embedding: int = 32
    members: int = 1
    batch: int = 16
    panel: bool = False


CASES = {
    "tft-study": Case("tft", hidden=122, embedding=121),
    "tft-small": Case("tft"),
    "tft-8": Case("tft", members=8),
    "gru-32": Case("gru", members=32),
    "lstm-1": Case("lstm"),
    "panel": Case("tft", batch=1024, panel=True),
}
CUDA_CASES = {"tft-64": Case("tft", members=64), "gru-64": Case("gru", members=64)}


class Timed(Exception):
    """Ends a fit, and carries the steps a second of its median round."""


class Stopwatch(lightning.Callback, pytorch_lightning.Callback):
    """Times the steps after a warm-up. Epoch ends fall inside the span, as they do for users."""

    def __init__(self, seconds: float, rounds: int) -> None:
        self.seconds, self.rounds, self.steps, self.rates = seconds, rounds, -5, []

    def on_train_batch_end(self, trainer, module, *_):
        self.steps += 1
        if self.steps >= 5 and time.perf_counter() - self.start > self.seconds:
            self.rates.append(self.steps / (self.now(module) - self.start))
            self.steps = 0
        if len(self.rates) == self.rounds:
            raise Timed(statistics.median(self.rates))
        if self.steps == 0:
            self.start = self.now(module)

    @staticmethod
    def now(module):
        if module.device.type == "cuda":
            torch.cuda.synchronize()
        return time.perf_counter()


@cache
def make_panel(path: Path | None) -> Panel:
    """The file's sales, or the simulated restaurant's, with 18 random inputs known in advance."""
    panel = load(DataSettings(path=path and str(path))).panel
    noise = np.random.default_rng(0).standard_normal((len(KNOWN), *panel.sales.shape), np.float32)
    return replace(panel, known=dict(zip(KNOWN, map(Covariate, noise), strict=True)))


def long_table(panel: Panel) -> pd.DataFrame:
    """The same inputs for the peers, with our flag for observed days and our static level."""
    seen = ~np.isnan(panel.sales)
    series, day = np.nonzero(seen.cumsum(axis=1) > 0)
    columns = {
        "unique_id": series,
        "ds": day,
        "y": np.nan_to_num(panel.sales)[series, day].astype(np.float32),
        "observed": seen[series, day].astype(np.float32),
        "level": np.log(np.nanmean(panel.sales, axis=1))[series].astype(np.float32),
    }
    return pd.DataFrame(columns | {n: c.values[series, day] for n, c in panel.known.items()})


def ours(case: Case, panel: Panel, trainer: dict) -> None:
    widths = (
        {"heads": HEADS, "embedding": case.embedding} if case.network == "tft" else {"layers": 2}
    )
    network = NetworkForecaster(
        case.network, hidden=case.hidden, **widths, dropout=DROPOUT, members=case.members,
        batch_size=case.batch, context=CONTEXT, quantiles=QUANTILES, features="none",
        target="actual", lr=1e-3, lr_decay=1.0, validation_days=0, epochs=ENDLESS, epoch_steps=100,
    )  # fmt: skip
    network.fit_in(Session(trainer), panel, HORIZON)


def pytorch_forecasting(case: Case, panel: Panel, trainer: dict) -> None:
    import pytorch_forecasting as peer

    is_tft = case.network == "tft"
    data = peer.TimeSeriesDataSet(
        long_table(panel), time_idx="ds", target="y", group_ids=["unique_id"],
        max_encoder_length=CONTEXT, max_prediction_length=HORIZON, static_reals=["level"],
        time_varying_known_reals=KNOWN,
        time_varying_unknown_reals=["y", "observed"] if is_tft else ["y"],  # its RNN takes no more
        target_normalizer=peer.GroupNormalizer(groups=["unique_id"]),
    )  # fmt: skip
    shared = {"hidden_size": case.hidden, "dropout": DROPOUT, "optimizer": "adamw"}
    shared["logging_metrics"] = torch.nn.ModuleList()
    if is_tft:
        model = peer.TemporalFusionTransformer.from_dataset(
            data, attention_head_size=HEADS, hidden_continuous_size=case.embedding,
            loss=peer.QuantileLoss(QUANTILES), **shared,
        )  # fmt: skip
    else:
        model = peer.RecurrentNetwork.from_dataset(
            data, cell_type=case.network.upper(), rnn_layers=2, **shared
        )
    # On a CPU, workers would take the model's cores. Spawned ones would each import torch anew.
    workers = {"num_workers": 8, "persistent_workers": True, "multiprocessing_context": "fork"}
    loader = data.to_dataloader(
        batch_size=case.batch, **(workers if trainer["accelerator"] == "cuda" else {})
    )
    lightning.Trainer(max_epochs=ENDLESS, gradient_clip_val=1.0, **trainer).fit(model, loader)


def neuralforecast(case: Case, panel: Panel, trainer: dict) -> None:
    from neuralforecast import NeuralForecast, models
    from neuralforecast.losses.pytorch import MQLoss

    if case.network == "tft":
        widths = {"hidden_size": case.hidden, "n_head": HEADS, "dropout": DROPOUT}
    else:
        widths = {"encoder_hidden_size": case.hidden, "encoder_n_layers": 2}
        widths |= {"encoder_dropout": DROPOUT, "decoder_hidden_size": case.hidden}
    model = getattr(models, case.network.upper())(
        h=HORIZON, input_size=CONTEXT, futr_exog_list=KNOWN, hist_exog_list=["observed"],
        stat_exog_list=["level"], loss=MQLoss(quantiles=QUANTILES), windows_batch_size=case.batch,
        max_steps=ENDLESS, val_check_steps=ENDLESS, gradient_clip_val=1.0, **widths, **trainer,
    )  # fmt: skip
    table = long_table(panel)
    static = table[["unique_id", "level"]].drop_duplicates()
    NeuralForecast([model], freq=1).fit(table.drop(columns="level"), static_df=static)


def windows_a_second(library, case: Case, args: argparse.Namespace) -> float:
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    torch.set_float32_matmul_precision("high" if args.device == "cuda" else "highest")
    trainer = {"accelerator": args.device, "devices": 1}
    trainer["callbacks"] = [Stopwatch(args.seconds, args.rounds)]
    trainer |= dict.fromkeys(
        ["logger", "enable_checkpointing", "enable_progress_bar", "enable_model_summary"], False
    )
    try:
        library(case, make_panel(args.panel if case.panel else None), trainer)
    except Timed as timed:
        return timed.args[0] * case.batch * case.members
    raise RuntimeError(f"{library.__name__} stopped before it was timed")


def beside_peers(cases: dict[str, Case], args: argparse.Namespace) -> pd.DataFrame:
    libraries = (ours, pytorch_forecasting, neuralforecast)
    workers = {f: ProcessPoolExecutor(1, get_context("spawn")) for f in libraries}
    for started in [worker.submit(os.getpid) for worker in workers.values()]:
        started.result()  # they import side by side, before anything is timed

    @cache
    def rate(library, case: Case) -> float:
        return workers[library].submit(windows_a_second, library, case, args).result()

    rows = []
    for name, case in cases.items():
        own, alone = rate(ours, case), replace(case, members=1)
        peers = {f.__name__.replace("_", "-"): rate(f, alone) for f in libraries[1:]}
        fastest = max(peers, key=peers.get)
        rows.append(
            (name, round(own), round(peers[fastest]), fastest, round(own / peers[fastest], 2))
        )
        others = ", ".join(f"{peer} {rate:,.0f}" for peer, rate in peers.items())
        print(f"{name}: ours {own:,.0f}, {others}: {rows[-1][-1]}×", flush=True)
    return pd.DataFrame(rows, columns=["case", "ours", "peer", "peer_name", "ratio"])


def source_folder() -> Path:
    return Path(sys.modules["deepshift"].__path__[0]).parent


def beside_checkout(cases: dict[str, Case], args: argparse.Namespace) -> pd.DataFrame:
    """The two take turns for each round, so that a busy moment slows both."""
    workers = []
    for folder in (source_folder(), args.beside.resolve() / "src"):
        sys.path.insert(0, str(folder))  # a new process starts with its parent's path
        workers.append(ProcessPoolExecutor(1, get_context("spawn")))
        if workers[-1].submit(source_folder).result() != folder:
            raise SystemExit(f"{folder} holds no deepshift.")
        sys.path.pop(0)
    rows, once = [], argparse.Namespace(**vars(args) | {"rounds": 1})
    for name, case in cases.items():
        rates = np.array(
            [
                [worker.submit(windows_a_second, ours, case, once).result() for worker in workers]
                for _ in range(args.rounds)
            ]
        )
        own, other = np.median(rates, axis=0).round()
        rows.append((name, own, other, np.median(rates[:, 0] / rates[:, 1]).round(3)))
        print(f"{name}: ours {own:,.0f}, that checkout's {other:,.0f}: {rows[-1][-1]}×", flush=True)
    return pd.DataFrame(rows, columns=["case", "ours", "other", "ratio"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, help="a CSV file for the results")
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    parser.add_argument("--cases", help="names, separated by commas; all by default")
    parser.add_argument("--seconds", type=float, default=2.0, help="to time each round for")
    parser.add_argument("--rounds", type=int, default=3, help="the median round counts")
    recruit = Path(__file__).parents[2] / "shared/data/recruit/air_visit_data.csv.zip"
    parser.add_argument("--panel", type=Path, default=recruit, help="sales for the panel case")
    parser.add_argument("--beside", type=Path, help="another checkout, in place of the peers")
    args = parser.parse_args()
    on_cuda = args.device == "cuda"
    print(torch.cuda.get_device_name() if on_cuda else f"CPU, {torch.get_num_threads()} threads")

    known, cases = CASES | CUDA_CASES, {}
    for name in args.cases.split(",") if args.cases else known if on_cuda else CASES:
        if known[name].panel and not args.panel.exists():
            print(f"{name}: skipped, as {args.panel} is absent")
        else:
            cases[name] = known[name]
    table = (beside_checkout if args.beside else beside_peers)(cases, args)
    if args.out:
        table.to_csv(args.out, index=False)


if __name__ == "__main__":
    main()
