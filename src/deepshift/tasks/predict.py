"""`deepshift predict`: a saved model's forecast of the coming days."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from deepshift.data.given import Data, Source
from deepshift.data.reading import Reading
from deepshift.evaluation.tables import coming_days
from deepshift.models.saved import load_model
from deepshift.runs.files import write_csv
from deepshift.runs.folder import new_run
from deepshift.tasks.steps.history import read_for_model
from deepshift.training.device import on_device


@dataclass(frozen=True)
class Prediction:
    folder: Path
    reading: Reading
    forecast: pd.DataFrame


def predict(
    source: Source = None,
    *,
    ckpt_path: str | Path,
    data: Data = None,
    trainer: Mapping[str, Any] | None = None,
    device: str = "auto",
    out: str | Path | None = None,
    overwrite: bool = False,
    builder: Any = None,  # a Builder, whose import would cost other models a second
) -> Prediction:
    """Forecast the days after the last sale, without training.

    Args:
        source: A file or a DataFrame of sales. By default those that the model was trained on.
        ckpt_path: A run's folder, or its model.ckpt.
        data: How to read the sales, where that differs from the run.
        trainer: Settings for lightning.Trainer, of which accelerator, devices, logger, callbacks
            and profiler count here.
        device: Where torch computes: auto (a GPU if there is one), cpu, cuda or cuda:N.
        out: The folder for the results. By default a new one under runs/.
        overwrite: Replace a finished run in that folder.
        builder: Makes a network's module, data and Trainer. The command line gives its own.
    """
    saved = load_model(ckpt_path)
    with (
        on_device(device, trainer),
        new_run("predict", out, overwrite, reads=(source, data, saved.path)) as run,
    ):
        reading = read_for_model(run, saved, source, data)
        panel = reading.panel
        panel.require_plan(saved.horizon)
        forecast = None
        if saved.forecaster.by_epochs:
            forecast = saved.forecaster.through_trainer("predict", panel, trainer or {}, builder)
        if forecast is None:
            forecast = coming_days(saved.forecaster, panel)
        write_csv(run / "forecast.csv", forecast)
    return Prediction(run.folder, reading, panel.as_given(forecast))
