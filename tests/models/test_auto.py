"""What the anchor and the stack promise, on sales whose truth is known."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from panels import WEEK, panel_of, weekly_sales
from scipy.linalg import solve

from deepshift.data.days.panel import Covariate, Status, take_days
from deepshift.evaluation.stacking import stack_weights
from deepshift.evaluation.tables import forecast_table
from deepshift.features.anchor.kernels import PRIOR, Covariance
from deepshift.features.anchor.smoother import Gains
from deepshift.features.calendar import calendar
from deepshift.models.registry import build

TRUTH = 100 * WEEK


def next_week(panel, name="anchor", levels=(0.1, 0.5, 0.9)):
    return build({"name": name}).fit(panel, 7).predict(panel, np.array([panel.days]), levels)


def test_gains_give_a_gaussian_process_forecast():
    covariance = Covariance(calendar(pd.date_range("2023-11-01", periods=70), "US")).matrix(PRIOR)
    values = np.random.default_rng(0).normal(size=60)
    gains = Gains.of(covariance.copy(), np.ones(67, dtype=bool), 3)
    surprises = solve(gains.matrix[:60, :60], values)
    weights = solve(covariance[:60, :60], covariance[:60, 60:63])
    np.testing.assert_allclose(gains.matrix[60:63, :60] @ surprises, values @ weights, atol=1e-5)
    left = covariance[60:63, 60:63] - covariance[60:63, :60] @ weights
    np.testing.assert_allclose(gains.variance[60], left.diagonal())


def test_it_recovers_the_weekday_profile_across_a_gap():
    sales = weekly_sales(1, 280)
    sales[:, 200:259] = np.nan
    np.testing.assert_allclose(next_week(panel_of(sales)).median[0, 0], TRUTH, rtol=0.06)


def test_one_odd_day_does_not_throw_it():
    sales = weekly_sales(1, 140)
    usual = next_week(panel_of(sales)).median
    sales[0, -1] *= 20
    np.testing.assert_allclose(next_week(panel_of(sales)).median, usual, rtol=0.05)


def test_it_follows_a_level_shift():
    sales = weekly_sales(1, 210)
    model = build({"name": "anchor"}).fit(panel_of(sales[:, :196]), 7)
    sales[:, 196:] *= 2
    median = model.predict(panel_of(sales), np.array([210])).median[0, 0]
    np.testing.assert_allclose(median, 2 * TRUTH, rtol=0.12)


def test_it_follows_a_rise_in_prices_within_two_weeks():
    shares = []
    for seed in range(8):
        sales = weekly_sales(1, 294, seed=seed)
        sales[:, -14:] *= 1.3
        shares.append(next_week(panel_of(sales)).median.sum() / (1.3 * TRUTH.sum()))
    assert min(shares) > 0.92 and np.mean(shares) == pytest.approx(1, abs=0.04)


def test_learners_and_networks_do_not_undo_a_new_level():
    sales = weekly_sales(1, 364)
    sales[:, -14:] *= 1.3
    model = build({"name": "auto"}).fit(panel_of(sales), 7)
    assert model.details()["weights"]["networks"] > 0.1
    week = model.predict(panel_of(sales), np.array([364])).median.sum()
    assert week > 0.99 * next_week(panel_of(sales)).median.sum()


def test_a_trial_of_the_till_before_the_opening_is_forgotten():
    sales = weekly_sales(1, 364)
    usual = next_week(panel_of(sales)).median
    sales[0, 0] = 0.1
    np.testing.assert_allclose(next_week(panel_of(sales)).median, usual, rtol=0.03)


def test_days_of_refunds_say_nothing_of_the_next():
    sales = weekly_sales(1, 140)
    sales[0, [-9, -2]] = -30
    saturday = next_week(panel_of(sales)).quantiles[0, 0, 5]
    np.testing.assert_allclose(saturday, TRUTH[5], rtol=0.2)


def test_a_holiday_that_will_take_nothing_is_assumed_closed_unless_declared_open():
    panel = panel_of(weekly_sales(1, 686), country="US-LA")
    for date in ("2023-01-02", "2023-04-09", "2023-11-23", "2023-12-25", "2024-03-31"):
        panel.sales[0, panel.day(date)] = 0
    model = build({"name": "anchor"}).fit(panel, 14)

    def thanksgiving(panel):
        table = forecast_table(panel, model.predict(panel, np.array([panel.days])))
        return table[table["date"] == "2024-11-28"].iloc[0]

    assert thanksgiving(panel)[["status", "mean"]].tolist() == ["assumed-closed", 0]
    declared = np.zeros((1, 700), np.int8)
    declared[0, panel.day("2024-11-28")] = Status.OPEN
    opened = thanksgiving(replace(panel, declared=declared))
    assert opened["status"] == "open" and opened["q10"] > TRUTH[3] / 2


def test_covariates_that_tell_nothing_change_nothing():
    random, panel = np.random.default_rng(3), panel_of(weekly_sales(1, 350))
    weather = random.gamma(1, size=(3, 1, 357)).astype(np.float32)
    sky = Covariate(random.integers(0, 3, (1, 357)).astype(np.float32), ("a", "b", "c"))
    known = {"rain": Covariate(weather[0]), "wind": Covariate(weather[1]), "sky": sky}
    idle = replace(panel, known=known, past={"snow": Covariate(weather[2, :, :350])})
    np.testing.assert_allclose(*(next_week(p, "auto").quantiles for p in (idle, panel)), rtol=1e-3)


def test_it_learns_a_yearly_peak():
    day = np.arange(3 * 364)
    season = 1 + np.exp(-(((day % 365.25 - 200) / 12) ** 2))
    panel, origin = panel_of(weekly_sales(1, len(day)) * season), 728 + 182
    forecast = (
        build({"name": "anchor"}).fit(panel.until(origin), 21).predict(panel, np.array([origin]))
    )
    truth = np.tile(TRUTH, 3) * season[origin : origin + 21]
    assert truth[-1] > 1.9 * TRUTH[-1]
    np.testing.assert_allclose(forecast.median[0, 0], truth, rtol=0.15)


def test_a_new_store_borrows_a_holidays_effect_from_the_others():
    panel = panel_of(weekly_sales(8, 546))
    panel.sales[:, panel.day("2023-07-04")] *= 1.8
    panel.sales[0, :400] = np.nan
    lifts = next_week(panel).median[0, 0] / TRUTH
    assert panel.date(panel.days + 3) == pd.Timestamp("2024-07-04")
    assert lifts[3] > 1.05 * lifts[[0, 1, 5, 6]].max()


def test_it_learns_a_promotions_lift():
    promo = (np.random.default_rng(1).random((1, 217)) < 0.3).astype(np.float32)
    sales = weekly_sales(1, 210) * (1 + 0.5 * promo[:, :210])
    median = next_week(panel_of(sales, known={"promo": Covariate(promo)})).median[0, 0]
    np.testing.assert_allclose(median, TRUTH * (1 + 0.5 * promo[0, 210:]), rtol=0.08)


def test_a_closed_weekday_is_zero_with_the_open_forecast_beside_it():
    sales = weekly_sales(1, 70)
    sales[:, ::7] = 0
    panel = panel_of(sales)
    table = forecast_table(panel, next_week(panel, "auto"))
    assert table["status"].tolist() == ["assumed-closed"] + ["open"] * 6
    assert table.loc[0, ["forecast", "mean", "q90"]].tolist() == [0, 0, 0]
    assert 50 < table.loc[0, "if_open"] < 150


@pytest.mark.parametrize(("rate", "median"), [(0.3, 0), (3.0, 3)])
def test_low_counts_get_the_poissons_median_and_mean(rate, median):
    panel = panel_of(np.random.default_rng(0).poisson(rate, (5, 300)))
    forecast = (
        build({"name": "auto", "effort": 0.5})
        .fit(panel.until(240), 7)
        .predict(panel, np.arange(240, 300))
    )
    assert forecast.median.mean() == pytest.approx(median, abs=0.4)
    assert forecast.mean.mean() == pytest.approx(rate, rel=0.2)


@pytest.mark.parametrize("sales", [0.0, 250.0])
def test_constant_sales_are_forecast_as_they_are(sales):
    panel = panel_of(np.full((1, 60), sales))
    np.testing.assert_allclose(next_week(panel, "auto").median, sales, rtol=1e-3)


@pytest.mark.parametrize(("days", "wider"), [(6, 1.5), (14, 1.25)])
def test_a_short_history_gives_a_sane_forecast_with_wider_intervals(days, wider):
    def width(forecast):
        return np.median(np.ptp(forecast.quantiles, axis=-1) / forecast.median)

    short, long = (next_week(panel_of(weekly_sales(1, n)), "auto") for n in (days, 280))
    np.testing.assert_allclose(short.median[0, 0], np.roll(TRUTH, -days), rtol=0.4)
    assert width(short) > wider * width(long)


def width_of(forecast):
    return np.log(forecast.quantiles[0, 0, :, -1] / forecast.quantiles[0, 0, :, 0])


def test_a_holiday_never_seen_has_a_wider_range_than_one_seen():
    panel = panel_of(weekly_sales(1, 546))
    for name, dates in calendar(panel.dates(), "US").groupby("holiday").groups.items():
        lift = np.random.default_rng(len(name)).lognormal(0, 0.3) if name else 1
        panel.sales[0, panel.dates().isin(dates)] *= lift
    seen = width_of(next_week(panel))
    panel.sales[0, panel.day("2023-07-04")] = np.nan
    unseen = width_of(next_week(panel))
    assert unseen[3] > 1.1 * seen[3] and unseen[3] > 1.5 * unseen[0]


def test_the_range_widens_after_a_long_gap_and_then_settles():
    sales = weekly_sales(1, 280)
    sales[:, 200:238] = np.nan
    panel = panel_of(sales)
    model = build({"name": "anchor"}).fit(panel.until(196), 7)
    before, after, later = (width_of(model.predict(panel, np.array([o]))) for o in (196, 238, 266))
    assert after.mean() > 2 * before.mean() and later.mean() < 1.4 * before.mean()


def test_intervals_cover_what_they_claim():
    panel, levels = panel_of(weekly_sales(10, 400, noise=0.2)), (0.05, 0.25, 0.5, 0.9)
    forecast = (
        build({"name": "anchor"})
        .fit(panel.until(300), 7)
        .predict(panel, np.arange(300, 393), levels)
    )
    below = take_days(panel.sales, forecast.days)[..., None] <= forecast.quantiles
    np.testing.assert_allclose(below.mean(axis=(0, 1, 2)), levels, atol=0.04)


def test_the_stack_trusts_learners_only_where_they_help():
    plain = panel_of(weekly_sales(1, 500))
    heat = np.random.default_rng(2).normal(size=(6, 507)).astype(np.float32)
    curved = panel_of(weekly_sales(6, 500) * (1 + 0.5 * np.abs(heat[:, :500])))
    curved = replace(curved, known={"heat": Covariate(heat)})  # which a linear effect cannot follow
    weights = [
        build({"name": "auto", "networks": "none"}).fit(p, 7).details()["weights"]["anchor"]
        for p in (plain, curved)
    ]
    assert weights[0] > 0.55 and weights[1] < 0.2


def test_stack_weights_recover_a_known_mixture_unless_shrunk():
    members = np.random.default_rng(0).normal(size=(500, 3))
    actual, prior = members @ [0.0, 0.3, 0.7], np.array([1.0, 0, 0])
    np.testing.assert_allclose(
        stack_weights(members, actual, prior=prior), [0, 0.3, 0.7], atol=0.01
    )
    np.testing.assert_allclose(
        stack_weights(members, actual, prior=prior, shrinkage=1e3), prior, atol=0.01
    )
