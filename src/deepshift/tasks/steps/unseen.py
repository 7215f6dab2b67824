"""Fits of a run's model that have not seen the latest days, and so can be scored on them."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from deepshift.data.reading import Reading
from deepshift.evaluation.forecaster import Forecaster
from deepshift.evaluation.holdout import Holdout
from deepshift.models.registry import build
from deepshift.models.saved import MODEL_FILE, Saved, describe, load_model, save_model
from deepshift.runs.folder import Run
from deepshift.runs.manifest import MANIFEST, read_manifest
from deepshift.runs.ownership import unchanged

BACKTEST_FILE = "backtest.ckpt"  # the same model, fitted without the last weeks
Dated = tuple[Forecaster, pd.Timestamp]  # a fitted model, and its last day of training


def fit_without(
    holdout: Holdout, like: Forecaster, horizon: int, reading: Reading, run: Run
) -> Dated | None:
    """Fit the same settings without those days, and store that in the run. None if few remain."""
    model = holdout.refit(build(like.settings), horizon)
    if not model:
        return None
    facts = describe(model, replace(reading, panel=holdout.training), horizon)
    save_model(run / BACKTEST_FILE, model, facts)
    return model, pd.Timestamp(facts["last_day"])


def stored_refit(saved: Saved[Any]) -> Dated | None:
    """The fit without the last weeks that the model's run stored, if it stored one."""
    if not (path := backtest_file(saved)):
        return None
    earlier = load_model(path)
    return earlier.forecaster, earlier.last_day


def latest_unseen(saved: Saved[Any], holdout: Holdout) -> Dated:
    """The stored model if it has seen none of those days, and else any earlier fit."""
    own = saved.forecaster, saved.last_day
    if holdout.panel.day(saved.last_day) < holdout.first:
        return own
    return stored_refit(saved) or saved.forecaster.before_validation() or own


def backtest_file(saved: Saved[Any]) -> Path | None:
    """None unless one run wrote both files. Any other file of that name is another model's."""
    folder = saved.path.parent
    if saved.path.name != MODEL_FILE or not (folder / MANIFEST).exists():
        return None
    own = unchanged(read_manifest(folder), folder / MANIFEST)
    return folder / BACKTEST_FILE if {MODEL_FILE, BACKTEST_FILE} <= own.keys() else None
