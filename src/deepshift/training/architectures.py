"""Networks by name, and the names by which a run refers to a caller's own code."""

import inspect
import sys
from collections.abc import Callable
from functools import cache, partial
from importlib.metadata import EntryPoint, entry_points
from itertools import count
from typing import Any
from zlib import crc32

from torch import nn

from deepshift.errors import UserError
from deepshift.nn.mlp import MLP
from deepshift.nn.recurrent import RecurrentNetwork
from deepshift.nn.tft import TFT
from deepshift.nn.wcnn_windows import WCNN
from deepshift.settings import is_plain, unknown

GROUP = "deepshift.networks"
NETWORKS: dict[str, Callable[..., nn.Module]] = {
    "mlp": MLP,
    "rnn": partial(RecurrentNetwork, "rnn"),
    "lstm": partial(RecurrentNetwork, "lstm"),
    "gru": partial(RecurrentNetwork, "gru"),
    "gru-plus": partial(RecurrentNetwork, "gru", filters=32),
    "tft": TFT,
}
BUILT_IN = NETWORKS | {"wcnn": WCNN}  # those above train with Adam
_given: dict[str, Any] = {}  # the classes and losses that this process has been handed


@cache
def installed() -> dict[str, EntryPoint]:
    return {point.name: point for point in entry_points(group=GROUP)}


def name_of(kind: Any) -> str:
    """A class goes by its entry point, or else by `module:Class`."""
    if isinstance(kind, str):
        return kind
    if not is_lightning(kind):
        _check(kind, repr(kind))
    name = f"{kind.__module__}:{kind.__qualname__}"
    _given[name] = kind
    return next((own for own, point in installed().items() if point.value == name), name)


def name_of_loss(loss: Any) -> Any:
    """A function goes by `module:function`, and an object by `module:Class(what it holds)`.

    Two of one name, such as two lambdas, are told apart by a number.
    """
    if not callable(loss):
        return loss
    if isinstance(loss, type):
        raise UserError(f"The loss is a class. In Python, give an object: {loss.__name__}().")
    first = _spelled(loss)
    names = (f"{first}#{number}" if number > 1 else first for number in count(1))
    return next(name for name in names if _given.setdefault(name, loss) is loss)


def _spelled(loss: Any) -> str:
    if hasattr(loss, "__qualname__"):
        return f"{loss.__module__}:{loss.__qualname__}"
    if isinstance(loss, partial):
        kind, held = loss.func, dict(enumerate(loss.args)) | loss.keywords
    else:
        kind, held = type(loss), getattr(loss, "__dict__", {})
        held = held | (loss.state_dict() if isinstance(loss, nn.Module) else {})
    values = {
        key: value.tolist() if hasattr(value, "tolist") else value for key, value in held.items()
    }
    own = [key for key in values if key != "training" and not str(key).startswith("_")]
    shown = ", ".join(f"{key}={values[key]}" for key in own if is_plain(values[key]))
    return f"{_spelled(kind)}({shown if len(shown) < 60 else crc32(shown.encode())})"


def is_lightning(kind: Any) -> bool:
    """Whether it is the class of a LightningModule. Asking does not import Lightning."""
    return isinstance(kind, type) and hasattr(kind, "training_step")


def named(name: str) -> Any:
    """The class or loss of this name, or None.

    A name may come from a stranger's run, so only an installed entry point is ever imported.
    """
    if point := next((p for p in installed().values() if name in (p.name, p.value)), None):
        try:
            return point.load()
        except (ImportError, AttributeError) as error:
            raise UserError(f'The installed network "{name}" cannot be loaded: {error}') from error
    module, _, own = name.partition(":")
    return _given.get(name, getattr(sys.modules.get(module), "__dict__", {}).get(own))


def not_imported(kind: str, name: str) -> UserError:
    return UserError(
        f"The {kind} {name} is not imported. Import {name.partition(':')[0]} first, or offer the "
        f"class in the entry point group {GROUP}, as the command line needs."
    )


def architecture(name: str) -> Callable[..., nn.Module]:
    if name in BUILT_IN:
        return BUILT_IN[name]
    if (found := named(name)) is not None:
        return _check(found, name)
    if ":" in name:
        raise not_imported("network", name)
    raise unknown("network", name, [*BUILT_IN, *installed()])


def _check(network: Any, name: str) -> type[nn.Module]:
    if isinstance(network, type) and issubclass(network, nn.Module):
        parameters = list(inspect.signature(network).parameters.values())
        if parameters and parameters[0].name == "shape":
            for own in parameters[1:]:
                if own.default is own.empty and own.kind not in (
                    own.VAR_KEYWORD,
                    own.VAR_POSITIONAL,
                ):
                    raise UserError(f'Give the setting "{own.name}" of {name} a default.')
            return network
    raise UserError(f"{name} is no torch.nn.Module class whose first argument is `shape`.")
