import numpy as np
import pandas as pd
import pytest

from deepshift.data.days.panel import Status
from deepshift.data.load import load
from deepshift.errors import UserError

nan = np.nan
SALES = """Store,time,sales
    A,2024-01-01 12:00,1
    A,2024-01-03 19:00,2
    B,2024-01-01 12:00,4
    B,2024-01-02 16:00,8
    B,2024-01-03 12:00,16"""


def test_events_declare_days_and_become_known_inputs(read, write):
    events = """date,end,where,event
        2024-01-05,,B,open
        2024-01-05,2024-01-06,,Closed
        2024-01-02,,,closed
        2024-01-03,,a,Street fair
        2024-01-03,,Z,closed"""
    reading = read(SALES, events=write(events, "events.csv"), shifts="none")
    panel = reading.panel
    assert panel.declared[:, :7].tolist() == [[0, 2, 0, 0, 2, 2, 0], [0, 2, 0, 0, 1, 2, 0]]
    assert panel.status[:, 1].tolist() == [Status.CLOSED] * 2
    assert reading.reconciliation.iloc[-1].tolist() == ["on a day declared closed", 1, 8]
    fair = panel.known["event_street_fair"].values
    assert (fair.sum(), fair[0, 2]) == (1, 1)
    panel.require_plan(365)
    assert any("row 6" in note for note in reading.notes)


def test_a_day_declared_open_is_missing_rather_than_a_regular_closure(read, write):
    days = pd.bdate_range("2024-01-01", periods=30)
    events = write("date,type\n2024-01-13,open", "events.csv")
    panel = read(pd.DataFrame({"date": days, "sales": 1}), events=events).panel
    assert panel.status[0, [5, 12]].tolist() == [Status.CLOSED, Status.MISSING]


def test_covariates_reach_every_shift_and_a_lacking_plan_names_its_dates(read, write):
    days = pd.date_range("2024-01-01", periods=8)
    path = write(pd.DataFrame({"Day": days, "booked": range(8), "rain": 0.5}), "more.csv")
    panel = read(SALES, covariates=path, known="booked").panel
    assert panel.known["booked"].values.tolist() == [list(range(8))] * 4
    with pytest.raises(UserError, match=r'"booked" .* 2024-01-09, 2024-01-10'):
        panel.require_plan(7)


def test_covariates_that_have_no_role_count_as_past(read, write):
    path = write("date;store;rain\n2024-01-01;B;1,5\n2024-01-04;B;2", "more.csv")
    reading = read(SALES, covariates=path, shifts="none")
    np.testing.assert_array_equal(reading.panel.past["rain"].values, [[nan] * 3, [1.5, nan, nan]])
    assert load(reading.settings).panel.digest() == reading.panel.digest()


def test_the_stores_file_gives_regions_shifts_attributes_and_targets(read, write):
    stores = """store,country,shifts,format,sales per hour
        b,US-LA,"early=08:00,late=15:00",kiosk,$90
        Z,FR,,hall,$70"""
    reading = read(
        SALES, stores=write(stores, "stores.csv"), country="DE", static="format", shifts="all=04:00"
    )
    panel = reading.panel
    assert panel.keys.to_numpy().tolist() == [["A", "all"], ["B", "early"], ["B", "late"]]
    assert panel.countries == ("DE", "US-LA", "US-LA")
    np.testing.assert_array_equal(panel.static["format"].values, [nan, 0, 0])
    np.testing.assert_array_equal(reading.stores["sales per hour"], [nan, 90, 90])
    assert reading.series["start"].tolist() == [240, 240, 900]


def test_each_store_has_its_own_time_zone(read, write):
    sales = "store,time,sales\nA,2024-01-01T18:30Z,1\nB,2024-01-01T18:40Z,2"
    stores = write("store,timezone\nA,Europe/Paris\nB,America/Chicago", "stores.csv")
    assert read(sales, stores=stores).panel.keys["shift"].tolist() == ["dinner", "lunch"]


@pytest.mark.parametrize(
    ("setting", "text", "message"),
    [
        ("events", "date,event\nsoon,closed\n2024-01-01,open", r'side\.csv, column "date", row 2'),
        ("events", "date\n2024-01-01", 'needs one column "event"'),
        ("events", "date,event\n01/02/2024,closed", "day or the month first"),
        ("covariates", "date,rain\n2024-01-01,1\n2024-01-01,2", "row 3: .* conflicts"),
        ("covariates", "date,rain\n2020-01-01,1", "no row for any"),
        ("stores", "store,size\nA,1\nA,2", "row 3: .* listed twice"),
        ("stores", "store,size\nX,1", "none of its stores"),
        ("stores", "store,country\nA,Atlantis", r"side\.csv: There is no country"),
    ],
)
def test_a_mistake_in_a_side_file_is_named(read, write, setting, text, message):
    with pytest.raises(UserError, match=message):
        read(SALES, **{setting: write(text, "side.csv")})


def with_event(read, write, kind):
    sales = pd.DataFrame({"date": pd.date_range("2024-03-01", periods=9), "sales": 5.0})
    return read(sales, events=write(f"date,event\n2024-03-10,{kind}", "events.csv"))


@pytest.mark.parametrize(
    "kind", ["Closed for repairs", "Shop shut", "Refit (closed)", "Closed due to road closure"]
)
def test_an_event_that_says_closed_closes_the_day(read, write, kind):
    reading = with_event(read, write, kind)
    assert reading.panel.declared[0, 9] == Status.CLOSED
    assert any("is read as closed" in note for note in reading.notes)


@pytest.mark.parametrize("kind", ["Road closed", "School closure", "Closed early", "Closing party"])
def test_another_closure_leaves_the_store_open_and_says_so(read, write, kind):
    reading = with_event(read, write, kind)
    assert reading.panel.declared is None
    assert any("does not close the store" in note for note in reading.notes)


def test_a_doubtful_closure_is_refused(read, write):
    with pytest.raises(UserError, match="may or may not close"):
        with_event(read, write, "Kitchen closed")
