"""Any table as people save it: CSV, TSV, a workbook or Parquet, loose or in an archive."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from deepshift.errors import UserError
from deepshift.settings import as_list, paths_of, unknown
from deepshift.tables.cells import is_blank, matching, within
from deepshift.tables.delimited import DelimitedFile
from deepshift.tables.header import headed
from deepshift.tables.names import TOTAL, match_column
from deepshift.tables.parquet import parquet_table
from deepshift.tables.reshape import date_column
from deepshift.tables.sections import Rows, Section, find_sections
from deepshift.tables.settings import FileSettings
from deepshift.tables.sources import Source, find_sources, readable
from deepshift.tables.table import Table, frame_table, in_memory
from deepshift.tables.timestamps import in_any_order
from deepshift.tables.typed import typed_column

_NUMBERED = r" table \d+$"  # one of several on a sheet


@dataclass(frozen=True)
class Typed:
    """A column of numbers comes as floats, and any other as trimmed text. Empty cells are NaN."""

    name: str
    cells: pd.DataFrame  # indexed by the rows' numbers in the file
    notes: list[str]  # on what was left out


def open_files(
    settings: FileSettings, frame: pd.DataFrame | None = None, besides: Collection[Path] = ()
) -> list[list[Table]]:
    """For each file, or for `frame`, its tables that have rows. The first notes what has none."""
    if frame is not None:
        if frame.empty:
            raise UserError("The table is empty: it has no rows of data.")
        return [[frame_table(frame)]]
    sources, unused = find_sources(paths_of(settings.path), besides)
    files = []
    for source in sources:
        if tables := [table for table in _tables_in(source, settings) if not table.head.empty]:
            files.append(tables)
        else:
            unused.append(f"{source.name}, which has no rows")
    if not files:
        raise UserError(f"{sources[0].name} is empty: it has no rows of data. Export it again.")
    files[0] = [table.without(*unused) for table in files[0]]
    return files


def open_tables(settings: FileSettings, frame: pd.DataFrame | None = None) -> list[Table]:
    """Each file's longest table, and any that continue it; or else `frame`."""
    found = []
    for tables in open_files(settings, frame):
        named = on_sheets(tables, settings.sheet)
        main = max(named, key=lambda table: table.length)
        found += taken_from(tables, [t for t in named if t is main or continues(t, main)])
    return found


def on_sheets(tables: list[Table], sheet: str | list[str] | None) -> list[Table]:
    """Those of one file's tables that the `sheet` setting names. A CSV's only table is any."""
    if sheet is None or not tables[0].part:
        return tables
    spellings = {t: {t.part.casefold(), re.sub(_NUMBERED, "", t.part).casefold()} for t in tables}
    wanted = {str(name).casefold() for name in [sheet, *as_list(sheet)]}
    if found := [table for table in tables if spellings[table] & wanted]:
        return found
    if tables[0].separator:
        return tables
    file = tables[0].name.partition(" [")[0]
    raise unknown(f"sheet in {file} named", str(sheet), [table.part for table in tables])


def taken_from(tables: list[Table], taken: list[Table]) -> list[Table]:
    """`taken`, with a note of the file's other `tables`."""
    places = Counter(table.name for table in tables)
    others = tuple(
        f"the table from row {t.head.index[0]} of {t.name}" if places[t.name] > 1 else t.name
        for t in tables
        if t not in taken
    )
    return [taken[0].once(others, lambda: taken[0].without(*others)), *taken[1:]]


def continues(table: Table, main: Table) -> bool:
    """Whether it has nearly the same columns, or else most of them and other dates."""
    own, theirs = headed(table.names), headed(main.names)
    shared = sum(match_column(name, theirs) is not None for name in own)
    if shared >= 0.75 * (len(own) + len(theirs) - shared):
        return True
    return 2 * shared > min(len(own), len(theirs)) and are_apart(table, main)


def read_typed(settings: FileSettings, frame: pd.DataFrame | None = None) -> Typed:
    """The files, or `frame`, as one table without its titles, empty rows, headers and totals."""
    tables = open_tables(settings, frame)
    frames: list[pd.DataFrame] = []
    for position, table in enumerate(tables):
        with within(table.name):
            cells, last = _data_rows(table.read(table.names))
            if cells.empty:
                raise UserError("the table has a header but no rows.")
            hint = table.decimal if frame is None else "."
            known = [name for earlier in frames for name in earlier]
            frames.append(
                pd.DataFrame(
                    {
                        match_column(name, known) or name: typed_column(
                            cells[name], settings.decimal, hint
                        )
                        for name in cells
                    }
                )
            )
        rows = (f"row {row} of {table.name}, a total or footnote" for row in last)
        tables[position] = table.without(*rows)
    joined = pd.concat(frames, ignore_index=len(frames) > 1)
    return Typed(", ".join(table.name for table in tables), joined, unused_notes(tables))


def unused_notes(tables: list[Table]) -> list[str]:
    unused = list(dict.fromkeys(part for table in tables for part in table.unused))
    more = f"; and {len(unused) - 20:,} more" if len(unused) > 20 else ""
    return [f"Not read: {'; '.join(unused[:20])}{more}."] if unused else []


def _tables_in(source: Source, settings: FileSettings) -> list[Table]:
    if source.kind == "parquet":
        return [parquet_table(source)]
    if source.kind == "workbook":
        sheets = _worksheets(source)
        return [
            table
            for sheet, rows in sheets.items()
            for table in _tables_of(
                f"{source.name} [{sheet}]" if len(sheets) > 1 else source.name,
                sheet,
                rows,
                find_sections(rows),
            )
        ]
    file = DelimitedFile(source, settings.encoding)
    tables = _tables_of(source.name, "", file.rows, file.sections)
    if not (file.whole and file.sections[-1].titles):  # Arrow reads the last on to the file's end
        tables[-1] = replace(tables[-1], head=file.head, read=file.read)
    return [replace(table, separator=file.separator) for table in tables]


def _tables_of(name: str, sheet: str, rows: Rows, sections: list[Section]) -> list[Table]:
    return [
        replace(
            in_memory(name, section.cells(rows)),
            title=section.title,
            groups=section.groups,
            part=f"{sheet} table {number}".strip() if len(sections) > 1 else sheet,
        )
        for number, section in enumerate(sections, 1)
    ]


def _worksheets(source: Source) -> dict[str, Rows]:
    from python_calamine import CalamineError, CalamineWorkbook

    with readable(source.name, CalamineError), source.open() as stream:
        book = CalamineWorkbook.from_filelike(stream)
        sheets = {n: book.get_sheet_by_name(n, load_merged_cells=False) for n in book.sheet_names}
    return {name: sheet.to_python(skip_empty_area=False) for name, sheet in sheets.items()}


def are_apart(table: Table, other: Table) -> bool:
    """Whether one's dates all come before the other's."""
    own, theirs = _days(table), _days(other)
    return bool(own.size and theirs.size and (own.min() > theirs.max() or own.max() < theirs.min()))


def _days(table: Table) -> np.ndarray:
    if (name := date_column(table)) is None:
        return np.zeros(0, "datetime64[D]")
    written = in_any_order(table[name], None).written
    return written[~np.isnat(written)].astype("datetime64[D]")


def _data_rows(cells: pd.DataFrame) -> tuple[pd.DataFrame, list[int]]:
    """The rows of data, and the numbers of the total and footnotes below them."""
    filled = np.column_stack([~is_blank(cells[name]) for name in cells])
    unnamed = ~cells.columns.isin(headed(cells)) & ~filled.any(axis=0)
    cells, filled = cells.loc[:, ~unnamed], filled[:, ~unnamed]
    texts = [cells[name] for name in cells if cells[name].dtype.kind == "O"]
    keep = filled.any(axis=1)
    if len(texts) == cells.shape[1]:
        keep &= ~np.all([column.isin([column.name]) for column in texts], axis=0)
    rows = every = np.flatnonzero(keep)
    # Below a wide table, a row with one lone cell is a footnote.
    while len(rows) > 1 and filled.shape[1] > 2 and filled[rows[-1]].sum() == 1:
        rows = rows[:-1]
    totals = [matching(column, TOTAL)[rows] for column in texts]
    if any(marks.sum() == 1 and marks[-1] for marks in totals):
        rows = rows[:-1]
    return cells.iloc[rows], list(cells.index[every[len(rows) :]])
