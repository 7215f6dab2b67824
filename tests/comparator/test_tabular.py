import numpy as np
import pytest
from panels import panel_of, weekly_sales

from deepshift.comparator.outside import sales_quantiles
from deepshift.errors import UserError
from deepshift.features.targets import make_target, recent_level
from deepshift.models.registry import build
from deepshift.models.wrappers import StepByStep


@pytest.mark.parametrize("target", ["actual", "daily-diff", "weekly-diff"])
def test_the_fast_recursion_matches_feeding_forecasts_back_one_by_one(target):
    panel, origins = panel_of(weekly_sales(2, 100)), np.array([90, 100])
    settings = {"name": "ridge", "target": target, "features": "calendar", "relative": False}
    fast = build(settings | {"strategy": "recursive"}).fit(panel, 9).predict(panel, origins)
    slow = StepByStep(build(settings)).fit(panel, 9).predict(panel, origins)
    np.testing.assert_allclose(fast.median, slow.median, rtol=1e-4)


def test_a_quadratic_model_refuses_a_large_panel():
    with pytest.raises(UserError, match="up to 10,000, not 20,000"):
        build({"name": "gaussian-process"}).fit(panel_of(weekly_sales(100, 200)), 7)


def test_a_class_path_must_name_a_regressor():
    with pytest.raises(UserError, match="no scikit-learn regressor"):
        build({"name": "sklearn.svm.SVC"}).fit(panel_of(weekly_sales()), 7)


def test_the_sweeps_error_is_that_of_a_fit_on_those_features():
    panel = panel_of(weekly_sales(1, 200))
    model = build({"name": "ridge", "select": "auto"}).fit(panel, 1)
    assert model.details()["validation_mae"] == pytest.approx(min(model.errors), rel=1e-3)
    assert len(model.errors) == len(model.scores) > len(model.selected)


def test_a_member_with_masked_features_ignores_them():
    panel = panel_of(weekly_sales(1, 60))
    settings = {"name": "mlp", "members": 1, "epochs": 1, "select": ["lag_7", "lag_1"]}
    settings["target"] = "actual"  # any other is measured from a forecast that sees yesterday
    swapped = panel_of(panel.sales[:, [*range(58), 59, 58]])  # the same level, another yesterday
    for top, same in ((1, True), (2, False)):
        model = build(settings | {"top": top}).fit(panel, 1)
        first, second = (model.predict(p, np.array([60])).median for p in (panel, swapped))
        assert np.allclose(first, second, rtol=1e-5) == same


def test_an_outside_models_daily_differences_add_up():
    sales = np.array([[10.0, 20.0]])
    target = make_target("daily-diff", sales, recent_level(sales, 1.0))
    changes = np.array([[[[-2, 1, 4], [-2, 2, 6]]]])
    quantiles = sales_quantiles(changes, "daily-diff", target, np.array([2]))
    assert quantiles[0, 0].tolist() == [[18, 21, 24], [18, 23, 28]]
