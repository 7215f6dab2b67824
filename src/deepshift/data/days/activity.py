"""Whether each store is still trading."""

import numpy as np

from deepshift.data.days.closures import INACTIVE_AFTER, silences
from deepshift.data.days.items import group_numbers
from deepshift.data.days.panel import Panel, Status, take_days

ZERO_DAYS = 7  # that a till reports 0 before its store may count as inactive
PAUSE_DAYS = 7  # without a sale in any store, after which the whole business is on a break


def of_store(marked: np.ndarray, panel: Panel) -> np.ndarray:
    """[series, ...]: whether it is marked for any series of the same store."""
    if "shift" not in panel.keys and not panel.items:
        return marked
    store = group_numbers(panel.store_keys)
    order = np.argsort(store, kind="stable")
    starts = np.unique(store[order], return_index=True)[1]
    return np.logical_or.reduceat(marked[order], starts)[store]


def inactive(panel: Panel, origins: np.ndarray) -> np.ndarray:
    """[series, origin]: whether its store has stopped trading, by the sales before the origin.

    A store is never inactive if the user has declared a coming day open.
    """
    sold, zero = of_store(panel.sales > 0, panel), of_store(panel.sales == 0, panel)
    # An export ends with its last sale, so each store is judged on that day.
    anyone = np.atleast_2d(sold.any(axis=0))
    today = take_days(silences(anyone)[0], origins - 1, fill=-1)[0].astype(int)
    last_sale = take_days(silences(sold)[0], today, fill=-1)

    def since_last_sale(marked: np.ndarray) -> np.ndarray:
        count = np.pad(marked.cumsum(axis=1, dtype=np.int16), ((0, 0), (1, 0)))
        then = np.take_along_axis(count, last_sale.clip(min=-1) + 1, axis=1)
        return count[:, today.clip(min=-1) + 1] - then

    silent = since_last_sale(_could_trade(panel, anyone))
    stopped = silent >= INACTIVE_AFTER
    if zero.any():  # a till that is switched on and takes nothing tells sooner
        unusual = silent > 2 * take_days(_longest_silence(sold), today, fill=0)
        stopped |= unusual & (since_last_sale(zero) >= ZERO_DAYS)
    only_zeros = take_days(np.logical_or.accumulate(zero, axis=1), origins - 1, fill=False)
    return np.where(last_sale >= 0, stopped, only_zeros) & ~_declared_to_open(panel, origins)


def conditions(panel: Panel) -> np.ndarray:
    """[series]: whether its store is `active` or `inactive` now, or its sales are `ends early`."""
    sold = of_store(panel.sales > 0, panel)
    since_last_sale = ~np.logical_or.accumulate(sold[:, ::-1], axis=1)[:, ::-1]
    unknown = ~of_store(panel.status != Status.MISSING, panel)
    end = panel.days - panel.ends_mid_day  # a store may not have opened before the export stops
    ends_early = (unknown & since_last_sale)[:, :end].any(axis=1)
    stopped = inactive(panel, np.array([panel.days]))[:, 0]
    return np.select([stopped, ends_early], ["inactive", "ends early"], "active")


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


def _declared_to_open(panel: Panel, origins: np.ndarray) -> np.ndarray:
    """[series, origin]: whether the user has declared its store open on that day or a later one."""
    if panel.declared is None:
        return np.zeros((panel.series, len(origins)), bool)
    opens = of_store(panel.declared == Status.OPEN, panel)
    from_then_on = np.logical_or.accumulate(opens[:, ::-1], axis=1)[:, ::-1]
    return take_days(from_then_on, origins, fill=False)
