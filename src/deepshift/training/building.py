"""The module, the data and the Trainer of one stage of a command."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import lightning as L

from deepshift.data.days.panel import Panel
from deepshift.training.datamodule import SalesDataModule
from deepshift.training.making import make_module
from deepshift.training.module import NetworkModule
from deepshift.training.parts import instantiated
from deepshift.training.trainer import make_trainer, quietly

WATCHERS = ("logger", "callbacks", "profiler", "default_root_dir")
Settings = Mapping[str, Any]
MakeTrainer = Callable[[Settings], L.Trainer]  # adds what the stage needs to the user's settings


class Built(NamedTuple):
    module: NetworkModule
    data: SalesDataModule
    trainer: L.Trainer


class Builder:
    """Calls the three classes directly. The command line's LightningCLI is a Builder too."""

    def extras(self) -> dict[str, Any]:
        """Its own settings that change the weights, which a run must record."""
        return {}

    def build(self, model: Settings, data: Settings, trainer: Settings, make: MakeTrainer) -> Built:
        objects = {name: instantiated(value) for name, value in trainer.items()}
        return Built(make_module(model), SalesDataModule(**data), make(objects))


def run_stage(
    stage: str, trained: NetworkModule, panel: Panel, trainer: Settings, builder: Builder
) -> Any:
    """Have a Trainer `validate`, `test` or `predict` with a copy of trained weights.

    Of the `trainer` settings it takes the WATCHERS. No other may change what a run gives, and
    nor may a subclass's `predict_step`: with one, the result is None.
    """
    data = {"source": panel, "horizon": trained.layout.horizon, "test_days": 0}
    watchers = {name: trainer[name] for name in WATCHERS if name in trainer}
    if stage != "predict" and not any(watchers.values()):  # all that these do is log
        return None
    module, sales, runner = builder.build(
        trained.settings,
        data,
        watchers,
        lambda given: make_trainer(given, []),
    )
    module.start_from(trained)
    silent = {} if stage == "predict" else {"verbose": False}
    with quietly():
        results = getattr(runner, stage)(module, datamodule=sales, **silent)
    return None if module.overrides("predict_step") else results[0]
