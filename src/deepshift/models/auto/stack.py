"""The anchor's helpers, each trusted as far as it earned on days that it had not seen."""

from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, Self

import numpy as np

from deepshift.evaluation.stacking import stack_weights
from deepshift.models.auto.learners import LEARNERS, Learner
from deepshift.models.auto.residual_features import as_matrix

FEWEST_DAYS = 150  # series-days that a learner needs
FOLD_DAYS = 182
FEW_ROWS = 10_000  # with no more, a third fold is cheap
EVEN_DAYS = 500  # series-days at which the learners start from half their full share
FULL_SHARE = 0.8
NETWORKS = "networks"  # the direct networks, which share one weight
NETWORK_SHARE = 0.25  # that they start from
# Toward the starting weights, divided by the days of evidence. It is strong because the folds
# flatter the anchor: its variances were fitted on their days, and the others had fewer days.
SHRINKAGE = 128.0
LARGEST_MISS = 1.5  # in logs


@dataclass(frozen=True)
class Misses:
    """A row for each of the anchor's past forecasts."""

    series: np.ndarray
    origin: np.ndarray
    day: np.ndarray
    expected: np.ndarray  # the anchor's forecast, in sales
    miss: np.ndarray  # log sales less the log of that

    def days_among(self, rows: np.ndarray) -> int:
        """Distinct series-days. Each comes up once a lead, so rows overstate the evidence."""
        return len(np.unique(self.series[rows] * (self.day.max() + 1) + self.day[rows]))

    def can_teach(self, cuts: list[int]) -> bool:
        """Whether there is enough to learn from before the folds, and something in them."""
        if not (self.origin >= cuts[0]).any():
            return False
        return self.days_among(self.day < cuts[0]) >= FEWEST_DAYS

    def cuts(self, days: int) -> list[int]:
        """The folds' first days, and the day after the last. They cover the later half at most."""
        folds = 3 if len(self.miss) <= FEW_ROWS else 2
        span = min(FOLD_DAYS, days // (2 * folds))
        return [days - span * fold for fold in range(folds, -1, -1)]


@dataclass(frozen=True)
class Stack:
    weights: dict[str, float] = field(default_factory=lambda: {"anchor": 1.0})
    learners: dict[str, Learner] = field(default_factory=dict)
    clues: list[str] = field(default_factory=list)  # that the learners read, in order

    @classmethod
    def fit(
        cls,
        names: list[str],
        named: dict[str, np.ndarray],
        past: Misses,
        cuts: list[int],
        direct: np.ndarray | None,
        effort: float,
        seed: int,
    ) -> tuple[Self, np.ndarray]:
        """The stack, and its correction of each row in the folds, made without seeing that fold.

        direct: the same correction by the direct networks, if there are any.
        """
        held = past.origin >= cuts[0]
        miss, weight = past.miss.clip(-LARGEST_MISS, LARGEST_MISS), np.sqrt(past.expected)
        weight /= weight.mean()
        clues = as_matrix(named, list(named))

        def fitted(name: str, cut: int) -> Learner:
            seen = past.day < cut
            learner = LEARNERS[name](past.days_among(seen), effort, seed)
            return learner.fit(clues[seen], miss[seen], weight[seen])

        corrections = np.zeros((len(miss), 1 + len(names)))  # the anchor's own is 0
        for cut, end in pairwise(cuts):
            if (fold := (past.origin >= cut) & (past.origin < end)).any():
                for column, name in enumerate(names, 1):
                    corrections[fold, column] = fitted(name, cut).predict(clues[fold])

        days = past.days_among(past.day < cuts[-1])
        share = bool(names) * FULL_SHARE * days / (days + EVEN_DAYS)
        start = {"anchor": 1 - share} | {name: share / len(names) for name in names}
        if direct is not None:
            start = {name: (1 - NETWORK_SHARE) * own for name, own in start.items()}
            start[NETWORKS], corrections = NETWORK_SHARE, np.column_stack([corrections, direct])
        corrections = corrections.clip(-LARGEST_MISS, LARGEST_MISS)
        # Stores share their surprises, so many of them are worth fewer independent ones.
        evidence = len(np.unique(past.day[held])) * np.sqrt(len(np.unique(past.series[held])))
        each = past.expected[held, None] * np.exp(corrections[held])
        actual = (past.expected * np.exp(past.miss))[held]
        prior = np.array(list(start.values()))
        found = stack_weights(each, actual, prior=prior, shrinkage=SHRINKAGE / evidence).round(3)
        weights = dict(zip(start, found.tolist(), strict=True))
        learners = {name: fitted(name, cuts[-1]) for name in names if weights[name] > 0}
        return cls(weights, learners, list(named)), corrections @ found

    def correction(self, named: dict[str, np.ndarray]) -> np.ndarray:
        """The learners' share of it."""
        clues = as_matrix(named, self.clues)
        each = (self.share(name, own.predict(clues)) for name, own in self.learners.items())
        return sum(each, np.zeros(len(clues)))

    def share(self, name: str, correction: np.ndarray) -> np.ndarray:
        return self.weights[name] * correction.clip(-LARGEST_MISS, LARGEST_MISS)

    def state(self) -> dict[str, Any]:
        return {
            "weights": self.weights,
            "clues": self.clues,
            "learners": {n: own.state() for n, own in self.learners.items()},
        }

    @classmethod
    def restore(cls, state: dict[str, Any]) -> Self:
        learners = {name: LEARNERS[name]().restore(own) for name, own in state["learners"].items()}
        return cls(state["weights"], learners, state["clues"])
