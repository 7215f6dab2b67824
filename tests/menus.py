"""Made-up sales of menu items."""

from dataclasses import replace

import numpy as np
import pandas as pd
from panels import WEEK, panel_of

from deepshift.data.days.items import from_launch

RATES = (40, 15, 6, 3, 1.5, 0.6, 0.3, 0.15, 0.1, 0.05)  # units a day


def menu_units(stores=1, days=210, rates=RATES, seed=0):
    """[store, item, day] from a Monday: Poisson counts around each store's traffic."""
    random = np.random.default_rng(seed)
    busy = np.resize(WEEK, days) * random.lognormal(0, 0.1, (stores, 1, days))
    return random.poisson(np.array(rates)[:, None] * busy).astype(float)


def menu_panel(units, **covariates):
    index = pd.MultiIndex.from_product(map(range, units.shape[:2]), names=["store", "dish"])
    panel = panel_of(units.reshape(len(index), -1), **covariates)
    return from_launch(
        replace(panel, keys=index.to_frame(index=False).astype(str), items=("dish",))
    )


def menu_table(units):
    """As a till reports them: a row for each store, item and day with a sale."""
    store, item, day = np.nonzero(units > 0)
    return pd.DataFrame(
        {
            "date": pd.Timestamp("2023-01-02") + pd.to_timedelta(day, "D"),
            "region": np.where(store < 2, "north", "south"),
            "store": [f"s{number}" for number in store],
            "dish": [f"d{number}" for number in item],
            "qty": units[store, item, day],
        }
    )
