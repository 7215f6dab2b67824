"""A fit's second stage has no validation, and takes over what the first stage found."""

from collections.abc import Sequence
from typing import Any

import lightning as L
from lightning.pytorch.callbacks import BatchSizeFinder, LearningRateFinder

FINDERS = (LearningRateFinder, BatchSizeFinder)


def follows_validation(part: Any) -> bool:
    """Whether a callback or a scheduler's config watches a `val_` metric, or names files by one."""
    monitor, filename = (str(getattr(part, name, "")) for name in ("monitor", "filename"))
    return monitor.startswith("val_") or "{val_" in filename


class SitOut(L.Callback):
    """Takes callbacks out of the Trainer, also those that the module's own code has added.

    Args:
        finders: The Tuner's, as they have run already.
        validation: Those that follow a validation metric, as there is none.
    """

    def __init__(self, finders: bool, validation: bool) -> None:
        self.finders, self.validation = finders, validation

    def setup(self, trainer: Any, module: Any, stage: str) -> None:
        trainer.callbacks = [each for each in trainer.callbacks if not self._sits_out(each)]

    def _sits_out(self, callback: L.Callback) -> bool:
        if isinstance(callback, FINDERS):
            return self.finders
        return self.validation and follows_validation(callback)


class SameRates(L.Callback):
    """Repeats the first stage's rate for each epoch, where the second could not find it again.

    That is so if a scheduler followed validation, or if a finder `searched` for the rate.
    """

    def __init__(self, rates: Sequence[float], searched: bool) -> None:
        self.rates, self.repeats = rates, searched

    def on_fit_start(self, trainer: L.Trainer, module: Any) -> None:
        for config in filter(follows_validation, trainer.lr_scheduler_configs):
            config.strict, self.repeats = False, True

    def on_train_epoch_start(self, trainer: L.Trainer, module: Any) -> None:
        groups, epoch = trainer.optimizers[0].param_groups, trainer.current_epoch
        if self.repeats and epoch < len(self.rates) and (now := groups[0]["lr"]):
            for group in groups:
                group["lr"] *= self.rates[epoch] / now
