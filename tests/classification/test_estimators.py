import numpy as np
import pytest
from sklearn.datasets import load_wine
from sklearn.naive_bayes import CategoricalNB
from sklearn.utils.estimator_checks import parametrize_with_checks

from deepshift import WCNNClassifier, WCNNRegressor
from deepshift.classification.estimators import fit_together
from deepshift.classification.rivals import NaiveBayes, pearson_kernel

QUICK = {"iterations": 10, "candidates": (1, 2), "inner_folds": 2}


@parametrize_with_checks([WCNNClassifier(**QUICK), WCNNRegressor(**QUICK)])
def test_passes_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("hidden", [0, 2.5, "10", [4, 0]]),
        ("bound", [0, -1, float("nan"), "none"]),
        ("candidates", [(), 2, "2,5", (1, 0)]),
        ("inner_folds", [1, 2.5]),
        ("iterations", [0, None]),
        ("optimiser", ["adam"]),
        ("device", [0, "tpu"]),
    ],
)
def test_a_bad_setting_is_named_by_fit(name, values):
    for value in values:
        with pytest.raises((TypeError, ValueError), match=name):
            WCNNClassifier(**QUICK | {name: value}).fit(np.eye(4), [0, 1, 0, 1])


def test_classifies_unscaled_wines_with_weights_inside_the_bound():
    X, y = load_wine(return_X_y=True)
    model = WCNNClassifier((8, 4), bound=2, random_state=0).fit(X[::2], y[::2])
    assert model.score(X[1::2], y[1::2]) > 0.9
    assert np.abs(model.weights_).max() == 2


def test_regresses_a_curve_in_any_units():
    x = np.linspace(0, 5000, 200)[:, None]
    y = 1e6 + 3e4 * np.sin(x[:, 0] / 800)
    assert WCNNRegressor(random_state=0).fit(x[::2], y[::2]).score(x[1::2], y[1::2]) > 0.98


def test_fitting_together_is_fitting_each_alone_even_with_other_classes():
    X, y = load_wine(return_X_y=True)
    samples = [(X, y, None), (X[::2], y[::2], None), (X[:100], y[:100], None)]
    models = [WCNNClassifier(bound=1, iterations=4, random_state=seed) for seed in range(3)]
    fit_together(models, samples)
    for model, sample in zip(models, samples, strict=True):
        alone = WCNNClassifier(**model.get_params()).fit(*sample)
        np.testing.assert_allclose(model.weights_, alone.weights_, atol=1e-3)


@pytest.mark.parametrize("omega", [0.5, 1, 7])
def test_the_pearson_kernel_is_one_half_at_half_its_width(omega):
    kernel = pearson_kernel(np.zeros((1, 2)), np.array([[0, 0], [3, 4]]), sigma=10, omega=omega)
    np.testing.assert_allclose(kernel, [[1, 0.5]])


def test_naive_bayes_counts_a_one_hot_column_as_one_category():
    codes, y = np.random.default_rng(0).integers(0, [[4], [3]], (2, 50))
    found = NaiveBayes().fit(np.eye(4)[codes], y).predict_proba(np.eye(4))
    np.testing.assert_allclose(
        found, CategoricalNB().fit(codes[:, None], y).predict_proba(np.c_[:4])
    )
