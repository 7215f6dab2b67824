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
    assert (
        "missed by 600 on average; without the adjustments it would have missed by 0."
        in later.verdicts[-1]
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"store,date,percent\nA,{FRIDAY},5\nC,{FRIDAY},5", "changes.csv, row 3 names a store"),
        (f"date,percent\n{FRIDAY},0.2", "Write 20 for 20%"),
        (f"date,percent\n{FRIDAY},-120", "more than all sales"),
        (f"date,amount\n{FRIDAY},plenty", "not a usable number"),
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
