"""Every model's name, and where it lives. A model's module is imported only when it is used."""

from collections.abc import Mapping
from pkgutil import resolve_name
from typing import Any

from deepshift.evaluation.forecaster import Forecaster
from deepshift.settings import unknown

BASELINES = ("yesterday", "last-week", "last-week-enhanced", "weekday-mean")
REGRESSORS = (
    "linear", "sgd", "ridge", "lasso", "elastic-net", "bayesian-ridge", "kernel-ridge",
    "decision-tree", "svr", "nu-svr", "linear-svr", "k-neighbours", "gaussian-process",
    "extra-trees", "xgboost", "lightgbm", "voting", "stacking",
)  # fmt: skip
NETWORKS = ("mlp", "rnn", "lstm", "gru", "gru-plus", "tft")
TABULAR = "comparator.tabular:Tabular"
MODELS = {
    **dict.fromkeys(("auto", "anchor"), "models.auto:Auto"),
    **dict.fromkeys(BASELINES, "comparator.baselines:Baseline"),
    **dict.fromkeys(REGRESSORS, TABULAR),
    **dict.fromkeys((*NETWORKS, "wcnn"), "models.network:NetworkForecaster"),
    "tft-guided": "models.guided:GuidedTFT",
    **dict.fromkeys(
        ("pf-tft", "pf-nhits", "pf-decoder-mlp"), "comparator.pytorch_forecasting:Forecasting"
    ),
    "chronos-2": "comparator.chronos:Chronos",
}


def as_settings(model: str | Mapping[str, Any] | None, default: str) -> dict[str, Any]:
    """A model as users give it, a name or a mapping, as a mapping with a `name`."""
    return {"name": model} if isinstance(model, str) else {"name": default, **(model or {})}


def build(settings: Mapping[str, Any]) -> Forecaster:
    """An unfitted model from its `name`, or a regressor's class path, and its settings."""
    given, name = dict(settings), str(settings["name"])
    if name not in MODELS and "." not in name:
        raise unknown("model", name, MODELS)
    place = MODELS.get(name, TABULAR)
    if given.get("select") == "auto":
        return resolve_name("deepshift.models.wrappers:BestFeatures")(given, build)
    if place != TABULAR and "strategy" in given:  # regressors roll forward by themselves, faster
        strategy = given.pop("strategy")
        if strategy not in ("direct", "recursive"):
            raise unknown("strategy", strategy, ("direct", "recursive"))
        if strategy == "recursive":
            return resolve_name("deepshift.models.wrappers:StepByStep")(build(given))
    return resolve_name(f"deepshift.{place}")(**given)
