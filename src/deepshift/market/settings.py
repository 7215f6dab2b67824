"""The `data` section of `deepshift demand`."""

from dataclasses import dataclass
from typing import Any, Literal

from deepshift.data.settings import Names, Rows
from deepshift.tables.settings import FileSettings

Weekday = Literal["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]


@dataclass
class MarketSettings(FileSettings):
    """Which order lines or weekly rows to read, and how. What is left out is guessed from the file.

    Args:
        time: The date or timestamp column.
        value: The column of units sold, or `rows` if each line is one unit.
        price: The column of the price of one unit.
        series: The columns that tell offers apart, such as product and seller.
        market: The columns within which offers compete, such as product or store, or `none`.
        known: Columns known in advance, such as promotions.
        past: Columns known only afterwards.
        static: Attributes of the seller or the product.
        categorical: Those of the known, past and static columns whose numbers are codes.
        ignore: Columns to leave out, even if they seem to be promotions.
        cost: The cost of one unit, as a column or as one number.
        margin: A column of the margin in percent of the price, from which to work out the cost.
        views: A file of page views, with a date, some of the offer's columns and perhaps a count.
        kind: `lines` if rows exist only where there were sales, `totals` if they list each offer.
        week_start: The first day of a week. By default that of weekly rows, else monday.
        live_weeks: How long an offer stays live after its last row: 13 for lines, 4 for totals.
        country: The holiday calendar, such as US or BR.
        start: The first day to use, as YYYY-MM-DD.
        end: The last day to use, as YYYY-MM-DD.
        date_format: How dates are written, such as %d/%m/%Y, where the column does not settle it.
        exclude: Rows to drop by column value, such as `Category=Gift cards`.
        overlap: Where files overlap and disagree, `add` them or keep the `latest`.
        marks: Columns that say what became of a row, such as a void flag or a status.
        goods: Columns in which a line may be called a tip or a gift card.
        keep: Rows that are sales whatever they are called, such as `Status=Held`.
        refunds: Rows that count as negative whatever their sign, such as `Type=Credit`.
    """

    time: str | None = None
    value: str | None = None
    price: str | None = None
    series: str | list[str] | None = None
    market: str | list[str] | None = None
    known: str | list[str] | None = None
    past: str | list[str] | None = None
    static: str | list[str] | None = None
    categorical: str | list[str] | None = None
    ignore: str | list[str] | None = None
    cost: float | str | None = None
    margin: str | None = None
    views: str | None = None
    kind: Literal["lines", "totals"] | None = None
    week_start: Weekday | None = None
    live_weeks: int | None = None
    country: str | None = None
    start: str | None = None
    end: str | None = None
    date_format: str | None = None
    exclude: dict[str, Any] | str | list[str] | None = None
    overlap: Literal["add", "latest"] | None = None
    marks: Names = None
    goods: Names = None
    keep: Rows = None
    refunds: Rows = None
