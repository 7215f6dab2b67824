"""A whole fit: validation sets each member's epochs, then the members learn all of history."""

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
from deepshift.training.module import NetworkModule
from deepshift.training.recipe import recipe_of
from deepshift.training.records import Bar, History, ResumePoint, Row
from deepshift.training.stopping import MemberStopping
from deepshift.training.trainer import make_trainer, training_state
from deepshift.training.wcnn import WCNNModule


@dataclass
class Trained:
    final: NetworkModule
    validated: NetworkModule | None  # the weights that never saw the validation days
    history: list[dict[str, Any]]

    def state(self) -> dict[str, Any]:
        return self.final.state() | _beside(self.validated, self.history)

    @classmethod
    def restore(cls, state: dict[str, Any]) -> Self:
        validated = state["validated"] and _restored(state["validated"])
        return cls(_restored(state), validated, state["history"])

    def unaware_of(self, date: pd.Timestamp) -> NetworkModule | None:
        """The latest weights that saw no sales from `date` on."""
        modules = (self.final, self.validated)
        return next((m for m in modules if m and pd.Timestamp(m.last_day) < date), None)


def _kind(settings: dict[str, Any]) -> type[NetworkModule]:
    return WCNNModule if settings["name"] == "wcnn" else NetworkModule


def _restored(state: dict[str, Any]) -> NetworkModule:
    return _kind(state["hyper_parameters"]["settings"]).restore(state)


def _beside(validated: NetworkModule | None, history: list[dict[str, Any]]) -> dict[str, Any]:
    return {"validated": validated and validated.state(), "history": history}


@dataclass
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
    recipe, resume = recipe_of(settings), session.resume_from
    cut = validation_start(panel, recipe.validation_days)
    validated, history = None, []
    if resume:
        stored = Trained.restore(torch.load(resume, map_location="cpu", weights_only=True))
        validated, history = stored.validated, stored.history
    fit = _Fit(panel, horizon, settings, session, history)
    most = torch.full([recipe.members], session.trainer.get("max_epochs") or recipe.epochs)
    if cut < panel.days and validated is None:
        start = session.earlier.unaware_of(panel.date(cut)) if session.earlier else None
        validated, resume = fit.stage("validation", cut, most, start, resume), None
        if not recipe.refit:
            return Trained(validated, validated, history)
    epochs = validated.best_epoch.clamp(min=1) if validated else most
    start = session.earlier.final if session.earlier else None
    final = fit.stage("all history", panel.days, epochs, start, resume, validated)
    return Trained(final, validated, history)


@dataclass
class _Fit:
    panel: Panel
    horizon: int
    settings: dict[str, Any]
    session: Session
    history: list[dict[str, Any]]

    def stage(
        self,
        name: str,
        cut: int,
        epochs: Tensor,
        start: NetworkModule | None,
        resume: Path | None,
        validated: NetworkModule | None = None,
    ) -> NetworkModule:
        """Train on the days before `cut`: each member for at most its `epochs`."""
        recipe, session = recipe_of(self.settings), self.session
        layout = (start.layout if start else recipe.layout(self.horizon)).fit(self.panel.until(cut))
        last_day = f"{self.panel.date(cut - 1):%Y-%m-%d}"
        last_day = max(last_day, start.last_day) if start else last_day
        module = _kind(self.settings)(self.settings, layout.state(), last_day)
        if start:
            module.start_from(start)

        validating, longest = cut < self.panel.days, int(epochs.max())
        callbacks = [MemberStopping(epochs, validating), History(name, self.history, session.watch)]
        callbacks += session.referees if validating else []
        if session.progress:
            callbacks.append(Bar(f"{self.settings['name']}, {name}", longest, session.progress))
        if session.checkpoint:
            extra = session.facts | _beside(validated, self.history)
            callbacks.append(ResumePoint(session.checkpoint, extra))
        # One to spare: resumed at its last epoch, Lightning would skip the hooks that end a fit.
        options = session.trainer | {"max_epochs": longest + bool(resume)}
        options["enable_progress_bar"] = False
        if not validating:
            options["limit_val_batches"] = 0
        trainer = make_trainer(options, callbacks)
        data = module.feed(trainer, self.panel, cut)
        with training_state(trainer.strategy.root_device):
            trainer.fit(module, datamodule=data, ckpt_path=resume, weights_only=True)
        return _restored(module.state())  # free of the trainer and its data
