from dataclasses import replace

import numpy as np
import pytest
from panels import corrupted, panel_of, weekly_sales
from plans import cafe, on, plan

from deepshift.data.days.panel import Status
from deepshift.evaluation.finishing import STATUSES, finish
from deepshift.evaluation.forecaster import Forecast
from deepshift.evaluation.tables import coming_days
from deepshift.models.registry import build


def finished(panel, *origins, closures=True):
    """A forecast of 100 for every day."""
    origins = np.array(origins or [panel.days])
    mean = np.full((panel.series, len(origins), 7), 100.0)
    return finish(Forecast(origins, (0.5,), mean[..., None], mean), panel, closures)


def statuses(panel, series=0, **settings):
    return [STATUSES[code] for code in finished(panel, **settings).status[series, 0]]


def declaring(panel, status, days, series=slice(None)):
    declared = np.zeros((panel.series, panel.days + 7), np.int8)
    declared[series, days] = status
    return replace(panel, declared=declared)


def test_what_the_user_declares_beats_what_history_says():
    panel = panel_of(weekly_sales(1, 70))
    panel.sales[:, ::7] = np.nan
    assert statuses(panel)[:2] == ["assumed-closed", "open"]
    assert statuses(declaring(panel, Status.OPEN, 70))[:2] == ["open", "open"]
    assert statuses(declaring(panel, Status.CLOSED, 71), closures=False)[:2] == ["open", "closed"]
    result = finished(panel)
    assert result.forecast.mean[0, 0].tolist() == [0] + [100] * 6
    assert result.if_open[0, 0].tolist() == [100] * 7


@pytest.mark.parametrize(("silent", "expected"), [(27, "open"), (28, "inactive")])
def test_a_store_is_inactive_after_four_weeks_in_which_others_traded(silent, expected):
    panel = panel_of(weekly_sales(2, 140))
    panel.sales[0, -silent:] = np.nan
    assert set(statuses(panel)) == {expected}


def test_a_break_that_all_stores_took_makes_none_inactive():
    panel = panel_of(weekly_sales(2, 140), country=None)
    panel.sales[:, 80:139] = panel.sales[0, 139] = np.nan  # the first opens a day after the second
    assert not finished(panel, 120, 140).status.any()


def test_days_declared_closed_do_not_make_a_store_inactive_nor_revive_one():
    panel = panel_of(weekly_sales(2, 140))
    panel.sales[0, 90:] = np.nan
    assert set(statuses(declaring(panel, Status.CLOSED, slice(92, 138), 0))) == {"open"}
    assert set(statuses(declaring(panel, Status.CLOSED, 139))) == {"inactive"}


def test_a_stopped_store_reopens_on_a_day_declared_open_for_it_and_not_for_all():
    panel = panel_of(weekly_sales(2, 140))
    panel.sales[0, 90:] = np.nan
    assert statuses(declaring(panel, Status.OPEN, 143, 0)) == ["inactive"] * 3 + ["open"] * 4
    assert set(statuses(declaring(panel, Status.OPEN, 143))) == {"inactive"}


@pytest.mark.parametrize("nothing", [np.nan, 0.0])
def test_a_seasonal_store_may_be_back_when_it_was_last_year(nothing):
    panel = panel_of(weekly_sales(2, 846), country=None)  # up to 26 April 2025
    panel.sales[0, ~panel.dates().month.isin(range(5, 10))] = nothing
    assert statuses(panel) == ["inactive"] * 3 + ["open"] * 4  # 364 days after 1 May
    assert finished(panel).doubtful[0, 0].tolist() == [False] * 3 + [True] * 4
    assert coming_days(build({"name": "weekday-mean"}).fit(panel, 7), panel)["mean"][3:7].min() > 60


@pytest.mark.parametrize("seed", range(5))
def test_no_status_depends_on_sales_from_its_origin_on(seed):
    random, sales = np.random.default_rng(seed), weekly_sales(4, 900)
    sales[random.random(sales.shape) < 0.05] = 0
    sales[0, ::7] = sales[1, 760:] = sales[2, :790] = np.nan
    for year in range(3):
        sales[3, 365 * year + 65 : 365 * year + 85] = np.nan
    panel, origin = panel_of(sales), int(random.integers(785, 812))
    honest = finished(panel.until(origin))
    spoiled = finished(corrupted(panel, origin), origin, 899)
    np.testing.assert_array_equal(spoiled.status[:, :1], honest.status)
    np.testing.assert_array_equal(spoiled.doubtful[:, :1], honest.doubtful)


@pytest.mark.parametrize("nothing", [np.nan, 0.0])
@pytest.mark.parametrize("model", ["anchor", "last-week", "weekday-mean"])
def test_a_doubtful_day_is_forecast_in_full_however_closed_days_are_recorded(model, nothing):
    sales = weekly_sales(1, 210, noise=0.02)
    sales[:, -21::7] = nothing
    panel = panel_of(sales, country=None)
    monday = coming_days(build({"name": model}).fit(panel, 7), panel).iloc[0]
    assert monday[["status", "flag"]].tolist() == ["open", "may be closed"]
    assert monday[["forecast", "mean"]].tolist() == pytest.approx([70] * 2, rel=0.06)
    assert monday["q10"] > 45


def test_a_doubtful_shift_is_staffed_and_the_page_asks_about_it(tmp_path):
    shut = "store == 'Mill' and time > '2025-03-08' and time.dt.weekday == 4 and time.dt.hour > 17"
    sales = cafe(("Harbour", "Mill")).query(f"not ({shut})")
    result = plan(tmp_path, sales, staff={"target": 100}, model="anchor")
    assert on(result.forecast, "2025-04-04", "flag") == ["", "", "", "may be closed"]
    assert on(result.staff, "2025-04-04", "staff")[-1] >= 3
    page = (result.folder / "report.html").read_text()
    assert "Will you be open on Fri 4 Apr (Mill / dinner)?" in page and "may be closed" in page
    assert any('give the date, store, shift and "closed"' in note for note in result.notes)
    (tmp_path / "events.csv").write_text("date,store,shift,event\n2025-04-04,Mill,dinner,closed\n")
    told = plan(tmp_path / "told", sales, {"events": str(tmp_path / "events.csv")}).forecast
    assert on(told, "2025-04-04", "status") == ["open", "open", "open", "closed"]
    assert set(told["flag"]) == {""}


def test_a_new_place_is_told_which_days_are_taken_as_closed(tmp_path):
    result = plan(tmp_path, cafe(first="2025-03-18"), staff={"target": 100})
    assert not on(result.rota, "2025-04-07", "hours")
    assert any("you are closed on Mon 7 Apr" in note for note in result.notes)
