"""From a table's columns to numbers: standardised amounts and one-hot categories."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Self

import numpy as np
import pandas as pd

from deepshift.data.days.panel import Covariate
from deepshift.features.columns import Columns
from deepshift.tables.cells import label_key, labels
from deepshift.tables.numbers import parse_numbers

MOST_CATEGORIES = 50  # of a column; the rarer ones share the code of all zeros
Covariates = Mapping[str, Covariate]  # each of [row]


def as_inputs(table: pd.DataFrame, categorical: Collection[str]) -> dict[str, Covariate]:
    """Nothing is learned here. An empty cell is NaN among numbers, and a category of its own."""
    inputs = {}
    for name in table:
        if name in categorical:
            cells = labels(table[name])
            keys = tuple(map(label_key, cells.categories))
            inputs[name] = Covariate(cells.codes.astype(np.float32), keys)
        else:
            inputs[name] = Covariate(parse_numbers(table[name]))
    return inputs


def take(inputs: Covariates, rows: np.ndarray) -> Covariates:
    return {name: replace(column, values=column.values[rows]) for name, column in inputs.items()}


class Encoder(Columns):
    """An empty number becomes the median, and an unseen category the commonest one."""

    def fit(self, inputs: Covariates) -> Self:
        for name, column in inputs.items():
            self.learn(name, column)
        return self

    def transform(self, inputs: Covariates) -> np.ndarray:
        """[row, encoded input]."""
        parts = [self.encode(name, inputs[name])[:, None] for name in self.scalers]
        for name, codes in self.codes.items():
            commonest = list(codes.values())[:MOST_CATEGORIES]
            parts.append(self.encode(name, inputs[name])[:, None] == commonest)
        return np.concatenate(parts, axis=1, dtype=np.float32)

    def unseen(self, inputs: Covariates) -> dict[str, list[str]]:
        """The categories that were not there to learn from, by column."""
        new = {
            name: [label for label in inputs[name].labels or () if label not in codes]
            for name, codes in self.codes.items()
            if name in inputs
        }
        return {name: found for name, found in new.items() if found}
