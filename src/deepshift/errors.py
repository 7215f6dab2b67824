"""The errors that are the user's to fix."""

from collections.abc import Sequence
from typing import Any


class UserError(ValueError):
    """A mistake in a file or setting. The message names the place and the remedy.

    If it is a question about a file, `choices` has a `data` mapping for each reading offered.
    """

    def __init__(self, message: str = "", choices: Sequence[dict[str, Any]] = ()) -> None:
        super().__init__(message)
        self.choices = list(choices)


class Doubt(UserError):
    """A file can be read in several ways. Each option holds `data` settings that decide it.

    The reader tries the options, and asks only if their sales differ or if it `must_ask`.
    """

    def __init__(self, message: str, *options: dict[str, Any], must_ask: bool = False) -> None:
        super().__init__(message)
        self.options, self.must_ask = options, must_ask or len(options) == 1
