"""Small made-up panels for tests."""

from dataclasses import replace

import numpy as np
import pandas as pd

from deepshift.data.days.panel import Covariate, Panel

WEEK = np.array([0.7, 0.75, 0.8, 0.9, 1.2, 1.5, 1.15])


def panel_of(sales, start="2023-01-02", country="US", **covariates):
    """The start is a Monday."""
    sales = np.atleast_2d(np.array(sales, dtype=float))
    keys = pd.DataFrame({"store": [f"s{index}" for index in range(len(sales))]})
    status = (~np.isnan(sales)).astype(np.int8)
    return Panel(keys, pd.Timestamp(start), sales, status, (country,) * len(sales), **covariates)


def weekly_sales(series=3, days=140, noise=0.08, seed=0):
    random = np.random.default_rng(seed)
    size = 100.0 * np.arange(1, series + 1)[:, None]
    return size * np.resize(WEEK, days) * random.lognormal(0, noise, (series, days))


def rich_panel(days=140, seed=0):
    """Three stores with a gap, a late start, and every kind of covariate."""
    random = np.random.default_rng(seed)

    def real(*shape):
        return Covariate(random.normal(size=shape).astype(np.float32))

    def categorical(*shape):
        return Covariate(random.integers(0, 3, shape).astype(np.float32), ("a", "b", "c"))

    promo = (random.random((3, days + 14)) < 0.3).astype(np.float32)
    sales = weekly_sales(3, days, seed=seed) * (1 + 0.4 * promo[:, :days])
    sales[0, 40:52] = sales[2, : days - 45] = np.nan
    return panel_of(
        sales,
        known={"promo": Covariate(promo), "menu": categorical(3, days + 14)},
        past={"rain": real(3, days), "sky": categorical(3, days)},
        static={"seats": real(3), "kind": categorical(3)},
    )


def corrupted(panel, origin, seed=1):
    """The same panel, but nothing that is learned on or after day `origin` is as it was."""
    random = np.random.default_rng(seed)

    def spoil(values, high):
        values = values.copy()
        later = values[:, origin:]
        later[:] = random.integers(0, high, later.shape)
        later[random.random(later.shape) < 0.2] = np.nan
        return values

    sales = spoil(panel.sales, 10_000)
    past = {name: replace(c, values=spoil(c.values, 3)) for name, c in panel.past.items()}
    return replace(panel, sales=sales, status=(~np.isnan(sales)).astype(np.int8), past=past)
