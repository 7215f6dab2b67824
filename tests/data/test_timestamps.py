import numpy as np
import pandas as pd
import pytest

from deepshift.errors import UserError
from deepshift.tables.timestamps import parse_dates, read_clock, read_stamps


def parse(cells, date_format=None):
    return parse_dates(pd.Series(cells, name="Date"), date_format).astype(str).tolist()


@pytest.mark.parametrize(
    "spelling",
    [
        "%Y-%m-%d %H:%M:%S",
        "%Y-%m-%dT%H:%M:%S.%f+01:00",
        "%Y/%m/%d %H:%M",
        "%m/%d/%Y %I:%M %p",
        "%m/%d/%y %I:%M:%S%p",
        "%d/%m/%Y, %H:%M",
        "%d.%m.%y %H.%M",
        "%d-%b-%Y %I:%M %p EST",
        "%A, %B %d, %Y at %I:%M %p",
        "%a %b %d %H:%M:%S %Y",
        "%H:%M %d/%m/%Y",
        "%d/%m/%Y %Hh%M",
        "%y-%m-%d %H:%M",
        "%Y%m%dT%H%M%S",
        "%Y年%m月%d日 %H:%M",
        "%a %b %d %Y %H:%M:%S GMT-0500 (Eastern Standard Time)",
    ],
)
def test_timestamps_read_back_as_strftime_wrote_them(spelling):
    seconds = np.random.default_rng(0).integers(90 * 86400, size=300)
    stamps = pd.Timestamp("2024-01-01") + pd.to_timedelta(seconds, "s")
    assert parse(stamps.strftime(spelling)) == list(stamps.strftime("%Y-%m-%dT%H:%M"))


@pytest.mark.parametrize(
    "cell",
    ["3 März 2024", "dim. 3 mars 2024", "3 de marzo de 2024", "March 3rd, 2024", 20240303, 45354],
)
def test_month_names_and_serial_numbers_are_dates(cell):
    assert parse([cell]) == ["2024-03-03T00:00"]


def test_one_row_settles_the_order_for_the_whole_column():
    assert parse(["03/04/2025", "13/04/2025"])[0] == "2025-04-03T00:00"
    assert parse(["03/04/2025", "03/14/2025"])[0] == "2025-03-04T00:00"


def test_an_order_that_no_row_settles_needs_the_format():
    with pytest.raises(UserError, match=r"(?s)3 April or 4 March.*'%d/%m/%Y' or '%m/%d/%Y'"):
        parse(["03/04/2025", "04/04/2025"])
    assert parse(["03/04/2025"], "%m/%d/%Y") == ["2025-03-04T00:00"]


def test_a_stored_format_does_not_bend_dates_in_another_spelling():
    assert parse(["2025-03-04"], "%d/%m/%Y") == ["2025-03-04T00:00"]


@pytest.mark.parametrize("cell", ["02/30/2025", "01/15/2025 25:00", "01/15/2025 10:75", "soon"])
def test_an_impossible_date_is_refused(cell):
    with pytest.raises(UserError, match="row 2"):
        parse(["01/13/2025", "01/14/2025", cell])


def test_offsets_from_utc_are_kept():
    cells = pd.Series(["2024-01-01T10:00Z", "2024-01-01 10:00:00 -0530", "2024-01-01 10:00"])
    np.testing.assert_array_equal(read_stamps(cells).offset, [0, -330, np.nan])


@pytest.mark.parametrize(
    "cell",
    [
        "14:00",
        "14:00:59",
        "2:00 PM",
        "2 p.m.",
        "14h",
        "14.00",
        "14",
        1400,
        140000,
        14 / 24,
        "14-15",
        "14:00 - 14:59",
    ],
)
def test_a_time_of_day_is_read_in_any_spelling(cell):
    assert read_clock(pd.Series([cell])) == 14 * 60


def test_twelve_am_is_midnight_and_twelve_pm_is_noon():
    assert read_clock(pd.Series(["12:05 AM", "12:05 PM"])).tolist() == [5, 725]
