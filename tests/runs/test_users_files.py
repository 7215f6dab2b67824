"""A command leaves alone whatever it did not create, and still clears up after a killed one."""

import shutil
from pathlib import Path

import pytest

import deepshift
from deepshift import UserError
from deepshift.runs.folder import DRAFT, LOCK, new_run
from deepshift.runs.tracking import Tracking, tracked
from deepshift.sweeping.journal import Journal

INTERRUPTED = Path(__file__).parents[1] / "stored/format-2/interrupted/last.ckpt"


def plant(folder, *names, text="the user's"):
    files = [folder / name for name in names]
    for file in files:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
    return files


def untouched(files, text="the user's"):
    return all(file.read_text() == text for file in files)


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


def write(folder):
    with new_run("fit", folder, overwrite=True, reads=None) as run:
        (run / "a.csv").write_text("ours")


def sweep(folder, alpha=1.0):
    search = {"model.alpha": [alpha]}
    deepshift.sweep(
        model="ridge", search=search, sampler="grid", workers=0, out=folder, overwrite=True
    )


@pytest.mark.parametrize(
    "name",
    [
        ".draft/notes.txt",
        ".draft",
        ".lock",
        ".2024.run.json",
        ".1-backup.last.ckpt",
        "finished/notes.txt",
        f"finished/{'a' * 24}.parquet",
    ],
)
def test_a_users_file_outlasts_a_run_and_its_replacement(tmp_path, name):
    files = plant(tmp_path, name)
    write(tmp_path)
    write(tmp_path)
    assert untouched(files)


def test_a_users_empty_folders_stay(tmp_path):
    for name in (".draft", ".work", "finished"):
        (tmp_path / name).mkdir()
    sweep(tmp_path)
    assert {".draft", ".work", "finished"} <= {*names_in(tmp_path)}


def test_what_a_killed_command_left_is_cleared(tmp_path):
    plant(tmp_path, f"{DRAFT}/half.csv", LOCK, ".deepshift-77.last.ckpt")
    plant(tmp_path / "finished", f"deepshift-{'a' * 24}.parquet", ".deepshift-77.half.parquet")
    write(tmp_path)
    assert names_in(tmp_path) == ["a.csv", "run.json"]


def test_a_link_to_nowhere_is_set_aside_and_not_replaced(tmp_path):
    (tmp_path / "a.csv").symlink_to("unplugged/a.csv")
    write(tmp_path)
    assert [link.readlink() for link in tmp_path.glob("a-until-*")] == [Path("unplugged/a.csv")]


def test_a_users_own_latest_is_not_made_a_link(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = plant(tmp_path, "runs/latest")
    write(None)
    assert untouched(files)


def test_another_programs_manifest_is_refused(tmp_path):
    files = plant(tmp_path, "run.json", text='{"format": 1}')
    with pytest.raises(UserError, match="not written by deepshift"):
        write(tmp_path)
    assert untouched(files, '{"format": 1}')


@pytest.mark.parametrize("resumed", [None, INTERRUPTED], ids=["afresh", "resumed"])
def test_a_fit_refuses_to_replace_a_users_last_ckpt(tmp_path, resumed):
    files = plant(tmp_path, "last.ckpt")
    with pytest.raises(UserError, match="no point to resume from"):
        deepshift.fit(ckpt_path=resumed, out=tmp_path, overwrite=True)
    assert untouched(files)


def test_a_users_file_is_not_taken_for_the_id_of_a_tracked_run(tmp_path):
    files = plant(tmp_path, "wandb/unfinished")
    offline = Tracking(mode="offline")
    with pytest.raises(UserError, match="not written by"), tracked(offline, tmp_path, "fit", {}):
        pass
    assert untouched(files)


def test_a_users_work_folder_outlasts_a_sweep_and_its_replacement(tmp_path):
    files = plant(tmp_path, ".work/notes.txt", ".work/2024-01.ckpt", ".journal.log.lock")
    sweep(tmp_path)
    plant(tmp_path, ".work/0-3.ckpt", ".work/0.lease", ".work/.deepshift-77.0-3.ckpt")  # by a kill
    sweep(tmp_path, alpha=2.0)
    assert untouched(files)
    assert names_in(tmp_path / ".work") == ["2024-01.ckpt", "notes.txt"]


def test_a_work_folder_that_a_killed_sweep_made_is_removed(tmp_path):
    plant(Journal(tmp_path).work, "0-3.ckpt", "0.lease")
    sweep(tmp_path)
    assert not (tmp_path / ".work").exists()


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (".work", "notes"),
        (".work/0-0.ckpt", "weights"),
        ("journal.log", "one line without an end"),
        ("journal.log", '{"op_code":0,"worker_id":"a","study_name":"mine","directions":[1]}\n'),
    ],
)
def test_a_sweep_refuses_a_users_file_whose_name_it_needs(tmp_path, name, text):
    files = plant(tmp_path, name, text=text)
    with pytest.raises(UserError, match="Move it"):
        sweep(tmp_path)
    assert untouched(files, text)


@pytest.mark.parametrize("length", [0, 4, 40])
def test_a_journal_that_a_kill_cut_short_in_its_first_line_is_used(tmp_path, length):
    journal = Path(shutil.copy(INTERRUPTED.parents[1] / "sweep/journal.log", tmp_path))
    journal.write_bytes(journal.read_bytes()[:length])
    assert Journal(tmp_path).trials() == []
