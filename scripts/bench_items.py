"""Forecasts of menu items: accuracy and time beside the peers', and a large chain's run."""

import argparse
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv
from scipy import stats
from stopwatch import measure, report

from deepshift.data.days.panel import Panel
from deepshift.data.load import load
from deepshift.data.settings import DataSettings
from deepshift.evaluation.backtest import backtest
from deepshift.evaluation.forecaster import Forecast
from deepshift.evaluation.tables import backtest_table, score
from deepshift.features import history
from deepshift.models.registry import build

SETS = {  # the first origin, and how to read it
    "french-bakery": ("2022-04-02", {"item": "article", "country": "FR"}),
    "bread-basket": ("2017-02-05", {"item": "Item", "country": "GB-SCT"}),
    "square": ("2023-11-20", {"item": "Item", "country": "US"}),
}
DECILES = tuple(level / 10 for level in range(1, 10))
HORIZON = 7
DAILY = 0.75  # of open days with a sale. Syntetos and Boylan call an item below it intermittent
OCCASIONAL = 0.25
Peer = Iterator[tuple[str, np.ndarray, np.ndarray, float]]  # name, quantiles, mean, seconds


def histories(panel: Panel, origins: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
    """Which items had been sold by each origin, and their sales since the first."""
    launch = (~np.isnan(panel.sales)).argmax(axis=1)
    sold = launch[:, None] < origins
    pasts = [panel.sales[s, launch[s] : origins[o]] for s, o in zip(*sold.nonzero(), strict=True)]
    return sold, pasts


def chronos_2(pasts: list[np.ndarray]) -> Peer:
    import torch
    from chronos import Chronos2Pipeline

    pipeline, started = Chronos2Pipeline.from_pretrained("amazon/chronos-2"), time.process_time()
    order = np.argsort([len(past) for past in pasts])  # less padding
    each, _ = pipeline.predict_quantiles([pasts[n] for n in order], HORIZON, DECILES, batch_size=32)
    quantiles = torch.cat(each).numpy().clip(min=0)[order.argsort()]
    seconds = time.process_time() - started
    yield "chronos-2", quantiles, quantiles.mean(axis=-1), seconds
    yield "chronos-2, rounded", quantiles.round(), quantiles.mean(axis=-1), seconds


def statsforecast(pasts: list[np.ndarray]) -> Peer:
    """These models give a mean alone, so each is tried with two count distributions around it."""
    from statsforecast import models

    pasts = [past[~np.isnan(past)].clip(min=0) for past in pasts]
    recent = [past[-56:] for past in pasts]
    spread = np.array([past.var() / max(past.mean(), 1e-9) for past in recent]).clip(min=1.001)
    chance, shape = 1 / spread[:, None, None], 1 / (spread[:, None, None] - 1)
    plain = (models.CrostonClassic, models.CrostonOptimized, models.CrostonSBA, models.ADIDA)
    smoothed = [models.TSB(rate, rate, alias=f"TSB {rate}") for rate in (0.1, 0.2, 0.3)]
    for model in [*(kind() for kind in plain), models.IMAPA(), *smoothed]:
        started = time.process_time()
        mean = np.array([model.forecast(past, HORIZON)["mean"] for past in pasts])
        seconds, rate = time.process_time() - started, mean[..., None].clip(min=1e-9)
        yield f"{model}, Poisson", stats.poisson.ppf(DECILES, rate), mean, seconds
        yield (
            f"{model}, neg. binomial",
            stats.nbinom.ppf(DECILES, rate * shape, chance),
            mean,
            seconds,
        )


def of_peer(
    peer: Callable[[list[np.ndarray]], Peer], panel: Panel, origins: np.ndarray, file: Path
) -> pd.DataFrame:
    """The peer's backtest rows, with `model` and `seconds`. They are kept in `file`."""
    if not file.exists():
        (sold, pasts), tables = histories(panel, origins), []
        for name, quantiles, mean, seconds in peer(pasts):
            all_quantiles = np.zeros((*sold.shape, HORIZON, len(DECILES)))
            all_means = np.zeros((*sold.shape, HORIZON))
            all_quantiles[sold], all_means[sold] = quantiles, mean
            rows = backtest_table(panel, Forecast(origins, DECILES, all_quantiles, all_means))
            tables.append(rows.assign(model=name, seconds=seconds))
        pd.concat(tables).to_parquet(file)
    return pd.read_parquet(file)


def scores_of(rows: pd.DataFrame, panel: Panel) -> dict:
    """Items are classed at each origin, by the share of the past year's open days with a sale."""
    share = history.running_mean(np.sign(panel.sales.clip(min=0)), count=364)
    series = pd.MultiIndex.from_frame(panel.keys).get_indexer(
        pd.MultiIndex.from_frame(rows[list(panel.keys)])
    )
    share = share[series, (rows["origin"] - panel.start).dt.days]
    kinds = {"daily": share >= DAILY, "slow": share < DAILY, "occasional": share < OCCASIONAL}
    overall = score(rows, DECILES).iloc[0]
    return {
        **{f"100 × {name}": 100 * overall[name] for name in ("scaled_pinball", "mase", "rmsse")},
        **{
            f"bias, {kind}": score(rows[own], DECILES)["bias"].item() for kind, own in kinds.items()
        },
        "rows": len(rows),
    }


def accuracy(args: argparse.Namespace) -> list[dict]:
    start, settings = SETS[args.set]
    (path,) = (args.data / args.set).glob("[!w]*.csv*")  # not the weather
    panel = load(DataSettings(str(path), **settings)).panel
    origins, results = np.arange(panel.day(start), panel.days, 7), []
    for name in args.models:
        model, started = build({"name": name}), time.process_time()
        rows = backtest(model, panel, origins, HORIZON, levels=DECILES).rows
        seconds = time.process_time() - started
        results.append({"model": name, **scores_of(rows, panel), "CPU s": seconds})
    args.cache.mkdir(parents=True, exist_ok=True)
    for peer in args.peers:
        file = args.cache / f"{args.set}-{peer}-{panel.digest()[:12]}.parquet"
        table = of_peer(PEERS[peer], panel, origins, file)
        for (name, seconds), rows in table.groupby(["model", "seconds"]):
            results.append({"model": name, **scores_of(rows, panel), "CPU s": seconds})
    return sorted(results, key=lambda result: result["100 × scaled_pinball"])


PEERS = {"chronos-2": chronos_2, "statsforecast": statsforecast}


def chain(path: Path, stores: int, items: int, days: int) -> int:
    """Write made-up sales lines, about 1,000 a store and day. Returns their number."""
    random, count = np.random.default_rng(0), 0
    names = pa.array([f"Item {item}" for item in range(items)])
    times = pa.array([f"{minute // 60:02}:{minute % 60:02}" for minute in range(420, 1140)])
    dates = pd.date_range("2023-01-02", periods=days)
    with path.open("wb") as file:
        for store in range(stores):
            share = random.dirichlet(np.full(items, 0.4))
            busy = random.lognormal(0, 0.15, days) * (1 + 0.4 * (dates.weekday >= 5))
            day = np.arange(days).repeat(random.poisson(900 * busy))
            moment = np.sort(day * len(times) + random.integers(len(times), size=len(day)))
            lines = {
                "Store": pa.repeat(f"Store {store}", len(day)),
                "Date": pa.array(dates.date).take(day),
                "Time": times.take(moment % len(times)),
                "Ticket": moment,
                "Item": names.take(random.choice(items, len(day), p=share)),
                "Quantity": random.geometric(0.7, len(day)),
            }
            csv.write_csv(pa.table(lines), file, csv.WriteOptions(include_header=not store))
            count += len(day)
    return count


def scale(args: argparse.Namespace) -> list[dict]:
    with tempfile.TemporaryDirectory() as scratch:
        sales, out = Path(scratch, "sales.csv"), Path(scratch, "run")
        lines = chain(sales, args.stores, 200, 730)
        flags = "--data.item", "Item", "--data.country", "US", "--out", out
        run = measure("-m", "deepshift", "forecast", sales, *flags)
    return [{"stores": args.stores, "lines": lines, "seconds": run.seconds, "GB": run.gigabytes}]


def main() -> None:
    jobs = {"accuracy": accuracy, "scale": scale}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", nargs="?", choices=jobs, default="accuracy")
    parser.add_argument("--data", type=Path, default=Path(__file__).parents[2] / "shared/data")
    parser.add_argument("--set", choices=SETS, default="french-bakery")
    parser.add_argument("--models", nargs="*", default=["auto", "weekday-mean"])
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=list(PEERS))
    parser.add_argument("--cache", type=Path, default=Path("runs/peers"), help="of their forecasts")
    parser.add_argument("--stores", type=int, default=50)
    parser.add_argument("--out", type=Path, help="a CSV file for the results")
    args = parser.parse_args()
    report(jobs[args.job](args), args.out)


if __name__ == "__main__":
    main()
