"""Rows that repeat one unit, such as a store's weeks, found from the table's contents.

If a unit's rows fall in several folds, a model can recognise the unit by its inputs and recall its
class. It then scores well with inputs that say nothing of a unit that it has never seen.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from deepshift.classification import columns

MANY = 20  # units; holding so many apart costs a real effect little
STEADY = 0.9  # the likeness at which a column counts as constant within the units
ALIKE = 0.05  # the least likeness of the target that could leak
MOST_COLUMNS, MOST_STARTS = 40, 3  # that are tried, alone and as the first of a combination


@dataclass(frozen=True)
class Units:
    keys: list[str]  # the columns in which one unit's rows are alike
    codes: np.ndarray  # [row]


def find_units(table: pd.DataFrame, target: pd.Series) -> Units | None:
    """Of the ways in which the rows repeat, that within which the target is most alike."""
    amounts = columns.is_number(target) and target.nunique() > columns.FEW_VALUES
    classes = _codes(np.ceil(3 * target.rank(pct=True)) if amounts else target)
    codes = {name: _codes(table[name]) for name in table}
    repeating = [
        n
        for n in codes
        if _repeats(codes[n])
        and columns.relation(table[n], target, classes) not in ("band", "unclear")
    ]
    repeating.sort(key=lambda name: -_likeness(classes, codes[name]))
    usable = {name: codes[name] for name in repeating[:MOST_COLUMNS]}

    named = [Units([name], own) for name, own in usable.items()]
    combined = [_narrowed(units, usable) for units in named[:MOST_STARTS]]
    found = [u for u in named + combined if _repeats(u.codes) and _evident(u, table, usable)]

    def merit(units: Units) -> tuple[float, bool]:
        """A combination may split a unit whose inputs changed, so one column is preferred."""
        likeness = _likeness(classes, units.codes) * (STEADY if len(units.keys) > 1 else 1)
        return round(likeness, 2), not columns.is_number(table[units.keys[0]])

    best = max(found, key=merit, default=None)
    return best if best and merit(best)[0] >= ALIKE else None


def _narrowed(units: Units, codes: dict[str, np.ndarray]) -> Units:
    """Add the columns in which alike rows agree beyond chance, while that agreement grows."""
    least = ALIKE / 2
    while rest := {n: _likeness(codes[n], units.codes) for n in codes if n not in units.keys}:
        name = max(rest, key=rest.__getitem__)
        if rest[name] < least:
            break
        if rest[name] < STEADY:  # else it follows from the keys, and narrows nothing
            least = max(least, 0.8 * rest[name])
        units = Units([*units.keys, name], _joined(units.codes, codes[name]))
    return units


def _evident(units: Units, table: pd.DataFrame, codes: dict[str, np.ndarray]) -> bool:
    """Whether these are units, and not merely the levels of a cause such as a store's size."""
    count, key = len(np.unique(units.codes)), table[units.keys[0]]
    likeness = [_likeness(own, units.codes) for own in codes.values()]
    steady = sum(value >= STEADY for value in likeness)
    if count >= MANY and (steady > 1 or _is_measured(key)):
        return True
    if count > columns.FEW_VALUES and steady > max(2, len(codes) / 2):
        return True
    # Another column, such as the week, never repeats within a unit, though by chance it would.
    pairs = _pairs(units.codes)
    return (count > 2 and not columns.promotion_column(units.keys)) and any(
        pairs * _chance(own) >= 10 and not _pairs(_joined(units.codes, own))
        for own in codes.values()
    )


def _is_measured(column: pd.Series) -> bool:
    """Whether its numbers are so fine that two rows would hardly agree by chance."""
    values = np.unique(column.dropna()) if columns.is_number(column) else np.empty(0)
    return len(values) > 1 and np.ptp(values) > 2 * len(values) * np.diff(values).min()


def _codes(column: pd.Series) -> np.ndarray:
    return pd.factorize(columns.codes_of(column))[0]


def _repeats(codes: np.ndarray) -> bool:
    sizes = np.bincount(codes)
    return sizes.max() < len(codes) and sizes[sizes > 1].sum() >= len(codes) / 2


def _likeness(codes: np.ndarray, units: np.ndarray) -> float:
    """How often two rows of one unit agree: 0 if as often as any two rows, 1 if always."""
    agreed, chance = _pairs(_joined(units, codes)) / max(_pairs(units), 1), _chance(codes)
    return (agreed - chance) / (1 - chance) if chance < 1 else 0.0


def _chance(codes: np.ndarray) -> float:
    return _pairs(codes) / (len(codes) * (len(codes) - 1))


def _pairs(codes: np.ndarray) -> int:
    """The ordered pairs of rows that agree."""
    sizes = np.bincount(codes)
    return int(sizes @ (sizes - 1))


def _joined(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return pd.factorize(first * (second.max() + 1) + second)[0]
