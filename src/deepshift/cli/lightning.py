"""The LightningCLI of `fit`, `validate`, `test` and `predict`."""

import json
from typing import Any, NoReturn

from jsonargparse import Namespace, set_parsing_settings
from lightning import Trainer
from lightning.pytorch.cli import LightningArgumentParser, LightningCLI

from deepshift.cli.parsed import as_settings, keep_text, texts_in
from deepshift.cli.request import LIGHTNING, OPTIMISING, Request
from deepshift.errors import UserError
from deepshift.training.building import Builder, Built, MakeTrainer, Settings
from deepshift.training.datamodule import SalesDataModule
from deepshift.training.making import NetworkModule, arguments_of, class_of, settle
from deepshift.training.trainer import DEFAULTS, quietly

# The empty list enforces the library's own: os, pickle and the like.
set_parsing_settings(import_path_denylist=[], instantiate_subclass_spec_in_any=False)


class _Parser(LightningArgumentParser):
    """Its complaints are short: the mistake, without the whole usage text."""

    def error(self, message: str, ex: Exception | None = None) -> NoReturn:
        raise UserError(f"{message}\n`{self.prog} --help` lists the settings.") from ex


class NetworkCLI(LightningCLI, Builder):
    """Parses the Trainer's and the optimiser's settings, and builds each stage of a command.

    A task first reads the sales and opens the run, which settle the module's and the data's
    settings. So nothing is instantiated until it calls `build`, and a fit calls that twice.
    """

    def __init__(self, request: Request) -> None:
        """Takes its own settings out of the request."""
        self.command = request.command
        self.make: MakeTrainer | None = None
        own = {key: request.settings.pop(key, None) for key in LIGHTNING}
        config = json.dumps({key: value for key, value in own.items() if value is not None})
        with quietly():
            super().__init__(
                NetworkModule,
                SalesDataModule,
                subclass_mode_model=True,
                args=[f"--config={config}", *request.lightning],
                run=False,
                parser_class=_Parser,
                parser_kwargs={"prog": f"deepshift {request.command}"},
                seed_everything_default=False,
                auto_configure_optimizers=request.command == "fit",
                load_from_checkpoint_support=False,  # it would import what a checkpoint names
            )
        flags = [flag.partition("=")[::2] for flag in request.lightning]
        typed = [*texts_in(own), *((key.rpartition(".")[2], text) for key, text in flags)]
        for value in vars(self.config.trainer).values():
            keep_text(value, typed)
        self.usual, parsed = vars(self.parser.get_defaults().trainer), vars(self.config.trainer)
        self.given = {key: value for key, value in parsed.items() if value != self.usual[key]}
        if self.extras().keys() == {"lr_scheduler"}:
            raise UserError("--lr_scheduler needs --optimizer. Without one, use --model.lr_decay.")

    def add_core_arguments_to_parser(self, parser: LightningArgumentParser) -> None:
        parser.add_lightning_class_args(Trainer, "trainer")
        parser.add_lightning_class_args(NetworkModule, "model", subclass_mode=True, required=False)
        parser.add_lightning_class_args(SalesDataModule, "data", subclass_mode=True, required=False)
        parser.set_defaults({f"trainer.{name}": value for name, value in DEFAULTS.items()})
        parser.set_defaults({"trainer.enable_progress_bar": True})

    def added_to(self, given: dict[str, Any], with_defaults: bool) -> dict[str, Any]:
        """The task's arguments, with the Trainer's. Only a fit draws random numbers."""
        given = given | {"trainer": as_settings((self.usual if with_defaults else {}) | self.given)}
        if self.config.seed_everything is not False and self.command == "fit":
            given["model"] = (given.get("model") or {}) | {"seed": self.config.seed_everything}
        return given

    def extras(self) -> dict[str, Any]:
        return {key: as_settings(self.config[key]) for key in OPTIMISING if self.config.get(key)}

    def build(self, model: Settings, data: Settings, trainer: Settings, make: MakeTrainer) -> Built:
        """The module's and the data's settings are checked already, and pass as they are."""
        self.make = make
        own = {key: self.given.get(key, value) for key, value in trainer.items()}  # as parsed
        self.config.trainer = Namespace(**self.usual | own)
        self.config.model = _made_by_parser(class_of(model), arguments_of(model))
        self.config.data = _made_by_parser(SalesDataModule, data)
        with quietly():
            self.instantiate_classes()
        return Built(settle(self.model, model), self.datamodule, self.trainer)

    def instantiate_classes(self) -> None:
        if self.make:
            super().instantiate_classes()

    def instantiate_trainer(self, **kwargs: Any) -> Trainer:
        assert self.make
        return self.make(dict(self.config_init.trainer) | kwargs)


def _made_by_parser(kind: type, arguments: Settings) -> Namespace:
    path = f"{kind.__module__}.{kind.__qualname__}"
    return Namespace(class_path=path, dict_kwargs=dict(arguments))
