"""`deepshift validate` and `test`: a saved model's scores on days that it has not seen."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from deepshift.data.given import Data, Source
from deepshift.data.reading import Reading
from deepshift.errors import UserError
from deepshift.models.saved import load_model
from deepshift.report.fit import verdict
from deepshift.runs.files import write_csv
from deepshift.runs.folder import new_run
from deepshift.settings import unknown
from deepshift.tasks.steps.history import read_for_model
from deepshift.tasks.steps.scoring import Scored
from deepshift.tasks.steps.unseen import Dated, stored_refit
from deepshift.training.device import on_device

SPANS = {"validation": "validate", "test": "test"}  # and their commands


@dataclass(frozen=True)
class Assessment:
    folder: Path
    reading: Reading
    span: str  # "validation" or "test"
    rows: pd.DataFrame
    scores: pd.DataFrame
    leaderboard: pd.DataFrame  # those scores, and `weekday-mean`'s on the same rows
    notes: list[str]


def assess(
    source: Source = None,
    *,
    ckpt_path: str | Path,
    span: str = "test",
    data: Data = None,
    trainer: Mapping[str, Any] | None = None,
    device: str = "auto",
    out: str | Path | None = None,
    overwrite: bool = False,
    builder: Any = None,  # a Builder, whose import would cost other models a second
) -> Assessment:
    """Score a saved model on days that its weights have not seen.

    Args:
        source: A file or a DataFrame of sales. By default those that the model was trained on.
        ckpt_path: A run's folder, or its model.ckpt.
        span: `validation`, or `test`: the days after training, if any follow.
        data: How to read the sales, where that differs from the run.
        trainer: Settings for lightning.Trainer, of which accelerator, devices, logger, callbacks
            and profiler count here.
        device: Where torch computes: auto (a GPU if there is one), cpu, cuda or cuda:N.
        out: The folder for the results. By default a new one under runs/.
        overwrite: Replace a finished run in that folder.
        builder: Makes a network's module, data and Trainer. The command line gives its own.
    """
    if span not in SPANS:
        raise unknown("span", span, SPANS)
    saved = load_model(ckpt_path)
    with (
        on_device(device, trainer),
        new_run(SPANS[span], out, overwrite, reads=(source, data, saved.path)) as run,
    ):
        if span == "test":
            saved = replace(saved, data=saved.data | {"end": None})
        reading, notes = read_for_model(run, saved, source, data), []
        panel = reading.panel
        fit: Dated | None = (saved.forecaster, saved.last_day)
        scored = Scored.of(fit, panel, saved.horizon) if span == "test" else None
        if not scored:
            if span == "test":
                notes.append("No sales follow the training days, so these are the validation days.")
            panel = panel.until(max(panel.day(saved.last_day) + 1, 0))
            fit = saved.forecaster.before_validation() or stored_refit(saved)
            span, scored = "validation", Scored.of(fit, panel, saved.horizon)
        if not (scored and fit):
            raise UserError(
                f"The model has seen all of these sales: it was trained up to "
                f"{saved.last_day:%Y-%m-%d}. Give later ones with --data.path."
            )
        model: Any = fit[0]
        if model.by_epochs:
            model.through_trainer(SPANS[span], panel, trainer or {}, builder)
        tables = {
            "backtest": scored.rows,
            "scores": scored.scores,
            "leaderboard": scored.leaderboard,
        }
        for name, table in tables.items():
            write_csv(run / f"{name}.csv", table)
    notes.append(verdict(scored.leaderboard))
    rows = panel.as_given(scored.rows)
    return Assessment(run.folder, reading, span, rows, scored.scores, scored.leaderboard, notes)
