"""What a network was built to read: its inputs, in order, and how they are scaled."""

from copy import deepcopy
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import numpy as np

from deepshift.data.panel import Covariate, Panel
from deepshift.errors import UserError
from deepshift.features.columns import Columns
from deepshift.features.inputs import Features, make_features
from deepshift.features.targets import typical_level
from deepshift.nn.inputs import Counts, Shape
from deepshift.training.recipe import Recipe

GROUPS = ("static", "past", "known", "dated")


@dataclass(frozen=True)
class Layout:
    horizon: int
    typical: float  # the size of a day's sales, for a series that has had none yet
    names: dict[str, list[str]]  # by group
    columns: Columns  # under "group.name"

    @classmethod
    def fit(cls, panel: Panel, horizon: int, recipe: Recipe, earlier: Self | None = None) -> Self:
        """Learn from the days of `panel` alone. An earlier layout only gains new categories."""
        features = make_features(panel, horizon, recipe.features)
        if earlier:
            layout = replace(earlier, columns=deepcopy(earlier.columns))
        else:
            names = {group: list(getattr(features, group)) for group in GROUPS}
            layout = cls(horizon, typical_level(panel.sales), names, Columns())
        if not layout.names["known"] + layout.names["dated"]:
            raise UserError('With "features: none" a network needs a covariate in --data.known.')
        for group in GROUPS:
            for name, column in layout._covariates(features, group).items():
                days = column.values if group == "static" else column.values[:, : panel.days]
                layout.columns.learn(name, replace(column, values=days))
        return layout

    def _covariates(self, features: Features, group: str) -> dict[str, Covariate]:
        given = getattr(features, group)
        for name in set(self.names[group]) - set(given):
            raise UserError(f'The network was trained with "{name}". Name it in --data.{group}.')
        return {f"{group}.{name}": given[name] for name in self.names[group]}

    def encode(self, features: Features, group: str) -> tuple[list[np.ndarray], list[np.ndarray]]:
        """A group's real columns, and its categorical ones."""
        columns = self._covariates(features, group)
        encoded = [self.columns.encode(name, column) for name, column in columns.items()]
        real = [values for values in encoded if values.dtype.kind == "f"]
        return real, [values for values in encoded if values.dtype.kind == "i"]

    def variables(self) -> dict[str, tuple[list[str], list[str]]]:
        """The real and the categorical variables of each kind of input, as windows order them."""

        def split(own: list[str], *groups: str) -> tuple[list[str], list[str]]:
            pairs = [(f"{group}.{name}", name) for group in groups for name in self.names[group]]
            real = [name for key, name in pairs if key in self.columns.scalers]
            return own + real, [name for key, name in pairs if key in self.columns.codes]

        return {
            "static": split(["level"], "static"),
            "past": split(["sales", "observed"], "past"),
            "known": split([], "known", "dated"),
        }

    def shape(self, recipe: Recipe) -> Shape:
        static, past, known = (Counts(len(r), len(c)) for r, c in self.variables().values())
        return Shape(
            recipe.context, self.horizon, static, past, known,
            self.columns.categories, len(recipe.quantiles),
        )  # fmt: skip

    def state(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def restore(cls, state: dict[str, Any]) -> Self:
        return cls(**state | {"columns": Columns(**state["columns"])})
