"""A made-up promotion trial for tests."""

import numpy as np
import pandas as pd


def trial(stores=60, weeks=3, seed=0):
    """Promotion 1 suits small stores and promotion 2 large ones; 3 suits none."""
    random = np.random.default_rng(seed)
    size, promotion = np.resize(["Small", "Large"], stores), np.arange(stores) % 3 + 1
    table = pd.DataFrame({"StoreID": np.arange(stores) + 101, "Size": size, "Promotion": promotion})
    table["Age"] = random.integers(1, 30, stores)
    suits = promotion == np.where(size == "Small", 1, 2)
    table["Sales"] = np.where(suits, 60.0, np.where(promotion == 3, 20, 40))
    table = table.merge(pd.DataFrame({"Week": range(1, weeks + 1)}), how="cross")
    return table.assign(Sales=(table["Sales"] + random.normal(0, 2, len(table))).round(2))
