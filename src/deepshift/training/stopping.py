"""Early stopping and best weights, for each member on its own."""

from typing import Any

import lightning as L
import torch
from torch import Tensor

from deepshift.errors import UserError


class MemberStopping(L.Callback):
    """Stops a member when its validation loss has not improved for `patience` epochs.

    Given `epochs` [member] instead, it keeps each member's weights after that many.
    """

    def __init__(self, epochs: Tensor | None = None) -> None:
        self.epochs = epochs
        self.best: dict[str, Tensor] = {}

    def on_train_start(self, trainer: L.Trainer, module: Any) -> None:
        fresh = {
            "loss": torch.full_like(module.rate, torch.inf),
            "weights": module.weights.clone(),
        }
        self.best = {name: value.to(module.device) for name, value in (self.best or fresh).items()}

    def on_train_epoch_end(self, trainer: L.Trainer, module: Any) -> None:
        done, weights = trainer.current_epoch + 1, module.weights
        running = (module.rate > 0) & weights.isfinite().all(dim=1)
        if self.epochs is None:
            improved = running & (module.validation_loss <= self.best["loss"])
            self.best["loss"] = torch.where(improved, module.validation_loss, self.best["loss"])
        else:
            improved = running
        self.best["weights"] = torch.where(improved[:, None], weights, self.best["weights"])
        module.best_epoch.masked_fill_(improved, done)
        if self.epochs is None:
            running &= done - module.best_epoch < module.recipe.patience
        else:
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
