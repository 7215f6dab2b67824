"""The anchor's helpers, each trusted as far as it earned on days that it had not seen."""

from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, Self

import numpy as np

from deepshift.evaluation.stacking import stack_weights
from deepshift.models.auto.learners import LEARNERS, Learner
from deepshift.models.auto.misses import Misses
from deepshift.models.auto.residual_features import as_matrix

EVEN_DAYS = 500  # series-days at which the learners start from half their full share
FULL_SHARE = 0.8
NETWORKS = "networks"  # the direct networks, which share one weight
NETWORK_SHARE = 0.25  # that they start from
# Toward the starting weights, divided by the days of evidence. It is strong because the folds
# flatter the anchor: its variances were fitted on their days, and the others had fewer days.
SHRINKAGE = 128.0
LARGEST_MISS = 1.5  # in logs


@dataclass(frozen=True)
class Stack:
    weights: dict[str, float] = field(default_factory=lambda: {"anchor": 1.0})
    learners: dict[str, Learner] = field(default_factory=dict)
    features: list[str] = field(default_factory=list)  # that the learners read, in order

    @classmethod
    def fit(
        cls,
        names: list[str],
        features: dict[str, np.ndarray],
        misses: Misses,
        direct: np.ndarray | None,
        effort: float,
        seed: int,
    ) -> tuple[Self, np.ndarray]:
        """The stack, and its correction of each miss in the folds, made without seeing that fold.

        names: of the learners; direct: the same correction by the direct networks, if any.
        """
        matrix, last = as_matrix(features, list(features)), misses.cuts[-1]
        target, weight = misses.miss.clip(-LARGEST_MISS, LARGEST_MISS), np.sqrt(misses.expected)
        weight /= weight.mean()

        def fitted(name: str, cut: int) -> Learner:
            seen = misses.day < cut
            learner = LEARNERS[name](misses.days_before(cut), effort, seed)
            return learner.fit(matrix[seen], target[seen], weight[seen])

        corrections = np.zeros((len(target), 1 + len(names)))  # the anchor's own is 0
        for cut, end in pairwise(misses.cuts):
            if (fold := (misses.origin >= cut) & (misses.origin < end)).any():
                for column, name in enumerate(names, 1):
                    corrections[fold, column] = fitted(name, cut).predict(matrix[fold])
        if direct is not None:
            corrections = np.column_stack([corrections, direct])
        corrections = corrections.clip(-LARGEST_MISS, LARGEST_MISS)

        start = _starting_weights(names, direct is not None, misses.days_before(last))
        weights = _earned_weights(start, corrections, misses)
        learners = {name: fitted(name, last) for name in names if weights[name] > 0}
        return cls(weights, learners, list(features)), corrections @ list(weights.values())

    def correction(self, features: dict[str, np.ndarray]) -> np.ndarray:
        """The learners' weighted correction of the anchor, in logs."""
        matrix = as_matrix(features, self.features)
        each = (self.share(name, own.predict(matrix)) for name, own in self.learners.items())
        return sum(each, np.zeros(len(matrix)))

    def share(self, name: str, correction: np.ndarray) -> np.ndarray:
        return self.weights[name] * correction.clip(-LARGEST_MISS, LARGEST_MISS)

    def state(self) -> dict[str, Any]:
        return {
            "weights": self.weights,
            "clues": self.features,
            "learners": {n: own.state() for n, own in self.learners.items()},
        }

    @classmethod
    def restore(cls, state: dict[str, Any]) -> Self:
        learners = {name: LEARNERS[name]().restore(own) for name, own in state["learners"].items()}
        return cls(state["weights"], learners, state["clues"])


def _starting_weights(learners: list[str], networks: bool, days: int) -> dict[str, float]:
    """The learners start with more, the more series-days there are to learn from."""
    share = bool(learners) * FULL_SHARE * days / (days + EVEN_DAYS)
    start = {"anchor": 1 - share} | {name: share / len(learners) for name in learners}
    if not networks:
        return start
    return {n: (1 - NETWORK_SHARE) * own for n, own in start.items()} | {NETWORKS: NETWORK_SHARE}


def _earned_weights(
    start: dict[str, float], corrections: np.ndarray, misses: Misses
) -> dict[str, float]:
    """Move the weights toward what did best in the folds. corrections: [miss, member]."""
    held = misses.in_folds
    # Stores share their surprises, so many of them are worth fewer independent ones.
    evidence = len(np.unique(misses.day[held])) * np.sqrt(len(np.unique(misses.series[held])))
    each = misses.expected[held, None] * np.exp(corrections[held])
    prior = np.array(list(start.values()))
    found = stack_weights(each, misses.actual[held], prior=prior, shrinkage=SHRINKAGE / evidence)
    return dict(zip(start, found.round(3).tolist(), strict=True))
