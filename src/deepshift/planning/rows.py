"""Planning works on tables whose column `series` is a row of the panel's keys."""

import numpy as np
import pandas as pd

from deepshift.data.days.panel import Panel

FIGURES = ["forecast", "mean", "q10", "q90"]


def numbered(table: pd.DataFrame, keys: pd.DataFrame) -> pd.DataFrame:
    """`table` with `series` in place of its keys; -1 for a series that is not among `keys`."""
    series = np.zeros(len(table), int)
    if len(keys.columns):
        known = pd.MultiIndex.from_frame(keys)
        series = known.get_indexer(pd.MultiIndex.from_frame(table[list(keys)]))
    return table.drop(columns=list(keys)).assign(series=series).reset_index(drop=True)


def named(table: pd.DataFrame, keys: pd.DataFrame) -> pd.DataFrame:
    """`table` with keys in place of `series`; they are empty where that is -1."""
    parts = [keys.reindex(table["series"]), table.drop(columns="series")]
    return pd.concat([part.reset_index(drop=True) for part in parts], axis="columns")


def first_of_store(series: pd.DataFrame) -> np.ndarray:
    """For each row of `Reading.series`, its store's first series, which stands for the store."""
    _, first, store = np.unique(series["store"], return_index=True, return_inverse=True)
    return first[store]


class StoreDays:
    """The days of a plan's totals, as arrays [store, day]. Row 0 is all stores together."""

    def __init__(self, totals: pd.DataFrame, store: np.ndarray) -> None:
        days = totals[totals["period"] == "day"].sort_values(["series", "date"], ignore_index=True)
        self.store = store  # see `first_of_store`
        self.table = days[["series", "scope", "date"]]
        self.owners = days["series"].unique()
        self.dates = pd.DatetimeIndex(days["date"].unique())
        self.forecast = days["forecast"].to_numpy().reshape(len(self.owners), -1)

    def days(self, panel: Panel) -> np.ndarray:
        return (self.dates - panel.start).days.to_numpy()

    def add(self, values: np.ndarray) -> np.ndarray:
        """From [series, day] to [store, day]."""
        stores = np.add.reduceat(values, np.unique(self.store), dtype=float)
        return np.vstack([stores.sum(axis=0), stores])[: len(self.owners)]
