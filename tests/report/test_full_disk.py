"""A disk that fills up part of the way through a file, whichever library writes it."""

import errno
import tempfile
from contextlib import contextmanager

import numpy as np
import pandas as pd
import pytest
from plans import cafe, plan

from deepshift.cli import main
from deepshift.report.plan.workbook import write_workbook
from deepshift.runs.files import write_csv, write_text
from deepshift.tasks import forecast

resource = pytest.importorskip("resource")
pytestmark = pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
TABLE = pd.DataFrame({"sales": np.random.default_rng(0).random(5000)})


@contextmanager
def room_for(size):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.parametrize("size", [0, 3000])
@pytest.mark.parametrize(
    "write",
    [lambda path: write_csv(path, TABLE), TABLE.to_parquet, lambda p: write_text(p, "x" * 5000)],
    ids=["csv", "parquet", "text"],
)
def test_a_writer_passes_the_systems_error_on(tmp_path, write, size):
    with pytest.raises(OSError) as raised, room_for(size):
        write(tmp_path / "file")
    assert raised.value.errno == errno.EFBIG


def test_a_disk_that_fills_at_the_workbook_leaves_the_last_plan(tmp_path, monkeypatch, capsys):
    def cramped(*arguments):
        with room_for(3000):
            write_workbook(*arguments)

    cafe().to_csv(tmp_path / "sales.csv", index=False)
    folder = plan(tmp_path).folder
    before = {file: file.read_bytes() for file in folder.iterdir()}
    monkeypatch.setattr(forecast, "write_workbook", cramped)
    flags = ["--model", "last-week", "--out", str(folder), "--overwrite"]
    assert main(["forecast", str(tmp_path / "sales.csv"), *flags]) == 2
    assert "Make room" in capsys.readouterr().err
    assert {file: file.read_bytes() for file in folder.iterdir()} == before


def test_the_workbook_needs_no_room_for_temporary_files(tmp_path, monkeypatch):
    result = plan(tmp_path)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "absent"))
    write_workbook(tmp_path / "plan.xlsx", result.plan, result.plan.tables())
    assert (tmp_path / "plan.xlsx").exists()
