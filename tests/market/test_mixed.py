import numpy as np
import pytest
from sklearn.linear_model import PoissonRegressor

from deepshift.market.mixed import fit_mixed


def test_with_one_offer_it_is_poisson_regression():
    random = np.random.default_rng(0)
    X = random.normal(0, 0.3, (500, 2))
    X -= X.mean(axis=0)
    units = random.binomial(40, 0.1 * np.exp(X @ [-1.5, 0.5]))  # no more spread than Poisson's
    fit = fit_mixed(np.zeros(500, int), units, X[:, :1], X[:, 1:])
    trusted = PoissonRegressor(alpha=0, tol=1e-8).fit(X, units).coef_
    assert [fit.slopes[0], fit.effects[1]] == pytest.approx(trusted, abs=1e-3)


def test_two_standard_errors_cover_about_95_in_100_slopes():
    random = np.random.default_rng(0)
    offer, slopes = np.arange(300).repeat(30), random.normal(-2, 0.5, 300)
    x = random.normal(0, 0.15, (300, 30))
    x = (x - x.mean(axis=1, keepdims=True)).ravel()
    units = random.poisson(20 * np.exp(slopes[offer] * x) * random.gamma(10, 0.1, len(x)))
    fit = fit_mixed(offer, units, x[:, None], np.empty((len(x), 0)))
    assert np.mean(np.abs(fit.slopes - slopes) < 2 * fit.slope_errors) == pytest.approx(
        0.95, abs=0.04
    )
    assert fit.spread == pytest.approx(0.5, abs=0.1)
