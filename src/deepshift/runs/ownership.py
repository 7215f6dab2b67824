"""Which files in a folder a command may replace: a run's own, unless they are its inputs."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import is_dataclass
from pathlib import Path
from typing import Any

from deepshift.runs.files import digest
from deepshift.runs.migrations.folders import with_digests
from deepshift.settings import as_list

_ALSO_READ: ContextVar[tuple[Any, ...]] = ContextVar("also_read", default=())


@contextmanager
def also_reading(*files: Any) -> Iterator[None]:
    """Count among the inputs of any run in this block files that its task never sees: configs."""
    token = _ALSO_READ.set(files)
    try:
        yield
    finally:
        _ALSO_READ.reset(token)


def inputs_in(settings: Any) -> set[Path]:
    """The files and folders that the settings name, at any depth."""
    return set(_paths([settings, _ALSO_READ.get()]))


def is_read(file: Path, inputs: set[Path]) -> bool:
    return not inputs.isdisjoint((file.resolve(), file.parent.resolve()))


def unchanged(manifest: dict[str, Any], path: Path) -> dict[str, str]:
    """The digest of each file that is still as the run with this manifest, at `path`, wrote it."""
    manifest = with_digests(manifest, path)
    files = [path.parent / Path(name).name for name in manifest.get("files", [])]
    found = {file: digest(file) for file in files if file.is_file()}
    return {file.name: d for file, d in found.items() if d in as_list(manifest["digests"])}


def _paths(value: Any) -> Iterator[Path]:
    if is_dataclass(value):
        value = vars(value)
    if isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _paths(item)
    elif isinstance(value, str | Path):
        for name in {value, *as_list(value)}:
            if os.path.exists(name := os.path.expanduser(name)):  # noqa: PTH110, PTH111 (any text)
                yield Path(name).resolve()
