"""Brings a module and its sales together, before any other callback looks at the module."""

from contextlib import ExitStack
from typing import Any

import lightning as L
from lightning.pytorch.callbacks import BaseFinetuning

from deepshift.errors import UserError
from deepshift.training.callbacks.finding import callbacks_of
from deepshift.training.datamodule import SalesDataModule
from deepshift.training.memory import keeping_freed_memory
from deepshift.training.sized import NotYetBuilt


class Sizing(L.Callback):
    """Builds the network for the sales, and holds the memory that training it needs."""

    def __init__(self) -> None:
        self.memory = ExitStack()

    def setup(self, trainer: L.Trainer, module: Any, stage: str) -> None:
        if stage == "fit":
            module.check(trainer)  # again, with the callbacks of its `configure_callbacks`
        sales = sales_of(trainer)
        if not sales and not module.built:
            raise UserError(
                "The module takes its sizes from the sales. Give the Trainer a SalesDataModule or "
                "its DataLoaders, or first call `module.adapt(data)`."
            )
        for index, data in enumerate(sales):
            if index and stage == "fit":
                module.stop_on(data)
            else:
                module.adapt(data, stage)
            data.trainer = trainer
            trainer._accelerator_connector.use_distributed_sampler = False  # ours know their rank

    def on_fit_start(self, trainer: L.Trainer, module: Any) -> None:
        for group in (group for each in trainer.optimizers for group in each.param_groups):
            if any(isinstance(parameter, NotYetBuilt) for parameter in group["params"]):
                group["params"][:] = module.parameters()

    def on_train_start(self, trainer: L.Trainer, module: Any) -> None:
        self.memory.enter_context(keeping_freed_memory())
        if trainer.current_epoch and callbacks_of(trainer, BaseFinetuning):
            for group in trainer.optimizers[0].param_groups[1:]:  # a resumed fit froze them again
                for parameter in group["params"]:
                    parameter.requires_grad_(True)

    def teardown(self, trainer: L.Trainer, module: Any, stage: str) -> None:
        self.memory.close()
        for data in sales_of(trainer):
            if data is not trainer.datamodule:  # type: ignore[attr-defined]
                data.teardown(stage)

    def on_exception(self, trainer: L.Trainer, module: Any, exception: BaseException) -> None:
        self.memory.close()


def sales_of(trainer: L.Trainer) -> list[SalesDataModule]:
    """Those behind the loaders of what the Trainer is doing. In a fit, the first is trained on."""
    loops: dict[Any, list[Any]] = {
        "fit": [trainer.fit_loop, trainer.fit_loop.epoch_loop.val_loop],
        "validate": [trainer.validate_loop],
        "test": [trainer.test_loop],
        "predict": [trainer.predict_loop],
    }
    found = []
    for loop in loops[getattr(trainer.state.fn, "value", None)]:
        source = loop._data_source.instance  # a DataModule, a loader, or several loaders
        for each in source if isinstance(source, list | tuple) else [source]:
            dataset = getattr(each, "dataset", None)
            if trainer.state.fn == "fit" and getattr(dataset, "name", "") == "test":
                raise UserError("A fit cannot use the test days. For more days, lower test_days.")
            found.append(getattr(dataset, "data", each))
    return list(dict.fromkeys(each for each in found if isinstance(each, SalesDataModule)))
