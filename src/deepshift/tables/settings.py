"""The settings that every command needs to open a file."""

from dataclasses import dataclass


@dataclass
class FileSettings:
    """Which files to read, and how. What is left out is worked out from the file.

    Args:
        path: CSV, TSV, xlsx or Parquet, also zipped; several files or a folder.
        decimal: The decimal mark, `.` or `,`, where the column does not settle it.
        sheet: The worksheet to read, or several.
        encoding: The text encoding, such as cp1251, if names come out garbled.
    """

    path: str | list[str] | None = None
    decimal: str | None = None
    sheet: str | list[str] | None = None
    encoding: str | None = None
