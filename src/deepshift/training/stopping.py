"""Early stopping and best weights, for each member on its own."""

from typing import Any

import lightning as L
import torch
from lightning.pytorch.callbacks import StochasticWeightAveraging, WeightAveraging
from torch import Tensor

from deepshift.errors import UserError

AVERAGING = (StochasticWeightAveraging, WeightAveraging)
NO_LIMIT = 1000  # what Lightning makes of a Trainer without `max_epochs`


class MemberStopping(L.Callback):
    """Stops a member when its validation loss has not improved for `patience` epochs.

    At the end each member has the weights and ranges of its best epoch; without validation, of its
    last. No member trains for more than its `epochs` [member], if those are given.
    """

    def __init__(self, epochs: Tensor | None = None) -> None:
        self.epochs = epochs
        self.best: dict[str, Tensor] = {}

    def on_train_start(self, trainer: L.Trainer, module: Any) -> None:
        if trainer.current_epoch and self.best:  # resumed, perhaps after the last epoch
            self.best = {name: value.to(module.device) for name, value in self.best.items()}
            trainer.should_stop |= not module.rate.any()
        else:
            self.best = {"loss": torch.full_like(module.rate, torch.inf), "weights": module.weights}
        self.validated = bool(self.best["loss"].isfinite().any())

    def on_validation_end(self, trainer: L.Trainer, module: Any) -> None:
        if trainer.state.fn != "fit" or trainer.sanity_checking:
            return
        # The mean is the same on all ranks, even if their devices round differently.
        loss = trainer.strategy.reduce(module.validation_loss, reduce_op="mean")
        improved = self._keep(trainer, module, loss <= self.best["loss"])
        self.best["loss"], self.validated = torch.where(improved, loss, self.best["loss"]), True

    def on_train_epoch_end(self, trainer: L.Trainer, module: Any) -> None:
        done = trainer.current_epoch + 1
        if not self.validated:
            self._keep(trainer, module, module.rate > 0)
        if module.validation_metrics:
            module.rate.mul_(done - module.best_epoch < module.recipe.patience)
        if self.epochs is not None:
            module.rate.mul_(done < self.epochs.to(module.device))
        elif trainer.max_epochs == NO_LIMIT:
            module.rate.mul_(done < module.recipe.epochs)
        trainer.should_stop |= not module.rate.any()

    def _keep(self, trainer: L.Trainer, module: Any, better: Tensor) -> Tensor:
        """Keep the weights of the members that are `better`, and stop those that have diverged."""
        weights = module.weights
        module.rate.mul_(weights.isfinite().all(dim=1))
        kept = better & (module.rate > 0)
        self.best["weights"] = torch.where(kept[:, None], weights, self.best["weights"])
        stretch = self.best.get("stretch", module.stretch)
        self.best["stretch"] = torch.where(kept, module.stretch, stretch)
        module.best_epoch.masked_fill_(kept, trainer.current_epoch + 1)
        return kept

    def on_train_end(self, trainer: L.Trainer, module: Any) -> None:
        if any(isinstance(each, AVERAGING) for each in trainer.callbacks):  # type: ignore[attr-defined]
            self.best["weights"] = module.weights  # the average stands
            module.best_epoch.copy_(trainer.current_epoch * module.weights.isfinite().all(dim=1))
        if not module.best_epoch.any():
            raise UserError("Training diverged in every member. Try a lower --model.lr.")
        module.load_weights(self.best["weights"])
        module.stretch.copy_(self.best.get("stretch", module.stretch))

    def on_exception(self, trainer: L.Trainer, module: Any, exception: BaseException) -> None:
        module.release()  # a module has no such hook of its own

    def state_dict(self) -> dict[str, Tensor]:
        return self.best

    def load_state_dict(self, state: dict[str, Tensor]) -> None:
        self.best = state
