"""The folder that a command leaves its results in."""

import json
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any

import yaml

from deepshift import __version__
from deepshift.errors import UserError
from deepshift.runs.files import atomic, write_json, write_text

FORMAT = 1  # of run folders and checkpoints; raise it only together with a migration
MANIFEST = "run.json"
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
        plain = json.loads(json.dumps(config, default=str))
        write_text(self / "config.yaml", yaml.safe_dump(plain, sort_keys=False, allow_unicode=True))


@contextmanager
def new_run(command: str, out: str | Path | None, overwrite: bool = False) -> Iterator[Run]:
    """Open a run folder. If the body fails, what the folder held before is left as it was."""
    folder = Path(out) if out else _fresh_folder(command)
    earlier = read_manifest(folder) if (folder / MANIFEST).exists() else {}
    if earlier.get("finished") and not overwrite:
        raise UserError(f"{folder} holds a finished run. Add --overwrite or choose another --out.")
    created = not out or not folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    run = Run(folder, Path(tempfile.mkdtemp(prefix=".draft-", dir=folder)))
    try:
        yield run
        _publish(run, command, {Path(name).name for name in earlier.get("files", [])})
    finally:
        shutil.rmtree(run.draft, ignore_errors=True)
        if created and not any(folder.iterdir()):
            folder.rmdir()
    if not out:
        with suppress(OSError), atomic(RUNS / "latest") as link:  # not every disk has links
            link.symlink_to(folder.name, target_is_directory=True)


def read_manifest(folder: Path) -> dict[str, Any]:
    try:
        manifest = dict(json.loads((folder / MANIFEST).read_text(encoding="utf-8")))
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


def _fresh_folder(command: str) -> Path:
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
    for name in names:
        target = run.folder / name
        if target.exists() and name not in earlier:
            target.rename(target.with_stem(f"{target.stem}-until-{datetime.now():%Y%m%d-%H%M%S}"))
        (run / name).replace(target)
    for name in earlier.difference(names):
        if (run.folder / name).is_file():
            (run.folder / name).unlink()
    manifest = {"format": FORMAT, "version": __version__, "command": command, "finished": True}
    write_json(run.folder / MANIFEST, manifest | run.facts | {"files": names})
