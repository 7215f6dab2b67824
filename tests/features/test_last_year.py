import numpy as np
import pandas as pd
import pytest
from panels import panel_of, weekly_sales

from deepshift.features.last_year import same_day_last_year, unseen_holidays


@pytest.mark.parametrize(
    ("country", "date", "last_year"),
    [
        ("FR", "2022-09-14", "2021-09-15"),  # an ordinary Wednesday
        ("FR", "2022-05-26", "2021-05-13"),  # Ascension
        ("FR", "2022-05-27", "2021-05-14"),  # and its bridge day
        ("FR", "2022-05-12", "2021-05-06"),  # 52 weeks before was Ascension
        ("FR", "2022-07-14", "2021-07-14"),  # a fixed date
        ("FR", "2022-07-15", "2021-07-16"),  # whose neighbours keep their weekdays
        ("US", "2019-11-29", "2018-11-23"),  # the day after Thanksgiving
        (None, "2021-04-04", "2020-04-12"),  # Easter
    ],
)
def test_last_years_day_follows_the_holiday_and_else_the_weekday(country, date, last_year):
    assert same_day_last_year(pd.DatetimeIndex([date]), country)[0] == pd.Timestamp(last_year)


def test_a_holiday_is_unseen_by_a_store_that_opened_since():
    sales = weekly_sales(2, 546)
    sales[1, :400] = np.nan
    panel = panel_of(sales)
    days = np.array([panel.day("2024-07-03"), panel.day("2024-07-04")])
    assert unseen_holidays(panel, days).tolist() == [["", ""], ["", "Independence Day"]]
