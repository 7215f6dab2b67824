"""Whether a caller could see inside a training step. If so, no faster way may replace it."""

from typing import Any

import lightning as L
import torch
from lightning.pytorch.profilers import PassThroughProfiler
from torch import nn

WITHIN_A_STEP = (
    "on_before_zero_grad", "on_before_backward", "on_after_backward", "on_before_optimizer_step",
)  # fmt: skip
STOCK = ("deepshift.", "torch.nn.")
LAYER_HOOKS = ("_forward_pre_hooks", "_forward_hooks", "_backward_pre_hooks", "_backward_hooks")


class Hooks:
    """Torch's hooks on a module's layers and parameters, in a form that is quick to ask again."""

    def __init__(self, module: nn.Module) -> None:
        self.layers, self.parameters = list(module.modules()), list(module.parameters())
        self.of_layers = [getattr(layer, name) for layer in self.layers for name in LAYER_HOOKS]
        self.of_layers += [getattr(nn.modules.module, f"_global{name}") for name in LAYER_HOOKS]
        self.parts = self._parts()

    def _parts(self) -> list[int]:
        held = (own for layer in self.layers for own in (layer._modules, layer._parameters))
        return [id(part) for own in held for part in own.values()]

    def is_outdated(self) -> bool:
        """Whether a layer or a parameter has been added or replaced since."""
        return self._parts() != self.parts

    def any(self) -> bool:
        return any(self.of_layers) or any(
            each._backward_hooks or each._post_accumulate_grad_hooks for each in self.parameters
        )


def is_stock(module: Any) -> bool:
    """Whether all the code of its forward pass and its loss is ours or torch's."""
    ours = all(type(layer).__module__.startswith(STOCK) for layer in module.network.modules())
    patched = any("forward" in vars(layer) for layer in module.modules())
    return ours and not (patched or module.criterion or module.overrides("forward", "loss"))


def watches_steps(module: Any) -> bool:
    """Whether the module, a profiler or a caller's callback or plugin runs code within a step."""
    trainer = module.trainer
    callbacks = [c for c in trainer.callbacks if not type(c).__module__.startswith("deepshift.")]
    return (
        any(_has_hook(callback, hook) for callback in callbacks for hook in WITHIN_A_STEP)
        or module.overrides("backward", *WITHIN_A_STEP)
        or torch.is_anomaly_enabled()
        or not isinstance(trainer.profiler, PassThroughProfiler)
        or not type(trainer.precision_plugin).__module__.startswith("lightning.")
        or not type(trainer.strategy).__module__.startswith("lightning.")
    )


def _has_hook(callback: L.Callback, hook: str) -> bool:
    return getattr(getattr(callback, hook), "__func__", None) is not getattr(L.Callback, hook)
