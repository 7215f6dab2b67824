"""Every model's name, and where it lives. A model's module is imported only when it is used."""

from collections.abc import Mapping
from importlib import import_module
from typing import Any

from deepshift.evaluation.forecaster import Forecaster
from deepshift.settings import unknown

NETWORKS = ("mlp", "rnn", "lstm", "gru", "gru-plus", "tft")
MODELS = dict.fromkeys(NETWORKS, "models.network:NetworkForecaster")


def as_settings(model: str | Mapping[str, Any] | None, default: str) -> dict[str, Any]:
    """A model as users give it, a name or a mapping, as a mapping with a `name`."""
    return {"name": model} if isinstance(model, str) else {"name": default, **(model or {})}


def build(settings: Mapping[str, Any]) -> Forecaster:
    """An unfitted model from its `name` and settings."""
    if settings["name"] not in MODELS:
        raise unknown("model", settings["name"], MODELS)
    module, _, attribute = MODELS[settings["name"]].partition(":")
    return getattr(import_module(f"deepshift.{module}"), attribute)(**settings)
