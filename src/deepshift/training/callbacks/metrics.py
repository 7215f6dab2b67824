"""Each epoch's losses and scores, logged for other callbacks and for loggers."""

from typing import Any

import lightning as L
import torch
from torch import Tensor

from deepshift.evaluation.metrics import Scores
from deepshift.training.windows import Batch

LOGGED = ("mae", "smape", "gmae", "rmse", "pinball")


def scored(module: Any, outputs: Any, batch: Batch) -> dict[str, Tensor]:
    """`module.score(batch)`, which a step has returned unless a subclass has its own."""
    ours = isinstance(outputs, dict) and outputs.keys() >= {"losses", "sales", "quantiles"}
    return outputs if ours else module.score(batch)


class Metrics(L.Callback):
    """Logs `train_loss`, and `val_` or `test_` with `loss` and each of LOGGED.

    A loss is the median member's, and the others are those of the members' mean forecast. A name
    that the module logs itself is left to it.
    """

    def __init__(self) -> None:
        self.training: dict[str, Tensor] = {}
        self.validation: dict[str, Tensor] = {}  # empty until this epoch has been validated
        self.logged: set[str] = set()

    def on_train_start(self, trainer: L.Trainer, module: Any) -> None:
        self.own_step = module.overrides("training_step")
        self.on_train_epoch_start(trainer, module)  # which a fit that is resumed may skip

    def on_train_epoch_start(self, trainer: L.Trainer, module: Any) -> None:
        self.total = torch.zeros(module.recipe.members, device=module.device)
        self.steps, self.losses, self.training, self.validation = 0, 0, {}, {}

    def on_train_batch_end(self, trainer: L.Trainer, module: Any, outputs: Any, *_: Any) -> None:
        self.steps += 1
        if "loss" not in (outputs or {}):  # a step that was skipped, or that optimised by itself
            return
        if self.own_step:  # Lightning has divided it by the batches that it accumulates
            self.total += outputs["loss"] * (trainer.accumulate_grad_batches / len(self.total))
        else:
            self.total += module.member_losses
        self.losses += 1

    def on_train_epoch_end(self, trainer: L.Trainer, module: Any) -> None:
        if self.steps:
            self.training = {"train_loss": self.total.nanmedian() / self.losses}
        if self.losses:
            self._log(module, "on_train_start", self.training)

    def on_validation_epoch_start(self, trainer: L.Trainer, module: Any) -> None:
        self.summed, self.days = torch.zeros(module.recipe.members, device=module.device), 0
        self.scores = Scores(module.recipe.quantiles).to(module.device)

    def on_validation_batch_end(
        self, trainer: L.Trainer, module: Any, outputs: Any, batch: Batch, *_: Any
    ) -> None:
        score = scored(module, outputs, batch)
        sales, each = score["sales"], score["quantiles"]
        self.summed += score["losses"] * len(sales)
        self.days += len(sales)
        quantiles = (each if trainer.state.fn == "fit" else each[module.sound]).nanmean(dim=0)
        self.scores.update(sales, quantiles.clamp_(min=0), quantiles.mean(dim=-1))

    @property
    def member_losses(self) -> Tensor:
        """[member], on the days that were scored last."""
        return self.summed / self.days

    def on_validation_epoch_end(self, trainer: L.Trainer, module: Any) -> None:
        self.validation = self._log(module, "on_validation_start", self._scores("val"))

    def on_test_epoch_start(self, trainer: L.Trainer, module: Any) -> None:
        self.on_validation_epoch_start(trainer, module)

    def on_test_batch_end(self, trainer: L.Trainer, module: Any, *scoring: Any) -> None:
        self.on_validation_batch_end(trainer, module, *scoring)

    def on_test_epoch_end(self, trainer: L.Trainer, module: Any) -> None:
        self._log(module, "on_test_start", self._scores("test"))

    def _scores(self, span: str) -> dict[str, Tensor]:
        scores, loss = self.scores.compute(), {f"{span}_loss": self.member_losses.nanmedian()}
        return loss | {f"{span}_{key}": scores[key].float() for key in LOGGED}

    def _log(self, module: Any, hook: str, metrics: dict[str, Tensor]) -> dict[str, Tensor]:
        """As if from another `hook`: Lightning averages what one hook logs twice under a name."""
        self.logged |= metrics.keys() - module.trainer.callback_metrics.keys()
        module._current_fx_name, current = hook, module._current_fx_name
        module.log_dict({name: value for name, value in metrics.items() if name in self.logged})
        module._current_fx_name = current
        return metrics
