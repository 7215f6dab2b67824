"""Any table as people save it: CSV, TSV, a workbook or Parquet, loose or in an archive."""

from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from deepshift.errors import UserError
from deepshift.settings import paths_of, unknown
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


@dataclass(frozen=True)
class Sought:
    """What kind of table a command wants, for a file that holds several."""

    shape: Callable[[Table], Table] = lambda table: table
    merit: Callable[[Table], int] = lambda table: 0  # among the highest, the longest is read


@dataclass(frozen=True)
class Typed:
    """A column of numbers comes as floats, and any other as trimmed text. Empty cells are NaN."""

    name: str
    cells: pd.DataFrame  # indexed by the rows' numbers in the file
    notes: list[str]  # on what was left out


ANY_TABLE = Sought()


def open_tables(
    settings: FileSettings,
    frame: pd.DataFrame | None = None,
    sought: Sought = ANY_TABLE,
    besides: Collection[Path] = (),
) -> list[Table]:
    """Each file's main table, and any that continue it; or else `frame`. None is without rows."""
    if frame is not None:
        if frame.empty:
            raise UserError("The table is empty: it has no rows of data.")
        return [sought.shape(frame_table(frame))]
    sources, unused = find_sources(paths_of(settings.path), besides)
    tables = []
    for source in sources:
        found = [table for table in _tables_in(source, settings) if not table.head.empty]
        tables += _chosen(found, sought) if found else []
        unused += [] if found else [f"{source.name}, which has no rows"]
    if not tables:
        raise UserError(f"{sources[0].name} is empty: it has no rows of data. Export it again.")
    return [tables[0].without(*unused), *tables[1:]]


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
        sheets = _worksheets(source, settings.sheet)
        return [
            _table_of(f"{source.name} [{sheet}]" if len(sheets) > 1 else source.name, rows, section)
            for sheet, rows in sheets.items()
            for section in find_sections(rows)
        ]
    file = DelimitedFile(source, settings.encoding)
    tables = [_table_of(source.name, file.rows, section) for section in file.sections]
    if not (file.whole and file.sections[-1].titles):  # Arrow reads the last on to the file's end
        tables[-1] = replace(tables[-1], head=file.head, read=file.read)
    return [replace(table, separator=file.separator) for table in tables]


def _table_of(name: str, rows: Rows, section: Section) -> Table:
    return replace(in_memory(name, section.cells(rows)), title=section.title, groups=section.groups)


def _worksheets(source: Source, wanted: str | None) -> dict[str, Rows]:
    from python_calamine import CalamineError, CalamineWorkbook

    with readable(source.name, CalamineError), source.open() as stream:
        book = CalamineWorkbook.from_filelike(stream)
        names = [
            name for name in book.sheet_names if (wanted or name).casefold() == name.casefold()
        ]
        if not names:
            raise unknown(f"sheet in {source.name} named", str(wanted), book.sheet_names)
        sheets = {name: book.get_sheet_by_name(name, load_merged_cells=False) for name in names}
    return {name: sheet.to_python(skip_empty_area=False) for name, sheet in sheets.items()}


def _chosen(tables: list[Table], sought: Sought) -> list[Table]:
    """Of one file's tables, the main one and those that continue it, such as one a month."""
    shaped = []
    for table in tables:
        with within(table.name):
            shaped.append(sought.shape(table))
    if len(shaped) == 1:
        return shaped
    merits = [sought.merit(table) for table in shaped]
    fit = [table for table, merit in zip(shaped, merits, strict=True) if merit == max(merits)]
    main = max(fit, key=lambda table: table.length)
    taken = [table for table in fit if table is main or _continues(table, main)]
    places = Counter(table.name for table in shaped)
    others = [
        f"the table from row {t.head.index[0]} of {t.name}" if places[t.name] > 1 else t.name
        for t in shaped
        if all(t is not kept for kept in taken)
    ]
    return [taken[0].without(*others), *taken[1:]]


def _continues(table: Table, main: Table) -> bool:
    """Whether it has nearly the same columns, or else most of them and other dates."""
    own, theirs = headed(table.names), headed(main.names)
    shared = sum(match_column(name, theirs) is not None for name in own)
    if shared >= 0.75 * (len(own) + len(theirs) - shared):
        return True
    if 2 * shared <= min(len(own), len(theirs)):
        return False
    one, other = _days(table), _days(main)
    return bool(one.size and other.size and (one.min() > other.max() or one.max() < other.min()))


def _days(table: Table) -> np.ndarray:
    if (name := date_column(table)) is None:
        return np.zeros(0, "datetime64[D]")
    written = in_any_order(table.read([name])[name], None).written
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
