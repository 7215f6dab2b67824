"""The record that all workers of a sweep share: Optuna's journal, and a lease on each group.

A trial stays "running" until its result is written. Whoever holds its group's lease is training
it. A lease is free at once if its holder died on this host, and else after a minute of silence.
"""

import os
import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import optuna
from filelock import AcquireReturnProxy, SoftFileLease, Timeout
from optuna.storages.journal import JournalFileBackend, JournalStorage
from optuna.trial import FrozenTrial, TrialState, create_trial

from deepshift.errors import UserError
from deepshift.models.registry import build
from deepshift.runs.changes import changes
from deepshift.runs.files import SCRATCH
from deepshift.runs.folder import plain
from deepshift.runs.formats import FORMAT
from deepshift.runs.migrations.journals import scoring_notes, sweep_identity
from deepshift.sweeping import work_folder
from deepshift.sweeping.plan import SweepPlan
from deepshift.sweeping.sampling import next_group

JOURNAL = "journal.log"
STUDY = "sweep"
LEASE_SECONDS, HEARTBEAT_SECONDS = 60.0, 10.0


@dataclass
class Outcome:
    state: TrialState
    scores: dict[str, float] = field(default_factory=dict)
    curve: list[float] = field(default_factory=list)  # validation MAE after each epoch
    error: str | None = None
    seconds: float = 0.0  # its share of its group's time
    rows: Any = None  # its backtest, which the journal does not keep


class Journal:
    def __init__(self, folder: Path) -> None:
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        self.folder, self.work = folder, folder / work_folder.WORK
        _require_own(folder / JOURNAL)
        work_folder.make(self.work)
        self.lock = _lease(folder / f"{SCRATCH}journal.lock")
        self.leases: dict[int, SoftFileLease] = {}  # kept, as each times the silence it has seen
        try:
            self._open()
        except (ValueError, KeyError, TypeError, AssertionError) as error:
            raise UserError(
                f"{folder / JOURNAL} is damaged. Move it away to start afresh."
            ) from error

    def _open(self) -> None:
        with self.lock:
            self.storage = JournalStorage(_Backend(self.folder / JOURNAL, self.lock))
            self.study = optuna.create_study(
                storage=self.storage, study_name=STUDY, load_if_exists=True
            )

    def join(self, identity: dict[str, Any], overwrite: bool) -> str:
        """Start the sweep, or go on with it if it is the same. Returns a name unique to it."""
        with self.lock:
            own = self.study.user_attrs.get("sweep")
            if own and (changed := changes(self._identity(own, identity), identity)):
                if not overwrite:
                    raise UserError(
                        f"{self.folder} holds another sweep: {changed}. Put that back to go on, "
                        "choose another --out, or start afresh with --overwrite."
                    )
                work_folder.clear(self.work)
                (self.folder / JOURNAL).unlink()
                self._open()
                own = None
            if not own:
                work_folder.require_free_names(self.work)
                work_folder.clear(self.work)  # of a sweep whose journal was moved away
                own = {"format": FORMAT, "identity": plain(identity), "name": secrets.token_hex(6)}
                self.study.set_user_attr("sweep", own)
            return own["name"]

    def _identity(self, own: dict[str, Any], now: dict[str, Any]) -> dict[str, Any]:
        path, trainer = self.folder / JOURNAL, now.get("trainer")
        return sweep_identity(own, path, lambda model: build(model).settings, trainer)

    def notes(self) -> list[str]:
        return scoring_notes(self.study.user_attrs["sweep"])

    def trials(self) -> list[FrozenTrial]:
        return self.study.get_trials(deepcopy=False)

    def is_done(self, plan: SweepPlan) -> bool:
        trials = self.trials()
        return len(trials) >= plan.trials and all(trial.state.is_finished() for trial in trials)

    @contextmanager
    def claim(self, plan: SweepPlan) -> Iterator[list[FrozenTrial]]:
        """The unfinished trials of a dead worker's group, or else a new group, or else none."""
        with self.lock:
            group = next((g for g in self._open_groups() if self._take(g)), None)
            if group is None and len(earlier := self.trials()) < plan.trials:
                self._add(plan, earlier)
                group = len(earlier) if self._take(len(earlier)) else None
        if group is None:
            yield []
            return
        try:
            yield self._open_groups().get(group, [])
        finally:
            self.leases.pop(group).release()

    def has_silent_worker(self) -> bool:
        """Whether some group's lease has missed its heartbeats, and so may soon be free."""
        for group in self._open_groups():
            with suppress(FileNotFoundError):
                if time.time() - self._lease_file(group).stat().st_mtime < 3 * HEARTBEAT_SECONDS:
                    continue
            return True
        return False

    def begin(self, trials: list[FrozenTrial], worker: str) -> None:
        with self.lock:
            for trial in self._unfinished(trials):
                workers = list(dict.fromkeys([*trial.user_attrs.get("workers", []), worker]))
                self.storage.set_trial_user_attr(self._storage_id(trial), "workers", workers)

    def finish(self, trial: FrozenTrial, outcome: Outcome, metric: str) -> None:
        """The state comes last, so a finished trial is a whole one. The first result stands."""
        with self.lock:
            if not self._unfinished([trial]):
                return
            trial_id = self._storage_id(trial)
            for epoch, error in enumerate(outcome.curve, start=1):
                self.storage.set_trial_intermediate_value(trial_id, epoch, error)
            result = outcome.scores | {"seconds": outcome.seconds, "error": outcome.error}
            self.storage.set_trial_user_attr(trial_id, "result", result)
            values = [outcome.scores[metric]] if outcome.scores else None
            self.storage.set_trial_state_values(trial_id, outcome.state, values)

    def note_crash(self, worker: str) -> None:
        self.study.set_user_attr(f"crashed {worker}", True)

    def crashes(self) -> Callable[[FrozenTrial], int]:
        """For a trial, how many workers died on it while the sweep around them lived."""
        noted = self.study.user_attrs
        return lambda t: sum(f"crashed {w}" in noted for w in t.user_attrs.get("workers", []))

    def tidy(self) -> None:
        """Remove the checkpoints and leases that kills have left."""
        work_folder.remove(self.work)

    def _storage_id(self, trial: FrozenTrial) -> int:
        study_id = self.storage.get_study_id_from_name(STUDY)
        return self.storage.get_trial_id_from_study_id_trial_number(study_id, trial.number)

    def _unfinished(self, trials: list[FrozenTrial]) -> list[FrozenTrial]:
        now = self.trials()
        return [now[t.number] for t in trials if not now[t.number].state.is_finished()]

    def _open_groups(self) -> dict[int, list[FrozenTrial]]:
        groups: dict[int, list[FrozenTrial]] = {}
        for trial in self.trials():
            if not trial.state.is_finished():
                groups.setdefault(trial.user_attrs["group"], []).append(trial)
        return groups

    def _add(self, plan: SweepPlan, earlier: list[FrozenTrial]) -> None:
        """A group goes by its first trial's number."""
        shared: dict[str, Any] = {"distributions": plan.space.distributions}
        shared |= {"state": TrialState.RUNNING, "user_attrs": {"group": len(earlier)}}
        self.study.add_trials([create_trial(params=p, **shared) for p in next_group(plan, earlier)])

    def _lease_file(self, group: int) -> Path:
        return self.work / f"{group}.lease"

    def _take(self, group: int) -> bool:
        if group not in self.leases:
            self.leases[group] = _lease(self._lease_file(group))
        for _ in range(2):  # the first try may only clear a dead holder's lease
            with suppress(Timeout):
                self.leases[group].acquire(blocking=False)
                return True
        return False


def _require_own(journal: Path) -> None:
    """Refuse a user's file of that name, which Optuna would add to or cut short."""
    with suppress(FileNotFoundError), journal.open("rb") as file:
        first, start = file.readline(1000), b'{"op_code"'
        cut_short = not first.endswith(b"\n") and start.startswith(first[: len(start)])
        if not (cut_short or f'"study_name":"{STUDY}"'.encode() in first.replace(b" ", b"")):
            raise UserError(
                f"{journal} is damaged, or is not a sweep's. Move it away to start afresh."
            )


class _Lease(SoftFileLease):
    def acquire(self, *args: Any, **options: Any) -> AcquireReturnProxy[Self]:
        """Look for an empty marker before the first attempt, and again while waiting."""

        def between_attempts() -> bool:
            self._remove_empty_marker()
            return False  # do not cancel the wait

        self._remove_empty_marker()
        return super().acquire(*args, cancel_check=between_attempts, **options)

    def _remove_empty_marker(self) -> None:
        """A kill between making a marker and writing it leaves an empty one that never expires."""
        with suppress(FileNotFoundError):
            marker = Path(self.lock_file).stat()
            if not marker.st_size and time.time() - marker.st_mtime > HEARTBEAT_SECONDS:
                Path(self.lock_file).unlink()


def _lease(path: Path) -> SoftFileLease:
    """A marker file, since flock holds only within one node on some cluster file systems."""
    return _Lease(
        path, lease_duration=LEASE_SECONDS, heartbeat_interval=HEARTBEAT_SECONDS, poll_interval=0.01
    )


class _Backend(JournalFileBackend):
    def __init__(self, path: Path, lock: SoftFileLease) -> None:
        super().__init__(str(path), lock)  # type: ignore[arg-type]
        self.path, self.lock = path, lock

    def append_logs(self, logs: list[dict[str, Any]]) -> None:
        """A kill or a full disk can leave half a line, and a line added to it would spoil both."""
        with self.lock, self.path.open("r+b") as file:
            file.seek(max(file.seek(0, os.SEEK_END) - 1, 0))
            if file.read(1) not in (b"", b"\n"):
                file.seek(0)
                file.truncate(file.read().rfind(b"\n") + 1)
            super().append_logs(logs)
