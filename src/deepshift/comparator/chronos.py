"""Amazon's Chronos models, which forecast without training."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch

from deepshift.comparator.outside import missing_extra, sales_quantiles
from deepshift.data.days.panel import Panel
from deepshift.errors import UserError
from deepshift.evaluation.forecaster import LEVELS, Configured, Forecast, ModelOptions
from deepshift.evaluation.levels import as_sales
from deepshift.features.layout import Layout
from deepshift.features.targets import TargetName, recent_level
from deepshift.training.device import chosen_device

WEIGHTS = "amazon/chronos-2"
QUANTILES = (0.05, 0.1, 0.3, 0.5, 0.7, 0.9, 0.95)
BATCH = 256


@cache
def _pipeline(weights: str, download: bool, device: str) -> Any:
    from chronos import BaseChronosPipeline

    try:
        return BaseChronosPipeline.from_pretrained(
            weights,
            device_map=device,
            local_files_only=not download,
            use_safetensors=True,
            trust_remote_code=False,
        )
    except (OSError, ValueError) as error:
        hint = "" if download else f" A stored run downloads nothing: run `hf download {weights}`."
        cause = str(error).partition("\n")[0]
        raise UserError(f"The Chronos weights {weights} cannot be loaded: {cause}{hint}") from error


def _ask(pipeline: Any, tasks: list[dict[str, Any]], horizon: int) -> torch.Tensor:
    """[task, lead, level]."""
    from chronos import Chronos2Pipeline, Chronos3Pipeline

    asked = {"prediction_length": horizon, "quantile_levels": list(QUANTILES)}
    if isinstance(pipeline, Chronos2Pipeline | Chronos3Pipeline):
        # Tasks of later origins share the batch, so learning across it would look ahead.
        return torch.cat(pipeline.predict_quantiles(tasks, **asked, cross_learning=False)[0])
    series = [torch.tensor(task["target"]) for task in tasks]  # earlier models take no covariates
    batches = (series[first : first + BATCH] for first in range(0, len(series), BATCH))
    return torch.cat([pipeline.predict_quantiles(batch, **asked)[0] for batch in batches])


class Chronos(Configured):
    @dataclass(frozen=True)
    class Options(ModelOptions):
        """
        Args:
            weights: A Chronos checkpoint: its name on Hugging Face, or its folder.
            target: actual, daily-diff, weekly-diff or anchor.
            context: Days of history that it reads.
            covariates: Give it those that are known in advance.
        """

        weights: str = WEIGHTS
        target: TargetName = "actual"
        context: int = 2048
        covariates: bool = True

    def __init__(self, name: str, **settings: Any) -> None:
        if not find_spec("chronos"):
            raise missing_extra(name, "pretrained")
        weights = str(settings.get("weights", WEIGHTS))
        if "://" in weights:
            raise UserError(f"Chronos takes a checkpoint's name or folder, not the URL {weights}.")
        if Path(weights).is_dir():
            weights = str(Path(weights).resolve())
        super().__init__(name, **settings | {"weights": weights})
        self.download = True

    def fit(self, panel: Panel, horizon: int) -> Self:
        self.layout = Layout(horizon, "none", self.options.target, flags=True).fit(panel)
        return self

    def predict(
        self, panel: Panel, origins: np.ndarray, levels: Sequence[float] = LEVELS
    ) -> Forecast:
        layout, level = self.layout, recent_level(panel.sales, self.layout.typical)
        target = layout.aim(panel, level)
        known = layout.encode(layout.features(panel), "known")[0] if self.options.covariates else []
        opened = np.isnan(panel.sales).cumprod(axis=1).sum(axis=1)

        def task(series: int, origin: int) -> dict[str, Any]:
            first = min(opened[series], origin - 1)  # earlier days belong to other stores
            past = slice(max(origin - self.options.context, first, 0), origin)
            ahead = slice(origin, origin + layout.horizon)
            values = target.values[series, past].copy()
            if np.isnan(values).all():
                values[-1] = level[series, origin] * (layout.target == "actual")
            return {
                "target": values,
                "past_covariates": {str(i): v[series, past] for i, v in enumerate(known)},
                "future_covariates": {str(i): v[series, ahead] for i, v in enumerate(known)},
            }

        tasks = [task(series, origin) for series in range(panel.series) for origin in origins]
        pipeline = _pipeline(self.options.weights, self.download, str(chosen_device()))
        quantiles = _ask(pipeline, tasks, layout.horizon).float().numpy()
        quantiles = quantiles.reshape(panel.series, len(origins), layout.horizon, -1)
        sales = sales_quantiles(quantiles, layout.target, target, origins)
        return Forecast(origins, tuple(levels), *as_sales(sales, QUANTILES, levels))

    def state(self) -> dict[str, Any]:
        return {"layout": self.layout.state()}

    def restore(self, state: dict[str, Any]) -> Self:
        self.layout = Layout.restore(state["layout"])
        self.download = self.options.weights == WEIGHTS  # a stranger's run must not choose that
        return self
