import numpy as np
import pandas as pd
import pytest
from panels import corrupted, panel_of, weekly_sales

from deepshift.features.calendar import calendar
from deepshift.features.closures import assumed_closed


@pytest.mark.parametrize(
    ("country", "date", "name", "public"),
    [
        ("US-LA", "2019-03-05", "Mardi Gras", True),
        ("US", "2019-03-05", "Mardi Gras", False),
        ("US", "2019-11-28", "Thanksgiving Day", True),
        ("US", "2019-02-03", "Super Bowl", False),
        ("US", "2019-03-21", "Purim", False),
        ("US", "2019-10-27", "Diwali", False),
        ("US", "2021-12-24", "Christmas Eve", True),
        ("US", "2019-05-12", "Mother's Day", False),
        ("GB", "2019-03-31", "Mother's Day", False),
        ("FR", "2022-05-29", "Mother's Day", False),
        ("DE", "2015-10-03", "German Unity Day", True),
        (None, "2020-02-14", "Valentine's Day", False),
        (None, "2020-07-04", "", False),
    ],
)
def test_days_have_their_names(country, date, name, public):
    day = calendar(pd.date_range(date, periods=1), country).iloc[0]
    assert (day["holiday"], day["public"]) == (name, public)


def test_seasons_agree_with_the_studys_columns(shared):
    theirs = pd.read_csv(shared / "data/new-orleans/RestaurantDataVets_All_2to5.csv")
    ours = calendar(pd.DatetimeIndex(pd.to_datetime(theirs["DMY"])), "US-LA")
    columns = {"carnival": "Carnival", "christmas": "ChristmasSeason", "lent": "LentFasting"}
    for season, column in (columns | {"ramadan": "Ramadan"}).items():
        differing = (ours[season].to_numpy() != theirs[column].to_numpy()).sum()
        assert differing == (season == "ramadan"), season  # theirs has 31 days in 2018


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
