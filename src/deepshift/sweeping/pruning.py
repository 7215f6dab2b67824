"""Stopping the trials of a group that are doing worse than finished trials did."""

from collections.abc import Callable
from typing import Any

import lightning as L
import optuna
import torch
from optuna.pruners import MedianPruner
from optuna.trial import TrialState, create_trial

from deepshift.training.callbacks.finding import callback_of
from deepshift.training.callbacks.metrics import scored
from deepshift.training.callbacks.stopping import MemberStopping

PRUNER = MedianPruner(n_startup_trials=4, n_warmup_steps=4, n_min_trials=3)
Judge = Callable[[list[float]], bool]  # from a trial's errors so far, whether to give it up


class AllPruned(Exception):
    """Ends a group's fit early."""


def below_median(study: optuna.Study) -> Judge:
    def judge(curve: list[float]) -> bool:
        values = dict(enumerate(curve, start=1))
        return PRUNER.prune(
            study, create_trial(state=TrialState.RUNNING, intermediate_values=values)
        )

    return judge


class Referee(L.Callback):
    """Follows each trial's validation MAE in sales units, which any loss and target can share.

    The members are equal runs, one a trial. `record` is plain, so that a checkpoint can hold it.
    """

    def __init__(self, trials: int, judge: Judge | None) -> None:
        self.trials, self.judge = trials, judge
        self.record: dict[str, list[Any]] = {
            "curves": [[] for _ in range(trials)],
            "pruned": [False] * trials,
        }

    def on_train_epoch_start(self, trainer: L.Trainer, module: Any) -> None:
        running = callback_of(trainer, MemberStopping).running
        self.training = running.view(self.trials, -1).any(dim=1)
        self.errors, self.days = torch.zeros(self.trials), 0

    def on_validation_batch_end(
        self, trainer: L.Trainer, module: Any, outputs: Any, batch: Any, *_: Any
    ) -> None:
        if trainer.sanity_checking:
            return
        outputs = scored(module, outputs, batch)
        medians = outputs["quantiles"][..., module.recipe.quantiles.index(0.5)]
        forecasts = medians.unflatten(0, (self.trials, -1)).nanmean(dim=1).clamp(min=0)
        self.errors += (forecasts - outputs["sales"]).abs().sum(dim=1).cpu()
        self.days += len(outputs["sales"])

    def on_train_epoch_end(self, trainer: L.Trainer, module: Any) -> None:
        curves, pruned = self.record["curves"], self.record["pruned"]
        errors = self.errors / self.days
        for trial in (self.training & errors.isfinite()).nonzero()[:, 0].tolist():
            curves[trial].append(errors[trial].item())
            if self.judge and self.judge(curves[trial]):
                pruned[trial] = True
        if all(pruned):
            raise AllPruned
        members = torch.tensor(pruned).repeat_interleave(module.recipe.members // self.trials)
        callback_of(trainer, MemberStopping).stop(trainer, members)
