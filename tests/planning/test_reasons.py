import numpy as np
import pytest
from plans import SHIFTS, cafe, on, plan

from deepshift.data.given import read
from deepshift.planning.reasons import PARTS, odd_days


def test_a_days_parts_add_up_and_name_the_event(tmp_path):
    """Last Friday's festival doubled sales, and `last-week` expects the same of the next one."""
    sales = cafe()
    sales.loc[sales["time"].dt.normalize() == "2025-03-28", "sales"] *= 2
    (tmp_path / "e.csv").write_text("date,event\n2025-03-28,festival\n2025-04-04,festival\n")
    why = plan(tmp_path, sales, {"events": str(tmp_path / "e.csv")}).reasons
    np.testing.assert_allclose(why[PARTS].sum(axis=1), why["forecast"])
    assert on(why, "2025-04-05", "level") == [2100]  # five days of 1,800 and one of 3,600
    assert on(why, "2025-04-05", "weekday") == [1500]
    assert on(why, "2025-04-04", "occasion") == ["festival"]
    assert on(why, "2025-04-04", "event") == pytest.approx([1800], rel=0.05)


def test_only_the_day_unlike_its_weekday_is_odd():
    sales = cafe()
    sales.loc[sales["time"].dt.normalize() == "2025-02-14", "sales"] *= 3
    odd = odd_days(read(sales, {"shifts": SHIFTS}).panel, np.zeros(2, int))
    assert odd[["sales", "usual", "occasion"]].to_numpy().tolist() == [
        [5400, 1800, "Valentine's Day"]
    ]


def test_an_event_that_never_happened_has_no_effect_and_a_note(tmp_path):
    sales = cafe()
    sales.loc[sales["time"].dt.normalize() == "2025-03-28", "sales"] *= 2
    (tmp_path / "e.csv").write_text("date,event\n2025-04-04,live music\n")
    result = plan(tmp_path, sales, {"events": str(tmp_path / "e.csv")})
    assert on(result.reasons, "2025-04-04", "event") == [0]
    assert on(result.reasons, "2025-04-04", "occasion") == ["live music"]
    assert any("no history of: live music" in note for note in result.notes)
