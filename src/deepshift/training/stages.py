"""A whole fit: validation sets each member's epochs, then the members learn all of history."""

import gc
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import lightning as L
import pandas as pd
import torch
from lightning.pytorch.loggers import Logger
from rich.progress import Progress
from torch import Tensor

from deepshift.data.days.panel import Panel
from deepshift.evaluation.backtest import validation_start
from deepshift.runs.migrations.checkpoints import migrated_checkpoint
from deepshift.settings import as_list
from deepshift.training.building import Builder, Built
from deepshift.training.callbacks.records import Bar, EpochLog, ResumePoint, Row
from deepshift.training.callbacks.stopping import MemberStopping
from deepshift.training.checkpoints import state_of
from deepshift.training.making import restore_module
from deepshift.training.module import NetworkModule
from deepshift.training.parts import in_refit, reset_afterwards
from deepshift.training.recipe import Recipe, recipe_of
from deepshift.training.trainer import make_trainer, training_state

ENDLESS = 10**9  # epochs, for Lightning's -1


@dataclass
class Trained:
    final: NetworkModule
    validated: NetworkModule | None  # the weights that were not trained on the validation days
    history: list[Row]

    def state(self) -> dict[str, Any]:
        return state_of(self.final) | _beside(self.validated, self.history)

    @classmethod
    def restore(cls, state: dict[str, Any]) -> Self:
        """Also from the checkpoint of a plain Trainer, which has the final weights alone."""
        validated = state.get("validated") and restore_module(state["validated"])
        return cls(restore_module(state), validated, state.get("history", []))

    def unaware_of(self, date: pd.Timestamp) -> NetworkModule | None:
        """The latest weights that were trained on no sales from `date` on."""
        modules = (self.final, self.validated)
        return next((m for m in modules if m and pd.Timestamp(m.last_day) < date), None)


def _beside(validated: NetworkModule | None, history: list[Row]) -> dict[str, Any]:
    return {"validated": validated and state_of(validated), "history": history}


def read_resume_point(path: Path) -> dict[str, Any]:
    return migrated_checkpoint(torch.load(path, map_location="cpu", weights_only=True), path)


@dataclass(frozen=True)
class Session:
    """The circumstances of a fit, as opposed to the model's settings."""

    trainer: dict[str, Any] = field(default_factory=dict)  # for lightning.Trainer
    builder: Builder = field(default_factory=Builder)
    progress: Progress | None = None
    earlier: Trained | None = None  # weights to start from
    resume_from: Path | None = None
    checkpoint: Path | None = None  # where to keep a point to resume from
    facts: dict[str, Any] = field(default_factory=dict)  # stored in that checkpoint
    watch: Callable[[list[Row]], None] | None = None  # sees the history after each epoch
    referees: list[L.Callback] = field(default_factory=list)  # may stop members in validation


def train(panel: Panel, horizon: int, settings: dict[str, Any], session: Session) -> Trained:
    recipe, earlier = recipe_of(settings), session.earlier
    stages = _Stages(panel, horizon, settings, session)
    cut = validation_start(panel, recipe.validation_days)
    most = torch.full([recipe.members], _most_epochs(session.trainer, recipe))
    if cut < panel.days and stages.validated is None:
        start = earlier.unaware_of(panel.date(cut)) if earlier else None
        again = in_refit(as_list(session.trainer.get("callbacks"))) if recipe.refit else []
        with reset_afterwards(again):
            stages.validated = stages.run(recipe.validation_days, most, start)
        if not recipe.refit:
            return Trained(stages.validated, stages.validated, stages.history)
    epochs = stages.validated.best_epoch.clamp(min=1) if stages.validated else most
    final = stages.run(0, epochs, earlier.final if earlier else None)
    return Trained(final, stages.validated, stages.history)


def _most_epochs(trainer: Mapping[str, Any], recipe: Recipe) -> int:
    given = trainer.get("max_epochs") or recipe.epochs
    return ENDLESS if given == -1 else given


class _Stages:
    """Runs each stage with a module and a Trainer of its own, and all with the same loggers."""

    def __init__(
        self, panel: Panel, horizon: int, settings: dict[str, Any], session: Session
    ) -> None:
        self.panel, self.horizon, self.settings, self.session = panel, horizon, settings, session
        self.validated: NetworkModule | None = None
        self.history: list[Row] = []
        self.loggers: list[Logger] = []
        self.logged_steps, self.resume, self.epochs_done = 0, session.resume_from, 0
        if self.resume:
            stored = read_resume_point(self.resume)
            self.validated = stored["validated"] and restore_module(stored["validated"])
            self.history, self.epochs_done = stored["history"], stored["epoch"] + 1

    def run(self, held: int, epochs: Tensor, start: NetworkModule | None) -> NetworkModule:
        """Train on all but the `held` last days: each member for at most its `epochs`."""
        module, data, trainer = self._build(held, epochs)
        module.check(trainer)  # any hook would come after the other ranks have been started
        if start:
            module.start_from(start)
        if self.validated:
            module.adapt(data)
            module.stretch = self.validated.stretch
        counter, device = trainer.fit_loop.epoch_loop, trainer.strategy.root_device
        counter._batches_that_stepped = self.logged_steps  # a logger's steps go on rising
        with training_state(device):
            trainer.fit(module, datamodule=data, ckpt_path=self.resume, weights_only=True)
        self.loggers, self.logged_steps = trainer.loggers, counter._batches_that_stepped
        self.resume, self.epochs_done = None, 0
        state = state_of(module)
        if device.type == "cuda":  # these refer to each other, and hold the optimiser's memory
            del trainer, module, data, counter
            gc.collect()
        return restore_module(state)

    def _build(self, held: int, epochs: Tensor) -> Built:
        # Resumed after its last epoch, Lightning would skip the hooks that end a fit.
        own: dict[str, Any] = {"max_epochs": max(int(epochs.max()), self.epochs_done + 1)}
        own |= {"enable_progress_bar": False} | ({} if held else {"limit_val_batches": 0})
        own |= {"logger": self.loggers} if self.loggers else {}
        callbacks = self._callbacks(held, epochs)

        def make(given: Mapping[str, Any]) -> L.Trainer:
            theirs = as_list(given.get("callbacks"))
            own["callbacks"] = theirs if held else in_refit(theirs)
            return make_trainer({**given, **own}, callbacks)

        data = {"source": self.panel, "horizon": self.horizon, "validation_days": held}
        given = {key: value for key, value in self.session.trainer.items() if key not in own}
        return self.session.builder.build(self.settings, data | {"test_days": 0}, given, make)

    def _callbacks(self, held: int, epochs: Tensor) -> list[L.Callback]:
        session, name = self.session, "validation" if held else "all history"
        callbacks = [MemberStopping(epochs), EpochLog(name, self.history, session.watch)]
        callbacks += session.referees if held else []
        if session.progress:
            label = f"{self.settings['name']}, {name}"
            callbacks.append(Bar(label, int(epochs.max()), session.progress))
        if session.checkpoint:
            extra = session.facts | _beside(self.validated, self.history)
            callbacks.append(ResumePoint(session.checkpoint, extra))
        return callbacks
