"""The folder of a sweep's leases and checkpoints. The user may have one of the same name."""

import re
from contextlib import suppress
from pathlib import Path

from deepshift.errors import UserError
from deepshift.runs.files import SCRATCH

WORK = ".work"
_MARK = f"{SCRATCH}made-this-folder"
_TRIAL = "(0|[1-9][0-9]*)"
_OURS = re.compile(rf"{_TRIAL}-{_TRIAL}\.ckpt|{_TRIAL}\.lease(\.(break|restore)\..+)?")


def make(work: Path) -> None:
    """Create the folder and mark it as ours, unless it is there already."""
    if work.exists() and not work.is_dir():
        raise UserError(f"{work} is in the sweep's way. Move it, or choose another --out.")
    with suppress(FileExistsError, FileNotFoundError):  # another worker made it, or has tidied up
        work.mkdir(parents=True)
        (work / _MARK).touch()


def require_free_names(work: Path) -> None:
    """Before a new sweep: refuse a user's folder with a file that would be taken for ours."""
    taken = [file for file in work.glob("*") if _OURS.fullmatch(file.name)]
    if taken and not (work / _MARK).exists():
        raise UserError(f"{taken[0]} is in the sweep's way. Move it, or choose another --out.")


def clear(work: Path) -> None:
    """Remove the checkpoints, leases and half-written files, and nothing else."""
    for file in list(work.glob("*")):
        if _OURS.fullmatch(file.name) or (file.name.startswith(SCRATCH) and file.name != _MARK):
            with suppress(OSError):  # a worker that is just ending may hold or remove it
                file.unlink()


def remove(work: Path) -> None:
    """Clear the folder, and remove it if a sweep made it and nothing else is in it."""
    clear(work)
    with suppress(OSError):
        (work / _MARK).unlink()
        work.rmdir()
