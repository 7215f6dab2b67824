import numpy as np
import pandas as pd
import pytest

from deepshift.data.days.panel import Status
from deepshift.data.load import load
from deepshift.data.settings import DataSettings


def trading(first="2024-04-02", last="2024-07-28", every="10min"):
    """Sales from 11:00 to 22:00, closed on Mondays."""
    time = pd.date_range(first, f"{last} 23:59", freq=every)
    time = time[(time.hour >= 11) & (time.hour < 22) & (time.weekday > 0)]
    return pd.DataFrame({"time": time, "sales": 10.0})


def read_frame(lines, **settings):
    return load(DataSettings(**settings), lines)


def status_on(panel, date):
    return [Status(status).name for status in panel.status[:, panel.day(date)]]


def test_a_day_off_a_holiday_and_a_hole_are_told_apart():
    lines = trading()
    day = lines["time"].dt.strftime("%m-%d")
    reading = read_frame(
        lines[~(day.between("05-07", "05-19") | day.isin(["06-12", "07-04"]))], country="us"
    )
    expected = {
        "04-08": "CLOSED",
        "07-04": "CLOSED",
        "05-10": "MISSING",
        "06-12": "MISSING",
        "06-13": "OPEN",
    }
    for date, status in expected.items():
        assert status_on(reading.panel, f"2024-{date}") == [status] * 3
    assert reading.gaps["days"].tolist() == [15, 1]
    assert (np.isnan(reading.panel.sales) == (reading.panel.status != Status.OPEN)).all()


@pytest.mark.parametrize("seed", range(3))
def test_later_days_change_no_earlier_sales(seed):
    rng = np.random.default_rng(seed)
    lines = trading()
    blocks = (lines["time"] - lines["time"].min()) // pd.Timedelta(hours=8)
    lines = lines[(rng.random(blocks.max() + 1) < 0.6)[blocks]]
    whole = read_frame(lines, shifts="a=11:00,b=17:00").panel
    early = read_frame(lines, shifts="a=11:00,b=17:00", end="2024-06-01").panel
    np.testing.assert_array_equal(whole.sales[:, : early.days], early.sales)


@pytest.mark.parametrize("every", ["10min", "h"])
def test_shifts_that_the_export_cuts_short_are_missing(every):
    lines = trading(every=every)
    reading = read_frame(lines[lines["time"].between("2024-04-02 16:00", "2024-07-28 15:00")])
    assert status_on(reading.panel, "2024-04-02") == ["MISSING", "MISSING", "OPEN"]
    assert status_on(reading.panel, "2024-07-28") == ["OPEN", "MISSING", "MISSING"]
    assert reading.reconciliation["amount"].iloc[0] == np.nansum(reading.panel.sales)
    assert any("stops at 15:00 on 2024-07-28" in note for note in reading.notes)


def test_a_weekday_that_always_ends_early_is_not_cut_short():
    lines = trading()
    assert read_frame(
        lines[(lines["time"].dt.weekday < 6) | (lines["time"].dt.hour < 15)]
    ).cut_short.empty


@pytest.mark.parametrize("seed", range(10))
def test_a_quiet_shop_is_not_cut_short_by_chance(seed):
    assert read_frame(trading().sample(frac=0.06, random_state=seed)).cut_short.empty


def test_stores_that_stop_are_flagged_but_a_day_off_is_no_stop():
    ends = {"a": "2024-07-28", "b": "2024-07-20", "c": "2024-06-01"}
    stores = [trading(last=last).assign(store=store) for store, last in ends.items()]
    monday = trading().assign(store="d", time=lambda lines: lines["time"] + pd.Timedelta(days=1))
    reading = read_frame(pd.concat([*stores, monday]), shifts="none")
    assert reading.series["condition"].tolist() == ["active", "ends early", "inactive", "active"]
    assert reading.series["last_sale"].iloc[2] == pd.Timestamp("2024-06-01")


def test_hours_are_those_really_traded():
    hours = read_frame(trading()).hours.set_index(["weekday", "series"])
    assert hours.loc[4, ["start", "end"]].div(60).to_numpy().tolist() == [
        [11, 14],
        [14, 18],
        [18, 22],
    ]
    assert hours.loc[4, "traded"].tolist() == [1, 1, 1]
    assert hours.loc[0, "traded"].tolist() == [0, 0, 0]


def test_stray_sales_do_not_stretch_a_shift():
    lines = trading()
    days = lines["time"].dt.normalize().drop_duplicates()
    strays = pd.DataFrame({"time": days + pd.Timedelta("09:40:00"), "sales": 8.0})
    hours = read_frame(pd.concat([lines, strays]), shifts="lunch=09:00,dinner=17:00").hours
    assert set(hours.loc[hours["series"] == 0, "start"].dropna()) == {11 * 60}


def test_one_early_opening_in_four_does_not_move_the_hours():
    early = pd.DataFrame({"time": [pd.Timestamp("2024-07-10 10:40")], "sales": 50.0})
    hours = read_frame(pd.concat([trading("2024-07-02"), early])).hours
    assert hours["start"].min() == 11 * 60


@pytest.mark.parametrize(
    ("zeros", "condition"),
    [([(179, 200)], "inactive"), ([(196, 200)], "active"), ([(50, 70), (179, 200)], "active")],
)
def test_a_store_whose_till_reports_only_zeros_is_inactive_unless_it_has_before(zeros, condition):
    sales = np.full((2, 200), 500.0)
    for first, end in zeros:
        sales[1, first:end] = 0
    index = pd.MultiIndex.from_product([["A", "B"], pd.date_range("2024-01-01", periods=200)])
    table = index.to_frame(index=False, name=["store", "date"]).assign(sales=sales.ravel())
    assert read_frame(table).series["condition"].tolist() == ["active", condition]
