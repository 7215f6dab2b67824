"""Readies any Trainer for a `NetworkModule`, before Lightning calls its first hook."""

from typing import Any

import lightning as L
from lightning.pytorch.callbacks import Timer
from lightning.pytorch.strategies import DDPStrategy

from deepshift.errors import UserError
from deepshift.training import cuda_graph
from deepshift.training.callbacks.calibration import RangeCalibration
from deepshift.training.callbacks.finding import callbacks_of
from deepshift.training.callbacks.graphs import CudaGraphs
from deepshift.training.callbacks.metrics import Metrics
from deepshift.training.callbacks.randomness import OwnRandomness
from deepshift.training.callbacks.sizing import Sizing
from deepshift.training.callbacks.stopping import MemberStopping

FIRST = (Sizing, Metrics, RangeCalibration, MemberStopping)  # others see what these have done


def attach(module: Any, trainer: L.Trainer) -> None:
    device = trainer.strategy.root_device
    if device.type == "mps":
        raise UserError('Apple\'s GPUs lack float64. Use Trainer(accelerator="cpu").')
    if trainer.state.fn == "fit":
        module.check(trainer)
        _limit_epochs(trainer, module.recipe.epochs)
    if isinstance(trainer.strategy, DDPStrategy):  # as the embedding is, without any category
        trainer.strategy._ddp_kwargs.setdefault("find_unused_parameters", True)
    last = (OwnRandomness, CudaGraphs) if cuda_graph.runs_on(device) else (OwnRandomness,)
    given = trainer.callbacks  # type: ignore[attr-defined]

    def own(kinds: tuple[type[L.Callback], ...]) -> list[L.Callback]:
        return [(callbacks_of(trainer, kind) or [kind()])[0] for kind in kinds]

    others = [callback for callback in given if not isinstance(callback, (*FIRST, *last))]
    trainer.callbacks = [*own(FIRST), *others, *own(last)]  # type: ignore[attr-defined]


def _limit_epochs(trainer: L.Trainer, epochs: int) -> None:
    """A Trainer without any limit takes the module's, where Lightning would take 1,000."""
    if trainer.max_epochs is None and trainer.max_steps == -1 and not callbacks_of(trainer, Timer):
        trainer.fit_loop.max_epochs = epochs
