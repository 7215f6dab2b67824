"""Where a fit starts: afresh, from an earlier run's weights, or where it was interrupted."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import lightning as L
import torch
from lightning.pytorch import callbacks, plugins

from deepshift.data.days.panel import Panel
from deepshift.errors import UserError
from deepshift.models.network import NetworkForecaster
from deepshift.models.saved import Saved, load_model
from deepshift.runs.changes import changes, sales_identity
from deepshift.runs.folder import plain
from deepshift.runs.migrations.checkpoints import fit_identity
from deepshift.settings import as_list, defaults
from deepshift.training.architectures import architecture, named
from deepshift.training.making import module_settings
from deepshift.training.parts import described, instantiated
from deepshift.training.recipe import without_subclass

SHAPING = ("name", "members", "target", "features", "select", "context", "quantiles")
HARMLESS = (  # the trainer's settings that leave the weights as they are
    "accelerator", "strategy", "logger", "profiler", "default_root_dir", "barebones",
    "enable_checkpointing", "enable_progress_bar", "enable_model_summary", "enable_autolog_hparams",
    "log_every_n_steps", "num_sanity_val_steps", "detect_anomaly", "inference_mode",
    "use_distributed_sampler", "limit_test_batches", "limit_predict_batches",
)  # fmt: skip
STEERING = (  # Lightning's parts that change the weights. Of a caller's own, nothing is known
    callbacks.WeightAveraging, callbacks.StochasticWeightAveraging, callbacks.EarlyStopping,
    callbacks.LearningRateFinder, callbacks.BatchSizeFinder, callbacks.BaseFinetuning,
    callbacks.GradientAccumulationScheduler, plugins.Precision,
)  # fmt: skip


def earlier_network(source: str | Path | None) -> Saved[NetworkForecaster] | None:
    if not source:
        return None
    saved = load_model(source)
    if not saved.forecaster.by_epochs:
        raise UserError(f"{source} holds {saved.forecaster.settings['name']}, which is no network.")
    return saved


def inheriting(settings: dict[str, Any], earlier: dict[str, Any]) -> dict[str, Any]:
    """The `earlier` settings fill in, if they are of the same network. A subclass may go on too."""
    name = settings["name"]
    if name == earlier["name"]:
        return earlier | settings
    if name == earlier.get("module"):
        return earlier | settings | {"name": earlier["name"]}
    if getattr(named(str(name)), "network_name", None) == earlier["name"]:
        return without_subclass(earlier) | settings
    return settings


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
    """A checkpoint never brings code, so its callbacks must be given again."""
    stored = _stored_identity(checkpoint).get("trainer", {})
    return {
        name: value
        for name, value in stored.items()
        if name not in HARMLESS and "class_path" not in str(value)
    }


def resume_point(checkpoint: Path, now: Mapping[str, Any], or_afresh: bool) -> Path | None:
    """The checkpoint, if it is of this very fit. That of another is refused or ignored."""
    if not checkpoint.exists():
        return None
    changed = changes(_stored_identity(checkpoint, now["trainer"]), now)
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
    given = {name: value for name, value in trainer.items() if name not in HARMLESS}
    if str(given.get("devices")).isdigit():  # a flag gives it as text
        given["devices"] = int(given["devices"])
    for name in ("callbacks", "plugins"):
        made = as_list(instantiated(given.get(name)))
        given[name] = [each for each in made if isinstance(each, STEERING)] or None
    for name in ("limit_train_batches", "limit_val_batches"):  # 1.0 is all of them, and 1 is one
        given[name] = None if repr(given.get(name)) == "1.0" else given.get(name)
    usual = defaults(L.Trainer.__init__) | {"devices": 1}
    return plain(described({n: v for n, v in given.items() if v != usual.get(n)}))


def _stored_identity(checkpoint: Path, trainer: Mapping[str, Any] | None = None) -> dict[str, Any]:
    try:
        state = torch.load(checkpoint, map_location="cpu", weights_only=True)
        return fit_identity(state, module_settings, trainer or {})
    except Exception as error:  # a damaged file fails in many ways
        raise UserError(
            f"{checkpoint} is no point to resume from. Move it away, or choose another --out."
        ) from error
