"""The version number that run folders, checkpoints, classifiers and sweep journals record."""

from pathlib import Path
from typing import Any

from deepshift.errors import UserError

FORMAT = 3  # raise it only together with `STEPS` in migrations/checkpoints.py


def check_format(version: Any, path: Path) -> None:
    """Refuse what has no version number, or one that is newer than this release."""
    if not isinstance(version, int):
        raise UserError(f"{path} was not written by deepshift.")
    if version > FORMAT:
        raise UserError(
            f"{path} has format {version}, and this deepshift reads up to {FORMAT}. Upgrade it."
        )
