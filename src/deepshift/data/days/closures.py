"""Why a day has no sales: a regular closure, a holiday, or a hole in the export.

This looks at later days too, so it decides only between CLOSED and MISSING, which are both NaN.
"""

from functools import cache

import holidays
import numpy as np
import pandas as pd

from deepshift.data.apply.strays import WEEK
from deepshift.data.days.countries import holidays_of
from deepshift.data.days.panel import take_days
from deepshift.errors import UserError
from deepshift.settings import unknown

NEARBY_WEEKS = 4  # looked at on each side of a day
FEWEST_OFF, USUALLY_OFF = 2, 0.7  # of a weekday's nearby days, for a day off: number and share
NEW_DAY_OFF = 3  # weeks running, on one side of a day, that show a day off to be new or given up
LONGEST_CODE = 3  # letters in a country's
YEAR_DAYS = 364  # a year of whole weeks
INACTIVE_AFTER = 28  # days without a sale


@cache
def check_country(country: str) -> str:
    """The calendar's name as the `holidays` package spells it, such as US-LA."""
    code, dash, region = country.strip().upper().replace("_", "-").partition("-")
    try:
        calendar = (
            holidays.country_holidays(code)
            if code.isalpha() and len(code) <= LONGEST_CODE
            else None
        )
    except NotImplementedError:
        calendar = None
    if calendar is None:
        raise UserError(
            f'There is no country "{country}". Give its ISO code, such as US, US-LA or FR.'
        )
    if not region:
        return calendar.country + dash  # see `national_only`
    codes = {code: code for code in calendar.subdivisions} | calendar.subdivisions_aliases
    found = {name.upper(): code for name, code in codes.items()}
    if region not in found:
        raise unknown(f"region of {code} called", region, calendar.subdivisions)
    return f"{calendar.country}-{found[region]}"


def usually_closed(
    traded: np.ndarray, dates: pd.DatetimeIndex, countries: list[str | None]
) -> np.ndarray:
    """[store, day]: days without sales on the store's weekly day off, or on a public holiday.

    A silence of a week or more is a hole, and tells nothing about any weekday.
    """
    before, after = silences(traded)
    telling = after - before <= WEEK
    off = telling & ~traded
    days = np.arange(len(dates))
    seen, shut = (np.zeros((2, *traded.shape), np.int8) for _ in range(2))  # [before or after, ...]
    for side, direction in enumerate((-WEEK, WEEK)):
        for week in range(1, NEARBY_WEEKS + 1):
            seen[side] += take_days(telling, days + direction * week, False)
            shut[side] += take_days(off, days + direction * week, False)
    mostly = shut[0] + shut[1] >= np.maximum(
        FEWEST_OFF, np.float32(USUALLY_OFF) * (seen[0] + seen[1])
    )
    since_a_change = ((shut >= NEW_DAY_OFF) & (shut == seen)).any(axis=0)
    calendars = {country: _is_holiday(country, dates) for country in set(countries)}
    return off & (mostly | since_a_change | np.array([calendars[c] for c in countries]))


def runs(marked: np.ndarray) -> pd.DataFrame:
    """`row, first, last` for each unbroken run of marked days."""
    steps = np.diff(marked.astype(np.int8), prepend=0, append=0)
    (row, first), (_, after) = np.nonzero(steps > 0), np.nonzero(steps < 0)
    return pd.DataFrame({"row": row, "first": first, "last": after - 1})


def silences(traded: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each day, the nearest days with sales up to it and from it on.

    Where there are none, they are -100 and the day after the last.
    """
    count = traded.shape[1]
    days = np.arange(count, dtype=np.int16)
    before = np.maximum.accumulate(np.where(traded, days, np.int16(-100)), axis=1)
    after = np.minimum.accumulate(np.where(traded, days, np.int16(count))[:, ::-1], axis=1)[:, ::-1]
    return before, after


def _is_holiday(country: str | None, dates: pd.DatetimeIndex) -> np.ndarray:
    days = [day for year in set(dates.year) for day in holidays_of(country, year)]
    return dates.isin(pd.DatetimeIndex(days))
