"""What every registered model must do."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from panels import corrupted, panel_of, rich_panel, weekly_sales

from deepshift.comparator.baselines import Baseline
from deepshift.data.days.panel import Status, take_days
from deepshift.errors import UserError
from deepshift.models.auto.model import Auto
from deepshift.models.registry import MODELS, NETWORKS, build
from deepshift.models.saved import load_model, save_model
from deepshift.runs.formats import FORMAT

HORIZON, ORIGIN = 3, 120
QUICK_NETWORK = {"hidden": 8, "members": 2, "context": 7, "epochs": 1, "epoch_steps": 2}
QUICK = {
    **dict.fromkeys((*NETWORKS, "wcnn", "tft-guided"), QUICK_NETWORK),
    **{name: {"epochs": 1, "epoch_steps": 2} for name in MODELS if name.startswith("pf-")},
    "pf-nhits": {"epochs": 1, "epoch_steps": 2, "network": {"hidden_size": 8}},
    "stacking": {"trees": 3, "strategy": "recursive"},
    "voting": {"strategy": "recursive"},
    "extra-trees": {"n_estimators": 5},
    "xgboost": {"n_estimators": 5},
    "lightgbm": {"n_estimators": 5},
}
CASES = {name: {"name": name} for name in MODELS if name != "chronos"} | {
    "by-class-path": {"name": "sklearn.linear_model.HuberRegressor"},
    "ridge-daily": {"name": "ridge", "target": "daily-diff", "strategy": "recursive"},
    "ridge-weekly": {"name": "ridge", "target": "weekly-diff", "relative": False},
    "gru-daily": {"name": "gru", "target": "daily-diff", "features": "study"},
    "mlp-weekly": {"name": "mlp", "target": "weekly-diff", "strategy": "recursive"},
    "pf-daily": {"name": "pf-decoder-mlp", "target": "daily-diff"},
    "ridge-anchor": {"name": "ridge", "target": "anchor"},
    "ridge-usual": {"name": "ridge", "target": "usual"},
    "tft-actual": {"name": "tft", "target": "actual"},
    "auto-pretrained": {"name": "auto", "learners": "mlp,chronos-2"},
    "ridge-selected": {"name": "ridge", "select": "auto"},
    "mlp-selected": {"name": "mlp", "select": "auto", "sweep_epochs": 1},
}


def make(case):
    try:
        return build(QUICK.get(CASES[case]["name"], {}) | CASES[case])
    except UserError as error:
        if "extra" in str(error):
            pytest.skip(str(error))
        raise


@cache
def fitted(case):
    return make(case).fit(rich_panel().until(ORIGIN), HORIZON)


def forecast_of(model, panel):
    forecast = model.predict(panel, np.array([ORIGIN - 5, ORIGIN]))
    return np.concatenate([forecast.quantiles, forecast.mean[..., None]], axis=-1)


def assert_sound(forecast, shape):
    assert forecast.quantiles.shape == (*shape, len(forecast.levels))
    assert np.isfinite(forecast.quantiles).all() and np.isfinite(forecast.mean).all()
    assert (forecast.quantiles >= 0).all() and (forecast.mean >= 0).all()
    assert (np.diff(forecast.quantiles) >= 0).all()


def assert_no_look_ahead(first, second):
    """`second` is fitted and asked with everything from the origin on corrupted."""
    spoiled = corrupted(rich_panel(), ORIGIN)
    second.fit(spoiled.until(ORIGIN), HORIZON)
    np.testing.assert_array_equal(forecast_of(first, rich_panel()), forecast_of(second, spoiled))


@pytest.mark.parametrize("case", CASES)
class TestEveryModel:
    def test_forecasts_across_gaps_and_for_a_store_with_no_past(self, case):
        forecast = fitted(case).predict(rich_panel(), np.array([1, 45, 52, 140]), (0.05, 0.5, 0.75))
        assert_sound(forecast, (3, 4, HORIZON))

    def test_forecasts_from_ten_days(self, case):
        if "selected" in case:
            pytest.skip("selecting features needs validation days")
        panel = panel_of(weekly_sales(1, 10))
        forecast = make(case).fit(panel, HORIZON).predict(panel, np.array([10]))
        assert_sound(forecast, (1, 1, HORIZON))
        assert forecast.median.max() < 5 * panel.sales.max()

    def test_same_seed_same_result_whatever_follows_the_origin(self, case):
        assert_no_look_ahead(fitted(case), make(case))

    def test_a_new_stores_forecast_is_its_own_whoever_else_is_in_the_request(self, case):
        model, sales = fitted(case), rich_panel()
        if isinstance(model, Auto) or case == "ridge-anchor":
            pytest.skip("the anchor learns from what all the stores have just sold")
        sales.status[0, : ORIGIN - 4] = Status.MISSING
        for values in (sales.sales, *(c.values for c in (sales.known | sales.past).values())):
            values[0, : ORIGIN - 4] = np.nan
        alone = model.predict(sales.select(slice(1)).since(ORIGIN - 4), np.array([4]))
        among = model.predict(sales, np.array([ORIGIN]))
        np.testing.assert_allclose(alone.quantiles[0], among.quantiles[0], rtol=1e-4)

    def test_forecasts_the_same_after_saving_and_loading(self, case, tmp_path):
        model = fitted(case)
        facts = {"format": FORMAT, "model": model.settings, "horizon": HORIZON, "data": {}}
        save_model(tmp_path / "m", model, facts | {"data_hash": "", "last_day": "2023-05-01"})
        loaded = load_model(tmp_path / "m").forecaster
        assert loaded.settings == model.settings
        np.testing.assert_array_equal(*(forecast_of(m, rich_panel()) for m in (model, loaded)))


def test_a_planted_leak_fails_the_look_ahead_check():
    class Leaky(Baseline):
        def predict(self, panel, origins):
            peek = take_days(panel.sales, np.arange(panel.days) + 1)
            return super().predict(replace(panel, sales=peek), origins)

    honest = Leaky("yesterday").fit(rich_panel().until(ORIGIN), HORIZON)
    with pytest.raises(AssertionError):
        assert_no_look_ahead(honest, Leaky("yesterday"))
