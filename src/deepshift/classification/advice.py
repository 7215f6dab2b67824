"""Which option to choose for which rows, and what that would gain.

Classes hide most of a gain, so it comes from a regression of the amount itself on the option and
the other inputs. The rows are split by one input only where the best option evidently differs.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats

from deepshift.classification.encoding import Encoder
from deepshift.classification.examples import Examples
from deepshift.tables.cells import labels, spelled

CONFIDENCE = 0.95
MOST_PARTS = 10  # that one input splits the rows into
FEWEST = 2  # units of each part under each option
CHANCE = 0.01  # of splitting by some input although the options work alike for all rows
FLAT = 1e-6  # a prior so weak that an effect which the data cannot settle gets a vast range


@dataclass(frozen=True)
class Advice:
    split: str | None  # the input that the choice depends on
    parts: pd.DataFrame  # part, count, choose, gain, low, high, and the options that come `close`
    gain: float  # for the mean row, over the options that the rows had
    margin: float  # half the width of its range
    usual: float  # the mean outcome
    misfit: float  # the regression's sum of squares
    freedom: int


def advise(examples: Examples, vary: str) -> Advice | None:
    """Gains are in the target's amounts, or else in percentage points of the highest class.

    None if the classes have no order, or if there is too little to compare the options by.
    """
    question, table = examples.question, examples.table
    if not question.classes:
        return None
    top = 100.0 * (examples.classes == len(examples.names) - 1)
    others = [name for name in question.inputs if name != vary]
    encoded = Encoder().fit({name: examples.inputs[name] for name in others})
    held = encoded.transform(examples.inputs) if others else np.empty((len(table), 0))
    numbers = pd.DataFrame(
        np.column_stack([table[question.target] if question.edges else top, held])
    )
    options = labels(table[vary])

    def by(split: str | None) -> Advice | None:
        parts = (
            _parts(table[split], split in question.categorical)
            if split
            else np.full(len(table), "all")
        )
        cells = numbers.groupby([examples.groups, parts, options], observed=True).mean()
        return _compared(cells, split)  # a unit's rows under one option are one observation

    if not (whole := by(None)):
        return None

    def chance(split: Advice) -> float:
        """Of a fit this much better, by the F-test."""
        spent = whole.freedom - split.freedom
        if spent <= 0 or split.parts["choose"].nunique() < 2:
            return 1.0
        ratio = (whole.misfit - split.misfit) / spent / (split.misfit / split.freedom)
        return stats.f.sf(ratio, spent, split.freedom)

    steady = [n for n in others if table[n].groupby(examples.groups).nunique().max() == 1]
    best = min(filter(None, map(by, steady)), key=chance, default=None)
    return best if best and chance(best) < CHANCE / len(steady) else whole


def _parts(column: pd.Series, categorical: bool) -> np.ndarray:
    if categorical:
        return np.asarray(labels(column))
    middle = column.median()
    return np.where(column > middle, f"over {spelled(middle)}", f"up to {spelled(middle)}")


def _compared(cells: pd.DataFrame, split: str | None) -> Advice | None:
    """cells: the outcome and then the other inputs, by unit, part and option."""
    units, parts, options = (cells.index.get_level_values(level) for level in range(3))
    counts = pd.crosstab(parts, options)
    count, choices = counts.shape
    if choices < 2 or count > MOST_PARTS or (split and counts.min(axis=None) < FEWEST):
        return None
    cell = counts.index.get_indexer(parts) * choices + counts.columns.get_indexer(options)
    outcome, held = cells[0].to_numpy(), cells.to_numpy()[:, 1:]
    roomy = counts.size + held.shape[1] <= len(cells) / 2
    X = np.hstack([np.eye(counts.size)[cell], held if roomy else held[:, :0]])
    gram = X.T @ X
    freedom = len(X) - int(np.linalg.matrix_rank(gram))
    if freedom < FEWEST:
        return None
    inverse = np.linalg.inv(gram + FLAT * np.eye(len(gram)))
    effects = inverse @ (X.T @ (outcome - outcome.mean()))
    misfit = np.square(outcome - outcome.mean() - X @ effects).sum() + FLAT
    # The best of several options looks better than it is, so the range holds for all at once.
    reach = stats.t.isf((1 - CONFIDENCE) / 2 / choices, freedom) * np.sqrt(misfit / freedom)

    def ranged(contrasts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return contrasts @ effects, reach * np.sqrt(((contrasts @ inverse) * contrasts).sum(-1))

    rows, total = [], np.zeros(len(gram))
    each = np.eye(counts.size, len(gram)).reshape(count, choices, -1)
    for own, (part, had) in zip(each, counts.iterrows(), strict=True):
        switches = own - had.to_numpy() / had.sum() @ own
        gain, margin = ranged(switches)
        best = (gain - margin).argmax()
        lead, doubt = ranged(own[best] - own)
        close = [name for name in had.index[lead <= doubt] if name != had.index[best]]
        low, high = gain[best] - margin[best], gain[best] + margin[best]
        size = units[parts == part].nunique()
        rows.append((part, size, had.index[best], gain[best], low, high, ", ".join(close)))
        total += switches[best] * had.sum() / len(cells)
    table = pd.DataFrame(rows, columns=["part", "count", "choose", "gain", "low", "high", "close"])
    gain, margin = ranged(total)
    return Advice(split, table, float(gain), float(margin), outcome.mean(), misfit, freedom)
