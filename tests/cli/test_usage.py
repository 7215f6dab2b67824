"""Help, usage errors and the shipped configs."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import torch
import yaml

from deepshift.cli import main
from deepshift.cli.commands import COMMANDS

CONFIGS = Path(__file__).parents[2] / "configs"


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def printed_config(capsys, line):
    with pytest.raises(SystemExit):
        main([*line.split(), "--print_config"])
    return yaml.safe_load(capsys.readouterr().out)


def test_top_level_help_and_usage_errors_load_no_heavy_library():
    lines = [["--help"], ["nonsense"], ["predict"], ["sweep"], ["configs"]]
    mistakes = (["nowhere.csv"], ["--config", "nowhere.yaml"])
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
    assert main([command, "--help"]) == 0
    listed = set(re.findall(r"^  (--[\w.]+)", capsys.readouterr().out, re.MULTILINE))
    listed = {flag for flag in listed if not flag.startswith("--model.")}
    assert listed - {"--seed_everything"} == flags | {"--config", "--print_config"}


def test_fit_shows_the_chosen_networks_settings_with_their_docs(capsys):
    assert main(["fit", "--model", "mlp", "--help"]) == 0
    shown = capsys.readouterr().out
    assert re.search(r"--model.hidden +Units a layer", shown) and "--model.heads" not in shown
    assert re.search(r"--model.patience +Epochs without", shown)
    assert main(["forecast", "--help"]) == 0
    assert "--model.effort" in capsys.readouterr().out
    with pytest.raises(SystemExit):
        main(["fit", "--config", "tft", "--model.lr", "1e-5", "--print_config"])
    Path("c.yaml").write_text(text := capsys.readouterr().out)
    assert re.search(r"\n  heads: 2  # \w", text) and "\n  lr: 1.0e-05  # AdamW" in text
    assert printed_config(capsys, "fit --config c.yaml") == yaml.safe_load(text)


@pytest.mark.parametrize(
    "name",
    ["# of Guests", "no", "1e3", "12:30", "a: b", "NULL", "~", "007", "2024", "true", "1.50"],
)
def test_a_column_is_found_by_the_name_typed_and_again_from_the_runs_config(name):
    days = pd.date_range("2024-01-01", periods=9)
    pd.DataFrame({"date": days, "sales": 900, name: 3}).to_csv("s.csv", index=False)
    assert main(["prepare", "s.csv", "--data.value", name, "--out", "a"]) == 0
    assert main(["prepare", "--config", "a/config.yaml", "--out", "b"]) == 0
    assert [pd.read_csv(f"{run}/sales.csv")["sales"].sum() for run in "ab"] == [27, 27]


def test_values_inside_a_section_keep_their_spelling(capsys):
    line = "sweep --data.exclude.Store 007 --wandb 1e3 --search.model.lr 1e-3,1 --model.a -2"
    config = printed_config(capsys, line)
    assert (config["data"]["exclude"], config["wandb"]) == ({"Store": "007"}, {"project": "1e3"})
    assert (config["search"], config["model"]) == ({"model.lr": [0.001, 1]}, {"a": -2})


@pytest.mark.parametrize("command", ["predict", "validate", "test"])
def test_a_flag_at_its_default_overrides_the_run_and_a_seed_does_no_harm(commands, command):
    line = [command, "--out", "a", "--data.day_start", "04:00", "--seed_everything", "1"]
    stored = torch.load(commands.finished("fit") / "model.ckpt")
    stored["data"] |= {"day_start": "06:00", "country": "US"}
    torch.save(stored, "b.ckpt")
    assert main([*line, "--ckpt_path", "b.ckpt", "--data.country", "null"]) == 0
    data = yaml.safe_load(Path("a/config.yaml").read_text())["data"]
    assert (data["day_start"], data["country"]) == ("04:00", None)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("forcast", 'Did you mean "forecast"'),
        ("forecast --country US", 'Did you mean "--data.country"'),
        ("compare --horizn 3", 'Did you mean "--horizon"'),
        ("fit --horizon x", 'takes a whole number, not "x"'),
        ("fit --model", "There is no model"),
        ("prepare --data.valu x", 'Did you mean "--data.value"'),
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
