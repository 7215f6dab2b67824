"""Help, usage errors and the shipped configs."""

import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import yaml

from deepshift.cli import main
from deepshift.cli.commands import COMMANDS
from deepshift.cli.outline import outline

CONFIGS = Path(__file__).parents[2] / "configs"


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def printed_config(capsys, line):
    with pytest.raises(SystemExit):
        main([*line.split(), "--print_config"])
    return yaml.safe_load(capsys.readouterr().out)


def test_help_and_usage_errors_load_no_heavy_library():
    lines = [["--help"], ["nonsense"], ["predict"], ["fit", "--horizon", "x"], ["configs"]]
    mistakes = (["--help"], ["--colour", "red"], ["nowhere.csv"], ["--config", "nowhere.yaml"])
    lines += [[command, *rest] for command in COMMANDS for rest in mistakes]
    script = f"""
import sys
from deepshift.cli import main
for line in {lines}:
    assert main(line) == (0 if line[-1] in ("--help", "configs") else 2), line
assert not {{"numpy", "pandas", "torch", "jsonargparse"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True, stdout=subprocess.DEVNULL)


@pytest.mark.parametrize("command", COMMANDS)
def test_help_lists_just_the_settings_that_the_parser_takes(capsys, command):
    config = printed_config(capsys, command)
    flags = {f"--data.{name}" for name in config.pop("data")} | {f"--{name}" for name in config}
    assert set(outline(command)) == flags | {"--config", "--print_config"}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("forcast", 'Did you mean "forecast"'),
        ("forecast --country US", 'Did you mean "--data.country"'),
        ("compare --horizn 3", 'Did you mean "--horizon"'),
        ("classify --target sales", "needs FILE"),
        ("fit --config nowhere.yaml", "gru-plus"),
    ],
)
def test_a_usage_error_names_the_remedy(capsys, line, message):
    assert main(line.split()) == 2
    assert message in capsys.readouterr().err


def test_a_closed_pipe_ends_the_command_silently():
    reader, writer = os.pipe()
    os.close(reader)
    line = [sys.executable, "-m", "deepshift", "fit", "--help"]
    done = subprocess.run(line, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


def test_a_shipped_config_stands_in_until_there_is_a_file_of_that_name(capsys):
    for config in ("gru", "gru.yaml", "configs/gru.yaml"):
        assert printed_config(capsys, f"fit --config {config}")["model"]["name"] == "gru"
    assert "model.lr" in printed_config(capsys, "sweep --config tft")["search"]
    Path("gru.yaml").write_text("model: {name: mlp}")
    assert printed_config(capsys, "fit --config gru.yaml")["model"]["name"] == "mlp"


def test_configs_are_copied_out_and_an_edited_one_stays():
    Path("mine").mkdir()
    Path("mine/tft.yaml").write_text("horizon: 3")
    assert main(["configs", "mine"]) == 0
    assert Path("mine/tft.yaml").read_text() == "horizon: 3"
    assert Path("mine/sweeps/tft.yaml").read_text() == (CONFIGS / "sweeps/tft.yaml").read_text()


def test_classify_reads_the_encoding_that_it_is_given():
    rows = pd.DataFrame({"size": range(20), "class": ["да"] * 10 + ["нет"] * 10})
    rows.to_csv("t.csv", index=False, encoding="koi8-r")
    line = "classify t.csv --target class --models naive-bayes --repeats 1 --folds 2 --out a"
    assert main([*line.split(), "--data.encoding", "koi8-r"]) == 0
    assert "нет" in Path("a/confusion.csv").read_text(encoding="utf-8")


def test_a_config_may_be_empty_or_name_its_model_in_one_word(capsys):
    Path("empty.yaml").write_text("# nothing yet\n")
    Path("ridge.yaml").write_text("model: ridge\ndata: {country: NO, day_start: 10:00}")
    config = printed_config(capsys, "fit -c empty.yaml -c ridge.yaml --model.alpha 2")
    assert config["model"] == {"name": "ridge", "alpha": 2}
    assert (config["data"]["country"], config["data"]["day_start"]) == ("NO", "10:00")
