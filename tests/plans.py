"""A café whose sales repeat exactly each week, so that a plan for it can be worked out by hand."""

import pandas as pd

from deepshift.tasks.forecast import forecast

SHIFTS = "lunch=11:00,dinner=17:00"


def cafe(stores=("Harbour",), first="2025-01-07", last="2025-04-02"):
    """Closed on Mondays. Lunch, 11:00 to 14:00, takes 600; dinner, 18:00 to 22:00, takes 1,200.

    Saturdays take twice that. By default the last day is a Wednesday.
    """
    sales = {"11:05": 300, "13:50": 300, "18:05": 600, "21:50": 600}
    return pd.DataFrame(
        [
            (store, pd.Timestamp(f"{day:%F} {time}"), amount * (2 if day.weekday() == 5 else 1))
            for store in stores
            for day in pd.date_range(first, last)
            if day.weekday()
            for time, amount in sales.items()
        ],
        columns=["store", "time", "sales"],
    )


def plan(out, sales=None, data=None, **settings):
    data = {"series": "store", "shifts": SHIFTS} | (data or {})
    sales = cafe() if sales is None else sales
    return forecast(sales, data=data, out=out / "run", **{"model": "last-week"} | settings)


def on(table, date, column):
    return table.loc[table["date"] == date, column].tolist()
