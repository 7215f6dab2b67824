"""Parsing a task's settings from flags and YAML."""

import inspect
from collections.abc import Callable
from contextlib import suppress
from dataclasses import is_dataclass
from typing import Any, NoReturn, get_args

import yaml
from jsonargparse import ArgumentParser, Namespace, set_loader, set_parsing_settings

from deepshift.errors import UserError
from deepshift.settings import read_yaml

SPECIAL = {"source", "data", "model", "trainer", "progress"}
set_loader("yaml", read_yaml, exceptions=(yaml.YAMLError,))
set_parsing_settings(import_path_denylist=[])  # enforces the library's own list: os, pickle...
set_parsing_settings(instantiate_subclass_spec_in_any=False)


class Parser(ArgumentParser):
    """A parser whose complaints are short: the mistake, without the whole usage text."""

    def error(self, message: str, ex: Exception | None = None) -> NoReturn:
        raise UserError(f"{message}\n`{self.prog} --help` lists the settings.") from ex

    def parse_path(self, path: Any, *args: Any, **kwargs: Any) -> Namespace:
        try:
            return super().parse_path(path, *args, **kwargs)
        except UnicodeDecodeError as error:
            raise UserError(f"{path} is not text in UTF-8. Save it as that.") from error

    def parse_string(self, content: str, *args: Any, **kwargs: Any) -> Namespace:
        """A config may be empty, and may name a model as a flag does: `model: ridge`."""
        with suppress(yaml.YAMLError):  # the parser has its own words for that
            config = read_yaml(content) or {}
            if isinstance(config, dict) and isinstance(config.get("model"), str):
                content = yaml.safe_dump(
                    config | {"model": {"name": config["model"]}}, sort_keys=False
                )
            elif not config:
                content = "{}"
        return super().parse_string(content, *args, **kwargs)


def call(task: Callable[..., Any], command: str, args: list[str]) -> Any:
    """Call `task` with its parameters taken from `--config` and the flags."""
    parser = Parser(prog=f"deepshift {command}", description=summary(task))
    parser.add_argument("-c", "--config", action="config", help="a YAML file of settings")
    add_task(parser, task)
    return task(**arguments(task, parser.parse_args(args)))


def summary(task: Callable[..., Any]) -> str:
    return (inspect.getdoc(task) or "").partition("\n")[0]


def add_task(parser: ArgumentParser, task: Callable[..., Any]) -> None:
    """Add a task's parameters. Those that Python callers can give in several ways get one here."""
    parameters = inspect.signature(task).parameters
    if "data" in parameters:
        parser.add_class_arguments(_data_section(task), "data")
    if "model" in parameters:
        text = "The model: --model NAME, and any of its settings as --model.SETTING VALUE."
        parser.add_argument("--model", type=dict[str, Any] | None, help=text)
    parser.add_function_arguments(task, skip={name for name in parameters if name in SPECIAL})


def arguments(task: Callable[..., Any], parsed: Namespace) -> dict[str, Any]:
    given: dict[str, Any] = parsed.as_dict() | {"progress": True}
    if "data" in given:
        given["data"] = _data_section(task)(**given["data"])
    return {name: given[name] for name in inspect.signature(task).parameters if name in given}


def _data_section(task: Callable[..., Any]) -> Any:
    """The dataclass among the types of the task's `data` parameter."""
    annotation = inspect.signature(task).parameters["data"].annotation
    return next(filter(is_dataclass, [annotation, *get_args(annotation)]))
