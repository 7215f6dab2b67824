"""Callbacks that keep a record of training: its history, a progress bar, a point to resume from."""

import io
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import lightning as L
import torch
from lightning.pytorch.callbacks import Checkpoint
from lightning.pytorch.plugins import TorchCheckpointIO
from rich.progress import Progress

from deepshift.runs.files import atomic
from deepshift.training.callbacks.finding import callback_of
from deepshift.training.callbacks.metrics import Metrics

Row = dict[str, Any]


class EpochLog(L.Callback):
    """Adds each epoch's metrics and its first rate to `rows`, and shows them all to `watch`."""

    def __init__(
        self, stage: str, rows: list[Row], watch: Callable[[list[Row]], None] | None
    ) -> None:
        self.stage, self.rows, self.watch = stage, rows, watch
        self.rate: dict[str, float] = {}

    def on_train_epoch_start(self, trainer: L.Trainer, module: Any) -> None:
        groups = [] if module.full_batch else trainer.optimizers[0].param_groups
        self.rate = {"lr": float(groups[0]["lr"])} if groups and "lr" in groups[0] else {}

    def on_train_epoch_end(self, trainer: L.Trainer, module: Any) -> None:
        logged = callback_of(trainer, Metrics)
        if not logged.training:  # an epoch that a resumed fit only closes
            return
        metrics = {key: v.item() for key, v in (logged.training | logged.validation).items()}
        metrics |= self.rate
        self.rows.append({"stage": self.stage, "epoch": trainer.current_epoch + 1} | metrics)
        if self.watch:
            self.watch(self.rows)


class Bar(L.Callback):
    """One line a stage. Lightning's own bars draw one an epoch, and ours take a blink."""

    def __init__(self, label: str, epochs: int, progress: Progress) -> None:
        self.label, self.epochs, self.progress = label, epochs, progress

    def on_train_start(self, trainer: L.Trainer, module: Any) -> None:
        self.task = self.progress.add_task(self.label, total=self.epochs)

    def on_train_epoch_end(self, trainer: L.Trainer, module: Any) -> None:
        done, mae = (
            trainer.current_epoch + 1,
            callback_of(trainer, Metrics).validation.get("val_mae"),
        )
        text = f"{self.label}: epoch {done}" + ("" if mae is None else f", MAE {mae.item():,.1f}")
        self.progress.update(self.task, completed=done, description=text)

    def on_train_end(self, trainer: L.Trainer, module: Any) -> None:
        self.progress.update(self.task, completed=self.epochs)


class ResumePoint(Checkpoint):
    """Replaces one checkpoint after every epoch, with `extra` added to it."""

    def __init__(self, path: Path, extra: dict[str, Any]) -> None:
        self.path, self.extra = path, extra

    def setup(self, trainer: L.Trainer, pl_module: Any, stage: str) -> None:
        trainer.strategy.checkpoint_io = _WholeFiles()

    def on_train_epoch_end(self, trainer: L.Trainer, module: Any) -> None:
        trainer.save_checkpoint(self.path, weights_only=False)  # False: with the optimiser's state

    def on_save_checkpoint(
        self, trainer: L.Trainer, module: Any, checkpoint: dict[str, Any]
    ) -> None:
        checkpoint.update(self.extra)


class _WholeFiles(TorchCheckpointIO):
    """Lightning writes by way of the system's temp folder, and a move across disks is a copy."""

    def save_checkpoint(self, checkpoint: Any, path: Any, storage_options: Any = None) -> None:
        content = io.BytesIO()  # so that a full disk is an OSError
        torch.save(checkpoint, content)
        with atomic(Path(path)) as draft, draft.open("wb") as file:
            file.write(content.getbuffer())
            file.flush()
            os.fsync(file.fileno())  # a node may lose power, too
