"""`deepshift compare`: which model should I use on my data?"""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from deepshift.comparison.contest import Contest, Course, Entrant
from deepshift.comparison.model_specs import enter
from deepshift.comparison.study import Study
from deepshift.data.days.panel import Panel
from deepshift.data.given import Data, Source, read
from deepshift.data.reading import Reading
from deepshift.errors import UserError
from deepshift.evaluation.backtest import first_test_day
from deepshift.evaluation.forecaster import as_levels, check_horizon
from deepshift.evaluation.leaderboard import all_rows, by_weekday, deciding_metric, leaderboard
from deepshift.evaluation.tables import require_free_names, score
from deepshift.models.saved import Saved
from deepshift.report.compare import comparison_page
from deepshift.runs.files import write_csv, write_json
from deepshift.runs.folder import new_run
from deepshift.runs.tracking import Tracking, Wandb, tracked
from deepshift.settings import as_list, require_positive
from deepshift.tasks.steps.progress import progress_bars
from deepshift.tasks.steps.tracking import track_results
from deepshift.training.device import on_device

USUAL_MODELS = ("last-week", "weekday-mean", "ridge", "lightgbm", "auto")
DAILY_ORIGINS_UP_TO = 100  # series


@dataclass(frozen=True)
class Comparison:
    folder: Path
    reading: Reading
    backtest: pd.DataFrame
    leaderboard: pd.DataFrame  # a failed model has its reason in `error`
    notes: list[str]
    study: dict[str, pd.DataFrame]  # by title


def compare(
    source: Source = None,
    *,
    data: Data = None,
    models: list[str | dict[str, Any]] | str | None = None,
    model: Mapping[str, Any] | None = None,
    targets: list[str] | str | None = None,
    horizon: int = 7,
    test_start: str | None = None,
    step: int | None = None,
    refit: int | None = None,
    quantiles: list[float] | str | float | None = None,
    workers: int = 1,
    study: dict[str, Any] | None = None,
    wandb: Wandb = None,
    device: str = "auto",
    out: str | Path | None = None,
    overwrite: bool = False,
    progress: bool = False,
) -> Comparison:
    """Backtest models on the same rows, and say which differences are more than noise.

    Args:
        source: A file or a DataFrame of sales. Without one, the simulated restaurant.
        data: How to read it.
        models: Names, regressors' class paths, folders of fits, or mappings of name and settings.
        model: With a `name`, one more model. Without, settings for all the models that have them.
        targets: Run each model on each of these: actual, daily-diff, weekly-diff, anchor.
        horizon: Days forecast from each origin.
        test_start: The first origin, as YYYY-MM-DD. By default the last 56 days with sales.
        step: Days between origins. By default 1, or 7 with more than 100 series.
        refit: Fit again every so many days. By default only once, before the first origin.
        quantiles: Quantiles to forecast besides 0.1, 0.5 and 0.9.
        workers: Models to run at a time; -1 for one a core.
        study: The restaurant study's protocol and published results, as in configs/studies.
        wandb: Log to Weights & Biases: true, a project, or project, entity, group, mode and sales.
        device: Where torch computes: auto (a GPU if there is one), cpu, cuda or cuda:N.
        out: The folder for the results. By default a new one under runs/.
        overwrite: Replace a finished run in that folder. Without it, an unfinished one goes on.
        progress: Show progress.
    """
    check_horizon(horizon)
    require_positive(
        step=1 if step is None else step, refit=1 if refit is None else refit, workers=abs(workers)
    )
    levels, shared, listed = as_levels(as_list(quantiles)), dict(model or {}), as_list(models)
    if "name" in shared:
        listed, shared = [*listed, shared], {}
    entrants, runs = enter(listed or USUAL_MODELS, shared, as_list(targets))
    protocol, tracking = Study.of(study) if study else None, Tracking.of(wandb)

    with (
        on_device(device),
        new_run(
            "compare", out, overwrite, reads=(source, data, [saved.path for saved in runs])
        ) as run,
        progress_bars(progress) as bars,
    ):
        reading = read(source, data)
        panel, notes = reading.panel, list(reading.notes)
        require_free_names(panel.keys)
        first = _first_origin(panel, test_start, runs, horizon, notes)
        step = step or (1 if panel.series <= DAILY_ORIGINS_UP_TO else 7)
        course = Course(panel, np.arange(first, panel.days, step), horizon, refit, levels)
        contest = Contest(course, run, bars, workers)
        contest.run(entrants)
        if protocol:
            protocol.extend(contest, entrants)
        notes += [f"{label} failed: {reason}" for label, reason in contest.failures.items()]
        if not contest.backtests:
            raise UserError("\n".join(["No model finished.", *notes[-len(entrants) :]]))

        rows, keys = all_rows(contest.backtests), list(panel.keys)
        board = leaderboard(contest.backtests, rows, levels, deciding_metric(panel))
        parts = {
            "by_lead": score(rows, levels, ["model", "lead"]).sort_values(["model", "lead"]),
            "by_series": score(rows, levels, ["model", *keys]),
            "by_weekday": by_weekday(rows, levels),
        }
        page = comparison_page(panel, rows, board, parts, notes)
        tables = protocol.report(contest, board, page) if protocol else {}
        if contest.failures:
            failed = pd.DataFrame(contest.failures.items(), columns=["model", "error"])
            board = pd.concat([board, failed], ignore_index=True)
        for name, table in ({"backtest": rows, "leaderboard": board} | parts | tables).items():
            write_csv(run / f"{name}.csv", table)
        page.write(run / "report.html")
        write_json(run / "models.json", {label: b.facts for label, b in contest.backtests.items()})
        config = {
            "data": asdict(reading.settings),
            "models": _as_config(entrants),
            "horizon": horizon,
        }
        config |= {"test_start": f"{panel.date(first):%F}", "step": step, "refit": refit}
        config |= {"quantiles": levels, "workers": workers, "study": study}
        run.write_config(config | {"wandb": wandb})
        with tracked(tracking, run.folder, "compare", config) as tracker:
            if tracker:
                track_results(tracker, panel, board, rows[rows["model"] == board["model"].iloc[0]])
        run.facts = {"data_hash": panel.digest(), "finished": not contest.failures}
    return Comparison(run.folder, reading, panel.as_given(rows), board, notes, tables)


def _first_origin(
    panel: Panel, test_start: str | None, runs: Sequence[Saved[Any]], horizon: int, notes: list[str]
) -> int:
    first = first_test_day(panel, test_start)
    span = f"The sales run from {panel.start:%F} to {panel.date(panel.days - 1):%F}"
    if not 0 < first < panel.days:
        raise UserError(
            f"{span}, which leaves no days to learn from and to test on. "
            "Set --test_start within that span, or give more history."
        )
    for saved in runs:
        trained = f"{saved.path} was trained up to {saved.last_day:%F}"
        if saved.horizon < horizon:
            raise UserError(f"{saved.path} forecasts {saved.horizon} days. Lower --horizon.")
        if (after := panel.day(saved.last_day) + 1) >= panel.days:
            raise UserError(
                f"{trained}. {span}, so none are left to score it on. "
                "Give later sales, or train it with --data.end."
            )
        for kind in ("known", "past", "static"):
            if lacking := set(as_list(saved.data.get(kind))) - set(getattr(panel, kind)):
                raise UserError(f"{saved.path} needs --data.{kind} {','.join(sorted(lacking))}.")
        if after > first:
            first = after
            notes.append(f"{trained}, so all models are scored from the day after.")
    return first


def _as_config(entrants: Mapping[str, Entrant]) -> list[dict[str, Any]]:
    return [
        {"label": label}
        | ({"name": e.checkpoint.resolve()} if e.checkpoint else e.forecaster.settings)
        for label, e in entrants.items()
    ]
