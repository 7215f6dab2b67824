"""Settings as users write them: lists in three spellings, and mappings checked against a class."""

import difflib
import inspect
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import date
from functools import cache, partial
from itertools import product
from numbers import Integral, Real
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

import yaml

from deepshift.errors import UserError

_NUMBERS = {int: Integral, float: Real}
_PLAIN = (
    str,
    bool,
    NoneType,
    Path,
    type,
    list,
    tuple,
    Sequence,
    dict,
    Mapping,
)  # others go unchecked
_SCALARS = {
    "null": r"~|null|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"[-+]?(?:0|[1-9]\d*)",
    "float": r"[-+]?(?:\d+\.\d*|\.\d+|\d+(?=[eE]))(?:[eE][-+]?\d+)?",
    "merge": r"<<",
}
signature = cache(partial(inspect.signature, eval_str=True))
_unevaluated_signature = cache(inspect.signature)


class _Yaml(yaml.SafeLoader):
    """YAML without the 1.1 surprises: `10:00` is not 600, `NO` is not false, `007` is not 7."""

    yaml_implicit_resolvers = {  # noqa: RUF012
        None: [
            (f"tag:yaml.org,2002:{tag}", re.compile(f"(?:{pattern})$"))
            for tag, pattern in _SCALARS.items()
        ]
    }


class _Quoting(yaml.SafeDumper):
    """Quotes the text that either kind of reader would take for something else, such as `1e3`."""

    yaml_implicit_resolvers = (
        yaml.SafeDumper.yaml_implicit_resolvers | _Yaml.yaml_implicit_resolvers
    )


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


def some(items: Iterable[str], most: int = 4) -> str:
    """The first few distinct items, and a count of the rest."""
    names = list(dict.fromkeys(items))
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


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
    parameters = _unevaluated_signature(owner).parameters.values()
    return {p.name: p.default for p in parameters if p.default is not p.empty}


def keywords(function: Callable[..., Any]) -> list[str]:
    """The parameters that it names, with or without a default."""
    spec = inspect.getfullargspec(function)
    return [*spec.args, *spec.kwonlyargs]


def takes_any_keyword(function: Callable[..., Any]) -> bool:
    return inspect.getfullargspec(function).varkw is not None


def checked(owner: Callable[..., Any], given: Mapping[str, Any], label: str) -> dict[str, Any]:
    """All of `owner`'s settings: its defaults, then `given` in the types that it declares."""
    settings, parameters = defaults(owner), signature(owner).parameters
    for name, value in given.items():
        if name not in settings:
            raise unknown(f"{label} setting", name, settings)
        if type(value) is type(settings[name]) and value == settings[name]:
            continue
        try:
            settings[name] = as_type(value, parameters[name].annotation)
        except ValueError as error:
            wanted = inspect.formatannotation(parameters[name].annotation)
            raise UserError(
                f'The {label} setting "{name}" takes {wanted}, not {value!r}.'
            ) from error
    return settings


def as_type(value: Any, kind: Any, convert: bool = True) -> Any:
    """`value` as a `kind`, or a ValueError. A value that is one already is never changed.

    Only where it is not, text is read as a number, list or mapping, and a number as text.
    """
    origin, inner = get_origin(kind) or kind, get_args(kind)
    if origin in (Union, UnionType):
        for converting, option in product((False, convert), inner):
            with suppress(ValueError):
                return as_type(value, option, converting)
    elif origin in (list, tuple, Sequence) and isinstance(value, list | tuple):
        items = [as_type(item, inner[0] if inner else Any, convert) for item in value]
        return tuple(items) if origin is tuple else items
    elif origin in (dict, Mapping) and isinstance(value, Mapping):
        keys, items = inner or (Any, Any)
        return {as_type(k, keys): as_type(item, items, convert) for k, item in value.items()}
    elif origin is Literal and value in inner:
        return value
    elif origin in _NUMBERS and isinstance(value, _NUMBERS[origin]) and type(value) is not bool:
        return origin(value)
    elif origin not in (*_NUMBERS, Literal) and (origin not in _PLAIN or isinstance(value, origin)):
        return value
    elif convert and origin is str and isinstance(value, Path | Real | date):
        return str(value).lower() if isinstance(value, bool) else str(value)
    elif convert and isinstance(value, str) and not isinstance(read := read_value(value), str):
        return as_type(read, kind, isinstance(read, list | dict))
    raise ValueError(f"{value!r} is no {kind}")


def read_value(text: str) -> Any:
    """A number, true, false, null, a [list] or a {mapping}. Any other text stays as it is."""
    if text.startswith(("[", "{")) or any(re.fullmatch(p, text) for p in _SCALARS.values()):
        with suppress(yaml.YAMLError):
            return read_yaml(text)
    return text


def read_yaml(text: str) -> Any:
    return yaml.load(text, _Yaml)


def write_yaml(value: Any, **options: Any) -> str:
    return yaml.dump(value, Dumper=_Quoting, sort_keys=False, allow_unicode=True, **options)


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


def is_plain(value: Any) -> bool:
    """Whether a config and a checkpoint can hold it."""
    if isinstance(value, dict):
        return is_plain([*value, *value.values()])
    if isinstance(value, list | tuple):
        return all(map(is_plain, value))
    return value is None or type(value) in (str, int, float, bool)
