"""Each command at its smallest, and a finished run of each."""

import shlex

import numpy as np
import pandas as pd
import pytest
from frames import sales_frame
from markets import weekly_rows

from deepshift.cli import main

TINY = "--model gru --model.hidden 4 --model.members 1 --model.epoch_steps 1 --model.epochs 1"
LINES = {
    "prepare": "",
    "forecast": "--staff.target 100 --staff.hours 11:00-22:00",
    "compare": "--models last-week,ridge --step 28",
    "fit": TINY,
    "validate": "--ckpt_path {runs}/fit",
    "test": "--ckpt_path {runs}/fit",
    "predict": "--ckpt_path {runs}/fit",
    "sweep": "--model weekday-mean --search.horizon [1,2] --sampler grid --workers 0",
    "classify": "--target sales --models naive-bayes --folds 2 --repeats 1",
    "demand": "--data.value sales --members elastic-net,tree --jobs 1",
}


class Commands:
    def __init__(self, runs):
        self.runs = runs

    def table(self, command):
        """Good input, whose figure to predict is in `sales`."""
        if command == "demand":
            return weekly_rows(2, 20).rename(columns={"units": "sales"})
        if command == "classify":
            size, luck = np.random.default_rng(0).random((2, 30)).round(2)
            return pd.DataFrame({"size": size, "sales": 100 * (size + luck)})
        return sales_frame(90)

    def line(self, command, out, file=None):
        flags = shlex.split(LINES[command].format(runs=self.runs.as_posix()))
        return [command, str(file or self.runs / f"{command}.csv"), *flags, "--out", str(out)]

    def finished(self, command):
        if command in ("validate", "test", "predict"):
            self.finished("fit")
        folder = self.runs / command
        if not folder.exists():
            self.table(command).to_csv(self.runs / f"{command}.csv", index=False)
            assert main(self.line(command, folder)) == 0
        return folder


@pytest.fixture(scope="session")
def commands(tmp_path_factory):
    return Commands(tmp_path_factory.mktemp("runs"))
