from dataclasses import replace

import numpy as np
import pytest
from panels import panel_of, weekly_sales

from deepshift.comparator.baselines import Baseline
from deepshift.errors import UserError
from deepshift.evaluation.backtest import backtest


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

    with pytest.raises(UserError, match="1 of 1 series, on 1 day\\."):
        backtest(Skipper("yesterday"), panel_of(weekly_sales(1, 20)), np.array([10]), 2)
