"""Inputs of the runs in tests/stored, whose pinned results hold only while these stay the same."""

import numpy as np
import pandas as pd
from panels import panel_of, weekly_sales


def known_on(file, last_day):
    """The file's sales up to that day, and its planned promotions beyond."""
    table = pd.read_csv(file)
    return table.assign(sales=table["sales"].where(table["date"] <= last_day))


def disturbed_panel():
    """400 days of three stores: the last 12 up by 60%, the last 12 halved, and back from a gap."""
    sales = 20 * weekly_sales(3, 400)
    sales[0, -12:] *= 1.6
    sales[1, -12:] *= 0.5
    sales[2, -33:-3] = np.nan
    return panel_of(sales, start="2025-01-06")
