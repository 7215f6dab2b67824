"""Wall time and peak memory of a child process, and the table of results, for the benchmarks."""

import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import pandas as pd


class Measured(NamedTuple):
    seconds: float
    gigabytes: float
    output: str


def measure(*args: object) -> Measured:
    """Run Python with these arguments."""
    started = time.perf_counter()
    child = subprocess.Popen([sys.executable, *map(str, args)], stdout=subprocess.PIPE, text=True)
    output = child.stdout.read()
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"This failed: {' '.join(map(str, args))}")
    return Measured(time.perf_counter() - started, usage.ru_maxrss / 1e6, output)


def report(rows: list[dict], out: Path | None) -> None:
    table = pd.DataFrame(rows).round(2)
    print(table.to_string(index=False))
    if out:
        table.to_csv(out, index=False)
