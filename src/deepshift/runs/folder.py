"""The folder that a command leaves its results in."""

import json
import shutil
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any

import yaml
from filelock import FileLock, Timeout

from deepshift import __version__
from deepshift.errors import UserError
from deepshift.runs.files import atomic, write_json, write_text

FORMAT = 2  # of run folders and checkpoints; raise it only with a step in `migrations`
MANIFEST = "run.json"
RESUME_FILE = "last.ckpt"
RUNS = Path("runs")


@dataclass
class Run:
    """A run in progress. Results wait in `draft`, and move into `folder` when all is done."""

    folder: Path
    draft: Path
    facts: dict[str, Any] = field(default_factory=dict)  # these go into the manifest

    def __truediv__(self, name: str) -> Path:
        return self.draft / name

    def write_config(self, config: dict[str, Any]) -> None:
        write_text(self / "config.yaml", as_yaml(config))


def plain(value: Any) -> Any:
    """As JSON would give it back: lists for tuples, and text for paths and the like."""
    return json.loads(json.dumps(value, default=str))


def as_yaml(config: dict[str, Any]) -> str:
    return yaml.safe_dump(plain(config), sort_keys=False, allow_unicode=True)


@contextmanager
def new_run(
    command: str, out: str | Path | None, overwrite: bool = False, wait: bool = False
) -> Iterator[Run]:
    """Open a run folder. If the body fails, what the folder held before is left as it was.

    A folder that another command is writing is refused, unless we are to `wait` for it.
    """
    folder = Path(out) if out else fresh_folder(command)
    created = not out or not folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with _alone_in(folder, wait) as draft:
            earlier = require_room(folder, overwrite)
            run = Run(folder, draft)
            yield run
            _publish(run, command, {Path(name).name for name in earlier.get("files", [])})
    finally:
        if created and not any(folder.iterdir()):
            folder.rmdir()
    if not out:
        mark_latest(folder)


def require_room(folder: Path, overwrite: bool) -> dict[str, Any]:
    """The manifest of what the folder holds, which must not be a finished run that is to stay."""
    earlier = read_manifest(folder) if (folder / MANIFEST).exists() else {}
    if earlier.get("finished") and not overwrite:
        raise UserError(f"{folder} holds a finished run. Add --overwrite or choose another --out.")
    return earlier


def mark_latest(folder: Path) -> None:
    with suppress(OSError), atomic(RUNS / "latest") as link:  # not every disk has links
        link.symlink_to(folder.name, target_is_directory=True)


@contextmanager
def _alone_in(folder: Path, wait: bool) -> Iterator[Path]:
    """Lock the folder, clear what a killed command left half-written, and yield an empty draft."""
    lock, draft = FileLock(folder / ".lock"), folder / ".draft"
    try:
        lock.acquire(blocking=wait)
    except Timeout as error:
        raise UserError(f"Another command is writing to {folder}. Choose another --out.") from error
    try:
        for name in (MANIFEST, RESUME_FILE):
            for leftover in folder.glob(f".[0-9]*.{name}"):
                leftover.unlink()
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir()
        yield draft
    finally:
        shutil.rmtree(draft, ignore_errors=True)
        with suppress(OSError):  # Windows keeps a file that is open
            Path(lock.lock_file).unlink()
        lock.release()


def read_manifest(folder: Path) -> dict[str, Any]:
    try:
        manifest = dict(json.loads((folder / MANIFEST).read_text(encoding="utf-8")))
        manifest["files"] = [str(name) for name in manifest.get("files", [])]
    except (OSError, ValueError, TypeError) as error:
        raise UserError(
            f"{folder} is not a finished run: it has no readable {MANIFEST}."
        ) from error
    check_format(manifest.get("format"), folder)
    return manifest


def check_format(version: Any, path: Path) -> None:
    if not isinstance(version, int):
        raise UserError(f"{path} was not written by deepshift.")
    if version > FORMAT:
        raise UserError(
            f"{path} has format {version}, and this deepshift reads up to {FORMAT}. Upgrade it."
        )


def fresh_folder(command: str) -> Path:
    RUNS.mkdir(exist_ok=True)
    stem = f"{datetime.now():%Y%m%d-%H%M%S}-{command}"
    attempt = 1
    while True:
        folder = RUNS / (stem if attempt == 1 else f"{stem}-{attempt}")
        with suppress(FileExistsError):
            folder.mkdir()
            return folder
        attempt += 1


def _publish(run: Run, command: str, earlier: set[str]) -> None:
    """Move the results into place. A file that no run wrote is set aside, never replaced."""
    names = sorted(path.name for path in run.draft.iterdir())
    manifest = {"format": FORMAT, "version": __version__, "command": command, "finished": False}
    # Both are written first, so that a full disk stops the run before anything has moved.
    write_json(run / ".moving", manifest | {"files": sorted({*names, *earlier})})
    write_json(run / MANIFEST, manifest | {"finished": True} | run.facts | {"files": names})
    with _uninterrupted():
        for name in set(names) - earlier:
            if (target := run.folder / name).exists():
                stem = f"{target.stem}-until-{datetime.now():%Y%m%d-%H%M%S}"
                target.rename(target.with_stem(stem))
        # Whoever comes after a kill then knows these files for ours, and the run for unfinished.
        (run / ".moving").replace(run.folder / MANIFEST)
        for name in names:
            (run / name).replace(run.folder / name)
        for name in earlier.difference(names):
            if (run.folder / name).is_file():
                (run.folder / name).unlink()
        (run / MANIFEST).replace(run.folder / MANIFEST)


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Hold Ctrl-C back until the block is over."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    pressed: list[int] = []
    usual = signal.signal(signal.SIGINT, lambda number, _: pressed.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, usual)
    if pressed:
        signal.raise_signal(signal.SIGINT)
