"""`deepshift validate`, `test` and `predict`: what a saved model says of some sales."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from deepshift.data.days.panel import Panel
from deepshift.data.given import Data, Source, read
from deepshift.data.reading import Reading
from deepshift.errors import UserError
from deepshift.evaluation.backtest import thinned
from deepshift.evaluation.forecaster import LEVELS, Forecaster
from deepshift.evaluation.tables import backtest_table, coming_days, score
from deepshift.models.saved import Saved, load_model
from deepshift.runs.files import write_csv
from deepshift.runs.folder import Run, new_run
from deepshift.training.device import on_device


@dataclass(frozen=True)
class Prediction:
    folder: Path
    reading: Reading
    forecast: pd.DataFrame


@dataclass(frozen=True)
class Assessment:
    folder: Path
    reading: Reading
    span: str  # "validation" or "test"
    rows: pd.DataFrame
    scores: pd.DataFrame


def predict(
    source: Source = None,
    *,
    ckpt_path: str | Path,
    data: Data = None,
    trainer: Mapping[str, Any] | None = None,
    device: str = "auto",
    out: str | Path | None = None,
    overwrite: bool = False,
) -> Prediction:
    """Forecast the days after the last sale, without training.

    Args:
        source: A file or a DataFrame of sales. By default those that the model was trained on.
        ckpt_path: A run's folder, or its model.ckpt.
        data: How to read the sales, where that differs from the run.
        trainer: Settings for lightning.Trainer, of which the accelerator counts here.
        device: Where torch computes: auto (a GPU if there is one), cpu, cuda or cuda:N.
        out: The folder for the results. By default a new one under runs/.
        overwrite: Replace a finished run in that folder.
    """
    saved = load_model(ckpt_path)
    with (
        on_device(device, trainer),
        new_run("predict", out, overwrite, reads=(source, data, saved.path)) as run,
    ):
        reading = _read(run, saved, source, data)
        panel = reading.panel
        panel.require_plan(saved.horizon)
        forecast = coming_days(saved.forecaster, panel)
        write_csv(run / "forecast.csv", forecast)
    return Prediction(run.folder, reading, forecast)


def assess(
    source: Source = None,
    *,
    ckpt_path: str | Path,
    span: str = "test",
    data: Data = None,
    trainer: Mapping[str, Any] | None = None,
    device: str = "auto",
    out: str | Path | None = None,
    overwrite: bool = False,
) -> Assessment:
    """Score a saved model on days that its weights have not seen.

    Args:
        source: A file or a DataFrame of sales. By default those that the model was trained on.
        ckpt_path: A run's folder, or its model.ckpt.
        span: `validation`, or `test`: the days after training, if any follow.
        data: How to read the sales, where that differs from the run.
        trainer: Settings for lightning.Trainer, of which the accelerator counts here.
        device: Where torch computes: auto (a GPU if there is one), cpu, cuda or cuda:N.
        out: The folder for the results. By default a new one under runs/.
        overwrite: Replace a finished run in that folder.
    """
    saved = load_model(ckpt_path)
    with (
        on_device(device, trainer),
        new_run(
            "test" if span == "test" else "validate",
            out,
            overwrite,
            reads=(source, data, saved.path),
        ) as run,
    ):
        rows = None
        if span == "test":
            saved = replace(saved, data=saved.data | {"end": None})
        reading = _read(run, saved, source, data)
        panel, seen = reading.panel, reading.panel.day(saved.last_day) + 1
        if span == "test":
            rows = rows_from(saved.forecaster, panel, seen)
        if rows is None:
            span, rows = "validation", validation_rows(saved.forecaster, panel.until(max(seen, 0)))
        if rows is None:
            raise UserError(
                f"The model has seen all of these sales: it was trained up to "
                f"{saved.last_day:%Y-%m-%d}. Give later ones with --data.path."
            )
        scores = score(rows, LEVELS)
        write_csv(run / "backtest.csv", rows)
        write_csv(run / "scores.csv", scores)
    return Assessment(run.folder, reading, span, rows, scores)


def validation_rows(model: Forecaster, panel: Panel) -> pd.DataFrame | None:
    earlier = model.before_validation()
    return earlier and rows_from(earlier[0], panel, panel.day(earlier[1]) + 1)


def rows_from(forecaster: Forecaster, panel: Panel, first: int) -> pd.DataFrame | None:
    """Forecasts from day `first` on beside what happened, if anything is known to have."""
    origins = np.arange(max(first, 1), panel.days)
    if not origins.size:
        return None
    rows = backtest_table(panel, forecaster.predict(panel, thinned(origins, panel.series)))
    return None if rows.empty else rows


def _read(run: Run, saved: Saved[Any], source: Source, data: Data) -> Reading:
    reading = read(source, data, saved.data)
    run.write_config({"ckpt_path": saved.path.resolve(), "data": asdict(reading.settings)})
    return reading
