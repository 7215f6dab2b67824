"""The Trainer's settings, which LightningCLI parses: types, class paths and `+=` included."""

import json
from typing import Any, NoReturn

import yaml
from jsonargparse import set_parsing_settings
from lightning import Trainer
from lightning.pytorch.cli import LightningArgumentParser, LightningCLI

from deepshift.cli.request import Request
from deepshift.errors import UserError
from deepshift.training.trainer import DEFAULTS, quietly

# The empty list enforces the library's own: os, pickle and the like.
set_parsing_settings(import_path_denylist=[], instantiate_subclass_spec_in_any=False)


class _Parser(LightningArgumentParser):
    """Its complaints are short: the mistake, without the whole usage text."""

    def error(self, message: str, ex: Exception | None = None) -> NoReturn:
        raise UserError(f"{message}\n`{self.prog} --help` lists the settings.") from ex


class TrainerCLI(LightningCLI):
    """It builds nothing, as a fit needs a Trainer for each of its stages."""

    def __init__(self, request: Request) -> None:
        """Takes its own settings out of the request."""
        self.command = request.command
        own = {key: request.settings.pop(key, None) for key in ("trainer", "seed_everything")}
        config = json.dumps({key: value for key, value in own.items() if value is not None})
        with quietly():
            super().__init__(
                args=[f"--config={config}", *request.lightning],
                run=False,
                parser_class=_Parser,
                parser_kwargs={"prog": f"deepshift {request.command}"},
                seed_everything_default=False,
                auto_configure_optimizers=False,
                load_from_checkpoint_support=False,  # it would import what a checkpoint names
            )

    def add_core_arguments_to_parser(self, parser: LightningArgumentParser) -> None:
        parser.add_lightning_class_args(Trainer, "trainer")
        parser.set_defaults({f"trainer.{name}": value for name, value in DEFAULTS.items()})
        parser.set_defaults({"trainer.enable_progress_bar": True})

    def instantiate_classes(self) -> None:
        pass

    def added_to(self, given: dict[str, Any], with_defaults: bool) -> dict[str, Any]:
        """The task's arguments, with the Trainer's. Only a fit draws random numbers."""
        dumped = yaml.safe_load(self.parser.dump(self.config, skip_default=not with_defaults))
        given = given | {"trainer": (dumped or {}).get("trainer", {})}
        if self.config.seed_everything is not False and self.command == "fit":
            given["model"] = (given.get("model") or {}) | {"seed": self.config.seed_everything}
        return given
