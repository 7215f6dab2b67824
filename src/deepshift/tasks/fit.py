"""`deepshift fit`: train a model and forecast the coming days."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from deepshift.data.given import Data, Source, read
from deepshift.data.reading import Reading
from deepshift.errors import UserError
from deepshift.evaluation.forecaster import Forecaster, check_horizon
from deepshift.evaluation.holdout import Holdout
from deepshift.evaluation.tables import coming_days
from deepshift.models.network import NetworkForecaster
from deepshift.models.registry import as_settings, build
from deepshift.models.saved import MODEL_FILE, Saved, describe, save_model
from deepshift.report.fit import fit_page, still_falling, verdict
from deepshift.runs.files import write_csv
from deepshift.runs.folder import RESUME_FILE, Run, new_run
from deepshift.runs.tracking import Tracking, Wandb, tracked
from deepshift.tasks.steps import resuming
from deepshift.tasks.steps.history import RECENT_FILE, read_with_history, recent_sales
from deepshift.tasks.steps.progress import progress_bars
from deepshift.tasks.steps.scoring import Scored
from deepshift.tasks.steps.unseen import Dated, fit_without
from deepshift.training.building import WATCHERS, Builder
from deepshift.training.device import on_device
from deepshift.training.parts import described
from deepshift.training.ranks import is_first_rank, leave_ranks
from deepshift.training.stages import Session

VALIDATION_DAYS = 84  # for a model that has no such setting
NOT_SCORED = "No days were held out to score it on. `deepshift test` scores it on later sales."


@dataclass(frozen=True)
class Fit:
    folder: Path
    model: Forecaster
    reading: Reading
    forecast: pd.DataFrame
    scores: pd.DataFrame | None  # on the validation days, if history has room for any
    leaderboard: pd.DataFrame | None  # those scores, and `weekday-mean`'s on the same rows
    notes: list[str]


def fit(
    source: Source = None,
    *,
    data: Data = None,
    model: str | type | Mapping[str, Any] | None = None,
    trainer: Mapping[str, Any] | None = None,
    horizon: int | None = None,
    device: str = "auto",
    out: str | Path | None = None,
    overwrite: bool = False,
    init_from: str | Path | None = None,
    ckpt_path: str | Path | None = None,
    wandb: Wandb = None,
    progress: bool = False,
    builder: Builder | None = None,
) -> Fit:
    """Train a model and forecast the coming days.

    Args:
        source: A file or a DataFrame of sales. Without one, the simulated restaurant.
        data: How to read it.
        model: A model's name, or a mapping of `name` and settings. The TFT by default. The name
            may be a class: a network, or a subclass of a module such as GRUModule.
        trainer: Settings for lightning.Trainer.
        horizon: Days to forecast; 7 by default.
        device: Where torch computes: auto (a GPU if there is one), cpu, cuda or cuda:N.
        out: The folder for the results. By default a new one under runs/. A fit that was
            interrupted there goes on.
        overwrite: Replace a finished run in that folder, or an interrupted one that differs.
        init_from: An earlier run whose weights to start from, and whose settings are the defaults.
        ckpt_path: The last.ckpt of an interrupted fit, to go on from with its settings.
        wandb: Log to Weights & Biases: true, a project, or project, entity, group, mode and sales.
        progress: Show a progress bar.
        builder: Makes each stage's module, data and Trainer. The command line gives its own.
    """
    tracking = Tracking.of(wandb)
    job = _Job.of(model, trainer, horizon, init_from, ckpt_path, builder or Builder())
    out = out or (job.interrupted and job.interrupted.parent)
    with on_device(device, job.trainer):
        if not is_first_rank(job.trainer):  # under DDP each rank runs this; only one writes
            reading = job.read(source, data)
            session = job.session(reading, Path(out or "") / RESUME_FILE, bool(out), overwrite)
            job.train(reading, session)
            raise SystemExit(0)

    with (
        on_device(device, job.trainer),
        new_run("fit", out, overwrite, reads=(source, data, init_from, ckpt_path)) as run,
        progress_bars(progress) as bars,
    ):
        reading = job.read(source, data)
        session = job.session(reading, run.folder / RESUME_FILE, True, overwrite)
        config: dict[str, Any] = {"data": asdict(reading.settings), "model": job.model.settings}
        config |= {
            "horizon": job.horizon,
            "trainer": described(job.trainer),
            "init_from": job.init_from,
        }
        run.write_config(config | job.builder.extras() | {"wandb": wandb})
        with tracked(tracking, run.folder, "fit", config) as tracker:
            job.train(
                reading, replace(session, progress=bars, watch=tracker.epoch if tracker else None)
            )
            result = _write_results(run, job, reading, session.facts)
            if tracker:
                # Only here, as matplotlib is slow to import
                from deepshift.tasks.steps.tracking import track_results

                track_results(tracker, reading.panel, result.scores, result.forecast)
    (run.folder / RESUME_FILE).unlink(missing_ok=True)
    return replace(result, forecast=reading.panel.as_given(result.forecast))


@dataclass(frozen=True)
class _Job:
    """A fit's settings, with what they leave out taken from the checkpoint that they name."""

    model: Forecaster
    horizon: int
    trainer: dict[str, Any]
    data: dict[str, Any] | None  # how that checkpoint's sales were read
    start: Saved[NetworkForecaster] | None  # whose weights to start from
    interrupted: Path | None
    builder: Builder

    @classmethod
    def of(
        cls,
        model: str | type | Mapping[str, Any] | None,
        trainer: Mapping[str, Any] | None,
        horizon: int | None,
        init_from: str | Path | None,
        ckpt_path: str | Path | None,
        builder: Builder,
    ) -> "_Job":
        earlier = resuming.earlier_network(ckpt_path or init_from)
        interrupted = earlier.path if earlier and ckpt_path and not earlier.finished else None
        if init_from and ckpt_path and not interrupted:
            raise UserError("Give --ckpt_path to resume or --init_from to retrain, not both.")
        if horizon is None:
            horizon = earlier.horizon if earlier else 7
        check_horizon(horizon)
        inherited = earlier.forecaster.settings if earlier else {"name": "tft"}
        settings = as_settings(model, inherited["name"])
        built = build(resuming.inheriting(settings, inherited))
        start, options = earlier, dict(trainer or {})
        if earlier and interrupted:
            start = resuming.earlier_network(init_from or earlier.init_from)
            options = resuming.stored_trainer(interrupted) | options
        elif earlier:
            resuming.require_same_shape(earlier, built.settings, horizon)
        heeded = resuming.decisive(options) or any(map(options.get, WATCHERS)) or builder.extras()
        if not built.by_epochs and (earlier or heeded):
            raise UserError(
                "--init_from, --ckpt_path and the trainer settings are for a network with "
                f"`strategy: direct` and no `select: auto`, not for this {settings['name']}."
            )
        data = earlier.data if earlier else None
        return cls(built, horizon, options, data, start, interrupted, builder)

    @property
    def init_from(self) -> str | None:
        return str(self.start.path.resolve()) if self.start else None

    def read(self, source: Source, data: Data) -> Reading:
        reading = (
            read_with_history(source, data, self.start, self.data or {})
            if self.start
            else read(source, data, self.data)
        )
        reading.panel.require_plan(self.horizon)
        return reading

    def session(self, reading: Reading, checkpoint: Path, named: bool, overwrite: bool) -> Session:
        """A folder that was not `named` is new, and so holds nothing to resume."""
        facts = describe(self.model, reading, self.horizon) | {"init_from": self.init_from}
        if self.start:  # its weights may have seen later days
            facts["last_day"] = max(str(facts["last_day"]), f"{self.start.last_day:%F}")
        identity = resuming.identity(facts, self.trainer, reading.panel) | self.builder.extras()
        last = self.interrupted or (checkpoint if named else None)
        if named and last != checkpoint:
            resuming.require_replaceable(checkpoint)
        afresh = overwrite and not self.interrupted
        return Session(
            self.trainer,
            self.builder,
            earlier=self.start.forecaster.trained if self.start else None,
            resume_from=last and resuming.resume_point(last, identity, afresh),
            checkpoint=checkpoint,
            facts=facts | {"identity": identity},
        )

    def train(self, reading: Reading, session: Session) -> None:
        if isinstance(self.model, NetworkForecaster):
            self.model.fit_in(session, reading.panel, self.horizon)
        else:
            self.model.fit(reading.panel, self.horizon)
        leave_ranks()


def _write_results(run: Run, job: _Job, reading: Reading, facts: dict[str, Any]) -> Fit:
    model, panel, notes = job.model, reading.panel, []
    facts = {name: value for name, value in facts.items() if name != "identity"}
    save_model(run / MODEL_FILE, model, facts)
    recent_sales(reading).to_parquet(run / RECENT_FILE)
    tables = {"forecast": coming_days(model, panel)} | model.tables(panel)
    scored = Scored.of(_unseen_fit(run, job, reading), panel, job.horizon)
    if scored:
        tables |= {"scores": scored.scores, "leaderboard": scored.leaderboard}
    notes.append(verdict(scored.leaderboard) if scored else NOT_SCORED)
    notes += still_falling(tables["metrics"]) if "metrics" in tables else []
    for name, table in tables.items():
        write_csv(run / f"{name}.csv", table)
    rows, name = scored.both if scored else None, model.settings["name"]
    fit_page(panel, name, rows, tables, [*notes, *reading.notes]).write(run / "report.html")
    run.facts = {name: facts[name] for name in ("data_hash", "last_day")}
    run.facts["simulated"] = panel.simulated
    scores, board = tables.get("scores"), tables.get("leaderboard")
    return Fit(run.folder, model, reading, tables["forecast"], scores, board, notes)


def _unseen_fit(run: Run, job: _Job, reading: Reading) -> Dated | None:
    """A network keeps its weights from before its validation days. Any other model fits again."""
    if job.model.by_epochs:
        return job.model.before_validation()
    days = job.model.settings.get("validation_days", VALIDATION_DAYS)
    holdout = Holdout.of_last(days, reading.panel, job.horizon)
    return fit_without(holdout, job.model, job.horizon, reading, run)
