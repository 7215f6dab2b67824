"""Which earlier day a day should be compared with, and which holidays have no such day."""

import numpy as np
import pandas as pd

from deepshift.data.days.closures import YEAR_DAYS
from deepshift.data.days.panel import Panel
from deepshift.features.calendar import calendar, regions

FARTHEST = 40  # days that a feast may move from one year to the next
BESIDE = 3  # days either side of a holiday that move with it


def same_day_last_year(dates: pd.DatetimeIndex, country: str | None) -> pd.DatetimeIndex:
    """For each date, last year's day that is most like it.

    A holiday gets the same holiday. The days beside a day off that keeps its weekday, such as
    Easter Monday, move with it. Any other day gets the nearest ordinary day of the same weekday.
    """
    margin = pd.Timedelta(days=FARTHEST + BESIDE)
    span = pd.date_range(dates.min() - pd.Timedelta(days=YEAR_DAYS) - margin, dates.max() + margin)
    table = calendar(span, country)
    names, public = table["holiday"].to_numpy(object), table["public"].to_numpy()

    def same_holiday(day: int) -> int | None:
        if not names[day]:
            return None
        around = day - YEAR_DAYS + np.arange(-FARTHEST, FARTHEST + 1)
        if not (found := around[names[around] == names[day]]).size:
            return None
        earlier = int((names[day - BESIDE : day] == names[day]).sum())  # of a feast of several days
        return int(found[min(earlier, len(found) - 1)])

    def match(day: int) -> int:
        if (same := same_holiday(day)) is not None:
            return same
        for offset in sorted(range(-BESIDE, BESIDE + 1), key=abs):
            same = same_holiday(day + offset) if public[day + offset] else None
            if same is not None and (day + offset - same) % 7 == 0 and not names[same - offset]:
                return same - offset
        weekdays = day - YEAR_DAYS + np.array([0, -7, 7, -14, 14])
        return int(weekdays[np.argmin(names[weekdays] != "")])

    return span[[match(day) for day in span.get_indexer(dates)]]


def unseen_holidays(panel: Panel, days: np.ndarray) -> np.ndarray:
    """[series, day]: the name of the day's holiday if the history holds none of it, else "".

    A holiday on which the series was known to be shut has been seen.
    """
    countries, region = regions(panel.countries)
    unseen = np.full((panel.series, len(days)), "", object)
    for index, country in enumerate(countries):
        ahead = max(int(days.max()) + 1 - panel.days, 0)
        names = calendar(panel.dates(ahead), country)["holiday"].to_numpy(object)
        for name in set(names[days]) - {""}:
            seen = panel.status[:, names[: panel.days] == name].any(axis=1)
            unseen[np.ix_((region == index) & ~seen, names[days] == name)] = name
    return unseen
