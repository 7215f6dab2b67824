"""Whether a caller could see inside a training step. If so, no faster way may replace it."""

from typing import Any

import lightning as L
import torch
from lightning.pytorch.profilers import PassThroughProfiler
from torch import nn

WITHIN_A_STEP = (
    "on_before_zero_grad", "on_before_backward", "on_after_backward", "on_before_optimizer_step",
)  # fmt: skip
LAYER_HOOKS = ("_forward_pre_hooks", "_forward_hooks", "_backward_pre_hooks", "_backward_hooks")


class Hooks:
    """Torch's hooks on a module's layers and parameters, in a form that is quick to ask again."""

    def __init__(self, module: nn.Module) -> None:
        self.layers, self.parameters = list(module.modules()), list(module.parameters())
        self.of_layers = [getattr(layer, name) for layer in self.layers for name in LAYER_HOOKS]

    def any(self) -> bool:
        return any(self.of_layers) or any(
            each._backward_hooks or each._post_accumulate_grad_hooks for each in self.parameters
        )


def watches_steps(module: Any) -> bool:
    """Whether the module, a caller's callback or a profiler runs code within a step."""
    trainer = module.trainer
    callbacks = [c for c in trainer.callbacks if not type(c).__module__.startswith("deepshift.")]
    return (
        any(_has_hook(callback, hook) for callback in callbacks for hook in WITHIN_A_STEP)
        or module.overrides("backward", *WITHIN_A_STEP)
        or torch.is_anomaly_enabled()
        or not isinstance(trainer.profiler, PassThroughProfiler)
    )


def _has_hook(callback: L.Callback, hook: str) -> bool:
    return getattr(getattr(callback, hook), "__func__", None) is not getattr(L.Callback, hook)
