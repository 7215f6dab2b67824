"""From paths to the files behind them: folders and archives are opened up."""

import gzip
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa

from deepshift.errors import UserError
from deepshift.settings import existing
from deepshift.tables.cells import natural

Opener = Callable[[], AbstractContextManager[Any]]

LARGEST_FILE = {"text": 8e9, "parquet": 2e9, "workbook": 2e8}  # bytes, once out of any archive
SUFFIXES = {".csv", ".tsv", ".txt", ".xlsx", ".xlsm", ".xls", ".ods", ".parquet", ".zip", ".gz"}


@dataclass(frozen=True)
class Source:
    """The bytes of one file."""

    name: str
    kind: str  # text, parquet or workbook
    open: Opener


def find_sources(paths: list[Path], besides: Collection[Path] = ()) -> list[Source]:
    """Every file in `paths`. A folder gives its tables by name, less those in `besides`."""
    files = []
    for path in map(existing, paths):
        inside = [path]
        if path.is_dir():
            inside = [
                p for p in path.iterdir() if p.is_file() and _is_table(p) and p not in besides
            ]
            if not inside:
                raise UserError(f"The folder {path} holds no CSV, TSV, xlsx or Parquet file.")
        files += sorted(inside, key=lambda file: natural(file.name))
    files = list(dict.fromkeys(files))
    alike = len({file.name for file in files}) < len(files)
    sources = []
    for file in files:
        name = f"{file.parent.name}/{file.name}" if alike else file.name
        with readable(name):
            sources += _unpack(name, partial(file.open, "rb"), file.stat().st_size)
    return sources


@contextmanager
def readable(name: str, *errors: type[Exception]) -> Iterator[None]:
    """Turn a library's complaint about a damaged file into one for the user."""
    try:
        yield
    except (
        zipfile.BadZipFile,
        gzip.BadGzipFile,
        zlib.error,
        EOFError,
        pa.ArrowException,
        *errors,
    ) as error:
        reason = str(error).partition("\n")[0][:200]
        raise UserError(
            f"{name} is damaged or is not a table ({reason}). Export it again."
        ) from error


def _is_table(path: Path) -> bool:
    hidden = path.name.startswith((".", "~$")) or path.stem.lower() in ("readme", "license")
    return path.suffix.lower() in SUFFIXES and not hidden


def _unpack(name: str, opener: Opener, size: int, depth: int = 0) -> list[Source]:
    with opener() as stream:
        magic = stream.read(4)
    kind = {b"PAR1": "parquet", b"\xd0\xcf\x11\xe0": "workbook"}.get(magic, "text")
    if magic.startswith((b"\x1f\x8b", b"PK\x03\x04", b"PK\x05\x06")) and depth > 2:
        raise UserError(f"{name} is an archive inside other archives. Unpack it first.")
    if magic.startswith(b"\x1f\x8b"):
        return _unpack(name, partial(_unzipped, opener, None), size, depth + 1)
    if magic in (b"PK\x03\x04", b"PK\x05\x06"):
        with opener() as stream, zipfile.ZipFile(stream) as archive:
            members = archive.infolist()
        if not {"[Content_Types].xml", "mimetype"} & {member.filename for member in members}:
            return _unpack_members(name, opener, members, depth)
        kind = "workbook"
    if size > LARGEST_FILE[kind]:
        raise UserError(
            f"{name} has {size / 1e9:.1f} GB, and the limit for a {kind} file is "
            f"{LARGEST_FILE[kind] / 1e9:g} GB. Export a shorter span, or hourly totals."
        )
    return [Source(name, kind, opener)]


def _unpack_members(
    name: str, opener: Opener, members: list[zipfile.ZipInfo], depth: int
) -> list[Source]:
    tables = [member for member in members if _is_table(Path(member.filename))]
    if not tables:
        raise UserError(f"{name} holds no CSV, TSV, xlsx or Parquet file.")
    if any(member.flag_bits & 1 for member in tables):
        raise UserError(f"{name} has a password. Unpack it first.")
    sources = []
    for member in sorted(tables, key=lambda member: natural(member.filename)):
        inner = name if len(tables) == 1 else member.filename
        with readable(name, NotImplementedError):
            unzipped = partial(_unzipped, opener, member.filename)
            sources += _unpack(inner, unzipped, member.file_size, depth + 1)
    return sources


@contextmanager
def _unzipped(opener: Opener, member: str | None) -> Iterator[Any]:
    """A member of a zip file, or the content of a gzip file."""
    with opener() as outer:
        if member is None:
            with gzip.GzipFile(fileobj=outer) as inner:
                yield inner
        else:
            with zipfile.ZipFile(outer) as archive, archive.open(member) as inner:
                yield inner
