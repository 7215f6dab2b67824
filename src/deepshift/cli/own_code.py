"""A module or a loss of one's own, which a flag or a config gives by its path."""

import inspect
import re
from pkgutil import resolve_name
from typing import Any

from deepshift.errors import UserError


def with_own_code(model: dict[str, Any]) -> dict[str, Any]:
    """`model` with those paths imported. Any other name is left to the registry."""
    model = dict(model)
    if "class_path" in model:  # as LightningCLI spells a module
        path, arguments = model.pop("class_path"), model.pop("init_args", {})
        if not _is_module(kind := _imported(path)):
            raise UserError(f"{path} is no subclass of NetworkModule that can be imported.")
        model = {"name": kind} | arguments | model | {"module": kind}
    for key in ("name", "module"):
        if _is_module(kind := _imported(model.get(key))):
            model[key] = kind
    if inspect.isfunction(loss := _imported(model.get("loss"))) or inspect.isclass(loss):
        model["loss"] = loss
    return model


def _imported(path: Any) -> Any:
    """What is at `package.name` or `package:name`, or else None."""
    if not (isinstance(path, str) and re.search("[.:]", path)):
        return None
    try:
        return resolve_name(path)
    except ImportError as error:
        if path.startswith(str(error.name)):
            return None
        raise UserError(f"{path} cannot be imported: {error}") from error
    except (AttributeError, ValueError):
        return None


def _is_module(kind: Any) -> bool:
    return isinstance(kind, type) and hasattr(kind, "network_name")
