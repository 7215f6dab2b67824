"""Stored models whose inputs were positional, and which must now be found by name."""

from pathlib import Path

import numpy as np
from panels import rich_panel

from deepshift.features.closures import assumed_closed
from deepshift.models.saved import load_model

RUN = Path(__file__).parent / "format-1/auto-covariates"  # fitted on 340 days of the rich panel


def test_auto_of_format_1_still_reads_every_kind_of_covariate():
    model = load_model(RUN / "auto.ckpt").forecaster
    assert set(model.stack.learners) == {"lightgbm", "mlp"}
    quantiles = model.predict(rich_panel(400), np.array([390])).quantiles.reshape(-1, 3)
    np.testing.assert_allclose(quantiles, np.loadtxt(RUN / "quantiles.csv", delimiter=","), 1e-4)


def test_a_model_of_format_1_keeps_its_own_rules_for_closures():
    """Today's rules close a weekday after five weeks, and format 1 did after thirteen."""
    panel, origins = rich_panel(400), np.array([392])
    panel.sales[1, 350::7] = np.nan
    assert assumed_closed(panel, origins, 7)[1, 0, 0]
    assert not load_model(RUN / "auto.ckpt").forecaster.predict(panel, origins).closed.any()
