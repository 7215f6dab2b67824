"""The columns that the settings name, as one table spells them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

from deepshift.data.apply.measure import Measure
from deepshift.data.settings import DataSettings, rows_by_value
from deepshift.settings import as_list
from deepshift.tables import names
from deepshift.tables.cells import matching
from deepshift.tables.table import Table

FILE = "file"  # as a series column: the name of the file that a row came from
PREPARED = ["date", "sales", "status"]  # how the sales.csv that `prepare` writes ends
MOST_SHIFTS = 48
ROW_SETTINGS = ("exclude", "keep", "refunds", "sums")


@dataclass(frozen=True)
class Roles:
    time: list[str]
    measure: Measure
    series: list[str]
    items: list[str]
    shift: list[str]  # one column or none, like `zone` and `status`
    zone: list[str]
    status: list[str]  # only in a file that `prepare` wrote
    marks: list[str]
    goods: list[str]
    covariates: dict[str, str]  # the name in the settings: the column
    rows: dict[str, dict[str, list[Any]]]  # for each of `ROW_SETTINGS`, the values by column

    @classmethod
    def of(cls, table: Table, settings: DataSettings, covariates: Sequence[str] = ()) -> Self:
        """An export may lack a column that only marks rows."""
        columns = table.names
        items = list(dict.fromkeys(names.find_columns(settings.item, columns)))
        shift = shift_column(settings.shifts, columns)
        series = dict.fromkeys(names.find_columns(settings.series, [*columns, FILE]))
        return cls(
            time=names.find_columns(settings.time, columns),
            measure=Measure.of(settings, columns),
            series=[name for name in series if name not in shift + items],
            items=items,
            shift=shift,
            zone=names.named(columns, "time ?zone|tz")[:1],
            status=columns[-1:] if is_prepared(table) else [],
            marks=names.present_columns(settings.marks, columns),
            goods=names.present_columns(settings.goods, columns),
            covariates={name: names.find_column(name, columns) for name in covariates},
            rows={name: named_rows(settings, name, columns) for name in ROW_SETTINGS},
        )

    @property
    def columns(self) -> list[str]:
        """Those that have a say in the sales, but for the `goods`."""
        parts = self.time + self.measure.columns + self.series + self.items + self.shift
        parts += [*self.zone, *self.status, *self.marks, *self.covariates.values()]
        return parts + [name for values in self.rows.values() for name in values]


def named_rows(settings: DataSettings, setting: str, columns: list[str]) -> dict[str, list[Any]]:
    find = names.find_column if setting == "exclude" else names.match_column
    given = rows_by_value(getattr(settings, setting), setting)
    return {column: values for name, values in given.items() if (column := find(name, columns))}


def is_prepared(table: Table) -> bool:
    if [name.lower() for name in table.names[-len(PREPARED) :]] != PREPARED:
        return False
    sales, status = (table.head.iloc[:, n] for n in (-2, -1))
    empty = matching(status, "closed|missing|") & matching(sales, "")
    return bool((empty | matching(status, "open")).all())


def shifts_word(setting: Any) -> str | None:
    """`none` or `hourly`, if the `shifts` setting is one of those words."""
    items = [str(item).lower() for item in as_list(setting)]
    if setting is not None and not items:
        return "none"
    return items[0] if items in (["none"], ["hourly"]) else None


def shift_column(setting: Any, columns: Sequence[str]) -> list[str]:
    """The column that the `shifts` setting names, if it names one."""
    items = [] if isinstance(setting, dict) or shifts_word(setting) else as_list(setting)
    named = len(items) == 1 and (
        names.match_column(items[0], columns) or not re.search(r"\d", items[0])
    )
    return [names.find_column(items[0], columns)] if named else []
