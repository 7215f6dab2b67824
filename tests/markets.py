"""Simulated marketplaces whose demand is known."""

import numpy as np
import pandas as pd

from deepshift.market.features import OfferWeeks
from deepshift.market.grid import Market
from deepshift.market.settings import MarketSettings
from deepshift.market.sources import load_sales

MONDAY = pd.Timestamp("2024-01-01")


def week(number: int, day: int = 0) -> pd.Timestamp:
    return MONDAY + pd.Timedelta(days=7 * number + day)


def weekly_rows(stores=4, weeks=70, elasticity=-2.0, level=200.0, seed=0) -> pd.DataFrame:
    """Two brands a store at about 10. A promotion doubles sales, and comes with a cut of 20%."""
    random = np.random.default_rng(seed)
    dates = [week(number) for number in range(weeks)]
    index = pd.MultiIndex.from_product([dates, range(1, stores + 1), ["A", "B"]])
    rows = index.to_frame(index=False, name=["date", "store", "brand"])
    rows["promo"] = (random.random(len(rows)) < 0.25).astype(int)
    rows["price"] = (10 * random.uniform(0.8, 1.25, len(rows)) * 0.8 ** rows["promo"]).round(2)
    slope = rows["brand"].map(elasticity) if isinstance(elasticity, dict) else elasticity
    mean = level * (rows["price"] / 10) ** slope * 2.0 ** rows["promo"]
    return rows.assign(units=random.poisson(mean * random.lognormal(0, 0.1, len(rows))))


def order_lines(count=600, weeks=30, seed=0) -> pd.DataFrame:
    """Sparse orders, in which prices and freight differ from line to line."""
    random = np.random.default_rng(seed)
    product = random.integers(0, 40, count)
    return pd.DataFrame(
        {
            "ordered": MONDAY + pd.to_timedelta(random.integers(0, weeks * 168, count), unit="h"),
            "product": [f"p{number}" for number in product],
            "seller": random.choice(["x", "y", "z"], count),
            "price": random.uniform(8, 12, count).round(2),
            "freight": random.uniform(1, 3, count),
            "coupon": random.integers(0, 2, count),
            "category": np.where(product % 2, "toys", "books"),
        }
    )


def rows_of(table: pd.DataFrame, **settings) -> OfferWeeks:
    return OfferWeeks(Market(load_sales(table, MarketSettings(**settings))))
