"""What a sweep's journal of an earlier format records about the sweep."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from deepshift.errors import UserError
from deepshift.runs.formats import FORMAT, check_format
from deepshift.runs.migrations.checkpoints import with_unrecorded

Settings = dict[str, Any]


def sweep_identity(
    record: dict[str, Any],
    path: Path,
    complete: Callable[[Settings], Settings],
    trainer: Settings | None = None,
) -> dict[str, Any]:
    """The identity in the `record` of the journal at `path`, to compare with today's.

    `complete` adds the settings that the model has gained since, at their defaults. A search over
    `model.name` records only the settings that were given, and so needs none. `trainer` has
    today's settings.
    """
    version, identity = record.get("format", 1), record["identity"]
    check_format(version, path)
    if version < 3 and trainer is not None:
        identity = with_unrecorded(identity, trainer)
    if version < FORMAT and "model.name" not in identity["search"]:
        with suppress(UserError):  # a model that cannot be built here is another sweep's
            return identity | {"model": complete(identity["model"])}
    return identity


def scoring_notes(record: dict[str, Any]) -> list[str]:
    """What a user should know before comparing the journal's old trials with new ones."""
    if record.get("format", 1) >= 3:
        return []
    return [
        "An earlier version began this sweep, and scored closed days by other rules. If these "
        "sales have any, its trials do not compare with new ones: start afresh in another --out."
    ]
