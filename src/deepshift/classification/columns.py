"""Which of a table's columns a classifier may learn from, where the user has not said."""

import re

import numpy as np
import pandas as pd

from deepshift.classification.encoding import MOST_CATEGORIES
from deepshift.data.till.vocabulary import MONEY_RANKS, STORE_RANKS
from deepshift.tables.cells import labels
from deepshift.tables.names import best_named, named, words
from deepshift.tables.numbers import numeric_cells
from deepshift.tables.typed import is_numeric

CODE = r"(.* )?(id|code|no|nr|number)"
PROMOTION = [r"(promo|promotion|campaign|offer)( (id|type|name|code))?"]
SALES = "|".join([r".*\b(sales?|revenue|turnover|takings|sold|profit)\b.*", *MONEY_RANKS[:-1]])
FEW_VALUES = 5  # whole numbers with no more values than this are taken for codes
ENOUGH_ROWS = 30  # with fewer, a column could mirror the target by chance


def store_column(table: pd.DataFrame) -> str | None:
    """An evident store column in which some store has several rows."""
    stores = best_named(table, STORE_RANKS)
    return next((name for name in stores if 1 < table[name].nunique() < table[name].count()), None)


def promotion_column(names: list[str]) -> str | None:
    return next(iter(best_named(names, PROMOTION)), None)


def is_number(column: pd.Series) -> bool:
    return column.dtype.kind in "iuf"


def codes_of(column: pd.Series) -> np.ndarray:
    """Equal for cells that mean the same."""
    return pd.factorize(column)[0] if is_number(column) else labels(column).codes


def is_categorical(column: pd.Series, guess_codes: bool) -> bool:
    """Text is, and whole numbers may be. A few words among numbers are cells to correct."""
    coded = bool(named([str(column.name)], "|".join([CODE, *PROMOTION])))
    coded |= column.nunique() <= FEW_VALUES
    if is_number(column):
        return guess_codes and coded and bool((column.dropna() % 1 == 0).all())
    return coded or not (is_numeric(column) and numeric_cells(column)[1].size)


def objection(column: pd.Series, target: pd.Series, classes: np.ndarray) -> str | None:
    """Why the column is no input, if it is none. `target` holds the classes or their numbers."""
    name, distinct = str(column.name), column.nunique()
    if column.nunique(dropna=False) < 2:
        return "never varies"
    naming = is_categorical(column, True) or named([name], "|".join(STORE_RANKS))
    scattered = column.value_counts().head(MOST_CATEGORIES).sum() < column.count() / 4
    if naming and (scattered or distinct > max(len(column) / 2, FEW_VALUES)):
        return "has so many labels that it tells rows apart rather than describing them"
    after_target = re.search(rf"\b{re.escape(words(str(target.name)))}\b", words(name))
    if named([name], SALES) or (after_target and is_number(target) and is_number(column)):
        return "is named like a figure of sales or of the target"
    chosen_beforehand = promotion_column([name])
    if not chosen_beforehand and column.count() >= ENOUGH_ROWS and mirrors(column, target, classes):
        return "gives the class away, so it seems derived from the target"
    return None


def mirrors(column: pd.Series, target: pd.Series, classes: np.ndarray) -> bool:
    """Whether it is the target under other names, in other units, or cut into bands."""
    filled = column.notna().to_numpy()
    column, target, classes = column[filled], target[filled], classes[filled]
    codes = codes_of(column)
    if len(set(classes)) < 2 or len(set(codes)) < 2:
        return False
    if len(set(codes)) == len(set(classes)) == len(set(zip(codes, classes, strict=True))):
        return True
    if is_number(column) and (_gaps(column, classes) > 0).all():
        return True
    if not is_number(target) or target.nunique() <= FEW_VALUES:
        return False
    if is_number(column) and abs(column.rank().corr(target.rank())) > 0.99:
        return True
    gaps = _gaps(target, codes)  # a cause that strong would leave room between its levels
    return bool(((gaps > 0) & (gaps < 0.1 * np.ptp(target))).all())


def _gaps(amounts: pd.Series, groups: np.ndarray) -> np.ndarray:
    """From each group's largest amount to the next one's least: negative where they overlap."""
    spans = amounts.groupby(groups).agg(["min", "max"]).sort_values("min").to_numpy()
    return spans[1:, 0] - spans[:-1, 1]
