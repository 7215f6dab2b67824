"""The study's regressors, and any other by its class path."""

from collections.abc import Callable
from pkgutil import resolve_name
from typing import Any, Self

import numpy as np
from sklearn import ensemble, linear_model, svm
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.gaussian_process import GaussianProcessRegressor, kernels
from sklearn.kernel_ridge import KernelRidge
from sklearn.model_selection import TimeSeriesSplit
from sklearn.neighbors import KNeighborsRegressor
from sklearn.neural_network import MLPRegressor
from sklearn.tree import DecisionTreeRegressor

from deepshift.errors import UserError


class TimeStacking(RegressorMixin, BaseEstimator):
    """A ridge over the features and its members' predictions of later rows than they learned from.

    The rows must be in time order.
    """

    def __init__(self, trees: int = 50, folds: int = 2, random_state: int = 0) -> None:
        self.trees, self.folds, self.random_state = trees, folds, random_state

    def _members(self, matrix: np.ndarray, response: np.ndarray) -> list[Any]:
        members = [
            linear_model.LinearRegression(),
            linear_model.Ridge(),
            ensemble.ExtraTreesRegressor(
                self.trees, min_samples_leaf=3, random_state=self.random_state
            ),
            KNeighborsRegressor(min(7, len(matrix))),
            MLPRegressor(
                hidden_layer_sizes=(32,),
                max_iter=25,
                learning_rate_init=0.005,
                random_state=self.random_state,
            ),
        ]
        return [member.fit(matrix, response) for member in members]

    @staticmethod
    def _beside(members: list[Any], matrix: np.ndarray) -> np.ndarray:
        """The members' median, then each one's distance from it, then the features."""
        each = np.column_stack([member.predict(matrix) for member in members])
        median = np.median(each, axis=1, keepdims=True)
        return np.hstack([median, each - median, matrix])

    def fit(self, matrix: np.ndarray, response: np.ndarray) -> Self:
        folds = list(TimeSeriesSplit(self.folds).split(matrix))
        unseen = np.vstack(
            [
                self._beside(self._members(matrix[before], response[before]), matrix[after])
                for before, after in folds
            ]
        )
        # The ridge corrects the median, so it shrinks toward that. Without an intercept, it does
        # not carry an early fold's bias into the future.
        missed = response[-len(unseen) :] - unseen[:, 0]
        self.ridge_ = linear_model.Ridge(len(unseen), fit_intercept=False).fit(unseen, missed)
        self.members_ = self._members(matrix, response)
        return self

    def predict(self, matrix: np.ndarray) -> np.ndarray:
        inputs = self._beside(self.members_, matrix)
        return inputs[:, 0] + self.ridge_.predict(inputs)


def _voting() -> Any:
    return ensemble.VotingRegressor(
        [
            ("boosting", ensemble.GradientBoostingRegressor(n_estimators=10)),
            ("forest", ensemble.RandomForestRegressor(10)),
            ("linear", linear_model.LinearRegression()),
            ("tree", REGRESSORS["decision-tree"]()),
            ("sgd", REGRESSORS["sgd"]()),
        ]
    )


def _lightgbm() -> Any:
    import lightgbm

    return lightgbm.LGBMRegressor(
        objective="huber", alpha=0.5, learning_rate=0.08, num_leaves=15,
        deterministic=True, force_col_wise=True, n_jobs=0, verbose=-1,
    )  # fmt: skip


def _xgboost() -> Any:
    import xgboost

    return xgboost.XGBRegressor(
        n_estimators=60, learning_rate=0.1, max_depth=4, min_child_weight=5, max_bin=64
    )


REGRESSORS: dict[str, Callable[[], Any]] = {  # for scaled features and a standardised response
    "linear": linear_model.LinearRegression,
    "sgd": lambda: linear_model.SGDRegressor(loss="huber", epsilon=1.0),
    "ridge": lambda: linear_model.Ridge(3.0),
    "lasso": lambda: linear_model.Lasso(0.003),
    "elastic-net": lambda: linear_model.ElasticNet(0.005),
    "bayesian-ridge": linear_model.BayesianRidge,
    "kernel-ridge": KernelRidge,
    "decision-tree": lambda: DecisionTreeRegressor(min_samples_leaf=10),
    "svr": svm.SVR,
    "nu-svr": svm.NuSVR,
    "linear-svr": lambda: svm.LinearSVR(C=0.3, max_iter=300),
    "k-neighbours": lambda: KNeighborsRegressor(7),
    "gaussian-process": lambda: GaussianProcessRegressor(
        4 * kernels.RBF(10.0), alpha=0.3, optimizer=None
    ),
    "extra-trees": lambda: ensemble.ExtraTreesRegressor(50, min_samples_leaf=3),
    "xgboost": _xgboost,
    "lightgbm": _lightgbm,
    "voting": _voting,
    "stacking": TimeStacking,
}
MOST_ROWS = {  # of the regressors whose cost grows with the square of the rows, or faster
    KernelRidge: 10_000,
    GaussianProcessRegressor: 10_000,
    svm.SVR: 20_000,
    svm.NuSVR: 20_000,
    KNeighborsRegressor: 100_000,
    TimeStacking: 100_000,
}


def make_regressor(name: str, parameters: dict[str, Any], seed: int) -> Any:
    try:
        maker: Any = REGRESSORS[name] if name in REGRESSORS else resolve_name(name)
        is_regressor = isinstance(maker, type) and issubclass(maker, RegressorMixin)
        if name not in REGRESSORS and not is_regressor:
            raise TypeError("it is no scikit-learn regressor")
        regressor = maker()
        seeds = {key: seed for key in regressor.get_params() if key.endswith("random_state")}
        return clone(regressor.set_params(**seeds | parameters))
    except (ImportError, AttributeError, TypeError, ValueError) as error:
        raise UserError(f"The model {name} cannot be made: {error}") from error


def check_rows(name: str, regressor: Any, rows: int) -> None:
    for kind, most in MOST_ROWS.items():
        if isinstance(regressor, kind) and rows > most:
            raise UserError(
                f"{name} slows with the square of its rows, so it takes up to {most:,}, not "
                f"{rows:,}. Lower --model.rows to learn from a sample, or use ridge or lightgbm."
            )
