"""Totals at the other levels of the keys: regions above the stores, and items below them."""

import numpy as np
import pandas as pd
from scipy.stats import nbinom

from deepshift.data.days.items import group_numbers
from deepshift.data.days.panel import Panel
from deepshift.planning.forecast.totals import WIDTH, add_up, correlations
from deepshift.planning.rows import named

FEW = 30  # units, below which a total's range is that of a count


def group_totals(
    rows: pd.DataFrame, errors: pd.DataFrame, panel: Panel, skipped: int
) -> list[pd.DataFrame]:
    """Named totals for the first key, the first two, and so on, but for the stores' own.

    The scope is `item` for single items, and else the last key's name.
    """
    columns, tables = [name for name in panel.keys if name != "shift"], []
    for count, last in enumerate(columns, 1):
        if count == len(panel.store_keys.columns):
            continue
        keys = panel.keys[columns[:count]]
        number = group_numbers(keys)
        first = np.unique(number, return_index=True)[1][number]
        table = add_up(rows, first, correlations(errors, panel, first, skipped))
        # A lone group has only overall totals.
        table = table[(table["scope"] == "store") | ~first.any()].copy()
        if panel.items:
            single = (table["period"] == "day") & (number.max() + 1 == panel.series)
            table.update(_as_counts(table[~single & table["mean"].between(1e-9, FEW)]))
        scope = f"by {last}" if last in ("all", "store", "item") else last
        table["scope"] = "item" if count == len(columns) else scope
        tables.append(named(table.assign(series=table["series"].clip(lower=0)), keys))
    return tables


def _as_counts(totals: pd.DataFrame) -> pd.DataFrame:
    """Days whose ranges are all 0 to 0 may well add up to a sale, so Poisson's is the least."""
    mean = totals[["mean"]].to_numpy()
    variance = np.maximum((totals["q90"] - totals["q10"]).to_numpy()[:, None] / WIDTH, 0) ** 2
    ratio = np.maximum(variance / mean, 1.001)
    quantiles = nbinom.ppf([0.1, 0.5, 0.9], mean / (ratio - 1), 1 / ratio)
    return pd.DataFrame(quantiles, totals.index, ["q10", "forecast", "q90"])
