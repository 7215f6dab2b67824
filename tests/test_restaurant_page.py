"""The researcher's walk-through runs as written, on a short history and with few models."""

import re
import shlex
from pathlib import Path

import pandas as pd
from panels import weekly_sales

from deepshift.cli import main

ROOT = Path(__file__).parents[1]
PAGE = (ROOT / "docs/restaurant.md").read_text(encoding="utf-8")
BRIEF = ["--workers", "1", "--model.epochs", "1", "--study.seeds", "1"]
FEW = ["--models", "ridge,mlp,last-week-enhanced", "--targets", "actual"]


def block(language):
    return "".join(re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL))


def test_the_walk_through_puts_our_errors_beside_the_papers(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("configs").symlink_to(ROOT / "configs")
    dates = pd.date_range("2019-01-01", "2019-05-15")
    table = {"DMY": dates.strftime("%m/%d/%Y"), "2to5": weekly_sales(1, len(dates))[0].round(2)}
    pd.DataFrame(table).to_csv("RestaurantDataVets_All_2to5.csv", index=False)

    commands = [shlex.split(line) for line in block("bash").replace("\\\n", "").splitlines()]
    assert len(commands) == 3
    for _, *words in commands:
        assert main([*words, *BRIEF, *([] if "--models" in words else FEW)]) == 0
    names = {}
    exec(block("python"), names)

    assert names["study"].set_index("model")["paper_mae"]["ridge"] == 221
    first = pd.read_csv("runs/first/study.csv").set_index("model")
    assert first["paper_mae"]["ridge daily-diff"] == 216
    assert first["mae"]["ridge"] < first["mae"]["yesterday"]
    assert Path("runs/week/report.html").exists()
