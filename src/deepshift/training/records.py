"""Callbacks that leave a record of training: its history, a progress bar, and a point to resume from."""

from pathlib import Path
from typing import Any

import lightning as L
from lightning.pytorch.callbacks import Checkpoint
from rich.progress import Progress

from deepshift.runs.files import atomic


class History(L.Callback):
    """Adds each epoch's metrics to `rows`."""

    def __init__(self, stage: str, rows: list[dict[str, Any]]) -> None:
        self.stage, self.rows = stage, rows

    def on_train_epoch_end(self, trainer: L.Trainer, module: Any) -> None:
        metrics = {name: value.item() for name, value in module.epoch_metrics().items()}
        self.rows.append({"stage": self.stage, "epoch": trainer.current_epoch + 1} | metrics)


class Bar(L.Callback):
    """One line a stage. Lightning's own bars draw one an epoch, and ours take a blink."""

    def __init__(self, label: str, progress: Progress) -> None:
        self.label, self.progress = label, progress

    def on_train_start(self, trainer: L.Trainer, module: Any) -> None:
        self.task = self.progress.add_task(self.label, total=trainer.max_epochs)

    def on_train_epoch_end(self, trainer: L.Trainer, module: Any) -> None:
        done, mae = trainer.current_epoch + 1, module.validation_metrics.get("val_mae")
        text = f"{self.label}: epoch {done}" + ("" if mae is None else f", MAE {mae.item():,.1f}")
        self.progress.update(self.task, completed=done, description=text)

    def on_train_end(self, trainer: L.Trainer, module: Any) -> None:
        self.progress.update(self.task, completed=trainer.max_epochs)


class ResumePoint(Checkpoint):
    """Replaces one checkpoint after every epoch, with `extra` added to it."""

    def __init__(self, path: Path, extra: dict[str, Any]) -> None:
        self.path, self.extra = path, extra

    def on_train_epoch_end(self, trainer: L.Trainer, module: Any) -> None:
        with atomic(self.path) as draft:
            trainer.save_checkpoint(draft, weights_only=False)  # False: with the optimiser's state

    def on_save_checkpoint(
        self, trainer: L.Trainer, module: Any, checkpoint: dict[str, Any]
    ) -> None:
        checkpoint.update(self.extra)
