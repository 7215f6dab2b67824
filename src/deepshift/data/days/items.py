"""Menu items in a panel: from when each counts, and the stores that sell them."""

from dataclasses import replace

import numpy as np
import pandas as pd

from deepshift.data.days.panel import Covariate, Panel, Status


def from_launch(panel: Panel) -> Panel:
    """Before its first sale an item was not on the menu, so those days are no zeros."""
    if not panel.items:
        return panel
    early = ~np.logical_or.accumulate(np.abs(panel.sales) > 0, axis=1) & (panel.sales == 0)
    status = np.where(early, np.int8(Status.MISSING), panel.status)
    return replace(panel, sales=np.where(early, np.nan, panel.sales), status=status)


def owners(panel: Panel) -> np.ndarray:
    """[series]: the row of `traffic(panel)` that each item belongs to."""
    return group_numbers(panel.keys.drop(columns=list(panel.items)))


def group_numbers(keys: pd.DataFrame) -> np.ndarray:
    """For each row, a number that it shares with equal rows, counted in order of appearance."""
    if keys.columns.empty:
        return np.zeros(len(keys), int)
    return keys.groupby(list(keys), sort=False, observed=True).ngroup().to_numpy()


def by_store(marked: np.ndarray, store: np.ndarray) -> np.ndarray:
    """[series, ...]: whether any series with the same number in `store` is marked."""
    numbers, inverse = np.unique(store, return_inverse=True)
    if len(numbers) == len(store):
        return marked
    order = np.argsort(store, kind="stable")
    return np.logical_or.reduceat(marked[order], store[order].searchsorted(numbers))[inverse]


def traffic(panel: Panel) -> Panel:
    """All items together: a series for each store and shift. A panel of stores is its own."""
    if not panel.items:
        return panel
    owner = owners(panel)
    first = np.unique(owner, return_index=True)[1]

    def over_items(values: np.ndarray, how: str, **options: int) -> np.ndarray:
        found = pd.DataFrame(values, copy=False).groupby(owner).agg(how, **options)
        return found.to_numpy(copy=True).reshape(len(first), *values.shape[1:])

    def shared(covariates: dict[str, Covariate]) -> dict[str, Covariate]:
        return {
            name: replace(c, values=over_items(c.values, "first" if c.labels else "mean"))
            for name, c in covariates.items()
        }

    sales = over_items(panel.sales, "sum", min_count=1)
    # A store is closed, as its user declares, only if all of its items are.
    declared = None if panel.declared is None else over_items(panel.declared, "min")
    return replace(
        panel.select(first),
        keys=panel.keys.drop(columns=list(panel.items)).iloc[first].reset_index(drop=True),
        sales=sales,
        status=np.where(np.isnan(sales), over_items(panel.status, "max"), np.int8(Status.OPEN)),
        known=shared(panel.known),
        past=shared(panel.past),
        static=shared(panel.static),
        declared=declared,
        items=(),
        integer_keys=tuple(name for name in panel.integer_keys if name not in panel.items),
    )
