"""The study's other classifiers, where scikit-learn lacks them in WEKA's form."""

from typing import Any, Self

import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import SVC

from deepshift.evaluation.finite import finite_rows


def pearson_kernel(
    a: np.ndarray, b: np.ndarray, sigma: float = 1.0, omega: float = 1.0
) -> np.ndarray:
    """The Pearson VII kernel (Üstün, Melssen and Buydens, 2006): 1/2 at a distance of σ/2."""
    squares = euclidean_distances(a, b, squared=True)
    return (1 + 4 * squares * (2 ** (1 / omega) - 1) / sigma**2) ** -omega


class _Likeliest(ClassifierMixin, BaseEstimator):
    classes_: np.ndarray

    def predict(self, X: Any) -> np.ndarray:
        return self.classes_[finite_rows(self.predict_proba(X)).argmax(axis=1)]


class PearsonSVM(_Likeliest):
    """WEKA's SMO with its PUK kernel: inputs from 0 to 1, C = σ = ω = 1, logistic probabilities."""

    def fit(self, X: Any, y: Any) -> Self:
        self.scaler_ = MinMaxScaler().fit(X)
        self.rows_ = self.scaler_.transform(X)
        kernel = pearson_kernel(self.rows_, self.rows_)
        self.machine_ = SVC(kernel="precomputed", decision_function_shape="ovo").fit(kernel, y)
        self.logistic_ = LogisticRegression(max_iter=1000).fit(self._margins(kernel), y)
        self.classes_ = self.logistic_.classes_
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        parts = np.array_split(self.scaler_.transform(X), len(X) // 2000 + 1)  # to bound memory
        margins = [self._margins(pearson_kernel(part, self.rows_)) for part in parts]
        return self.logistic_.predict_proba(np.concatenate(margins))

    def _margins(self, kernel: np.ndarray) -> np.ndarray:
        return self.machine_.decision_function(kernel).reshape(len(kernel), -1)


class Neighbours(_Likeliest):
    """A vote of the five nearest rows, by Euclidean distance between inputs from 0 to 1."""

    def fit(self, X: Any, y: Any) -> Self:
        self.scaler_ = MinMaxScaler().fit(X)
        self.voters_ = KNeighborsClassifier(min(5, len(X)), algorithm="brute")
        self.classes_ = self.voters_.fit(self.scaler_.transform(X), y).classes_
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        return self.voters_.predict_proba(self.scaler_.transform(X))


class NaiveBayes(_Likeliest):
    """Smoothed counts for one-hot columns, and a normal curve for each number."""

    def fit(self, X: Any, y: Any) -> Self:
        self.classes_, counts = np.unique(y, return_counts=True)
        self.log_prior_ = np.log(counts / len(y))
        one_hot, varied = np.isin(X, (0, 1)).all(axis=0), np.ptp(X, axis=0) > 0
        even = np.full(len(counts), 1 / len(counts))  # so that the prior counts only once
        parts = [
            (one_hot & varied, MultinomialNB(class_prior=even)),
            (~one_hot & varied, GaussianNB(priors=even, var_smoothing=1e-3)),
        ]
        self.parts_ = [(own, model.fit(X[:, own], y)) for own, model in parts if own.any()]
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        evidence = [model.predict_joint_log_proba(X[:, own]) for own, model in self.parts_]
        return softmax(sum(evidence, np.tile(self.log_prior_, (len(X), 1))), axis=1)


class BoostedTrees(_Likeliest):
    """LightGBM with its defaults. On a small table, its own estimator takes half as long again."""

    def __init__(self, random_state: int = 0) -> None:
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        import lightgbm

        self._classes, codes = np.unique(y, return_inverse=True)
        count = len(self._classes)
        settings = (
            {"objective": "multiclass", "num_class": count}
            if count > 2
            else {"objective": "binary"}
        )
        # Its usual 20 rows a leaf would allow a small table no split, and threads slow one down.
        settings |= {
            "min_data_in_leaf": np.clip(len(X) // 25, 1, 20),
            "num_threads": int(len(X) < 10_000),
        }
        settings |= {"seed": self.random_state, "force_col_wise": True, "verbose": -1}
        self._Booster = lightgbm.train(
            settings, lightgbm.Dataset(X, codes), keep_training_booster=True
        )
        return self

    @property
    def classes_(self) -> np.ndarray:  # type: ignore[override]
        return self._classes  # the names of both attributes are those in stored runs

    def predict_proba(self, X: Any) -> np.ndarray:
        chances = np.asarray(self._Booster.predict(X, num_threads=1))
        return chances if chances.ndim == 2 else np.column_stack([1 - chances, chances])
