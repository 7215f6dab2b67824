from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from panels import corrupted, panel_of, weekly_sales

from deepshift.data.days.panel import Status
from deepshift.evaluation.closures.chance import DOUBTFUL, NEAR_CERTAIN, closure_chance
from deepshift.features.calendar import calendar


def assumed_closed(panel, origins, horizon):
    return closure_chance(panel, origins, horizon) >= NEAR_CERTAIN


def next_week(panel):
    return assumed_closed(panel, np.array([panel.days]), 7)[0, 0].tolist()


def judged(panel, date, series=0):
    """What is made of a coming day."""
    chance = closure_chance(panel, np.array([panel.days]), panel.day(date) + 1 - panel.days)
    return ["open", "doubtful", "shut"][
        np.digitize(chance[series, 0, -1], [DOUBTFUL, NEAR_CERTAIN])
    ]


def mondays(history):
    """A letter for each Monday: x was shut, o traded. The next Monday is the origin."""
    sales = weekly_sales(1, 7 * len(history) + 1)
    sales[0, 1::7][[letter == "x" for letter in history]] = np.nan
    panel = panel_of(sales, "2023-01-01", None)
    return judged(panel, panel.date(panel.days))


@pytest.mark.parametrize(
    ("history", "expected"),
    [
        ("x", "doubtful"),
        ("xx", "shut"),  # a new place that has never sold on a Monday
        ("x" * 59 + "o", "shut"),  # one private party
        ("x" * 59 + "oo", "open"),
        ("o" * 30 + "x", "open"),
        ("o" * 30 + "xxx", "doubtful"),
        ("o" * 30 + "xxxxx", "shut"),
        ("xxo" * 15 + "xxxx", "doubtful"),
    ],
)
def test_a_weekday_is_judged_by_its_habit(history, expected):
    assert mondays(history) == expected


@pytest.mark.parametrize("days", [21, 56, 400])
@pytest.mark.parametrize("rate", [0.3, 1.0])
def test_a_slow_seller_is_not_shut_for_selling_nothing(rate, days):
    panel = panel_of(np.random.default_rng(0).poisson(rate, (200, days)))
    assert assumed_closed(panel, np.array([days]), 7).mean() < 0.01


@pytest.mark.parametrize(("days", "expected"), [(1, "open"), (3, "doubtful"), (7, "shut")])
def test_a_shift_that_stops_while_its_store_trades_is_dropped(days, expected):
    panel = panel_of(weekly_sales(2, 150))
    panel.sales[1, -days:] = 0
    shifts = replace(panel, keys=pd.DataFrame({"shift": ["lunch", "dinner"]}))
    tomorrow = panel.date(panel.days)
    assert (judged(shifts, tomorrow, 0), judged(shifts, tomorrow, 1)) == ("open", expected)
    assert judged(panel, tomorrow, 1) == "open"  # another store, whose export may be late


@pytest.mark.parametrize("nothing", [np.nan, 0.0])
def test_a_weekday_that_never_trades_is_assumed_closed(nothing):
    sales = weekly_sales(1, 35)
    sales[:, ::7] = nothing
    assert next_week(panel_of(sales)) == [True] + [False] * 6


def test_an_on_and_off_weekday_is_not():
    sales = weekly_sales(1, 420)
    for first, last in [(5, 15), (25, 35), (45, 60)]:
        sales[:, 7 * first + 2 : 7 * last : 7] = np.nan
    assert not any(next_week(panel_of(sales)))


def test_a_hole_in_the_data_is_no_closure():
    sales = weekly_sales(1, 280)
    sales[:, 100:273] = np.nan
    assert not any(next_week(panel_of(sales)))


def test_a_holiday_shut_twice_is_assumed_closed():
    panel = panel_of(weekly_sales(1, 1085))
    panel.sales[0, [panel.day("2023-12-25"), panel.day("2024-12-25")]] = 0
    assert panel.date(panel.days + 3) == pd.Timestamp("2025-12-25")
    assert next_week(panel) == [False] * 3 + [True] + [False] * 3


@pytest.mark.parametrize(("often_shut", "expected"), [(False, "shut"), (True, "doubtful")])
def test_a_holiday_shut_once_counts_unless_that_may_have_been_chance(often_shut, expected):
    panel = panel_of(weekly_sales(1, 720))
    panel.sales[0, [panel.day("2023-12-25"), panel.day("2024-11-28")]] = np.nan
    if often_shut:
        panel.sales[0, 3::11] = np.nan
    assert judged(panel, "2024-12-25") == expected


@pytest.mark.parametrize(("opened", "expected"), [(False, "shut"), (True, "open")])
def test_a_day_off_is_not_shut_on_a_holiday_if_holidays_have_opened_it(opened, expected):
    panel = panel_of(weekly_sales(1, 605))
    public = calendar(panel.dates(), "US")["public"].to_numpy()
    panel.sales[0, (panel.dates().weekday == 0) & ~(public & opened)] = np.nan
    assert judged(panel, "2024-09-02") == expected  # Labor Day
    assert judged(panel, "2024-09-09") == "shut"


def test_a_hole_in_the_export_closes_no_holiday_and_is_forgotten_if_declared_open():
    panel = panel_of(weekly_sales(1, 905))
    panel.sales[0, [panel.day(day) for day in ("2023-11-23", "2023-12-25", "2024-12-25")]] = np.nan
    july = slice(panel.day("2024-07-01"), panel.day("2024-08-01"))
    panel.sales[0, july] = np.nan
    assert judged(panel, "2025-07-04") != "shut"
    declared = np.zeros(panel.sales.shape, np.int8)
    declared[0, july] = Status.OPEN
    assert closure_chance(replace(panel, declared=declared), np.array([905]), 28).max() < DOUBTFUL


@pytest.mark.parametrize("nothing", [0.0, np.nan])
@pytest.mark.parametrize("share", [0.1, 0.2, 0.45])
def test_a_series_that_sells_on_random_days_is_seldom_closed_or_doubted(share, nothing):
    sales = weekly_sales(100, 400)
    sales[np.random.default_rng(0).random(sales.shape) > share] = nothing
    chance = closure_chance(panel_of(sales), np.array([200, 400]), 7)
    assert (chance >= NEAR_CERTAIN).mean() < 0.01 and (chance >= DOUBTFUL).mean() < 0.1


def test_a_shift_that_pauses_every_august_is_not_dropped_in_september():
    panel = panel_of(weekly_sales(2, 966), country=None)  # up to 24 August 2025
    panel.sales[1, panel.dates().month == 8] = 0
    panel = replace(panel, keys=pd.DataFrame({"shift": ["dinner", "lunch"]}))
    assert [judged(panel, day, 1) for day in ("2025-08-28", "2025-09-02")] == ["shut", "doubtful"]


def test_closures_do_not_look_ahead():
    sales = weekly_sales(2, 120)
    sales[:, ::7] = np.nan
    panel, origins = panel_of(sales), np.array([30, 60])
    expected = closure_chance(panel, origins, 28)
    np.testing.assert_array_equal(closure_chance(corrupted(panel, 60), origins, 28), expected)


@pytest.mark.parametrize(("weeks", "closed"), [(3, False), (5, True), (12, True)])
def test_a_weekday_that_has_stopped_trading_is_assumed_closed(weeks, closed):
    sales = weekly_sales(1, 196)
    sales[:, [14, 63, *range(196 - 7 * weeks, 196, 7)]] = np.nan  # two odd Mondays do not matter
    assert next_week(panel_of(sales)) == [closed] + [False] * 6


def shut(*spans, last):
    dates = pd.date_range(pd.Timestamp(spans[0][0]) - pd.Timedelta(days=150), last)
    sales = weekly_sales(1, len(dates))
    for first, end in spans:
        sales[:, (dates >= first) & (dates <= end)] = np.nan
    return panel_of(sales, dates[0], None)


def closed_dates(panel, horizon=28):
    closed = assumed_closed(panel, np.array([panel.days]), horizon)[0, 0]
    return panel.dates(horizon)[panel.days :][closed]


@pytest.mark.parametrize(
    ("spans", "last", "expected"),
    [
        (  # the same dates
            [("2021-12-24", "2022-01-02"), ("2022-12-24", "2023-01-02")],
            "2023-12-17",
            ("2023-12-24", "2024-01-02"),
        ),
        (  # two weeks from the second Thursday
            [("2020-08-13", "2020-08-26"), ("2021-08-12", "2021-08-25")],
            "2022-07-31",
            ("2022-08-11", "2022-08-24"),
        ),
        (  # the whole winter, from about the same day: the first days are in doubt
            [("2021-11-01", "2022-03-31"), ("2022-10-29", "2023-04-02")],
            "2023-10-24",
            ("2023-11-04", "2023-11-21"),
        ),
        (  # a few days
            [("2021-12-27", "2021-12-30"), ("2022-12-27", "2022-12-30")],
            "2023-12-17",
            ("2023-12-27", "2023-12-30"),
        ),
        (  # one of the years had a leap day
            [("2022-11-01", "2023-03-31"), ("2023-11-01", "2024-03-31")],
            "2024-10-20",
            ("2024-11-01", "2024-11-17"),
        ),
    ],
)
def test_a_yearly_shutdown_is_assumed_to_come_again(spans, last, expected):
    assert list(closed_dates(shut(*spans, last=last))) == list(pd.date_range(*expected))


@pytest.mark.parametrize(
    ("spans", "last"),
    [
        ([("2022-08-08", "2022-08-21")], "2023-07-30"),  # once
        ([("2021-03-15", "2021-06-01"), ("2022-03-12", "2022-04-20")], "2023-03-10"),  # unalike
        ([("2021-11-01", "2022-03-31"), ("2022-11-01", "2023-03-31")], "2023-11-10"),  # still open
        ([("2020-03-17", "2020-06-02"), ("2021-03-20", "2021-05-19")], "2022-03-15"),  # lockdowns
        # From the fourth Thursday or the first Monday, which now come a week later
        ([("2022-11-24", "2022-11-26"), ("2023-11-23", "2023-11-25")], "2024-11-10"),
        ([("2021-08-02", "2021-08-15"), ("2022-08-01", "2022-08-14")], "2023-07-23"),
    ],
)
def test_other_silences_are_not(spans, last):
    assert closed_dates(shut(*spans, last=last)).empty


def test_days_off_beside_a_shutdown_do_not_make_its_dates_look_unsteady():
    summers = [(f"{year}-08-03", f"{year}-08-18") for year in (2020, 2021, 2022)]
    panel = shut(*summers, last="2023-07-28")
    panel.sales[:, panel.dates().weekday >= 5] = np.nan
    working = [day for day in closed_dates(panel) if day.weekday() < 5]
    assert working == list(pd.bdate_range("2023-08-03", "2023-08-18"))


@pytest.mark.parametrize(
    "firsts",
    [
        ["2022-02-12", "2023-02-18"],
        ["2020-02-22", "2021-02-06", "2022-02-12", "2023-02-11"],  # the last two years agree
    ],
)
def test_school_holidays_that_move_are_asked_about_and_not_assumed(firsts):
    spans = [(first, pd.Timestamp(first) + pd.Timedelta(days=15)) for first in firsts]
    panel = shut(*spans, last="2024-02-04")
    assert closed_dates(panel).empty
    assert judged(panel, "2024-02-21") == "doubtful"


def test_shutdowns_do_not_look_ahead():
    panel = shut(("2021-08-09", "2021-08-22"), ("2022-08-09", "2022-08-22"), last="2023-12-31")
    origins = np.array([panel.day("2022-08-15"), panel.day("2023-08-01")])
    closed = assumed_closed(panel, origins, 366)
    assert closed[0, 1].any()
    for index, origin in enumerate(origins):
        known = assumed_closed(panel.until(origin), origins[index : index + 1], 366)
        np.testing.assert_array_equal(known[:, 0], closed[:, index])
