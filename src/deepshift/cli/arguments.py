"""A task's parameters are its settings. A request becomes its arguments, in their own types."""

import inspect
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import is_dataclass
from typing import Any, get_args

from deepshift.cli.request import FlagText, Request
from deepshift.errors import UserError
from deepshift.settings import as_type, read_value, signature, suggestion

PYTHON_ONLY = {"source", "progress", "builder"}


def parameters_of(owner: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    parameters = signature(owner).parameters.items()
    return {name: own for name, own in parameters if name not in PYTHON_ONLY}


def data_section(task: Callable[..., Any]) -> Any:
    """The dataclass among the types of the task's `data` parameter."""
    annotation = signature(task).parameters["data"].annotation
    return next(filter(is_dataclass, [annotation, *get_args(annotation)]))


def arguments(task: Callable[..., Any], request: Request) -> dict[str, Any]:
    """Only those that were given, so that one which equals its default can override a run's."""
    own, data = parameters_of(task), parameters_of(data_section(task))
    kinds = {name: parameter.annotation for name, parameter in own.items()}
    kinds |= {f"data.{name}": parameter.annotation for name, parameter in data.items()}
    given = dict(request.settings)
    if isinstance(search := given.get("search"), dict):
        given["search"] = {key: _choices(key, value) for key, value in search.items()}
    if isinstance(trainer := given.get("trainer"), dict):  # whose settings declare no types here
        given["trainer"] = {
            key: read_value(str(value)) if isinstance(value, FlagText) else value
            for key, value in trainer.items()
        }

    def checked(key: str, value: Any) -> Any:
        if key not in kinds:  # `--country` is likelier `--data.country` than anything nearer
            meant = f"data.{key}" if f"data.{key}" in kinds else key
            hint = suggestion(f"--{meant}", [f"--{name}" for name in kinds])
            raise UserError(f"There is no setting --{key}.{hint}\n{request.see}")
        try:
            return _typed(value, kinds[key])
        except ValueError as error:
            raise UserError(f'--{key} takes {_in_words(kinds[key])}, not "{value}".') from error

    section = given.pop("data", None) or {}
    if not isinstance(section, Mapping):
        raise UserError(f"Give --data.SETTING VALUE, or the file by itself.\n{request.see}")
    section = {name: checked(f"data.{name}", value) for name, value in section.items()}
    return {name: checked(name, value) for name, value in given.items()} | {"data": section}


def _typed(value: Any, kind: Any) -> Any:
    """A flag is a number only if it reads back as it was typed, or if its setting takes no text."""
    if isinstance(value, dict):
        value = {key: _typed(item, Any) for key, item in value.items()}
    elif isinstance(value, FlagText):
        value, read = str(value), read_value(str(value))
        spelled = "null" if read is None else str(read).lower()
        if isinstance(read, list | dict) or spelled == value:
            with suppress(ValueError):
                return as_type(read, kind)
    return as_type(value, kind)


def _choices(key: str, value: Any) -> Any:
    if not isinstance(value, FlagText):
        return value
    whole = value == "null" or value.startswith(("[", "{"))
    if isinstance(choices := read_value(str(value) if whole else f"[{value}]"), str):
        raise UserError(f"In --search.{key}: give a,b or [a, b] or {{low: a, high: b}}.")
    return choices


def _in_words(kind: Any) -> str:
    spelled = inspect.formatannotation(kind).removesuffix(" | None")
    if spelled.startswith("dict") and "|" not in spelled:
        return "further settings, each after a dot"
    words = {"int": "a whole number", "float": "a number", "bool": "true or false"}
    return words.get(spelled, spelled)
