"""The `search` section: which settings vary, and over what."""

import json
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)

from deepshift.errors import UserError
from deepshift.settings import as_list, checked

SECTIONS = ("model", "data", "trainer")
PER_MEMBER = ("model.seed", "model.lr", "model.weight_decay", "model.dropout", "model.top")
Params = dict[str, Any]  # by dotted key, in Optuna's spelling: a list or mapping is JSON text


@dataclass(frozen=True)
class Range:
    low: int | float = 0
    high: int | float = 0
    log: bool = False
    step: int | float | None = None


class Space:
    """Each key has a list of choices, or `low`, `high`, and perhaps `log` or `step`."""

    def __init__(self, search: Mapping[str, Any]) -> None:
        self.search = {key: v for key, v in dict(_flat(search, "")).items() if v is not None}
        if not self.search:
            raise UserError(
                "There is nothing to search. Give --config configs/sweeps/tft.yaml, or settings "
                "such as --search.model.lr '[0.001, 0.01]'."
            )
        self.distributions = {key: _distribution(key, v) for key, v in self.search.items()}

    def values(self, params: Params) -> dict[str, Any]:
        """As the user wrote them, and in that order."""
        values = {key: params[key] for key in self.search if key in params}
        for key, value in values.items():
            if isinstance(choices := self.search[key], list):
                values[key] = choices[int(self.distributions[key].to_internal_repr(value))]
        return values

    def extremes(self, key: str) -> list[Any]:
        """Each of a key's choices, or both ends of its range."""
        own: Any = self.distributions[key]
        return list(own.choices) if isinstance(self.search[key], list) else [own.low, own.high]

    def grid_size(self) -> int:
        return math.prod(len(self._points(key)) for key in self.search)

    def grid_point(self, index: int) -> Params:
        """Settings that members can differ in vary fastest, so that neighbours train together."""
        point = {}
        for key in sorted(sorted(self.search), key=lambda key: key not in PER_MEMBER):
            points = self._points(key)
            index, position = divmod(index, len(points))
            point[key] = points[position]
        return point

    def _points(self, key: str) -> list[Any]:
        own: Any = self.distributions[key]
        if isinstance(own, CategoricalDistribution):
            return list(own.choices)
        if own.step is None or own.log:
            raise UserError(f"A grid needs a list of values for {key}, or a range with a `step`.")
        steps = round((own.high - own.low) / own.step)
        return [round(own.low + index * own.step, 12) for index in range(steps + 1)]


def _flat(search: Mapping[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    """`model: {lr: …}` means `model.lr: …`. A key set to null is not searched after all."""
    for name, value in search.items():
        key = f"{prefix}{name}"
        if key in SECTIONS and isinstance(value, Mapping):
            yield from _flat(value, f"{key}.")
        elif value is None or isinstance(value, Mapping):
            yield key, value and dict(value)
        else:
            yield key, as_list(value)


def _distribution(key: str, given: Any) -> BaseDistribution:
    section, _, name = key.partition(".")
    if key != "horizon" and not (section in SECTIONS and name):
        raise UserError(
            f'"{key}" cannot be searched. A key is horizon, model.NAME, data.NAME or trainer.NAME.'
        )
    if isinstance(given, list):
        if not given:
            raise UserError(f"The search lists no values for {key}.")
        return CategoricalDistribution(
            [json.dumps(v, sort_keys=True) if isinstance(v, list | dict) else v for v in given]
        )
    if section == "data" or not {"low", "high"} <= given.keys():
        ranges = "" if section == "data" else ", or a range such as {low: 0.1, high: 0.3}"
        raise UserError(f"The search needs a list of values for {key}{ranges}.")
    own = checked(Range, given, f"search.{key}")
    try:
        if all(isinstance(own[end], int) for end in ("low", "high")) and not (own["step"] or 1) % 1:
            return IntDistribution(
                own["low"], own["high"], log=own["log"], step=int(own["step"] or 1)
            )
        return FloatDistribution(**own)
    except ValueError as error:
        raise UserError(f"In the search for {key}: {error}") from error
