from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from panels import panel_of, weekly_sales
from scipy import signal, stats

from deepshift.comparator.baselines import Baseline
from deepshift.evaluation.backtest import backtest
from deepshift.evaluation.significance import against_best, diebold_mariano


def test_rows_are_the_observed_days_of_each_origin():
    panel = panel_of([1, 2, 3, 4, np.nan, 0, 7])
    rows = backtest(Baseline("yesterday"), panel, np.array([3, 5]), horizon=3).rows
    expected = [[1, 4, 3], [3, 0, 3], [1, 0, 4], [2, 7, 4]]
    assert rows[["lead", "actual", "forecast"]].to_numpy().tolist() == expected


@pytest.mark.parametrize(("refit", "expected"), [(None, [20]), (7, [20, 29, 38])])
def test_each_fit_sees_only_the_days_before_its_first_origin(refit, expected):
    seen = []

    class Spy(Baseline):
        def fit(self, panel, horizon):
            seen.append(panel.days)
            return super().fit(panel, horizon)

    backtest(Spy("yesterday"), panel_of(weekly_sales(1, 40)), np.arange(20, 40, 3), 2, refit)
    assert seen == expected


def test_a_missing_forecast_is_a_failure():
    class Skipper(Baseline):
        def predict(self, *args):
            forecast = super().predict(*args)
            return replace(forecast, mean=forecast.mean * [1, np.nan])

    with pytest.raises(ValueError, match="1 of its forecasts are missing"):
        backtest(Skipper("yesterday"), panel_of(weekly_sales(1, 20)), np.array([10]), 2)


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
    random, dates = np.random.default_rng(0), pd.date_range("2024-01-01", periods=200)
    rows = pd.concat(
        pd.DataFrame(
            {
                "model": name,
                "date": dates,
                "lead": 1,
                "actual": 0.0,
                "forecast": random.normal(0, size, 200),
            }
        )
        for name, size in {"a": 1, "twin": 1, "poor": 2}.items()
    ).reset_index(drop=True)
    verdicts = against_best(rows, "a")["verdict"].to_dict()
    assert verdicts == {"a": "best", "twin": "within noise", "poor": "worse"}
