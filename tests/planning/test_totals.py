import numpy as np
import pandas as pd
import pytest
from panels import panel_of, weekly_sales
from scipy.stats import poisson

from deepshift.planning.forecast.totals import ASSUMED, add_up, correlations
from deepshift.planning.rows import FIGURES

Z = 1.2816  # a normal's 90th percentile
MONDAY = pd.Timestamp("2025-01-06")


def normal_rows(series, weeks=1):
    """Each day of each series is forecast as normal, with mean 100 and standard deviation 10."""
    index = pd.MultiIndex.from_product([range(weeks), range(series), range(1, 8)])
    rows = index.to_frame(index=False, name=["week", "series", "lead"])
    rows["origin"] = MONDAY + pd.to_timedelta(7 * rows["week"], "D")
    rows["date"] = rows["origin"] + pd.to_timedelta(rows["lead"] - 1, "D")
    return rows.assign(forecast=100.0, mean=100.0, q10=100 - 10 * Z, q90=100 + 10 * Z)


@pytest.mark.parametrize("correlation", [0, 0.4, 1])
def test_a_weeks_range_is_that_of_a_sum_of_correlated_normals(correlation):
    totals = add_up(normal_rows(1), np.zeros(1, int), dict.fromkeys(ASSUMED, correlation))
    week = totals[totals["period"] == "week"].iloc[0]
    deviation = 10 * np.sqrt(7 + 7 * 6 * correlation)
    assert week[FIGURES].tolist() == pytest.approx(
        [700, 700, 700 - Z * deviation, 700 + Z * deviation]
    )


def test_the_total_of_one_forecast_is_that_forecast():
    rows = normal_rows(1).assign(forecast=90.0, q90=150.0)
    totals = add_up(rows, np.zeros(1, int), ASSUMED)
    np.testing.assert_allclose(totals.loc[totals["period"] == "day", FIGURES], rows[FIGURES])


def test_a_week_of_one_day_is_that_day_and_all_of_one_open_store_is_that_store():
    rows = normal_rows(4, weeks=2).query("date <= '2025-01-13'")
    rows.loc[rows["series"] >= 2, FIGURES] = 0.0
    totals = add_up(rows, np.array([0, 0, 2, 2]), ASSUMED)
    totals = totals[(totals["date"] == "2025-01-13") & (totals["mean"] > 0)]
    assert len(totals) == 4
    np.testing.assert_allclose(totals[FIGURES], totals[FIGURES].iloc[[0] * 4])


def test_each_kind_of_total_gets_the_correlation_of_its_own_errors():
    """Two stores of two shifts. 60% of the variance is shared within a store's day, and no more."""
    rng, rows, store = np.random.default_rng(0), normal_rows(4, 400), np.array([0, 0, 2, 2])
    day = (rows["date"] - MONDAY).dt.days
    shared = rng.normal(size=(4, 2800))[store[rows["series"]], day]
    rows["actual"] = 100 + 10 * (0.6**0.5 * shared + 0.4**0.5 * rng.normal(size=len(rows)))
    expected = {("store", "day"): 0.6, ("store", "week"): 0, ("all", "day"): 0, ("all", "week"): 0}
    found = correlations(rows, panel_of(weekly_sales(4)), store, 0)
    assert {kind: found[kind] for kind in expected} == pytest.approx(expected, abs=0.07)


@pytest.mark.parametrize("span", [(0.2, 0.6), (0.02, 0.08)])  # the latter's ranges are 0 to 0
def test_the_total_of_many_slow_sellers_is_near_that_of_their_poisson_sum(span):
    rates = np.random.default_rng(0).uniform(*span, 500)  # every median is 0
    panel = panel_of(np.random.default_rng(1).poisson(rates[:, None], (500, 56)))
    rows, store = normal_rows(500), np.zeros(500, int)
    rate = rates[rows["series"]]
    rows = rows.assign(mean=rate, forecast=0.0, q10=0.0, q90=poisson.ppf(0.9, rate))
    totals = add_up(rows, store, correlations(rows.head(0), panel, store, 0))
    days, week = (totals[totals["period"] == period] for period in ("day", "week"))
    expected = poisson.ppf([0.1, 0.5, 0.9], rates.sum())
    np.testing.assert_allclose(days[["q10", "forecast", "q90"]], [expected] * 7, 0.03, atol=1)
    assert days["forecast"].sum() == pytest.approx(week["forecast"].item(), rel=0.005)


def test_a_plan_of_four_weeks_or_more_has_totals_by_calendar_month():
    rows, store = normal_rows(1, weeks=9), np.zeros(1, int)
    months = add_up(rows, store, dict.fromkeys(ASSUMED, 0)).query("period == 'month'")
    assert list(months["date"].dt.strftime("%d %b")) == ["06 Jan", "01 Feb", "01 Mar"]
    assert list(months["end"].dt.strftime("%d %b")) == ["31 Jan", "28 Feb", "09 Mar"]
    assert months["q90"].iloc[1] == pytest.approx(2800 + Z * 10 * 28**0.5, abs=0.01)
    assert "month" not in set(add_up(rows.head(27), store, ASSUMED)["period"])
