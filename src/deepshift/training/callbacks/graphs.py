"""Replays Lightning's ordinary training step as CUDA graphs, while nothing could tell."""

from contextlib import ExitStack
from typing import Any

import lightning as L
from lightning.pytorch.strategies import SingleDeviceStrategy
from torch import Tensor

from deepshift.optim.member_adam import MemberAdamW
from deepshift.training import cuda_graph
from deepshift.training.architectures import BUILT_IN
from deepshift.training.watching import Hooks, is_stock, watches_steps
from deepshift.training.windows import Batch

STEP = ("training_step", "optimizer_zero_grad", "configure_gradient_clipping")


class CudaGraphs(L.Callback):
    """Records the forward and backward passes as one graph, and the update as another.

    A replay runs no Python. So any change to what was recorded, such as a frozen layer or a new
    hook, drops the graphs, and they are recorded again once the steps are alike.
    """

    def __init__(self) -> None:
        self.replaying: ExitStack | None = None

    def on_train_start(self, trainer: L.Trainer, module: Any) -> None:
        self._look_at(trainer, module)

    def _look_at(self, trainer: L.Trainer, module: Any) -> None:
        self.allowed, self.hooks = _may_replay(trainer, module), Hooks(module)
        self.conditions: list[Any] | None = None

    def on_train_batch_start(self, trainer: L.Trainer, module: Any, batch: Any, *_: Any) -> None:
        if self.allowed and self.hooks.is_outdated():
            self.release()
            self._look_at(trainer, module)
        if not self.allowed:
            return
        before, self.conditions = self.conditions, self._conditions(trainer, batch)
        if self.conditions is None or self.conditions != before:
            self.release()
        elif self.replaying is None:
            self.replaying = _replay_steps(trainer, self.hooks.parameters)

    def _conditions(self, trainer: L.Trainer, batch: Any) -> list[Any] | None:
        """All that a recording depends on, or None if this step cannot be replayed."""
        if self.hooks.any() or trainer.accumulate_grad_batches > 1 or not isinstance(batch, Batch):
            return None
        if type(optimizer := trainer.optimizers[0]) is not MemberAdamW:
            return None
        return [
            batch.target.shape,
            [layer.training for layer in self.hooks.layers],
            [p.requires_grad and p.data_ptr() for p in self.hooks.parameters],
            [(len(group["params"]), group["betas"]) for group in optimizer.param_groups],
            (optimizer, optimizer.clip, optimizer.arrangement),
        ]

    def release(self, *_: Any, **__: Any) -> None:
        if self.replaying is not None:
            self.replaying.close()
            self.replaying = None

    on_train_end = on_exception = release


def _may_replay(trainer: L.Trainer, module: Any) -> bool:
    """Code that we did not write may sync or branch, so its graphs must be asked for."""
    ours = module.is_built_in() and module.settings["name"] in BUILT_IN and is_stock(module)
    asked = module.recipe.cuda_graphs
    if not (ours if asked is None else asked):
        return False
    return (
        not (watches_steps(module) or module.overrides(*STEP))
        and module.automatic_optimization
        # DDP's part in a step spoils a capture, even with only one rank.
        and isinstance(trainer.strategy, SingleDeviceStrategy)
    )


def _replay_steps(trainer: L.Trainer, parameters: list[Any]) -> ExitStack:
    """Until the result is closed, each `training_step` is replayed with its backward pass."""
    strategy, optimizer = trainer.strategy, trainer.optimizers[0]
    ordinary_step, zero_grad = strategy.training_step, optimizer.zero_grad

    def step_and_backward(*tensors: Tensor) -> tuple[Tensor, list[Tensor | None]]:
        zero_grad()
        loss: Any = ordinary_step(Batch(*tensors), 0)
        loss.backward()
        return loss.detach(), [parameter.grad for parameter in parameters]

    replay = cuda_graph.Replay(step_and_backward)

    def training_step(batch: Batch, *_: Any) -> Tensor:
        loss, gradients = replay(*batch)
        for parameter, gradient in zip(parameters, gradients, strict=True):
            if parameter.grad is not gradient:  # Lightning clears them before validation
                parameter.grad = gradient
        return loss

    def done_already(*_: Any) -> None:
        pass

    undo = ExitStack()
    for owner, method, replacement in (
        (strategy, "training_step", training_step),
        (strategy, "backward", done_already),
        (optimizer, "zero_grad", done_already),
        (optimizer, "update", cuda_graph.Replay(optimizer.update)),  # type: ignore[attr-defined]
    ):
        setattr(owner, method, replacement)
        undo.callback(delattr, owner, method)
    return undo
