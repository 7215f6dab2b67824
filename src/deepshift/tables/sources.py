"""From paths to the files behind them: folders and archives are opened up."""

import gzip
import re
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
_DATABASE = re.compile(rb"SQLite format|.{8}DUCK|.{4}Standard (Jet|ACE) DB|PGDMP", re.DOTALL)
_OLD_EXCEL = re.compile(rb"\x09[\x00\x02\x04][\x04\x06]\x00")
_PART = r"part[-._]|data_\d|[0-9a-f]{32}-\d"  # as Spark, DuckDB and Arrow name them
_DATABASES = {".db", ".sqlite", ".sqlite3", ".duckdb", ".mdb", ".accdb", ".dbf", ".fdb", ".sql"}


@dataclass(frozen=True)
class Source:
    """The bytes of one file."""

    name: str
    kind: str  # text, parquet or workbook
    open: Opener
    parts: tuple[Path, ...] = ()  # the files, if it is a folder of Parquet that makes one table


def find_sources(
    paths: list[Path], besides: Collection[Path] = ()
) -> tuple[list[Source], list[str]]:
    """Every file in `paths`, and the names of what else their folders and archives hold.

    A folder gives its tables by name, less those in `besides`.
    """
    files, sources, unused = [], [], []
    for path in map(existing, paths):
        if not path.is_dir():
            files.append(path)
        elif parts := _parquet_parts(path):
            sources.append(Source(path.name, "parquet", partial(parts[0].open, "rb"), parts))
        else:
            inside = [p for p in path.iterdir() if p not in besides and not _is_hidden(p)]
            inside.sort(key=lambda file: natural(file.name))
            tables = [p for p in inside if p.is_file() and _is_table(p)]
            _require_tables(f"The folder {path}", tables, inside)
            files += tables
            unused += [f"{path.name}/{p.name}" for p in inside if p not in tables]
    files = list(dict.fromkeys(files))
    alike = len({file.name for file in files}) < len(files)
    for file in files:
        name = f"{file.parent.name}/{file.name}" if alike else file.name
        with readable(name):
            sources += _unpack(name, partial(file.open, "rb"), file.stat().st_size, unused)
    return sources, unused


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


def _parquet_parts(folder: Path) -> tuple[Path, ...]:
    """The folder's Parquet files, if they are the parts of one table and not separate exports."""
    tables = [path for path in folder.iterdir() if path.is_file() and _is_table(path)]
    whole = folder.suffix == ".parquet"
    if not all(p.suffix == ".parquet" and (whole or re.match(_PART, p.name)) for p in tables):
        return ()
    parts = [path for path in folder.rglob("*.parquet") if path.is_file()]
    # Spark keeps unfinished parts in _temporary.
    parts = [p for p in parts if not any(n[0] in "._" for n in p.relative_to(folder).parts)]
    return tuple(sorted(parts, key=lambda part: natural(str(part))))


def _is_hidden(path: Path) -> bool:
    return path.name.startswith((".", "~$"))


def _is_table(path: Path) -> bool:
    about = path.stem.lower() in ("readme", "license")
    return path.suffix.lower() in SUFFIXES and not (about or _is_hidden(path))


def _require_tables(holder: str, tables: Collection[Any], every: list[Path]) -> None:
    if not tables:
        for path in every:
            _refuse_database(path.name)
        raise UserError(f"{holder} holds no CSV, TSV, xlsx or Parquet file.")


def _refuse_database(name: str, start: bytes = b"") -> None:
    if _DATABASE.match(start) or Path(name).suffix.lower() in _DATABASES:
        raise UserError(
            f"{name} is a database, and databases are not supported. Export its table of sales "
            "as CSV or Parquet."
        )


def _unpack(
    name: str, opener: Opener, size: int, unused: list[str], depth: int = 0
) -> list[Source]:
    with opener() as stream:
        start = stream.read(32)
    _refuse_database(name, start)
    magic = start[:4]
    if _OLD_EXCEL.match(start):
        raise UserError(
            f"{name} is in the format of Excel 2 to 4, which is too old to read. Open it in a "
            "spreadsheet, and save it as xlsx or CSV."
        )
    kind = {b"PAR1": "parquet", b"\xd0\xcf\x11\xe0": "workbook"}.get(magic, "text")
    if magic.startswith((b"\x1f\x8b", b"PK\x03\x04", b"PK\x05\x06")) and depth > 2:
        raise UserError(f"{name} is an archive inside other archives. Unpack it first.")
    if magic.startswith(b"\x1f\x8b"):
        return _unpack(name, partial(_unzipped, opener, None), size, unused, depth + 1)
    if magic in (b"PK\x03\x04", b"PK\x05\x06"):
        with opener() as stream, zipfile.ZipFile(stream) as archive:
            members = archive.infolist()
        if not {"[Content_Types].xml", "mimetype"} & {member.filename for member in members}:
            return _unpack_members(name, opener, members, unused, depth)
        kind = "workbook"
    if size > LARGEST_FILE[kind]:
        raise UserError(
            f"{name} has {size / 1e9:.1f} GB, and the limit for a {kind} file is "
            f"{LARGEST_FILE[kind] / 1e9:g} GB. Export a shorter span, or hourly totals."
        )
    return [Source(name, kind, opener)]


def _unpack_members(
    name: str, opener: Opener, members: list[zipfile.ZipInfo], unused: list[str], depth: int
) -> list[Source]:
    tables = [member for member in members if _is_table(Path(member.filename))]
    others = [Path(m.filename) for m in members if not m.is_dir() and m not in tables]
    _require_tables(name, tables, others)
    unused += [f"{path} in {name}" for path in others if not _is_hidden(path)]
    if any(member.flag_bits & 1 for member in tables):
        raise UserError(f"{name} has a password. Unpack it first.")
    sources = []
    for member in sorted(tables, key=lambda member: natural(member.filename)):
        inner = name if len(tables) == 1 else member.filename
        with readable(name, NotImplementedError):
            unzipped = partial(_unzipped, opener, member.filename)
            sources += _unpack(inner, unzipped, member.file_size, unused, depth + 1)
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
