"""Sales too large to be true, such as a barcode scanned into the price."""

from collections.abc import Callable

import numpy as np

from deepshift.errors import UserError

TIMES = 10_000  # a festival is ten times a busy day; one slip of this size spoils every mean
BUSY = 0.9  # the quantile that counts as a busy day
SAMPLE = 100_000


def refuse_slips(
    values: np.ndarray, series: Callable[[int], np.ndarray], place: Callable[[int], str]
) -> None:
    """Refuse a value that dwarfs both the table's sales and those of its own series.

    Given an index into `values`, `series` gives the values of that series and `place` names it.
    """
    size = np.nan_to_num(np.abs(values))
    index = int(size.argmax())
    usual = _busy(size[:: 1 + len(size) // SAMPLE])
    if size[index] > TIMES * usual and size[index] > TIMES * _busy(np.abs(series(index))):
        raise UserError(
            f"{place(index)} is {values[index]:,.0f}, over {TIMES:,} times the usual sales. "
            "Correct or delete the row behind it."
        )


def _busy(size: np.ndarray) -> float:
    traded = size[size > 0]
    return float(np.quantile(traded, BUSY, method="lower")) if traded.size else np.inf
