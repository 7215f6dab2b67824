"""Sales forecasts per shift, and staff numbers, from point-of-sale history."""

import os
import sys
from importlib import import_module
from typing import TYPE_CHECKING, Any

from deepshift.errors import UserError
from deepshift.version import __version__ as __version__

# On macOS, torch and LightGBM each load an OpenMP runtime, and their worker threads crash together
# (pytorch/pytorch#191933). One thread starts no workers; DYLD_LIBRARY_PATH gives both one runtime.
if sys.platform == "darwin" and "DYLD_LIBRARY_PATH" not in os.environ:
    os.environ.setdefault("OMP_NUM_THREADS", "1")

__all__ = [
    "Batch",
    "GRUModule",
    "LSTMModule",
    "MLPModule",
    "NetworkModule",
    "NetworkShape",
    "RNNModule",
    "SalesDataModule",
    "TFTModule",
    "UserError",
    "WCNNClassifier",
    "WCNNModule",
    "WCNNRegressor",
    "assess",
    "classify",
    "compare",
    "demand",
    "fit",
    "forecast",
    "load",
    "predict",
    "prepare",
    "sweep",
]

_API = {  # imported on first use, as most of them load torch
    "forecast": "tasks.forecast",
    "prepare": "tasks.prepare",
    "compare": "tasks.compare",
    "fit": "tasks.fit",
    "assess": "tasks.assess",
    "predict": "tasks.predict",
    "load": "tasks.load",
    "sweep": "tasks.sweep",
    "classify": "tasks.classify",
    "WCNNClassifier": "classification.estimators",
    "WCNNRegressor": "classification.estimators",
    "demand": "tasks.demand",
    **dict.fromkeys(("NetworkModule", "WCNNModule"), "training.making"),
    **dict.fromkeys(
        ("TFTModule", "GRUModule", "LSTMModule", "RNNModule", "MLPModule"), "training.modules"
    ),
    "Batch": "training.windows",
    "NetworkShape": "nn.plain",
    "SalesDataModule": "training.datamodule",
}

if TYPE_CHECKING:
    from deepshift.classification.estimators import WCNNClassifier, WCNNRegressor
    from deepshift.nn.plain import NetworkShape
    from deepshift.tasks.assess import assess
    from deepshift.tasks.classify import classify
    from deepshift.tasks.compare import compare
    from deepshift.tasks.demand import demand
    from deepshift.tasks.fit import fit
    from deepshift.tasks.forecast import forecast
    from deepshift.tasks.load import load
    from deepshift.tasks.predict import predict
    from deepshift.tasks.prepare import prepare
    from deepshift.tasks.sweep import sweep
    from deepshift.training.datamodule import SalesDataModule
    from deepshift.training.making import NetworkModule, WCNNModule
    from deepshift.training.modules import GRUModule, LSTMModule, MLPModule, RNNModule, TFTModule
    from deepshift.training.windows import Batch
else:

    def __getattr__(name: str) -> Any:
        if name not in _API:
            raise AttributeError(f"module 'deepshift' has no attribute {name!r}")
        return getattr(import_module(f"deepshift.{_API[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
