"""The learners that correct the anchor: each maps features to its miss in logs."""

from collections.abc import Callable
from typing import Any, Protocol, Self

import numpy as np


class Learner(Protocol):
    """A regressor that can be stored. features: [row, feature]; miss, weight: [row]."""

    def fit(self, features: np.ndarray, miss: np.ndarray, weight: np.ndarray) -> Self: ...
    def predict(self, features: np.ndarray) -> np.ndarray: ...
    def state(self) -> Any: ...
    def restore(self, state: Any) -> Self: ...


class Trees:
    """LightGBM. The more distinct `days` it has to learn from, the more and larger its trees."""

    def __init__(self, days: int = 1, effort: float = 1.0, seed: int = 0) -> None:
        self.days, self.effort, self.seed = days, effort, seed

    def fit(self, features: np.ndarray, miss: np.ndarray, weight: np.ndarray) -> Self:
        import lightgbm

        trees = int(np.clip(self.days**0.5 * 1.5, 50, 250) * self.effort**0.5)
        parameters = {
            "objective": "huber",
            "alpha": float(np.median(np.abs(miss))) + 1e-6,  # where the loss turns linear
            "learning_rate": np.clip(self.days**0.5 / 100, 0.3, 2) * 12 / trees,
            "num_leaves": int(np.clip(self.days**0.5 / 4, 6, 63)),
            "min_data_in_leaf": max(round(8 * len(miss) / self.days), 20),  # eight days' rows
            "extra_trees": True,  # random splits: the days are few, however many the rows
            "feature_fraction": 0.4,
            "lambda_l2": 10.0,
            "max_bin": 63,
            "seed": self.seed,
            "deterministic": True,
            "force_col_wise": True,
            "verbose": -1,
        }
        self.booster = lightgbm.train(
            parameters, lightgbm.Dataset(features, miss, weight=weight), trees
        )
        return self

    def predict(self, features: np.ndarray) -> np.ndarray:
        return np.asarray(self.booster.predict(features))

    def state(self) -> str:
        return self.booster.model_to_string()

    def restore(self, state: str) -> Self:
        import lightgbm

        self.booster = lightgbm.Booster(model_str=state)
        return self


class Networks:
    """Several perceptrons, averaged. With few `days`, a short training stops them memorising."""

    def __init__(self, days: int = 1, effort: float = 1.0, seed: int = 0) -> None:
        from deepshift.training.regressor import MemberMLP

        steps = int(np.clip(days / 25, 40, 1200))
        self.model = MemberMLP(
            max(round(4 * effort), 2),
            hidden=64,
            loss="mae",
            lr=3e-3,
            weight_decay=0.1,
            steps=steps,
            seed=100 * seed,
        )

    def fit(self, features: np.ndarray, miss: np.ndarray, weight: np.ndarray) -> Self:
        self.model.fit(features, miss, weight)
        return self

    def predict(self, features: np.ndarray) -> np.ndarray:
        return self.model.predict(features)

    def state(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self.model).items() if _is_fitted(name)}

    def restore(self, state: dict[str, Any]) -> Self:
        for name in filter(_is_fitted, state):
            setattr(self.model, name, state[name])
        return self


def _is_fitted(attribute: str) -> bool:
    """Return whether `fit` sets this attribute, by scikit-learn's trailing underscore."""
    return attribute.endswith("_") and not attribute.startswith("_")


LEARNERS: dict[str, Callable[..., Learner]] = {"lightgbm": Trees, "mlp": Networks}
