import numpy as np
import pytest
import torch

from deepshift.runs.estimators import dump_estimator, load_estimator
from deepshift.training.regressor import MemberMLP

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(400, 2))
SMALL = {"members": 2, "hidden": 16, "steps": 200, "lr": 0.02}


def test_it_learns_a_curve_whatever_the_units_of_its_inputs():
    y = 1000 + 50 * np.abs(X[:, 0])
    inputs = X * [1e6, 1e-3] + 7
    assert MemberMLP(**SMALL).fit(inputs, y).score(inputs, y) > 0.98


@pytest.mark.parametrize(("loss", "expected"), [("mae", 0.0), ("mse", 2.5)])
def test_absolute_loss_gives_the_median_and_squared_loss_the_mean(loss, expected):
    y, constant = np.tile([0.0, 0, 0, 10], 25), np.ones((100, 1))
    fitted = MemberMLP(**SMALL, loss=loss).fit(constant, y)
    assert fitted.predict(constant[:1]) == pytest.approx([expected], abs=0.05)


def test_sample_weights_give_the_weighted_mean():
    y, constant = np.tile([0.0, 10], 50), np.ones((100, 1))
    fitted = MemberMLP(**SMALL).fit(constant, y, sample_weight=np.tile([1, 4], 50))
    assert fitted.predict(constant[:1]) == pytest.approx([8], abs=0.05)


def test_the_ensemble_is_the_mean_of_its_members_trained_alone():
    def predictions(**settings):
        return MemberMLP(hidden=8, steps=10, **settings).fit(X, X[:, 0]).predict(X)

    alone = [predictions(members=1, seed=seed) for seed in (3, 4)]
    assert predictions(members=2, seed=3) == pytest.approx(np.mean(alone, axis=0), abs=1e-4)


def test_a_fit_with_dropout_repeats_and_leaves_the_global_random_state_alone():
    before = torch.get_rng_state()
    first, second = (MemberMLP(dropout=0.3, steps=5).fit(X, X[:, 0]).predict(X) for _ in range(2))
    assert np.array_equal(first, second)
    assert torch.equal(before, torch.get_rng_state())


def test_a_missing_input_counts_as_its_mean_also_after_saving():
    fitted = MemberMLP(steps=5).fit(X, X[:, 0])
    trusted = frozenset({"deepshift.training.regressor.MemberMLP"})
    loaded = load_estimator(dump_estimator(fitted), trusted)
    assert loaded.predict([[np.nan, 1.0]]) == pytest.approx(fitted.predict([[X[:, 0].mean(), 1.0]]))
