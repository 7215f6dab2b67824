"""A sweep on W&B: a run for each trial and one for the whole, in one group."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd
from optuna.trial import FrozenTrial

from deepshift.data.days.panel import Panel
from deepshift.models.registry import build
from deepshift.runs.tracking import Tracker, Tracking
from deepshift.sweeping.journal import Outcome
from deepshift.sweeping.plan import SweepPlan
from deepshift.sweeping.results import STATES


@dataclass(frozen=True)
class SweepTracking:
    tracking: Tracking
    folder: Path
    name: str  # the journal's, so that a trial that is run again keeps its run
    plan: SweepPlan
    plot: Callable[[Tracker, Panel, None, pd.DataFrame], None]

    def trial(self, trial: FrozenTrial, outcome: Outcome) -> None:
        setup = self.plan.setup(trial.params)
        model = setup.model if outcome.error else build(setup.model).settings
        config = {"data": setup.span.data, "model": model, "horizon": setup.horizon}
        with self._start(
            f"trial-{trial.number}", "trial", config | {"trainer": setup.trainer}
        ) as run:
            history = [{"val_mae": error} for error in outcome.curve]
            for epochs in range(len(history)):
                run.epoch(history[: epochs + 1])
            run.summary(outcome.scores | {"state": STATES[outcome.state], "error": outcome.error})
            if outcome.rows is not None:
                self.plot(run, setup.span.panel, None, outcome.rows)

    def results(self, config: dict[str, Any], trials: pd.DataFrame) -> None:
        with self._start("results", "sweep", config) as run:
            run.leaderboard(trials.sort_values(self.plan.metric))

    def _start(
        self, part: str, job: str, config: dict[str, Any]
    ) -> AbstractContextManager[Tracker]:
        group = self.tracking.group or f"{self.folder.resolve().name}-{self.name}"
        tracking = replace(self.tracking, group=group)
        return tracking.start(self.folder, f"{self.name}-{part}", part, job, config)
