"""The stack and the settings that a run of `demand` stored in an earlier format."""

from collections.abc import Callable
from typing import Any

from deepshift.runs.estimators import load_estimator

_NETWORK_1 = "deepshift.training.regressor.MemberMLP"  # later formats hold its attributes


def load_stack_parts(content: bytes, version: int, trusted: frozenset[str]) -> dict[str, Any]:
    """The parts in a stack.skops of that format, as today's would hold them."""
    if version > 1:
        return load_estimator(content, trusted)
    parts = load_estimator(content, trusted | {_NETWORK_1})
    if mlp := parts["learners"].get("mlp"):
        mlp["network"] = vars(mlp["network"])
    return parts


def market_settings(
    manifest: dict[str, Any], national_only: Callable[[str | None], str | None]
) -> dict[str, Any]:
    """The manifest's `data` settings. Format 1 knew only the holidays of the whole country."""
    data = dict(manifest["data"])
    if manifest["format"] == 1:
        data["country"] = national_only(data.get("country"))
    return data
