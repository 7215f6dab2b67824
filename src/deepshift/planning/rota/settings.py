"""The `staff` section, and what it and the stores file come to for each series and role."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from deepshift.data.days.clock import minutes_of
from deepshift.data.days.hours import RECENT
from deepshift.data.reading import Reading
from deepshift.data.sidefiles.stores import STAFF_COLUMNS, STAFF_HOURS
from deepshift.errors import UserError
from deepshift.planning.rota.opening import span_of
from deepshift.settings import as_list, suggestion, unknown
from deepshift.tables import names
from deepshift.tables.cells import label_key, within
from deepshift.tables.numbers import parse_numbers

ByName = float | str | list[str] | dict[str, Any] | None
EVERYONE = "staff"  # the role, where none are named
LONGEST_EXTRA = 12 * 60  # minutes of set-up or closing
# A column `target X` is a budget if X is such a word, or if it is about a whole day's sales.
_MEASURE = r"\b(sales|revenue|turnover|takings|covers|guests|budget|cost|percent|margin|profit)\b"
_MOST_OF_A_DAY = 0.8


@dataclass(frozen=True)
class StaffSettings:
    target: ByName = None  # sales or covers per labour hour: 120, or `cook=200,server=150`
    minimum: ByName = None  # people on an open shift, in each role
    maximum: ByName = None
    service_level: float = 0.5  # the quantile of sales to staff for
    hours: ByName = None  # 9, `11:00-22:00` or `lunch=11:00-15:00,…`; by default those traded
    shift_hours: ByName = None  # the shortest and longest turn of work; `3-8` by default
    setup: ByName = None  # hours of work before opening, or the time it starts: `baker=04:00`
    closing: ByName = None  # hours of work after closing, or the time it ends
    wage: ByName = None  # cost an hour
    budget: float | str | None = None  # labour cost as a percentage of sales

    def __post_init__(self) -> None:
        if not 0 < self.service_level < 1:
            raise UserError(
                f"--staff.service_level is between 0 and 1, like 0.8, not {self.service_level}."
            )


def _parse_money(text: str) -> list[float]:
    amount = parse_numbers(pd.Series([text]), hint=".", strict=False)[0]
    return [np.nan if "%" in text else amount]


def _parse_percent(text: str) -> list[float]:
    share = float(text.removesuffix("%"))
    return [share if 1 <= share <= 100 else np.nan]


def _parse_turn_lengths(text: str) -> list[float]:
    """Parse `4-8`, or `8` for both, as the shortest and longest turn in whole or half hours."""
    *shortest, longest = map(float, re.split(r"\s*(?:[-–]|to)\s*", text, maxsplit=1))
    lengths = [*(shortest or [longest]), longest]
    fitting = 0 < lengths[0] <= longest <= 24 and not any(2 * hours % 1 for hours in lengths)
    return lengths if fitting else [np.nan]


def _parse_extra_time(text: str) -> list[float]:
    """Parse set-up or closing as [minutes of work, time of day]. One of the two is NaN."""
    if re.fullmatch(r"[1-9]\d{3}(\.0)?", text):  # such as 2330, perhaps read as a number
        return [np.nan, minutes_of(float(text), "set-up or closing")]
    if re.fullmatch(r"(?i)(0\d|[1-9]\d?):\d\d(:00)?|0\d{3}|.*\d ?[ap]m", text):
        return [np.nan, minutes_of(text, "set-up or closing")]
    minutes = float(re.sub(r" ?(min(utes)?|h(ours?)?)$", "", text)) * (1 if "min" in text else 60)
    return [minutes if 0 <= minutes <= LONGEST_EXTRA else np.nan, np.nan]


class _Rule(NamedTuple):
    """A setting that may differ by store and by role."""

    defaults: dict[str, float]  # by the columns that it fills
    parse: Callable[[str], list[float]]  # to those columns; all NaN or a ValueError if it is wrong
    takes: str  # what it accepts, for the error message


_RULES = {
    "target": _Rule(
        {"target": np.nan},
        _parse_money,
        "a number of sales per labour hour, or one for each role as in cook=200,server=150",
    ),
    "minimum": _Rule(
        {"minimum": 1},
        lambda text: [float(text)],
        "a number of people, or one for each role as in cook=2,server=3",
    ),
    "maximum": _Rule(
        {"maximum": np.inf},
        lambda text: [float(text)],
        "a number of people, or one for each role as in cook=2,server=3",
    ),
    "shift_hours": _Rule(
        {"shortest": 3, "longest": 8},
        _parse_turn_lengths,
        "the shortest and longest turn in whole or half hours, as in 4-8",
    ),
    "setup": _Rule(
        {"setup": 0, "setup_from": np.nan},
        _parse_extra_time,
        "hours before opening, as in 0.5, or a time to start, as in baker=04:00",
    ),
    "closing": _Rule(
        {"closing": 0, "closing_until": np.nan},
        _parse_extra_time,
        "hours after closing, as in 0.5, or a time to end, as in server=23:00",
    ),
    "wage": _Rule(
        {"wage": np.nan},
        _parse_money,
        "a cost an hour, or one for each role as in cook=18,server=14",
    ),
    "budget": _Rule(
        {"budget": np.nan},
        _parse_percent,
        "labour cost as a percentage of sales, such as 30",
    ),
}


def crews(settings: StaffSettings, reading: Reading) -> pd.DataFrame:
    """Return a row for each series and role: `series, role` and the columns of the `_RULES`.

    It has no rows if neither the settings nor the stores file have a target.
    """
    given = {name: _by_name(getattr(settings, name)) for name in _RULES}
    listed = {name: _store_columns(reading, STAFF_COLUMNS[name]) for name in _RULES}
    defaults = {
        column: value for rule in _RULES.values() for column, value in rule.defaults.items()
    }
    roles = {names.words(role): role for role in [*listed["target"], *given["target"]]}
    if not roles:
        if settings != StaffSettings():
            raise UserError("Staff need a target of sales per labour hour: add --staff.target 120.")
        return pd.DataFrame(columns=["series", "role", *defaults], dtype=int)
    if len(roles) > 1:
        roles.pop("", None)  # a target without a role then stands in for any that is missing
    roles = {key: role or EVERYONE for key, role in roles.items()}
    _refuse_mistaken_targets(listed["target"], list(given["target"]), reading)

    count = reading.panel.series
    blank = {column: np.full(count, value, float) for column, value in defaults.items()}
    tables = {
        key: pd.DataFrame({"series": range(count), "role": role} | blank)
        for key, role in roles.items()
    }
    for name in _RULES:
        for role, values in _overrides(name, given[name], listed[name], roles, count):
            for table in [tables[names.words(role)]] if role else tables.values():
                table.loc[values.index, list(values)] = values
    return _checked(pd.concat(tables.values(), ignore_index=True), reading)


def _overrides(
    name: str,
    given: dict[str, Any],
    listed: dict[str, pd.Series],
    roles: dict[str, str],
    series: int,
) -> Iterator[tuple[str, pd.DataFrame]]:
    """Yield one setting's values by series, each with its role or "" for all roles.

    The more particular comes later and wins: a store over all stores, a role over all roles.
    """
    flag = f"--staff.{name}"
    stated = [(role, pd.Series([value] * series, name=flag)) for role, value in given.items()]
    for role, cells in sorted([*stated, *listed.items()], key=lambda pair: bool(pair[0])):
        with within(flag if cells.name == flag else f'The stores file, column "{cells.name}"'):
            if role and name == "budget":
                raise UserError("a budget is for all roles together.")
            if role and names.words(role) not in roles:
                raise unknown("role", role, roles.values())
            values = _parse_cells(cells, _RULES[name])
        yield role, values


def stated_hours(settings: StaffSettings | None, reading: Reading) -> pd.DataFrame:
    """Return each series' `start, end` in minutes and `length` in hours; NaN where not given."""
    keys, given = reading.panel.keys, _by_name(settings and settings.hours)
    shifts = list(keys["shift"].map(label_key)) if "shift" in keys else [""] * len(keys)
    given = {label_key(shift): value for shift, value in given.items()}
    if strange := [shift for shift in given if shift and shift not in shifts]:
        raise unknown("shift", strange[0], dict.fromkeys(shifts))
    stated = pd.Series([given.get(shift, given.get("")) for shift in shifts], dtype=object)
    stores = reading.stores
    if settings and stores is not None and (columns := names.named(stores, STAFF_HOURS)):
        own = stores[columns[0]].astype(object)
        stated = own.where(own.notna() & (own != ""), stated)
    spans = {value: span_of(value) for value in stated.dropna().unique()}
    table = pd.DataFrame(spans.values(), list(spans), ["start", "end", "length"], float)
    return table.reindex(stated).reset_index(drop=True)


def _by_name(setting: Any) -> dict[str, Any]:
    """Return `a=1,b=2`, or a mapping, as a dict. A value without a name is under ""."""
    if isinstance(setting, Mapping):
        return {str(name): value for name, value in setting.items()}
    pairs = [str(item).rpartition("=") for item in as_list(setting)]
    values = {name.strip(): value.strip() for name, _, value in pairs}
    if len(values) < len(pairs):
        raise UserError(f'"{setting}" has several values. Name each, as in cook=200,server=150.')
    return values


def _parse_cells(cells: pd.Series, rule: _Rule) -> pd.DataFrame:
    """Return the rule's columns for the cells that are not empty."""
    texts = cells.dropna().astype(str).str.strip().loc[lambda text: text != ""]
    parsed = {}
    for text in texts.unique():
        try:
            parsed[text] = rule.parse(text)
        except UserError:
            raise
        except ValueError:
            parsed[text] = [np.nan]
        if np.isnan(parsed[text]).all():
            raise UserError(f'it takes {rule.takes}, not "{text}".')
    return pd.DataFrame([parsed[text] for text in texts], texts.index, list(rule.defaults), float)


def _store_columns(reading: Reading, header: str) -> dict[str, pd.Series]:
    """Return the stores file's columns for one setting, by role or "" for all roles.

    A column that the model takes as an input is never read as a role's.
    """
    found: dict[str, pd.Series] = {}
    for name, column in () if reading.stores is None else reading.stores.items():
        match = re.fullmatch(f"(?:{header})(?: (.+))?", names.words(name))
        if not match or (match[1] and name in reading.panel.static):
            continue
        if (other := found.setdefault(match[1] or "", column)) is not column:
            raise UserError(f'The stores file has both "{other.name}" and "{name}". Keep one.')
    return found


def _refuse_mistaken_targets(
    listed: dict[str, pd.Series], named: list[str], reading: Reading
) -> None:
    """Refuse a column that is a budget, such as `target sales`, or that misspells a role."""
    recent = pd.DataFrame(reading.panel.sales[:, -RECENT:]).mean(axis=1)
    day = recent.groupby(reading.series["store"]).transform("sum")
    named = [names.words(role) for role in named]
    for role, column in listed.items():
        if role and role in named:
            continue
        hourly = re.search(r"hour|splh", names.words(column.name))
        huge = (pd.to_numeric(column, errors="coerce") / day).median() > _MOST_OF_A_DAY
        if re.search(_MEASURE, role) or (huge and not hourly):
            raise UserError(
                f'The stores file\'s column "{column.name}" looks like a budget, not sales per '
                'labour hour. Remove it, or if it is that, call it "sales per labour hour".'
            )
        if role and (hint := suggestion(role, named)):
            raise UserError(f'The stores file\'s column "{column.name}" names a new role.{hint}')


def _checked(table: pd.DataFrame, reading: Reading) -> pd.DataFrame:
    """Refuse settings that cannot be planned with, and return the rows that have a target.

    A store may lack some of the roles, but not all.
    """
    active = (reading.series["condition"] != "inactive").to_numpy()[table["series"]]
    lacking = table["target"].isna().groupby(table["series"]).transform("all") & active
    sizes = table[["minimum", "maximum"]].replace(np.inf, 0)
    costed = table[["wage", "budget"]].notna().any(axis=None)
    unpaid = costed & active & table["target"].notna() & ~(table["wage"] >= 0)
    store = reading.series["store"].to_numpy()[table["series"]]
    by_store = table.groupby([store, "role"])[["wage", "budget", "shortest", "longest"]]
    varying = (by_store.transform("max") > by_store.transform("min")).any(axis=1)
    for wrong, complaint in (
        (lacking, "has no target. Add one to the stores file, or give --staff.target"),
        (table["target"] <= 0, "needs a target above 0"),
        (((sizes < 0) | (sizes % 1 > 0)).any(axis=1), "needs whole people as minimum and maximum"),
        (table["minimum"] > table["maximum"], "has a minimum crew above its maximum"),
        (unpaid, "needs a wage, or its cost is not known. Give --staff.wage"),
        (varying, "needs the same wage, budget and shift hours all day, as turns cross shifts"),
    ):
        if wrong.any():
            series, role = table.loc[wrong, ["series", "role"]].iloc[0]
            where = reading.label(series)
            raise UserError(f'The role "{role}"{where and f" of {where}"} {complaint}.')
    return table.dropna(subset="target").sort_values("series", kind="stable")
