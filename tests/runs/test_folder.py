import json
import os
from pathlib import Path

import pytest

from deepshift import UserError
from deepshift.runs.folder import new_run
from deepshift.runs.manifest import read_manifest
from deepshift.runs.ownership import also_reading


def write(folder, text, overwrite=False, names=("a.csv", "b.csv"), reads=None):
    with new_run("fit", folder, overwrite, reads=reads) as run:
        for name in names:
            (run / name).write_text(text)


def test_a_folder_that_is_being_written_is_refused_and_left_alone(tmp_path):
    with new_run("fit", tmp_path, reads=None) as run:
        (run / "a.csv").write_text("first")
        with pytest.raises(UserError, match="Another command is writing"):
            write(tmp_path, "second")
    assert (tmp_path / "a.csv").read_text() == "first"


def test_a_run_cut_short_between_two_files_is_unfinished_and_can_be_redone(tmp_path, monkeypatch):
    write(tmp_path, "old")
    move = Path.replace

    def fail_at_b(path, target):
        if path.name == "b.csv":
            raise KeyboardInterrupt
        return move(path, target)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", fail_at_b)
        write(tmp_path, "new", overwrite=True)
    assert not read_manifest(tmp_path)["finished"]
    write(tmp_path, "new")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.csv", "b.csv", "run.json"]


def test_a_file_that_no_run_wrote_is_set_aside(tmp_path):
    (tmp_path / "a.csv").write_text("the user's")
    write(tmp_path, "ours")
    assert [path.read_text() for path in tmp_path.glob("a-until-*.csv")] == ["the user's"]


def contents(folder):
    return sorted(path.read_text() for path in folder.glob("*.csv"))


@pytest.mark.parametrize("digests", [True, False])
@pytest.mark.parametrize(("name", "left"), [("a.csv", "a-until-*.csv"), ("c.csv", "a.csv")])
def test_a_file_changed_since_its_run_is_kept(tmp_path, name, left, digests):
    write(tmp_path, "old")
    if not digests:  # as format 1 wrote it
        manifest = {k: v for k, v in read_manifest(tmp_path).items() if k != "digests"}
        (tmp_path / "run.json").write_text(json.dumps(manifest | {"format": 1}))
    (tmp_path / "a.csv").write_text("own")
    later = (tmp_path / "run.json").stat().st_mtime + 5
    os.utime(tmp_path / "a.csv", (later, later))
    write(tmp_path, "new", overwrite=True, names=[name])
    assert contents(tmp_path) == ["new", "own"]
    assert [path.read_text() for path in tmp_path.glob(left)] == ["own"]


def test_an_earlier_result_that_is_read_is_neither_removed_nor_replaced(tmp_path):
    write(tmp_path, "old")
    with also_reading(tmp_path / "a.csv"):
        write(tmp_path, "new", True, ["a.csv"], reads={"data": {"path": str(tmp_path / "b.csv")}})
    assert contents(tmp_path) == ["new", "old", "old"]
    assert (tmp_path / "b.csv").read_text() == "old"


def test_results_never_take_the_name_of_the_users_input(tmp_path):
    (tmp_path / "a.csv").write_text("export")
    with pytest.raises(UserError, match=r"a\.csv is an input"):
        write(tmp_path, "ours", reads=[tmp_path / "a.csv"])
    assert [path.name for path in tmp_path.iterdir()] == ["a.csv"]
