"""Someone else's run may be cut short, newer or booby-trapped. None of their code runs."""

import io
import os
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import skops.io
import torch
import yaml

from deepshift.cli import main

PLANTED = "import os\nos.mkdir('trap')\nclass Model: ...\n"
CLASS = {"class_path": "planted.Model"}
READERS = [  # the command that made the run, and a line that opens it
    ("fit", "predict --ckpt_path theirs"),
    ("fit", "validate --ckpt_path theirs"),
    ("fit", "test --ckpt_path theirs"),
    ("fit", "fit --init_from theirs"),
    ("fit", "compare --models theirs"),
    ("forecast", "forecast --run theirs"),
    ("classify", "classify {runs}/classify.csv --run theirs"),
    ("demand", "demand --run theirs"),
]


class Trap:
    def __reduce__(self):
        return os.mkdir, ("trap",)


def trapped(file):
    if file.suffix == ".skops":
        return skops.io.dumps({"format": 1, "call": os.getcwd})
    torch.save(torch.load(file) | {"extra": Trap()}, content := io.BytesIO())
    return content.getvalue()


@pytest.fixture(autouse=True)
def nothing_springs_the_trap(tmp_path, monkeypatch):
    """Their module is on the path, as it would be for a notebook started in their folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    Path("planted.py").write_text(PLANTED)
    yield
    sys.modules.pop("planted", None)
    assert not Path("trap").exists()


def theirs(commands, maker):
    folder = shutil.copytree(commands.finished(maker), Path("theirs"))
    return [*folder.glob("*.ckpt"), *folder.glob("*.skops")]


@pytest.mark.parametrize(("maker", "line"), READERS)
@pytest.mark.parametrize("spoil", [lambda file: file.read_bytes()[:900], trapped])
def test_a_model_that_is_cut_short_or_holds_code_is_refused(commands, capsys, maker, line, spoil):
    for file in theirs(commands, maker):
        file.write_bytes(spoil(file))
    assert main(line.format(runs=commands.runs).split()) == 2
    error = capsys.readouterr().err
    assert "damaged" in error or "not trusted" in error


@pytest.mark.parametrize(("maker", "line"), READERS)
def test_a_run_of_a_newer_version_asks_for_an_upgrade(commands, capsys, maker, line):
    theirs(commands, maker)
    Path("theirs/run.json").write_text('{"format": 999}')
    assert main(line.format(runs=commands.runs).split()) == 2
    assert "Upgrade" in capsys.readouterr().err


@pytest.mark.parametrize(
    "entry",
    [
        {"model": {"name": "planted.Model"}},
        {"model": {"name": "ridge", "alpha": CLASS}},
        {"data": {"exclude": {"store": CLASS}}},
        {"hyper_parameters": {"_class_path": "planted.Model", "_instantiator": "planted.Model"}},
    ],
)
def test_a_class_path_in_a_checkpoint_is_not_imported(commands, entry):
    [file] = theirs(commands, "fit")
    torch.save(torch.load(file) | entry, file)
    for line in ("predict --ckpt_path theirs", "forecast --run theirs", "fit --init_from theirs"):
        assert main(line.split()) == 2


@pytest.mark.parametrize(
    "text",
    ["!!python/object/apply:os.mkdir [trap]", yaml.dump({"staff": {"target": {"a": CLASS}}})],
)
def test_a_runs_config_names_no_code(commands, text):
    theirs(commands, "forecast")
    Path("theirs/config.yaml").write_text(text)
    assert main(["forecast", "--run", "theirs"]) == 2


def test_a_pickle_for_a_journal_is_refused(commands, capsys):
    theirs(commands, "sweep")
    Path("theirs/journal.log").write_bytes(pickle.dumps(Trap()) + b"\n{}\n")
    assert main([*commands.line("sweep", "theirs"), "--overwrite"]) == 2
    assert "damaged" in capsys.readouterr().err


@pytest.mark.parametrize("command", ["fit", "sweep --search.model.lr [0.1] --workers 0"])
@pytest.mark.parametrize(
    "config",
    [
        "trainer: {logger: {class_path: os.mkdir, init_args: {path: trap}}}",
        "trainer: {logger: {class_path: logging.FileHandler, init_args: {filename: trap}}}",
        "model: {name: sklearn.cluster.KMeans}",
    ],
)
def test_a_config_makes_only_regressors_and_parts_of_a_trainer(command, config):
    Path("c.yaml").write_text(config)
    assert main([*command.split(), "--config", "c.yaml"]) == 2


def test_a_config_cannot_import_from_the_working_folder():
    Path("c.yaml").write_text("model: planted.Model")
    line = [sys.executable, "-m", "deepshift", "forecast", "--config", "c.yaml"]
    done = subprocess.run(line, capture_output=True, text=True)
    assert done.returncode == 2 and "No module named 'planted'" in done.stderr
