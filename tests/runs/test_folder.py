from pathlib import Path

import pytest

from deepshift import UserError
from deepshift.runs.folder import new_run, read_manifest


def write(folder, text, overwrite=False):
    with new_run("fit", folder, overwrite) as run:
        for name in ("a.csv", "b.csv"):
            (run / name).write_text(text)


def test_a_folder_that_is_being_written_is_refused_and_left_alone(tmp_path):
    with new_run("fit", tmp_path) as run:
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
