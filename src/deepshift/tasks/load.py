"""`deepshift.load`: a stored model that forecasts in memory, and writes nothing."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from deepshift.data.given import Data, Source, over_stored
from deepshift.data.load import build
from deepshift.data.reading import is_daily
from deepshift.evaluation.forecaster import as_levels
from deepshift.evaluation.tables import forecast_table
from deepshift.planning.window import Window
from deepshift.settings import as_list
from deepshift.tasks.steps.history import reaches_back, read_with_history
from deepshift.tasks.steps.previous_run import Earlier
from deepshift.training.device import asked_device, on_device


@dataclass(frozen=True)
class Predictor:
    run: Earlier
    device: str

    def predict(
        self, source: Source = None, quantiles: Sequence[float] = (), data: Data = None
    ) -> pd.DataFrame:
        """Forecast the coming days as the run did, with the columns of forecast.csv.

        Args:
            source: A DataFrame or a file of sales, with their history. By default the run's.
            quantiles: Quantiles to forecast besides 0.1, 0.5 and 0.9.
            data: How to read the sales, where that differs from the run.
        """
        saved, kept, levels = self.run.saved, self.run.settings, as_levels(as_list(quantiles))
        panel = None
        if isinstance(source, pd.DataFrame) and not data:  # nobody will see the reading's account
            panel = build(over_stored({}, kept["data"], framed=True), source).panel
        if not (panel and is_daily(panel) and reaches_back(panel, saved)):
            panel = read_with_history(source, data, saved, kept["data"]).panel
        window = Window.of(panel, kept["start"], kept["horizon"])
        self.run.require_reach(window)
        panel.require_plan(window.reach)
        with on_device(self.device):
            forecast = saved.forecaster.predict(panel, np.array([panel.days]), levels)
        table = forecast_table(panel, forecast, saved.forecaster.closures)
        if window.horizon < saved.horizon:  # a forecast's model reaches further than its plan
            table = table[table["date"].isin(window.dates)].reset_index(drop=True)
        return table


def load(run: str | Path, device: str = "auto") -> Predictor:
    """Open the model of a `fit` or `forecast`, for any number of calls to `predict`.

    Args:
        run: The run's folder or its model.ckpt, or a checkpoint that a Trainer saved.
        device: Where torch computes: auto (a GPU if there is one), cpu, cuda or cuda:N.
    """
    return Predictor(Earlier.open(run), asked_device(device))
