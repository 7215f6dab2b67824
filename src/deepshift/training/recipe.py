"""The settings of a network: its name, its architecture, and how it is trained."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from torch import nn

from deepshift.errors import UserError
from deepshift.features.inputs import FeatureSet
from deepshift.features.layout import Layout
from deepshift.features.targets import TargetName
from deepshift.nn.mlp import MLP
from deepshift.nn.quantiles import Loss
from deepshift.nn.recurrent import RecurrentNetwork
from deepshift.nn.tft import TFT
from deepshift.nn.wcnn_windows import WCNN
from deepshift.settings import as_list, checked, defaults, require_positive, unknown

NETWORKS: dict[str, Callable[..., nn.Module]] = {
    "mlp": MLP,
    "rnn": partial(RecurrentNetwork, "rnn"),
    "lstm": partial(RecurrentNetwork, "lstm"),
    "gru": partial(RecurrentNetwork, "gru"),
    "gru-plus": partial(RecurrentNetwork, "gru", filters=32),
    "tft": TFT,
}
ARCHITECTURES = NETWORKS | {"wcnn": WCNN}  # those above train with Adam
OWN_DEFAULTS = {"wcnn": {"epoch_steps": 10, "epochs": 15}}  # each of its steps sees every window


@dataclass(frozen=True)
class Recipe:
    """How any of the networks is trained. docs/networks.md explains each setting."""

    members: int = 4
    seed: int | list[int] = 0
    target: TargetName = "actual"
    features: FeatureSet = "calendar"
    select: list[str] | None = None
    top: int | list[int] | None = None
    context: int = 28
    loss: Loss = "quantile"
    quantiles: tuple[float, ...] = (0.02, 0.1, 0.25, 0.5, 0.75, 0.9, 0.98)
    lr: float | list[float] = 0.005
    lr_decay: float = 0.93
    weight_decay: float | list[float] = 0.01
    clip: float = 1.0
    batch_size: int | None = None
    epoch_steps: int = 100
    epochs: int = 30
    sweep_epochs: int = 8
    patience: int = 5
    validation_days: int = 84
    refit: bool = True
    closures: bool = True

    def __post_init__(self) -> None:
        counts = ("members", "context", "clip", "epoch_steps", "epochs", "patience", "lr_decay")
        require_positive(**{name: getattr(self, name) for name in counts})
        require_positive(lr=min(self.each("lr")), batch_size=self.batch_size or 1)
        for name in ("seed", "weight_decay"):
            if min(self.each(name)) < 0:
                raise UserError(f'The setting "{name}" cannot be negative.')
        if self.top is not None and self.select is None:
            raise UserError('"top" counts the features in "select", so list them there.')
        levels = list(self.quantiles)
        if (
            levels != sorted(set(levels))
            or 0.5 not in levels[1:-1]
            or not 0 < levels[0] < levels[-1] < 1
        ):
            raise UserError(
                '"quantiles" must rise from above 0 to below 1, with 0.5 between the ends, '
                "such as [0.1, 0.5, 0.9]."
            )

    def each(self, name: str) -> list[Any]:
        """A setting's value for each member."""
        value = getattr(self, name)
        if not isinstance(value, list):
            return [value] * self.members
        if len(value) != self.members:
            raise UserError(f'"{name}" lists {len(value)} values for {self.members} members.')
        return value

    def layout(self, horizon: int) -> Layout:
        """Not yet fitted. Selected features are taken one by one, so categories become flags."""
        return Layout(horizon, self.features, self.target, self.select is not None, self.select)

    @property
    def seeds(self) -> list[int]:
        """Listed, or derived so that different runs share no member."""
        if isinstance(self.seed, list):
            return self.seed
        return [10_007 * self.seed + member for member in range(self.members)]


def complete(settings: Mapping[str, Any]) -> dict[str, Any]:
    """A network's `name` and every one of its settings, checked, with defaults filled in."""
    name = settings.get("name", "tft")
    if name not in ARCHITECTURES:
        raise unknown("network", name, ARCHITECTURES)
    settings = {**OWN_DEFAULTS.get(name, {}), **settings}
    own, shared = defaults(ARCHITECTURES[name]), defaults(Recipe)
    for key in settings.keys() - own.keys() - shared.keys() - {"name"}:
        raise unknown(f"{name} setting", key, [*own, *shared])
    architecture = checked(ARCHITECTURES[name], _only(settings, own), name)
    dropout = architecture.get("dropout", 0)
    if not all(0 <= rate < 1 for rate in as_list(dropout)):
        raise UserError('"dropout" must be at least 0 and below 1.')
    for key, value in architecture.items():
        if key != "dropout" and (key, value) not in (("filters", 0), ("bound", "auto")):
            require_positive(**{key: min(value, default=0) if isinstance(value, list) else value})
    full = {"name": name} | architecture | checked(Recipe, _only(settings, shared), name)
    members = recipe_of(full).members
    if isinstance(dropout, list) and len(dropout) != members:
        raise UserError(f'"dropout" lists {len(dropout)} values for {members} members.')
    return full


def recipe_of(settings: Mapping[str, Any]) -> Recipe:
    return Recipe(**_only(settings, defaults(Recipe)))


def architecture_of(settings: Mapping[str, Any]) -> Callable[..., nn.Module]:
    """The network's constructor, lacking only its seeds and shape."""
    network = ARCHITECTURES[settings["name"]]
    return partial(network, **_only(settings, defaults(network)))


def _only(settings: Mapping[str, Any], names: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if name in names}
