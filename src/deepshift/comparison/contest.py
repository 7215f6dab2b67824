"""Backtesting many models on the same rows, so that neither a failure nor a rerun loses work."""

import hashlib
import json
from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from rich.progress import Progress

from deepshift import __version__
from deepshift.data.days.panel import Panel
from deepshift.errors import UserError
from deepshift.evaluation.backtest import Backtest, backtest
from deepshift.evaluation.forecaster import Forecaster
from deepshift.runs.files import atomic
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
    store: Path  # each finished backtest is kept here at once
    progress: Progress
    workers: int = 1
    backtests: dict[str, Backtest] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)

    def run(self, entrants: Mapping[str, Entrant]) -> None:
        course = self.course.identity()
        files = {label: self._file(course, entrant) for label, entrant in entrants.items()}
        waiting = {label: entrants[label] for label, file in files.items() if not file.exists()}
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
            if label not in self.failures:
                rows = pd.read_parquet(file)
                facts, rows.attrs = rows.attrs, {}
                self.backtests[label] = Backtest(rows, **facts)

    def _file(self, course: Any, entrant: Entrant) -> Path:
        identity = json.dumps(
            [__version__, course, entrant.identity()], sort_keys=True, default=str
        )
        return self.store / f"{hashlib.sha256(identity.encode()).hexdigest()[:24]}.parquet"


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
        result.rows.to_parquet(draft, index=False)
    return label, None
