"""Stored models whose inputs were positional, and which must now be found by name."""

from pathlib import Path

import numpy as np
from panels import rich_panel

from deepshift.models.saved import load_model

RUN = Path(__file__).parent / "format-1/auto-covariates"  # fitted on 340 days of the rich panel


def test_auto_of_format_1_still_reads_every_kind_of_covariate():
    model = load_model(RUN / "auto.ckpt").forecaster
    assert set(model.stack.learners) == {"lightgbm", "mlp"}
    quantiles = model.predict(rich_panel(400), np.array([390])).quantiles.reshape(-1, 3)
    np.testing.assert_allclose(quantiles, np.loadtxt(RUN / "quantiles.csv", delimiter=","), 1e-4)
