"""The settings of a LightningModule: their types, their meaning, and where they are kept."""

import inspect
import warnings
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar, Self

import lightning as L
import numpy as np
from torch import nn

from deepshift.errors import UserError
from deepshift.features.inputs import FeatureSet
from deepshift.features.targets import TargetName
from deepshift.settings import defaults, is_plain, keywords, takes_any_keyword
from deepshift.training.architectures import name_of, name_of_loss
from deepshift.training.own_loss import LossFunction, as_function
from deepshift.training.recipe import LossName, Recipe, complete, recipe_of

BY_NETWORK = ("target", "context", "patience")  # None leaves these to the network
TUNABLE = (  # those that count if they are changed in `hparams`, as Lightning's Tuner does
    "lr", "lr_decay", "weight_decay", "clip", "batch_size", "epoch_steps", "epochs", "patience",
)  # fmt: skip


def _positional_names(kind: type) -> Iterator[str]:
    """Those of its constructor and, for as long as `*args` hand the rest on, of its bases'."""
    for base in (base for base in kind.__mro__ if "__init__" in vars(base)):
        spec = inspect.getfullargspec(vars(base)["__init__"])
        yield from spec.args[1:]
        if not spec.varargs:
            return


class _ByName(L.LightningModule):
    """Chooses the class for a network's name, and notes the arguments that it is given.

    It stands apart because LightningCLI would read `__new__` in place of an `__init__` beside it.
    """

    network_name: ClassVar[str | None] = None  # of a class that is made for one network
    typed: ClassVar[dict[str, type[Any]]] = {}  # the built-in ones of those, by that name
    _passed: dict[str, Any]  # to the outermost constructor, with the defaults that it declares

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if cls.network_name and cls.is_built_in():
            cls.typed[cls.network_name] = cls

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        """`NetworkModule("gru")` is a `GRUModule`."""
        if cls.is_built_in() and not cls.network_name:
            cls = cls.typed.get((args[0] if args else kwargs.get("name")) or "tft", cls)
        module = super().__new__(cls)
        usual = {key: value for key, value in defaults(cls.__init__).items() if is_plain(value)}
        module._passed = usual | dict(zip(_positional_names(cls), args, strict=False)) | kwargs
        return module

    @classmethod
    def is_built_in(cls) -> bool:
        return cls.__module__.startswith("deepshift.")


class ConfiguredModule(_ByName):
    """The part of a `NetworkModule` that checks its settings and keeps them."""

    full_batch: ClassVar[bool] = False  # whether every step sees the same windows

    def __init__(
        self,
        name: str | type[nn.Module] | None = None,
        *,
        members: int = Recipe.members,
        seed: int | list[int] = Recipe.seed,
        target: TargetName | None = None,
        features: FeatureSet = Recipe.features,
        select: list[str] | None = None,
        top: int | list[int] | None = None,
        context: int | None = None,
        loss: LossName | nn.Module | LossFunction = "quantile",
        tweedie_power: float | None = None,
        quantiles: Sequence[float] = Recipe.quantiles,
        lr: float | list[float] = Recipe.lr,
        lr_decay: float = Recipe.lr_decay,
        weight_decay: float | list[float] = Recipe.weight_decay,
        clip: float = Recipe.clip,
        batch_size: int | None = None,
        epoch_steps: int | None = None,
        epochs: int = Recipe.epochs,
        sweep_epochs: int = Recipe.sweep_epochs,
        patience: int | None = None,
        validation_days: int = Recipe.validation_days,
        refit: bool = Recipe.refit,
        closures: bool = Recipe.closures,
        cuda_graphs: bool | None = None,
        **own: Any,
    ) -> None:
        """Check the settings. The network is built later, when the sales are known.

        Args:
            name: `tft`, `gru` or another network's name, or a `torch.nn.Module` class of your own.
            members: Independent copies, trained in one step. The forecast is their mean.
            seed: Sets first weights, the order of windows and dropout. One for all, or one for
                each member.
            target: What to learn: how far sales are from the `usual` ones or from the `anchor`'s
                forecast, the `actual` sales, or their `daily-diff` or `weekly-diff`.
            features: The inputs made from dates and sales: calendar, recent, study or none.
            select: The features to use, or `auto` to choose them. By default all.
            top: How many of the first selected features a member sees.
            context: Days of history in a window.
            loss: quantile, mae, mse, huber, or for counts poisson or tweedie. Or a function
                or module of your own, called as `loss(quantiles, target)`.
            tweedie_power: Between 1, as Poisson, and 2, as gamma. By default 1.5.
            quantiles: The quantiles to learn. Others are interpolated.
            lr: AdamW's learning rate. One for all, or one for each member.
            lr_decay: The rate's factor after each epoch.
            weight_decay: AdamW's. One for all, or one for each member.
            clip: The largest norm of a member's gradient, unless the trainer has a
                gradient_clip_val.
            batch_size: Windows for a member in a step. By default 8 to 128, to suit the data.
            epoch_steps: The most steps in an epoch. By default more for more data.
            epochs: The most epochs. The trainer's max_epochs overrides it.
            sweep_epochs: Epochs spent on choosing features, under `select: auto`.
            patience: Epochs without a better validation loss before a member stops.
            validation_days: Days with sales to stop on, at most a fifth of all. With 0, all
                epochs run.
            refit: After validation, train again on all history. Only `deepshift fit` does that.
            closures: Forecast 0 on days that are near certain to be closed.
            cuda_graphs: Replay steps as CUDA graphs. By default for the built-in code only.
            own: The network's own settings, such as `hidden`.
        """
        arguments = locals()
        super().__init__()
        given = {key: arguments[key] for key in defaults(Recipe)} | own
        given = {key: v for key, v in given.items() if v is not None or key not in BY_NETWORK}
        self.target_given = target is not None
        self._settings = complete(given | {"name": self._checked_name(name)})
        self._recipe = recipe_of(self._settings)
        self._save_hyperparameters()
        self.criterion = as_function(loss)

    def _save_hyperparameters(self) -> None:
        """All the settings. A subclass's arguments come first, as it may use a name otherwise."""
        with warnings.catch_warnings():  # a loss that is a module is stored by its name
            warnings.filterwarnings("ignore", "Attribute 'loss' is an instance")
            self.save_hyperparameters()
        by_cli = "_instantiator" in self.hparams  # which gives class paths in place of objects
        given = self._passed | (dict(self.hparams) if by_cli else {})
        keys = self._passed if self._has_own_constructor() else ["loss"]
        kept = {key: self._storable(key, given[key]) for key in keys if key in given}
        self.save_hyperparameters(self._settings | kept)
        self._hparams_seen = dict(self.hparams)

    def _has_own_constructor(self) -> bool:
        return not type(self).__init__.__module__.startswith("deepshift.")

    def _own_arguments(self) -> dict[str, Any]:
        """Those of a subclass's own constructor."""
        given = self._passed if self._has_own_constructor() else {}
        return {key: self._storable(key, value) for key, value in given.items()}

    def _storable(self, key: str, value: Any) -> Any:
        """A network's class and a loss are stored by their names, and NumPy's numbers as plain."""
        if isinstance(value, np.generic | np.ndarray):
            return value.tolist()
        if key == "name" and not isinstance(value, str):
            return self._settings["name"]
        if key == "loss" and callable(value):
            return self._settings["loss"] if ":" in self._settings["loss"] else name_of_loss(value)
        return value

    def overrides(self, *methods: str) -> bool:
        """Whether the caller has replaced any of these, in a subclass or on this object."""
        own = (getattr(getattr(self, method), "__module__", "") or "" for method in methods)
        replaced = not all(place.startswith(("deepshift.", "lightning.")) for place in own)
        return replaced or any(method in vars(self) for method in methods)

    def _checked_name(self, network: str | type[nn.Module] | None) -> str:
        name, kind = name_of(network or self.network_name or "tft"), type(self).__name__
        if self.network_name not in (None, name):
            raise UserError(f"A {kind} holds a {self.network_name}, and not a {name}.")
        if name == "wcnn" and not self.full_batch:
            raise UserError(f"wcnn has an optimiser of its own. Base {kind} on WCNNModule.")
        return name

    @property
    def recipe(self) -> Recipe:
        """The settings of training, with any changes to `hparams`."""
        self._follow_hparams()
        return self._recipe

    def _follow_hparams(self) -> None:
        seen = self._hparams_seen
        new = {
            key: self._storable(key, v)
            for key, v in self.hparams.items()
            if v is not seen.get(key, v)
        }
        changed = {key: v for key, v in new.items() if is_plain(v) and v != seen[key]}
        if not changed:
            return
        own = keywords(type(self).__init__) if self._has_own_constructor() else []
        if fixed := changed.keys() & self._settings.keys() - {*TUNABLE, *own}:
            self.hparams.update({key: seen[key] for key in fixed})
            raise UserError(f"{min(fixed)} cannot be changed in hparams. Give it to a new module.")
        if "lr" in changed:  # the Tuner sets only the first of its two names that it finds
            self._set_learning_rate(changed["lr"])
        self._passed |= {key: value for key, value in changed.items() if key in self._passed}
        self.reconfigure(**{key: changed[key] for key in TUNABLE if key in changed})

    def _set_learning_rate(self, rate: float) -> None:
        for holder in (vars(self), self.hparams, self._passed):
            if "learning_rate" in holder:
                holder["learning_rate"] = rate

    def reconfigure(self, **changes: Any) -> None:
        """Change settings that the network's shape does not depend on."""
        self._settings = complete(self._settings | changes)
        self._recipe = recipe_of(self._settings)
        self.hparams.update(changes)
        self._hparams_seen = dict(self.hparams)
        takes_all = takes_any_keyword(type(self).__init__)
        self._passed |= {key: v for key, v in changes.items() if takes_all or key in self._passed}

    @property
    def settings(self) -> dict[str, Any]:
        """All that is needed to make it again, as under `--model`.

        A subclass is `module`. `passed` names its constructor's arguments, which keep the values
        that the caller gave, even where the subclass hands other values on.
        """
        self._follow_hparams()
        if self.is_built_in():
            return dict(self._settings)
        own = {key: value for key, value in self._own_arguments().items() if is_plain(value)}
        return self._settings | {"module": name_of(type(self)), "passed": sorted(own)} | own

    @property
    def unstorable(self) -> list[str]:
        """A subclass's arguments that `settings` lacks, as no run could hold them."""
        return [key for key, value in self._own_arguments().items() if not is_plain(value)]

    def constructor_arguments(self) -> dict[str, Any]:
        """The `hparams` that Lightning can pass back to this class, or to LightningCLI's parser."""
        self._follow_hparams()
        arguments = {key: self._storable(key, value) for key, value in self.hparams.items()}
        if not self._has_own_constructor() and "_instantiator" not in arguments:
            return arguments
        return {key: v for key, v in arguments.items() if key in self._passed or key[0] == "_"}
