"""A simulated restaurant, for trying things out. No figure here is a real sale."""

import holidays
import numpy as np
import pandas as pd

REFUNDED, VOIDED = 0.003, 0.005  # shares of the lines
COUNTRY = "US"
FIRST, LAST = "2024-01-02", "2026-02-01"
GAP = ("2024-08-12", "2024-08-25")  # a hole in the export
WEEK = np.array([0, 0.75, 0.8, 0.95, 1.3, 1.45, 1.05])  # from Monday, when it is closed
CLOSED_ON = ("Thanksgiving Day", "Christmas Day")
MENU = {"Soup": 8.5, "Salad": 12.0, "Burger": 16.5, "Pasta": 18.0, "Steak": 31.0, "Wine": 11.0}
SERVICES = [(11.5, 14.0, 0.33), (14.0, 18.0, 0.12), (18.0, 22.0, 0.55)]  # from, to (hours), share


def daily_table(seed: int = 0) -> pd.DataFrame:
    """Two years of `date, sales`: a weekly pattern, a season, holidays, closures and a gap."""
    rng = np.random.default_rng(seed)
    dates = pd.date_range(FIRST, LAST)
    calendar = holidays.country_holidays(COUNTRY, years=set(dates.year), language="en_US")
    holiday = np.array([calendar.get(date, "") for date in dates])
    level = 2400 * np.exp(
        np.linspace(0, 0.15, len(dates)) + rng.normal(0, 0.004, len(dates)).cumsum()
    )
    season = 1 + 0.12 * np.sin(2 * np.pi * (dates.dayofyear.to_numpy() - 100) / 365.25)
    special = np.where(holiday != "", 1.3, 1) * np.where(dates.strftime("%m-%d") == "02-14", 1.6, 1)
    sales = level * season * WEEK[dates.weekday] * special * rng.lognormal(0, 0.08, len(dates))
    exported = (sales > 0) & ~np.isin(holiday, CLOSED_ON) & ((dates < GAP[0]) | (dates > GAP[1]))
    return pd.DataFrame({"date": dates[exported], "sales": sales[exported].round(2)})


def sales_lines(seed: int = 0) -> pd.DataFrame:
    """The same restaurant as a till would export it: a row an item, with voids and refunds."""
    rng = np.random.default_rng(seed)
    days = daily_table(seed)
    prices = np.array(list(MENU.values()))
    dates = np.repeat(days["date"].to_numpy(), rng.poisson(days["sales"] / (1.5 * prices.mean())))
    count = len(dates)
    opens, closes, shares = np.array(SERVICES).T
    service = rng.choice(len(SERVICES), count, p=shares)
    minutes = (60 * rng.uniform(opens[service], closes[service])).astype("timedelta64[m]")
    item = rng.integers(len(MENU), size=count)
    quantity = rng.integers(1, 3, count) * np.where(rng.random(count) < REFUNDED, -1, 1)
    return pd.DataFrame(
        {
            "Opened": np.sort(dates + minutes),
            "Item": np.array(list(MENU))[item],
            "Quantity": quantity,
            "Net Sales": quantity * prices[item],
            "Tax": (0.08 * quantity * prices[item]).round(2),
            "Voided": rng.random(count) < VOIDED,
        }
    )
