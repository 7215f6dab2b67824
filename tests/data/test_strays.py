import re

import numpy as np
import pandas as pd
import pytest

from deepshift.errors import UserError

DAYS = pd.date_range("2025-04-01", "2025-06-15")
DAILY = pd.DataFrame({"date": DAYS, "sales": 100.0 + np.arange(len(DAYS)) % 7})
MINUTES = pd.to_timedelta(np.tile(660 + 13 * np.arange(40), len(DAYS)), "min")
LINES = pd.DataFrame({"date": DAYS.repeat(40) + MINUTES, "sales": 9.0})
CHAIN = pd.concat([DAILY.assign(store=name) for name in "ABC"], ignore_index=True)


def more(rows, *dates, **columns):
    return pd.concat(
        [rows, pd.DataFrame({"date": pd.to_datetime(dates), "sales": 450.0} | columns)]
    )


def last_day(reading):
    return f"{reading.panel.date(reading.panel.days - 1):%F}"


@pytest.mark.parametrize(
    "rows",
    [
        more(LINES, "2025-06-28 12:00"),
        more(LINES, "2025-06-18 12:00", "2025-06-19 12:00", "2025-08-02 19:00"),
        more(CHAIN, "2025-09-06", store="B"),
        more(CHAIN, "2025-06-28", "2025-06-29", "2025-10-06", store="B"),
    ],
)
def test_rows_well_past_regular_trading_are_listed_and_left_out(read, rows):
    reading = read(rows)
    assert last_day(reading) == "2025-06-15"
    assert set(reading.series["condition"]) == {"active"}
    assert any(f"row {len(rows) + 1} " in note for note in reading.notes)
    assert reading.reconciliation["amount"].sum() == rows["sales"].sum()


def test_a_lone_days_total_may_be_real_so_the_user_is_asked_and_both_answers_work(read):
    rows = more(DAILY, "2025-06-28")
    with pytest.raises(UserError, match="row 78: 2025-06-28 comes 13 days after") as refusal:
        read(rows)
    ends = re.findall(r"--data.end (\S+)", str(refusal.value))
    assert [last_day(read(rows, end=end)) for end in ends] == ["2025-06-15", "2025-06-28"]


def test_a_whole_day_with_day_and_month_swapped_is_refused(read):
    moved = LINES["date"].dt.normalize() == "2025-06-09"
    rows = LINES.assign(date=LINES["date"] + moved * pd.Timedelta(days=89))
    with pytest.raises(UserError, match="2025-09-06 may be 2025-06-09"):
        read(rows)


@pytest.mark.parametrize(
    "rows",
    [
        pd.concat([LINES, LINES.tail(40).assign(date=lambda t: t["date"] + pd.Timedelta(days=15))]),
        more(CHAIN, *["2025-06-30"] * 3, store=list("ABC")),
        more(DAILY, "2025-06-28", "2025-06-29", "2025-06-30"),
        more(DAILY, *pd.date_range("2025-06-16", "2025-06-30"), sales=[0] * 14 + [90]),
    ],
)
def test_trading_that_starts_again_after_a_break_is_kept(read, rows):
    assert last_day(read(rows)) == "2025-06-30"


def test_a_months_total_among_days_is_left_out_but_a_festival_is_not(read):
    rows = more(DAILY, "2025-02-01", "2025-03-01", sales=3000.0)
    rows.loc[rows["date"] == "2025-05-01", "sales"] = 3000
    reading = read(rows)
    assert reading.panel.start == DAYS[0]
    assert reading.reconciliation.iloc[1].tolist() == ["the total of a week or month", 2, 6000]


def test_each_stores_history_starts_at_its_first_sale(read):
    opens = CHAIN["store"].map({"A": DAYS[5], "B": DAYS[5], "C": DAYS[8]})
    panel = read(CHAIN.assign(sales=CHAIN["sales"] * (CHAIN["date"] >= opens))).panel
    assert panel.start == DAYS[5]
    assert np.isnan(panel.sales).sum(axis=1).tolist() == [0, 0, 3]
