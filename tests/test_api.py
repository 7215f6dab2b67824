"""The public names, and the page that documents them."""

import re
from pathlib import Path

import pytest

import deepshift

PAGE = (Path(__file__).parents[1] / "docs/api.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("name", deepshift.__all__)
def test_a_public_name_is_there_and_documented(name):
    assert getattr(deepshift, name).__doc__
    assert f"`{name}`" in PAGE


def test_the_examples_run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for example in re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL):
        exec(example, {})
    assert Path("runs/week/report.html").exists()
    assert float(capsys.readouterr().out.split()[-1]) > 0.9  # iris is easy
