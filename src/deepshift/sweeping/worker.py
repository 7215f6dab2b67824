"""One worker: it takes a group, trains it, writes down the results, and takes the next."""

import secrets
import socket
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import torch
from optuna.trial import FrozenTrial, TrialState

from deepshift.errors import UserError
from deepshift.sweeping.journal import Journal, Outcome
from deepshift.sweeping.objective import evaluate
from deepshift.sweeping.plan import SweepPlan
from deepshift.sweeping.pruning import below_median
from deepshift.training.device import UnusableDevice, on_device, spoils_the_gpu

# The kernel kills a process that takes too much memory, but so might a person, once.
CRASHES_TO_SPLIT, CRASHES_TO_FAIL = 2, 4
CRASHED = "Its workers kept dying, most likely for lack of memory or from a CUDA error."
POLL_SECONDS = 0.25


class GpuSpoiled(UserError):
    """Only a new process can use the GPU again."""


def new_name() -> str:
    return f"{socket.gethostname()}-{secrets.token_hex(3)}"


@dataclass(frozen=True)
class Worker:
    folder: Path
    plan: SweepPlan
    to_the_end: bool  # wait for other workers' trials, and take over those that they leave
    announce: Callable[[FrozenTrial, Outcome], None] | None = None  # before a result is written

    def run(self, name: str) -> None:
        journal = Journal(self.folder)
        while not journal.is_done(self.plan):
            with on_device(self.plan.device), journal.claim(self.plan) as group:
                if group:
                    self._run_group(journal, group, name)
                elif self.to_the_end or journal.has_silent_worker():
                    time.sleep(POLL_SECONDS)
                else:
                    return

    def _run_group(self, journal: Journal, group: list[FrozenTrial], name: str) -> None:
        crashes = journal.crashes()
        if max(map(crashes, group)) < CRASHES_TO_SPLIT:
            self._train(journal, group, name)
            return
        for trial in group:
            if crashes(trial) < CRASHES_TO_FAIL:
                self._train(journal, [trial], name)
            else:
                self._finish(journal, trial, Outcome(TrialState.FAIL, error=CRASHED))

    def _train(self, journal: Journal, trials: list[FrozenTrial], name: str) -> None:
        """If they fail together, as for lack of memory, each half is tried by itself."""
        journal.begin(trials, name)
        checkpoint = journal.work / f"{trials[0].number}-{trials[-1].number}.ckpt"
        started = time.perf_counter()
        outcomes = self._attempt(journal, trials, checkpoint)
        seconds = (time.perf_counter() - started) / len(trials)
        if len(outcomes) == len(trials):
            for trial, outcome in zip(trials, outcomes, strict=True):
                outcome.seconds = seconds
                self._finish(journal, trial, outcome)
        checkpoint.unlink(missing_ok=True)
        if len(outcomes) < len(trials):
            torch.cuda.empty_cache()
            for half in (trials[: len(trials) // 2], trials[len(trials) // 2 :]):
                self._train(journal, half, name)

    def _attempt(
        self, journal: Journal, trials: list[FrozenTrial], checkpoint: Path
    ) -> list[Outcome]:
        """Each trial's outcome, or the one failure that befell them all."""
        judge = below_median(journal.study) if self.plan.prunes else None
        try:
            return evaluate([self.plan.setup(trial.params) for trial in trials], judge, checkpoint)
        except (OSError, UnusableDevice):  # a full disk or a taken GPU is not the trial's fault
            raise
        except Exception as error:  # whatever one trial does, the others go on
            if spoils_the_gpu(error):
                cause = str(error).partition("\n")[0]
                raise GpuSpoiled(f"The GPU failed: {cause}. Run again to go on.") from error
            reason = error if isinstance(error, UserError) else f"{type(error).__name__}: {error}"
            return [Outcome(TrialState.FAIL, error=str(reason))]

    def _finish(self, journal: Journal, trial: FrozenTrial, outcome: Outcome) -> None:
        if self.announce:
            self.announce(trial, outcome)
        journal.finish(trial, outcome, self.plan.metric)
