"""Early stopping and best weights, for each member on its own."""

from typing import Any

import lightning as L
import torch
from torch import Tensor

from deepshift.errors import UserError


class MemberStopping(L.Callback):
    """Stops a member when its validation loss has not improved for `patience` epochs.

    No member trains for more than its `epochs` [member]. Without validation each trains for just
    that many.
    """

    def __init__(self, epochs: Tensor, validated: bool) -> None:
        self.epochs, self.validated = epochs, validated
        self.best: dict[str, Tensor] = {}

    def on_train_start(self, trainer: L.Trainer, module: Any) -> None:
        fresh = {
            "loss": torch.full_like(module.rate, torch.inf),
            "weights": module.weights.clone(),
        }
        self.best = {name: value.to(module.device) for name, value in (self.best or fresh).items()}
        trainer.should_stop |= not module.rate.any()  # resumed after the last epoch

    def on_train_epoch_end(self, trainer: L.Trainer, module: Any) -> None:
        done, weights = trainer.current_epoch + 1, module.weights
        running = (module.rate > 0) & weights.isfinite().all(dim=1)
        improved = running.clone()
        if self.validated:
            # The mean is the same on all ranks, even if their devices round differently.
            loss = trainer.strategy.reduce(module.validation_loss, reduce_op="mean")
            improved &= loss <= self.best["loss"]
            self.best["loss"] = torch.where(improved, loss, self.best["loss"])
        self.best["weights"] = torch.where(improved[:, None], weights, self.best["weights"])
        module.best_epoch.masked_fill_(improved, done)
        running &= done - module.best_epoch < module.recipe.patience
        running &= done < self.epochs.to(module.device)
        module.rate.mul_(module.recipe.lr_decay * running)
        trainer.should_stop |= not running.any()

    def on_train_end(self, trainer: L.Trainer, module: Any) -> None:
        if not module.best_epoch.any():
            raise UserError("Training diverged in every member. Try a lower --model.lr.")
        module.weights.copy_(self.best["weights"])

    def state_dict(self) -> dict[str, Tensor]:
        return self.best

    def load_state_dict(self, state: dict[str, Tensor]) -> None:
        self.best = state
