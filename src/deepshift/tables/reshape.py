"""Wide tables made long, and dates completed from the title."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd

from deepshift.errors import UserError
from deepshift.tables.cells import distinct, is_blank, matching
from deepshift.tables.dates import completed, could_be_date, day_columns, weekday_named
from deepshift.tables.header import headed, is_word
from deepshift.tables.names import DATE_WORD, TOTAL, free_name, named
from deepshift.tables.sections import TITLE
from deepshift.tables.table import Table, check_length
from deepshift.tables.timestamps import probe_dates, read_stamps
from deepshift.tables.typed import is_numeric

DATE, VALUE, SERIES = "date", "amount", "series"  # columns that a long table gains
_VALUES = (VALUE, "value", "figure")  # the first that the table does not use already


def melted(table: Table, kept: list[str], labels: dict[str, str], key: str, value: str) -> Table:
    """A row for each cell of the columns in `labels`, with the column's label under `key`."""
    cells = table.frame([*kept, *labels])
    first = next(iter(labels))
    cells = cells[~matching(cells[first], re.escape(first))]  # the header, where it is repeated
    check_length(table.name, len(cells) * len(labels))
    rows = np.repeat(np.arange(len(cells)), len(labels))
    long = cells[kept].iloc[rows]
    long[key] = pd.Categorical(list(labels.values()))[np.arange(len(rows)) % len(labels)]
    long[value] = cells[list(labels)].to_numpy().ravel()
    return table.holding(long)


def with_blocks_stacked(table: Table) -> Table:
    """Columns that repeat side by side, as for each month or store, put one below the other."""
    own = {n: re.sub(r" \(\d+\)$", "", n) for n in headed(table.names)}  # as the header has them
    counts = Counter(own.values())
    block, times = [name for name in counts if counts[name] > 1], max(counts.values(), default=0)
    repeated = [name for name in own if own[name] in block]
    if not block or [own[name] for name in repeated] != block * times:
        return table
    parts = [repeated[n : n + len(block)] for n in range(0, len(repeated), len(block))]
    above = dict(zip(table.names, table.groups, strict=False))
    titles = [next(filter(None, map(above.get, part)), "") for part in parts]
    titled, dated = all(titles) and len(set(titles)) == times, date_column(table) in repeated
    if not (titled or (dated and len(block) > 1)):
        return table
    cells, shared = table.read(list(own)), [name for name in own if name not in repeated]
    blocks = [cells[shared + part].set_axis(shared + block, axis="columns") for part in parts]
    if titled:
        key = free_name(shared + block, TITLE)
        blocks = [part.assign(**{key: title}) for part, title in zip(blocks, titles, strict=True)]
    return table.holding(pd.concat([part.astype(object) for part in blocks]))


def with_days_as_rows(table: Table) -> Table:
    """A table that has a column for each day, with a row for each of those cells instead."""
    positions = day_columns(table.names)
    if not positions:
        return _with_weekdays_as_rows(_with_whole_dates(table))
    headers = [table.names[n] for n in positions]
    days = headers if all(map(could_be_date, headers)) else completed(headers, _context(table))
    if days is None:
        raise UserError(
            f'its columns are days, such as "{headers[0]}", but nothing gives their year and '
            "month. Write them like 2024-03-31."
        )
    rest = [n for n in table.names if n not in headers and not is_blank(table.head[n]).all()]
    leading = [n for n in rest if table.names.index(n) < positions[0] and not named([n], TOTAL)]
    kept = [name for name in rest if not is_numeric(table.head[name])] or leading[:1]
    others = [name for name in rest if name not in kept]
    # The corner of such a table is often empty, or says what the columns are.
    corner = [n for n in kept[:1] if not is_word(n) or named([n], rf".*(\d|{DATE_WORD}).*|{VALUE}")]
    series = free_name(kept[1:], SERIES, "series id")
    cells = table.read([*kept, *headers]).rename(columns=dict.fromkeys(corner, series))
    kept = list(cells.columns[: len(kept)])
    cells, footer = _above_footer(cells, headers)
    if not kept and (~is_blank(cells[headers[0]])).sum() > 1:
        raise UserError("its columns are days, but no other column says what each row holds.")
    date, value = free_name(kept, DATE), free_name(kept, *_VALUES)
    long = melted(table.holding(cells), kept, dict(zip(headers, days, strict=True)), date, value)
    return replace(long, length=len(days)).without(*(f'the column "{n}"' for n in others), *footer)


def date_column(table: Table) -> str | None:
    """The first column that holds dates."""
    return next((n for n in table.names if probe_dates(table.head[n], None) is not None), None)


def _with_weekdays_as_rows(table: Table) -> Table:
    """A row for each week, dated by its first or last day, with a column for each weekday."""
    weekdays = {name: day for name in table.names if (day := weekday_named(name)) is not None}
    if len(weekdays) < 4 or len(set(weekdays.values())) < len(weekdays):
        return table
    if (week := date_column(table)) is None:
        return table
    dates = pd.DatetimeIndex(read_stamps(table.read([week])[week]).written)
    if len(set(dates.dropna().weekday)) != 1:  # the rows are days, and these columns mark them
        return table
    dated, order = dates.dropna()[0].weekday(), list(weekdays.values())
    ending = named([week], r".*\b(end\w*|w e|to)\b.*") or dated == order[-1]
    steps = [-((dated - day) % 7) if ending else (day - dated) % 7 for day in order]
    others = [name for name in table.names if name not in {week, *weekdays}]
    figures = [name for name in others if is_numeric(table.head[name])]
    cells = table.read([n for n in table.names if n not in figures]).assign(**{week: dates})
    kept = [name for name in cells if name not in weekdays]
    date, value = free_name(set(kept) - {week}, DATE), free_name(kept, *_VALUES)
    key = free_name(kept, "weekday")
    long = melted(table.holding(cells), kept, {n: n for n in weekdays}, key, value)
    cells = long.read(long.names)
    days = cells[week].to_numpy() + np.resize(steps, len(cells)).astype("timedelta64[D]")
    long = long.holding(cells.drop(columns=[week, key]).assign(**{date: days}))
    return long.without(*(f'the column "{name}"' for name in figures))


def _with_whole_dates(table: Table) -> Table:
    """A month's sheet may give only each row's day, and the rest in its name or title."""
    if table.head.empty or table.length > 400 or date_column(table):
        return table
    cells = table.read(table.names)
    for name in table.names[:2]:
        codes, texts = distinct(cells[name])
        days = [text for text in texts.to_pylist() if any(map(str.isdigit, text))]
        about_days = named([name], f".*({DATE_WORD}).*") or len(days) == len(day_columns(days)) > 0
        if about_days and days and (dates := completed(days, _context(table))):
            whole = dict(zip(days, dates, strict=True))
            column = np.array([whole.get(text, text) for text in texts.to_pylist()], object)
            return table.holding(cells.assign(**{name: column[codes]}))
    return table


def _context(table: Table) -> list[str]:
    """The lines that may give a year or a month. A file's name often has the day of the export."""
    own = [*table.title, table.names[0], table.names[-1], table.name.partition(" [")[2]]
    return own if completed(["1 Jan"], own) else [table.name]


def _above_footer(cells: pd.DataFrame, days: list[str]) -> tuple[pd.DataFrame, list[str]]:
    """Without a summary below, whose lines have one figure and not one a day; and that in words."""
    filled = np.sum([~is_blank(cells[name]) for name in days], axis=0)
    end = len(cells) - int(np.argmax(filled[::-1] > 1))
    if not filled[end:].any() or filled[end]:
        return cells, []
    return cells.iloc[:end], [f"the summary from row {cells.index[end]} on"]
