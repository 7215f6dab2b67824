"""A network as a forecaster. It needs a Trainer to fit, and none to forecast."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
import torch

from deepshift.data.days.panel import Panel, take_days
from deepshift.errors import UserError
from deepshift.evaluation.backtest import thinned
from deepshift.evaluation.forecaster import LEVELS, Forecast
from deepshift.evaluation.levels import as_sales
from deepshift.features.closures import assumed_closed
from deepshift.nn.tft import TFT
from deepshift.training.datamodule import Batch, in_order
from deepshift.training.device import chosen_device
from deepshift.training.memory import keeping_freed_memory
from deepshift.training.recipe import complete, recipe_of
from deepshift.training.stages import Session, Trained, train
from deepshift.training.trainer import quietly
from deepshift.training.variables import variables_of
from deepshift.training.windows import Windows


class NetworkForecaster:
    """Forecasts with the mean of its members' quantiles."""

    trained: Trained

    def __init__(self, name: str, **settings: Any) -> None:
        self.settings = complete({"name": name} | settings)
        self.session = Session()

    def fit(self, panel: Panel, horizon: int) -> Self:
        self.trained = train(panel, horizon, self.settings, self.session)
        return self

    def predict(
        self, panel: Panel, origins: np.ndarray, levels: Sequence[float] = LEVELS
    ) -> Forecast:
        return self.predict_apart(panel, origins, 1, levels)[0]

    def predict_apart(
        self, panel: Panel, origins: np.ndarray, teams: int, levels: Sequence[float] = LEVELS
    ) -> list[Forecast]:
        """A forecast from each of so many equal runs of members; NaN if all of one diverged."""
        module = self.trained.final
        members = torch.arange(module.recipe.members).chunk(teams)
        sound = [team[module.best_epoch.cpu()[team] > 0] for team in members]
        batches = self._quantiles(panel, origins)
        shape = (panel.series, len(origins), module.layout.horizon, -1)
        closed = assumed_closed(panel, origins, shape[2]) if module.recipe.closures else None

        def forecast(team: torch.Tensor) -> Forecast:
            quantiles = torch.cat([batch[team].mean(dim=0) for batch in batches]).double().numpy()
            chosen, mean = as_sales(quantiles.reshape(shape), module.recipe.quantiles, levels)
            return Forecast(origins, tuple(levels), chosen, mean, closed)

        return [forecast(team) for team in sound]

    def errors_by_count(
        self, panel: Panel, horizon: int, ranking: list[str], cut: int
    ) -> list[float]:
        """Validation MAE with the first 1, 2, … features, from one fit with a member for each."""
        counts, recipe = list(range(1, len(ranking) + 1)), recipe_of(self.settings)
        same: dict[str, Any] = {name: recipe.each(name)[0] for name in ("lr", "weight_decay")}
        same["seed"] = recipe.seeds[:1] * len(counts)
        if isinstance(self.settings.get("dropout"), list):
            same["dropout"] = self.settings["dropout"][0]
        masks: dict[str, Any] = {
            "members": len(counts),
            "select": ranking,
            "top": counts,
            "refit": False,
            "epochs": recipe.sweep_epochs,
        }
        sweep = NetworkForecaster(**self.settings | same | masks)
        sweep.session = self.session
        origins = thinned(np.arange(cut, panel.days), panel.series, 4096)
        quantiles = torch.cat(sweep.fit(panel, horizon)._quantiles(panel, origins), dim=1)
        medians = quantiles[..., recipe.quantiles.index(0.5)].clamp(min=0).flatten(1).numpy()
        actual = take_days(panel.sales, origins[:, None] + np.arange(horizon)).ravel()
        return np.abs(medians - actual)[:, ~np.isnan(actual)].mean(axis=1).tolist()

    def before_validation(self) -> "NetworkForecaster | None":
        """The same network as it was before it had seen its validation days, if it had any."""
        if self.trained.validated is None:
            return None
        earlier = NetworkForecaster(**self.settings)
        earlier.session = self.session
        earlier.trained = replace(self.trained, final=self.trained.validated)
        return earlier

    def interpret(self, panel: Panel, origins: np.ndarray) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The TFT's mean share of each variable, and each lead's mean attention to each day."""
        module = self.trained.final
        if not isinstance(module.network, TFT):
            raise UserError("Only the TFT has variable weights and attention.")
        sound = module.best_epoch.cpu() > 0
        totals: list[Any] = [0.0] * 4
        with torch.inference_mode(), quietly():
            for batch in self._batches(panel, origins):
                *shares, attention = module.network.interpret(
                    module.mask(batch.windows(*batch.cells).inputs)
                )[1]
                means = [*(s.mean(dim=1) for s in shares), attention.mean(dim=(1, 3))]
                weight = batch.cells.shape[-1] / (panel.series * len(origins))
                means = [weight * mean.cpu()[sound].mean(dim=0).numpy() for mean in means]
                totals = [total + mean for total, mean in zip(totals, means, strict=True)]
        static, past, known = variables_of(module.layout)
        names = {
            "static": static[1] + static[0],
            "encoder": past[1] + known[1] + past[0] + known[0],
            "decoder": known[1] + known[0],
        }
        rows = [(part, name) for part, group in names.items() for name in group]
        variables = pd.DataFrame(rows, columns=["part", "variable"])
        variables["weight"] = np.concatenate(totals[:3])
        horizon, context = module.layout.horizon, module.recipe.context
        index = pd.MultiIndex.from_product(
            [range(1, horizon + 1), range(-context, horizon)], names=["lead", "days_from_origin"]
        )
        return variables, pd.DataFrame({"weight": np.ravel(totals[3])}, index).reset_index()

    def _quantiles(self, panel: Panel, origins: np.ndarray) -> list[torch.Tensor]:
        """Batches of [member, window, lead, level], by series and then origin."""
        with torch.inference_mode(), keeping_freed_memory(), quietly():
            return [self.trained.final.predict_step(b).cpu() for b in self._batches(panel, origins)]

    def _batches(self, panel: Panel, origins: np.ndarray) -> Iterator[Batch]:
        device = chosen_device()
        with torch.inference_mode(False):
            module = self.trained.final.to(device).eval()
        windows = Windows(panel, module.layout, module.recipe).to(device)
        cells = np.array(np.meshgrid(np.arange(panel.series), origins, indexing="ij"))
        return iter(in_order(windows, cells.reshape(2, -1), module.recipe.members))

    def details(self) -> dict[str, Any]:
        errors = [row["val_mae"] for row in self.trained.history if row.get("val_mae", -1) >= 0]
        epochs = self.trained.final.best_epoch.tolist()
        details = {"epochs": epochs, "validation_mae": min(errors, default=None)}
        bound = getattr(self.trained.final, "bound", None)
        return details if bound is None else details | {"bound": bound.item()}

    def state(self) -> dict[str, Any]:
        return self.trained.state()

    def restore(self, state: dict[str, Any]) -> Self:
        self.trained = Trained.restore(state)
        return self
