"""The networks by name: our own, those of installed packages, and a caller's classes."""

import inspect
import sys
from collections.abc import Callable
from functools import cache, partial
from importlib.metadata import EntryPoint, entry_points
from typing import Any

from torch import nn

from deepshift.errors import UserError
from deepshift.nn.mlp import MLP
from deepshift.nn.recurrent import RecurrentNetwork
from deepshift.nn.tft import TFT
from deepshift.nn.wcnn_windows import WCNN
from deepshift.settings import unknown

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
_given: dict[str, type[nn.Module]] = {}  # classes that this process has been handed


@cache
def installed() -> dict[str, EntryPoint]:
    return {point.name: point for point in entry_points(group=GROUP)}


def name_of(network: Any) -> str:
    """A class goes by its entry point, or else by `module:Class`."""
    if isinstance(network, str):
        return network
    _check(network, repr(network))
    name = f"{network.__module__}:{network.__qualname__}"
    _given[name] = network
    return next((own for own, point in installed().items() if point.value == name), name)


def architecture(name: str) -> Callable[..., nn.Module]:
    """A name may come from a stranger's run, so only an installed entry point is ever imported."""
    if name in BUILT_IN:
        return BUILT_IN[name]
    if name in installed():
        try:
            return _check(installed()[name].load(), name)
        except (ImportError, AttributeError) as error:
            raise UserError(f'The installed network "{name}" cannot be loaded: {error}') from error
    module, _, own = name.partition(":")
    if not own:
        raise unknown("network", name, [*BUILT_IN, *installed()])
    found = _given.get(name) or getattr(sys.modules.get(module), "__dict__", {}).get(own)
    if found is None:
        raise UserError(
            f"The network {name} is not imported. Import {module} first, or offer the class in "
            f"the entry point group {GROUP} and train it under that name."
        )
    return _check(found, name)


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
