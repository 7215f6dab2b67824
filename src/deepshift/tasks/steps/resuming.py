"""Where a fit starts: afresh, from an earlier run's weights, or where it was interrupted."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch

from deepshift.data.days.panel import Panel
from deepshift.errors import UserError
from deepshift.models.network import NetworkForecaster
from deepshift.models.saved import Saved, load_model
from deepshift.runs.changes import changes, sales_identity
from deepshift.runs.migrations.checkpoints import fit_identity
from deepshift.settings import defaults
from deepshift.training.architectures import architecture
from deepshift.training.making import module_settings

SHAPING = ("name", "members", "target", "features", "select", "context", "quantiles")
DECISIVE = ("devices", "num_nodes", "precision", "max_epochs", "max_steps", "limit_train_batches")


def earlier_network(source: str | Path | None) -> Saved[NetworkForecaster] | None:
    if not source:
        return None
    saved = load_model(source)
    if not saved.forecaster.by_epochs:
        raise UserError(f"{source} holds {saved.forecaster.settings['name']}, which is no network.")
    return saved


def require_same_shape(earlier: Saved[Any], settings: Mapping[str, Any], horizon: int) -> None:
    """Earlier weights need the network that they were made for."""
    own = earlier.forecaster.settings
    shaping = [*SHAPING, *defaults(architecture(own["name"])).keys() - {"dropout", "bound"}]
    was, now = ({name: given.get(name) for name in shaping} for given in (own, settings))
    if changed := changes(was | {"horizon": earlier.horizon}, now | {"horizon": horizon}):
        raise UserError(f"The settings differ from those of {earlier.path}: {changed}.")


def identity(facts: Mapping[str, Any], trainer: Mapping[str, Any], panel: Panel) -> dict[str, Any]:
    """All that the final weights depend on."""
    own = {name: facts[name] for name in ("model", "horizon", "init_from")}
    return own | {"trainer": decisive(trainer), "sales": sales_identity(panel)}


def stored_trainer(checkpoint: Path) -> dict[str, Any]:
    return decisive(_stored_identity(checkpoint).get("trainer", {}))


def resume_point(checkpoint: Path, now: Mapping[str, Any], or_afresh: bool) -> Path | None:
    """The checkpoint, if it is of this very fit. That of another is refused or ignored."""
    if not checkpoint.exists():
        return None
    changed = changes(_stored_identity(checkpoint), now)
    if changed and not or_afresh:
        raise UserError(
            f"This is not the fit that left {checkpoint}: {changed}. Put that back to resume, "
            "or start afresh with --overwrite and without --ckpt_path."
        )
    return None if changed else checkpoint


def require_replaceable(checkpoint: Path) -> None:
    """Refuse a file that no interrupted fit left, where this fit will keep its own checkpoint."""
    if checkpoint.exists():
        _stored_identity(checkpoint)


def decisive(trainer: Mapping[str, Any]) -> dict[str, Any]:
    """Those of the trainer's settings that change the weights. One device is the same as none."""
    given = {name: trainer[name] for name in DECISIVE if name in trainer}
    if str(given.get("devices")).isdigit():  # a flag gives it as text
        given["devices"] = int(given["devices"])
    return {n: v for n, v in given.items() if (n, v) not in (("devices", 1), ("num_nodes", 1))}


def _stored_identity(checkpoint: Path) -> dict[str, Any]:
    try:
        return fit_identity(
            torch.load(checkpoint, map_location="cpu", weights_only=True), module_settings
        )
    except Exception as error:  # a damaged file fails in many ways
        raise UserError(
            f"{checkpoint} is no point to resume from. Move it away, or choose another --out."
        ) from error
