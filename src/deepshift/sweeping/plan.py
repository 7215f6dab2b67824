"""A sweep's settings, and what one trial's parameters make of them."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from deepshift.data.days.panel import Panel
from deepshift.errors import UserError
from deepshift.evaluation.forecaster import check_horizon
from deepshift.evaluation.holdout import Holdout
from deepshift.models.registry import build
from deepshift.runs.changes import sales_identity
from deepshift.settings import unknown
from deepshift.sweeping.space import Params, Space
from deepshift.training.trainer import make_trainer

SAMPLERS = ("tpe", "random", "grid")
METRICS = ("mae", "smape", "gmae", "rmse", "wape", "pinball")
SCALED_METRICS = ("mase", "rmsse", "scaled_pinball")  # in trials.csv only if they decide


@dataclass(frozen=True)
class Span:
    """The sales before the test span, on whose last days the trials are scored."""

    panel: Panel
    origins: np.ndarray
    data: dict[str, Any]  # the settings that they were read with
    identity: dict[str, Any]  # of all the sales, test span included

    @classmethod
    def of(cls, whole: Panel, test_day: int, backtest_days: int, data: dict[str, Any]) -> "Span":
        panel = whole.until(test_day)
        holdout = Holdout.of_last(backtest_days, panel, horizon=1)  # all horizons share the origins
        if not holdout.origins.size:
            raise UserError("There are too few days before the test span to score trials on.")
        identity = sales_identity(whole)
        identity["backtest"] = f"{panel.date(holdout.first):%F} to {panel.date(test_day - 1):%F}"
        return cls(panel, holdout.origins, data, identity)

    def scored(self) -> str:
        """The same for two spans if errors on them can be compared."""
        sales = np.nan_to_num(self.panel.sales[:, self.origins[0] :], nan=-np.inf)
        return (
            f"{self.panel.date(self.origins[0]):%F} {hashlib.sha256(sales.tobytes()).hexdigest()}"
        )


@dataclass(frozen=True)
class Setup:
    """One trial."""

    span: Span
    horizon: int
    model: dict[str, Any]
    trainer: dict[str, Any]

    @property
    def question(self) -> tuple[int, str]:
        """Trials compete only if this is the same: a day ahead is easier than a week."""
        return self.horizon, self.span.scored()


@dataclass(frozen=True)
class SweepPlan:
    space: Space
    spans: dict[str, Span]  # by `variant`
    model: dict[str, Any]
    horizon: int
    trainer: dict[str, Any]
    sampler: str
    trials: int
    metric: str
    pruning: bool
    seed: int
    group: int | None  # the most trials to train together
    most_members: int  # in a group, where `group` is not given
    workers: int
    device: str  # as it was asked for

    def setup(self, params: Params) -> Setup:
        values = self.space.values(params)
        model = self.model | section(values, "model")
        if "model.name" in values:  # each model takes the settings that it has
            model = {key: v for key, v in model.items() if key in _settings_of(model["name"])}
        horizon, trainer = values.get("horizon", self.horizon), section(values, "trainer")
        return Setup(self.spans[variant(values)], horizon, model, self.trainer | trainer)

    @property
    def prunes(self) -> bool:
        """Only if all trials' validation errors are errors on the same rows."""
        same = len({span.scored() for span in self.spans.values()}) == 1
        return (
            self.pruning
            and same
            and not {"horizon", "model.validation_days"} & {*self.space.search}
        )

    def check(self) -> None:
        """Refuse a misspelt or impossible setting now, rather than fail trial after trial."""
        first = {key: self.space.extremes(key)[0] for key in self.space.search}
        for key in first:
            for value in self.space.extremes(key):
                _check(self.setup(first | {key: value}))
        if "model.name" in first:
            known = {s for name in self.space.search["model.name"] for s in _settings_of(name)}
            for setting in (self.model | section(first, "model")).keys() - known:
                raise unknown("setting of these models", setting, sorted(known))


def section(values: Mapping[str, Any], name: str) -> dict[str, Any]:
    """The values whose keys start with `name.`, without that."""
    return {key[len(name) + 1 :]: v for key, v in values.items() if key.startswith(f"{name}.")}


def variant(values: Mapping[str, Any]) -> str:
    """A name for one way to read the sales."""
    return ", ".join(f"{name}={value}" for name, value in sorted(section(values, "data").items()))


def _check(setup: Setup) -> None:
    if not isinstance(setup.horizon, int):
        raise UserError(f"The horizon is a whole number of days, unlike {setup.horizon!r}.")
    check_horizon(setup.horizon)
    build(setup.model).check()
    if setup.trainer and make_trainer(setup.trainer, []).world_size > 1:
        raise UserError("A trial trains on one device. Set --workers in place of trainer.devices.")


@cache
def _settings_of(name: str) -> frozenset[str]:
    return frozenset(build({"name": name}).setting_names())
