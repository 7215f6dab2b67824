"""What the rows themselves show of series: which columns tell them apart, and which are totals."""

import shlex
from itertools import chain, combinations

import numpy as np
import pandas as pd
from pandas.api.types import union_categoricals

from deepshift.data.till import vocabulary
from deepshift.data.till.ledger import Reason
from deepshift.data.till.lines import Lines
from deepshift.data.till.sample import called, is_price
from deepshift.data.till.sums import are_proportional, equal, totals_among
from deepshift.errors import UserError
from deepshift.tables import names
from deepshift.tables.cells import labels, matching
from deepshift.tables.timestamps import DAY
from deepshift.tables.typed import is_numeric

_TRIED = 12  # columns, alone and in pairs
_DAYS = 400  # on which a total is checked
_FIGURE = [vocabulary.ORDER, *vocabulary.MONEY_RANKS[:-1], *vocabulary.COUNT_RANKS]


def telling_columns(lines: Lines) -> pd.DataFrame:
    """The column, or the pair, under which each date occurs once per value. A row a line."""
    rows, none = np.flatnonzero(lines.used), pd.DataFrame(index=range(len(lines.day)))
    if not (rows.size and _are_totals(lines) and (groups := _plausible(lines))):
        return none
    moment = _codes(_moments(lines)[rows], lines.store[rows], *_services(lines, rows))
    if len(rows) < 1.3 * (moment.max() + 1):
        return none
    cells = _read(lines, list(dict.fromkeys(chain(*groups))))
    own, day, amount = _codes(moment, lines.file[rows]), lines.day[rows], lines.amount[rows]
    for size in (1, 2):
        found = [
            cells[group]
            for group in groups
            if len(group) == size
            and _tells_apart(
                _codes(*(cells[n].cat.codes.to_numpy()[rows] for n in group)),
                moment,
                own,
                day,
                amount,
            )
            and not any(_numbers_the_day(cells[n].iloc[rows], moment) for n in group)
        ]
        if found:  # a name before a number that says the same
            return min(found, key=lambda keys: sum(is_numeric(keys[name]) for name in keys))
    return none


def is_breakdown(keys: pd.Series, lines: Lines) -> bool:
    """Whether the column divides one store's sales, by tender, department or item."""
    name, values = str(keys.name), pd.Series(keys[lines.used].unique(), dtype=object)
    if called(name, vocabulary.ITEM):  # forecasters call any series an item, but give it no price
        columns = lines.exports[0].table.names
        priced = any(is_price(n) or called(n, *vocabulary.QUANTITY_RANKS) for n in columns)
        listed = lines.used.sum() > 0.9 * len(values) * len(np.unique(lines.day[lines.used]))
        generic = names.named(lines.exports[0].roles.measure.factors, "target|y")
        return priced or not (listed or generic)
    parts = matching(values, f"{vocabulary.TENDER}|{vocabulary.PART}").mean() >= 0.5
    return parts or called(name, vocabulary.BREAKDOWN)


def refuse_plans(parts: pd.DataFrame, lines: Lines) -> None:
    """Rows of a budget or of last year are neither another store nor a part of the sales."""
    for name in parts:
        if planned := names.named(parts[name][lines.used].unique(), vocabulary.PLANNED):
            rows = shlex.quote(f"{name}={','.join(planned)}")
            raise UserError(
                f'{lines.exports[0].name}, column "{name}": rows of "{planned[0]}" seem to be no '
                f"real sales. Leave them out with --data.exclude {rows}."
            )


def drop_totals(lines: Lines, parts: pd.DataFrame) -> None:
    """Set aside a store, shift or one of the other `parts` that is the sum of its like."""
    if not _are_totals(lines):
        return
    keys = [labels(lines.stores[name]).rename_categories(str)[lines.store] for name in lines.stores]
    keys += [parts[name].array for name in parts] + [lines.service] * (lines.service is not None)
    recent = lines.day >= np.sort(pd.unique(lines.day[lines.used]))[-_DAYS:].min(initial=2**31 - 1)
    for key in [key for key in keys if len(key.categories) > 1]:
        rows = np.flatnonzero(lines.used & recent)
        # Within one value of each other key, if they cross; stores within regions do not.
        crossed = [
            k for k in keys if k is not key and not _is_nested(key.codes[rows], k.codes[rows])
        ]
        cell = _codes(_moments(lines)[rows], *(k.codes[rows] for k in crossed))
        rows, cell = (column[cell > cell.max(initial=0) - _DAYS] for column in (rows, cell))
        values = np.zeros((min(_DAYS, cell.max(initial=0) + 1), len(key.categories)))
        np.add.at(
            values,
            (cell - cell.min(initial=cell.max(initial=0)), key.codes[rows]),
            lines.amount[rows],
        )
        for total in _totals(values, list(key.categories)):
            lines.reason[lines.used & (key.codes == total)] = Reason.TOTAL
            lines.notes.append(
                f'"{key.categories[total]}" is the sum of others, so it is left out.'
            )


def _totals(values: np.ndarray, found: list[str]) -> list[int]:
    """A name such as All stores is believed on weaker evidence."""
    named = [n for n, label in enumerate(found) if called(label, names.TOTAL, vocabulary.EVERY)]
    totals = [
        total
        for total, parts in totals_among(values).items()
        if total in named or (len(values) > 4 and not are_proportional(values[:, parts]))
    ]
    rest = values[:, [n for n in range(len(found)) if n not in named + totals]].sum(axis=1)
    alike = [n for n in named if equal(values[:, n], rest, values[:, n] != 0, 0.05 * np.abs(rest))]
    return sorted({*totals, *alike})


def _are_totals(lines: Lines) -> bool:
    """Whether the rows may be totals by day or hour, which sales at any minute are not."""
    timed = lines.minute is not None and (lines.minute[lines.used][:100_000] % 15).any()
    return not timed and lines.status is None and bool(lines.exports[0].roles.measure.factors)


def _plausible(lines: Lines) -> list[list[str]]:
    """The unused columns, and their pairs, that the first rows of the longest file allow."""
    position, export = max(enumerate(lines.exports), key=lambda pair: len(pair[1].rows))
    head = export.table.head
    free = [
        name
        for name in export.unused
        if all(names.match_column(name, other.table.names) for other in lines.exports)
        and not (head[name].is_unique and head[export.roles.time[0]].nunique() > 2)  # a row's id
        and not (called(name, *_FIGURE) or is_price(name))
        and not matching(head[name], r"[^\pL]*\d[.,]\d*[1-9]\d*[^\pL]*").mean() > 0.3
    ]
    free = sorted(free, key=lambda name: is_numeric(head[name]))[:_TRIED]
    taken = [
        *export.roles.time,
        *export.keys,
        *([] if export.shift is None else [export.shift.name]),
    ]
    codes = pd.DataFrame({n: pd.factorize(head[n])[0] for n in head if n in taken + free})
    codes = codes[lines.used[lines.file == position][: len(head)]]
    groups = [list(group) for size in (1, 2) for group in combinations(free, size)]
    known = [name for name in taken if name in codes]
    return [group for group in groups if codes.duplicated(known + group).mean() < 0.05]


def _read(lines: Lines, columns: list[str]) -> pd.DataFrame:
    read = []
    for export in lines.exports if columns else []:
        own = [names.find_column(name, export.table.names) for name in columns]
        read.append(export.table.read(own).set_axis(columns, axis="columns"))
    joined = {n: union_categoricals([labels(cells[n]) for cells in read]) for n in columns}
    return pd.DataFrame({name: labels(pd.Series(column)) for name, column in joined.items()})


def _tells_apart(
    key: np.ndarray, moment: np.ndarray, own: np.ndarray, day: np.ndarray, amount: np.ndarray
) -> bool:
    """Whether no value repeats a moment in its `own` file, and each is there on most days."""
    if _codes(key, own).max() + 1 < 0.98 * len(key):
        return False
    place = np.unique(day, return_inverse=True)[1]
    days = pd.Series(place).groupby(key).agg(["min", "max", "nunique"])
    regular = days["nunique"].sum() > 0.5 * (days["max"] - days["min"] + 1).sum()
    lasting = days["nunique"].mean() >= max(2, min(5, 0.6 * (place.max() + 1)))
    # Two exports of the same sales differ in a column too, such as the day they were made.
    sold = amount != 0
    copies = _codes(moment[sold], amount[sold]).max(initial=0) + 1 < 1.05 * len(
        np.unique(moment[sold])
    )
    return bool(len(days) > 1 and regular and lasting and not (copies and own.max() > moment.max()))


def _numbers_the_day(key: pd.Series, moment: np.ndarray) -> bool:
    """Whether it counts each day's tickets from 1, up to a number that differs from day to day."""
    numbers = pd.to_numeric(key.cat.categories, errors="coerce").to_numpy(float)[key.cat.codes]
    days = pd.Series(numbers).groupby(moment).agg(["min", "max", "size"])
    counted = (days["max"] - days["min"] + 1 == days["size"]) & (days["min"] == days["min"].min())
    return bool(counted.mean() > 0.8 and (days["size"].diff() != 0).mean() > 0.5)


def _is_nested(one: np.ndarray, other: np.ndarray) -> bool:
    return (
        _codes(one, other).max(initial=0)
        < 1.5 * max(len(np.unique(one)), len(np.unique(other))) - 1
    )


def _moments(lines: Lines) -> np.ndarray:
    return lines.day.astype(np.int64) * 2 * DAY + (0 if lines.minute is None else lines.minute)


def _services(lines: Lines, rows: np.ndarray) -> list[np.ndarray]:
    return [] if lines.service is None else [lines.service.codes[rows]]


def _codes(*columns: np.ndarray) -> np.ndarray:
    """A number for each combination of the columns' values, in their order."""
    codes = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        own, values = pd.factorize(column, sort=True)
        codes = np.unique(codes * len(values) + own, return_inverse=True)[1] if codes.any() else own
    return codes
