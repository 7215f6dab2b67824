"""A time in a setting is the one that the user meant, or else an error."""

import pandas as pd
import pytest
import yaml
from plans import cafe, plan

from deepshift.cli import main
from deepshift.data.days.clock import minutes_of
from deepshift.data.given import read
from deepshift.errors import UserError

MEALS = {"lunch": "11:00", "dinner": "17:00"}


@pytest.mark.parametrize(
    "shifts",
    [
        "{lunch: 1100, dinner: 1700}",
        "{lunch: 11:00, dinner: 17:00}",
        "{lunch: 660, dinner: 1020}",  # as release 0.1.0 printed the line above
        "{lunch: 11.00, dinner: 5pm}",
        "lunch=1100,dinner=1700",
    ],
)
def test_a_flag_a_config_and_python_agree_and_the_run_repeats(shifts, write, tmp_path):
    sales, config = write(cafe()), write(f"data.shifts: {shifts}", "week.yaml")
    stored = tmp_path / "out/config.yaml"
    for given in (["--data.shifts", shifts], ["--config", config], ["--config", str(stored)]):
        assert main(["prepare", sales, *given, "--out", str(stored.parent), "--overwrite"]) == 0
        assert yaml.safe_load(stored.read_text())["data"]["shifts"] == MEALS
    assert read(cafe(), {"shifts": yaml.safe_load(shifts)}).settings.shifts == MEALS


@pytest.mark.parametrize(
    ("time", "minutes"),
    [
        ("0015", 15),
        ("930", 570),
        (1730, 1050),
        (1730.0, 1050),
        ("11.5", 690),
        (11.45, 705),
        (6, 360),
    ],
)
def test_a_time_with_one_meaning_is_read(time, minutes):
    assert minutes_of(time, "it") == minutes


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"shifts": {"lunch": 600, "dinner": 1020}}, "could be 06:00, or 10:00"),
        ({"shifts": {"lunch": 1100, "dinner": "17:00"}}, "could be 11:00, or 18:20"),
        ({"shifts": "lunch=1130,dinner=530"}, "could be 05:30 or 17:30"),
        ({"shifts": {"lunch": 11.30, "dinner": 17}}, "could be 11:30 or 11:18"),
        ({"shifts": "lunch=11,dinner=5"}, "could be 05:00 or 17:00"),
        ({"shifts": {"lunch": 660, "dinner": 1700}}, "one time of day"),
        ({"shifts": yaml.safe_load("dinner: 17:00:00")}, "one time of day"),
        ({"day_start": "2500"}, "one time of day"),
        (yaml.safe_load("day_start: 5:00"), "could be 03:00, or 05:00"),
    ],
)
def test_a_time_with_two_meanings_or_none_is_refused(data, message):
    with pytest.raises(UserError, match=message):
        read(cafe(), data)


def test_a_day_start_that_pyyaml_made_minutes_keeps_its_time():
    assert read(cafe(), yaml.safe_load("day_start: 4:30")).settings.day_start == "04:30"


@pytest.mark.parametrize(("setup", "closing"), [("0900", 2300), ("9am", 1380)])
def test_staff_times_may_lack_the_colon(tmp_path, setup, closing):
    staff = {"target": 1000, "hours": "lunch=1100-1400,dinner=1800-2200"}
    rota = plan(tmp_path, staff=staff | {"setup": setup, "closing": closing}).rota
    assert (rota["start"].min(), rota["end"].max()) == ("09:00", "23:00")


def test_a_stores_file_has_the_same_times(tmp_path, write):
    stores = pd.DataFrame({"store": ["Harbour"], "shifts": "a=1100,b=1700", "closing": 2300})
    data = {"stores": write(stores, "stores.csv")}
    result = plan(tmp_path, data=data, staff={"target": 1000})
    assert result.forecast["forecast"][result.forecast["shift"] == "a"].iloc[0] == 600
    assert result.rota["end"].max() == "23:00"


def test_set_up_with_a_colon_is_a_time_of_day(tmp_path):
    assert plan(tmp_path, staff={"target": 1000, "setup": "9:00"}).rota["start"].min() == "09:00"
