"""What was asked for: configs and flags as one mapping. Nothing here imports a task."""

import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import yaml

from deepshift.cli import configs
from deepshift.cli.commands import COMMANDS, usage
from deepshift.errors import UserError
from deepshift.settings import existing, paths_of, read_yaml

NAMED = {"model": "name", "wandb": "project"}  # sections, and what a bare word sets in each
FILES = ("data.path", "ckpt_path", "run", "init_from")
OPTIMISING = ("optimizer", "lr_scheduler")
LIGHTNING = ("trainer", "seed_everything", *OPTIMISING)  # LightningCLI parses these


class FlagText(str):
    """A flag's value. Only its setting can say whether it is text, a number or a list."""


@dataclass
class Request:
    command: str
    settings: dict[str, Any] = field(default_factory=dict)
    configs: list[Path] = field(default_factory=list)
    lightning: list[str] = field(default_factory=list)  # the flags that LightningCLI parses
    wants: str = "run"  # or "help" or "print_config"

    @classmethod
    def of(cls, command: str, args: list[str]) -> Self:
        """Every flag overrides every config."""
        request, (files, flags) = cls(command), _split(args)
        for key, text in flags:
            if key in ("c", "config"):
                request._read(configs.find(text, command))
        if files:
            request._put("data.path", FlagText(files[0]) if len(files) == 1 else files)
        for key, text in flags:
            if key in ("h", "help", "print_config"):
                request.wants = "help" if key != "print_config" else key
            elif COMMANDS[command].lightning and key.startswith(LIGHTNING):
                request.lightning.append(f"--{key}={text}")
            elif key not in ("c", "config"):
                whole = "." not in key and text.startswith("{")
                request._put(key, _loaded(text, f"--{key}") if whole else FlagText(text))
        if request.wants == "run":
            request._check()
        return request

    def get(self, key: str) -> Any:
        value: Any = self.settings
        for part in key.split("."):
            value = value.get(part) if isinstance(value, dict) else None
        return None if isinstance(value, FlagText) and value == "null" else value

    def _read(self, config: str) -> None:
        try:
            if config == "-" or config.startswith("{"):
                text = sys.stdin.read() if config == "-" else config
            else:
                self.configs.append(Path(config))
                text = self.configs[-1].read_text(encoding="utf-8-sig")
        except UnicodeDecodeError as error:
            raise UserError(f"{config} is not text in UTF-8. Save it as that.") from error
        for key, value in _loaded(text, config).items():
            self._put(str(key), value)

    def _put(self, key: str, value: Any) -> None:
        """A section's settings join the earlier ones, unless it is another model or search."""
        head, *rest = key.split(".", 1 if key.startswith("search.") else 2)
        if head in NAMED and not rest and isinstance(value, str):
            switch = value == "null" or (head == "wandb" and value in ("true", "false"))
            value = value if switch else {NAMED[head]: value}
        earlier = self.settings.get(head)
        if not rest and isinstance(value, dict) and isinstance(earlier, dict) and head != "search":
            name = value.get("name")
            other = name and not isinstance(name, FlagText) and name != earlier.get("name", name)
            value = value if other else earlier | value
        place, (*sections, last) = self.settings, (head, *rest)
        for section in sections:
            if not isinstance(place.get(section), dict):
                place[section] = {}
            place = place[section]
        place[last] = value

    def _check(self) -> None:
        """The mistakes that show without the task, whose import takes seconds."""
        needs = COMMANDS[self.command].needs
        if needs and not any(map(self.get, needs)):
            wanted = " or ".join("FILE" if key == "data.path" else f"--{key}" for key in needs)
            raise UserError(f"{self.command} needs {wanted}.\n{usage(self.command)}\n{self.see}")
        for value in map(self.get, FILES):
            if isinstance(value, FlagText) and not value.startswith("["):
                for path in paths_of(value):
                    existing(path)

    @property
    def see(self) -> str:
        return f"`deepshift {self.command} --help` lists the settings."


def _split(args: list[str]) -> tuple[list[str], list[tuple[str, str]]]:
    """The files, and each flag's name and text. A flag alone, as --overwrite, is a switch."""
    files, flags, queue = [], [], list(args)
    while queue:
        arg = queue.pop(0)
        name, equals, text = arg.partition("=")
        if not arg.startswith("-"):
            files.append(arg)
            continue
        if not equals:
            alone = not queue or queue[0].startswith("--") or queue[0] == "-h"
            alone |= name in ("-h", "--help", "--print_config")
            alone |= name == "--overwrite" and queue[:1] not in (["true"], ["false"])
            text = "true" if alone else queue.pop(0)
        flags.append((name.lstrip("-"), text))
    return [str(existing(path)) for path in paths_of(files)] if files[1:] else files, flags


def _loaded(text: str, source: str) -> dict[Any, Any]:
    try:
        config = read_yaml(text) or {}
    except (yaml.YAMLError, ValueError) as error:
        raise UserError(f"{source} is not YAML: {error}") from error
    if not isinstance(config, dict):
        raise UserError(f"{source} must hold settings, each as `name: value`.")
    return config
