"""Sales forecasts per shift, and staff numbers, from point-of-sale history."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

_API = {  # imported on first use, as most of them load torch
    "UserError": "errors",
    "forecast": "tasks.forecast",
    "prepare": "tasks.prepare",
    "compare": "tasks.compare",
    "fit": "tasks.fit",
    "assess": "tasks.checkpoints",
    "predict": "tasks.checkpoints",
    "sweep": "tasks.sweep",
    "classify": "tasks.classify",
    "WCNNClassifier": "classification.estimators",
    "WCNNRegressor": "classification.estimators",
    "demand": "tasks.demand",
}
__all__ = list(_API)


def __getattr__(name: str) -> Any:
    if name not in _API:
        raise AttributeError(f"module 'deepshift' has no attribute {name!r}")
    return getattr(import_module(f"deepshift.{_API[name]}"), name)
