"""The `data` section, which is the same for every command."""

from dataclasses import dataclass
from typing import Any

from deepshift.errors import UserError
from deepshift.settings import as_list
from deepshift.tables.names import match_column
from deepshift.tables.settings import FileSettings

Clock = str | int | float  # a number stays one, as it may not mean what its digits say
Names = str | list[str] | None
Rows = dict[str, Any] | Names  # by a column's value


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
        rates: Those of the subtracted columns that hold a percentage and not money.
        per_order: Those of them that repeat on an order's lines, where the value is the line's own.
        marks: Columns that say what became of a row, such as a void flag or a status.
        goods: Columns in which a line may be called a tip or a gift card.
        keep: Rows that are sales whatever they are called, such as `Status=Held`.
        refunds: Rows that count as negative whatever their sign, such as `Type=Credit`.
        sums: Rows that are the total of others, such as `Store=Whole chain`.
        ignore: Columns that have no part in the sales.
        layout: A YAML file of your own tills' layouts, or `none` to use no declared layout.
    """

    time: Names = None
    value: Names = None
    subtract: Names = None
    once_per: str | None = None
    series: Names = None
    wide: Names = None
    shifts: dict[str, Clock] | Names = None
    day_start: Clock | None = None
    known: Names = None
    past: Names = None
    static: Names = None
    categorical: Names = None
    country: str | None = None
    start: str | None = None
    end: str | None = None
    exclude: Rows = None
    events: str | None = None
    covariates: str | None = None
    stores: str | None = None
    date_format: str | None = None
    timezone: str | None = None
    kind: str | None = None
    overlap: str | None = None
    item: Names = None
    rates: Names = None
    per_order: Names = None
    marks: Names = None
    goods: Names = None
    keep: Rows = None
    refunds: Rows = None
    sums: Rows = None
    ignore: Names = None
    layout: str | None = None

    def is_coded(self, column: str) -> bool:
        """Whether the column's numbers stand for categories."""
        return match_column(column, [str(name) for name in as_list(self.categorical)]) is not None


def rows_by_value(setting: Rows, label: str) -> dict[str, list[Any]]:
    """Read `{Category: [Gift, Fee]}` or `Category=Gift,Fee`."""
    if isinstance(setting, dict):
        return {name: v if isinstance(v, list) else [v] for name, v in setting.items()}
    found: dict[str, list[Any]] = {}
    name = ""
    for item in as_list(None if setting == "none" else setting):
        if "=" in item:
            name, _, item = (part.strip() for part in item.partition("="))
        if not name:
            raise UserError(f'--data.{label} takes COLUMN=VALUE, not "{item}".')
        found.setdefault(name, []).append(item)
    return found


def with_rows(settings: DataSettings, setting: str, column: str, values: list[str]) -> dict:
    """One such setting, with these values of a column added to those that it has."""
    rows = rows_by_value(getattr(settings, setting), setting)
    name = match_column(column, list(rows)) or column
    return {setting: rows | {name: list(dict.fromkeys([*rows.get(name, []), *values]))}}
