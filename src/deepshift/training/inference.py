"""Forecasts from a module's weights, on its own device and without a Trainer."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from deepshift.data.days.panel import Panel
from deepshift.data.given import Data, Source, given_settings, read
from deepshift.errors import UserError
from deepshift.evaluation.forecaster import Forecast
from deepshift.evaluation.levels import as_sales
from deepshift.evaluation.tables import forecast_table
from deepshift.features.targets import LEVEL_DAYS
from deepshift.training.batches import in_order, scored_at_once
from deepshift.training.memory import keeping_freed_memory
from deepshift.training.sized import SizedModule
from deepshift.training.windows import Batch, Windows


def read_with_context(module: SizedModule, source: Source, data: Data) -> Panel:
    """Sales, read as the module's were. The newest days alone would give a poor forecast."""
    panel = read(source, data, module.data_settings).panel
    cut_off = pd.Timestamp(module.first_day) < panel.start and "start" not in given_settings(data)
    if cut_off and panel.days < (needed := max(module.recipe.context, LEVEL_DAYS)):
        raise UserError(
            f"These sales cover {panel.days} days, without the history before them, and the "
            f"network looks back {needed}. To forecast from these days alone, as for a new "
            f'store, add data={{"start": "{panel.start:%F}"}}.'
        )
    return panel


def forecast_after(module: SizedModule, panel: Panel, levels: Sequence[float]) -> pd.DataFrame:
    """The rows of forecast.csv, for the days after the panel's last."""
    panel.require_plan(module.layout.horizon)
    forecast = forecasts(module, panel, np.array([panel.days]), levels)[0]
    return forecast_table(panel, forecast, module.recipe.closures)


def forecasts(
    module: SizedModule,
    panel: Panel,
    origins: np.ndarray,
    levels: Sequence[float],
    teams: int = 1,
) -> list[Forecast]:
    """Split the members into `teams` equal groups and average each; NaN if all in one diverged."""
    recipe, horizon, sound = module.recipe, module.layout.horizon, module.sound
    batches = member_quantiles(module, panel, origins)

    def forecast(team: Tensor) -> Forecast:
        means = torch.cat([batch[team[sound[team]]].mean(dim=0) for batch in batches])
        quantiles = means.double().numpy().reshape(panel.series, len(origins), horizon, -1)
        chosen, mean = as_sales(quantiles, recipe.quantiles, levels)
        if recipe.power:  # the centre was trained as the mean
            mean = quantiles[..., recipe.quantiles.index(0.5)].clip(min=0)
        return Forecast(origins, tuple(levels), chosen, mean)

    return [forecast(team) for team in torch.arange(recipe.members).chunk(teams)]


def member_quantiles(module: SizedModule, panel: Panel, origins: np.ndarray) -> list[Tensor]:
    """Batches of [member, window, lead, level] in sales units, by series and then origin."""
    with inferring(module, panel, origins) as windows:
        return [module.in_sales(each, module(each)).transpose(1, 2).cpu() for each in windows]


@contextmanager
def inferring(module: SizedModule, panel: Panel, origins: np.ndarray) -> Iterator[Iterator[Batch]]:
    """Batches of the windows at these origins, with the module out of training for the time."""
    windows = Windows(panel, module.layout, module.recipe).to(module.device)
    cells = np.array(np.meshgrid(np.arange(panel.series), origins, indexing="ij")).reshape(2, -1)
    members = module.recipe.members
    memory = keeping_freed_memory() if cells.shape[1] > scored_at_once(members) else nullcontext()
    training = [layer for layer in module.modules() if layer.training] if module.training else []
    if training:
        module.eval()
    try:
        with torch.inference_mode(), memory, warnings.catch_warnings():
            warnings.filterwarnings("ignore", "RNN module weights are not part")
            yield in_order(windows, cells, members)
    finally:
        for layer in training:
            layer.training = True
