"""Why a day has no sales: a regular closure, a holiday, or a hole in the export.

This looks at later days too, so it decides only between CLOSED and MISSING, which are both NaN.
"""

from functools import cache

import holidays
import numpy as np
import pandas as pd

from deepshift.data.days.panel import take_days
from deepshift.errors import UserError
from deepshift.settings import unknown

WEEKS = 4  # looked at on each side of a day
INACTIVE_AFTER = 28  # days without a sale


@cache
def check_country(country: str) -> str:
    """The calendar's name in capitals, such as US-LA."""
    code, _, region = country.strip().upper().replace("_", "-").partition("-")
    try:
        calendar = holidays.country_holidays(code) if code.isalpha() and len(code) <= 3 else None
    except NotImplementedError:
        calendar = None
    if calendar is None:
        raise UserError(
            f'There is no country "{country}". Give its ISO code, such as US, US-LA or FR.'
        )
    if region and region not in [*calendar.subdivisions, *calendar.subdivisions_aliases]:
        raise unknown(f"region of {code} called", region, calendar.subdivisions)
    return f"{calendar.country}-{region}" if region else calendar.country


def usually_closed(
    traded: np.ndarray, dates: pd.DatetimeIndex, countries: list[str | None]
) -> np.ndarray:
    """[store, day]: days without sales on the store's weekly day off, or on a public holiday.

    A silence of a week or more is a hole, and tells nothing about any weekday.
    """
    telling = _silence(traded) < 7
    off = telling & ~traded
    days = np.arange(len(dates))
    seen, shut = (np.zeros((2, *traded.shape), np.int8) for _ in range(2))  # [before or after, ...]
    for side, direction in enumerate((-7, 7)):
        for week in range(1, WEEKS + 1):
            seen[side] += take_days(telling, days + direction * week, False)
            shut[side] += take_days(off, days + direction * week, False)
    mostly = (shut.sum(axis=0, dtype=np.int8) >= 2) & (
        10 * shut.sum(axis=0, dtype=np.int8) >= 7 * seen.sum(axis=0, dtype=np.int8)
    )
    since_a_change = ((shut >= 3) & (shut == seen)).any(axis=0)
    calendars = {country: _is_holiday(country, dates) for country in set(countries)}
    return off & (mostly | since_a_change | np.array([calendars[c] for c in countries]))


def runs(marked: np.ndarray) -> pd.DataFrame:
    """`row, first, last` for each unbroken run of marked days."""
    steps = np.diff(marked.astype(np.int8), prepend=0, append=0)
    (row, first), (_, after) = np.nonzero(steps > 0), np.nonzero(steps < 0)
    return pd.DataFrame({"row": row, "first": first, "last": after - 1})


def _silence(traded: np.ndarray) -> np.ndarray:
    """The length of the run without sales that each day is in; long before the first sale."""
    count = traded.shape[1]
    days = np.arange(count, dtype=np.int16)
    before = np.maximum.accumulate(np.where(traded, days, np.int16(-100)), axis=1)
    after = np.minimum.accumulate(np.where(traded, days, np.int16(count))[:, ::-1], axis=1)[:, ::-1]
    return after - before - 1


def _is_holiday(country: str | None, dates: pd.DatetimeIndex) -> np.ndarray:
    if country is None:
        return np.zeros(len(dates), bool)
    code, _, region = country.partition("-")
    calendar = holidays.country_holidays(code, region or None, years=set(dates.year))
    return dates.isin(pd.DatetimeIndex(list(calendar)))
