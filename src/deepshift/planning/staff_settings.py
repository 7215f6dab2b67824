"""The `staff` section, and what it and the stores file come to for each series and role."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from deepshift.data.days.shifts import minutes_of
from deepshift.data.reading import Reading
from deepshift.errors import UserError
from deepshift.settings import as_list, unknown
from deepshift.tables import names
from deepshift.tables.cells import label_key
from deepshift.tables.numbers import parse_numbers

ByName = float | str | list[str] | dict[str, Any] | None
EVERYONE = "staff"  # the role, where none are named
_COLUMNS = {  # in the stores file, where a role may follow
    "target": r"(?:labou?r |staff )?target|(?:sales|covers) per (?:labou?r )?hour|splh",
    "minimum": r"(?:staff )?minimum(?: crew| staff)?|min (?:crew|staff)",
    "maximum": r"(?:staff )?maximum(?: crew| staff)?|max (?:crew|staff)",
}
_HOURS = r"(staff|opening|trading) hours|hours"
_UNSET = {"target": np.nan, "minimum": 1.0, "maximum": np.inf}
_OVERNIGHT = 18 * 60  # minutes; a longer span that ends after `_DAWN` has likely lost its "pm"
_DAWN = 3 * 60


@dataclass(frozen=True)
class StaffSettings:
    target: ByName = None  # sales or covers per labour hour: 120, or `cook=200,server=150`
    minimum: ByName = None  # people on an open shift, in each role
    maximum: ByName = None
    service_level: float = 0.5  # the quantile of sales to staff for
    hours: ByName = None  # 9, `11:00-22:00` or `lunch=11:00-15:00,…`; by default those traded

    def __post_init__(self) -> None:
        if not 0 < self.service_level < 1:
            raise UserError(
                f"--staff.service_level is between 0 and 1, like 0.8, not {self.service_level}."
            )


def crews(settings: StaffSettings, reading: Reading) -> pd.DataFrame | None:
    """`series, role, target, minimum, maximum`, or None if there is no target anywhere."""
    given = {name: _by_name(getattr(settings, name)) for name in _COLUMNS}
    listed = {name: _store_columns(reading, name) for name in _COLUMNS}
    roles = {names.words(role): role for role in [*listed["target"], *given["target"]]}
    if not roles:
        if settings != StaffSettings():
            raise UserError("Staff need a target of sales per labour hour: add --staff.target 120.")
        return None
    if len(roles) > 1:
        roles.pop("", None)  # a target without a role then stands in for any that is missing
    for role in [*given["minimum"], *given["maximum"]]:
        if role and names.words(role) not in roles:
            raise unknown("role", role, [role or EVERYONE for role in roles.values()])
    tables = []
    for key, role in roles.items():
        table = pd.DataFrame({"series": range(reading.panel.series), "role": role or EVERYONE})
        for name in _COLUMNS:
            own = {names.words(r): _number(value, name) for r, value in given[name].items()}
            table[name] = _UNSET[name]
            for values in (own.get(""), listed[name].get(""), own.get(key), listed[name].get(key)):
                if values is not None:  # the more particular comes later, and wins
                    table[name] = pd.Series(values, table.index).fillna(table[name])
        tables.append(table)
    return _checked(pd.concat(tables, ignore_index=True), reading)


def stated_hours(settings: StaffSettings, reading: Reading) -> pd.DataFrame:
    """For each series, `start, end` in minutes and `hours`, where the user has given them."""
    keys, given = reading.panel.keys, _by_name(settings.hours)
    shifts = list(keys["shift"].map(label_key)) if "shift" in keys else [""] * len(keys)
    given = {label_key(shift): value for shift, value in given.items()}
    for shift in given.keys() - {"", *shifts}:
        raise unknown("shift", shift, dict.fromkeys(shifts))
    stated = pd.Series([given.get(shift, given.get("")) for shift in shifts], dtype=object)
    if reading.stores is not None:
        for name in names.named(reading.stores, _HOURS)[:1]:
            own = reading.stores[name].astype(object)
            stated = own.where(own.notna() & (own != ""), stated)
    spans = {value: _span(value) for value in stated.dropna().unique()}
    table = pd.DataFrame(spans.values(), list(spans), ["start", "end", "hours"], float)
    return table.reindex(stated).reset_index(drop=True)


def _by_name(setting: Any) -> dict[str, Any]:
    """`a=1,b=2` or a mapping. A value without a name is under ""."""
    if isinstance(setting, Mapping):
        return {str(name): value for name, value in setting.items()}
    pairs = [str(item).rpartition("=") for item in as_list(setting)]
    values = {name.strip(): value.strip() for name, _, value in pairs}
    if len(values) < len(pairs):
        raise UserError(f'"{setting}" has several values. Name each, as in cook=200,server=150.')
    return values


def _number(value: Any, setting: str, column: str | None = None) -> float:
    with suppress(TypeError, ValueError):
        return float(value)
    if setting == "target" and "%" not in str(value):  # it may be written as money
        amount = parse_numbers(pd.Series([str(value)]), hint=".", strict=False)[0]
        if not np.isnan(amount):
            return float(amount)
    example = "cook=200,server=150" if setting == "target" else "cook=2,server=3"
    unit = "sales per labour hour" if setting == "target" else "people"
    raise UserError(
        f'The staff setting "{column or setting}" takes a number of {unit}, or one for each role '
        f'as in {example}, not "{value}".'
    )


def _store_columns(reading: Reading, setting: str) -> dict[str, list[float]]:
    found = {}
    for name, column in () if reading.stores is None else reading.stores.items():
        if match := re.fullmatch(f"(?:{_COLUMNS[setting]})(?: (.+))?", names.words(name)):
            with_blanks = column.astype(object).where(column != "")
            found[match[1] or ""] = [_number(value, setting, name) for value in with_blanks]
    return found


def _checked(table: pd.DataFrame, reading: Reading) -> pd.DataFrame:
    """A store may lack some of the roles, but not all."""
    active = (reading.series["condition"] != "inactive").to_numpy()[table["series"]]
    lacking = table["target"].isna().groupby(table["series"]).transform("all") & active
    sizes = table[["minimum", "maximum"]].replace(np.inf, 0)
    for wrong, complaint in (
        (lacking, "has no target. Add one to the stores file, or give --staff.target"),
        (table["target"] <= 0, "needs a target above 0"),
        (((sizes < 0) | (sizes % 1 > 0)).any(axis=1), "needs whole people as minimum and maximum"),
        (table["minimum"] > table["maximum"], "has a minimum crew above its maximum"),
    ):
        for series, role in table.loc[wrong, ["series", "role"]].itertuples(index=False):
            where = reading.label(series)
            raise UserError(f'The role "{role}"{where and f" of {where}"} {complaint}.')
    return table.dropna(subset="target").sort_values("series", kind="stable")


def _span(value: Any) -> tuple[float, float, float]:
    times = re.split(r"\s*(?:[-–]|to)\s*", str(value))
    if len(times) == 2 and all(times):
        start, end = (minutes_of(time, "--staff.hours") for time in times)
        length = (end - start) % 1440 or 1440
        if length > _OVERNIGHT and _DAWN < end <= min(start, 12 * 60):
            raise UserError(
                f'The staff hours "{value}" make a shift of {length / 60:g} hours. Use the 24-hour '
                f"clock, as in 11:00-22:00, or give the number {length / 60:g} if that is meant."
            )
        return start, start + length, length / 60
    if not 0 < pd.to_numeric(value, errors="coerce") <= 24:
        raise UserError(f'Staff hours are a number up to 24 or like 11:00-22:00, not "{value}".')
    return np.nan, np.nan, float(value)
