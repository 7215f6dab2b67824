"""Kill `deepshift fit` and `deepshift sweep` at random moments, and check that nothing is lost.

Each command is run again after each kill until it finishes, and is then compared with an unbroken
run. Commands are forked from this process, so that kills fall in the work and not in the imports.
"""

import argparse
import json
import multiprocessing
import os
import random
import signal
import sys
import tempfile
import time
from collections.abc import Callable
from itertools import count
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import torch

import deepshift.cli.networks
import deepshift.cli.sweep  # noqa: F401  imported once, for all forks
from deepshift.cli import main as deepshift_main
from deepshift.runs.folder import DRAFT, LOCK
from deepshift.sweeping.work_folder import WORK

SMALL = "--model.hidden 8 --model.context 7 --model.epoch_steps 5 --trainer.accelerator cpu"
FIT = f"fit --model tft --model.members 2 --model.epochs 12 --model.patience 2 {SMALL}"
# Without dropout, a trial's score does not depend on which trials it is run again with.
SWEEP = (
    f"sweep --model gru --model.members 1 --model.epochs 4 --model.dropout 0 {SMALL} "
    "--search.model.lr [0.003,0.01,0.03] --search.model.seed [1,2,3,4] "
    "--sampler grid --group 4 --pruning false"
)


def run(command: list[str], out: Path, kill: tuple[float, int] | None = None) -> int:
    def child() -> None:
        os.setsid()
        with Path(os.devnull).open("w") as sys.stdout, (out.parent / "log").open("w") as sys.stderr:
            os._exit(deepshift_main([*command, "--out", str(out)]))

    process = multiprocessing.get_context("fork").Process(target=child)
    process.start()
    process.join(kill and kill[0])
    if kill and process.is_alive():
        os.kill(process.pid, kill[1])
        process.join()
    assert process.exitcode in (0, kill and -kill[1]), f"{command[0]}: status {process.exitcode}"
    return process.exitcode


def require_whole(out: Path) -> None:
    for path in out.glob("[!.]*.ckpt"):
        torch.load(path, weights_only=True)
    for path in out.glob("[!.]*.csv"):
        assert path.read_text().endswith("\n") and len(pd.read_csv(path))


def is_finished(out: Path) -> bool:
    return (out / "run.json").exists() and json.loads((out / "run.json").read_text())["finished"]


def same_fit(out: Path, unbroken: Path) -> None:
    got, expected = (torch.load(r / "model.ckpt", weights_only=True) for r in (out, unbroken))
    torch.testing.assert_close(got["state_dict"], expected["state_dict"], rtol=0, atol=0)
    for path in unbroken.glob("*.csv"):
        assert (out / path.name).read_text() == path.read_text(), path.name


def same_sweep(out: Path, unbroken: Path) -> None:
    columns = ["trial", "state", "model.lr", "model.seed", "mae", "epochs"]
    got, expected = (pd.read_csv(r / "trials.csv")[columns] for r in (out, unbroken))
    pd.testing.assert_frame_equal(got, expected, rtol=1e-3)
    finished = set()
    for entry in map(json.loads, (out / "journal.log").read_text().splitlines()):
        assert entry.get("trial_id") not in finished, "a finished trial was run again"
        if "trial_id" in entry and "datetime_complete" in entry:
            finished.add(entry["trial_id"])
    assert len(finished) == len(expected)


class Case(NamedTuple):
    command: list[str]
    require_same: Callable[[Path, Path], None]


def check(case: Case, folder: Path, kills: int, dice: random.Random) -> None:
    name, started, done = case.command[0], time.perf_counter(), 0
    run(case.command, unbroken := folder / name)
    seconds = time.perf_counter() - started
    for attempt in count(1):
        out = folder / f"{name}-{attempt}"
        while not is_finished(out):
            kill = dice.uniform(0, 0.7 * seconds), dice.choice([signal.SIGKILL, signal.SIGTERM])
            done += run(case.command, out, kill if done < kills else None) != 0
            require_whole(out)
        case.require_same(out, unbroken)
        strays = {path.name for path in out.iterdir()} - {path.name for path in unbroken.iterdir()}
        assert strays <= {DRAFT, LOCK, WORK, "last.ckpt"}, strays  # if killed as it tidied up
        if done >= kills:
            print(
                f"{name}: {done} kills in {attempt} runs, each of which ended as the unbroken one"
            )
            return


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=20, help="of each command")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--workers", default="0", help="of the sweep; each costs a fresh import")
    args = parser.parse_args()
    torch.set_num_threads(1)  # thread pools do not survive a fork
    sweep = [*SWEEP.split(), "--workers", args.workers]
    with tempfile.TemporaryDirectory() as folder:
        for case in (Case(FIT.split(), same_fit), Case(sweep, same_sweep)):
            check(case, Path(folder), args.kills, random.Random(args.seed))


if __name__ == "__main__":
    main()
