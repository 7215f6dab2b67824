"""The table that `classify` works on, from a file or a DataFrame."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from deepshift.errors import UserError
from deepshift.settings import checked, paths_of
from deepshift.tables.reader import read_typed
from deepshift.tables.settings import FileSettings
from deepshift.tables.table import frame_table
from deepshift.tables.typed import typed_column


@dataclass
class TableSettings:
    """Which table to read, and how.

    Args:
        path: CSV, TSV, xlsx or Parquet, also zipped; several files or a folder.
        decimal: The decimal mark, `.` or `,`, where the column does not settle it.
        sheet: The worksheet to read, if not the longest.
        encoding: The text encoding, such as cp1251, if names come out garbled.
    """

    path: str | list[str] | None = None
    decimal: str | None = None
    sheet: str | None = None
    encoding: str | None = None


def read(
    source: str | Path | pd.DataFrame | None, data: TableSettings | Mapping[str, Any] | None
) -> tuple[pd.DataFrame, str, TableSettings]:
    """The table, its name for messages, and the settings that read it again."""
    given = asdict(data) if isinstance(data, TableSettings) else dict(data or {})
    path = given.pop("path", None)
    settings = TableSettings(**checked(TableSettings, given, "data"))
    if isinstance(source, pd.DataFrame):
        return tidy(source, settings.decimal), "the table", settings
    if not (paths := paths_of(source or path)):
        raise UserError("Name the table: deepshift classify FILE --target COLUMN.")
    settings = replace(settings, path=str(paths[0]) if len(paths) == 1 else list(map(str, paths)))
    name = ", ".join(path.name for path in paths)
    table = read_typed(FileSettings(**asdict(settings))).cells
    return table, name, settings


def tidy(frame: pd.DataFrame, decimal: str | None = None) -> pd.DataFrame:
    """A DataFrame as `read_table` would give it."""
    if frame.empty:
        raise UserError("The table has no rows.")
    table = frame_table(frame)
    cells = table.read(table.names)
    return pd.DataFrame({name: typed_column(cells[name], decimal, ".") for name in cells})
