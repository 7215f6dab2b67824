"""The models of both levels. The first four are the marketplace study's."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from joblib import parallel_config
from lightgbm import LGBMRegressor
from sklearn.ensemble import RandomForestRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import ElasticNet, PoissonRegressor
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.tree import DecisionTreeRegressor
from threadpoolctl import threadpool_limits
from xgboost import XGBRegressor

from deepshift.market.inputs import FeatureMatrix
from deepshift.settings import require_positive
from deepshift.training.regressor import MemberMLP

STUDY = {"elastic-net": "LR", "tree": "DT", "forest": "RF", "boosting": "GBT"}  # as the paper does
MEMBERS = (*STUDY, "lightgbm", "log-log", "mlp")
MOST_SAMPLED = 30_000  # rows that one of the forest's trees draws
DEPTHS = {"tree": {"max_depth": [3, 6, 10]}, "boosting": {"max_depth": [2, 4, 6]}}
# A penalty of 0.3 on predictions that are all below one unit would leave level 2 a constant.
LEVEL_2 = DEPTHS | {"elastic-net": {"elasticnet__alpha": [0.3, 0.03, 0.003, 0.0003]}}


def study_learner(name: str, units: np.ndarray, seed: int) -> Any:
    """One of the study's four, sized for these training targets. Each uses one thread."""
    leaf = _leaf_rows(units)
    if name == "elastic-net":
        return make_pipeline(
            StandardScaler(), ElasticNet(0.3, l1_ratio=0.8, precompute=True, tol=1e-3)
        )
    if name == "tree":
        return DecisionTreeRegressor(max_depth=8, min_samples_leaf=4 * leaf, random_state=seed)
    if name == "forest":
        return RandomForestRegressor(
            20,
            min_samples_leaf=leaf,
            max_features=1 / 3,
            max_samples=min(len(units), MOST_SAMPLED),
            random_state=seed,
        )
    return XGBRegressor(
        n_estimators=60,
        learning_rate=0.1,
        max_depth=4,
        min_child_weight=2 * leaf,
        colsample_bynode=0.5,
        max_bin=64,
        n_jobs=1,
        random_state=seed,
    )


def tuned(
    name: str, X: np.ndarray, units: np.ndarray, grids: dict[str, Any], folds: int, seed: int
) -> Any:
    """A study learner, unfitted, with the settings from its grid that cross-validate best."""
    learner = study_learner(name, units, seed)
    if name not in grids:
        return learner
    splits = KFold(min(folds, len(units)), shuffle=True, random_state=seed)
    search = GridSearchCV(
        learner, grids[name], scoring="neg_mean_squared_error", cv=splits, refit=False
    )
    return learner.set_params(**search.fit(X, units).best_params_)


@contextmanager
def side_by_side(jobs: int | None) -> Iterator[None]:
    """Inside, joblib runs fits on threads, which share the rows: the learners release the GIL."""
    require_positive(jobs=1 if jobs is None else jobs)
    with (
        parallel_config("threading", n_jobs=jobs or -1),
        threadpool_limits(1, "blas"),
        warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
    ):
        yield


def fit_member(name: str, design: FeatureMatrix, units: np.ndarray, seed: int) -> Any:
    """Ours learn units as a multiple of the offer's level, so large and small offers pool."""
    X, level = _view(name, design), design.level
    if name in STUDY:
        return study_learner(name, units, seed).fit(X, units)
    learner = _own_learner(name, units, seed)
    if name == "mlp":
        return _fit_on_logarithms(learner, X, units, level)
    weight = level / (1 + level)  # the multiple is noisy where the level is below one unit
    weight /= weight.mean()
    if name == "log-log":
        return learner.fit(X, units / level, poissonregressor__sample_weight=weight)
    # Trees cannot follow a price to a cut deeper than most, so they only correct the log-log model.
    line = fit_member("log-log", design, units, seed)
    start = _log_lift(line, design)
    learner.fit(np.column_stack([X, start]), units / level, sample_weight=weight, init_score=start)
    return {"line": line, "trees": learner}


def predict_member(name: str, learner: Any, design: FeatureMatrix) -> np.ndarray:
    X = _view(name, design)
    if name == "mlp":
        network = MemberMLP()
        network.__dict__.update(learner["network"])
        return learner["gain"] * _from_logarithms(network.predict(X), design.level)
    if name == "lightgbm":
        start = _log_lift(learner["line"], design)
        correction = learner["trees"].booster_.predict(np.column_stack([X, start]))
        return design.level * np.exp(start) * correction
    scale = 1.0 if name in STUDY else design.level
    return (learner.predict(X) * scale).clip(min=0).astype(float)


def _log_lift(line: Any, design: FeatureMatrix) -> np.ndarray:
    """The log-log model's units, as the logarithm of a multiple of the offer's level."""
    return np.log(line.predict(_view("log-log", design)))


def _fit_on_logarithms(
    network: MemberMLP, X: np.ndarray, units: np.ndarray, level: np.ndarray
) -> dict[str, Any]:
    """The way back from logarithms falls short of the mean, and `gain` makes that up."""
    target = np.log((units + _cushion(level)) / (level + _cushion(level)))
    network.fit(X, target, sample_weight=np.sqrt(units + level + 1))
    fitted = _from_logarithms(network.predict(X), level).sum()
    # Its attributes alone are kept, so that a stored run names no code of ours.
    return {"network": vars(network), "gain": float(units.sum() / fitted) if fitted else 1.0}


def _from_logarithms(values: np.ndarray, level: np.ndarray) -> np.ndarray:
    grown = np.exp(values.clip(max=5)) * (level + _cushion(level))
    return (grown - _cushion(level)).clip(min=0)


def _cushion(level: np.ndarray) -> np.ndarray:
    """Units added before a logarithm, so that weeks without a sale are no outliers."""
    return 1 + 0.2 * level


def _leaf_rows(units: np.ndarray) -> int:
    """Enough rows for about five sales."""
    return round(5 / max((units > 0).mean(), 0.005))


def _own_learner(name: str, units: np.ndarray, seed: int) -> Any:
    if name == "lightgbm":
        return LGBMRegressor(
            objective="tweedie",
            n_estimators=200,
            learning_rate=0.08,
            num_leaves=15,
            min_child_samples=8 * _leaf_rows(units),
            colsample_bytree=0.3,
            extra_trees=True,
            max_bin=63,
            n_jobs=1,
            random_state=seed,
            verbose=-1,
        )
    if name == "log-log":
        penalty = 5e-4 * (_leaf_rows(units) / 5) ** 1.5  # a row tells less if sales are rare
        poisson = PoissonRegressor(alpha=penalty, solver="newton-cholesky", tol=1e-3)
        return make_pipeline(MinMaxScaler(clip=True), poisson)
    return MemberMLP(members=4, hidden=48, epochs=6, weight_decay=2.0, seed=seed)


def _view(name: str, design: FeatureMatrix) -> np.ndarray:
    """The columns as a member wants them."""
    if name in STUDY:
        return design.values.astype(float) if name == "elastic-net" else design.values
    values, level = design.values.astype(float), design.level[:, None]
    units, logged = design.starting("units"), design.starting("price", "views", "weeks")
    values[:, units] = np.log(values[:, units] / level + 0.1)
    values[:, logged] = np.log(values[:, logged] + design.starting("views", "weeks")[logged])
    columns = [values, np.log(level)]
    # Each store and brand answers to price and promotion in its own way. Networks find that alone
    # for a brand, and a linear model needs it spelled out.
    traits = design.starting("swing", "is ") if name == "log-log" else design.starting("swing")
    for driver in design.values[:, design.starting("against usual", "against mean", "known:")].T:
        columns.append(design.values[:, traits] * driver[:, None])
    return np.hstack(columns)
