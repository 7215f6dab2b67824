"""From tables and their settings to the lines that count, each sale once."""

from collections.abc import Sequence
from dataclasses import replace

from deepshift.data.apply.export import Export, StoreSettings, read_export
from deepshift.data.apply.lines import Lines, joined_lines, with_items
from deepshift.data.apply.repeats import drop_reexports, drop_repeated_totals
from deepshift.data.apply.roles import Roles
from deepshift.data.apply.strays import drop_before_opening, drop_period_totals, drop_strays
from deepshift.data.apply.tradingday import day_number
from deepshift.data.settings import DataSettings
from deepshift.tables.cells import within
from deepshift.tables.dates import AmbiguousDates
from deepshift.tables.table import Table


def counted_lines(
    tables: dict[Table, DataSettings],
    covariates: Sequence[str] = (),
    day_start: int = 0,
    stores: StoreSettings | None = None,
) -> tuple[Lines, str]:
    """The rows, each in use or with a reason why not, and whether they are `lines` or `totals`.

    Each table is long, and its settings leave nothing open.
    """

    def read(table: Table, settings: DataSettings) -> Export:
        with within(table.name):
            roles = Roles.of(table, settings, covariates)
            return read_export(table, roles, settings, day_start, stores)

    exports, doubts = {}, {}
    for table, settings in tables.items():
        try:
            exports[table] = read(table, settings)
        except AmbiguousDates as doubt:
            doubts[table] = doubt
    # A short export may not show whether day or month comes first, where the others do.
    formats = {e.date_format for e in exports.values() if (e.date_format or "%Y")[:2] != "%Y"}
    for table, unsettled in doubts.items():
        if len(formats) != 1 or "%b" in str(*formats):
            raise unsettled
        exports[table] = read(table, replace(tables[table], date_format=str(*formats)))
    lines = joined_lines([exports[table] for table in tables])

    kind = "lines" if any(own.kind == "lines" for own in tables.values()) else "totals"
    drop_reexports(lines, settings.overlap)
    if kind == "totals":
        drop_repeated_totals(lines, settings.overlap)
    lines = with_items(lines)
    if lines.status is None:  # a file that `prepare` wrote has been through all this
        if kind == "totals" and lines.minute is None and settings.kind != "daily":
            drop_period_totals(lines)
        drop_strays(lines, day_number("end", settings.end) if settings.end else None)
        if kind == "totals":
            drop_before_opening(lines)
    return lines, kind
