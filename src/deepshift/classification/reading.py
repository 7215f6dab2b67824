"""The table that `classify` works on, from a file or a DataFrame."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Any

import pandas as pd

from deepshift.data.given import Source
from deepshift.errors import UserError
from deepshift.settings import checked, paths_of
from deepshift.tables.reader import Typed, read_typed
from deepshift.tables.settings import FileSettings


def read(
    source: Source, data: FileSettings | Mapping[str, Any] | None
) -> tuple[Typed, FileSettings]:
    """The table, and the settings that read it again."""
    given = asdict(data) if isinstance(data, FileSettings) else dict(data or {})
    path = given.pop("path", None)
    settings = FileSettings(**checked(FileSettings, given, "data"))
    if isinstance(source, pd.DataFrame):
        return read_typed(settings, source), settings
    if not (paths := [str(path) for path in paths_of(source or path)]):
        raise UserError("Name the table: deepshift classify FILE --target COLUMN.")
    settings = replace(settings, path=paths[0] if len(paths) == 1 else paths)
    return read_typed(settings), settings
