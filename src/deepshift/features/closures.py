"""Days on which history makes it near certain that a series will not trade."""

import numpy as np

from deepshift.data.days.items import owners, traffic
from deepshift.data.days.panel import Panel, take_days
from deepshift.features import history
from deepshift.features.calendar import calendar, regions

WEEKS = 52  # a weekday that traded within this many weeks may trade again
FEWEST_WEEKS = 3
RECENT_WEEKS = 13  # unless it has stayed shut this long, having never been on and off before


def assumed_closed(panel: Panel, origins: np.ndarray, horizon: int) -> np.ndarray:
    """[series, origin, lead], each from days before its origin. What the user declared wins."""
    if panel.items:  # a day on which an item never sells is no closure
        return assumed_closed(traffic(panel), origins, horizon)[owners(panel)]
    traded = _traded(panel)
    weekly = _closed_weekdays(traded)
    closed = history.at(history.outlook(weekly, 7), origins, horizon)
    days = origins[:, None] + np.arange(horizon)
    telling = np.where(weekly[:, :-7], np.nan, traded)  # shut anyway: no word on the holiday
    countries, region = regions(panel.countries)
    for index, country in enumerate(countries):
        rows = region == index
        table = calendar(panel.dates(horizon), country)
        closed[rows] |= _closed_holidays(
            telling[rows], table["holiday"].to_numpy(), table["public"].to_numpy(), days
        )
    if panel.declared is not None:
        closed &= take_days(panel.declared, days, fill=0) == 0
    return closed


def _traded(panel: Panel) -> np.ndarray:
    """1 with sales, 0 without, and NaN where the six days before had none either: a hole."""
    sold = np.abs(panel.sales) > 0
    count = np.pad(sold.cumsum(axis=1, dtype=np.int32), ((0, 0), (7, 0)))
    return np.where(count[:, 7:] > count[:, :-7], sold, np.float32("nan"))


def _closed_weekdays(traded: np.ndarray) -> np.ndarray:
    """[series, day + 7]."""
    weeks = history.running_count(traded, 7)
    share = history.running_mean(traded, 7, WEEKS)
    never = (share == 0) & (weeks >= FEWEST_WEEKS)
    lately = history.running_mean(traded, 7, RECENT_WEEKS) == 0
    reopened = np.where(history.last(traded, 7)[:, :-7] == 0, traded, 0)
    steady = history.running_mean(reopened, 7, WEEKS) * np.minimum(weeks, WEEKS) < 1.5
    return never | (lately & steady & (weeks >= RECENT_WEEKS))


def _closed_holidays(
    traded: np.ndarray, names: np.ndarray, public: np.ndarray, days: np.ndarray
) -> np.ndarray:
    """Shut on this holiday's last three dates, or two; or one, if shut on most days off."""
    closed = np.zeros((len(traded), *days.shape), dtype=bool)
    for name in set(names[days].ravel()) - {""}:
        origin, lead = np.nonzero(names[days] == name)
        share, times = history.among(traded, names == name, days[origin, 0], 3)
        share_of_all, days_off = history.among(traded, public, days[origin, 0], 12)
        closed[:, origin, lead] = (share == 0) & (
            (times >= 2) | ((share_of_all <= 0.2) & (days_off >= 4))
        )
    return closed
