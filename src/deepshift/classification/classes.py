"""A target column as classes: its own labels, or an amount cut at edges."""

from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from deepshift.errors import UserError
from deepshift.settings import as_list
from deepshift.tables.cells import label_key, labels, refuse_cells, spelled

MOST_CLASSES = 50
LEVELS = {2: ["Low", "High"], 3: ["Low", "Average", "High"]}


def read_edges(given: Any) -> list[float] | None:
    if given is None:
        return None
    try:
        edges = [] if given == "none" else [float(edge) for edge in as_list(given)]
    except ValueError:
        edges = [np.nan]
    if len(edges) >= MOST_CLASSES:
        raise UserError(f"--edges can make at most {MOST_CLASSES} classes.")
    if edges != sorted(set(edges)) or not np.isfinite(edges).all():
        raise UserError(f"--edges takes rising numbers, such as 170,200, not {given}.")
    return edges


def thirds(amounts: pd.Series, notes: list[str]) -> list[float]:
    quantiles = np.unique(amounts.quantile([1 / 3, 2 / 3], interpolation="higher"))
    above_least = amounts[amounts > amounts.min()]
    edges = quantiles[quantiles > amounts.min()].tolist() or [
        min(above_least, default=amounts.min())
    ]
    cuts = " and ".join(map(spelled, edges))
    notes.append(f'Cut "{amounts.name}" at {cuts}, its thirds. Set your own with --edges.')
    return list(map(float, edges))


def cut_classes(amounts: pd.Series, cuts: list[float], given: Any) -> tuple[list[str], np.ndarray]:
    """An amount on an edge belongs to the class above it."""
    edges = list(map(spelled, cuts))
    spans = [f"under {edges[0]}", *map(" to ".join, pairwise(edges)), f"{edges[-1]} and over"]
    names = list(map(str, as_list(given))) or LEVELS.get(len(spans), spans)
    if not len(names) == len(set(names)) == len(spans):
        raise UserError(f"{len(edges)} edges need {len(spans)} different names in --classes.")
    classes = np.digitize(amounts, cuts)
    if len(set(classes)) < 2:
        raise UserError(
            f'"{amounts.name}" runs from {amounts.min():g} to {amounts.max():g}, all in one class. '
            "Choose other --edges, or sum it for each store with --group COLUMN."
        )
    return names, classes


def named_classes(column: pd.Series, order: Any) -> tuple[list[str], np.ndarray]:
    cells = labels(column)
    if len(cells.categories) > MOST_CLASSES:
        raise UserError(
            f'"{column.name}" has {len(cells.categories):,} classes and the most is '
            f"{MOST_CLASSES}. Choose another --target, or merge some."
        )
    names = list(map(spelled, as_list(order))) or list(cells.categories)
    positions = {label_key(name): position for position, name in enumerate(names)}
    classes = np.array([positions.get(label_key(name), -1) for name in cells.categories])
    refuse_cells(column, classes[cells.codes] < 0, "is missing from --classes.")
    return names, classes[cells.codes]
