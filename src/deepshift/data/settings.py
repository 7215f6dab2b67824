"""The `data` section, which is the same for every command."""

from dataclasses import dataclass
from typing import Any

from deepshift.settings import as_list
from deepshift.tables.names import match_column
from deepshift.tables.settings import FileSettings

Clock = str | int | float  # a number stays one, as it may not mean what its digits say


@dataclass
class DataSettings(FileSettings):
    """Which files to read, and how. What is left out is worked out from the file.

    Args:
        time: The date or timestamp column, `[date, time]` or `[year, month, day]`.
        value: The column to forecast, `a+b` for a sum, `[quantity, price]`, or `rows` to count.
        subtract: Columns to take off the value, such as tax, discounts or refunds.
        once_per: The order column, if the value is an order's total repeated on each of its lines.
        series: Columns that tell series apart, `file` for one store a file, or `none`.
        item: The column of menu items, to forecast the units of each; or `none`.
        wide: Columns that each hold the sales of one store, or of one shift.
        shifts: Start times such as `lunch=11:00,dinner=17:00`, a column, `hourly` or `none`.
        day_start: When the trading day starts. Earlier sales belong to the evening before.
        known: Columns known in advance. Trailing rows with empty sales give their future values.
        past: Columns known only afterwards.
        static: Columns that are constant for a series.
        categorical: Those of the known, past and static columns whose numbers are codes.
        country: The holiday calendar, such as US or US-LA.
        start: The first day to use, as YYYY-MM-DD.
        end: The last day to use, as YYYY-MM-DD.
        exclude: Rows to drop by column value, such as `Category=Gift cards`.
        events: A file of closed and open days, festivals and promotions, by date.
        covariates: A file of further columns, such as weather or bookings, by date.
        stores: A file of holiday regions, shifts, attributes and labour targets, by store.
        date_format: How dates are written, such as %d/%m/%Y, where the column does not settle it.
        timezone: The local time zone, such as Europe/Paris, for times written in UTC.
        kind: `lines` if rows of one date add up, `totals` if each date should occur once,
            `daily` for totals of single days that lie a week or more apart.
        overlap: Where files overlap and disagree, `add` them or keep the `latest`.
    """

    time: str | list[str] | None = None
    value: str | list[str] | None = None
    subtract: str | list[str] | None = None
    once_per: str | None = None
    series: str | list[str] | None = None
    wide: str | list[str] | None = None
    shifts: dict[str, Clock] | str | list[str] | None = None
    day_start: Clock = "04:00"
    known: str | list[str] | None = None
    past: str | list[str] | None = None
    static: str | list[str] | None = None
    categorical: str | list[str] | None = None
    country: str | None = None
    start: str | None = None
    end: str | None = None
    exclude: dict[str, Any] | str | list[str] | None = None
    events: str | None = None
    covariates: str | None = None
    stores: str | None = None
    date_format: str | None = None
    timezone: str | None = None
    kind: str | None = None
    overlap: str | None = None
    item: str | list[str] | None = None

    def is_coded(self, column: str) -> bool:
        """Whether the column's numbers stand for categories."""
        return match_column(column, [str(name) for name in as_list(self.categorical)]) is not None
