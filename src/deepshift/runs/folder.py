"""The folder that a command leaves its results in."""

import filecmp
import hashlib
import json
import os
import shutil
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import datetime
from itertools import chain, count
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from deepshift.errors import UserError
from deepshift.runs.files import SCRATCH, atomic, digest, write_json, write_text
from deepshift.runs.formats import FORMAT
from deepshift.runs.manifest import MANIFEST, read_manifest
from deepshift.runs.ownership import inputs_in, is_read, unchanged
from deepshift.settings import write_yaml
from deepshift.version import __version__

RESUME_FILE = "last.ckpt"
CACHE = "finished"  # pieces of work that a run which was cut short need not do again
DRAFT, LOCK = f"{SCRATCH}draft", f"{SCRATCH}lock"
RUNS = Path("runs")
_CACHED = "deepshift-{}.parquet"  # with a hash; the user may keep files in that folder too
_MODELS = (".ckpt", ".skops")


@dataclass
class Run:
    """A run in progress. Results wait in `draft`, and move into `folder` when all is done."""

    folder: Path
    draft: Path
    inputs: set[Path]  # the files and folders that the command reads
    facts: dict[str, Any] = field(default_factory=dict)  # these go into the manifest

    def __truediv__(self, name: str) -> Path:
        return self.draft / name

    def cached(self, identity: Any) -> Path:
        """Where to keep the table that `identity` stands for, as soon as it is finished."""
        text = json.dumps([__version__, identity], sort_keys=True, default=str)
        return self.folder / CACHE / _CACHED.format(hashlib.sha256(text.encode()).hexdigest()[:24])

    def write_config(self, config: dict[str, Any]) -> None:
        self.inputs |= inputs_in(config)  # among them any that an earlier run's settings named
        write_text(self / "config.yaml", as_yaml(config))


def plain(value: Any) -> Any:
    """As JSON would give it back: lists for tuples, and text for paths and the like."""
    return json.loads(json.dumps(value, default=str))


def as_yaml(config: dict[str, Any]) -> str:
    return write_yaml(plain(config))


@contextmanager
def new_run(
    command: str, out: str | Path | None, overwrite: bool = False, *, reads: Any, wait: bool = False
) -> Iterator[Run]:
    """Open a run folder. If the body fails, what the folder held before is left as it was.

    `reads` holds the settings that may name inputs, which are never removed or replaced.
    A folder that another command is writing is refused, unless we are to `wait` for it.
    """
    folder = Path(out) if out else fresh_folder(command)
    created = not out or not folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with _alone_in(folder, wait) as draft:
            earlier = require_room(folder, overwrite)
            run = Run(folder, draft, inputs_in(reads))
            _spare_source_run(run, command, earlier)
            if overwrite:
                _drop_cache(folder / CACHE)
            yield run
            _publish(run, command, unchanged(earlier, folder / MANIFEST))
    finally:
        if created and not any(folder.iterdir()):
            folder.rmdir()
    if not out:
        mark_latest(folder)


def require_room(folder: Path, overwrite: bool) -> dict[str, Any]:
    """The manifest of what the folder holds, which must not be a finished run that is to stay."""
    earlier = read_manifest(folder) if (folder / MANIFEST).exists() else {}
    if earlier and "command" not in earlier:
        raise UserError(f"{folder / MANIFEST} was not written by deepshift. Choose another --out.")
    if earlier.get("finished") and not overwrite:
        raise UserError(f"{folder} holds a finished run. Add --overwrite or choose another --out.")
    return earlier


def mark_latest(folder: Path) -> None:
    latest = RUNS / "latest"
    if latest.exists() and not latest.is_symlink():  # the user's own
        return
    with suppress(OSError), atomic(latest) as link:  # not every disk has links
        link.symlink_to(folder.name, target_is_directory=True)


@contextmanager
def _alone_in(folder: Path, wait: bool) -> Iterator[Path]:
    """Lock the folder, clear what a killed command left half-written, and yield an empty draft."""
    lock, draft = FileLock(folder / LOCK), folder / DRAFT
    try:
        lock.acquire(blocking=wait)
    except Timeout as error:
        raise UserError(f"Another command is writing to {folder}. Choose another --out.") from error
    try:
        for name in (MANIFEST, RESUME_FILE):
            for leftover in folder.glob(f"{SCRATCH}[0-9]*.{name}"):
                leftover.unlink()
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir()
        yield draft
    finally:
        shutil.rmtree(draft, ignore_errors=True)
        with suppress(OSError):  # Windows keeps a file that is open
            Path(lock.lock_file).unlink()
        lock.release()


def fresh_folder(command: str) -> Path:
    RUNS.mkdir(exist_ok=True)
    names = _numbered(f"{datetime.now():%Y%m%d-%H%M%S}-{command}")
    while True:
        with suppress(FileExistsError):
            (folder := RUNS / next(names)).mkdir()
            return folder


def _spare_source_run(run: Run, command: str, earlier: dict[str, Any]) -> None:
    """A run may be continued in its folder, but not give way to another kind that rests on it."""
    models = [run.folder / name for name in earlier.get("files", []) if name.endswith(_MODELS)]
    if earlier.get("command") != command and any(is_read(file, run.inputs) for file in models):
        raise UserError(
            f"{run.folder} holds the model itself, which must stay. Choose another --out."
        )


def _drop_cache(cache: Path) -> None:
    """Remove our files from it, and the folder too if it held those alone."""
    files = [*cache.glob(_CACHED.format("[0-9a-f]" * 24)), *cache.glob(f"{SCRATCH}*")]
    for file in files:
        file.unlink()
    if files:
        with suppress(OSError):
            cache.rmdir()


def _publish(run: Run, command: str, earlier: dict[str, str]) -> None:
    """Move the results into place, given the digests of the `earlier` run's unchanged files."""
    new = {path.name: digest(path) for path in sorted(run.draft.iterdir())}
    read = {name for name in earlier | new if is_read(run.folder / name, run.inputs)}
    spent = earlier.keys() - read
    in_the_way = [
        run.folder / name for name in new.keys() - spent if _differs(run.folder / name, run / name)
    ]
    for file in in_the_way:
        if file.name in read - earlier.keys():
            raise UserError(
                f"{file} is an input, and the results have a file of that name. "
                "Choose another --out, or rename it."
            )

    def manifest(finished: bool, *files: dict[str, str]) -> dict[str, Any]:
        names = sorted({name for each in files for name in each})
        about = {"format": FORMAT, "version": __version__, "command": command, "finished": finished}
        return about | {"files": names, "digests": [d for each in files for d in each.values()]}

    # Both are written first, so that a full disk stops the run before anything has moved.
    write_json(run / ".moving", manifest(False, earlier, new))
    write_json(run / MANIFEST, manifest(True, new) | run.facts)
    with _uninterrupted():
        for file in in_the_way:
            file.rename(_beside(file))
        # Whoever comes after a kill then knows these files for ours, and the run for unfinished.
        (run / ".moving").replace(run.folder / MANIFEST)
        for name in new:
            (run / name).replace(run.folder / name)
        for name in spent - new.keys():
            (run.folder / name).unlink()
        (run / MANIFEST).replace(run.folder / MANIFEST)


def _differs(there: Path, result: Path) -> bool:
    """Whether something is `there` that would be lost if the result took its place."""
    return there.is_symlink() or (there.exists() and not filecmp.cmp(there, result, False))


def _beside(file: Path) -> Path:
    names = _numbered(f"{file.stem}-until-{datetime.now():%Y%m%d-%H%M%S}")
    return next(free for free in map(file.with_stem, names) if not os.path.lexists(free))


def _numbered(stem: str) -> Iterator[str]:
    return chain([stem], (f"{stem}-{attempt}" for attempt in count(2)))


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
