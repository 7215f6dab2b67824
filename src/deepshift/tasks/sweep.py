"""`deepshift sweep`: which settings forecast my sales best?"""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from itertools import product
from pathlib import Path
from typing import Any

import pandas as pd

from deepshift.data.given import FRAME, Data, Source, given_settings, read
from deepshift.errors import UserError
from deepshift.evaluation.backtest import first_test_day
from deepshift.evaluation.leaderboard import deciding_metric
from deepshift.models.registry import as_settings, build
from deepshift.report.sweep import sweep_page
from deepshift.runs.files import write_csv, write_text
from deepshift.runs.folder import Run, as_yaml, fresh_folder, mark_latest, new_run, require_room
from deepshift.runs.tracking import Tracking, Wandb
from deepshift.settings import require_positive, unknown
from deepshift.sweeping.journal import Journal
from deepshift.sweeping.plan import (
    METRICS,
    SAMPLERS,
    SCALED_METRICS,
    Span,
    SweepPlan,
    section,
    variant,
)
from deepshift.sweeping.pool import cores, gpus, run_pool
from deepshift.sweeping.results import Winner, trials_table, winners
from deepshift.sweeping.space import Space
from deepshift.sweeping.tracking import SweepTracking
from deepshift.sweeping.worker import Worker, new_name
from deepshift.tasks.steps.progress import progress_bars
from deepshift.tasks.steps.resuming import decisive
from deepshift.tasks.steps.tracking import track_results
from deepshift.training.device import asked_device
from deepshift.training.parts import described

USUAL_TRIALS = 32
MOST_MEMBERS = {"cpu": 16, "cuda": 64}  # in a group; beyond that a step gains little


@dataclass(frozen=True)
class Sweep:
    folder: Path
    plan: SweepPlan
    trials: pd.DataFrame
    winners: list[Winner]  # one for each horizon searched; none if results were not collected
    notes: list[str]

    @property
    def best(self) -> dict[str, Any]:
        """The contents of best.yaml, which are arguments for `fit` and `compare`."""
        return self.winners[0].config


def sweep(
    source: Source = None,
    *,
    data: Data = None,
    model: str | type | Mapping[str, Any] | None = None,
    trainer: Mapping[str, Any] | None = None,
    horizon: int = 7,
    search: dict[str, Any] | None = None,
    sampler: str = "tpe",
    trials: int | None = None,
    metric: str | None = None,
    backtest_days: int = 84,
    test_start: str | None = None,
    pruning: bool = True,
    seed: int = 0,
    group: int | None = None,
    workers: int | None = None,
    collect: bool = True,
    wandb: Wandb = None,
    device: str = "auto",
    out: str | Path | None = None,
    overwrite: bool = False,
    progress: bool = False,
) -> Sweep:
    """Search for the settings that forecast best. Run it again, anywhere, to resume or to join in.

    Args:
        source: A file or a DataFrame of sales. Without one, the simulated restaurant.
        data: How to read it.
        model: A model's name, or a mapping of `name` and the settings that stay fixed.
        trainer: Settings for lightning.Trainer.
        horizon: Days forecast from each origin.
        search: For each key, such as model.lr, a list of values or {low, high, log, step}.
        sampler: tpe, random or grid.
        trials: How many in all, over all workers. By default 32, or the whole grid.
        metric: What to minimise: mae, smape, gmae, rmse, wape, pinball, mase, rmsse or
            scaled_pinball. By default mae, or scaled_pinball for menu items.
        backtest_days: Trials are scored on so many days before the test span.
        test_start: The first day that no trial sees, as YYYY-MM-DD. By default as for compare.
        pruning: Give up a network's trial when it falls behind the median trial.
        seed: Of the sampler.
        group: The most trials to train together as members. By default to suit the search.
        workers: Processes on this machine: by default one a GPU, or else one a core; 0 for none.
        collect: Wait for all trials and write the results. Off for the tasks of a job array.
        wandb: Log to Weights & Biases: true, a project, or project, entity, group, mode and sales.
        device: Where torch computes: auto (a GPU if there is one), cpu, cuda or cuda:N.
        out: The folder for the journal and results. By default a new one under runs/.
        overwrite: Replace a finished run or another sweep there. The same sweep keeps its trials.
        progress: Show progress.
    """
    space, tracking, options = Space(search or {}), Tracking.of(wandb), dict(trainer or {})
    for kind, name, choices in (
        ("sampler", sampler, SAMPLERS),
        ("metric", metric, METRICS + SCALED_METRICS),
    ):
        if name is not None and name not in choices:
            raise unknown(kind, name, choices)
    if sampler == "grid":
        trials = space.grid_size() if trials is None else min(trials, space.grid_size())
    trials = USUAL_TRIALS if trials is None else trials
    require_positive(
        trials=trials, backtest_days=backtest_days, group=1 if group is None else group
    )
    if min(seed, workers or 0) < 0:
        raise UserError('The settings "seed" and "workers" cannot be negative.')
    settings = as_settings(model, "tft")
    if "model.name" not in space.search:
        settings = build(settings).settings
    spans, notes = _spans(source, data, space, test_start, backtest_days)
    metric = metric or deciding_metric(next(iter(spans.values())).panel)
    device = asked_device(device, options)
    devices = gpus(device)
    plan = SweepPlan(
        space, spans, settings, horizon, options, sampler, trials, metric, pruning, seed, group,
        most_members=MOST_MEMBERS["cuda" if devices else "cpu"],
        workers=min(len(devices) or cores() if workers is None else workers, trials),
        device=device,
    )  # fmt: skip
    plan.check()

    folder = Path(out) if out else fresh_folder("sweep")
    held = require_room(folder, overwrite=True)
    if held.get("command") != "sweep" or (collect and trials <= held.get("trials", 0)):
        require_room(folder, overwrite)
    journal = Journal(folder)
    name = journal.join(_identity(plan), overwrite)
    notes += journal.notes()
    tracker = SweepTracking(tracking, folder, name, plan, track_results) if tracking else None
    _work(Worker(folder, plan, collect, tracker.trial if tracker else None), journal, progress)
    result = Sweep(folder, plan, trials_table(plan, journal.trials()), [], notes)
    if not collect:
        return result

    result.winners.extend(winners(plan, journal.trials()))
    config = _config(plan, data) | {"backtest_days": backtest_days, "test_start": test_start}
    with new_run("sweep", folder, overwrite=True, reads=(source, data), wait=True) as run:
        _write_results(run, result)
        run.write_config(config | {"workers": workers, "wandb": wandb})
        if tracker:
            tracker.results(config, result.trials)
        journal.tidy()
    if not out:
        mark_latest(folder)
    return result


def _spans(
    source: Source, data: Data, space: Space, test_start: str | None, backtest_days: int
) -> tuple[dict[str, Span], list[str]]:
    """The sales, read in each of the ways that the search asks for, without their test span."""
    searched = {key: values for key, values in space.search.items() if key.startswith("data.")}
    spans, notes = {}, []
    for choice in product(*searched.values()):
        values = dict(zip(searched, choice, strict=True))
        own = None if "data.path" in values else source
        reading = read(own, given_settings(data) | section(values, "data"))
        panel, stored = reading.panel, asdict(reading.settings)
        test = first_test_day(panel, test_start)
        spans[variant(values)] = Span.of(panel, test, backtest_days, stored)
        notes += reading.notes
        if test < panel.days:
            notes.append(
                f"No trial saw the sales from {panel.date(test):%F} on. "
                f"compare --test_start {panel.date(test):%F} tests on those."
            )
    return spans, list(dict.fromkeys(notes))


def _searching(plan: SweepPlan) -> dict[str, Any]:
    own = ("model", "horizon", "sampler", "metric", "pruning", "seed")
    return {name: getattr(plan, name) for name in own} | {"search": plan.space.search}


def _identity(plan: SweepPlan) -> dict[str, Any]:
    """All that makes one trial's score comparable with another's."""
    sales = {f"sales {name}".strip(): span.identity for name, span in plan.spans.items()}
    return _searching(plan) | {"trainer": decisive(plan.trainer)} | sales


def _config(plan: SweepPlan, data: Data) -> dict[str, Any]:
    """Guesses about the sales are filled in, unless the search varies what they rest on."""
    first = next(iter(plan.spans.values())).data
    stored = first if "" in plan.spans else given_settings(data) | {"path": first["path"]}
    own = {"trainer": described(plan.trainer), "trials": plan.trials, "group": plan.group}
    return {"data": stored} | _searching(plan) | own


def _work(worker: Worker, journal: Journal, progress: bool) -> None:
    plan = worker.plan
    if journal.is_done(plan):
        return
    with progress_bars(progress) as bars:
        bar = bars.add_task("trials", total=plan.trials)

        def tick() -> None:
            done = [trial for trial in journal.trials() if trial.state.is_finished()]
            best = min((trial.value for trial in done if trial.value is not None), default=None)
            text = f"{len(done)} of {plan.trials} trials"
            text += "" if best is None else f", best {plan.metric} {best:,.4g}"
            bars.update(bar, completed=len(done), description=text)

        if plan.workers:
            run_pool(worker, journal, tick)
        else:
            worker.run(new_name())
        tick()


def _write_results(run: Run, result: Sweep) -> None:
    trials = result.trials
    if not result.winners:
        reasons = trials["error"].dropna().unique()[:3]
        raise UserError("\n".join(["No trial completed.", *reasons]))
    for winner in result.winners:
        config = winner.config
        if config["data"]["path"] == FRAME:
            config = config | {"data": config["data"] | {"path": None}}
        flags = " ".join(f"--trainer.{name} {value}" for name, value in winner.trainer.items())
        head = f"# Trial {winner.trial.number}: {result.plan.metric} {winner.trial.value:.6g}\n"
        head += f"# Give fit these too: {flags}\n" if flags else ""
        write_text(run / winner.file, head + as_yaml(config))
    exact = trials[list(result.plan.space.search)].map(str, na_action="ignore")  # never rounded
    write_csv(run / "trials.csv", trials.assign(**exact))
    sweep_page(result.plan, trials, result.winners, result.notes).write(run / "report.html")
    run.facts = {"trials": len(trials)}
