from functools import cache

import numpy as np
import pandas as pd
import pytest
import torch
from menus import RATES, menu_panel, menu_units
from panels import WEEK, corrupted, panel_of
from scipy.stats import nbinom

from deepshift.data.days.items import traffic
from deepshift.data.days.panel import Covariate
from deepshift.errors import UserError
from deepshift.evaluation.backtest import backtest
from deepshift.models.items.distribution import UnitCounts
from deepshift.models.items.features import faded, like_days
from deepshift.models.items.network import count_loss
from deepshift.models.registry import build

ORIGIN = 196  # a Monday


@cache
def chain():
    """Six stores. Each drops an item at a time of its own, and one launches an item late."""
    units = menu_units(6)
    for store in range(6):
        units[store, 2, 40 + 25 * store :] = 0
    units[0, 3, : ORIGIN + 2] = 0
    return menu_panel(units)


@cache
def fitted():
    return build({"name": "anchor"}).fit(chain().until(ORIGIN), 7)


def test_means_follow_the_true_rates_and_the_stores_week():
    forecast = fitted().predict(chain(), np.array([ORIGIN]))
    mean = forecast.mean.reshape(6, len(RATES), 7)[1:]
    for items in (slice(0, 2), slice(3, 5), slice(5, None)):
        assert mean[:, items].mean() == pytest.approx(np.mean(RATES[items]) * WEEK.mean(), rel=0.15)
    slow = mean[:, 5:].mean(axis=(0, 1))
    assert slow[5] / slow[0] == pytest.approx(WEEK[5] / WEEK[0], rel=0.25)
    assert mean[:, 2].max() < 0.02 * RATES[2]  # it has left the menu
    assert not forecast.mean[3].any() and not (forecast.quantiles % 1).any()


def test_an_item_is_scored_only_once_it_has_been_sold():
    rows = backtest(fitted(), chain(), np.array([ORIGIN, ORIGIN + 7]), 7, fitted=True).rows
    late = rows[(rows["store"] == "0") & (rows["dish"] == "3")]
    assert set(late["origin"]) == {chain().date(ORIGIN + 7)} and len(rows) == 2 * 60 * 7 - 7


def test_nothing_from_the_origin_on_is_used():
    panel = menu_panel(menu_units(days=420))
    model, origins = build({"name": "anchor", "effort": 0.1}), np.array([395, 400])
    model.fit(panel.until(400), 366)
    one, other = (model.predict(p, origins) for p in (panel, corrupted(panel, 400)))
    np.testing.assert_allclose(one.mean, other.mean, rtol=1e-5)


def test_a_seasonal_item_is_expected_back():
    units, day = menu_units(days=3 * 364, rates=(30, *[4] * 12)), np.arange(3 * 364)
    for item in range(12):  # each has five weeks of the year
        units[0, 1 + item, (day - 28 * item) % 364 >= 35] = 0
    panel, origin = menu_panel(units, country=None), 2 * 364 + 28 * 9
    model = build({"name": "anchor"}).fit(panel.until(origin), 7)
    week = model.predict(panel, np.array([origin])).mean[1:, 0].mean(axis=1)
    assert week[9] > 2 and week[:8].max() < 0.2


def test_a_promotion_lifts_its_item_alone():
    promo = np.random.default_rng(1).random((4, 217)) < 0.15
    promo[:, 210:], promo[1, 212] = False, True
    units = menu_units(rates=(50, 5, 5, 5))
    units[0, 1:] += 2 * menu_units(rates=(5, 5, 5), seed=1)[0] * promo[1:, :210]
    panel = menu_panel(units, known={"promo": Covariate(promo.astype(np.float32))})
    mean = build({"name": "anchor"}).fit(panel, 7).predict(panel, np.array([210])).mean[:, 0, 2]
    assert mean[1] > 2 * mean[2] and mean[2] == pytest.approx(5 * WEEK[2], rel=0.3)


@pytest.mark.parametrize(("days", "unit"), [(1, 1), (3, 1), (60, 0.01), (60, 500)])
def test_short_histories_weights_and_money_add_up_to_the_stores_forecast(days, unit):
    panel = menu_panel(unit * menu_units(days=days))
    model = build({"name": "anchor"}).fit(panel, 7)
    items, store = (model.predict(p, np.array([days])).mean for p in (panel, traffic(panel)))
    assert items.sum() == pytest.approx(store.sum(), rel=0.1)
    assert items[0].sum() / items.sum() == pytest.approx(RATES[0] / sum(RATES), abs=0.15)


def test_a_model_of_stores_refuses_items():
    model = build({"name": "anchor"}).fit(panel_of(np.ones(20)), 7)
    with pytest.raises(UserError, match="trained on stores"):
        model.predict(chain(), np.array([ORIGIN]))


def test_count_quantiles_and_likelihood_match_scipy():
    random, levels = np.random.default_rng(0), np.array([0.1, 0.5, 0.8, 0.999])
    chance, more, shape = random.random(300), *np.exp(random.uniform(-2, [[7], [3]], (2, 300)))
    further = nbinom(shape[:, None], (shape / (shape + more))[:, None])
    level = 1 - (1 - levels) / chance[:, None]
    expected = np.where(level > 0, 1 + further.ppf(level.clip(min=0)), 0)
    got, few = UnitCounts(chance, more, shape).quantiles(levels), more <= 100
    np.testing.assert_array_equal(got[few], expected[few])
    np.testing.assert_allclose(got[~few], expected[~few], rtol=0.05, atol=2)

    outputs = torch.tensor(np.log([chance / (1 - chance), more, shape]).T)
    for units, chances in ((0, 1 - chance), (2, chance * further.pmf(1)[:, 0])):
        loss = count_loss(outputs, torch.full((300,), units, dtype=torch.float64))
        np.testing.assert_allclose(loss, -np.log(chances), atol=1e-4)


def test_a_mixture_keeps_its_mean_and_variance():
    parts = UnitCounts(np.array([[0.5], [1]]), np.array([[2.0], [8]]), np.array([[1.0], [4]]))
    mixed = parts.mixed(np.array([0.5, 0.5]))
    assert mixed.mean == pytest.approx([0.25 * 3 + 0.5 * 9])
    variance = (6 + 2**2) / 3 + 2 * (24 + 8**2) / 3 - 6**2
    assert mixed.more + mixed.more**2 / mixed.shape == pytest.approx([variance])


def test_faded_sums_halve_with_each_half_life():
    np.testing.assert_allclose(faded(np.array([[8.0, 0, 4]]), 1), [[0, 8, 4, 6]])
    np.testing.assert_allclose(faded(np.array([[8.0, 2, 4]]), 2, step=2), [[0, 0, 8, 2, 8]])


def test_last_easter_counts_at_this_easter_and_not_a_year_after_it():
    dates = pd.date_range("2023-01-01", "2024-05-01")
    like = like_days(dates, "DE")
    assert np.flatnonzero(like == dates.get_loc("2023-04-08")).tolist() == [
        dates.get_loc("2024-03-30")
    ]
