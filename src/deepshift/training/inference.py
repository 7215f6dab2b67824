"""Forecasts from a module's weights, on its own device and without a Trainer."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

from deepshift.data.days.panel import Panel
from deepshift.evaluation.forecaster import Forecast
from deepshift.evaluation.levels import as_sales
from deepshift.features.layout import Layout
from deepshift.training.batches import in_order
from deepshift.training.memory import keeping_freed_memory
from deepshift.training.recipe import Recipe
from deepshift.training.windows import Sample, Windows


class Forecasting(Protocol):
    """What forecasting needs of a `NetworkModule`."""

    recipe: Recipe
    layout: Layout
    training: bool

    @property
    def device(self) -> torch.device: ...
    @property
    def sound(self) -> Tensor: ...
    def __call__(self, window: Sample) -> Tensor: ...
    def in_sales(self, window: Sample, raw: Tensor) -> Tensor: ...
    def train(self, mode: bool = True) -> object: ...


def forecasts(
    module: Forecasting,
    panel: Panel,
    origins: np.ndarray,
    levels: Sequence[float],
    teams: int = 1,
) -> list[Forecast]:
    """Split the members into `teams` equal groups and average each; NaN if all in one diverged."""
    recipe, horizon, sound = module.recipe, module.layout.horizon, module.sound.cpu()
    batches = member_quantiles(module, panel, origins)

    def forecast(team: Tensor) -> Forecast:
        means = torch.cat([batch[team[sound[team]]].mean(dim=0) for batch in batches])
        quantiles = means.double().numpy().reshape(panel.series, len(origins), horizon, -1)
        chosen, mean = as_sales(quantiles, recipe.quantiles, levels)
        if recipe.power:  # the centre was trained as the mean
            mean = quantiles[..., recipe.quantiles.index(0.5)].clip(min=0)
        return Forecast(origins, tuple(levels), chosen, mean)

    return [forecast(team) for team in torch.arange(recipe.members).chunk(teams)]


def member_quantiles(module: Forecasting, panel: Panel, origins: np.ndarray) -> list[Tensor]:
    """Batches of [member, window, lead, level] in sales units, by series and then origin."""
    with inferring(module, panel, origins) as windows:
        return [module.in_sales(each, module(each)).transpose(1, 2).cpu() for each in windows]


@contextmanager
def inferring(module: Forecasting, panel: Panel, origins: np.ndarray) -> Iterator[Iterator[Sample]]:
    """Batches of the windows at these origins, with the module out of training for the time."""
    windows = Windows(panel, module.layout, module.recipe).to(module.device)
    cells = np.array(np.meshgrid(np.arange(panel.series), origins, indexing="ij")).reshape(2, -1)
    batches = in_order(lambda: windows, cells, module.recipe.members, panel.days)
    memory = keeping_freed_memory() if len(batches) > 1 else nullcontext()
    if training := module.training:
        module.train(False)
    try:
        with torch.inference_mode(), memory, warnings.catch_warnings():
            warnings.filterwarnings("ignore", "RNN module weights are not part")
            yield (windows(*batch.cells) for batch in batches)
    finally:
        if training:
            module.train()
