"""A series' usual sales on each day ahead, from running means of its own past.

It is less accurate than the anchor, but needs no fit and no other series, and takes milliseconds.
In logs it is a level, plus the weekday, plus what followed a year ago, plus the holiday.
"""

import numpy as np

from deepshift.data.days.closures import YEAR_DAYS
from deepshift.data.days.panel import take_days
from deepshift.features import history

LEVEL_SPANS = (2, 7, 21, 56, 182)  # days; the mean of these means forgets the past gradually
WEEKDAY_SPANS = (8, 52)  # weeks
ODD = 2.0  # times the mean recent miss: the most that one day counts for
LAST_YEAR = {1: 0.25, 7: 0.75}  # days around the same date a year ago, and their weights
REPEATS, REPEAT_DOUBT = 0.35, 10  # the share of a rise that repeats, until days show otherwise
LARGEST_RISE = 0.7  # in logs; more is an opening or a closure, not a season
HOLIDAY_DOUBT = 0.75  # ordinary days that a holiday's earlier dates are averaged with


def usual_sales(sales: np.ndarray, holidays: np.ndarray, horizon: int) -> np.ndarray:
    """[series, origin, lead], NaN before the first sale. holidays: a name or "" for each day."""
    days = sales.shape[1]
    origins = np.arange(days + 1)
    ahead = origins[:, None] + np.arange(horizon)
    logs = np.log(sales, out=np.full(sales.shape, np.nan, np.float32), where=sales > 0)
    ordinary = _tamed(np.where(holidays[:days] == "", logs, np.nan))
    weekday, level = _weekday_and_level(ordinary, WEEKDAY_SPANS, LEVEL_SPANS)

    usual = level[..., None] + history.at(history.outlook(weekday, 7), origins, horizon)
    usual += _as_last_year(ordinary - weekday[:, :days], level, ahead)
    misses = logs - weekday[:, :days] - level[:, :days]
    usual += _holiday_effects(misses, holidays, horizon)[:, ahead]
    return np.exp(usual, out=usual) * history.at(trading(sales), origins, horizon)


def _weekday_and_level(
    logs: np.ndarray, weeks: tuple[int, ...], days: tuple[int, ...]
) -> tuple[np.ndarray, np.ndarray]:
    """Each averaged over several spans: [series, day + 7] and [series, day + 1]."""
    # Seven days of the calendar: seven of a store that shuts on Mondays would count one twice.
    seen = (~np.isnan(logs)).astype(np.float32)
    total, share = (history.running_mean(x, count=7)[:, 1:] for x in (np.nan_to_num(logs), seen))
    from_week = logs - total / np.where(seen, share, 1)
    weekday = np.nan_to_num(np.mean([history.running_mean(from_week, 7, n) for n in weeks], axis=0))
    even = logs - weekday[:, :-7]
    return weekday, np.mean([history.running_mean(even, count=n) for n in days], axis=0)


def _tamed(logs: np.ndarray) -> np.ndarray:
    """With odd days pulled toward what was expected of them."""
    weekday, level = _weekday_and_level(logs, (26,), (14,))
    miss = logs - weekday[:, :-7] - level[:, :-1]
    limit = ODD * history.running_mean(np.abs(miss), count=56)[:, :-1]
    return logs - np.nan_to_num(miss - miss.clip(-limit, limit))


def _as_last_year(even: np.ndarray, level: np.ndarray, ahead: np.ndarray) -> np.ndarray:
    """Last year's rise from each origin to the days `ahead`, as far as such rises have repeated."""
    origins, rise = ahead[:, :1], np.float32(0)
    for span, weight in LAST_YEAR.items():
        ends = ahead - YEAR_DAYS + span // 2 + 1
        means = history.running_mean(even, count=span)
        rise = rise + weight * take_days(means, np.where(ends <= origins, ends, -1))
    rise = np.nan_to_num(rise - take_days(level, origins - YEAR_DAYS)).clip(
        -LARGEST_RISE, LARGEST_RISE
    )
    miss = even - level[:, :-1]
    told = np.where(np.isnan(miss), np.nan, rise[:, :-1, 0])
    products, squares, noise = (history.running_mean(x) for x in (told * miss, told**2, miss**2))
    doubt = REPEAT_DOUBT * (noise + 1e-6) / history.running_count(miss).clip(min=1)
    share = history.first_of((products + doubt * REPEATS) / (squares + doubt), REPEATS)
    return share.clip(0, 1)[..., None] * rise


def _holiday_effects(misses: np.ndarray, holidays: np.ndarray, horizon: int) -> np.ndarray:
    """[series, day]: the mean miss on the holiday's dates that no origin of its own precedes."""
    dates = np.flatnonzero(holidays != "")
    same = (holidays[dates, None] == holidays[dates]) & (dates[:, None] <= dates - horizon)
    earlier, same = take_days(misses, dates), same.astype(np.float32)
    effects = np.zeros((len(misses), len(holidays)), np.float32)
    effects[:, dates] = np.nan_to_num(earlier) @ same / (~np.isnan(earlier) @ same + HOLIDAY_DOUBT)
    return effects


def trading(sales: np.ndarray) -> np.ndarray:
    """An outlook: 1 for a weekday that mostly has sales, down to 0 for one that seldom has."""
    sold = np.where(np.isnan(sales), np.float32("nan"), sales > 0)
    share = np.nan_to_num(history.running_mean(sold, 7, 8), nan=1.0)
    return history.outlook((2 * share - 0.5).clip(0, 1), 7)
