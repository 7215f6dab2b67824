"""Planning works on tables whose column `series` is a row of the panel's keys."""

import numpy as np
import pandas as pd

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


def store_keys(keys: pd.DataFrame) -> pd.DataFrame:
    return keys.drop(columns="shift", errors="ignore")


def first_of_store(series: pd.DataFrame) -> np.ndarray:
    """For each row of `Reading.series`, its store's first series, which stands for the store."""
    _, first, store = np.unique(series["store"], return_index=True, return_inverse=True)
    return first[store]
