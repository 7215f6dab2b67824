"""Dropout that follows the module's seeds, and leaves the caller's random numbers alone."""

from typing import Any

import lightning as L
import numpy as np
import torch
from torch import Tensor


class OwnRandomness(L.Callback):
    """Lends the device's generator a state of its own for each training step's forward pass.

    That state starts anew each epoch, so a fit that is resumed draws what an unbroken one would.
    """

    def __init__(self) -> None:
        self.own: Tensor | None = None
        self.callers: Tensor | None = None  # while the generator is lent

    def on_train_start(self, trainer: L.Trainer, module: Any) -> None:
        self.device, self.own = module.device, None

    def on_train_epoch_start(self, trainer: L.Trainer, module: Any) -> None:
        self.own = None

    def on_train_batch_start(self, trainer: L.Trainer, module: Any, *_: Any) -> None:
        self._give_back()  # after a step that was skipped
        self.callers = self._state()
        if self.own is not None:
            self._set_state(self.own)
            return
        entropy = [*module.recipe.seeds, trainer.global_rank, trainer.current_epoch]
        seed = int(np.random.SeedSequence(entropy).generate_state(1)[0])
        on_gpu = self.device.type == "cuda"
        (torch.cuda.manual_seed if on_gpu else torch.default_generator.manual_seed)(seed)

    def _give_back(self, *_: Any, **__: Any) -> None:
        if self.callers is not None:
            self.own = self._state()
            self._set_state(self.callers)
            self.callers = None

    on_before_backward = on_train_batch_end = on_train_epoch_end = on_exception = _give_back

    def _state(self) -> Tensor:
        on_gpu = self.device.type == "cuda"
        return torch.cuda.get_rng_state(self.device) if on_gpu else torch.get_rng_state()

    def _set_state(self, state: Tensor) -> None:
        if self.device.type == "cuda":
            torch.cuda.set_rng_state(state, self.device)
        else:
            torch.set_rng_state(state)
