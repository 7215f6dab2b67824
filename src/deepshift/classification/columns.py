"""Which of a table's columns a classifier may learn from, where the user has not said."""

import re
from itertools import chain, combinations

import numpy as np
import pandas as pd

from deepshift.classification.bands import Verdict, band_or_cause, gaps
from deepshift.classification.encoding import MOST_CATEGORIES
from deepshift.data.vocabulary import MONEY_RANKS, STORE_RANKS
from deepshift.tables.cells import labels
from deepshift.tables.names import best_named, named, words
from deepshift.tables.numbers import numeric_cells
from deepshift.tables.typed import is_numeric

CODE = r"(.* )?(id|code|no|nr|number)"
PROMOTION = [r"(promo|promotion|campaign|offer)( (id|type|name|code))?"]
SALES = "|".join([r".*\b(sales?|revenue|turnover|takings|sold|profit)\b.*", *MONEY_RANKS[:-1]])
FEW_VALUES = 5  # whole numbers with no more values than this are taken for codes
ENOUGH_ROWS = 30  # with fewer, a column could mirror the target by chance
ROWS_A_CELL = 10  # columns that divide the rows more finely could settle another by chance
MOST_PAIRED = 20  # columns, which bounds the time to try their pairs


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
    if input_relation(column, target, classes) == "band":
        return "gives the class away, so it seems derived from the target"
    return None


def input_relation(column: pd.Series, target: pd.Series, classes: np.ndarray) -> Verdict | None:
    """Its `relation`, unless it was chosen beforehand or has too few rows to be held against it."""
    if promotion_column([str(column.name)]) or column.count() < ENOUGH_ROWS:
        return None
    return relation(column, target, classes)


def relation(column: pd.Series, target: pd.Series, classes: np.ndarray) -> Verdict | None:
    """How the column comes to tell the target's range by itself; None if it does not.

    The target under other names or in other units counts as a band.
    """
    filled = column.notna().to_numpy()
    column, target, classes = column[filled], target[filled], classes[filled]
    codes = codes_of(column)
    if len(set(classes)) < 2 or len(set(codes)) < 2:
        return None
    same = len(set(codes)) == len(set(classes)) == len(set(zip(codes, classes, strict=True)))
    verdict = _relation_to_amounts(column, target, codes)
    if verdict == "cause" and same:
        return "unclear"  # a copy of the classes is the same, if their edges lie between clusters
    separates = same or (is_number(column) and (gaps(column, classes) > 0).all())
    return verdict or ("band" if separates else None)


def _relation_to_amounts(column: pd.Series, target: pd.Series, codes: np.ndarray) -> Verdict | None:
    if not is_number(target) or target.nunique() <= FEW_VALUES:
        return None
    if is_number(column) and abs(column.rank().corr(target.rank())) > 0.99:
        return "band"
    if is_number(column) and column.nunique() > target.nunique() / 2:
        return None  # a band merges amounts; this measure has about one value for each
    return band_or_cause(target, codes)


def told_by(column: pd.Series, others: pd.DataFrame) -> list[str]:
    """One or two of the `others` whose values settle the column's; none if there are no such."""
    most = len(column) / ROWS_A_CELL
    codes = pd.DataFrame({name: codes_of(own) for name, own in others.items()})
    few = [name for name in codes if codes[name].nunique() <= most]
    own = pd.Series(codes_of(column))
    for group in chain(combinations(few, 1), combinations(few[:MOST_PAIRED], 2)):
        cells = own.groupby([codes[name] for name in group]).nunique()
        if len(cells) <= most and (cells == 1).all():
            return list(group)
    return []
