"""Parsing a task's settings from flags and YAML."""

import inspect
import re
from collections.abc import Callable
from typing import Any, NoReturn

import yaml
from jsonargparse import ArgumentParser, set_loader

from deepshift.errors import UserError

_SCALARS = {
    "null": r"~|null|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"[-+]?(?:0|[1-9]\d*)",
    "float": r"[-+]?(?:\d+\.\d*|\.\d+|\d+(?=[eE]))(?:[eE][-+]?\d+)?",
    "merge": r"<<",
}


class _Loader(yaml.SafeLoader):
    """YAML without the 1.1 surprises: `10:00` is not 600, `NO` is not false, `007` is not 7."""

    yaml_implicit_resolvers = {  # noqa: RUF012
        None: [
            (f"tag:yaml.org,2002:{tag}", re.compile(f"(?:{pattern})$"))
            for tag, pattern in _SCALARS.items()
        ]
    }


set_loader("yaml", lambda text: yaml.load(text, _Loader), exceptions=(yaml.YAMLError,))


class Parser(ArgumentParser):
    """A parser whose complaints are short: the mistake, without the whole usage text."""

    def error(self, message: str, ex: Exception | None = None) -> NoReturn:
        raise UserError(f"{message}\n`{self.prog} --help` lists the settings.") from ex


def call(task: Callable[..., Any], command: str, args: list[str]) -> Any:
    """Call `task` with its parameters taken from `--config` and the flags."""
    summary = (inspect.getdoc(task) or "").partition("\n")[0]
    parser = Parser(prog=f"deepshift {command}", description=summary)
    parser.add_argument("-c", "--config", action="config", help="a YAML file of settings")
    parser.add_function_arguments(task, skip={"progress"})
    settings = parser.instantiate(parser.parse_args(args))
    return task(**{name: value for name, value in settings.items(nested=False) if name != "config"})
