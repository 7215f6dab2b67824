"""Repeated stratified cross-validation, with everything that is learned learned inside a fold."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, product
from typing import Any

import numpy as np
import pandas as pd
import torch
from joblib import Parallel, delayed
from sklearn import config_context
from sklearn.dummy import DummyClassifier
from threadpoolctl import threadpool_limits

from deepshift.classification import classifiers
from deepshift.classification.encoding import Encoder, take
from deepshift.classification.estimators import fit_together
from deepshift.classification.examples import Examples
from deepshift.classification.folds import deal_folds
from deepshift.errors import UserError
from deepshift.training.device import asked_device, on_device

METRICS = ("accuracy", "f1")
MOST_WORKERS = 4  # more would only wait for Python's lock
CELLS_AT_ONCE = 2**25  # encoded, over the folds that are held in memory together


@dataclass(frozen=True)
class Fold:
    repeat: int
    number: int
    seed: int  # the same for every model, so the networks start from the same weights
    held: np.ndarray  # [row]: true for the rows to predict
    inputs: np.ndarray  # [row, input], by an encoder that saw only the other rows


@dataclass(frozen=True)
class Validation:
    names: list[str]  # of the classes
    counts: dict[str, np.ndarray]  # by model: [repeat, fold, actual class, predicted class]
    bounds: list[float]  # those that `wcnn-auto` chose, one a fold

    def scores(self, metric: str, by_fold: bool = False) -> pd.DataFrame:
        """A column a model. A row is a repeat, scored on all its predictions, or a fold."""
        score = {"accuracy": accuracy, "f1": macro_f1}[metric]
        tables = {name: c if by_fold else c.sum(axis=1) for name, c in self.counts.items()}
        return pd.DataFrame({name: score(table).ravel() for name, table in tables.items()})

    def repeats(self) -> pd.DataFrame:
        """A row for each model and repeat."""
        table = pd.DataFrame({metric: self.scores(metric).unstack() for metric in METRICS})
        table = table.rename_axis(["model", "repeat"]).reset_index()
        return table.assign(repeat=table["repeat"] + 1)

    @cached_property
    def leaderboard(self) -> pd.DataFrame:
        means = {metric: self.scores(metric).mean() for metric in METRICS}
        spreads = {f"{metric}_sd": self.scores(metric).std() for metric in METRICS}
        board = pd.DataFrame(means | spreads).rename_axis("model").reset_index()
        return board.sort_values(list(METRICS), ascending=False, ignore_index=True)

    def confusion(self, model: str) -> pd.DataFrame:
        """Rows in the mean repeat, by actual class (down) and predicted class (across)."""
        counts = self.counts[model].sum(axis=1).mean(axis=0)
        return pd.DataFrame(
            counts, pd.Index(self.names, name="actual"), pd.Index(self.names, name="predicted")
        )


def accuracy(counts: np.ndarray) -> np.ndarray:
    return np.einsum("...ii->...", counts) / counts.sum(axis=(-2, -1))


def macro_f1(counts: np.ndarray) -> np.ndarray:
    """The mean over the classes that occur or are predicted, as scikit-learn has it."""
    mentions = counts.sum(axis=-1) + counts.sum(axis=-2)
    each = 2 * np.einsum("...ii->...i", counts) / np.maximum(mentions, 1)
    return each.sum(axis=-1) / (mentions > 0).sum(axis=-1)


def usable_folds(examples: Examples, wanted: int) -> tuple[int, list[str]]:
    """The folds that the examples allow, and what the user should know of rare classes."""
    group = examples.question.group
    unit = {"none": "rows", None: "units"}.get(group, f'of "{group}"')
    spread = pd.Series(examples.groups).groupby(examples.classes).nunique()
    if (spread >= 2).sum() < 2:
        found = ", ".join(f"{examples.names[code]}: {count}" for code, count in spread.items())
        raise UserError(f"Two classes must each have at least 2 {unit}. There are {found}.")
    folds = min(wanted, len(set(examples.groups)))
    notes = [f"Used {folds} folds, as there are only {folds} {unit}."] if folds < wanted else []
    for code, name in enumerate(examples.names):
        if (count := spread.get(code, 0)) < folds:
            notes.append(
                f'Class "{name}" has {count} {unit} for {folds} folds, so its scores say little.'
            )
    return folds, notes


def cross_validate(
    examples: Examples,
    models: list[str],
    network: Mapping[str, Any],
    folds: int,
    repeats: int,
    seed: int,
    advance: Callable[[], None] = lambda: None,
) -> Validation:
    """Every model meets the same folds. `advance` hears of each fold that one has done."""
    size = len(examples.names)
    counts = {name: np.zeros((repeats, folds, size, size), np.int32) for name in models}
    bounds, device = {}, asked_device()

    def score(names: list[str], lot: list[Fold]) -> None:
        fits = list(product(names, lot))
        estimators = [classifiers.build(name, fold.seed, network) for name, fold in fits]
        fitted = _fitted(names[0], estimators, lot * len(names), examples)
        with (
            on_device(device),
            threadpool_limits(torch.get_num_threads(), "openmp"),  # each thread has its own limit
            config_context(assume_finite=True, skip_parameter_validation=True),
        ):
            for (name, fold), estimator in zip(fits, fitted, strict=True):
                predicted = estimator.predict(fold.inputs[fold.held])
                cells = (examples.classes[fold.held], predicted)
                np.add.at(counts[name][fold.repeat, fold.number], cells, 1)
                if name == classifiers.AUTO:
                    bounds[fold.repeat, fold.number] = estimator.bound_
                advance()

    waiting, batches = _folds(examples, folds, repeats, seed), classifiers.batched(models)
    with _side_by_side(len(batches)) as pool:
        for first in waiting:
            lot = [first, *islice(waiting, CELLS_AT_ONCE // first.inputs.size)]
            pool(delayed(score)(names, lot) for names in batches)
    return Validation(examples.names, counts, [bounds[fold] for fold in sorted(bounds)])


@contextmanager
def _side_by_side(models: int) -> Iterator[Parallel]:
    """Threads that share out torch's: its operations here are too small to keep two busy."""
    threads = torch.get_num_threads()
    workers = min(threads, models, MOST_WORKERS)
    torch.set_num_threads(threads // workers)
    try:
        with threadpool_limits(threads // workers, "blas"):
            yield Parallel(workers, "threading", batch_size=1)
    finally:
        torch.set_num_threads(threads)


def _folds(examples: Examples, folds: int, repeats: int, seed: int) -> Iterator[Fold]:
    for repeat in range(repeats):
        random = np.random.default_rng([seed, repeat])
        numbers = deal_folds(examples.classes, examples.groups, folds, random)
        for number in range(folds):
            held = numbers == number
            inputs = Encoder().fit(take(examples.inputs, ~held)).transform(examples.inputs)
            yield Fold(repeat, number, int(random.integers(2**31 - 1)), held, inputs)


def _fitted(name: str, estimators: list[Any], lot: list[Fold], examples: Examples) -> Iterator[Any]:
    samples = [
        (fold.inputs[~fold.held], examples.classes[~fold.held], examples.groups[~fold.held])
        for fold in lot
    ]
    if name not in classifiers.RIVALS:
        fit_together(estimators, samples)
        yield from estimators
        return
    for inputs, classes, _ in samples:
        estimator = estimators.pop(0)  # let go of each, as some keep all their rows
        lone = len(set(classes)) == 1  # which an SVM refuses
        yield (DummyClassifier() if lone else estimator).fit(inputs, classes)
