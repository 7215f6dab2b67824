"""Choosing some of many series or days to learn from."""

import numpy as np


def spaced(count: int, most: int) -> np.ndarray:
    """At most `most` of `count` positions, evenly apart."""
    return np.unique(np.linspace(0, count - 1, most).round().astype(int))
