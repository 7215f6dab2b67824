"""What a module adds to Lightning's checkpoints, which then hold only tensors and plain values."""

import os
import re
from typing import Any, TypeVar

import lightning as L
import torch

from deepshift.runs.formats import FORMAT
from deepshift.runs.migrations.checkpoints import migrated_checkpoint
from deepshift.training.architectures import is_lightning, named, not_imported
from deepshift.training.sized import SizedModule

State = dict[str, Any]
Module = TypeVar("Module", bound=SizedModule)
TRAINING_ONLY = re.compile(  # what a subclass may define without changing any forecast
    r"loss|backward|(training|validation|test|optimizer|lr_scheduler)_step"
    r"|configure_(optimizers|callbacks|gradient_clipping)|_abc_impl"
    r"|on_(train|validation|test|before_(backward|optimizer|zero)|after_backward)\w*"
    r"|__(module|doc|annotations|firstlineno|static_attributes|abstractmethods)__"
)


def add_to(checkpoint: State, module: SizedModule) -> None:
    """With these, `deepshift.load` and `--ckpt_path` take it as they take a run's own."""
    checkpoint.update(_facts(module) | checkpoint, **_description(module))


def prepare_for(checkpoint: State, module: SizedModule, training: bool) -> None:
    """Build the network into which Lightning is about to load the weights."""
    migrated_checkpoint(checkpoint, "The checkpoint")
    module.restore_fitted(checkpoint["fitted"], training)
    if not training:
        module.data_settings = checkpoint["data"]
    if module.criterion is None:  # the loss has not been given, so its weights have no place
        weights = checkpoint["state_dict"].items()
        checkpoint["state_dict"] = {k: v for k, v in weights if not k.startswith("criterion.")}


def class_for(checkpoint: Any, asked: type[Module]) -> type[Module]:
    """The class that saved a checkpoint file, if that extends the one `asked` for."""
    try:
        made = torch.load(os.fspath(checkpoint), map_location="meta", weights_only=True)["made"]
    except Exception:  # the class asked for will do, or Lightning will name the fault
        return asked
    kind = stored_class(made) if asked.is_built_in() else None
    kind = kind or asked.typed.get(made["settings"]["name"], asked)
    return kind if issubclass(kind, asked) else asked


def stored_class(made: State) -> Any:
    """The caller's class, or None if it is a built-in one or a built-in one forecasts the same."""
    name = made["settings"].get("module")
    kind = name and named(name)
    if is_lightning(kind) and issubclass(kind, SizedModule):
        return kind
    if made["needs_class"]:
        raise not_imported("module", name)
    return None


def state_of(module: SizedModule) -> State:
    """The part of a Lightning checkpoint that forecasting needs, with whatever a subclass adds."""
    weights = {name: value.cpu().clone() for name, value in module.state_dict().items()}
    state = {"pytorch-lightning_version": L.__version__, "state_dict": weights}
    module.on_save_checkpoint(state)
    of_the_run = _facts(module).keys()
    return {key: value for key, value in state.items() if key not in of_the_run}


def _facts(module: SizedModule) -> State:
    """A run has these once, for the whole model."""
    facts = {"format": FORMAT, "model": module.settings, "horizon": module.layout.horizon}
    return facts | {"data": module.data_settings, "last_day": module.seen_until}


def _description(module: SizedModule) -> State:
    """Lightning passes `hyper_parameters` to the class. If they are not all, `made` has more."""
    description = {"hyper_parameters": module.constructor_arguments(), "fitted": module.fitted()}
    if description["hyper_parameters"] != module.settings:
        made: State = {"settings": module.settings, "unstored": module.unstorable}
        description["made"] = made | {"needs_class": _may_change_forecasts(type(module))}
    return description


def _may_change_forecasts(kind: type) -> bool:
    """Whether a caller's own classes, among its bases, define more than how it is trained."""
    first = next(base for base in kind.__mro__ if base.__module__.startswith("deepshift."))
    own = [base for base in kind.__mro__ if base not in first.__mro__]
    return not all(TRAINING_ONLY.fullmatch(name) for base in own for name in vars(base))
