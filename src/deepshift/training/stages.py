"""A whole fit: validation sets each member's epochs, then the members learn all of history."""

import gc
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import lightning as L
import pandas as pd
import torch
from lightning.fabric.utilities.exceptions import MisconfigurationException
from lightning.pytorch.callbacks import Checkpoint, LearningRateFinder
from lightning.pytorch.loggers import Logger
from rich.progress import Progress
from torch import Tensor

from deepshift.data.days.panel import Panel
from deepshift.errors import UserError
from deepshift.evaluation.backtest import validation_start
from deepshift.runs.migrations.checkpoints import migrated_checkpoint
from deepshift.settings import as_list
from deepshift.training.building import Builder, Built
from deepshift.training.callbacks.records import Bar, EpochLog, ResumePoint, Row
from deepshift.training.callbacks.refit import SameRates, SitOut, follows_validation
from deepshift.training.callbacks.stopping import MemberStopping
from deepshift.training.checkpoints import state_of
from deepshift.training.making import make_module, restore_module
from deepshift.training.module import NetworkModule
from deepshift.training.parts import resetter
from deepshift.training.recipe import Recipe
from deepshift.training.trainer import make_trainer, training_state

FOUND = ("lr", "learning_rate", "batch_size")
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
    """After an interruption, the caller's callbacks are fit to resume with."""
    given = as_list(session.trainer.get("callbacks"))
    reset = resetter(each for each in given if not isinstance(each, Checkpoint))
    try:
        return _both_stages(panel, horizon, settings, session)
    except BaseException:
        reset()
        raise


def _both_stages(panel: Panel, horizon: int, settings: dict[str, Any], session: Session) -> Trained:
    recipe, earlier = make_module(settings).recipe, session.earlier
    stages = _Stages(panel, horizon, settings, session)
    cut = validation_start(panel, recipe.validation_days)
    most = torch.full([recipe.members], _most_epochs(session.trainer, recipe))
    if cut < panel.days and stages.validated is None:
        start = earlier.unaware_of(panel.date(cut)) if earlier else None
        given = as_list(session.trainer.get("callbacks"))
        reset = resetter(each for each in given if not follows_validation(each))
        stages.validated = stages.run(recipe.validation_days, most, start)
        if not recipe.refit:
            return Trained(stages.validated, stages.validated, stages.history)
        reset()
    epochs = stages.validated.best_epoch.clamp(min=1) if stages.validated else most
    final = stages.run(0, epochs, earlier.final if earlier else None)
    return Trained(final, stages.validated, stages.history)


def _most_epochs(trainer: Mapping[str, Any], recipe: Recipe) -> int:
    given = trainer.get("max_epochs") or max(recipe.epochs, trainer.get("min_epochs") or 0)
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
            self._take_what_was_found(stored)

    def _take_what_was_found(self, state: Mapping[str, Any]) -> None:
        """Lightning's finders change these in the first stage, and run only once."""
        own = state["made"]["settings"] if "made" in state else state["hyper_parameters"]
        self.settings = self.settings | {key: own[key] for key in FOUND if key in own}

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
        try:
            with training_state(device):
                trainer.fit(module, datamodule=data, ckpt_path=self.resume, weights_only=True)
        except MisconfigurationException as error:
            raise UserError(f"In the trainer settings: {error}") from error
        self.loggers, self.logged_steps = trainer.loggers, counter._batches_that_stepped
        self.resume, self.epochs_done = None, 0
        state = state_of(module)
        self._take_what_was_found(state)
        if device.type == "cuda":  # these refer to each other, and hold the optimiser's memory
            del trainer, module, data, counter
            gc.collect()
        return restore_module(state)

    def _build(self, held: int, epochs: Tensor) -> Built:
        # Resumed after its last epoch, Lightning would skip the hooks that end a fit.
        own: dict[str, Any] = {"max_epochs": max(int(epochs.max()), self.epochs_done + 1)}
        own |= {} if held else {"limit_val_batches": 0}
        own |= {"logger": self.loggers} if self.loggers else {}

        def make(given: Mapping[str, Any]) -> L.Trainer:
            theirs = as_list(given.get("callbacks"))
            return make_trainer({**given, **own}, self._callbacks(held, epochs, theirs))

        data = {"source": self.panel, "horizon": self.horizon, "validation_days": held}
        given = {key: value for key, value in self.session.trainer.items() if key not in own}
        return self.session.builder.build(self.settings, data | {"test_days": 0}, given, make)

    def _callbacks(self, held: int, epochs: Tensor, theirs: list[Any]) -> list[L.Callback]:
        session, name = self.session, "validation" if held else "all history"
        callbacks: list[L.Callback] = [MemberStopping(epochs)]
        callbacks.append(SitOut(finders=bool(self.validated or self.resume), validation=not held))
        if not held:
            rates = [row["lr"] for row in self.history if row["stage"] != name and "lr" in row]
            searched = any(isinstance(each, LearningRateFinder) for each in theirs)
            callbacks.append(SameRates(rates, searched))
        callbacks.append(EpochLog(name, self.history, session.watch))
        callbacks += session.referees if held else []
        if session.progress:
            label = f"{self.settings['name']}, {name}"
            callbacks.append(Bar(label, int(epochs.max()), session.progress))
        if session.checkpoint:
            extra = session.facts | _beside(self.validated, self.history)
            callbacks.append(ResumePoint(session.checkpoint, extra))
        return callbacks
