"""Time and peak memory of each command and its Python call, on made-up inputs of three sizes.

The large input is ten times the usual one. A command's time includes starting Python and importing;
a call's does not.
"""

import argparse
import json
import os
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from stopwatch import measure, report

SIZES = ("small", "usual", "large")
DAYS = 1095
NETWORK = {"name": "gru", "epochs": 3}  # a fixed amount of training, so that the rest shows


def daily(series: int, random: np.random.Generator) -> pd.DataFrame:
    dates = pd.date_range("2023-01-02", periods=DAYS)
    week = random.lognormal(0, 0.2, (series, 7))[:, dates.weekday]
    drift = random.normal(0, 0.01, (series, DAYS)).cumsum(axis=1)
    sales = week * np.exp(
        random.normal(7, 0.5, (series, 1)) + drift + random.normal(0, 0.12, week.shape)
    )
    store, day = np.nonzero(random.random(sales.shape) > 0.03)
    return pd.DataFrame({"store": store, "date": dates[day], "sales": sales[store, day].round(2)})


def lines(stores: int, random: np.random.Generator) -> pd.DataFrame:
    """A year of orders from 08:00 to 22:00, 150 a day in each store."""
    count = 150 * 365 * stores
    minutes = 1440 * random.integers(365, size=count) + random.integers(8 * 60, 22 * 60, count)
    opened = np.datetime64("2025-01-01T00:00") + np.sort(minutes)
    amounts = random.gamma(3, 9, count).round(2)
    return pd.DataFrame(
        {"store": random.integers(stores, size=count), "opened": opened, "net sales": amounts}
    )


def wide(stores: int, random: np.random.Generator) -> pd.DataFrame:
    """A column for each store, and their total."""
    table = daily(stores, random).pivot(index="date", columns="store", values="sales")
    return table.add_prefix("Site ").assign(Total=table.sum(axis="columns").round(2)).reset_index()


def items(stores: int, random: np.random.Generator) -> pd.DataFrame:
    """Those orders as lines of a menu of 100 items, most of them slow."""
    table = lines(stores, random).drop(columns="net sales")
    item = np.minimum(random.geometric(0.05, len(table)), 100)
    return table.assign(item=np.char.add("Dish ", item.astype(str)), quantity=1, price=item / 10)


def trial(stores: int, random: np.random.Generator) -> pd.DataFrame:
    size, promotion = random.choice(3, (2, stores))
    sales = 150 + 25 * size + 15 * promotion + random.normal(0, 15, stores)
    columns = {"market": np.array(["small", "medium", "large"])[size], "promotion": promotion}
    return pd.DataFrame(columns | {"age": random.integers(1, 25, stores), "sales": sales.round(1)})


def offers(stores: int, random: np.random.Generator) -> pd.DataFrame:
    """Two years of five brands in each store."""
    store, brand, week = np.indices((stores, 5, 104)).reshape(3, -1)
    price = ((2 + 0.3 * brand) * random.choice([1, 1, 0.9, 0.75], len(week))).round(2)
    dates = pd.date_range("2024-01-01", periods=104, freq="7D")[week]
    units = random.poisson(400 * price**-2.0)
    return pd.DataFrame(
        {"store": store, "brand": brand, "date": dates, "price": price, "units": units}
    )


INPUTS = {
    daily: (1, 1000, 10_000),
    wide: (3, 100, 1000),
    lines: (1, 5, 50),
    items: (1, 5, 50),
    trial: (30, 150, 1500),
    offers: (2, 20, 200),
}
OWN = """
import torch

class Linear(torch.nn.Module):
    def __init__(self, shape):
        super().__init__()
        self.layer = torch.nn.Linear(shape.context * shape.past, shape.horizon * shape.outputs)

    def forward(self, past, future, static):
        return self.layer(past.flatten(1)).unflatten(1, (future.shape[1], -1))
"""
CREW = {"target": "cook=200,server=140", "wage": 15, "budget": 30, "shift_hours": "4-8"}
US = {"country": "US"}
CASES = {  # name: command, input, settings. "FIT" stands for the folder of the fit case.
    "prepare": ("prepare", daily, {}),
    "prepare-wide": ("prepare", wide, {}),
    "forecast": ("forecast", daily, {"data": US}),
    "forecast-28-days": ("forecast", daily, {"data": US, "horizon": 28}),
    "forecast-hourly": (
        "forecast",
        lines,
        {"data": US | {"shifts": "hourly"}, "staff": {"target": 120}},
    ),
    "rota": ("forecast", lines, {"data": US, "staff": CREW}),
    "workbook": ("workbook", lines, {"data": US, "staff": CREW, "model": "weekday-mean"}),
    "items": ("forecast", items, {"data": US | {"item": "item"}}),
    "compare": ("compare", daily, {"data": US, "models": "weekday-mean,ridge,anchor"}),
    "fit": ("fit", daily, {"data": US, "model": NETWORK}),
    "own-network": ("fit", daily, {"data": US, "model": NETWORK | {"name": "own"}}),
    "load": ("load", daily, {"run": "FIT"}),
    "predict": ("predict", daily, {"ckpt_path": "FIT"}),
    "test": ("test", daily, {"ckpt_path": "FIT"}),
    "sweep": (
        "sweep",
        daily,
        {
            "data": US,
            "model": NETWORK | {"members": 1},
            "search": {"model.lr": [0.003, 0.01]},
            "sampler": "grid",
        },
    ),
    "classify": ("classify", trial, {"target": "sales"}),
    "demand": ("demand", offers, {}),
}


def make(name: str, size: str, file: str) -> None:
    maker = next(known for known in INPUTS if known.__name__ == name)
    table = maker(INPUTS[maker][SIZES.index(size)], np.random.default_rng(0))
    table.to_csv(file, index=False)


def call(command: str, config: str, out: str) -> None:
    import deepshift

    settings = json.loads(Path(config).read_text())
    if command == "load":
        sales, served = pd.read_csv(settings["data"]["path"]), deepshift.load(settings["run"])
        task = partial(served.predict, sales)
    elif command == "workbook":
        from deepshift.report.plan.workbook import write_workbook

        result = deepshift.forecast(**settings, out=out)
        task = partial(
            write_workbook, result.folder / "again.xlsx", result.plan, result.plan.tables()
        )
    else:
        task = partial(
            getattr(deepshift, {"test": "assess"}.get(command, command)), **settings, out=out
        )
    started = time.perf_counter()
    task()
    print(time.perf_counter() - started)


def offer_network(folder: Path) -> None:
    """Make `OWN` an installed package's network, for the processes that this one starts."""
    (folder / "own.py").write_text(OWN)
    (about := folder / "own-1.dist-info").mkdir()
    (about / "METADATA").write_text("Name: own\nVersion: 1\n")
    (about / "entry_points.txt").write_text("[deepshift.networks]\nown = own:Linear\n")
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(folder), os.getenv("PYTHONPATH")]))


def run_case(name: str, size: str, folder: Path, interfaces: list[str]) -> dict:
    command, maker, settings = CASES[name]
    file = folder / f"{maker.__name__}-{size}.csv"
    if not file.exists():  # in a child, or this process's peak would count as later children's
        measure(__file__, "--make", maker.__name__, size, file)
    settings = settings | {"data": settings.get("data", {}) | {"path": str(file)}}
    config, out = folder / "config.json", folder / f"{name}-{size}"
    config.write_text(json.dumps(settings).replace("FIT", str(folder / f"fit-{size}")))
    row = {"case": name, "size": size, "megabytes": file.stat().st_size / 1e6}
    if "python" in interfaces:
        own = measure(__file__, "--call", command, config, out)
        row |= {"python_seconds": float(own.output.split()[-1]), "python_gb": own.gigabytes}
        out = out.with_suffix(".again")
    if "cli" in interfaces and command not in ("load", "workbook"):  # these have no command
        own = measure("-m", "deepshift", command, "--config", config, "--out", out)
        row |= {"cli_seconds": own.seconds, "cli_gb": own.gigabytes}
    print(
        *(f"{value:.2f}" if isinstance(value, float) else value for value in row.values()),
        flush=True,
    )
    return row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", default=",".join(CASES), help="load, predict and test need fit")
    parser.add_argument("--sizes", default=",".join(SIZES))
    parser.add_argument("--interfaces", default="python,cli")
    parser.add_argument("--out", type=Path, help="a CSV file for the results")
    parser.add_argument("--call", nargs=3, help=argparse.SUPPRESS)
    parser.add_argument("--make", nargs=3, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.call:
        call(*args.call)
    elif args.make:
        make(*args.make)
    else:
        pairs = [(name, size) for name in args.cases.split(",") for size in args.sizes.split(",")]
        with tempfile.TemporaryDirectory() as folder:
            offer_network(Path(folder))
            rows = [run_case(*pair, Path(folder), args.interfaces.split(",")) for pair in pairs]
        report(rows, args.out)


if __name__ == "__main__":
    main()
