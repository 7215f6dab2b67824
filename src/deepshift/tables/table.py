"""Any table as people save it: CSV, TSV, a workbook or Parquet, loose or in an archive."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from deepshift.errors import UserError
from deepshift.settings import paths_of, unknown
from deepshift.tables.cells import distinct, is_blank, matching, within
from deepshift.tables.delimited import HEAD_ROWS, DelimitedFile
from deepshift.tables.header import find_header, unique_names
from deepshift.tables.names import TOTAL, find_column
from deepshift.tables.numbers import decimal_mark, numeric_share, parse_numbers
from deepshift.tables.sources import Source, find_sources, readable

MOST_ROWS = 100_000_000


@dataclass(frozen=True)
class Table:
    """A table whose first rows are at hand, and whose columns are read in full on demand."""

    name: str
    head: pd.DataFrame  # the index holds the row numbers that the user sees
    read: Callable[[list[str]], pd.DataFrame]
    separator: str | None = None

    @property
    def names(self) -> list[str]:
        return list(self.head.columns)

    @cached_property
    def decimal(self) -> str | None:
        """The decimal mark that the table as a whole suggests."""
        marks = {decimal_mark(self.head[name].head(200)) for name in self.names} - {None}
        return marks.pop() if len(marks) == 1 else "." if self.separator == "," else None


def read_table(
    path: Any, decimal: str | None = None, sheet: str | None = None, encoding: str | None = None
) -> pd.DataFrame:
    """One file, several or a folder as a tidy DataFrame, indexed by the rows' numbers in the file.

    A column of numbers, in any spelling, comes as floats. Any other is trimmed text, as are codes
    such as 007. Empty cells are NaN. Titles, empty rows, repeated headers and totals are gone.
    """
    tables = open_tables(find_sources(paths_of(path)), sheet, encoding)
    frames: list[pd.DataFrame] = []
    for table in tables:
        with within(table.name):
            cells = _data_rows(table.read(table.names))
            if cells.empty:
                raise UserError("the table has a header but no rows.")
            frame = pd.DataFrame(
                {name: typed_column(cells[name], decimal, table.decimal) for name in cells}
            )
            if frames:
                same = [find_column(name, list(frame)) for name in frames[0]]
                frame = frame[same].set_axis(frames[0].columns, axis="columns")
            frames.append(frame)
    return pd.concat(frames, ignore_index=len(frames) > 1)


def open_tables(
    sources: list[Source], sheet: str | None = None, encoding: str | None = None
) -> list[Table]:
    """The tables in the files. One without rows is passed over, as long as another has some."""
    tables = []
    for source in sources:
        if source.kind == "workbook":
            tables += _worksheets(source, sheet)
        elif source.kind == "parquet":
            tables.append(_parquet(source))
        else:
            file = DelimitedFile(source, encoding)
            tables.append(Table(source.name, file.head, file.read, file.separator))
    filled = [table for table in tables if not table.head.empty]
    if not filled:
        raise UserError(f"{sources[0].name} is empty: it has no rows of data. Export it again.")
    return filled


def frame_table(frame: pd.DataFrame, name: str = "the table") -> Table:
    """A DataFrame as a table. An index that has a name or holds dates counts as a column."""
    if any(frame.index.names) or isinstance(frame.index, pd.DatetimeIndex | pd.PeriodIndex):
        named = [level or "date" for level in frame.index.names]
        frame = frame.rename_axis(named).reset_index(drop=any(level in frame for level in named))
    frame = frame.set_axis(unique_names(list(frame.columns)), axis="columns")
    head = frame.head(100).loc[:, (frame.dtypes == "object").to_numpy()]
    frame = frame.drop(columns=[n for n in head if not all(map(pd.api.types.is_hashable, head[n]))])
    if not (frame.index.is_unique and frame.index.dtype.kind == "i"):
        frame = frame.reset_index(drop=True)
    return Table(name, frame.head(HEAD_ROWS), lambda names: frame[names])


def _worksheets(source: Source, wanted: str | None) -> list[Table]:
    """The longest sheet, and any other with the same columns, such as one a month."""
    from python_calamine import CalamineError, CalamineWorkbook

    with readable(source.name, CalamineError), source.open() as stream:
        book = CalamineWorkbook.from_filelike(stream)
        names = [
            name for name in book.sheet_names if (wanted or name).casefold() == name.casefold()
        ]
        if not names:
            raise unknown(f"sheet in {source.name} named", str(wanted), book.sheet_names)
        grids = {name: book.get_sheet_by_name(name, load_merged_cells=False) for name in names}
    sheets = {}
    for name, grid in grids.items():
        rows = grid.to_python(skip_empty_area=False)
        above, header = find_header(rows)
        sheets[name] = pd.DataFrame(
            rows[above:], range(above + 1, len(rows) + 1), header or None, dtype=object
        )
    longest = max(sheets.values(), key=len)
    alike = {name: sheet for name, sheet in sheets.items() if sheet.columns.equals(longest.columns)}
    return [
        frame_table(sheet, source.name if len(sheets) == 1 else f"{source.name} [{name}]")
        for name, sheet in alike.items()
    ]


def _parquet(source: Source) -> Table:
    from pyarrow.parquet import ParquetFile

    def frame(table: pa.Table, names: list[str]) -> pd.DataFrame:
        plain = [c.cast(pa.float64()) if pa.types.is_decimal(c.type) else c for c in table.columns]
        cells = pa.table(plain, names).to_pandas(date_as_object=False)
        return cells.set_axis(pd.RangeIndex(1, len(cells) + 1))

    def read(names: list[str]) -> pd.DataFrame:
        wanted = [stored[name] for name in names]
        with readable(source.name, OSError), source.open() as stream:
            return frame(ParquetFile(stream, read_dictionary=wanted).read(wanted), names)

    with readable(source.name, OSError), source.open() as stream:
        file = ParquetFile(stream)
        if file.metadata.num_rows > MOST_ROWS:
            raise UserError(f"{source.name} has over {MOST_ROWS:,} rows. Export hourly totals.")
        flat = [field.name for field in file.schema_arrow if not pa.types.is_nested(field.type)]
        stored = dict(zip(unique_names(flat), flat, strict=True))
        first = next(file.iter_batches(HEAD_ROWS, columns=flat), None)
    head = frame(first, list(stored)) if first else pd.DataFrame()
    return Table(source.name, head, read)


def _data_rows(cells: pd.DataFrame) -> pd.DataFrame:
    filled = np.column_stack([~is_blank(cells[name]) for name in cells])
    unnamed = cells.columns.str.fullmatch(r"column \d+") & ~filled.any(axis=0)
    cells, filled = cells.loc[:, ~unnamed], filled[:, ~unnamed]
    texts = [cells[name] for name in cells if cells[name].dtype.kind == "O"]
    keep = filled.any(axis=1)
    if len(texts) == cells.shape[1]:
        keep &= ~np.all([column.isin([column.name]) for column in texts], axis=0)
    rows = np.flatnonzero(keep)
    # Below a wide table, a row with one lone cell is a footnote.
    while len(rows) > 1 and filled.shape[1] > 2 and filled[rows[-1]].sum() == 1:
        rows = rows[:-1]
    totals = [matching(column, TOTAL)[rows] for column in texts]
    if any(marks.sum() == 1 and marks[-1] for marks in totals):
        rows = rows[:-1]
    return cells.iloc[rows]


def typed_column(column: pd.Series, decimal: str | None, hint: str | None) -> pd.Series:
    """Floats if every filled cell is a number, else trimmed text."""
    if column.dtype.kind != "O":
        return column
    column = column.astype("category").cat.remove_unused_categories()
    if (
        numeric_share(column) == 1
        and not matching(column, r"0\d+|\d{15,}|\d(\.\d+)?e\+(1[5-9]|[2-9]\d)").any()
    ):
        return pd.Series(parse_numbers(column, decimal, hint), column.index)
    codes, text = distinct(column)
    cells = pd.Series(text.to_numpy(zero_copy_only=False)[codes], column.index)
    return cells.mask(is_blank(column) & ~matching(column, "none"))  # None may be a real category
