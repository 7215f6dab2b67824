"""From files to the tables of sales, each with settings that leave nothing open."""

from dataclasses import replace
from typing import Any

import numpy as np

from deepshift.data.apply.roles import Roles
from deepshift.data.apply.shape import by_date, with_series_as_rows
from deepshift.data.infer.columns import infer
from deepshift.data.infer.sheets import find_sheets
from deepshift.data.settings import DataSettings
from deepshift.settings import as_list
from deepshift.tables import names
from deepshift.tables.cells import varies, within
from deepshift.tables.reader import on_sheets, taken_from
from deepshift.tables.table import Table

DECIDING = ("time", "value", "series", "item", "marks", "goods", "kind", "day_start", "ignore")
_POOLED = ("wide", "marks", "goods", "ignore")  # settings whose columns a table may lack


def settled(
    files: list[list[Table]], settings: DataSettings, inputs: list[str]
) -> dict[Table, DataSettings]:
    """The long tables, and how to read each. `inputs` are the covariates' columns.

    A run's stored settings are followed as they are, unless a table has columns that are new.
    """
    tables = [table for tables in files for table in _of_sales(tables, settings)]
    tables = [_with_every_term(table, tables, settings) for table in tables]
    complete = all(getattr(settings, name) is not None for name in DECIDING)
    found: dict[tuple[str, ...], DataSettings] = {}
    for table in sorted(tables, key=lambda table: -len(table.names)):
        if (header := tuple(table.names)) not in found:
            with within(table.name):
                known = complete and not _has_new_columns(table, settings, inputs)
                alike = [other for other in tables if other.names == table.names]
                found[header] = settings if known else infer(alike, settings, inputs, complete)
    own = [found[tuple(table.names)] for table in tables]
    return {with_series_as_rows(table, how): how for table, how in zip(tables, own, strict=True)}


def shared_settings(given: DataSettings, each: list[DataSettings]) -> DataSettings:
    """Settings for all the tables together. One on which they differ is left as it was `given`."""
    first = vars(each[0])
    differing = {name for name in first if any(vars(own)[name] != first[name] for own in each)}
    shared: dict[str, Any] = {name: getattr(given, name) for name in differing | {"ignore"}}
    if differing <= set(_POOLED):
        listed = {name: [n for own in each for n in as_list(vars(own)[name])] for name in differing}
        shared = {name: list(dict.fromkeys(columns)) for name, columns in listed.items()}
    return replace(each[0], **shared)


def _of_sales(tables: list[Table], settings: DataSettings) -> list[Table]:
    wanted = on_sheets(tables, settings.sheet)
    shaped = [by_date(table, settings) for table in wanted]
    listed = {name.casefold() for name in [str(settings.sheet), *as_list(settings.sheet)]}
    with within(tables[0].name.partition(" [")[0]):
        named = all(table.part.casefold() in listed for table in shaped)
        taken = shaped if named else find_sheets(shaped, settings.layout)
    return taken_from(shaped + [table for table in tables if table not in wanted], taken)


def _has_new_columns(table: Table, settings: DataSettings, inputs: list[str]) -> bool:
    """Whether any column that the settings do not name has something to say."""
    roles = Roles.of(with_series_as_rows(table, settings), settings, inputs)
    others = (names.present_columns(own, table.names) for own in (settings.wide, settings.ignore))
    new = set(table.names).difference(roles.columns, roles.goods, *others)
    if new:  # in one pass over the file
        table.load(name for name in table.names if name in {*new, *roles.columns, *roles.goods})
    return any(varies(table[name]) for name in new)


def _with_every_term(table: Table, tables: list[Table], settings: DataSettings) -> Table:
    """A term of a sum that only some tables have, such as a new tender, is empty in the others."""
    terms = str(settings.value).split("+")
    every = (
        names.present_columns(terms, [name for own in tables for name in own.names])
        if terms[1:]
        else []
    )
    lacking = [term for term in every if not names.match_column(term, table.names)]
    if not 0 < len(lacking) < len(terms):
        return table
    return table.holding(table.frame(table.names).assign(**dict.fromkeys(lacking, np.nan)))
