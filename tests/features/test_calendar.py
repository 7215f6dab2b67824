import pandas as pd
import pytest

from deepshift.data.days.closures import check_country
from deepshift.data.days.countries import national_only
from deepshift.features.calendar import calendar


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


@pytest.mark.parametrize(
    ("country", "flag", "span", "expected"),
    [
        ("FR", "bridge", ("2022-05-23", "2022-06-07"), ["05-27"]),
        ("FR", "long weekend", ("2022-05-23", "2022-06-03"), ["05-26", "05-27", "05-28", "05-29"]),
        ("FR", "long weekend", ("2023-10-28", "2023-11-05"), []),  # All Saints' on a Wednesday
        ("DE-BY", "school", ("2015-02-13", "2015-02-17"), ["02-16", "02-17"]),
        ("US", "school", ("2015-07-01", "2015-07-31"), []),
    ],
)
def test_days_have_their_flags(country, flag, span, expected):
    days = calendar(pd.date_range(*span), country)
    assert list(days.index[days[flag]].strftime("%m-%d")) == expected


@pytest.mark.parametrize(
    ("country", "date"),
    [("GB", "2022-08-29"), ("CA", "2022-10-10"), ("AU", "2022-06-13"), ("CH", "2022-04-18")],
)
def test_a_country_keeps_the_holidays_of_most_of_its_regions(country, date):
    day = pd.date_range(date, periods=1)
    assert calendar(day, country)["public"].item()
    assert not calendar(day, check_country(national_only(country)))["public"].item()


def test_a_region_keeps_its_own_holidays_alone_and_may_be_named_in_any_case():
    assert not calendar(pd.date_range("2022-08-29", periods=1), "GB-SCT")["public"].item()
    assert [check_country(name) for name in ("US-Texas", "us_tx", "be-flemish")] == [
        "US-TX",
        "US-TX",
        "BE-Flemish",
    ]
