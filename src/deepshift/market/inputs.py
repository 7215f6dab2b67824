"""Features as a matrix of numbers: filled, thinned and encoded by the training rows alone."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from deepshift.data.days.panel import Covariate
from deepshift.features.columns import Columns
from deepshift.market.features import LEVEL

MOSTLY_EMPTY = 0.5
COMMON = 0.02  # the share of rows that a name needs for a column of its own


@dataclass(frozen=True)
class FeatureMatrix:
    values: np.ndarray  # [row, column]
    names: list[str]

    @property
    def level(self) -> np.ndarray:
        return self.values[:, self.names.index(LEVEL)].astype(float)

    def starting(self, *prefixes: str) -> np.ndarray:
        """Which columns have a name that starts so."""
        return np.array([name.startswith(prefixes) for name in self.names])


@dataclass(frozen=True)
class Preparation:
    medians: dict[str, float]  # of the numeric features that are kept
    levels: dict[str, list[str]]  # the common names of each categorical feature
    missing: dict[str, float]  # the share of training rows without a value, where there are any

    @classmethod
    def fit(cls, training: pd.DataFrame) -> Self:
        missing = training.isna().mean()
        kept = training.loc[:, (missing <= MOSTLY_EMPTY) | (missing.index == LEVEL)]
        shares = {
            name: column.value_counts(normalize=True, sort=False)
            for name, column in kept.select_dtypes("category").items()
        }
        return cls(
            kept.select_dtypes("number").median().to_dict(),
            {name: sorted(share.index[share >= COMMON]) for name, share in shares.items()},
            missing[missing > 0].to_dict(),
        )

    def design(self, features: pd.DataFrame) -> FeatureMatrix:
        numbers = features.reindex(columns=list(self.medians)).fillna(self.medians)
        blocks, names = [numbers.to_numpy(np.float32)], list(self.medians)
        for name, levels in self.levels.items():
            # The first label stands in for a rare or unseen one, and here it has no column.
            encoder = Columns(
                codes={name: {label: code for code, label in enumerate(["", *levels])}}
            )
            cells = features[name].astype("category").cat
            positions = np.where(cells.codes < 0, np.nan, cells.codes)
            codes = encoder.encode(name, Covariate(positions, tuple(cells.categories)))
            blocks.append(codes[:, None] == 1 + np.arange(len(levels)))
            names += [f"is {name} {level}" for level in levels]
        return FeatureMatrix(np.hstack(blocks), names)

    def repairs(self) -> pd.DataFrame:
        """The features that had missing values, and what was done about them."""
        actions = dict.fromkeys(self.medians, "filled") | dict.fromkeys(self.levels, "left blank")
        rows = [
            (name, 100 * share, actions.get(name, "dropped"), self.medians.get(name, np.nan))
            for name, share in self.missing.items()
        ]
        return pd.DataFrame(rows, columns=["feature", "missing_percent", "action", "filled_with"])
