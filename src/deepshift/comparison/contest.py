"""Backtesting many models on the same rows, so that neither a failure nor a rerun loses work."""

import hashlib
from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from pyarrow import ArrowException
from rich.progress import Progress

from deepshift.data.days.panel import Panel
from deepshift.errors import UserError
from deepshift.evaluation.backtest import Backtest, backtest
from deepshift.evaluation.forecaster import Forecaster
from deepshift.runs.files import atomic
from deepshift.runs.folder import Run
from deepshift.training.device import asked_device, on_device


@dataclass(frozen=True)
class Entrant:
    forecaster: Forecaster
    checkpoint: Path | None = None  # where it came from, if it is fitted already

    def identity(self) -> Any:
        return (
            hashlib.sha256(self.checkpoint.read_bytes()).hexdigest()
            if self.checkpoint
            else self.forecaster.settings
        )


@dataclass(frozen=True)
class Course:
    """What all entrants are scored on."""

    panel: Panel
    origins: np.ndarray
    horizon: int
    refit: int | None
    levels: tuple[float, ...]

    def identity(self) -> Any:
        return [self.panel.digest(), self.origins.tolist(), self.horizon, self.refit, self.levels]


@dataclass
class Contest:
    course: Course
    folder: Run  # each finished backtest is kept there at once
    progress: Progress
    workers: int = 1
    backtests: dict[str, Backtest] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)

    def run(self, entrants: Mapping[str, Entrant]) -> None:
        course = self.course.identity()
        files = {label: self.folder.cached([course, e.identity()]) for label, e in entrants.items()}
        kept = {label: _kept(file) for label, file in files.items()}
        waiting = {label: entrants[label] for label in files if not kept[label]}
        bar = self.progress.add_task(
            "backtests", total=len(files), completed=len(files) - len(waiting)
        )

        device = asked_device()  # for workers, which are other processes

        def job(label: str) -> Any:
            self.progress.update(bar, description=f"backtest of {label}")
            return delayed(_attempt)(label, waiting[label], self.course, files[label], device)

        pool = Parallel(
            self.workers, return_as="generator_unordered", batch_size=1, max_nbytes=None
        )
        for label, failure in pool(map(job, waiting)):
            if failure:
                self.failures[label] = failure
            self.progress.advance(bar)
        self.progress.update(
            bar, description=f"backtests: {len(waiting)} run, {len(files) - len(waiting)} kept"
        )
        for label, file in files.items():
            if result := kept[label] or _kept(file):
                self.backtests[label] = result


def _kept(file: Path) -> Backtest | None:
    """The backtest in a file; None if it is absent or damaged, and so has to be run."""
    try:
        rows = pd.read_parquet(file, page_checksum_verification=True)
        facts, rows.attrs = rows.attrs, {}
        return Backtest(rows, **facts)
    except (OSError, ValueError, TypeError, KeyError, ArrowException):
        return None


def _attempt(
    label: str, entrant: Entrant, course: Course, file: Path, device: str
) -> tuple[str, str | None]:
    """The label, and why the model failed if it did."""
    try:
        forecaster = entrant.forecaster if entrant.checkpoint else deepcopy(entrant.forecaster)
        with on_device(device):
            result = backtest(forecaster, **vars(course), fitted=bool(entrant.checkpoint))
    except Exception as error:  # whatever one model does, the others go on
        return label, str(error) if isinstance(
            error, UserError
        ) else f"{type(error).__name__}: {error}"
    result.rows.attrs = {name: value for name, value in vars(result).items() if name != "rows"}
    with atomic(file) as draft:
        result.rows.to_parquet(draft, index=False, write_page_checksum=True)
    return label, None
