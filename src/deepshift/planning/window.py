"""The days that a plan is for, which may begin some days after the last sale."""

from dataclasses import dataclass
from datetime import date
from typing import Self

import pandas as pd

from deepshift.data.days.panel import Panel
from deepshift.errors import UserError
from deepshift.evaluation.forecaster import LONGEST_HORIZON

WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")


@dataclass(frozen=True)
class Window:
    first: pd.Timestamp
    skipped: int  # days from the origin to `first`
    horizon: int

    @classmethod
    def of(cls, panel: Panel, start: str | None, horizon: int) -> Self:
        origin = panel.date(panel.days)
        skipped = _days_until(start, origin) if start else 0
        last_sale = f"The sales run to {panel.date(panel.days - 1):%F}"
        if skipped < 0:
            raise UserError(
                f"{last_sale}, so --start must be {origin:%F} or later. To forecast days that have "
                "passed, leave them out with --data.end."
            )
        if skipped + horizon > LONGEST_HORIZON:
            raise UserError(
                f"{last_sale}, and a forecast reaches {LONGEST_HORIZON} days past that at most. "
                "Give later sales, an earlier --start or a shorter --horizon."
            )
        return cls(origin + pd.Timedelta(days=skipped), skipped, horizon)

    @property
    def reach(self) -> int:
        """The last lead that is published."""
        return self.skipped + self.horizon

    @property
    def leads(self) -> int:
        """Leads to fit for, so that the same model can make this plan on any day of the week."""
        return min(self.skipped // 7 * 7 + 6 + self.horizon, LONGEST_HORIZON)

    @property
    def dates(self) -> pd.DatetimeIndex:
        return pd.date_range(self.first, periods=self.horizon)


def weekday_of(start: str | None) -> int | None:
    name = str(start).strip().lower()
    return next((n for n, day in enumerate(WEEKDAYS) if name in (day, day[:3])), None)


def _days_until(start: str, origin: pd.Timestamp) -> int:
    if (weekday := weekday_of(start)) is not None:
        return (weekday - origin.weekday()) % 7
    try:
        return (date.fromisoformat(start.removesuffix(" 00:00:00")) - origin.date()).days
    except ValueError as error:
        raise UserError(
            f'--start takes a date as YYYY-MM-DD or a weekday such as monday, not "{start}".'
        ) from error
