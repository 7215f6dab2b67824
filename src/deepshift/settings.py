"""Settings as users write them: lists in three spellings, and mappings checked against a class."""

import difflib
import inspect
from collections.abc import Callable, Iterable, Mapping
from datetime import date
from pathlib import Path
from typing import Any

from deepshift.errors import UserError


def as_list(value: Any) -> list[Any]:
    """Read a list setting: nothing, one name, `a,b`, `[a, b]` or a real list."""
    if value is None:
        return []
    if isinstance(value, str):
        inner = value[1:-1] if value.startswith("[") and value.endswith("]") else value
        return [item.strip() for item in inner.split(",") if item.strip()]
    return list(value) if isinstance(value, list | tuple) else [value]


def paths_of(setting: Any) -> list[Path]:
    """The absolute paths in a setting. A name that exists is never split at its commas."""
    whole = isinstance(setting, str | Path) and len(str(setting)) < 250 and Path(setting).exists()
    return [
        Path(path).expanduser().resolve() for path in ([setting] if whole else as_list(setting))
    ]


def existing(path: Path) -> Path:
    if not path.exists():
        raise UserError(f"There is no file {path}. Check the name and the folder.")
    return path


def suggestion(name: str, choices: Iterable[str]) -> str:
    """A sentence to follow a complaint, if one of the choices is spelled much like `name`."""
    nearest = difflib.get_close_matches(str(name), list(choices), n=1, cutoff=0.65)
    return f' Did you mean "{nearest[0]}"?' if nearest else ""


def unknown(kind: str, name: str, choices: Iterable[str]) -> UserError:
    """The error for a name that is not among the choices, with the nearest one suggested."""
    choices = list(choices)
    hint = suggestion(name, choices)
    return UserError(f'There is no {kind} "{name}".{hint} Choose from: {", ".join(choices)}.')


def defaults(owner: Callable[..., Any]) -> dict[str, Any]:
    """The settings of a class or function, which are its parameters that have a default."""
    parameters = inspect.signature(owner).parameters.values()
    return {p.name: p.default for p in parameters if p.default is not p.empty}


def checked(owner: Callable[..., Any], given: Mapping[str, Any], label: str) -> dict[str, Any]:
    """All of `owner`'s settings: its defaults, then `given` in the types that it declares."""
    from jsonargparse import ArgumentError, ArgumentParser  # --help has no time for it

    keep_class_paths_as_text()
    settings = defaults(owner)
    parameters = inspect.signature(owner).parameters
    for name, value in given.items():
        if name not in settings:
            raise unknown(f"{label} setting", name, settings)
        if type(value) is type(settings[name]) and value == settings[name]:
            continue
        parser = ArgumentParser(exit_on_error=False)
        parser.add_argument(f"--{name}", type=parameters[name].annotation)
        try:
            settings[name] = parser.parse_object({name: value})[name]
        except ArgumentError as error:
            wanted = inspect.formatannotation(parameters[name].annotation)
            raise UserError(
                f'The {label} setting "{name}" takes {wanted}, not {value!r}.'
            ) from error
    return settings


def keep_class_paths_as_text() -> None:
    """jsonargparse would import a `class_path` inside any mapping, also one from a checkpoint."""
    from jsonargparse import set_parsing_settings

    set_parsing_settings(instantiate_subclass_spec_in_any=False)


def as_date(text: Any, flag: str) -> date:
    try:
        return date.fromisoformat(str(text))
    except ValueError as error:
        raise UserError(f'{flag} takes a date as YYYY-MM-DD, not "{text}".') from error


def require_positive(**settings: float) -> None:
    """Refuse any of the named settings that is zero or less."""
    for name, value in settings.items():
        if not value > 0:
            raise UserError(f'The setting "{name}" must be above 0, not {value}.')
