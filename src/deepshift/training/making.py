"""Modules from plain settings, as a command gives them and a run stores them."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from deepshift.errors import UserError
from deepshift.runs.formats import FORMAT
from deepshift.settings import keywords, some
from deepshift.training.architectures import BUILT_IN, is_lightning, name_of, named, not_imported
from deepshift.training.checkpoints import stored_class
from deepshift.training.configured import TUNABLE
from deepshift.training.module import NetworkModule as NetworkModule
from deepshift.training.modules import RecurrentModule
from deepshift.training.recipe import complete, without_subclass
from deepshift.training.wcnn import WCNNModule as WCNNModule

Settings = Mapping[str, Any]
LATE = (*TUNABLE, "target")  # settings that a module can take after it has been made


def module_settings(given: Settings) -> dict[str, Any]:
    """Checked and complete. A subclass, given as `name` or `module`, ends up under `module`."""
    given = dict(given)
    if (name := name_of(given["name"])) not in BUILT_IN and is_lightning(named(name)):
        given["module"] = given.pop("name")
    if not given.get("module"):
        return complete(_without(given, "module", "passed"))
    if named(name := name_of(given["module"])) is None:  # a stored run's, which may not need it
        return given | complete(without_subclass(given))
    module = make_module(given | {"module": name})
    if module.unstorable:
        raise UserError(
            f"A run stores the settings of {name}, so they must be numbers, text, or lists of "
            f"those. These are not: {', '.join(module.unstorable)}."
        )
    return module.settings


def class_of(settings: Settings) -> type[NetworkModule]:
    if not (name := settings.get("module")):
        typed = {"gru-plus": RecurrentModule} | NetworkModule.typed
        return typed.get(settings["name"], NetworkModule)
    if (kind := named(name)) is None:
        raise not_imported("module", name)
    if not (is_lightning(kind) and issubclass(kind, NetworkModule)):
        raise UserError(f"{name} is no subclass of NetworkModule, or of one such as GRUModule.")
    return kind


def arguments_of(settings: Settings) -> dict[str, Any]:
    """What to pass to the class. `settle` then applies what a subclass's constructor cannot take.

    A subclass gets what it got when the settings were recorded, and whatever has changed since.
    """
    kind, given = class_of(settings), _without(settings, "module", "passed")
    if kind.is_built_in():
        return given
    first = {key: given[key] for key in settings.get("passed", given) if key in given}
    try:
        made = kind(**first)
    except TypeError:  # it sets some of them itself, or has no place for them
        standard = without_subclass({"name": kind.network_name or "tft"} | given)
        first = _without(given, *standard.keys() - keywords(kind.__init__))
        made = _made(kind, first)
    changed = {k: v for k, v in given.items() if k not in first and made.settings.get(k, ...) != v}
    with suppress(TypeError):
        kind(**first | changed)
        return first | changed
    return first | _without(changed, *LATE)


def settle(module: NetworkModule, settings: Settings) -> NetworkModule:
    """Apply those of the settings that the constructor left out, such as a rate that was found."""
    now = module.settings
    if late := {key: settings[key] for key in LATE if settings.get(key, now[key]) != now[key]}:
        module.reconfigure(**{key: value for key, value in late.items() if value is not None})
    return module


def make_module(settings: Settings) -> NetworkModule:
    return settle(_made(class_of(settings), arguments_of(settings)), settings)


def _without(settings: Settings, *names: str) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if name not in names}


def _made(kind: type[NetworkModule], arguments: Settings) -> NetworkModule:
    try:
        return kind(**arguments)
    except TypeError as error:
        raise UserError(f"{kind.__name__} cannot be made with these settings: {error}") from error


def restore_module(state: Settings) -> NetworkModule:
    """From what `checkpoints.state_of` or a Trainer stored."""
    if not (made := state.get("made")):
        return _with_weights(make_module(state["hyper_parameters"]), state)
    if made["unstored"]:
        raise UserError(
            f"The checkpoint lacks the module's {', '.join(made['unstored'])}. Load it with "
            "that class's load_from_checkpoint, which takes them as arguments."
        )
    settings = made["settings"]
    base_will_do = "module" in settings and stored_class(made) is None
    settings = without_subclass(settings) if base_will_do else settings
    return _with_weights(make_module(settings), state)


def _with_weights(module: NetworkModule, state: Settings) -> NetworkModule:
    """By the hooks that Lightning would call. The state is of today's format already."""
    checkpoint = {"data": {}, **state, "format": FORMAT}
    if module.overrides("configure_model"):  # it may read the sizes
        module.restore_fitted(state["fitted"])
        module.configure_model()
    module.on_load_checkpoint(checkpoint)
    missing, unexpected = module.load_state_dict(checkpoint["state_dict"], strict=False)
    if missing or unexpected:
        raise UserError(
            f"{type(module).__name__} and its stored weights differ in "
            f"{some([*missing, *unexpected])}. Make its layers in `__init__` or `on_build`."
        )
    return module.eval()
