"""Numbers and days as a manager reads them."""

import pandas as pd

from deepshift.data.reading import Reading
from deepshift.tables.timestamps import clock_text


def amount(value: float, sign: str = "") -> str:
    """Format as a whole number, or with one decimal below 10. A `sign` of "+" is always shown."""
    digits = int(abs(value) < 9.95 and round(value, 1) % 1 != 0)
    return format(value, f"{sign}z,.{digits}f").replace("-", "−")


def money(value: float, reading: Reading, sign: str = "") -> str:
    """Format as an `amount` with the export's currency sign, if it had one."""
    text = amount(value, sign)
    digits = text.lstrip("+−")
    return text.removesuffix(digits) + currency(reading) + digits


def currency(reading: Reading) -> str:
    """Return what goes before a sum of money: `£`, or letters such as `CHF` and a space."""
    return reading.currency + "\N{NO-BREAK SPACE}" * reading.currency[-1:].isalpha()


def hours_text(hours: float) -> str:
    return f"{round(hours, 1):,.10g}"


def span(low: float, high: float) -> str:
    return f"{amount(low)}–{amount(high)}"


def times_text(start: float, end: float) -> str:
    return f"{clock_text(start)}–{clock_text(end)}"


def days_text(first: pd.Timestamp, last: pd.Timestamp) -> str:
    return day_text(first) if first == last else f"{day_text(first)} to {day_text(last)}"


def day_text(date: pd.Timestamp) -> str:
    return f"{date:%a} {date.day} {date:%b}"
