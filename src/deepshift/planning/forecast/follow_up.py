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
    """Earlier forecasts beside the real sales. A day counts for the last plan that covered it."""

    scored: pd.DataFrame  # forecasts, with `actual`
    pending: pd.DataFrame  # forecasts whose sales are still to come
    changes: pd.DataFrame  # see `Adjusted.changes`

    @classmethod
    def of(cls, forecasts: pd.DataFrame, changes: pd.DataFrame, panel: Panel) -> Self:
        """Match `forecasts` with the panel's sales. They are `numbered`, oldest plan first."""
        rows = forecasts[forecasts["series"] >= 0].drop_duplicates(CELL, keep="last")
        rows = rows.sort_values(CELL, ignore_index=True)
        day = (rows["date"] - panel.start).dt.days.to_numpy()
        sales = take_days(panel.sales, pd.unique(day))
        actual = pd.Series(sales[rows["series"], pd.factorize(day)[0]], dtype=float)
        pending = rows[actual.isna() & (day >= panel.days - INACTIVE_AFTER)]
        scored = rows.assign(actual=actual).dropna(subset="actual")
        return cls(scored, pending, changes.merge(pd.concat([scored, pending])[CELL]))

    def before(self, dates: pd.DatetimeIndex) -> Self:
        """Return the follow-up without the pending days and changes on a new plan's `dates`."""
        pending, changes = (t[~t["date"].isin(dates)] for t in (self.pending, self.changes))
        return type(self)(self.scored, pending, changes)

    def adjustments(self) -> pd.DataFrame:
        """Return a row for each adjustment whose days have sales, the latest last.

        It has its `IDENTITY`, its `first` and `last` day, the sums `actual` and `forecast`, and the
        mean absolute errors `miss` and `miss_without`, which leaves the adjustment out.
        """
        rows = self.changes.merge(self.scored[[*CELL, "forecast", "actual"]])
        rows["without"] = rows["forecast"] - rows["change"]
        for name, forecast in (("miss", "forecast"), ("miss_without", "without")):
            rows[name] = (rows[forecast] - rows["actual"]).abs()
        grouped = rows.groupby(IDENTITY, dropna=False)
        days = grouped["date"].agg(first="min", last="max")
        sums = grouped[["actual", "forecast"]].sum()
        table = days.join([sums, grouped[["miss", "miss_without"]].mean()])
        return table.reset_index().sort_values("last", kind="stable")
