"""A Trainer's callbacks, loggers and the like, to and from the class paths of a config."""

import inspect
import re
from collections.abc import Callable, Iterable, Mapping
from copy import copy
from datetime import timedelta
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import lightning as L
from lightning.fabric.utilities.exceptions import MisconfigurationException
from lightning.pytorch import plugins
from lightning.pytorch.accelerators import Accelerator
from lightning.pytorch.callbacks import EMAWeightAveraging
from lightning.pytorch.loggers import Logger
from lightning.pytorch.profilers import Profiler
from lightning.pytorch.strategies import Strategy

from deepshift.errors import UserError
from deepshift.settings import is_plain

PARTS = (  # all that a class path in the settings may make
    L.Callback, Logger, Strategy, Accelerator, Profiler,
    plugins.Precision, plugins.ClusterEnvironment, plugins.CheckpointIO, plugins.LayerSync,
)  # fmt: skip
SECRET = re.compile("key|token|password|secret")  # arguments that must not reach a config
_LOST = object()


def instantiated(value: Any) -> Any:
    """Callbacks, loggers and the like may be given as LightningCLI spells them."""
    if isinstance(value, list):
        return [instantiated(item) for item in value]
    if not (isinstance(value, dict) and "class_path" in value):
        return value
    try:
        kind = resolve_name(str(value["class_path"]))
        if not (isinstance(kind, type) and issubclass(kind, PARTS)):
            raise TypeError("it is no Lightning callback, logger, strategy, plugin or profiler")
        return kind(**value.get("init_args", {}), **value.get("dict_kwargs", {}))
    except (ImportError, AttributeError, MisconfigurationException, TypeError, ValueError) as error:
        raise UserError(f"The trainer's {value['class_path']} cannot be made: {error}") from error


def resetter(callbacks: Iterable[Any]) -> Callable[[], None]:
    """A function that returns those with a state, such as an average of weights, to this moment."""

    def attributes_of(callback: L.Callback) -> dict[str, Any]:
        own = vars(callback).items()
        return {key: copy(v) if isinstance(v, list | dict | set) else v for key, v in own}

    before = [
        (each, attributes_of(each))
        for each in callbacks
        if isinstance(each, L.Callback) and type(each).state_dict is not L.Callback.state_dict
    ]

    def reset() -> None:
        for callback, attributes in before:
            vars(callback).clear()
            vars(callback).update(attributes)

    return reset


def described(settings: Mapping[str, Any]) -> dict[str, Any]:
    """A Trainer's settings for a config. An object that no config could make is left out."""
    each = {name: _described(value) for name, value in settings.items()}
    return {name: value for name, value in each.items() if value is not _LOST}


def _described(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [item for item in map(_described, value) if item is not _LOST]
    if isinstance(value, timedelta):
        return {"seconds": round(value.total_seconds())}
    if not isinstance(value, PARTS):
        return value
    kind, arguments = type(value), {}
    if kind.__module__ == "__main__" or "<locals>" in kind.__qualname__:
        return _LOST
    for name, parameter in inspect.signature(kind).parameters.items():
        if parameter.kind in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL):
            continue
        own = _argument(value, name)
        if is_plain(own) and own is not None and not SECRET.search(name):
            if own != parameter.default:
                arguments[name] = own
        elif parameter.default is parameter.empty:
            return _LOST
    return {"class_path": f"{kind.__module__}.{kind.__qualname__}", "init_args": arguments}


def _argument(part: Any, name: str) -> Any:
    """Lightning's parts keep an argument under its name, with or without an underscore."""
    own = vars(part)
    found = own.get(f"_{name}", own.get(name, own.get("_wandb_init", {}).get(name)))
    if name == "decay" and isinstance(part, EMAWeightAveraging):  # it lives on in a function
        return inspect.getclosurevars(own["_kwargs"]["avg_fn"]).nonlocals.get("decay")
    if name == "min_delta" and found:  # EarlyStopping turns its sign
        return abs(found)
    return str(found) if isinstance(found, Path) else found
