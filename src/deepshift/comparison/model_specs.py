"""From `--models` as users write it to forecasters with labels."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from deepshift.comparison.contest import Entrant
from deepshift.errors import UserError
from deepshift.models.registry import as_settings, build, model_names
from deepshift.models.saved import Saved, load_model
from deepshift.settings import unknown

Model = str | Path | Mapping[str, Any]


def label_of(name: str, target: str | None = None) -> str:
    return name if target in (None, "actual") else f"{name} {target}"


def _as_mapping(model: Model) -> dict[str, Any]:
    if isinstance(model, Mapping):
        return dict(model)
    if isinstance(model, str | Path):
        return {"name": str(model)}
    if isinstance(model, type) and hasattr(model, "forward"):  # a network of one's own
        return {"name": model}
    raise UserError(
        f"{model!r} is no name, folder or mapping. Give a regressor by its class path and "
        'settings, as {"name": "sklearn.linear_model.Ridge", "alpha": 3}.'
    )


def enter(
    models: Sequence[Model], shared: Mapping[str, Any], targets: Sequence[str]
) -> tuple[dict[str, Entrant], list[Saved[Any]]]:
    """The entrants, and the saved runs among them.

    Each of the `shared` settings goes to the models that have it, and each of the `targets` gives
    an entrant of every model that has a target.
    """
    entrants: dict[str, Entrant] = {}
    runs, used = [], set()
    for model in models:
        own = _as_mapping(model)
        if "name" not in own:
            raise UserError(f"The model {own} has no name.")
        own = as_settings(own, "")
        name = str(own["name"])
        label = str(own.pop("label", name))
        if (Path(name).exists() or "/" in name) and name not in model_names():
            runs.append(load_model(name))
            found = {label: Entrant(runs[-1].forecaster, runs[-1].path)}
        else:
            has = set(build(own).settings)
            has |= {"strategy"} if "target" in has else set()
            used |= has
            own = {key: value for key, value in shared.items() if key in has} | own
            each = [{"target": t} for t in targets] if "target" in has - set(own) else []
            found = {
                label_of(label, target.get("target")): Entrant(build(own | target))
                for target in each or [{}]
            }
        for label, entrant in found.items():
            if label in entrants:
                raise UserError(f'"{label}" is listed twice. Give each a `label` of its own.')
            if not entrant.checkpoint:
                entrant.forecaster.check()  # a wrong class or setting stops the run now
            entrants[label] = entrant
    for setting in shared.keys() - used:
        raise unknown("shared setting", setting, sorted(used - {"name"}))
    return entrants, runs
