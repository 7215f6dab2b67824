import re
import shutil

import pytest
from plans import cafe, on, plan

from deepshift.errors import UserError
from deepshift.tasks.forecast import forecast

FRIDAY, SUNDAY = "2025-04-04", "2025-04-06"


def adjusted(tmp_path, text, **settings):
    (tmp_path / "changes.csv").write_text(text)
    return plan(tmp_path, cafe("AB"), adjustments=tmp_path / "changes.csv", **settings)


def test_adjustments_apply_before_staffing_and_both_figures_are_scored_later(tmp_path):
    result = adjusted(
        tmp_path,
        "Store;Date;Shift;Percent;Amount;Reason\n"
        f"a;{FRIDAY};Dinner;+50%;;wedding\n"
        f";{SUNDAY};;;300;market\n"
        "A;2025-04-07;;10;;a Monday\n"
        "Gone;2024-01-01;;10;;long ago\n",
        staff={"target": 100},
    )
    assert on(result.forecast, FRIDAY, "forecast") == [600, 1800, 600, 1200]
    assert on(result.forecast, FRIDAY, "unadjusted") == [600, 1200, 600, 1200]
    assert on(result.forecast, FRIDAY, "reason") == ["", "wedding", "", ""]
    assert on(result.forecast, SUNDAY, "forecast") == pytest.approx([700, 1400] * 2, abs=1)
    assert on(result.staff, FRIDAY, "staff") == [2, 5, 2, 3]
    assert on(result.reasons, SUNDAY, "adjustment") == pytest.approx([600, 300, 300])
    assert any("2025-04-07 falls on a closed day" in note for note in result.notes)

    later = forecast(cafe("AB", last=FRIDAY), run=result.folder, out=tmp_path / "later")
    assert later.verdicts[-1] == (
        '"wedding", Fri 4 Apr: sold 1,200, against a forecast of 1,800. That missed by 600 on '
        "average; without the adjustment it would have missed by 0."
    )


def test_a_chain_of_thursday_runs_scores_every_day_and_each_adjustment(tmp_path):
    text = "date,end,shift,percent,amount,reason\n2025-04-12,,dinner,,600,party\n"
    first = adjusted(tmp_path, text + "2025-04-12,2025-04-13,,-50,,snow\n", start="monday")
    second = forecast(cafe("AB", last="2025-04-09"), run=first.folder, out=tmp_path / "second")
    shutil.rmtree(first.folder)
    sales = cafe("AB", last="2025-04-16")
    sales.loc[sales["time"] == "2025-04-12 18:05", "sales"] += 600
    third = forecast(sales, run=second.folder, out=tmp_path / "third")
    assert list(third.earlier["date"].dt.day.unique()) == [8, 9, 10, 11, 12, 13, 15, 16]
    party, snow = third.verdicts[-2:]  # Saturday's dinners sold 3,000, and were forecast at 1,800
    assert re.match(r'"party", Sat 12 Apr: sold 6,000.* by 1,200 .* by 1,800\.', party)
    assert re.match(r'"snow", Sat 12 Apr to Sun 13 Apr: .* by 675 .* by 0\.', snow)


@pytest.mark.parametrize(
    ("shift", "hours", "times", "people"),
    [("dinner", "", ("18:00", "22:00"), 3), ("", "19:00-01:00", ("19:00", "01:00"), 2)],
)
def test_a_party_opens_a_shift_that_is_usually_shut(tmp_path, shift, hours, times, people):
    sales = cafe().query("time.dt.hour < 17 or time.dt.hour < 19 and time.dt.weekday < 6")
    (tmp_path / "a.csv").write_text(f"date,shift,hours,amount\n{SUNDAY},{shift},{hours},600\n")
    result = plan(tmp_path, sales, adjustments=tmp_path / "a.csv", staff={"target": 50})
    assert on(result.forecast, SUNDAY, "forecast") == [600, 600]
    evening = result.rota[(result.rota["date"] == SUNDAY) & (result.rota["start"] >= "17:00")]
    assert list(zip(evening["start"], evening["end"], strict=True)) == [times] * people
    assert on(result.staff, SUNDAY, "staff") == [4, people]
    assert any("18:00–22:00" in note for note in result.notes) == (not hours)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"store,date,percent\nA,{FRIDAY},5\nC,{FRIDAY},5", 'row 3: "C" is no store'),
        (f"date,percent\n{FRIDAY},0.2", "Write 20 for 20%"),
        (f"date,percent\n{FRIDAY},-120", "more than all sales"),
        (f"date,amount\n{FRIDAY},plenty", "not a usable number"),
        (f"date,amount\n{FRIDAY},20%", 'column "amount".*is a percentage'),
        (f"date,percent\n{FRIDAY},£20", 'column "percent".*is money'),
        (f"date,through,amount\n{FRIDAY},soon,20", 'column "through"'),
        (f"date,meal,amount\n{FRIDAY},tea,20", 'column "meal"'),
        (f"date,hours,percent\n{FRIDAY},18:00-22:00,20", "needs an amount"),
        (f"date,hours,amount\n{FRIDAY},4,20", "needs two times"),
        (f"date,reason\n{FRIDAY},rain", '"percent" or "amount"'),
        (f"date,amount\n{FRIDAY},5\n,7", "is not a date"),
    ],
)
def test_a_doubtful_adjustment_stops_the_run(tmp_path, text, message):
    with pytest.raises(UserError, match=message):
        adjusted(tmp_path, text)


def test_an_adjustment_with_an_end_applies_on_each_of_its_days(tmp_path):
    result = adjusted(tmp_path, "date,end,amount\n2025-03-01,2025-04-04,180\n2025-04-06,,90\n")
    days = result.reasons[result.reasons["store"] == "A"]
    assert list(days["adjustment"]) == pytest.approx([180, 180, 0, 90, 0, 0, 0])
