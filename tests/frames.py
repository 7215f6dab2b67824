"""A small table of sales, as a user would pass it to a task."""

import pandas as pd
from panels import weekly_sales


def sales_frame(days=120):
    dates = pd.date_range("2023-01-02", periods=days)
    sales = pd.DataFrame(weekly_sales(2, days).T.round(2), dates, ["north", "south"])
    return (
        sales.rename_axis("date").reset_index().melt("date", var_name="store", value_name="sales")
    )
