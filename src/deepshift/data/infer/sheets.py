"""Which of a file's sheets, or of the tables stacked in it, hold the sales."""

import re

from deepshift.data import headers, vocabulary
from deepshift.errors import Doubt
from deepshift.tables import names
from deepshift.tables.dates import names_a_period
from deepshift.tables.reader import are_apart, continues
from deepshift.tables.reshape import date_column
from deepshift.tables.table import Table


def find_sheets(tables: list[Table]) -> list[Table]:
    """The table of sales, and those that continue it, such as one a month."""
    merits = {table: _merit(table) for table in tables} if tables[1:] else {tables[0]: (0,)}
    fit = [table for table in tables if merits[table] == max(merits.values())]
    groups: list[list[Table]] = []
    for table in sorted(fit, key=lambda table: -table.length):
        if group := next((group for group in groups if continues(table, group[0])), None):
            group.append(table)
        else:
            groups.append([table])
    options = [[table for table in fit if table in group] for group in groups]
    for group in groups:  # a sheet that its name sets apart may be no part of the history
        odd = [table for table in group[1:] if are_apart(table, group[0])] and _odd_ones(group)
        options += [[table for table in group if table is not own] for own in odd]
    if len(options) > 1 and max(merits.values())[0]:
        parts = [[table.part for table in option] for option in options]
        text = f"the sales could be in any of: {', '.join(table.part for table in fit)}."
        raise Doubt(text, *({"sheet": part} for part in parts))
    return options[0]


def _merit(table: Table) -> tuple[bool, ...]:
    """Dates come first, then money. A sheet named Budget or Expenses gives way to any other."""
    dated = date_column(table) or all(names.named(table.names, p) for p in vocabulary.DATE_PARTS)
    roles = set(map(headers.role_of, table.names))
    other = names.called(table.part, rf".*\b({vocabulary.PLANNED}|{vocabulary.COST})\b.*")
    named = names.called(table.part, vocabulary.SALES_WORD, "actuals?")
    selling = roles & {"figure", "part", "price", "count", "unknown"}
    return bool(dated), not other, bool(selling), named


def _odd_ones(group: list[Table]) -> list[Table]:
    """Those whose name is no month or year, if they do not all differ only by a number."""
    if len({re.sub(r"\d+", "", table.part) for table in group}) == 1:
        return []
    return [table for table in group if not names_a_period(table.part)]
