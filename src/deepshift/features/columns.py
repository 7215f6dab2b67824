"""Scalers and vocabularies: how covariates become numbers, as learned from training days."""

from dataclasses import dataclass, field

import numpy as np

from deepshift.data.days.panel import Covariate
from deepshift.errors import UserError

LIMIT = 6.0  # standard deviations; a wild value must not swamp a model


@dataclass
class Columns:
    """Plain values only, so that it can be stored in a checkpoint."""

    scalers: dict[str, list[float]] = field(default_factory=dict)  # stand-in, centre, 1 / spread
    # Codes are unique across columns. A column's first label stands in for any it has not seen.
    codes: dict[str, dict[str, int]] = field(default_factory=dict)

    @property
    def categories(self) -> int:
        return sum(map(len, self.codes.values()))

    def learn(self, name: str, column: Covariate) -> None:
        """Add a column, or new labels to one. What was learned before keeps its meaning."""
        if column.labels is None:
            self.scalers.setdefault(name, _scaler(column.values))
            return
        labels = (*column.labels, "")
        counts = np.bincount(_positions(column).ravel(), minlength=len(labels))
        codes = self.codes.setdefault(name, {})
        for position in sorted(np.flatnonzero(counts), key=lambda p: (-counts[p], labels[p])):
            codes.setdefault(labels[position], self.categories)

    def encode(self, name: str, column: Covariate) -> np.ndarray:
        """Standardised float32, or int64 codes."""
        if name not in (self.scalers if column.labels is None else self.codes):
            was, now = ("text", "numbers") if column.labels is None else ("numbers", "text")
            raise UserError(f'"{name}" held {was} when the model was trained, but holds {now} now.')
        if column.labels is None:
            stand_in, centre, gain = self.scalers[name]
            values = np.nan_to_num(column.values.astype(np.float32), nan=stand_in)
            return np.clip((values - centre) * gain, -LIMIT, LIMIT)
        codes = self.codes[name]
        commonest = next(iter(codes.values()))
        table = np.array([codes.get(label, commonest) for label in (*column.labels, "")])
        return table[_positions(column)]


def _positions(column: Covariate) -> np.ndarray:
    """Positions in the labels, with one past the last for an empty cell."""
    return np.nan_to_num(column.values, nan=len(column.labels or ())).astype(np.int64)


def _scaler(values: np.ndarray) -> list[float]:
    seen = values[~np.isnan(values)].astype(np.float64)
    if not seen.size or seen.min() == seen.max():
        return [0.0, 0.0, 0.0]  # nothing can be learned from it, so later values are ignored
    if ((seen == 0) | (seen == 1)).all():
        return [0.0, 0.0, 1.0]
    return [float(np.median(seen)), float(seen.mean()), float(1 / seen.std())]
