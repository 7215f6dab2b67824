"""The part that each of a table's columns plays, from the settings and the first rows."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from deepshift.data.settings import DataSettings
from deepshift.data.till import vocabulary
from deepshift.data.till.columns import find_store, find_time, shift_column, store_candidates
from deepshift.data.till.measure import Measure
from deepshift.data.till.netsales import find_measure, require_quantity
from deepshift.data.till.sample import FirstRows, is_mangled, is_price, may_be_sales
from deepshift.data.till.voids import mark_columns
from deepshift.errors import UserError
from deepshift.settings import as_list
from deepshift.tables import names
from deepshift.tables.cells import matching
from deepshift.tables.table import Table
from deepshift.tables.typed import is_numeric

FILE = "file"  # as a series column: the name of the file that a row came from
PREPARED = ["date", "sales", "status"]  # how the sales.csv that `prepare` writes ends


@dataclass(frozen=True)
class Roles:
    time: list[str]
    measure: Measure
    series: list[str]  # only candidates unless `series_given`; the whole column decides
    series_given: bool
    items: list[str]  # those that the user named
    shift: list[str]  # likewise
    shift_given: bool
    covariates: dict[str, str]  # the name in the settings: the column
    exclude: dict[str, list[Any]]
    marks: list[str]  # of voids and refunds
    totals: list[str]  # where a row may be labelled as a total
    zone: list[str]
    status: str | None  # only in a file that `prepare` wrote
    goods: list[str]  # where a line may be called a tip or a gift card
    spare: list[str]  # columns that have no part, and might serve as covariates

    @property
    def columns(self) -> list[str]:
        parts = self.time + self.measure.columns + self.series + self.items + self.shift
        parts += self.marks
        parts += [*self.covariates.values(), *self.exclude, *self.totals, *self.zone, *self.goods]
        return list(dict.fromkeys(parts + ([self.status] if self.status else [])))


def find_roles(table: Table, settings: DataSettings, wanted: list[str]) -> Roles:
    """`wanted` are the covariates that no side file supplies."""
    columns, head = table.names, table.head
    covariates = {name: names.find_column(name, columns) for name in wanted}
    prepared = _is_prepared(head)
    series = _given_series(settings.series, columns)
    shift = shift_column(settings.shifts, columns)
    if settings.shifts is None:
        shift = table.shift
    if table.series and series is None:
        series = _with_made_series(table)
    if prepared and series is None:
        series = columns[: -len(PREPARED)]
    if series and settings.shifts is None and not shift and series[-1].lower() == "shift":
        shift = series[-1]
    items = list(dict.fromkeys(names.find_columns(settings.item, columns)))
    series = series and [name for name in series if name not in [shift, *items]]
    besides = [*(series or []), *items, *covariates.values(), *([shift] if shift else [])]

    time = names.find_columns(settings.time, columns) or find_time(
        head, settings.date_format, besides
    )
    if len(time) > 3:
        raise UserError("--data.time takes one column, [date, time] or [year, month, day].")
    known = [str(name) for name in as_list(settings.known)]
    stores = [
        name for name in store_candidates(columns) if name not in [*covariates.values(), *items]
    ]
    measure = _measure(table, settings, time, besides + time + stores, items)
    if len(measure.factors) == 1 and names.match_column(measure.factors[0], known):
        raise UserError(f'"{measure}" is what is forecast, so it cannot be in --data.known.')
    free = [name for name in columns if name not in besides + time + measure.columns]
    services = names.named(free, vocabulary.SHIFT) if settings.shifts is None else []
    marks = mark_columns(head, free + measure.subtract)
    spare = [name for name in free if name not in stores + services + marks]
    texts = [name for name in columns if head[name].dtype.kind == "O"]
    goods = names.named(texts, f"{vocabulary.ITEM}|{vocabulary.CATEGORY}")
    return Roles(
        time=time,
        measure=measure,
        series=stores if series is None else series,
        series_given=series is not None,
        items=items,
        shift=[shift] if shift else services,
        shift_given=shift is not None,
        covariates=covariates,
        exclude={
            names.find_column(n, columns): v for n, v in _exclusions(settings.exclude).items()
        },
        marks=marks,
        totals=[name for name in texts if matching(head[name], names.TOTAL).any()],
        zone=names.named(columns, "time ?zone|tz")[:1],
        status=columns[-1] if prepared else None,
        goods=[n for n in goods if not is_numeric(head[n])] if measure.factors else [],
        spare=[name for name in spare if not prepared and _may_be_input(head[name])],
    )


def _may_be_input(column: pd.Series) -> bool:
    """Whether it varies, and is no part of the date."""
    calendar = "|".join([*vocabulary.DATE_PARTS, r"week|weekday|day of week|dow|index|column \d+"])
    return not names.named([str(column.name)], calendar) and column.nunique(dropna=False) > 1


def _is_prepared(head: pd.DataFrame) -> bool:
    ending = [name.lower() for name in head.columns[-len(PREPARED) :]]
    return (
        ending == PREPARED
        and matching(head.iloc[:, -1], "open|closed|missing").mean() > 0.9
        and (matching(head.iloc[:, -2], "")[matching(head.iloc[:, -1], "closed|missing")].all())
    )


def _given_series(setting: Any, columns: list[str]) -> list[str] | None:
    if setting is None:
        return None
    return list(
        dict.fromkeys(names.find_columns(setting, columns if FILE in columns else [*columns, FILE]))
    )


def _with_made_series(table: Table) -> list[str]:
    """The series columns of a table whose series stood side by side, within each store if any."""
    made = str(table.series)
    stores = [name for name in store_candidates(table.names) if name != made]
    cells = table.read(stores) if stores else table.head[[]]
    return [*find_store(cells, np.ones(len(cells), bool)), made]


def _measure(
    table: Table, settings: DataSettings, time: list[str], besides: list[str], items: list[str]
) -> Measure:
    columns = table.names
    subtract = None if settings.subtract is None else names.find_columns(settings.subtract, columns)
    once_per = names.find_column(settings.once_per, columns) if settings.once_per else None
    if once_per and is_mangled(table.head[once_per]):
        raise UserError(
            f'a spreadsheet has rounded the ids in "{once_per}", so they no longer tell orders '
            "apart. Give --data.once_per another column, or the file as the till wrote it."
        )
    sample = FirstRows(table, time[0], besides, settings.decimal)
    if settings.value is None and items:
        if quantity := sample.best_named(vocabulary.QUANTITY_RANKS)[:1]:
            return Measure(quantity, subtract or [])
        figures = [n for n in sample.names if sample.numeric(n) and may_be_sales(n)]
        daily = not sample.rows.duplicated([n for n in besides if n in columns]).any()
        if (
            sample.key(vocabulary.ORDER)
            or len(time) == 2
            or not daily
            or all(map(is_price, figures))
        ):
            return Measure([], subtract or [])  # a line is one unit
    if settings.value is None:
        found = find_measure(sample, subtract)
        return replace(found, once_per=once_per or found.once_per)
    if terms := _terms(settings.value, columns):
        return Measure(terms[:1], subtract or [], once_per, added=terms[1:])
    counted = as_list(settings.value) == ["rows"] and "rows" not in columns
    factors = [] if counted else names.find_columns(settings.value, columns)
    if not counted and len(factors) not in (1, 2):
        raise UserError("--data.value takes one column, a+b for a sum, [quantity, price] or rows.")
    if len(factors) == 2:
        require_quantity(sample, factors)
    return Measure(factors, subtract or [], once_per)


def _terms(value: str | list[str], columns: list[str]) -> list[str]:
    """The columns of a sum, `a+b`; none if the value is not one. A name may have a plus in it."""
    text = ",".join(map(str, value)) if isinstance(value, list) else str(value)
    whole = all(names.match_column(name, columns) for name in as_list(value))
    if "+" not in text or whole or names.match_column(text, columns):
        return []
    terms = [names.find_column(term.strip(), columns) for term in text.split("+")]
    if len(set(terms)) < len(terms):
        raise UserError(f'--data.value "{text}" names a column twice.')
    return terms


def _exclusions(setting: Any) -> dict[str, list[Any]]:
    """Read `{Category: [Gift, Fee]}` or `Category=Gift,Fee`."""
    if isinstance(setting, dict):
        return {name: v if isinstance(v, list) else [v] for name, v in setting.items()}
    found: dict[str, list[Any]] = {}
    name = ""
    for item in as_list(setting):
        if "=" in item:
            name, _, item = (part.strip() for part in item.partition("="))
        if not name:
            raise UserError(f'--data.exclude takes COLUMN=VALUE, not "{item}".')
        found.setdefault(name, []).append(item)
    return found
