"""A Trainer's callbacks by their class."""

from typing import Any


def callbacks_of(trainer: Any, *kinds: type) -> list[Any]:
    return [each for each in trainer.callbacks if isinstance(each, kinds)]


def callback_of(trainer: Any, kind: type) -> Any:
    """One that every module's Trainer has, such as `Metrics`."""
    return callbacks_of(trainer, kind)[0]
