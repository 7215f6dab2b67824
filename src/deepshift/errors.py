"""The one error that is the user's to fix."""


class UserError(ValueError):
    """A mistake in a file or setting. The message names the place and the remedy."""
