"""How the plans in a chain of runs turned out, and each adjustment in them."""

from dataclasses import dataclass
from typing import Self

import pandas as pd

from deepshift.data.days.closures import INACTIVE_AFTER
from deepshift.data.days.panel import Panel, take_days
from deepshift.planning.forecast.adjustments import IDENTITY

CELL = ["series", "date"]


@dataclass(frozen=True)
class FollowUp:
    """Each day belongs to the last plan that covered it."""

    scored: pd.DataFrame  # forecasts, with `actual`
    pending: pd.DataFrame  # forecasts whose sales are still to come
    changes: pd.DataFrame  # see `Adjusted.changes`

    @classmethod
    def of(cls, forecasts: pd.DataFrame, changes: pd.DataFrame, panel: Panel) -> Self:
        """forecasts: numbered, the oldest plan's first."""
        rows = forecasts[forecasts["series"] >= 0].drop_duplicates(CELL, keep="last")
        rows = rows.sort_values(CELL, ignore_index=True)
        day = (rows["date"] - panel.start).dt.days.to_numpy()
        sales = take_days(panel.sales, pd.unique(day))
        actual = pd.Series(sales[rows["series"], pd.factorize(day)[0]], dtype=float)
        pending = rows[actual.isna() & (day >= panel.days - INACTIVE_AFTER)]
        scored = rows.assign(actual=actual).dropna(subset="actual")
        return cls(scored, pending, changes.merge(pd.concat([scored, pending])[CELL]))

    def before(self, dates: pd.DatetimeIndex) -> Self:
        """Without the days that a new plan takes over."""
        pending, changes = (t[~t["date"].isin(dates)] for t in (self.pending, self.changes))
        return type(self)(self.scored, pending, changes)

    def adjustments(self) -> pd.DataFrame:
        """For each: its days so far, their sales and forecast, and the miss with and without it."""
        rows = self.changes.merge(self.scored[[*CELL, "forecast", "actual"]])
        rows["without"] = rows["forecast"] - rows["change"]
        for name, forecast in (("miss", "forecast"), ("miss_without", "without")):
            rows[name] = (rows[forecast] - rows["actual"]).abs()
        grouped = rows.groupby(IDENTITY, dropna=False)
        days = grouped["date"].agg(first="min", last="max")
        sums = grouped[["actual", "forecast"]].sum()
        table = days.join([sums, grouped[["miss", "miss_without"]].mean()])
        return table.reset_index().sort_values("last", kind="stable")
