"""From a till's tables to the lines that count, each sale once."""

import shlex
from dataclasses import replace

import pandas as pd

from deepshift.data.settings import DataSettings
from deepshift.data.till import vocabulary
from deepshift.data.till.export import StoreSettings
from deepshift.data.till.items import with_items
from deepshift.data.till.lines import Lines, read_lines
from deepshift.data.till.repeats import drop_reexports, settle_kind
from deepshift.data.till.series import drop_totals, is_breakdown, refuse_plans, telling_columns
from deepshift.data.till.strays import drop_before_opening, drop_period_totals, drop_strays
from deepshift.data.till.tradingday import day_number
from deepshift.settings import as_list
from deepshift.tables import names
from deepshift.tables.table import Table


def counted_lines(
    tables: list[Table],
    settings: DataSettings,
    covariates: list[str],
    day_start: int = 0,
    stores: StoreSettings | None = None,
    items: bool = False,
) -> tuple[Lines, str]:
    """The rows, each in use or with a reason why not, and whether they are `lines` or `totals`.

    With `items`, series that are menu items are told from the stores that sell them.
    """
    lines = read_lines(tables, settings, covariates, day_start, stores)
    parts = telling_columns(lines)
    refuse_plans(parts, lines)
    if found := _roles(parts, lines, settings):
        lines = read_lines(tables, replace(settings, **found), covariates, day_start, stores)
        parts = parts.drop(columns=[name for columns in found.values() for name in columns])
    drop_reexports(lines, settings.overlap)
    drop_totals(lines, parts)
    kind = "totals" if settings.kind == "daily" else settings.kind
    unsplit = settings.series is not None and as_list(settings.series) in ([], ["none"])
    if parts.shape[1] and (unsplit or all(is_breakdown(parts[name], lines) for name in parts)):
        kind = kind or "lines"
    kind = settle_kind(lines, kind, settings.overlap)
    if parts.shape[1] and settings.series is None:
        series = shlex.quote(",".join([*lines.stores, *parts]))
        lines.notes.append(
            f"Each day's rows are added up. To keep them apart, add --data.series {series}."
        )
    if items:
        lines = with_items(lines, settings)
    if lines.status is None:  # a file that `prepare` wrote has been through all this
        if kind == "totals" and lines.minute is None:
            drop_period_totals(lines)
        drop_strays(lines, day_number("end", settings.end) if settings.end else None)
        if kind == "totals":
            drop_before_opening(lines)
    return lines, kind


def _roles(parts: pd.DataFrame, lines: Lines, settings: DataSettings) -> dict:
    """The settings that give the telling columns their parts, where the user has left that open."""
    found: dict = {}
    for name in parts if settings.shifts is None and lines.service is None else []:
        values = list(parts[name][lines.used].unique())
        if len(names.named(values, "|".join(vocabulary.MEALS))) > len(values) / 2:
            found["shifts"] = [name]
    series = [
        name
        for name in parts
        if [name] != found.get("shifts") and not is_breakdown(parts[name], lines)
    ]
    stores = lines.stores.drop(columns=lines.exports[0].roles.items)
    if series and settings.series is None and (stores.nunique() == 1).all():
        found["series"] = series
    return found
