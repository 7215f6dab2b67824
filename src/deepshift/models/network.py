"""A network as a forecaster. It needs a Trainer to fit, and none to forecast."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
import torch

from deepshift.data.days.panel import Panel, take_days
from deepshift.evaluation.backtest import thinned
from deepshift.evaluation.forecaster import LEVELS, Forecast, Forecaster
from deepshift.nn.tft import TFT
from deepshift.settings import defaults
from deepshift.training.architectures import BUILT_IN, NETWORKS, architecture
from deepshift.training.building import Builder, run_stage
from deepshift.training.configured import ConfiguredModule
from deepshift.training.device import chosen_device
from deepshift.training.inference import forecasts, inferring, member_quantiles
from deepshift.training.making import NetworkModule, class_of, module_settings
from deepshift.training.recipe import recipe_of
from deepshift.training.stages import Session, Trained, train
from deepshift.training.variables import variables_of


class NetworkForecaster(Forecaster):
    """Forecasts with the mean of its members' quantiles."""

    by_epochs = True
    trained: Trained

    def __init__(self, name: str, **settings: Any) -> None:
        self.settings = module_settings({"name": name} | settings)

    def fit(self, panel: Panel, horizon: int) -> Self:
        return self.fit_in(Session(), panel, horizon)

    def fit_in(self, session: Session, panel: Panel, horizon: int) -> Self:
        """As `fit`, with the session's Trainer, checkpoints and progress bar."""
        self.trained = train(panel, horizon, self.settings, session)
        return self

    def predict(
        self, panel: Panel, origins: np.ndarray, levels: Sequence[float] = LEVELS
    ) -> Forecast:
        return self.predict_apart(panel, origins, 1, levels)[0]

    def predict_apart(
        self, panel: Panel, origins: np.ndarray, teams: int, levels: Sequence[float] = LEVELS
    ) -> list[Forecast]:
        """Split the members into `teams` equal groups, and give each group's forecast."""
        return forecasts(self._module(), panel, origins, levels, teams)

    def _module(self) -> NetworkModule:
        module, device = self.trained.final, chosen_device()
        return module if module.device == device else module.to(device)

    def through_trainer(
        self, stage: str, panel: Panel, trainer: Mapping[str, Any], builder: Builder | None
    ) -> Any:
        """What a Trainer's `validate`, `test` or `predict` gives for the final weights."""
        return run_stage(stage, self.trained.final, panel, trainer, builder or Builder())

    def documented(self) -> list[Any]:
        name, kind = self.settings["name"], class_of(self.settings)
        own = [] if name in BUILT_IN else [architecture(name)]
        return own + [base for base in kind.__mro__ if issubclass(base, ConfiguredModule)][::-1]

    def joint_members(self, varied: Collection[str]) -> int | None:
        """Only the built-in networks take a dropout rate for each member."""
        name = self.settings["name"]
        own = {*varied} & defaults(architecture(name)).keys() & {"dropout"}
        joins = name in NETWORKS or not (own or name == "wcnn")
        apart = "module" in self.settings or ":" in self.settings["loss"]  # they may share weights
        return self.settings["members"] if joins and not apart else None

    def errors_by_count(
        self, panel: Panel, horizon: int, ranking: list[str], cut: int
    ) -> list[float]:
        """Validation MAE with the first 1, 2, … features, from one fit with a member for each."""
        counts, recipe = list(range(1, len(ranking) + 1)), recipe_of(self.settings)
        same: dict[str, Any] = {name: recipe.each(name)[0] for name in ("lr", "weight_decay")}
        same["seed"] = recipe.seeds[:1] * len(counts)
        if self.settings["name"] in NETWORKS and isinstance(self.settings["dropout"], list):
            same["dropout"] = self.settings["dropout"][0]
        masks: dict[str, Any] = {
            "members": len(counts),
            "select": ranking,
            "top": counts,
            "refit": False,
            "epochs": recipe.sweep_epochs,
        }
        sweep = NetworkForecaster(**self.settings | same | masks)
        origins = thinned(np.arange(cut, panel.days), panel.series, 4096)
        quantiles = torch.cat(
            member_quantiles(sweep.fit(panel, horizon)._module(), panel, origins), dim=1
        )
        medians = quantiles[..., recipe.quantiles.index(0.5)].clamp(min=0).flatten(1).numpy()
        actual = take_days(panel.sales, origins[:, None] + np.arange(horizon)).ravel()
        return np.abs(medians - actual)[:, ~np.isnan(actual)].mean(axis=1).tolist()

    def before_validation(self) -> tuple[Forecaster, pd.Timestamp] | None:
        if not (validated := self.trained.validated):
            return None
        earlier = NetworkForecaster(**self.settings)
        earlier.trained = replace(self.trained, final=validated)
        return earlier, pd.Timestamp(validated.last_day)

    def tables(self, panel: Panel) -> dict[str, pd.DataFrame]:
        tables = {"metrics": pd.DataFrame(self.trained.history)}
        if isinstance(network := self._module().network, TFT):
            tables["variables"], tables["attention"] = self._interpret(network, panel)
        return tables

    def _interpret(self, network: TFT, panel: Panel) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The TFT's mean share of each variable, and each lead's mean attention to each day."""
        module = self._module()
        sound = module.sound
        totals: list[Any] = [0.0] * 4
        with inferring(module, panel, np.array([panel.days])) as windows:
            for window in windows:
                *shares, attention = network.interpret(module.mask(window.inputs))[1]
                means = [*(s.mean(dim=1) for s in shares), attention.mean(dim=(1, 3))]
                weight = window.scale.shape[-1] / panel.series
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

    def details(self) -> dict[str, Any]:
        errors = [row["val_mae"] for row in self.trained.history if row.get("val_mae", -1) >= 0]
        epochs = self.trained.final.best_epoch.tolist()
        details = {"epochs": epochs, "validation_mae": min(errors, default=None)}
        return details | self.trained.final.details()

    def state(self) -> dict[str, Any]:
        return self.trained.state()

    def restore(self, state: dict[str, Any]) -> Self:
        self.trained = Trained.restore(state)
        return self
