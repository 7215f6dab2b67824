"""CSV and its kin. The first rows show the dialect; Arrow then reads only the columns wanted."""

import csv
import io
import re
from collections import Counter
from dataclasses import replace
from functools import cached_property, partial
from itertools import islice

import numpy as np
import pandas as pd
import pyarrow as pa
from charset_normalizer import from_bytes
from pyarrow import csv as arrow_csv

from deepshift.errors import UserError
from deepshift.tables.dates import DATE_LIKE
from deepshift.tables.header import find_header, unique_names
from deepshift.tables.sections import find_sections
from deepshift.tables.sources import Source, readable
from deepshift.tables.table import HEAD_ROWS

_HEAD_BYTES = 16 << 20
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "cp932"]
_MOST_CODES = 100_000
_TEXT = pa.large_string()


class DelimitedFile:
    """A text file of rows. Rows are numbered as a spreadsheet would show them."""

    def __init__(self, source: Source, encoding: str | None) -> None:
        self.source = source
        with readable(source.name), source.open() as stream:
            raw = stream.read(_HEAD_BYTES)
        self.large = len(raw) == _HEAD_BYTES
        self.open = source.open if self.large else partial(io.BytesIO, raw)
        if self.large:  # stop at a line's end, not in the middle of a character
            end = max(raw.rfind(b"\n"), raw.rfind(b"\r"))
            raw = raw[: end - end % 2 if b"\0" in raw[:4] else end]
        matches = from_bytes(raw, cp_isolation=[encoding] if encoding else _ENCODINGS, threshold=1)
        match = min(matches, key=lambda match: match.encoding != "utf_8", default=None)
        if match is None:
            raise UserError(
                f"{source.name} is not text in a usual encoding. Save it as CSV UTF-8, or name "
                "its encoding with --data.encoding."
            )
        self.encoding = "utf8" if match.encoding in ("ascii", "utf_8") else match.encoding
        text = str(match)
        lines = list(islice(io.StringIO(text[: 4 << 20], newline=""), 4 * HEAD_ROWS))
        with readable(source.name, csv.Error):
            self.separator = max("\t;|,", key=lambda mark: _tidiness(lines[:200], mark))
            reader = _reader(lines, self.separator)
            numbered = [(row, reader.line_num) for row in islice(reader, HEAD_ROWS)]
        self.rows = [row for row, _ in numbered]
        self.whole = len(self.rows) < HEAD_ROWS and sum(map(len, lines)) == len(text)
        self.sections = find_sections(self.rows)
        # The last table may go on past these rows.
        self.above, self.names = self.sections[-1].first, self.sections[-1].names
        self.lines_above = numbered[self.above - 1][1] if self.above else 0
        rows, self.width = self.rows[self.above :], len(self.names)
        usual = Counter(map(len, rows)).most_common(1)
        if usual and not any(any(row[self.width :]) for row in rows):
            self.width = max(self.width, usual[0][0])  # every row ends with a separator
        for section in self.sections:
            for n in range(section.first, section.end):
                self.rows[n] = self._fitted(self.rows[n], n + 1, len(section.names))

    @cached_property
    def head(self) -> pd.DataFrame:
        """Of the last table."""
        return replace(self.sections[-1], titles=()).cells(self.rows)

    def read(self, names: list[str]) -> pd.DataFrame:
        table, ragged = self._parse(names, threads=self.large)
        if ragged and self.large:  # Arrow numbers such rows only on one thread
            del table
            table, ragged = self._parse(names, threads=False)
        if ragged:
            table = self._with_ragged(table, ragged)
        table = pa.table(list(map(_uncoded_if_varied, table.columns)), table.column_names)
        cells = table.to_pandas(types_mapper={_TEXT: pd.StringDtype("pyarrow")}.get)
        del table
        pa.default_memory_pool().release_unused()
        return cells.set_axis(pd.RangeIndex(self.above + 1, self.above + 1 + len(cells)))

    def _parse(self, names: list[str], threads: bool) -> tuple[pa.Table, dict[int, str]]:
        """The rows that have the header's width, and the text of the others by their position."""
        ragged: dict[int, str] = {}

        def set_aside(row: arrow_csv.InvalidRow) -> str:
            ragged[(row.number or 0) - self.lines_above - 1] = row.text
            return "skip"

        # A column of few distinct cells is held as codes, which takes a fraction of the memory.
        coded = pa.dictionary(pa.int32(), pa.string())
        short = len(self.head) < 0.5 * HEAD_ROWS
        few = [short or self.head[name].nunique() < 0.5 * HEAD_ROWS for name in names]
        types = {name: coded if own else _TEXT for name, own in zip(names, few, strict=True)}
        every = unique_names(self.names + [""] * (self.width - len(self.names)))
        with readable(self.source.name, UnicodeError), self.open() as stream:
            table = arrow_csv.read_csv(
                stream,
                arrow_csv.ReadOptions(
                    column_names=every,
                    skip_rows=self.lines_above,
                    encoding=self.encoding,
                    block_size=4 << 20,
                    use_threads=threads,
                ),
                arrow_csv.ParseOptions(
                    delimiter=self.separator,
                    newlines_in_values=True,
                    ignore_empty_lines=False,
                    invalid_row_handler=set_aside,
                ),
                arrow_csv.ConvertOptions(include_columns=names, column_types=types),
            )
        return table, ragged

    def _with_ragged(self, table: pa.Table, ragged: dict[int, str]) -> pa.Table:
        """Put the rows that have too few or too many cells back in their places."""
        rows = []
        for position, text in ragged.items():
            number = self.above + 1 + position
            if text.count('"') % 2 and re.search(r"[\r\n]", text.strip()):
                raise UserError(
                    f"{self.source.name}, row {number}: a quote is never closed. Remove it."
                )
            with readable(self.source.name, csv.Error):
                row: list[str] = next(_reader([text], self.separator), [])
            rows.append(self._fitted(row, number, len(self.names)))
        columns = dict(zip(self.names, zip(*rows, strict=True), strict=True))
        extra = pa.table({name: columns[name] for name in table.column_names}, table.schema)
        table = pa.concat_tables([table, extra])
        if min(ragged) == len(table) - len(ragged):  # they were the last rows anyway
            return table
        is_ragged = np.zeros(len(table), bool)
        is_ragged[list(ragged)] = True
        return table.take(np.argsort(np.argsort(is_ragged, kind="stable"), kind="stable"))

    def _fitted(self, row: list[str], number: int, width: int) -> list[str]:
        if len(row) == width:
            return row
        if "".join(row[width:]).strip() and any(re.fullmatch(DATE_LIKE, cell) for cell in row):
            raise UserError(
                f"{self.source.name}, row {number}: it has {len(row)} cells and the header has "
                f"{width}. Put quotes around any cell that contains {self.separator!r}."
            )
        return (row + [""] * width)[:width]


def _uncoded_if_varied(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Ticket numbers repeat in the first rows, but one set of codes for them all would be slow."""
    coded = pa.types.is_dictionary(column.type)
    entries = sum(len(chunk.dictionary) for chunk in column.chunks) if coded else 0
    return column.cast(_TEXT) if entries > max(_MOST_CODES, len(column) / 20) else column


def _reader(lines: list[str], separator: str):  # type: ignore[no-untyped-def]
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _tidiness(lines: list[str], separator: str) -> tuple[float, int]:
    """The share of rows that `separator` cuts into equally many cells, then the names it finds."""
    rows = [row for row in _reader(lines, separator) if any(row)]
    widths = Counter(len(row) for row in rows if len(row) > 1)
    if not widths:
        return 0, 0
    above, names = find_header(rows)
    return round(max(widths.values()) / len(rows), 1), len(names) if above else 0
