"""Fitting `auto` must not look ahead either: not in the rows that it learns from, nor in folds.

The contract's check hands `fit` no later days, so it cannot see such a leak. Each check here is
also shown to fail on a planted one.
"""

from dataclasses import replace

import numpy as np
import pytest
from panels import corrupted, rich_panel

from deepshift.data.days.panel import take_days
from deepshift.features.layout import Layout
from deepshift.models.auto import direct, residual_features
from deepshift.models.auto.misses import Misses
from deepshift.models.auto.residual_features import ResidualFeatures
from deepshift.models.auto.stack import Stack
from deepshift.models.registry import build

DAYS, ORIGIN, HORIZON = 420, 390, 7  # over a year, so that last year's clues have values


def assert_clues_are_as_on_the_day():
    panel = rich_panel(DAYS)
    layout = Layout(HORIZON, "none", "anchor", flags=True).fit(panel.until(200))
    rows = np.nonzero(np.ones((2, 1, HORIZON)))
    then, later = (
        ResidualFeatures(known, layout, np.array([ORIGIN])).named(rows)
        for known in (panel.until(ORIGIN), corrupted(panel, ORIGIN))
    )
    for name, values in then.items():
        assert not np.isnan(values).all(), name
        np.testing.assert_allclose(later[name], values, atol=1e-4, err_msg=name)


def test_a_row_to_learn_from_holds_only_what_was_known_at_its_origin():
    assert_clues_are_as_on_the_day()


def test_a_clue_that_peeks_is_caught(monkeypatch):
    def a_day_late(rows, values, day):
        return take_days(values, day + 1)[rows.series % len(values), np.arange(len(day))]

    monkeypatch.setattr(residual_features._Rows, "_on", a_day_late)
    with pytest.raises(AssertionError, match="miss 1 before origin"):
        assert_clues_are_as_on_the_day()


def assert_a_fold_ignores_its_own_misses(seen_from=lambda past: past):
    random, cuts = np.random.default_rng(0), [200, 260]
    origin, lead = np.divmod(np.arange(260 * HORIZON), HORIZON)
    rows, expected = (0 * origin, origin, lead), np.ones(len(lead))
    past = Misses(rows, origin, origin + lead, expected, random.normal(size=len(lead)), cuts)
    features = {"lead": lead, "noise": random.normal(size=len(lead))}
    spoiled = replace(past, miss=np.where(past.day >= cuts[0], 1.0, past.miss))
    for name in ("lightgbm", "mlp"):
        fits = [Stack.fit([name], features, seen_from(p), None, 1, 0) for p in (past, spoiled)]
        np.testing.assert_allclose(*(fold / stack.weights[name] for stack, fold in fits))


@pytest.fixture
def prior_weights(monkeypatch):
    monkeypatch.setattr("deepshift.models.auto.stack.stack_weights", lambda *_, prior, **__: prior)


def test_a_folds_learners_never_see_its_days(prior_weights):
    assert_a_fold_ignores_its_own_misses()


def test_folds_cut_by_origin_and_not_by_day_are_caught(prior_weights):
    with pytest.raises(AssertionError):
        assert_a_fold_ignores_its_own_misses(lambda past: replace(past, day=past.origin))


def assert_a_member_ignores_sales_after_its_cut():
    panel, cuts = rich_panel(), [90, 140]
    spoiled = replace(panel, sales=panel.sales * np.where(np.arange(140) >= cuts[0], 3, 1))
    first, second = (
        direct.Direct.fit(p, HORIZON, ["mlp", "gru"], cuts, 0.05, 0).weights
        for p in (panel, spoiled)
    )
    for name, weights in first.items():
        np.testing.assert_array_equal(weights[0], second[name][0])
        assert not np.array_equal(weights[1], second[name][1])


def test_a_folds_networks_never_see_its_days():
    assert_a_member_ignores_sales_after_its_cut()


def test_windows_that_run_past_the_cut_are_caught(monkeypatch):
    train = direct._train
    monkeypatch.setattr(direct, "_train", lambda *given: train(*given[:-1], given[-1] + HORIZON))
    with pytest.raises(AssertionError):
        assert_a_member_ignores_sales_after_its_cut()


def test_with_every_member_at_work_later_days_change_no_forecast(prior_weights):
    panel, origins = rich_panel(280), np.array([245, 250])
    model = build({"name": "auto", "effort": 0.5}).fit(panel.until(240), HORIZON)
    assert all(model.details()["weights"][name] > 0 for name in ("lightgbm", "mlp", "networks"))
    honest, spoiled = (model.predict(p, origins) for p in (panel, corrupted(panel, 250)))
    np.testing.assert_array_equal(honest.quantiles, spoiled.quantiles)
