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
        2024-01-03,,a,Street fair"""
    reading = read(SALES, events=write(events, "events.csv"), shifts="none")
    panel = reading.panel
    assert panel.declared[:, :7].tolist() == [[0, 2, 0, 0, 2, 2, 0], [0, 2, 0, 0, 1, 2, 0]]
    assert panel.status[:, 1].tolist() == [Status.CLOSED] * 2
    assert reading.reconciliation.iloc[-1].tolist() == ["on a day declared closed", 1, 8]
    fair = panel.known["event_street_fair"].values
    assert (fair.sum(), fair[0, 2]) == (1, 1)
    panel.require_plan(365)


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
        ("events", "date,days,event\n2024-01-05,3,closed", 'column "days" is not understood'),
        ("events", "date,end,event\n2024-01-05,tbc,closed", '"tbc" is not a date'),
        ("events", "date,store,event\n2024-01-05,Z,closed", '"Z" is no store'),
        ("events", "date,shift,event\n2024-01-05,diner,closed", 'Did you mean "dinner"'),
        ("events", "date,event,status\n2024-01-05,party,maybe", '"maybe" is neither'),
        ("events", "date,event,note\n2024-01-05,party,closed to guests", "may close the store"),
        ("events", "date,event\n2024-01-05,\n2024-01-06,open", 'has nothing in "event"'),
        ("stores", "store,holidy\nA,US", 'column "holidy" is not understood'),
        ("stores", "store,shifts\nA,evenings", 'no shifts "evenings"'),
        ("covariates", "date,store,rain\n2024-01-01,A,1\n2024-01-01,Bee,1", '"Bee" is no store'),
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
    "kind",
    [
        "Closed for repairs",
        "Not open today",
        "Shop not trading",
        "Shop shut",
        "Refit (closed)",
        "Closed due to road closure",
    ],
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


@pytest.mark.parametrize(
    ("events", "closed"),
    [
        ("date,through,event\n2024-01-05,2024-01-07,closed", [4, 4, 4]),
        ("date,event,status\n2024-01-05,Party,closed\n2024-01-06,Fair,", [4, 0, 0]),
        ("date,reason,closed\n2024-01-05,Party,yes\n2024-01-06,Fair,no", [4, 0, 0]),
        ("date,meal,event\n2024-01-05,Lunch,closed\n2024-01-06,,closed", [2, 4, 0]),
        (",date,event,notes\n0,2024-01-05,closed,paint\n1,2024-01-07,closed,", [4, 0, 4]),
    ],
)
def test_events_close_the_days_and_shifts_that_they_mean(read, write, events, closed):
    declared = read(SALES, events=write(events, "events.csv")).panel.declared
    assert (declared[:, 4:7] == Status.CLOSED).sum(axis=0).tolist() == closed


def test_a_shift_cannot_be_closed_where_the_sales_have_none(read, write):
    events = write("date,meal,event\n2024-01-05,lunch,closed", "events.csv")
    with pytest.raises(UserError, match='column "meal" names a shift'):
        read(SALES, events=events, shifts="none")


def test_an_event_may_name_a_store_that_only_the_stores_file_lists(read, write):
    events = write("date,store,event\n2024-01-05,Z,closed", "events.csv")
    stores = write("store,seats\nA,1\nB,2\nZ,3", "stores.csv")
    reading = read(SALES, events=events, stores=stores, static="none")
    assert reading.panel.declared is None
    assert "Columns of stores.csv not used: seats." in reading.notes


@pytest.mark.parametrize("beside", [True, False])
def test_a_covariate_by_the_hour_stays_with_its_shift(read, write, beside):
    hours = pd.date_range("2024-01-01 11:00", periods=10, freq="h")
    times = hours.append([hours + pd.Timedelta(days=n) for n in (1, 2)])
    rows = pd.DataFrame({"time": times, "sales": [5.0] * 20 + [nan] * 10, "booked": range(30)})
    settings = {"shifts": "lunch=11:00,dinner=17:00", "known": "booked"}
    if beside:
        settings["covariates"] = write(rows[["time", "booked"]], "more.csv")
    panel = read(rows[["time", "sales"]] if beside else rows, **settings).panel
    assert panel.known["booked"].values.tolist() == [[2.5, 12.5, 22.5], [7.5, 17.5, 27.5]]
