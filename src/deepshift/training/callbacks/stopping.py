"""Early stopping and best weights, for each member on its own."""

from pathlib import Path
from typing import Any

import lightning as L
import torch
from lightning.pytorch.callbacks import ModelCheckpoint, StochasticWeightAveraging, WeightAveraging
from torch import Tensor

from deepshift.errors import UserError
from deepshift.optim.member_adam import MemberAdamW
from deepshift.training.callbacks.finding import callback_of, callbacks_of
from deepshift.training.callbacks.metrics import Metrics
from deepshift.training.callbacks.sizing import sales_of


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
        self.module_id: int | None = None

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

    def setup(self, trainer: L.Trainer, module: Any, stage: str) -> None:
        if stage == "fit" and self.module_id != id(module):  # a checkpoint's state comes later
            self.module_id, self.state = id(module), {}

    def on_train_start(self, trainer: L.Trainer, module: Any) -> None:
        self.waits_for_swa = bool(callbacks_of(trainer, StochasticWeightAveraging))
        self.averaged = self.waits_for_swa or bool(callbacks_of(trainer, WeightAveraging))
        self.earlier_files = _last_files(trainer)
        latest, basis = self.state.pop("latest", None), _basis(trainer, module)
        if trainer.current_epoch and self.state and self.state["basis"].items() <= basis.items():
            if latest:
                _load(module, latest)
        else:
            module.best_epoch = never = torch.zeros_like(module.best_epoch)
            self.state = _snapshot(module) | {
                "basis": basis,
                "running": torch.ones_like(never, dtype=torch.bool),
                "loss": torch.full_like(module.stretch, torch.inf),
                "loss_epoch": never,
                "kept_epoch": never,  # of the weights, which differs without validation
            }
        self.stop(trainer, ~self.running)

    def on_validation_end(self, trainer: L.Trainer, module: Any) -> None:
        if trainer.state.fn != "fit" or trainer.sanity_checking:
            return
        # The mean is the same on all ranks, even if their devices round differently.
        losses = callback_of(trainer, Metrics).member_losses
        loss = trainer.strategy.reduce(losses, reduce_op="mean").cpu()
        if _shared(module):
            loss = loss.mean().expand_as(loss)
        improved = (loss <= self.state["loss"]) & self.running
        self.state["loss"] = loss.where(improved, self.state["loss"])
        done = trainer.current_epoch + 1
        self.state["loss_epoch"] = self.state["loss_epoch"].masked_fill(improved, done)
        self._keep(trainer, module, self.running if self.averaged else improved)

    def on_train_epoch_end(self, trainer: L.Trainer, module: Any) -> None:
        done, validated = trainer.current_epoch + 1, callback_of(trainer, Metrics).validation
        if self.averaged or not (validated or self.state["loss_epoch"].any()):
            self._keep(trainer, module, self.running)
        if validated and self._may_stop_early(trainer):
            self.stop(trainer, done - self.state["loss_epoch"] >= module.recipe.patience)
        if self.epochs is not None:
            self.stop(trainer, done >= self.epochs)

    def _may_stop_early(self, trainer: L.Trainer) -> bool:
        """Stochastic weight averaging takes effect only if the last epoch is reached."""
        enough_epochs = trainer.current_epoch + 1 >= (trainer.min_epochs or 0)
        enough_steps = trainer.global_step >= (trainer.min_steps or 0)
        return enough_epochs and enough_steps and not self.waits_for_swa

    def _keep(self, trainer: L.Trainer, module: Any, members: Tensor) -> None:
        """Keep what these members have now, unless they have diverged: those are stopped."""
        now, state = _snapshot(module), self.state
        weights, before = now["weights"], state["weights"].to(now["weights"])
        diverged = (before.isfinite() & ~weights.isfinite()).any(dim=1).cpu()  # a mask has -inf
        self.stop(trainer, diverged)
        kept = members & self.running
        state["weights"] = weights.where(kept[:, None].to(weights.device), before)
        state["stretch"] = now["stretch"].where(kept, state["stretch"])
        state["shared"] = now["shared"] if kept.any() else state["shared"]
        state["kept_epoch"] = state["kept_epoch"].masked_fill(kept, trainer.current_epoch + 1)
        # Until the end, a checkpoint has a diverged member's weights, and must leave it out.
        module.best_epoch = state["kept_epoch"].masked_fill(diverged, 0)

    def on_train_end(self, trainer: L.Trainer, module: Any) -> None:
        """A callback that averages weights comes later, and so has the last word."""
        if not self.averaged:  # where a member that diverged has spoiled its average for good
            module.best_epoch = self.state["kept_epoch"]
        if not module.best_epoch.any():
            raise UserError("Training diverged in every member. Try a lower --model.lr.")
        latest = _snapshot(module)
        _load(module, self.state)
        if not self.averaged:
            self.state["latest"] = latest  # from which a fit that resumes there goes on
            written = sorted(_last_files(trainer) - self.earlier_files)
            for path, weights_only, _ in trainer.strategy.broadcast(written):  # all ranks take part
                trainer.save_checkpoint(path, weights_only)
            del self.state["latest"]

    def state_dict(self) -> dict[str, Any]:
        return self.state

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.state = dict(state)  # Lightning loads it onto the CPU


def _basis(trainer: L.Trainer, module: Any) -> dict[str, Any]:
    """What the validation losses depend on. If it changes, earlier ones cannot be compared."""
    return {
        "days": [module.last_day, module.seen_until],
        "loss": [module.recipe.loss, module.overrides("loss")],
        "sales": [data.panel.digest() for data in sales_of(trainer)],
    }


def _shared(module: Any) -> list[Tensor]:
    """What all members learn together, if anything."""
    trained = any(parameter.requires_grad for parameter in module.shared_parameters())
    return [*module.shared_parameters(), *module.shared_buffers()] if trained else []


def _snapshot(module: Any) -> dict[str, Any]:
    shared = [each.detach().clone() for each in _shared(module)]
    return {"weights": module.weights, "stretch": module.stretch, "shared": shared}


def _load(module: Any, snapshot: dict[str, Any]) -> None:
    module.load_weights(snapshot["weights"])
    module.stretch = snapshot["stretch"]
    tensors = [*module.shared_parameters(), *module.shared_buffers()]
    for own, kept in zip(tensors, snapshot["shared"], strict=False):  # all of them, or none
        own.detach().copy_(kept)


def _last_files(trainer: L.Trainer) -> set[tuple[str, bool, int]]:
    """The checkpoints that stand for the end of a fit, and so must hold what it ends with.

    Each is its path, whether it has only weights, and when it was written.
    """
    files = set()
    for saver in trainer.checkpoint_callbacks:
        if isinstance(saver, ModelCheckpoint):
            at_the_end = saver._last_global_step_saved == trainer.global_step
            newest = saver.monitor is None and saver.save_top_k == 1 and at_the_end
            for path in map(Path, [saver.best_model_path] * newest + [saver.last_model_path]):
                if path.is_file() and not path.is_symlink():
                    files.add((str(path), saver.save_weights_only, path.stat().st_mtime_ns))
    return files
