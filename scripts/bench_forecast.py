"""Time `deepshift forecast` as a whole command, or check the ranges of its totals on real sales.

    python scripts/bench_forecast.py time FILE [SETTING ...]
    python scripts/bench_forecast.py totals FILE [--country FR] [--stores 100] [--weeks 52]

`time` runs the command, and then again with `--run`. `totals` fits once, and makes a plan for each
of the last weeks with correlations from the eight weeks before it. It prints how often the 80%
ranges held the real totals, beside ranges that take errors as independent or add the quantiles up.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from stopwatch import measure


def timed(args: list[str]) -> str:
    seconds, gigabytes, _ = measure("-m", "deepshift", "forecast", *args)
    return f"{seconds:.1f} s, {gigabytes:.2f} GB"


def time_commands(file: str, settings: list[str]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        first, second = f"{folder}/first", f"{folder}/second"
        print("forecast:", timed([file, *settings, "--out", first]), flush=True)
        print("forecast --run:", timed([file, "--run", first, "--out", second]))
        print(f"report: {Path(first, 'report.html').stat().st_size / 1e3:.0f} kB")


def coverage(file: str, country: str | None, stores: int, weeks: int) -> pd.DataFrame:
    from deepshift.data.given import read
    from deepshift.evaluation.backtest import backtest
    from deepshift.models.registry import build
    from deepshift.planning.forecast.totals import ASSUMED, add_up, correlations
    from deepshift.planning.rows import FIGURES, first_of_store, numbered

    reading = read(file, {"country": country})
    every = -(-reading.series["store"].nunique() // stores)
    chosen = np.flatnonzero(reading.series["store"] % every == 0)
    panel, store = reading.panel.select(chosen), first_of_store(reading.series.iloc[chosen])
    origins = np.arange(panel.days - 7 * (weeks + 8), panel.days - 6)
    rows = numbered(backtest(build({"name": "auto"}), panel, origins, 7).rows, panel.keys)
    held = []
    for origin in panel.dates()[origins[56::7]]:
        plan = rows[rows["origin"] == origin]
        if plan.empty:
            continue
        before = rows[(rows["origin"] >= origin - pd.Timedelta(days=56)) & (rows["date"] < origin)]
        sold = add_up(plan.assign(**dict.fromkeys(FIGURES, plan["actual"])), store, ASSUMED)["mean"]
        ways = {
            "deepshift": correlations(before, panel.until(panel.day(origin)), store, 0),
            "independent": dict.fromkeys(ASSUMED, 0.0),
            "added up": dict.fromkeys(ASSUMED, 1.0),
        }
        totals = {name: add_up(plan, store, correlation) for name, correlation in ways.items()}
        inside = {name: 100 * sold.between(t["q10"], t["q90"]) for name, t in totals.items()}
        held.append(totals["deepshift"][["scope", "period"]].assign(**inside))
    print(f"single forecasts: {100 * rows['actual'].between(rows['q10'], rows['q90']).mean():.0f}%")
    kinds = pd.concat(held).groupby(["scope", "period"])
    return kinds.mean().round().assign(totals=kinds.size())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("what", choices=["time", "totals"])
    parser.add_argument("file")
    parser.add_argument("--country")
    parser.add_argument("--stores", type=int, default=100)
    parser.add_argument("--weeks", type=int, default=52)
    given, settings = parser.parse_known_args()
    if given.what == "time":
        time_commands(given.file, settings)
    else:
        print(coverage(given.file, given.country, given.stores, given.weeks))
