"""`deepshift forecast`: from an export to the coming week's sales and staff."""

import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from deepshift.data.given import Data, Source, read
from deepshift.data.reading import Reading
from deepshift.errors import UserError
from deepshift.evaluation.forecaster import as_levels, check_horizon, facts_of
from deepshift.evaluation.tables import require_free_names
from deepshift.models.registry import as_settings, build
from deepshift.models.saved import MODEL_FILE, describe, save_model
from deepshift.planning.forecast.adjustments import Adjustments
from deepshift.planning.forecast.record import Record, recent_weeks
from deepshift.planning.plan import Plan, make_plan
from deepshift.planning.prep.quantities import PrepSettings
from deepshift.planning.rota.settings import StaffSettings
from deepshift.planning.rota.staff import Staffing
from deepshift.planning.window import Window
from deepshift.report.plan.page import forecast_page
from deepshift.report.plan.prep import prep_page, prep_verdicts
from deepshift.report.plan.record import verdicts
from deepshift.report.plan.workbook import write_workbook
from deepshift.runs.files import write_csv
from deepshift.runs.folder import Run, new_run
from deepshift.settings import as_list, checked
from deepshift.tasks.steps.history import RECENT_FILE, read_with_history, recent_sales
from deepshift.tasks.steps.previous_run import Earlier
from deepshift.tasks.steps.progress import progress_bars
from deepshift.tasks.steps.unseen import fit_without, latest_unseen
from deepshift.training.device import on_device


@dataclass(frozen=True)
class Result:
    """Each table is also a CSV file of that name in `folder`."""

    folder: Path
    plan: Plan
    notes: list[str]
    verdicts: list[str]  # how far to trust it, in words
    forecast: pd.DataFrame
    totals: pd.DataFrame
    reasons: pd.DataFrame
    backtest: pd.DataFrame
    leaderboard: pd.DataFrame
    causes: pd.DataFrame
    context: pd.DataFrame
    hours: pd.DataFrame | None = None
    staff: pd.DataFrame | None = None
    rota: pd.DataFrame | None = None
    costs: pd.DataFrame | None = None
    prep: pd.DataFrame | None = None
    adjusted: pd.DataFrame | None = None
    earlier: pd.DataFrame | None = None
    pending: pd.DataFrame | None = None


def forecast(
    source: Source = None,
    *,
    data: Data = None,
    model: str | Mapping[str, Any] | None = None,
    run: str | Path | None = None,
    horizon: int | None = None,
    start: str | None = None,
    staff: dict[str, Any] | None = None,
    prep: dict[str, Any] | None = None,
    adjustments: str | Path | None = None,
    quantiles: list[float] | str | float | None = None,
    device: str = "auto",
    out: str | Path | None = None,
    overwrite: bool = False,
    progress: bool = False,
) -> Result:
    """Forecast the coming days' sales for each shift, and write a rota and a report.

    Args:
        source: A file or a DataFrame of sales. Without one, the simulated restaurant.
        data: How to read it.
        model: A model's name, or a mapping of `name` and settings. `auto` by default.
        run: An earlier fit or forecast, whose model is used as it is and whose settings are kept.
        horizon: Days to publish; 7 by default.
        start: The first of them: YYYY-MM-DD, or a weekday. By default the day after the last sale.
        staff: As --staff.SETTING VALUE: target (sales per labour hour, as 120 or
            cook=200,server=150), minimum, maximum, service_level, hours, shift_hours (the shortest
            and longest turn, as 4-8), setup and closing (0.5, or baker=04:00), wage and budget.
        prep: For menu items, as --prep.service_level 0.8: the chance of not selling out.
        adjustments: A file of date, percent or amount, and optionally end, store, shift, hours
            and reason.
        quantiles: Quantiles to forecast besides 0.1, 0.5 and 0.9.
        device: Where torch computes: auto (a GPU if there is one), cpu, cuda or cuda:N.
        out: The folder for the results. By default a new one under runs/.
        overwrite: Replace a finished run in that folder.
        progress: Show progress.
    """
    if run and model:
        raise UserError("Give --model to train a model or --run to use a trained one, not both.")
    earlier = Earlier.open(run) if run else None
    kept = earlier.settings if earlier else {}
    given = {"horizon": horizon, "start": start, "adjustments": adjustments, "quantiles": quantiles}
    config = _settings(given, staff, prep, kept)
    crew, kitchen = StaffSettings(**config["staff"]), PrepSettings(**config["prep"])
    levels = as_levels([*config["quantiles"], crew.service_level])
    forecaster = earlier.saved.forecaster if earlier else build(as_settings(model, "auto"))

    with (
        on_device(device),
        new_run("forecast", out, overwrite, reads=(source, data, run, config)) as folder,
        _steps(progress, 4) as step,
    ):
        step("reading the sales")
        reading = (
            read_with_history(source, data, earlier.saved, kept["data"])
            if earlier
            else read(source, data)
        )
        panel = reading.panel
        require_free_names(panel.keys)
        window = Window.of(panel, config["start"], config["horizon"])
        panel.require_plan(window.reach)
        staffing, changes = Staffing.of(crew, reading), config["adjustments"]
        changes = changes and Adjustments.read(changes, reading, window, staffing.hours)
        prep_levels = kitchen.levels(reading)
        levels = as_levels([*levels, *prep_levels[:1]])
        follow_up = earlier.follow_up(panel) if earlier else None

        name, notes = forecaster.settings["name"], list(reading.notes)
        if earlier:
            step(f"loading {name}")
            notes += _reuse(earlier, folder, reading, window)
        else:
            step(f"training {name}")
            forecaster.fit(panel, window.leads)
            save_model(folder / MODEL_FILE, forecaster, describe(forecaster, reading, window.leads))
        step("checking it on recent weeks")
        holdout = recent_weeks(panel, window)
        unseen = (
            latest_unseen(earlier.saved, holdout)
            if earlier
            else fit_without(holdout, forecaster, window.leads, reading, folder)
        )
        record = Record.empty(name)
        if unseen:
            model_then, last_day = unseen
            record = Record.of(model_then, holdout.after(last_day), levels, staffing)

        step("writing the plan")
        plan = make_plan(
            forecaster, reading, window, levels, record, staffing, changes, follow_up, prep_levels
        )
        tables = plan.tables()
        for stem, table in tables.items():
            write_csv(folder / f"{stem}.csv", table)
        recent_sales(reading).to_parquet(folder / RECENT_FILE)
        notes += plan.notes
        forecast_page(plan, notes).write(folder / "report.html")
        if plan.prep:
            prep_page(plan, plan.prep).write(folder / "prep.html")
        write_workbook(folder / "plan.xlsx", plan, tables)
        origin = {"run": Path(run).resolve()} if run else {"model": forecaster.settings}
        folder.write_config({"data": asdict(reading.settings)} | origin | config)
        folder.facts = {"data_hash": panel.digest(), "simulated": panel.simulated}
        folder.facts["model"] = facts_of(forecaster)
    tables = {stem: panel.as_given(table) for stem, table in tables.items()}
    return Result(
        folder.folder, plan, notes, [*verdicts(plan), *prep_verdicts(plan.prep)], **tables
    )


def _settings(
    given: dict[str, Any],
    staff: Mapping[str, Any] | None,
    prep: Mapping[str, Any] | None,
    kept: Mapping[str, Any],
) -> dict[str, Any]:
    """What is `given`, or else `kept` from an earlier run; `none` undoes a kept setting."""
    config = {name: kept.get(name) if value is None else value for name, value in given.items()}
    config = {name: None if value == "none" else value for name, value in config.items()}
    horizon = 7 if config["horizon"] is None else config["horizon"]
    check_horizon(horizon)
    return {
        "horizon": horizon,
        "start": config["start"] and str(config["start"]),
        "staff": checked(StaffSettings, {**kept.get("staff", {}), **(staff or {})}, "staff"),
        "prep": checked(PrepSettings, {**kept.get("prep", {}), **(prep or {})}, "prep"),
        "adjustments": config["adjustments"] and str(Path(config["adjustments"]).resolve()),
        "quantiles": as_list(config["quantiles"]),
    }


def _reuse(earlier: Earlier, folder: Run, reading: Reading, window: Window) -> list[str]:
    """Copy the earlier run's model, so that this run can stand in for it. Returns notes."""
    earlier.require_reach(window)
    for name, path in earlier.files.items():
        shutil.copyfile(path, folder / name)
    if reading.panel.day(earlier.saved.last_day) < reading.panel.days:
        return []
    return [f"The model was trained up to {earlier.saved.last_day:%F}, which is after these sales."]


@contextmanager
def _steps(shown: bool, count: int) -> Iterator[Callable[[str], None]]:
    """A progress bar, and the function that announces each of its steps."""
    with progress_bars(shown) as bars:
        bar = bars.add_task("", total=count + 1)
        yield lambda doing: bars.update(bar, description=doing, advance=1, refresh=True)
        bars.update(bar, description="forecast", advance=1)
