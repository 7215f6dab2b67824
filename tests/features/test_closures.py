import numpy as np
import pandas as pd
import pytest
from panels import corrupted, panel_of, weekly_sales

from deepshift.features.closures import assumed_closed


def next_week(panel):
    return assumed_closed(panel, np.array([panel.days]), 7)[0, 0].tolist()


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


def test_closures_do_not_look_ahead():
    sales = weekly_sales(2, 120)
    sales[:, ::7] = np.nan
    panel, origins = panel_of(sales), np.array([30, 60])
    expected = assumed_closed(panel, origins, 28)
    np.testing.assert_array_equal(assumed_closed(corrupted(panel, 60), origins, 28), expected)


@pytest.mark.parametrize(("weeks", "closed"), [(3, False), (5, True), (12, True)])
def test_a_weekday_that_has_stopped_trading_is_assumed_closed(weeks, closed):
    sales = weekly_sales(1, 196)
    sales[:, [14, 63, *range(196 - 7 * weeks, 196, 7)]] = np.nan  # two odd Mondays do not matter
    assert next_week(panel_of(sales)) == [closed] + [False] * 6


def shut(*spans, last):
    dates = pd.date_range("2021-03-01", last)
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
        (  # from Monday to Sunday
            [("2021-08-09", "2021-08-22"), ("2022-08-08", "2022-08-21")],
            "2023-07-30",
            ("2023-08-07", "2023-08-20"),
        ),
        (  # the whole winter, from about the same day
            [("2021-11-01", "2022-03-31"), ("2022-10-29", "2023-04-02")],
            "2023-10-24",
            ("2023-11-01", "2023-11-21"),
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
    ],
)
def test_other_silences_are_not(spans, last):
    assert closed_dates(shut(*spans, last=last)).empty


def test_shutdowns_do_not_look_ahead():
    panel = shut(("2021-08-09", "2021-08-22"), ("2022-08-08", "2022-08-21"), last="2023-12-31")
    origins = np.array([panel.day("2022-08-15"), panel.day("2023-08-01")])
    closed = assumed_closed(panel, origins, 366)
    assert closed[0, 1].any()
    for index, origin in enumerate(origins):
        known = assumed_closed(panel.until(origin), origins[index : index + 1], 366)
        np.testing.assert_array_equal(known[:, 0], closed[:, index])
