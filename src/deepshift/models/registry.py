"""Every model's name, and where it lives. A model's module is imported only when it is used."""

from collections.abc import Mapping
from pkgutil import resolve_name
from typing import Any

from deepshift.errors import UserError
from deepshift.evaluation.forecaster import Forecaster
from deepshift.settings import unknown

BASELINES = ("yesterday", "last-week", "last-week-enhanced", "weekday-mean")
YARDSTICK = "weekday-mean"  # what a manager would do without a model
REGRESSORS = (
    "linear", "sgd", "ridge", "lasso", "elastic-net", "bayesian-ridge", "kernel-ridge",
    "decision-tree", "svr", "nu-svr", "linear-svr", "k-neighbours", "gaussian-process",
    "extra-trees", "xgboost", "lightgbm", "voting", "stacking",
)  # fmt: skip
NETWORKS = ("mlp", "rnn", "lstm", "gru", "gru-plus", "tft")
TABULAR = "comparator.tabular:Tabular"
NETWORK, ARCHITECTURES = "models.network:NetworkForecaster", "training.architectures"
MODELS = {
    **dict.fromkeys(("auto", "anchor"), "models.items.model:AutoWithItems"),
    **dict.fromkeys(BASELINES, "comparator.baselines:Baseline"),
    **dict.fromkeys(REGRESSORS, TABULAR),
    **dict.fromkeys((*NETWORKS, "wcnn"), NETWORK),
    "tft-guided": "models.guided:GuidedTFT",
    **dict.fromkeys(
        ("pf-tft", "pf-nhits", "pf-decoder-mlp"), "comparator.pytorch_forecasting:Forecasting"
    ),
    **dict.fromkeys(("chronos", "chronos-2"), "comparator.chronos:Chronos"),
}


def as_settings(model: str | type | Mapping[str, Any] | None, default: str) -> dict[str, Any]:
    """A model's name, a network's class or a mapping, as a mapping with a `name`."""
    if not isinstance(model, str | type | Mapping | None):
        kind = type(model).__name__
        raise UserError(f'Give the class and its settings, as model={{"name": {kind}, ...}}.')
    settings = (
        {"name": model} if isinstance(model, str | type) else {"name": default, **(model or {})}
    )
    if isinstance(settings["name"], type):
        settings["name"] = resolve_name(f"deepshift.{ARCHITECTURES}:name_of")(settings["name"])
    return settings


def model_names() -> list[str]:
    """With the networks that installed packages offer."""
    return [*MODELS, *resolve_name(f"deepshift.{ARCHITECTURES}:installed")()]


def _place(name: str) -> str:
    if name in MODELS:
        return MODELS[name]
    if ":" in name or name in model_names():
        return NETWORK
    if "." not in name:
        raise unknown("model", name, model_names())
    return TABULAR


def build(settings: Mapping[str, Any]) -> Forecaster:
    """An unfitted model from its `name`, or a regressor's class path, and its settings."""
    given = as_settings(settings, "")
    place = _place(str(given["name"]))
    if given.get("select") == "auto":
        return resolve_name("deepshift.models.wrappers:BestFeatures")(given, build)
    if place != TABULAR and "strategy" in given:  # regressors roll forward by themselves, faster
        strategy = given.pop("strategy")
        if strategy not in ("direct", "recursive"):
            raise unknown("strategy", strategy, ("direct", "recursive"))
        if strategy == "recursive":
            return resolve_name("deepshift.models.wrappers:StepByStep")(build(given))
    return resolve_name(f"deepshift.{place}")(**given)


def yardstick(model: Forecaster, name: str = YARDSTICK) -> Forecaster:
    """An unfitted baseline to score beside `model`, which gets the same closures."""
    return build({"name": name, "closures": model.closures})
