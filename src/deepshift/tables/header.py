"""Finding a table's header among the title, export details and units around it."""

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any

import pandas as pd

from deepshift.tables.cells import distinct
from deepshift.tables.dates import DATE_LIKE, day_columns
from deepshift.tables.names import DATE_WORD, words

SEARCHED = 60  # rows


def find_header(rows: Sequence[Sequence[Any]]) -> tuple[int, list[str]]:
    """The position of the first row of data, and the columns' names."""
    text = [[str(cell).strip() for cell in row] for row in rows[: 4 * SEARCHED]]
    filled = [index for index, row in enumerate(text) if any(row)]
    if not filled:
        return 0, []
    for index, below in pairwise(filled[:SEARCHED]):
        if day_columns(text[index]) and not day_columns(text[below]):
            return index + 1, unique_names(rows[index])
        if sum(map(bool, text[index])) > 2 and _has_figures(text[index]):
            break  # the rows of data have begun
    body = filled[len(filled) // 2 :]
    used = {column for index in body for column, cell in enumerate(text[index]) if cell}

    def merit(index: int) -> tuple[int, bool, bool, bool]:
        row, below = text[index], text[index + 1 : index + 2]
        names = {cell for column, cell in enumerate(row) if column in used and is_word(cell)}
        dated = any(re.search(DATE_WORD, words(name)) for name in names)
        return len(names), not _has_figures(row), dated, any(map(_has_figures, below))

    best = max(filled[:SEARCHED], key=merit)
    lower = text[best + 1] if best + 1 < len(text) else []
    if sum(map(is_word, lower)) > sum(map(bool, text[best])) and all(merit(best + 1)[1:]):
        best += 1  # the upper row names groups of columns
    if any(re.fullmatch(DATE_LIKE, cell) and not is_word(cell) for cell in text[best]):
        width = max(len(text[index]) for index in body)
        return filled[0], unique_names([""] * width)  # the table has no header
    return best + 1, unique_names(rows[best])


def unique_names(cells: Sequence[Any]) -> list[str]:
    """Names that are tidy, filled in and different from each other."""
    codes, text = distinct(pd.Series(list(cells), dtype=object))
    tidy = text.to_pylist()
    names: dict[str, None] = {}
    for position, code in enumerate(codes, 1):
        name = " ".join(tidy[code].split()) or f"column {position}"
        names[f"{name} ({position})" if name in names else name] = None
    return list(names)


def headed(names: Iterable[str]) -> list[str]:
    """Without the columns whose header is empty."""
    return [name for name in names if not re.fullmatch(r"column \d+", name)]


def is_word(cell: str) -> bool:
    letters = sum(map(str.isalpha, cell))
    return letters > 0 and (cell[0].isalpha() or letters >= sum(map(str.isdigit, cell)))


def _has_figures(row: list[str]) -> bool:
    return any(any(map(str.isdigit, cell)) and not is_word(cell) for cell in row)
