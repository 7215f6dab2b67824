"""`fit`, `validate`, `test` and `predict`, parsed by LightningCLI."""

from collections.abc import Callable
from typing import Any

import yaml
from lightning import Trainer
from lightning.pytorch.cli import LightningArgumentParser, LightningCLI

from deepshift.cli import terminal
from deepshift.cli.parser import Parser, add_task, arguments, summary
from deepshift.tasks.checkpoints import assess, predict
from deepshift.tasks.fit import fit
from deepshift.training.trainer import DEFAULTS, quietly


class _Parser(Parser, LightningArgumentParser):
    pass


class NetworkCLI(LightningCLI):
    """Takes the Trainer's settings. The task builds the module, as its sizes need the data."""

    def __init__(self, command: str, task: Callable[..., Any], args: list[str]) -> None:
        self.task = task
        super().__init__(
            args=args,
            run=False,
            parser_class=_Parser,
            parser_kwargs={"prog": f"deepshift {command}", "description": summary(task)},
            seed_everything_default=False,
            auto_configure_optimizers=False,
            load_from_checkpoint_support=False,  # it would import a class that a checkpoint names
        )

    def add_core_arguments_to_parser(self, parser: LightningArgumentParser) -> None:
        add_task(parser, self.task)
        parser.add_lightning_class_args(Trainer, "trainer")
        parser.set_defaults({f"trainer.{name}": value for name, value in DEFAULTS.items()})
        parser.set_defaults({"trainer.enable_progress_bar": True})

    def instantiate_classes(self) -> None:
        self.arguments = arguments(self.task, self.config)
        changed = yaml.safe_load(self.parser.dump(self.config, skip_default=True)) or {}
        self.arguments["trainer"] = changed.get("trainer", {})
        if "progress" in self.arguments:
            self.arguments["progress"] = self.config.trainer.enable_progress_bar is not False
            if self.config.seed_everything is not False:
                seed = {"seed": self.config.seed_everything}
                self.arguments["model"] = (self.arguments["model"] or {}) | seed


def run(command: str, args: list[str]) -> None:
    tasks: dict[str, Callable[..., Any]] = {"fit": fit, "predict": predict}
    task = tasks.get(command, assess)
    if command == "validate":
        args = [*args, "--span", "validation"]
    with quietly():
        given = NetworkCLI(command, task, args).arguments
    result = task(**given)
    terminal.notes(result.reading.notes)
    if task is assess:
        if result.span != given["span"]:
            terminal.notes(["No sales follow the training days, so these are the validation days."])
        first, last = result.rows["date"].min(), result.rows["date"].max()
        terminal.table(result.scores, f"Scores on {result.span} days, {first:%F} to {last:%F}")
    else:
        if task is fit and result.scores is not None:
            terminal.table(result.scores, "Scores on the validation days, before training on them")
        terminal.forecast(result.forecast)
    terminal.notes([f"Results are in {result.folder}"])
