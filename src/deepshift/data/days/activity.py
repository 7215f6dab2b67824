"""Whether each store is still trading, and when one that has stopped may start again."""

import numpy as np

from deepshift.data.days.closures import INACTIVE_AFTER, YEAR_DAYS, silences
from deepshift.data.days.items import by_store, group_numbers
from deepshift.data.days.panel import Panel, Status, take_days

ZERO_DAYS = 7  # that a till reports 0 before its store may count as inactive
PAUSE_DAYS = 7  # without a sale, which make a break and not just days off
LATE_DAYS = 14  # by which a store may reopen later than it did last year
NEVER = np.iinfo(np.int16).max  # a day after all others


def of_store(marked: np.ndarray, panel: Panel) -> np.ndarray:
    """[series, ...]: whether it is marked for any series of the same store."""
    if "shift" not in panel.keys and not panel.items:
        return marked
    return by_store(marked, group_numbers(panel.store_keys))


def since_last_sale(values: np.ndarray, sold: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """[series, end]: the sum of `values` [series, day] from its last sale to before each end."""
    last_sale = take_days(silences(sold)[0], ends - 1, fill=-1).clip(min=-1)
    total = np.pad(values.cumsum(axis=1, dtype=np.float32), ((0, 0), (1, 0)))
    return total[:, ends] - np.take_along_axis(total, last_sale + 1, axis=1)


def has_stopped(panel: Panel, origins: np.ndarray) -> np.ndarray:
    """[series, origin]: whether its store has stopped trading, by the sales before the origin."""
    sold, zero = of_store(panel.sales > 0, panel), of_store(panel.sales == 0, panel)
    anyone = np.atleast_2d(sold.any(axis=0))
    # An export ends with the last sale in any store, so each store is judged on that day.
    ends = take_days(silences(anyone)[0], origins - 1, fill=-1)[0].clip(min=-1) + 1
    silent = since_last_sale(_could_trade(panel, anyone), sold, ends)
    stopped = silent >= INACTIVE_AFTER
    if zero.any():  # a till that is switched on and takes nothing tells sooner
        unusual = silent > 2 * take_days(_longest_silence(sold), ends - 1, fill=0)
        stopped |= unusual & (since_last_sale(zero, sold, ends) >= ZERO_DAYS)
    has_sold, has_zeros = (
        take_days(np.logical_or.accumulate(marked, axis=1), origins - 1, fill=False)
        for marked in (sold, zero)
    )
    return np.where(has_sold, stopped, has_zeros)


def declared_reopening(panel: Panel, origins: np.ndarray) -> np.ndarray:
    """[series, origin]: the next day that the user has declared its store open, or `NEVER`.

    A day that is declared open for all stores says nothing of one that has stopped.
    """
    if panel.declared is None:
        return np.full((panel.series, len(origins)), NEVER)
    opens = of_store(panel.declared == Status.OPEN, panel)
    next_day = take_days(silences(opens & ~opens.all(axis=0))[1], origins, fill=opens.shape[1])
    return np.where(next_day < opens.shape[1], next_day, NEVER)


def usual_reopening(sold: np.ndarray, origins: np.ndarray) -> np.ndarray:
    """[series, origin]: for a silent series, a year after it came back from the same silence.

    It is `NEVER` if there was no such silence a year ago, or if that day is well past.
    """
    before, after = silences(sold)
    middle = (take_days(before, origins - 1, fill=-1).astype(int) + origins) // 2
    year_ago = (middle - YEAR_DAYS).clip(min=0)
    start, end = (np.take_along_axis(edge, year_ago, axis=1) for edge in (before, after))
    paused = (middle >= YEAR_DAYS) & (start >= 0) & (end - start > PAUSE_DAYS) & (end < origins)
    again = end.astype(int) + YEAR_DAYS
    return np.where(paused & (again + LATE_DAYS >= origins), again, NEVER)


def conditions(panel: Panel) -> np.ndarray:
    """[series]: whether its store is `active` or `inactive` now, or its sales are `ends early`."""
    sold, now = of_store(panel.sales > 0, panel), np.array([panel.days])
    silent = ~np.logical_or.accumulate(sold[:, ::-1], axis=1)[:, ::-1]
    unknown = ~of_store(panel.status != Status.MISSING, panel)
    end = panel.days - panel.ends_mid_day  # a store may not have opened before the export stops
    ends_early = (unknown & silent)[:, :end].any(axis=1)
    stopped, told = has_stopped(panel, now)[:, 0], declared_reopening(panel, now)[:, 0] < NEVER
    return np.select([stopped & ~told, ends_early & ~stopped], ["inactive", "ends early"], "active")


def _could_trade(panel: Panel, anyone: np.ndarray) -> np.ndarray:
    """[series, day]: the business was not on a break, nor the store declared closed."""
    running = np.arange(panel.days) - silences(anyone)[0] < PAUSE_DAYS
    if panel.declared is None:
        return np.broadcast_to(running, panel.sales.shape)
    return running & of_store(panel.declared[:, : panel.days] != Status.CLOSED, panel)


def _longest_silence(sold: np.ndarray) -> np.ndarray:
    """[series, day]: the most days that have lain between two sales, up to that day."""
    previous = take_days(silences(sold)[0], np.arange(sold.shape[1]) - 1, fill=-1)
    between = np.arange(sold.shape[1], dtype=np.int16) - previous - 1
    return np.maximum.accumulate(np.where(sold & (previous >= 0), between, 0), axis=1)
