"""Scoring trials by a backtest inside the training span; networks as members of one fit."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from optuna.trial import TrialState

from deepshift.evaluation.backtest import backtest
from deepshift.evaluation.finishing import Days
from deepshift.evaluation.finite import NotFinite
from deepshift.evaluation.forecaster import LEVELS, Forecast
from deepshift.evaluation.tables import score, scored_rows
from deepshift.models.network import NetworkForecaster
from deepshift.models.registry import NETWORKS, build
from deepshift.settings import as_list
from deepshift.sweeping.journal import Outcome
from deepshift.sweeping.plan import Setup
from deepshift.sweeping.pruning import AllPruned, Judge, Referee
from deepshift.training.parts import resetter
from deepshift.training.recipe import recipe_of
from deepshift.training.stages import Session

DIVERGED = "Training diverged."


def evaluate(setups: list[Setup], judge: Judge | None, checkpoint: Path) -> list[Outcome]:
    """The trials must be a group. Their training goes on from `checkpoint` if that exists."""
    span, horizon, first = setups[0].span, setups[0].horizon, build(setups[0].model)
    if not first.by_epochs:  # which makes it a group of one
        with suppress(NotFinite):
            return [_scored(backtest(first, span.panel, span.origins, horizon).rows)]
        return [_diverged()]

    network = NetworkForecaster(**as_members([first.settings | setup.model for setup in setups]))
    referee = Referee(len(setups), judge)
    resume = checkpoint if checkpoint.exists() else None
    if resume:
        referee.record = torch.load(resume, map_location="cpu", weights_only=True)["trials"]
    session = Session(
        setups[0].trainer,
        resume_from=resume,
        checkpoint=checkpoint,
        facts={"trials": referee.record},
        referees=[referee],
    )
    outcomes = [Outcome(TrialState.PRUNED) for _ in setups]
    reset = resetter(as_list(session.trainer.get("callbacks")))
    with suppress(AllPruned):
        network.fit_in(session, span.panel.until(span.origins[0]), horizon)
        reset()  # for the next group
        forecasts = network.predict_apart(span.panel, span.origins, len(setups))
        days = Days.of(span.panel, span.origins, horizon, network.closures)
        stage = network.trained.validated or network.trained.final
        for trial, epochs in enumerate(stage.best_epoch.chunk(len(setups))):
            if not epochs.any():
                outcomes[trial] = _diverged()
            elif not referee.record["pruned"][trial]:
                outcomes[trial] = _outcome(forecasts[trial], days)
    for outcome, curve in zip(outcomes, referee.record["curves"], strict=True):
        outcome.curve = curve
    return outcomes


def as_members(trials: list[dict[str, Any]]) -> dict[str, Any]:
    """The settings of one network whose members are those of all the trials, in order."""
    if len(trials) == 1:
        return trials[0]
    recipes = [recipe_of(settings) for settings in trials]
    joined: dict[str, Any] = {"seed": [seed for recipe in recipes for seed in recipe.seeds]}
    for name in ("lr", "weight_decay", "dropout", "top"):
        if name == "dropout" and trials[0]["name"] not in NETWORKS:
            continue  # one's own network has one rate for all members
        own = [settings[name] for settings in trials]
        if any(isinstance(value, list) or value != own[0] for value in own):
            own = [len(trials[0]["select"]) if value is None else value for value in own]  # of top
            each = [np.broadcast_to(value, recipes[0].members) for value in own]
            joined[name] = np.concatenate(each).tolist()
    return trials[0] | joined | {"members": len(joined["seed"])}


def _outcome(forecast: Forecast, days: Days) -> Outcome:
    with suppress(NotFinite):
        return _scored(scored_rows(days.panel, days.finish(forecast)))
    return _diverged()


def _diverged() -> Outcome:
    return Outcome(TrialState.FAIL, error=DIVERGED)


def _scored(rows: pd.DataFrame) -> Outcome:
    scores = score(rows, LEVELS).drop(columns="rows").iloc[0]
    return Outcome(
        TrialState.COMPLETE, {str(name): float(v) for name, v in scores.items()}, rows=rows
    )
