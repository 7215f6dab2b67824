"""What a model was built to read: its inputs, in order, and how each becomes numbers."""

from copy import deepcopy
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self

import numpy as np

from deepshift.data.days.countries import national_only
from deepshift.data.days.panel import Covariate, Panel
from deepshift.errors import UserError
from deepshift.features import history
from deepshift.features.anchor.model import Anchor
from deepshift.features.anchor.smoother import Smoothed
from deepshift.features.columns import Columns
from deepshift.features.inputs import Features, FeatureSet, make_features
from deepshift.features.targets import Target, TargetName, make_target, typical_level
from deepshift.features.usual import trading
from deepshift.settings import unknown

GROUPS = ("static", "past", "known", "dated")
FORECASTS = ("usual", "anchor")  # the targets that are another forecast's miss
MOST_LABELS = 48  # of one column, when each becomes a flag


@dataclass(frozen=True)
class Layout:
    """Plain values only, so that it can be stored in a checkpoint."""

    horizon: int
    feature_set: FeatureSet
    target: TargetName
    flags: bool  # categories as one flag each, named `column=label`, rather than as codes
    select: list[str] | None = None  # the inputs to use; all by default
    typical: float = 1.0  # the size of a day's sales, for a series that has had none yet
    names: dict[str, list[str]] = field(default_factory=dict)  # of the columns in each group
    columns: Columns = field(default_factory=Columns)  # under "group.name"
    anchor: Anchor | None = None  # if that is the target
    national: bool = False  # a country without a region has its nationwide holidays alone
    pooled: bool = True  # whether its anchor learns from what other series have just sold

    def fit(self, panel: Panel, features: Features | None = None) -> Self:
        """Learn from the days of `panel` alone. A fitted layout only gains new categories."""
        if self.names and self.flags:
            return self
        features = features or self.features(panel)
        layout = replace(self, columns=deepcopy(self.columns))
        if not self.names:
            names = {group: list(getattr(features, group)) for group in (*GROUPS, "outlooks")}
            if self.target in FORECASTS and self.select is None:  # they hold the season already
                names["dated"] = [name for name in names["dated"] if not name.startswith("year_")]
            layout = replace(layout, typical=typical_level(panel.sales), names=names)
        for group in GROUPS:
            for key, column in layout._covariates(features, group).items():
                days = column.values if group == "static" else column.values[:, : panel.days]
                layout.columns.learn(key, replace(column, values=days))
        if self.target == "anchor" and not self.anchor:
            anchor = Anchor.fit(panel, layout.encode(features, "known")[0])
            layout = replace(layout, anchor=anchor if self.pooled else anchor.for_each_alone(panel))
        return layout

    def dated(self, panel: Panel) -> Panel:
        """The panel with the holiday calendars that this model was trained on."""
        countries = tuple(map(national_only, panel.countries))
        return replace(panel, countries=countries) if self.national else panel

    def features(self, panel: Panel) -> Features:
        return make_features(self.dated(panel), self.horizon, self.feature_set, self.target)

    def aim(self, panel: Panel, level: np.ndarray, features: Features | None = None) -> Target:
        sales = panel.sales.astype(np.float32)
        if self.target not in FORECASTS:
            return make_target(self.target, sales, level)
        features = features or self.features(panel)
        if self.target == "usual":
            expected = features.outlooks["usual"].values
        else:
            origins = np.arange(panel.days + 1)
            expected = np.exp(self.anchored(panel, features, origins).forecast)
            if not self.pooled:  # the anchor itself is for days with sales
                expected *= history.at(trading(sales), origins, self.horizon)
        reference = history.first_of(expected, level[..., None]).astype(np.float32, copy=False)
        return Target(sales - reference[:, :-1, 0], reference)

    def anchored(self, panel: Panel, features: Features, origins: np.ndarray) -> Smoothed:
        assert self.anchor
        known = self.encode(features, "known")[0]
        return self.anchor.run(self.dated(panel), known, origins, self.horizon)

    def chosen(self, name: str) -> bool:
        return self.select is None or name in self.select

    def inputs(self, group: str) -> tuple[list[str], list[str]]:
        """The names of a group's real inputs, and of its categorical ones."""
        if group == "outlooks":
            return list(filter(self.chosen, self.names[group])), []
        inputs = self._inputs(group)
        coded = [key in self.columns.codes and code is None for _, key, code in inputs]
        names = [name for name, _, _ in inputs]
        return (
            [name for name, is_code in zip(names, coded, strict=True) if not is_code],
            [name for name, is_code in zip(names, coded, strict=True) if is_code],
        )

    def encode(self, features: Features, group: str) -> tuple[list[np.ndarray], list[np.ndarray]]:
        """The values of those inputs: float32, and int64 codes."""
        covariates, inputs = self._covariates(features, group), self._inputs(group)
        values = {key: self.columns.encode(key, covariates[key]) for key in {i[1] for i in inputs}}
        encoded = [
            values[key] if code is None else (values[key] == code).astype(np.float32)
            for _, key, code in inputs
        ]
        real = [column for column in encoded if column.dtype.kind == "f"]
        return real, [column for column in encoded if column.dtype.kind == "i"]

    def by_name(self, features: Features, group: str) -> dict[str, np.ndarray]:
        """The real inputs alone, which are all if categories are flags."""
        return dict(zip(self.inputs(group)[0], self.encode(features, group)[0], strict=True))

    def check_selection(self, lags: int) -> None:
        """Refuse a selected name that is no input. A label may just not have come up yet."""
        offered = [
            *lag_names(lags),
            "level",
            "reference",
            *(n for names in self.names.values() for n in names),
        ]
        for name in self.select or []:
            if name not in offered and name.partition("=")[0] not in offered:
                raise unknown("feature", name, offered)

    def _inputs(self, group: str) -> list[tuple[str, str, int | None]]:
        """Each input's name, its column's key, and the code that it flags, if it is a flag."""
        inputs: list[tuple[str, str, int | None]] = []
        for name in self.names[group]:
            key = f"{group}.{name}"
            if self.flags and key in self.columns.codes:
                labels = list(self.columns.codes[key].items())[:MOST_LABELS]
                flags = [(f"{name}={label}", key, code) for label, code in sorted(labels) if label]
                inputs += [flag for flag in flags if self.chosen(flag[0]) or self.chosen(name)]
            elif self.chosen(name):
                inputs.append((name, key, None))
        return inputs

    def _covariates(self, features: Features, group: str) -> dict[str, Covariate]:
        given = getattr(features, group)
        if lacking := [name for name in self.names[group] if name not in given]:
            raise UserError(
                f'The model was trained with "{lacking[0]}". Name it in --data.{group}.'
            )
        return {f"{group}.{name}": given[name] for name in self.names[group]}

    def state(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def restore(cls, state: dict[str, Any]) -> Self:
        anchor = state["anchor"] and Anchor.restore(state["anchor"])
        return replace(cls(**state), columns=Columns(**state["columns"]), anchor=anchor)


def lag_names(lags: int) -> list[str]:
    return [f"lag_{days}" for days in range(1, lags + 1)]
