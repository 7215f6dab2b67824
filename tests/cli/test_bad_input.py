"""Bad sales, a bad disk or Ctrl-C: a right result or a clear error, and no earlier run harmed."""

import shutil
import signal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from deepshift.cli import main
from deepshift.cli.commands import COMMANDS
from deepshift.runs.folder import Run, new_run
from deepshift.runs.manifest import read_manifest

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "error::UserWarning")


def sales(change):
    return lambda table: table.assign(sales=change(table["sales"].astype(float))).to_csv(
        index=False
    )


CASES = {  # name: (the file's text, the error or None, the commands that answer otherwise)
    "empty": (lambda table: "", "is empty", {}),
    "one row": (
        lambda table: table[:1].to_csv(index=False),
        None,
        {"compare": "no days", "fit": "needs a day", "sweep": "too few days", "demand": "0 weeks"}
        | {"validate": "later ones", "test": "later ones", "classify": "never varies"},
    ),
    "zeros": (sales(lambda s: 0), "no sales", {"classify": "Two classes", "demand": "no units"}),
    "constant": (sales(lambda s: 50), None, {"classify": "Two classes"}),
    "negative days": (sales(lambda s: s.mask(s.index % 9 == 4, -300)), None, {}),
    "infinite": (sales(lambda s: s.mask(s.index == 4, np.inf)), "row 6", {}),
    "past a float's units": (sales(lambda s: s.mask(s.index == 4, 1e300)), "row 6", {}),
    "a barcode": (sales(lambda s: s.mask(s.index == 4, 5e12)), "10,000 times", {"classify": None}),
    "huge": (sales(lambda s: s * 1e11), None, {"forecast": "Check --staff.target"}),
}
FIGURES = {"forecast", "mean", "q10", "q90", "staff", "units", "predicted units", "mae"}


def contents(folder):
    """A sweep's journal and a fit's point to resume from are there to change."""
    files = (path for path in Path(folder).glob("*.*") if path.is_file())
    return {p.name: p.read_bytes() for p in files if p.name not in ("journal.log", "last.ckpt")}


@pytest.fixture
def earlier(commands, command, tmp_path):
    return shutil.copytree(commands.finished(command), tmp_path / "out")


@pytest.mark.parametrize("command", COMMANDS)
class TestEveryCommand:
    @pytest.mark.parametrize("case", CASES)
    def test_odd_sales(self, commands, command, case, earlier, tmp_path, capsys):
        text, usual, others = CASES[case]
        (tmp_path / "odd.csv").write_text(text(commands.table(command)))
        before = contents(earlier)
        status = main([*commands.line(command, earlier, tmp_path / "odd.csv"), "--overwrite"])
        if message := others.get(command, usual):
            assert status == 2 and message in capsys.readouterr().err
            assert contents(earlier) == before
            return
        assert status == 0
        for file in earlier.glob("*.csv"):
            figures = pd.read_csv(file).filter(FIGURES).to_numpy(float)
            assert np.isfinite(figures).all() and (figures >= 0).all(), file.name
        if case == "constant" and command == "forecast":
            assert pd.read_csv(earlier / "forecast.csv")["forecast"].tolist() == pytest.approx(
                [50] * 14, rel=0.01
            )

    def test_a_file_in_the_folders_place(self, commands, command, earlier, capsys):
        assert main(commands.line(command, earlier / "config.yaml")) == 2
        assert "config.yaml" in capsys.readouterr().err

    def test_a_full_disk(self, commands, command, earlier, capsys):
        resource = pytest.importorskip("resource")
        before, limits = contents(earlier), resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (300, limits[1]))
        try:
            status = main([*commands.line(command, earlier), "--overwrite"])
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        assert status == 2 and "Make room" in capsys.readouterr().err
        assert contents(earlier) == before

    def test_ctrl_c(self, commands, command, earlier, monkeypatch):
        monkeypatch.setattr(Run, "write_config", lambda *_: signal.default_int_handler(2, None))
        before = contents(earlier)
        assert main([*commands.line(command, earlier), "--overwrite"]) == 130
        assert contents(earlier) == before

    def test_a_newer_versions_folder(self, commands, command, earlier, capsys):
        (earlier / "run.json").write_text('{"format": 99}')
        before = contents(earlier)
        assert main([*commands.line(command, earlier), "--overwrite"]) == 2
        assert "Upgrade" in capsys.readouterr().err and contents(earlier) == before


def test_ctrl_c_waits_while_results_move_into_place(tmp_path, monkeypatch):
    move = Path.replace

    def interrupted(path, target):
        if path.name == "a.csv":
            signal.raise_signal(signal.SIGINT)
        return move(path, target)

    monkeypatch.setattr(Path, "replace", interrupted)
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)  # background jobs ignore it
    with pytest.raises(KeyboardInterrupt), new_run("fit", tmp_path, reads=None) as run:
        for name in ("a.csv", "b.csv"):
            (run / name).touch()
    signal.signal(signal.SIGINT, usual)
    assert read_manifest(tmp_path)["finished"] and (tmp_path / "b.csv").exists()
