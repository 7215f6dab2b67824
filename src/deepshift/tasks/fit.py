"""`deepshift fit`: train a network and forecast the coming days."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from deepshift.data.load import Reading
from deepshift.errors import UserError
from deepshift.evaluation.forecaster import LEVELS, check_horizon
from deepshift.evaluation.tables import forecast_table, score
from deepshift.models.network import NetworkForecaster
from deepshift.models.registry import as_settings
from deepshift.models.saved import MODEL_FILE, Saved, describe, load_model, save_model
from deepshift.runs.files import write_csv
from deepshift.runs.folder import new_run
from deepshift.settings import defaults
from deepshift.tasks.checkpoints import validation_rows
from deepshift.tasks.progress import progress_bars
from deepshift.tasks.sources import Data, Source, read
from deepshift.training.recipe import ARCHITECTURES
from deepshift.training.stages import Session

RESUME_FILE = "last.ckpt"
BUILT_IN = (
    "name",
    "members",
    "target",
    "features",
    "select",
    "context",
    "quantiles",
)  # into the weights


@dataclass(frozen=True)
class Fit:
    folder: Path
    model: NetworkForecaster
    reading: Reading
    forecast: pd.DataFrame
    scores: pd.DataFrame | None  # on the validation days; None if history is too short for any


def fit(
    source: Source = None,
    *,
    data: Data = None,
    model: str | Mapping[str, Any] | None = None,
    trainer: Mapping[str, Any] | None = None,
    horizon: int | None = None,
    out: str | Path | None = None,
    overwrite: bool = False,
    init_from: str | Path | None = None,
    ckpt_path: str | Path | None = None,
    progress: bool = False,
) -> Fit:
    """Train a network and forecast the coming days.

    Args:
        source: A file or a DataFrame of sales. Without one, the simulated restaurant.
        data: How to read it.
        model: A network's name, or a mapping of `name` and settings. The TFT by default.
        trainer: Settings for lightning.Trainer.
        horizon: Days to forecast; 7 by default.
        out: The folder for the results. By default a new one under runs/.
        overwrite: Replace a finished run in that folder.
        init_from: An earlier run whose weights to start from, and whose settings are the defaults.
        ckpt_path: The last.ckpt of an interrupted fit, to go on from.
        progress: Show a progress bar.
    """
    if init_from and ckpt_path:
        raise UserError("Give --ckpt_path to resume or --init_from to retrain, not both.")
    earlier = _earlier_network(init_from or ckpt_path)
    resuming = earlier if earlier and ckpt_path and not earlier.finished else None
    if horizon is None:
        horizon = earlier.horizon if earlier else 7
    check_horizon(horizon)
    inherited = earlier.forecaster.settings if earlier else {"name": "tft"}
    settings = as_settings(model, inherited["name"])
    network = NetworkForecaster(
        **(inherited if settings["name"] == inherited["name"] else {}) | settings
    )
    if earlier:
        _require_same(earlier, network.settings, horizon, everything=bool(resuming))
    if resuming:
        out = out or resuming.path.parent

    with new_run("fit", out, overwrite) as run, progress_bars(progress) as bars:
        reading = read(source, data, earlier and earlier.data)
        panel, facts = reading.panel, describe(network, reading, horizon)
        panel.require_plan(horizon)
        if resuming and resuming.data_hash != facts["data_hash"]:
            raise UserError(f"The sales have changed since {resuming.path}. Use --init_from.")
        facts["init_from"] = str(earlier.path.resolve()) if earlier and not resuming else None
        if resuming:
            facts["init_from"] = resuming.init_from
        start = _earlier_network(facts["init_from"]) if resuming else earlier
        network.session = Session(
            dict(trainer or {}),
            bars,
            start and start.forecaster.trained,
            resuming and resuming.path,
            run.folder / RESUME_FILE,
            facts,
        )
        network.fit(panel, horizon)
        facts["last_day"] = network.trained.final.last_day
        origin = np.array([panel.days])
        forecast = forecast_table(panel, network.predict(panel, origin))
        rows = validation_rows(network, panel)
        scores = None if rows is None else score(rows, LEVELS)

        save_model(run / MODEL_FILE, network, facts)
        write_csv(run / "forecast.csv", forecast)
        write_csv(run / "metrics.csv", pd.DataFrame(network.trained.history))
        if scores is not None:
            write_csv(run / "scores.csv", scores)
        if network.settings["name"] == "tft":
            variables, attention = network.interpret(panel, origin)
            write_csv(run / "variables.csv", variables)
            write_csv(run / "attention.csv", attention)
        config = {"data": asdict(reading.settings), "model": network.settings, "horizon": horizon}
        run.write_config(config | {"trainer": dict(trainer or {}), "init_from": facts["init_from"]})
        run.facts = {name: facts[name] for name in ("data_hash", "last_day")}
        run.facts["simulated"] = panel.simulated
    (run.folder / RESUME_FILE).unlink(missing_ok=True)
    network.session = Session(dict(trainer or {}))
    return Fit(run.folder, network, reading, forecast, scores)


def _earlier_network(source: str | Path | None) -> Saved[NetworkForecaster] | None:
    if not source:
        return None
    saved = load_model(source)
    if not isinstance(saved.forecaster, NetworkForecaster):
        raise UserError(f"{source} holds {saved.forecaster.settings['name']}, which is no network.")
    return saved


def _require_same(earlier: Saved, settings: dict[str, Any], horizon: int, everything: bool) -> None:
    """Earlier weights need the network they were made for; resuming needs the very same fit."""
    was = earlier.forecaster.settings | {"horizon": earlier.horizon}
    now = settings | {"horizon": horizon}
    shaping = {"horizon", *BUILT_IN, *defaults(ARCHITECTURES[was["name"]])} - {"dropout", "bound"}
    names = [name for name in was if everything or name in shaping]
    changes = [
        f"{name} was {was[name]} and is {now.get(name)}"
        for name in names
        if was[name] != now.get(name)
    ]
    if changes:
        raise UserError(f"The settings differ from those of {earlier.path}: {'; '.join(changes)}.")
