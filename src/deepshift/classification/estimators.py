"""Weight-constrained networks as scikit-learn estimators."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral, Real
from typing import Any, Literal, Self, get_args

import numpy as np
import torch
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.preprocessing import StandardScaler
from sklearn.utils import Tags, check_consistent_length, check_random_state, check_scalar
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from deepshift.classification.folds import deal_folds
from deepshift.evaluation.finite import finite_rows
from deepshift.nn.wcnn import Perceptron
from deepshift.training.device import chosen_device
from deepshift.training.fullbatch import CANDIDATES, FullBatch, Job, Optimiser

INNER_SHARE = 0.12  # of the iterations, for each candidate bound in an inner fold
Sample = tuple[Any, Any, Any]  # X, y, and each row's group or None


class WCNNEstimator(BaseEstimator):
    """A network of logistic units whose weights stay within ±`bound`.

    Args:
        hidden: Units in the hidden layer, or in each of several.
        bound: A number, None for no bound, or "auto" to choose by inner cross-validation.
        candidates: The bounds that "auto" chooses from.
        inner_folds: The folds that it chooses by.
        optimiser: "lbfgsb", or a rival that ignores the bound: "rprop" or "lm".
        iterations: The most passes over all rows.
        device: "cpu", "cuda", "cuda:N", or "auto" for a GPU if there is one.
        random_state: Seeds the starting weights and the inner folds.
    """

    weights_: np.ndarray  # layer by layer: each unit's weights, then the biases
    bound_: float

    def __init__(
        self,
        hidden: int | Sequence[int] = 10,
        *,
        bound: float | Literal["auto"] | None = "auto",
        candidates: Sequence[float] = CANDIDATES,
        inner_folds: int = 5,
        optimiser: Optimiser = "lbfgsb",
        iterations: int = 100,
        device: str = "auto",
        random_state: Any = None,
    ) -> None:
        self.hidden = hidden
        self.bound = bound
        self.candidates = candidates
        self.inner_folds = inner_folds
        self.optimiser = optimiser
        self.iterations = iterations
        self.device = device
        self.random_state = random_state

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """`groups` keeps rows together, such as a store's, in the folds that choose the bound."""
        fit_together([self], [(X, y, groups)])
        return self

    def _learn_targets(self, X: Any, y: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The checked inputs, the targets [row, output], and each row's stratum."""
        raise NotImplementedError

    def _check_settings(self) -> None:
        """Check all but `device` and `random_state`, which are checked where they are used."""
        for size in np.ravel(self.hidden):
            check_scalar(size, "hidden", Integral, min_val=1)
        check_scalar(self.inner_folds, "inner_folds", Integral, min_val=2)
        check_scalar(self.iterations, "iterations", Integral, min_val=1)
        if self.bound not in ("auto", None) and not _is_bound(self.bound):
            raise ValueError(f'bound must be a number above 0, "auto" or None, not {self.bound!r}.')
        listed = np.ndim(self.candidates) == 1 and len(self.candidates) > 0
        if not (listed and all(map(_is_bound, self.candidates))):
            raise ValueError(f"candidates must list numbers above 0, not {self.candidates!r}.")
        if self.optimiser not in get_args(Optimiser):
            raise ValueError(f"optimiser must be in {get_args(Optimiser)}, not {self.optimiser!r}.")

    def _job(self, X: Any, y: Any, groups: Any) -> tuple[Job, np.ndarray]:
        """What to train, and each row's inner fold."""
        self._check_settings()
        X, targets, strata = self._learn_targets(X, y)
        check_consistent_length(X, groups)
        # A bound means nothing unless the inputs have a known scale.
        spread, as_given = X.std(axis=0), (X.min(axis=0) == 0) & (X.max(axis=0) == 1)
        self.centre_ = np.where(as_given, 0, X.mean(axis=0))
        self.scale_ = np.where(as_given, 1, np.where(np.ptp(X, axis=0) > 0, spread, np.inf))
        self.sizes_ = (X.shape[1], *np.ravel(self.hidden).astype(int).tolist(), targets.shape[1])
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        fixed = self.optimiser == "lbfgsb" and self.bound not in ("auto", None)
        bound = float(self.bound) if fixed else np.inf  # type: ignore[arg-type]
        job = Job(self._scaled(X).float(), torch.tensor(targets).float(), seed, bound)
        return job, deal_folds(strata, groups, self.inner_folds, np.random.default_rng(seed))

    def _scaled(self, X: np.ndarray) -> torch.Tensor:
        return torch.from_numpy((X - self.centre_) / self.scale_)

    def _network(self) -> Perceptron:
        return Perceptron(self.sizes_, isinstance(self, ClassifierMixin))

    def _outputs(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        inputs = self._scaled(validate_data(self, X, reset=False, dtype=np.float64))
        return finite_rows(
            self._network()(torch.tensor(self.weights_)[None], inputs.T)[0].T.numpy()
        )


class WCNNClassifier(ClassifierMixin, WCNNEstimator):
    """A weight-constrained network with a logistic output for each class. See `WCNNEstimator`."""

    def _learn_targets(self, X: Any, y: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        X, y = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        return X, np.eye(len(self.classes_))[codes], codes

    def predict_proba(self, X: Any) -> np.ndarray:
        outputs = self._outputs(X)
        return outputs / outputs.sum(axis=1, keepdims=True)

    def predict(self, X: Any) -> np.ndarray:
        likeliest = self._outputs(X).argmax(axis=1)
        return self.classes_[likeliest]


class WCNNRegressor(RegressorMixin, WCNNEstimator):
    """A weight-constrained network with linear outputs of standardised y. See `WCNNEstimator`."""

    def _learn_targets(self, X: Any, y: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        X, y = validate_data(self, X, y, dtype=np.float64, y_numeric=True, multi_output=True)
        self.target_scaler_ = StandardScaler()
        return X, self.target_scaler_.fit_transform(y.reshape(len(y), -1)), np.zeros(len(y), int)

    def predict(self, X: Any) -> np.ndarray:
        outputs = self._outputs(X)
        values = self.target_scaler_.inverse_transform(outputs)
        return values[:, 0] if values.shape[1] == 1 else values

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


def _is_bound(value: Any) -> bool:
    return isinstance(value, Real) and float(value) > 0


def fit_together(estimators: Sequence[WCNNEstimator], samples: Sequence[Sample]) -> None:
    """Fit each estimator to its own sample, as members. Only seeds and fixed bounds may differ."""
    alike = defaultdict(list)  # a sample may lack a category or a class, and so need fewer weights
    for estimator, sample in zip(estimators, samples, strict=True):
        job, folds = estimator._job(*sample)
        alike[estimator._network()].append((estimator, job, folds))
    first = estimators[0]
    device = chosen_device(first.device)
    for network, members in alike.items():
        fitted, jobs, inner = map(list, zip(*members, strict=True))
        trainer = FullBatch(network, first.iterations, device, first.optimiser)
        if first.bound == "auto" and first.optimiser == "lbfgsb":
            brief = replace(trainer, iterations=math.ceil(INNER_SHARE * first.iterations))
            bounds = brief.choose_bounds(jobs, inner, list(map(float, first.candidates)))
            jobs = [replace(job, bound=bound) for job, bound in zip(jobs, bounds, strict=True)]
        for estimator, job, weights in zip(fitted, jobs, trainer.train(jobs), strict=True):
            estimator.weights_, estimator.bound_ = weights.double().numpy(), job.bound
