"""The settings of a network: its name, its architecture, and how it is trained."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from math import ceil
from typing import Any, Literal, get_args

from torch import nn

from deepshift.errors import UserError
from deepshift.features.inputs import FeatureSet
from deepshift.features.layout import Layout
from deepshift.features.targets import TargetName
from deepshift.nn.inputs import LARGE
from deepshift.nn.plain import Copies
from deepshift.settings import as_list, checked, defaults, is_plain, require_positive, unknown
from deepshift.training.architectures import BUILT_IN, architecture, name_of, name_of_loss

LossName = Literal["quantile", "mae", "mse", "huber", "poisson", "tweedie"]
LOSSES = get_args(LossName)
NO_SIZE = (("filters", 0), ("bound", "auto"), ("hidden", None))
OWN_DEFAULTS: dict[str, dict[str, Any]] = {
    "tft": {"target": "anchor", "context": 14},  # each day costs, and the anchor sums up the rest
    "wcnn": {"target": "actual", "epoch_steps": 10, "epochs": 15, "patience": 5},
}


@dataclass(frozen=True)
class Recipe:
    """How any of the networks is trained. `ConfiguredModule` says what each setting means."""

    members: int = 4
    seed: int | list[int] = 0
    target: TargetName = "usual"
    features: FeatureSet = "calendar"
    select: list[str] | None = None
    top: int | list[int] | None = None
    context: int = 28
    loss: str = "quantile"  # one of LOSSES, or `module:name` for a caller's own
    tweedie_power: float | None = None
    quantiles: tuple[float, ...] = (0.02, 0.1, 0.25, 0.5, 0.75, 0.9, 0.98)
    lr: float | list[float] = 0.01
    lr_decay: float = 0.88
    weight_decay: float | list[float] = 0.01
    clip: float = 1.0
    batch_size: int | None = None
    epoch_steps: int | None = None
    epochs: int = 15
    sweep_epochs: int = 8
    patience: int = 4
    validation_days: int = 84
    refit: bool = True
    closures: bool = True
    cuda_graphs: bool | None = None

    def __post_init__(self) -> None:
        counts = ("members", "context", "clip", "epochs", "patience", "lr_decay")
        require_positive(**{name: getattr(self, name) for name in counts})
        if self.epoch_steps is not None:
            require_positive(epoch_steps=self.epoch_steps)
        require_positive(lr=min(self.each("lr")), batch_size=self.batch_size or 1)
        for name in ("seed", "weight_decay"):
            if min(self.each(name)) < 0:
                raise UserError(f'The setting "{name}" cannot be negative.')
        if self.loss not in LOSSES and ":" not in self.loss:
            raise unknown("loss", self.loss, LOSSES)
        if self.top is not None and self.select is None:
            raise UserError('"top" counts the features in "select", so list them there.')
        if self.tweedie_power is not None and not 1 < self.tweedie_power < 2:
            raise UserError('"tweedie_power" must lie between 1 and 2.')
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

    def epoch(self, windows: int, ranks: int = 1) -> tuple[int, int]:
        """The steps of an epoch, which is one pass at most, and the windows in each."""
        size = self.batch_size or min(max(windows // 24, 8), 64 if windows < LARGE else 128)
        most = self.epoch_steps or ceil(0.15 * windows**0.6)  # 10 for a thousand, 598 for a million
        return min(ceil(windows / (size * ranks)), most), size

    def layout(self, horizon: int) -> Layout:
        """Not yet fitted. Selected features are taken one by one, so categories become flags."""
        flags = self.select is not None
        return Layout(horizon, self.features, self.target, flags, self.select, pooled=False)

    @property
    def power(self) -> float | None:
        """Of a loss for counts, in the Tweedie family."""
        if self.loss == "tweedie":
            return self.tweedie_power or 1.5
        return 1.0 if self.loss == "poisson" else None

    @property
    def seeds(self) -> list[int]:
        """Listed, or derived so that different runs share no member."""
        if isinstance(self.seed, list):
            return self.seed
        return [10_007 * self.seed + member for member in range(self.members)]


def complete(settings: Mapping[str, Any]) -> dict[str, Any]:
    """A network's `name` and every one of its settings, checked, with defaults filled in."""
    name = name_of(settings.get("name", "tft"))
    network, settings = architecture(name), {**OWN_DEFAULTS.get(name, {}), **settings}
    settings["loss"] = name_of_loss(settings.get("loss", Recipe.loss))
    own, shared = defaults(network), defaults(Recipe)
    for key in own.keys() & {*shared, "name", "module", "passed", "strategy", "label"}:
        raise UserError(f'{name} has a setting "{key}", which is one of training. Rename it.')
    for key in settings.keys() - own.keys() - shared.keys() - {"name"}:
        raise unknown(f"{name} setting", key, [*own, *shared])
    own = checked(network, _only(settings, own), name)
    shared = checked(Recipe, _only(settings, shared), name)
    members = Recipe(**shared).members
    if name in BUILT_IN:
        _check_sizes(own, members)
    elif not is_plain(own):  # a checkpoint must hold them
        raise UserError(f"The settings of {name} must be numbers, text, or lists of those: {own}.")
    return {"name": name} | own | shared


def without_subclass(settings: Mapping[str, Any]) -> dict[str, Any]:
    """All but a subclass's name, which is `module`, and the arguments that it adds."""
    own = defaults(architecture(name_of(settings.get("name", "tft"))))
    return _only(settings, {"name": None} | own | defaults(Recipe))


def _check_sizes(settings: Mapping[str, Any], members: int) -> None:
    dropout = settings.get("dropout", 0)
    if not all(0 <= rate < 1 for rate in as_list(dropout)):
        raise UserError('"dropout" must be at least 0 and below 1.')
    if isinstance(dropout, list) and len(dropout) != members:
        raise UserError(f'"dropout" lists {len(dropout)} values for {members} members.')
    for key, value in settings.items():
        if key != "dropout" and (key, value) not in NO_SIZE:
            require_positive(**{key: min(value, default=0) if isinstance(value, list) else value})


def recipe_of(settings: Mapping[str, Any]) -> Recipe:
    return Recipe(**_only(settings, defaults(Recipe)))


def architecture_of(settings: Mapping[str, Any]) -> Callable[..., nn.Module]:
    """The network's constructor, lacking only its seeds and shape."""
    network = architecture(settings["name"])
    own = _only(settings, defaults(network))
    return (
        partial(network, **own) if settings["name"] in BUILT_IN else partial(Copies, network, **own)
    )


def _only(settings: Mapping[str, Any], names: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if name in names}
