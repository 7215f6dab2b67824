"""The public names, and the page that documents them."""

import os
import re
import runpy
import shlex
import sys
from contextlib import suppress
from functools import wraps
from pathlib import Path

import lightning
import pandas as pd
import pytest
from frames import sales_frame

import deepshift
from deepshift.cli import main

PAGE = (Path(__file__).parents[1] / "docs/api.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("name", deepshift.__all__)
def test_a_public_name_is_there_and_documented(name):
    assert getattr(deepshift, name).__doc__
    assert f"`{name}`" in PAGE


@pytest.mark.filterwarnings("ignore")
def test_the_engineers_walk_through_runs(tmp_path, monkeypatch):
    """As written, but with one short epoch in each fit."""
    page = (Path(__file__).parents[1] / "docs/networks.md").read_text(encoding="utf-8")
    walk = page.partition("## Walk-through")[2].partition("\n## ")[0]
    monkeypatch.chdir(tmp_path)
    sales_frame(90).to_csv("sales.csv", index=False)
    quick = {"max_epochs": 1, "limit_train_batches": 2}
    usual = lightning.Trainer.__init__
    short = wraps(usual)(lambda self, **given: usual(self, **given | quick))
    monkeypatch.setattr(lightning.Trainer, "__init__", short)
    for command in re.findall(r"^deepshift (.*)", walk, re.MULTILINE):
        with suppress(SystemExit):  # from --print_config
            assert main(shlex.split(command, comments=True)) == 0
    exec("".join(re.findall(r"```python\n(.*?)```", walk, re.DOTALL)), names := {})
    served = names["served"].predict(names["sales"])
    pd.testing.assert_frame_equal(served, names["model"].forecast("sales.csv"))


def test_the_examples_run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for example in re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL):
        exec(example, {})
    assert Path("runs/week/report.html").exists()
    assert float(capsys.readouterr().out.split()[-1]) > 0.9  # iris is easy


@pytest.mark.parametrize(
    ("system", "given", "threads"),
    [("darwin", {}, "1"), ("darwin", {"DYLD_LIBRARY_PATH": "lib"}, None), ("linux", {}, None)],
)
def test_on_macos_openmp_keeps_to_one_thread_unless_it_has_one_runtime(
    monkeypatch, system, given, threads
):
    monkeypatch.setattr(sys, "platform", system)
    monkeypatch.setattr(os, "environ", given.copy())
    runpy.run_path(deepshift.__file__)
    assert os.environ.get("OMP_NUM_THREADS") == threads
