import numpy as np
import pandas as pd
import pytest

from deepshift.data.load import load
from deepshift.data.settings import DataSettings
from deepshift.errors import UserError

DAY = """time,sales
    2024-01-05 09:59,1
    2024-01-05 10:00,2
    2024-01-05 17:59,4
    2024-01-05 18:00,8
    2024-01-06 03:59,16
    2024-01-06 04:00,32"""


def by_shift(reading):
    return dict(zip(reading.panel.keys["shift"], reading.panel.sales.tolist(), strict=True))


def test_a_day_runs_from_four_to_four_and_an_idle_shift_is_zero(read):
    assert by_shift(read(DAY)) == {
        "morning": [1, 32],
        "lunch": [2, 0],
        "afternoon": [4, 0],
        "dinner": [8, 0],
        "late": [16, 0],
    }


@pytest.mark.parametrize(
    "shifts",
    [
        "day=10:00,night=18:00",
        ["night=6pm", "day=10"],
        {"day": 600, "night": 1080},  # as PyYAML reads 10:00 and 18:00
        {"day": 1000, "night": 1800},
        "day 10:00; night 18:00",
    ],
)
def test_named_shifts_take_every_sale(read, shifts):
    assert list(by_shift(read(DAY, shifts=shifts)).items()) == [
        ("day", [7, 32]),
        ("night", [24, 0]),
    ]


def test_a_first_shift_before_four_starts_the_day(read):
    assert by_shift(read(DAY, shifts="bake=03:00,shop=10:00")) == {"bake": [1, 48], "shop": [14, 0]}


def test_hourly_shifts_and_none(read):
    reading = read(DAY, shifts="hourly")
    assert list(by_shift(reading)) == ["04:00", "09:00", "10:00", "17:00", "18:00", "03:00"]
    assert load(reading.settings).panel.digest() == reading.panel.digest()
    assert read(DAY, shifts="none").panel.sales.tolist() == [[31, 32]]


@pytest.mark.parametrize("shifts", ["a=11:00,b=11:00", "a=11:00-15:00", "a,b", "a=99:00", "Meal"])
def test_shifts_that_make_no_sense_are_refused(read, shifts):
    with pytest.raises(UserError, match=r"[Ss]hift|Meal"):
        read(DAY, shifts=shifts)


def test_a_rarely_traded_shift_joins_its_neighbour(read):
    days = pd.date_range("2024-01-01", periods=30)
    times = [*(days + pd.Timedelta(hours=12)), *(days + pd.Timedelta(hours=19)), "2024-01-02 23:30"]
    found = by_shift(read(pd.DataFrame({"time": times, "sales": 10})))
    assert (list(found), found["dinner"][:3]) == (["lunch", "dinner"], [10, 20, 10])


def test_the_tills_own_services_are_in_time_order_and_fill_their_blanks(read):
    text = """time,service,sales
        2024-01-05 19:00,Dinner,1
        2024-01-05 16:00,Lunch,2
        2024-01-05 20:30,,4
        2024-01-06 01:00,Dinner,8"""
    assert list(by_shift(read(text)).items()) == [("Lunch", [2]), ("Dinner", [13])]


def test_a_business_date_is_not_moved_back_after_midnight(read):
    text = "Business Date,Time,Sales\n2024-01-05,22:00,1\n2024-01-05,01:00,2"
    assert by_shift(read(text)) == {"dinner": [1], "late": [2]}


def test_utc_follows_the_local_clock_across_daylight_saving(read):
    text = "created_at,sales\n2024-03-09T22:30:00Z,1\n2024-03-10T22:30:00Z,2\n2024-03-11T02:00Z,4"
    assert by_shift(read(text, timezone="America/New_York")) == {
        "afternoon": [1, 0],
        "dinner": [0, 6],
    }
    with pytest.raises(UserError, match=r"--data\.timezone"):
        read(text)


def test_times_with_their_own_offsets_are_read_as_written(read):
    text = "created_at,sales\n2024-03-09 17:30 -0500,1\n2024-03-10 18:30 -0400,2"
    assert by_shift(read(text)) == {"afternoon": [1, 0], "dinner": [0, 2]}


@pytest.mark.parametrize("seed", range(5))
def test_shifts_match_a_plain_group_by_in_any_row_order(seed):
    rng = np.random.default_rng(seed)
    minutes = rng.integers(4 * 60, 20 * 1440 + 4 * 60, 1000)
    time = pd.Timestamp("2024-01-01") + pd.to_timedelta(minutes, "m")
    lines = pd.DataFrame(
        {"store": rng.choice(["a", "b"], 1000), "time": time, "sales": rng.integers(-2, 50, 1000)}
    )
    table = load(DataSettings(shifts="day=04:00,night=17:00"), lines).table()
    shift = np.where((time.hour >= 4) & (time.hour < 17), "day", "night")
    expected = lines.groupby(["store", shift, (time - pd.Timedelta(hours=4)).normalize()])[
        "sales"
    ].sum()
    assert table.set_index(["store", "shift", "date"])["sales"].to_dict() == expected.to_dict()
