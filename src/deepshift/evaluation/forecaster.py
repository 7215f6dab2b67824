"""What every model is: something that fits a panel and forecasts quantiles of sales."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from deepshift.data.days.panel import Panel
from deepshift.errors import UserError
from deepshift.settings import checked

LEVELS = (0.1, 0.5, 0.9)
LONGEST_HORIZON = 366


@dataclass(frozen=True)
class Forecast:
    """Forecasts in sales units, supposing that the place opens."""

    origins: np.ndarray  # the day of each forecast's lead 1
    levels: tuple[float, ...]  # ascending, and 0.5 among them
    quantiles: np.ndarray  # [series, origin, lead, level]
    mean: np.ndarray  # [series, origin, lead]

    @property
    def median(self) -> np.ndarray:
        return self.quantiles[..., self.levels.index(0.5)]

    @property
    def days(self) -> np.ndarray:
        """The day that each forecast is for: [origin, lead]."""
        return self.origins[:, None] + np.arange(self.mean.shape[-1])


class Forecaster(ABC):
    """A model writes the first four methods. The rest tell the commands what more it can do."""

    settings: dict[str, Any]  # its `name` and every setting, from which the registry builds it
    by_epochs = False  # whether it trains under a Trainer, and so can be watched and resumed

    @abstractmethod
    def fit(self, panel: Panel, horizon: int) -> Self:
        """Learn from all of `panel` to forecast `horizon` days."""

    @abstractmethod
    def predict(
        self, panel: Panel, origins: np.ndarray, levels: Sequence[float] = LEVELS
    ) -> Forecast:
        """Forecast from each origin, using no sales or past covariates from that day on."""

    @abstractmethod
    def state(self) -> dict[str, Any]:
        """What fitting learned, as tensors and plain values."""

    @abstractmethod
    def restore(self, state: dict[str, Any]) -> Self:
        """Become the model that `state` came from."""

    @property
    def closures(self) -> bool:
        """Whether the finishing step may assume closures in its forecasts."""
        return self.settings["closures"]

    def check(self) -> None:
        """Refuse a wrong setting that building the model leaves for later."""
        return

    def setting_names(self) -> set[str]:
        """All that it takes."""
        return {*self.settings, *(["strategy"] if "target" in self.settings else [])}

    def documented(self) -> list[Any]:
        """The classes whose docstrings explain its settings."""
        return []

    def joint_members(self, varied: Collection[str]) -> int | None:
        """Its count of members, if trials that differ in `varied` settings can train beside it."""
        return None

    def details(self) -> dict[str, Any]:
        """What it chose while fitting."""
        return {}

    def tables(self, panel: Panel) -> dict[str, pd.DataFrame]:
        """What it can show of its training, and of its forecast after `panel`, by file name."""
        return {}

    def before_validation(self) -> "tuple[Forecaster, pd.Timestamp] | None":
        """Itself before it was trained on its validation days, and its last day by then."""
        return None

    def errors_by_count(
        self, panel: Panel, horizon: int, ranking: list[str], cut: int
    ) -> list[float]:
        """MAE from day `cut` on with the first 1, 2, … features, if it has a `select` setting."""
        raise NotImplementedError


@dataclass(frozen=True)
class ModelOptions:
    """
    Args:
        closures: Forecast 0 on days that are near certain to be closed.
    """

    closures: bool = True


class Configured(Forecaster):
    """A forecaster whose settings are the fields of its `Options` dataclass."""

    Options: ClassVar[type[ModelOptions]] = ModelOptions

    def __init__(self, name: str, **settings: Any) -> None:
        own = checked(self.Options, settings, name)
        self.settings = {"name": name} | own
        self.options: Any = self.Options(**own)

    def documented(self) -> list[Any]:
        return [self.Options, ModelOptions]


def facts_of(forecaster: Forecaster) -> dict[str, Any]:
    """Its settings, and what it chose while fitting."""
    return {"settings": forecaster.settings} | forecaster.details()


def check_horizon(horizon: int) -> None:
    if horizon not in range(1, LONGEST_HORIZON + 1):
        raise UserError(f"The horizon must be from 1 to {LONGEST_HORIZON} days, not {horizon}.")


def as_levels(quantiles: Sequence[float | str]) -> tuple[float, ...]:
    """The levels asked for, with those that every table has."""
    levels = pd.to_numeric(list(quantiles), errors="coerce").tolist()
    if not all(0 < level < 1 for level in levels):
        raise UserError(f"Quantiles lie between 0 and 1, unlike {list(quantiles)}.")
    return tuple(sorted({*LEVELS, *levels}))
