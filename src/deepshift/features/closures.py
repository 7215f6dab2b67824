"""Days on which history makes it near certain that a series will not trade."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from deepshift.data.days.closures import silences
from deepshift.data.days.items import owners, traffic
from deepshift.data.days.panel import Panel, take_days
from deepshift.features import history
from deepshift.features.calendar import calendar, regions

RULES = ("weekdays", "dropped weekdays", "holidays", "shutdowns")
WEEKS = 52  # a weekday that traded within this many weeks may trade again
FEWEST_WEEKS = 3
RECENT_WEEKS = 13  # unless it has stayed shut this long, having never been on and off before
DROPPED_WEEKS = 5  # or this long, and over twice as long as at any time in the year before
SHUTDOWN_DAYS = 7  # at least
SHUTDOWN_SLACK = 10  # days by which its first and last day may differ between years


def assumed_closed(
    panel: Panel, origins: np.ndarray, horizon: int, rules: Collection[str] = RULES
) -> np.ndarray:
    """[series, origin, lead], each from days before its origin. What the user declared wins."""
    if panel.items:  # a day on which an item never sells is no closure
        return assumed_closed(traffic(panel), origins, horizon, rules)[owners(panel)]
    traded, days = _traded(panel), origins[:, None] + np.arange(horizon)
    weekly = np.zeros((panel.series, panel.days + 7), bool)
    for rule, find in (("weekdays", _closed_weekdays), ("dropped weekdays", _dropped_weekdays)):
        if rule in rules:
            weekly |= find(traded)
    closed = history.at(history.outlook(weekly, 7), origins, horizon)
    telling = np.where(weekly[:, :-7], np.nan, traded)  # shut anyway: no word on the holiday
    countries, region = regions(panel.countries)
    for index, country in enumerate(countries if "holidays" in rules else ()):
        rows = region == index
        table = calendar(panel.dates(horizon), country)
        closed[rows] |= _closed_holidays(
            telling[rows], table["holiday"].to_numpy(), table["public"].to_numpy(), days
        )
    if "shutdowns" in rules and days.max(initial=0) > 2 * 364:
        closed |= _shutdowns(panel, days)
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


def _dropped_weekdays(traded: np.ndarray) -> np.ndarray:
    """[series, day + 7]."""
    weeks = history.running_count(traded, 7).astype(np.float32)
    last_open = history.last(np.where(traded == 1, weeks[:, :-7], np.nan), 7)
    spell = weeks - last_open - 1  # weeks shut in a row
    ended = np.where(traded == 1, spell[:, :-7], np.nan)  # on each week that it traded
    long = np.flatnonzero((spell >= DROPPED_WEEKS).any(axis=1))
    longest = np.zeros((len(long), spell.shape[1]), np.float32)
    for back in range(7, min(7 * WEEKS, traded.shape[1]) + 1, 7):
        np.fmax(longest[:, back:], ended[long, : spell.shape[1] - back], out=longest[:, back:])
    dropped = np.zeros(spell.shape, bool)
    dropped[long] = (spell[long] >= DROPPED_WEEKS) & (spell[long] > 2 * longest)
    return dropped


def _shutdowns(panel: Panel, days: np.ndarray) -> np.ndarray:
    """Shut on this date in both of the last two years, for much the same weeks each time.

    Two lockdowns or two holes in an export may overlap, but they seldom begin and end together.
    """
    sold, origins = np.abs(panel.sales) > 0, days[:, :1]
    before, after = silences(sold)
    dates = panel.dates(days.shape[1])
    years = [dates - pd.DateOffset(years=back) for back in (1, 2)]
    by_date = [np.asarray((then - panel.start).days)[days] for then in years]

    def both_shut(recent: np.ndarray, older: np.ndarray) -> tuple[np.ndarray, ...]:
        """Whether the days lie in matching silences, and whether those keep their weekdays."""
        (start, end), (old_start, old_end) = (
            [take_days(edge, day, fill=-1) for edge in (before, after)] for day in (recent, older)
        )
        shut = (np.minimum(end - start, old_end - old_start) > SHUTDOWN_DAYS) & (old_start >= 0)
        shut &= end < origins  # it did reopen
        for edge, old_edge in ((start, old_start), (end, old_end)):
            shut &= np.abs(edge - old_edge - 365) <= SHUTDOWN_SLACK
        # Sales well into this year's usual weeks show that it is staying open.
        last_sale = take_days(before, origins - 1, fill=-1)
        shut &= last_sale <= np.maximum(start + 365, old_start + 730) + 3
        return shut, ((start - old_start) % 7 == 0) & ((end - old_end) % 7 == 0)

    (on_dates, weekly), (on_weeks, whole) = both_shut(*by_date), both_shut(days - 364, days - 728)
    return (on_dates & ~weekly) | (on_weeks & whole)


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
