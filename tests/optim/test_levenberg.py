import numpy as np
import torch
from scipy.optimize import least_squares

from deepshift.optim.levenberg import levenberg_marquardt


def test_each_member_finds_minpacks_fit_of_its_own_decay():
    random, t = np.random.default_rng(0), np.linspace(0, 2, 25)
    seen = np.array([a * np.exp(-b * t) for a, b in [(2, 1), (5, 3), (0.5, -1)]])
    seen += random.normal(0, 0.05, seen.shape)
    times = torch.tensor(t)

    def residuals(w, members):
        return w[:, :1] * (-w[:, 1:] * times).exp() - torch.tensor(seen)[members]

    def jacobian(w, members):
        decay = (-w[:, 1:] * times).exp()
        return torch.stack([decay, -w[:, :1] * times * decay], dim=1)

    found = levenberg_marquardt(residuals, jacobian, torch.ones(3, 2).double(), 100)
    for own, y in zip(found, seen, strict=True):
        expected = least_squares(lambda w, y=y: w[0] * np.exp(-w[1] * t) - y, [1, 1], method="lm")
        np.testing.assert_allclose(own, expected.x, rtol=1e-4)
