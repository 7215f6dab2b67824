"""The README's commands and Python run as written, and the manual's links lead somewhere."""

import re
import shlex
from pathlib import Path

import pandas as pd
import pytest
from frames import sales_frame

from deepshift.cli import main
from deepshift.data.sample import sales_lines

ROOT = Path(__file__).parents[1]
README = (ROOT / "README.md").read_text(encoding="utf-8")
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(language, page=README):
    return re.findall(rf"```{language}\n(.*?)```", page, re.DOTALL)


@pytest.fixture
def export(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lines = sales_lines()
    lines[lines["Opened"] >= "2025-11-01"].to_csv("export.csv", index=False)


@pytest.mark.filterwarnings("ignore")
def test_the_commands_and_the_python_run(export):
    commands = re.findall(r"^(?:\.venv/bin/)?deepshift (.*)", "".join(blocks("bash")), re.MULTILINE)
    assert len(commands) >= 7
    for command in commands:
        assert main(shlex.split(command, comments=True)) == 0, command
    first, again = (pd.read_csv(f"runs/{name}/forecast.csv") for name in ("week", "again"))
    pd.testing.assert_frame_equal(first, again)

    names = {}
    exec("".join(blocks("python")), names)
    assert len(names["week"].forecast) == 3 * 7


@pytest.mark.filterwarnings("ignore")
def test_the_examples_on_lightning_run(export):
    sales_frame(100).to_csv("sales.csv", index=False)
    page, names = (ROOT / "docs/lightning.md").read_text("utf-8"), {"__name__": "script"}
    exec("".join(blocks("python", page)), names)
    assert type(names["run"].model.trained.final) is names["Tempered"]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
