"""What LightningCLI has parsed, as the plain settings that a task takes and a run records."""

import inspect
from collections.abc import Iterator
from contextlib import suppress
from enum import Enum
from pkgutil import resolve_name
from typing import Any

import yaml
from jsonargparse import Namespace, get_loader

from deepshift.settings import defaults, is_plain


def as_settings(value: Any) -> Any:
    """A class is its path, with those of its arguments that differ from their defaults."""
    if isinstance(value, list):
        return [as_settings(item) for item in value]
    if isinstance(value, Namespace):
        usual = defaults(resolve_name(value.class_path).__init__)
        given = vars(value.get("init_args") or Namespace()) | value.get("dict_kwargs", {})
        own = {key: v for key, v in given.items() if key not in usual or v != usual[key]}
        return {"class_path": value.class_path, "init_args": as_settings(own)}
    if isinstance(value, dict):
        return {key: as_settings(item) for key, item in value.items()}
    if hasattr(value, "__qualname__"):
        return f"{value.__module__}.{value.__qualname__}"
    return value if is_plain(value) else value.name if isinstance(value, Enum) else str(value)


def keep_text(parsed: Any, typed: list[tuple[str, str]]) -> None:
    """Put back the text that the parser took for a number, such as a logger's version 007.

    `typed` has the name and text of each flag and each entry of a config.
    """
    for part in parsed if isinstance(parsed, list) else [parsed]:
        if not (isinstance(part, Namespace) and "init_args" in part):
            continue
        parameters = inspect.signature(resolve_name(part.class_path)).parameters
        for name, text in typed:
            takes_text = name in parameters and "str" in str(parameters[name].annotation)
            if takes_text and _was_misread(text, part.init_args.get(name)):
                part.init_args.pop(name)
                part.dict_kwargs = part.get("dict_kwargs", {}) | {name: text}  # these go unparsed


def _was_misread(text: str, value: Any) -> bool:
    if not isinstance(value, int | float) or isinstance(value, bool) or str(value) == text:
        return False
    with suppress(yaml.YAMLError):
        return value == (int(text) if text.isdigit() else get_loader("yaml")(text))
    return False


def texts_in(config: Any) -> Iterator[tuple[str, str]]:
    """Each entry whose value is text, at any depth."""
    for key, value in config.items() if isinstance(config, dict) else enumerate(config):
        if isinstance(value, str):
            yield str(key), value
        elif isinstance(value, dict | list):
            yield from texts_in(value)
