"""The tables that one sheet or text file holds, one below the other."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from deepshift.tables.cells import NO_VALUE
from deepshift.tables.dates import could_be_date, day_columns
from deepshift.tables.header import SEARCHED, find_header, headed, is_word, unique_names
from deepshift.tables.names import free_name

Rows = Sequence[Sequence[Any]]
TITLE = "section"  # the column for the titles of tables that have the same header
_PREAMBLE = 12  # rows of export details, such as "Location, Harbour", that are no table
_LOOKED_AT = 30  # rows that show what a table's columns hold


@dataclass(frozen=True)
class Section:
    title: tuple[str, ...]
    names: list[str]
    first: int  # the position of its first row of data
    end: int
    groups: tuple[str, ...] = ()  # the cells above the header, which may name groups of columns
    titles: tuple[tuple[int, str], ...] = ()  # where each part starts, if it has titled parts

    def cells(self, rows: Rows) -> pd.DataFrame:
        """Indexed by the rows' numbers, which start at 1."""
        cells = pd.DataFrame(rows[self.first : self.end], dtype=object)
        cells = cells.reindex(columns=range(len(self.names))).set_axis(self.names, axis="columns")
        cells.index += self.first + 1
        if len({title for _, title in self.titles}) > 1:
            starts = pd.Series({first + 1: title for first, title in self.titles})
            name = free_name(self.names, TITLE)
            cells[name] = starts.reindex(cells.index, method="ffill").astype(object)
        return cells


def find_sections(rows: Rows) -> list[Section]:
    """A table starts at a header that follows an empty row or a title, and does not fit above."""
    headers: list[int] = []
    start, apart = 0, True
    for index, row in enumerate(rows):
        filled = len(row) - row.count("")
        if apart and filled > 1 and _starts_table(rows, start, index):
            headers.append(index)
            start = index + 1
        apart = filled < 2
    tops = [_title_top(rows, header) for header in headers]
    sections = []
    if not headers or not _is_preamble(rows[: tops[0]]):
        end = tops[0] if headers else len(rows)
        first, names = find_header(rows[: min(end, 4 * SEARCHED)])
        sections.append(Section(_lines(rows[: max(0, first - 1)]), names, first, end))
    else:
        tops[0] = 0
    for top, header, end in zip(tops, headers, [*tops[1:], len(rows)], strict=False):
        sections.append(
            Section(_lines(rows[top:header]), unique_names(rows[header]), header + 1, end)
        )
    above = [tuple(_texts(rows[s.first - 2])) if s.first > 1 else () for s in sections]
    return _joined(
        [replace(s, groups=cells) for s, cells in zip(sections, above, strict=True)], rows
    )


def _starts_table(rows: Rows, start: int, index: int) -> bool:
    """Whether the row is a header, given that the present table starts at `start`."""
    row = _texts(rows[index])
    days = day_columns(row)
    if not days and (sum(map(bool, row)) < 2 or any(map(_is_figure, row))):
        return False
    below = next(filter(any, map(_texts, rows[index + 1 : index + 4])), [])
    if days:
        return any(below) and not any(could_be_date(below[n]) for n in days if n < len(below))
    above = [
        r
        for r in map(_texts, rows[max(start, index - _LOOKED_AT) : index])
        if sum(map(bool, r)) > 1
    ]
    if not above or not any(map(_is_figure, below)):
        return False
    changed = sum(
        bool(cell) and 2 * sum(n < len(r) and _is_figure(r[n]) for r in above) >= len(above)
        for n, cell in enumerate(row)
    )
    return changed > 1 or (changed == 1 and _is_dated([below]) != _is_dated(above))


def _title_top(rows: Rows, header: int) -> int:
    """Where the title above a header starts. It may go on with a few lines of details."""
    top = header
    for index in range(header - 1, -1, -1):
        cells = list(filter(None, _texts(rows[index])))
        lone = len(cells) == 1 and not could_be_date(cells[0])
        if (lone or not cells) and (top == index + 1 or lone):
            top = index
        elif top - index > 3 or not cells or not is_word(cells[0]) or could_be_date(cells[0]):
            break
    return top


def _is_preamble(rows: Rows) -> bool:
    lines = [cells for row in rows[: 4 * _PREAMBLE] if (cells := list(filter(None, _texts(row))))]
    labelled = all(len(cells) == 1 or not _is_figure(cells[0]) for cells in lines)
    return len(lines) <= _PREAMBLE and labelled and all(len(cells) < 3 for cells in lines)


def _joined(sections: list[Section], rows: Rows) -> list[Section]:
    """Tables in a row with one header and one kind of rows are parts of one, such as its pages."""

    def kind(section: Section) -> Any:
        body = rows[section.first : min(section.end, section.first + _LOOKED_AT)]
        return headed(section.names), _is_dated(list(map(_texts, body)))

    def part(section: Section) -> tuple[int, str]:
        return section.first, section.title[-1] if section.title else ""

    joined = sections[:1]
    for section in sections[1:]:
        last = joined[-1]
        if kind(last) == kind(section) and not day_columns(section.names):
            titles = (*(last.titles or [part(last)]), part(section))
            joined[-1] = replace(last, end=section.end, titles=titles)
        else:
            joined.append(section)
    return joined


def _texts(row: Sequence[Any]) -> list[str]:
    return ["" if text.lower() in NO_VALUE else text for text in (str(c).strip() for c in row)]


def _lines(rows: Rows) -> tuple[str, ...]:
    return tuple(line for row in rows if (line := " ".join(filter(None, _texts(row)))))


def _is_figure(cell: str) -> bool:
    return bool(re.search(r"\d", cell)) and (not is_word(cell) or could_be_date(cell))


def _is_dated(rows: list[list[str]]) -> bool:
    filled = [row for row in rows if sum(map(bool, row)) > 1]
    return 2 * sum(any(map(could_be_date, row)) for row in filled) > len(filled)
