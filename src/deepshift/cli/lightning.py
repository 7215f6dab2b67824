"""The LightningCLI of `fit`, `validate`, `test` and `predict`."""

import inspect
import json
import re
from contextlib import suppress
from pkgutil import resolve_name
from typing import Any, NoReturn

import yaml
from jsonargparse import Namespace, set_parsing_settings
from lightning import Trainer
from lightning.pytorch.cli import LightningArgumentParser, LightningCLI

from deepshift.cli.request import LIGHTNING, Request
from deepshift.errors import UserError
from deepshift.training.building import Builder, Built, MakeTrainer, Settings
from deepshift.training.datamodule import SalesDataModule
from deepshift.training.making import NetworkModule, arguments_of, class_of
from deepshift.training.trainer import DEFAULTS, quietly

OPTIMISING = ("optimizer", "lr_scheduler")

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
        self.given = yaml.safe_load(self.parser.dump(self.config, skip_default=True)) or {}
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
        parsed = yaml.safe_load(self.parser.dump(self.config)) if with_defaults else self.given
        given = given | {"trainer": parsed.get("trainer", {})}
        if self.command != "fit":
            return given
        if self.config.seed_everything is not False:
            given["model"] = (given.get("model") or {}) | {"seed": self.config.seed_everything}
        return given | ({"model": _with_own_code(given["model"])} if given.get("model") else {})

    def extras(self) -> dict[str, Any]:
        return {key: self.given[key] for key in OPTIMISING if self.given.get(key)}

    def build(self, model: Settings, data: Settings, trainer: Settings, make: MakeTrainer) -> Built:
        """The module's and the data's settings are checked already, and pass as they are."""
        self.make = make
        self.config = self.parser.parse_object({"trainer": dict(trainer)} | self.extras())
        self.config.model = _made_by_parser(class_of(model), arguments_of(model))
        self.config.data = _made_by_parser(SalesDataModule, data)
        with quietly():
            self.instantiate_classes()
        return Built(self.model, self.datamodule, self.trainer)

    def instantiate_classes(self) -> None:
        if self.make:
            super().instantiate_classes()

    def instantiate_trainer(self, **kwargs: Any) -> Trainer:
        assert self.make
        return self.make(dict(self.config_init.trainer) | kwargs)


def _made_by_parser(kind: type, arguments: Settings) -> Namespace:
    path = f"{kind.__module__}.{kind.__qualname__}"
    return Namespace(class_path=path, dict_kwargs=dict(arguments))


def _with_own_code(model: dict[str, Any]) -> dict[str, Any]:
    """A flag or a config may give a module or a loss of one's own by its path, to be imported."""
    model = dict(model)
    if "class_path" in model:  # as LightningCLI spells a module
        path, arguments = model.pop("class_path"), model.pop("init_args", {})
        if not _is_module(kind := _imported(path)):
            raise UserError(f"{path} is no subclass of NetworkModule that can be imported.")
        model = {"name": kind} | arguments | model | {"module": kind}
    for key in ("name", "module"):  # any other name is left to the registry
        if _is_module(kind := _imported(model.get(key))):
            model[key] = kind
    if inspect.isfunction(loss := _imported(model.get("loss"))):
        model["loss"] = loss
    return model


def _imported(path: Any) -> Any:
    """What is at `package.name` or `package:name`, or else None."""
    with suppress(ImportError, AttributeError, ValueError):
        return resolve_name(path) if isinstance(path, str) and re.search("[.:]", path) else None
    return None


def _is_module(kind: Any) -> bool:
    return isinstance(kind, type) and issubclass(kind, NetworkModule)
