import pandas as pd
import pytest

from deepshift.data.load import load
from deepshift.data.settings import DataSettings

SHIFTS = "lunch=10:00,afternoon=14:00,dinner=18:00"


def trading(opens=11, closes=22, when="time >= '2024-07-15'", every="10min"):
    """Sales from 11:00 to 22:00 up to Sunday 28 July, but at other hours on the days `when`."""
    lines = pd.DataFrame({"time": pd.date_range("2024-04-01", "2024-07-28 23:59", freq=every)})
    hour, new = lines["time"].dt.hour, lines.eval(when)
    usual, changed = hour.between(11, 21), hour.between(opens, closes - 1)
    return lines[changed.where(new, usual)].assign(sales=10.0)


def read(lines):
    return load(DataSettings(shifts=SHIFTS), lines)


def hours_on(reading, weekday):
    hours = reading.hours[reading.hours["weekday"] == weekday]
    return hours.loc[hours["traded"] > 0, ["start", "end"]].div(60).to_numpy().tolist()


def test_an_earlier_opening_holds_after_two_weeks():
    reading = read(trading(opens=7))
    assert hours_on(reading, 2) == [[7, 14], [14, 18], [18, 22]]
    assert set(reading.hours["since"]) == {pd.Timestamp("2024-07-15")}


def test_an_earlier_closing_drops_the_evening_and_is_no_cut_in_the_export():
    reading = read(trading(closes=17))
    assert hours_on(reading, 4) == [[11, 14], [14, 17]]
    assert reading.cut_short.empty
    assert set(reading.hours.query("series == 2")["hours"]) == {4}  # should it open again


def test_one_weekday_can_change_alone():
    reading = read(trading(closes=16, when="time >= '2024-07-10' and time.dt.weekday == 5"))
    assert hours_on(reading, 5) == [[11, 14], [14, 16]]
    assert hours_on(reading, 4)[-1] == [18, 22]


@pytest.mark.parametrize("when", ["time >= '2024-07-25'", "'2024-07-08' <= time < '2024-07-25'"])
def test_a_few_short_days_or_a_spell_that_is_over_change_nothing(when):
    assert hours_on(read(trading(closes=17, when=when)), 4)[-1] == [18, 22]


def test_quiet_shops_do_not_change_their_hours_by_chance():
    stores = [trading().sample(frac=0.2, random_state=n).assign(store=f"s{n}") for n in range(50)]
    hours = read(pd.concat(stores)).hours
    assert hours["since"].notna().mean() < 0.01


def test_an_hourly_row_is_shared_between_its_two_halves():
    steps = read(trading(every="h")).half_hours
    assert steps.head(3)[["minute", "amount"]].to_numpy().tolist() == [[660, 5], [690, 5], [720, 5]]
