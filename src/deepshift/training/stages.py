"""A whole fit: validation sets each member's epochs, then the members learn all of history."""

import gc
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import lightning as L
import pandas as pd
import torch
from rich.progress import Progress
from torch import Tensor

from deepshift.data.days.panel import Panel
from deepshift.evaluation.backtest import validation_start
from deepshift.runs.migrations.checkpoints import migrated_checkpoint
from deepshift.training.datamodule import SalesDataModule
from deepshift.training.module import NetworkModule
from deepshift.training.recipe import recipe_of
from deepshift.training.records import Bar, EpochLog, ResumePoint, Row
from deepshift.training.stopping import MemberStopping
from deepshift.training.trainer import make_trainer, training_state


@dataclass
class Trained:
    final: NetworkModule
    validated: NetworkModule | None  # the weights that were not trained on the validation days
    history: list[Row]

    def state(self) -> dict[str, Any]:
        return self.final.state() | _beside(self.validated, self.history)

    @classmethod
    def restore(cls, state: dict[str, Any]) -> Self:
        """Also from the checkpoint of a plain Trainer, which has the final weights alone."""
        validated = state.get("validated") and NetworkModule.restore(state["validated"]).eval()
        return cls(NetworkModule.restore(state).eval(), validated, state.get("history", []))

    def unaware_of(self, date: pd.Timestamp) -> NetworkModule | None:
        """The latest weights that were trained on no sales from `date` on."""
        modules = (self.final, self.validated)
        return next((m for m in modules if m and pd.Timestamp(m.last_day) < date), None)


def _beside(validated: NetworkModule | None, history: list[Row]) -> dict[str, Any]:
    return {"validated": validated and validated.state(), "history": history}


def read_resume_point(path: Path) -> dict[str, Any]:
    return migrated_checkpoint(torch.load(path, map_location="cpu", weights_only=True), path)


@dataclass(frozen=True)
class Session:
    """The circumstances of a fit, as opposed to the model's settings."""

    trainer: dict[str, Any] = field(default_factory=dict)  # for lightning.Trainer
    progress: Progress | None = None
    earlier: Trained | None = None  # weights to start from
    resume_from: Path | None = None
    checkpoint: Path | None = None  # where to keep a point to resume from
    facts: dict[str, Any] = field(default_factory=dict)  # stored in that checkpoint
    watch: Callable[[list[Row]], None] | None = None  # sees the history after each epoch
    referees: list[L.Callback] = field(default_factory=list)  # may stop members in validation


def train(panel: Panel, horizon: int, settings: dict[str, Any], session: Session) -> Trained:
    recipe, resume, earlier = recipe_of(settings), session.resume_from, session.earlier
    cut = validation_start(panel, recipe.validation_days)
    validated, history = None, []
    if resume:
        stored = Trained.restore(read_resume_point(resume))
        validated, history = stored.validated, stored.history

    def stage(held: int, epochs: Tensor, start: NetworkModule | None) -> NetworkModule:
        """Train on all but the `held` last days: each member for at most its `epochs`."""
        module = NetworkModule(**settings)
        if start:
            module.start_from(start)
        if validated:
            module.stretch.copy_(validated.stretch)
        data = SalesDataModule(panel, horizon, validation_days=held, test_days=0)
        name, longest = "validation" if held else "all history", int(epochs.max())
        callbacks = [MemberStopping(epochs), EpochLog(name, history, session.watch)]
        callbacks += session.referees if held else []
        if session.progress:
            callbacks.append(Bar(f"{settings['name']}, {name}", longest, session.progress))
        if session.checkpoint:
            extra = session.facts | _beside(validated, history)
            callbacks.append(ResumePoint(session.checkpoint, extra))
        # One to spare: resumed at its last epoch, Lightning would skip the hooks that end a fit.
        options = session.trainer | {"max_epochs": longest + bool(resume)}
        options |= {"enable_progress_bar": False} | ({} if held else {"limit_val_batches": 0})
        trainer = make_trainer(options, callbacks, validating=bool(held))
        module.check(trainer)  # any hook would come after the other ranks have been started
        device = trainer.strategy.root_device
        with training_state(device):
            trainer.fit(module, datamodule=data, ckpt_path=resume, weights_only=True)
        state = module.state()
        if device.type == "cuda":  # these refer to each other, and hold the optimiser's memory
            del trainer, module, data
            gc.collect()
        return NetworkModule.restore(state).eval()

    most = torch.full([recipe.members], session.trainer.get("max_epochs") or recipe.epochs)
    if cut < panel.days and validated is None:
        validated = stage(
            recipe.validation_days, most, earlier.unaware_of(panel.date(cut)) if earlier else None
        )
        resume = None
        if not recipe.refit:
            return Trained(validated, validated, history)
    epochs = validated.best_epoch.clamp(min=1) if validated else most
    return Trained(stage(0, epochs, earlier.final if earlier else None), validated, history)
