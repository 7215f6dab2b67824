"""Early stopping and best weights, for each member on its own."""

from typing import Any

import lightning as L
import torch
from lightning.pytorch.callbacks import StochasticWeightAveraging, WeightAveraging
from torch import Tensor

from deepshift.errors import UserError
from deepshift.optim.member_adam import MemberAdamW
from deepshift.training.callbacks.metrics import Metrics, callback_of


class MemberStopping(L.Callback):
    """Stops a member when its validation loss has not improved for `patience` epochs.

    At the end each member has the weights and ranges of its best epoch. Without validation, or with
    weight averaging, it has those of its last. Members that share a parameter stop together.

    Args:
        epochs: [member]: the most that each may train for, if not the Trainer's limit.
    """

    def __init__(self, epochs: Tensor | None = None) -> None:
        self.epochs = epochs
        self.state: dict[str, Any] = {}

    @property
    def running(self) -> Tensor:
        """[member]: those that are still training."""
        return self.state["running"]

    def stop(self, trainer: L.Trainer, members: Tensor) -> None:
        """Stop these members [member], and the fit once none is left."""
        self.state["running"] = self.running & ~members
        for optimizer in trainer.optimizers:
            if isinstance(optimizer, MemberAdamW):  # under any other, their later steps are undone
                optimizer.stop(~self.running)
        trainer.should_stop |= not self.running.any()

    def on_train_start(self, trainer: L.Trainer, module: Any) -> None:
        kinds = [type(each) for each in trainer.callbacks]  # type: ignore[attr-defined]
        self.waits_for_swa = any(issubclass(kind, StochasticWeightAveraging) for kind in kinds)
        self.averaged = self.waits_for_swa or any(issubclass(k, WeightAveraging) for k in kinds)
        if not (trainer.current_epoch and self.state):  # else it is resumed
            module.best_epoch = torch.zeros_like(module.best_epoch)
            self.state = {
                "running": torch.ones_like(module.best_epoch, dtype=torch.bool),
                "loss": torch.full_like(module.stretch, torch.inf),
                "epoch": module.best_epoch,  # of that loss
                "stretch": module.stretch,
                "weights": module.weights,
                "shared": [],
            }
        self.stop(trainer, ~self.running)

    def on_validation_end(self, trainer: L.Trainer, module: Any) -> None:
        if trainer.state.fn != "fit" or trainer.sanity_checking:
            return
        # The mean is the same on all ranks, even if their devices round differently.
        losses = callback_of(trainer, Metrics).member_losses
        loss = trainer.strategy.reduce(losses, reduce_op="mean").cpu()
        if any(parameter.requires_grad for parameter in module.shared_parameters()):
            loss = loss.mean().expand_as(loss)
        improved = (loss <= self.state["loss"]) & self.running
        self.state["loss"] = loss.where(improved, self.state["loss"])
        self.state["epoch"] = self.state["epoch"].masked_fill(improved, trainer.current_epoch + 1)
        self._keep(trainer, module, self.running if self.averaged else improved)

    def on_train_epoch_end(self, trainer: L.Trainer, module: Any) -> None:
        done, validated = trainer.current_epoch + 1, callback_of(trainer, Metrics).validation
        if self.averaged or not (validated or self.state["epoch"].any()):
            self._keep(trainer, module, self.running)
        if validated and self._may_stop_early(trainer):
            self.stop(trainer, done - self.state["epoch"] >= module.recipe.patience)
        if self.epochs is not None:
            self.stop(trainer, done >= self.epochs)

    def _may_stop_early(self, trainer: L.Trainer) -> bool:
        """Stochastic weight averaging takes effect only if the last epoch is reached."""
        enough_epochs = trainer.current_epoch + 1 >= (trainer.min_epochs or 0)
        enough_steps = trainer.global_step >= (trainer.min_steps or 0)
        return enough_epochs and enough_steps and not self.waits_for_swa

    def _keep(self, trainer: L.Trainer, module: Any, members: Tensor) -> None:
        """Keep what these members have now, unless they have diverged: those are stopped."""
        weights, state = module.weights, self.state
        diverged = ~weights.isfinite().all(dim=1).cpu()
        self.stop(trainer, diverged)
        kept = members & self.running
        state["weights"] = weights.where(
            kept[:, None].to(weights.device), state["weights"].to(weights)
        )
        state["stretch"] = module.stretch.where(kept, state["stretch"])
        if kept.any():
            state["shared"] = [each.detach().clone() for each in module.shared_parameters()]
        module.best_epoch = module.best_epoch.masked_fill(kept, trainer.current_epoch + 1)
        if self.averaged:  # their average is spoiled for good
            module.best_epoch = module.best_epoch.masked_fill(diverged, 0)

    def on_train_end(self, trainer: L.Trainer, module: Any) -> None:
        """A callback that averages weights comes later, and so has the last word."""
        if not module.best_epoch.any():
            raise UserError("Training diverged in every member. Try a lower --model.lr.")
        module.load_weights(self.state["weights"])
        module.stretch = self.state["stretch"]
        for parameter, kept in zip(module.shared_parameters(), self.state["shared"], strict=False):
            parameter.detach().copy_(kept)

    def state_dict(self) -> dict[str, Any]:
        return self.state

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.state = dict(state)
