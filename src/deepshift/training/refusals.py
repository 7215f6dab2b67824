"""The Trainer's settings and callbacks that cannot work with members, each with its reason."""

from collections.abc import Mapping
from typing import Any

import lightning as L
from lightning.pytorch.callbacks import BackboneFinetuning, ModelPruning
from lightning.pytorch.strategies import DDPStrategy

from deepshift.errors import UserError

PRECISIONS = (None, 32, "32", "32-true", "bf16", "bf16-mixed")
BY_EPOCH = {  # setting: (the values that the stages of a fit can take, what to do)
    "check_val_every_n_epoch": ((1,), "raise --model.epoch_steps"),
    "val_check_interval": ((None, 1.0), "lower --model.epoch_steps"),
}


def check_trainer(trainer: L.Trainer, module: L.LightningModule) -> None:
    _check_precision(trainer.precision)
    if isinstance(trainer.strategy, DDPStrategy) and trainer.strategy._start_method != "popen":
        raise UserError(
            "ddp_spawn and ddp_fork train in other processes, and hand back the weights without "
            'the scalers and ranges that go with them. Use strategy="ddp", from a script.'
        )
    for callback in trainer.callbacks:  # type: ignore[attr-defined]
        if isinstance(callback, ModelPruning):
            raise UserError(
                "ModelPruning cannot be used: a tensor holds all the members' weights, so it would "
                "rank one member's against another's. For a smaller network, lower `hidden`."
            )
        if isinstance(callback, BackboneFinetuning) and "backbone" not in dir(module):
            raise UserError(
                "BackboneFinetuning needs to know which layers are the backbone. Give a subclass "
                "a property `backbone`, such as `self.network.encoder`."
            )


def check_settings(settings: Mapping[str, Any]) -> None:
    """Those of a command's Trainer, before it is made."""
    _check_precision(settings.get("precision"))
    if settings.get("max_epochs") == 0:
        raise UserError("trainer.max_epochs must be above 0, or -1 for no limit.")
    for name, (allowed, remedy) in BY_EPOCH.items():
        if name in settings and settings[name] not in allowed:
            raise UserError(
                f"trainer.{name} cannot be {settings[name]}. "
                f"Members stop by epoch; {remedy} instead."
            )


def _check_precision(precision: Any) -> None:
    if precision not in PRECISIONS:
        raise UserError(
            f"trainer.precision cannot be {precision}. Use 32-true or bf16-mixed; the loss scaling "
            "of 16-mixed would couple the members."
        )
