"""The manager's walk-through in docs/forecasting.md runs as written."""

import re
import shlex
from pathlib import Path

import pandas as pd

from deepshift.cli import main
from deepshift.data.sample import sales_lines

PAGE = (Path(__file__).parents[1] / "docs/forecasting.md").read_text(encoding="utf-8")


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)


def test_an_export_becomes_a_rota_and_is_scored_a_week_later(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    lines = sales_lines().query("Opened >= '2026-01-13'")
    lines.to_csv("export.csv", index=False)
    Path("changes.csv").write_text(blocks("csv")[0])
    *first, later = (shlex.split(text.replace("\\\n", ""))[1:] for text in blocks("bash"))
    assert [main(command) for command in first] == [0, 0]
    rota = pd.read_csv("runs/week/rota.csv")
    assert rota["hours"].between(4, 8).all()
    assert rota.groupby("role")["start"].min().to_dict() == {"cook": "10:00", "server": "11:30"}
    assert rota.loc[rota["date"] == "2026-02-05", "end"].max() == "23:00"

    week = lines.query("Opened >= '2026-01-26'")
    week = week.assign(Opened=week["Opened"] + pd.Timedelta(weeks=1))
    pd.concat([lines, week]).to_csv("export.csv", index=False)
    assert main(later) == 0
    assert '"birthday party", Thu 5 Feb: sold' in capsys.readouterr().out
    names = {}
    exec(blocks("python")[0], names)
    assert set(names["result"].costs["budget"].dropna()) == {28}
