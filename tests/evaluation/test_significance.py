import numpy as np
import pandas as pd
import pytest
from scipy import signal, stats

from deepshift.evaluation.significance import (
    against_best,
    daily_errors,
    diebold_mariano,
    weekly_shares,
    weeks_won,
)


def rows_of(**errors):
    """A backtest in which each day sold 1,000, and each model missed by its `errors`."""
    dates = pd.date_range("2024-01-01", periods=len(next(iter(errors.values()))))
    days = pd.DataFrame({"date": dates, "lead": 7, "actual": 1000.0})
    tables = [days.assign(model=name, forecast=1000 + np.array(e)) for name, e in errors.items()]
    return pd.concat(tables, ignore_index=True)


def verdicts(**errors):
    return against_best(rows_of(**errors), list(errors))["verdict"].to_dict()


def test_without_lags_diebold_mariano_is_the_t_test():
    differences = np.random.default_rng(0).normal(0.2, 1, 50)
    assert diebold_mariano(differences, 0) == pytest.approx(
        stats.ttest_1samp(differences, 0).pvalue
    )


def test_autocorrelated_noise_is_seldom_called_a_difference():
    noise = signal.lfilter([1], [1, -0.5], np.random.default_rng(0).normal(size=(400, 150)))
    assert np.mean([diebold_mariano(row, 16) < 0.05 for row in noise]) < 0.1
    assert np.mean(stats.ttest_1samp(noise, 0, axis=1).pvalue < 0.05) > 0.2


def test_verdicts_tell_a_worse_model_from_an_equal_one():
    a, twin, poor = np.random.default_rng(0).normal(0, [[50], [50], [100]], (3, 200))
    expected = {"a": "best", "twin": "within noise", "poor": "worse"}
    assert verdicts(a=a, twin=twin, poor=poor) == expected


def test_of_two_equal_models_the_unluckier_is_seldom_called_worse():
    noise = signal.lfilter([1], [1, -0.5], np.random.default_rng(0).normal(0, 50, (150, 2, 56)))
    ranked = (sorted(pair, key=lambda errors: np.abs(errors).mean()) for pair in noise)
    assert np.mean([verdicts(a=a, b=b)["b"] == "worse" for a, b in ranked]) < 0.06


def test_a_few_wild_days_do_not_hide_that_a_model_is_worse_on_all():
    best = np.random.default_rng(0).uniform(40, 60, 42)
    wild = 2 * best + 5000 * np.isin(np.arange(42), [10, 11, 12])
    assert verdicts(best=best, wild=wild)["wild"] == "worse"


def test_no_model_is_within_noise_behind_one_that_is_worse():
    best = np.random.default_rng(0).uniform(40, 60, 56)
    blunder = best + 5000 * (np.arange(56) == 10)
    assert verdicts(best=best, blunder=blunder)["blunder"] == "within noise"
    assert verdicts(best=best, steady=1.5 * best, blunder=blunder)["blunder"] == "worse"


def test_a_model_that_misses_one_weekday_badly_is_worse_within_four_weeks():
    best, other = np.random.default_rng(0).normal(0, 100, (2, 28))
    assert verdicts(best=best, other=other + 3000 * (np.arange(28) % 7 == 5))["other"] == "worse"


def test_a_slightly_worse_copy_of_the_best_does_not_condemn_an_equal_rival():
    best = np.random.default_rng(0).normal(0, 200, 56)
    found = verdicts(best=best, copy=1.02 * best, rival=1.04 * best[::-1])
    assert found == {"best": "best", "copy": "worse", "rival": "within noise"}


def test_errors_that_differ_by_rounding_are_ties():
    rows = rows_of(exact=np.zeros(56), nearly=np.full(56, 1e-4))
    weeks = weekly_shares(*daily_errors(rows))
    assert weeks_won(weeks["exact"], weeks["nearly"]) == (0, 0)
    assert against_best(rows, ["exact", "nearly"])["verdict"]["nearly"] == "within noise"


@pytest.mark.parametrize(("days", "weeks"), [(1, 0), (56, 8), (57, 8), (59, 8), (60, 9)])
def test_a_few_days_left_over_are_no_week(days, weeks):
    shares = weekly_shares(*daily_errors(rows_of(model=np.full(days, 100))))
    assert shares["model"].tolist() == pytest.approx([0.1] * weeks)
