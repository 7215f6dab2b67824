"""Time `deepshift.load(RUN).predict(frame)` for one store, beside `deepshift.predict`.

    python scripts/bench_serve.py [--models gru tft/usual] [--out FILE.csv]

The store has three years of made-up daily sales. Each call has a day more than the last, as in use.
"""

import argparse
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from stopwatch import report

import deepshift

DAYS, CALLS = 1095, 30


def milliseconds(predict, frame: pd.DataFrame, calls: int) -> float:
    times = []
    for days in range(DAYS - calls, DAYS + 1):
        request, started = frame.head(days), time.perf_counter()
        predict(request)
        times.append(time.perf_counter() - started)
    return 1000 * float(np.median(times[1:]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", default=["gru", "tft/usual", "tft"])
    parser.add_argument("--out", type=Path)
    args = parser.parse_args()
    noise = np.random.default_rng(0).normal(0, 50, DAYS)
    sales = (1000 + 300 * np.sin(np.arange(DAYS) * 2 * np.pi / 7) + noise).round(2)
    frame = pd.DataFrame({"store": "a", "date": pd.date_range("2022-01-01", periods=DAYS)})
    frame["sales"], rows = sales, []
    with tempfile.TemporaryDirectory() as folder:
        for name in args.models:
            model = dict(zip(("name", "target"), name.split("/"), strict=False))
            model, run = model | {"epochs": 1, "epoch_steps": 1}, Path(folder, str(len(rows)))
            deepshift.fit(frame.head(DAYS - CALLS), data={"country": "US"}, model=model, out=run)
            served = deepshift.load(run).predict
            task = partial(deepshift.predict, ckpt_path=run, out=f"{folder}/out", overwrite=True)
            times = {
                "load(RUN).predict": milliseconds(served, frame, CALLS),
                "deepshift.predict": milliseconds(task, frame, 5),
            }
            rows.append({"model": name} | times)
    report(rows, args.out)


if __name__ == "__main__":
    main()
