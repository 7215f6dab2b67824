"""Which of a file's sheets, or of the tables stacked in it, hold the sales."""

from deepshift.data import headers, vocabulary
from deepshift.data.infer.declared import find_layout
from deepshift.errors import Doubt
from deepshift.settings import some
from deepshift.tables import names
from deepshift.tables.dates import names_a_period
from deepshift.tables.reader import are_apart, continues, on_sheets
from deepshift.tables.reshape import date_column
from deepshift.tables.table import Table

_NO_SALES = rf"(sales )?({vocabulary.PLANNED}|{vocabulary.COST})( \d+)?"  # as a sheet's whole name


def find_sheets(tables: list[Table], layout: str | None) -> list[Table]:
    """The table of sales, and those that continue it, such as one a month."""
    fit = _candidates(tables, layout) if tables[1:] else tables
    groups: list[list[Table]] = []
    for table in sorted(fit, key=lambda table: -table.length):
        if group := next((group for group in groups if continues(table, group[0])), None):
            group.append(table)
        else:
            groups.append([table])
    options = [[table for table in fit if table in group] for group in groups]
    for group in options[:]:  # a sheet that its name sets apart may be no part of the history
        if any(are_apart(table, group[0]) for table in group[1:]):
            odd = [table for table in group if not _is_plainly_named(table)]
            options += [[table for table in group if table is not own] for own in odd]
    options += [fit] if groups[1:] else []
    if options[1:] and _is_dated(fit[0]):
        text = f"the sales could be in any of: {some((table.part for table in fit), 12)}."
        raise Doubt(text, *({"sheet": [table.part for table in own]} for own in options))
    return options[0]


def _candidates(tables: list[Table], setting: str | None) -> list[Table]:
    """Each test narrows them down, unless none would pass it."""
    layouts = {table: find_layout(table.names, setting) for table in tables}
    if layout := next(filter(None, layouts.values()), None):
        return on_sheets([table for table in tables if layouts[table]], layout.data.get("sheet"))
    roles = {table: set(map(headers.role_of, table.names)) for table in tables}
    money = {table for table in tables if roles[table] & {"figure", "part", "price"}}
    one_is_named = any(names.called(table.part, vocabulary.PLAIN_SALES) for table in money)
    for passes in (
        _is_dated,
        lambda table: not names.called(table.part, _NO_SALES),
        lambda table: table in money or (roles[table] & {"count", "unknown"} and not one_is_named),
    ):
        tables = list(filter(passes, tables)) or tables
    return tables


def _is_dated(table: Table) -> bool:
    parts = (names.named(table.names, part) for part in vocabulary.DATE_PARTS)
    return bool(date_column(table) or all(parts))


def _is_plainly_named(table: Table) -> bool:
    return names_a_period(table.part) or names.called(table.part, vocabulary.PLAIN_SALES)
