import numpy as np
import pandas as pd
import pytest
import torch
from panels import panel_of
from scipy.stats import gmean, norm
from sklearn.metrics import mean_pinball_loss
from torchmetrics import functional as trusted

from deepshift.evaluation.forecaster import Forecast
from deepshift.evaluation.levels import as_sales
from deepshift.evaluation.tables import backtest_table, score

LEVELS = (0.1, 0.5, 0.9)


def rows():
    random = np.random.default_rng(0)
    actual, forecast = random.uniform(50, 150, (2, 60))
    table = pd.DataFrame({"actual": actual, "forecast": forecast, "lead": np.arange(60) % 3})
    return table.assign(mean=forecast + 5, q10=forecast - 30, q90=forecast + 40)


def test_metrics_match_trusted_libraries():
    table = rows()
    got = score(table, LEVELS).iloc[0]
    pair = torch.tensor(table["forecast"].tolist()), torch.tensor(table["actual"].tolist())
    columns = zip(["q10", "forecast", "q90"], LEVELS, strict=True)
    expected = {
        "mae": trusted.mean_absolute_error(*pair),
        "smape": 100 * trusted.symmetric_mean_absolute_percentage_error(*pair),
        "rmse": trusted.mean_squared_error(*pair, squared=False),
        "wape": 100 * trusted.weighted_mean_absolute_percentage_error(*pair),
        "gmae": gmean((table["actual"] - table["forecast"]).abs()),
        "pinball": np.mean(
            [mean_pinball_loss(table.actual, table[c], alpha=a) for c, a in columns]
        ),
        "bias": 100 * (table["mean"].sum() / table["actual"].sum() - 1),
        "coverage": 100 * table["actual"].between(table["q10"], table["q90"]).mean(),
        "width": 70,
        "rows": 60,
    }
    assert got.to_dict() == pytest.approx({n: float(v) for n, v in expected.items()}, rel=1e-5)


def test_groups_score_as_they_would_alone():
    table = rows()
    grouped = score(table, LEVELS, by=["lead"]).set_index("lead")
    pd.testing.assert_series_equal(
        grouped.loc[1], score(table[table["lead"] == 1], LEVELS).iloc[0], check_names=False
    )


def test_other_quantiles_and_the_mean_of_a_normal_are_recovered():
    quantiles, mean = as_sales(norm.ppf([LEVELS], 100, 10), LEVELS, (0.01, 0.5, 0.7))
    np.testing.assert_allclose(quantiles[0], norm.ppf([0.01, 0.5, 0.7], 100, 10))
    np.testing.assert_allclose(mean, 100)


def test_sales_are_never_negative():
    quantiles, mean = as_sales(norm.ppf([LEVELS]), LEVELS, LEVELS)
    assert quantiles[0].tolist() == pytest.approx([0, 0, norm.ppf(0.9)])
    assert mean[0] == pytest.approx(norm.pdf(0), abs=0.01)


def test_scaled_errors_divide_by_the_weekly_changes_before_the_origin():
    week = [1.0, 0, 0, 2, 0, 0, 4]
    panel = panel_of([[*week, 4, np.nan, 1, 5, 0], [3.0] * 12])  # changes of 3 and 1; and none
    quantiles, mean = np.tile([0.0, 1, 2], (2, 1, 2, 1)), np.full((2, 1, 2), 2.0)
    table = backtest_table(panel, Forecast(np.array([10]), LEVELS, quantiles, mean))
    assert table[["naive_mae", "naive_mse"]].to_numpy().tolist() == [[2, 5]] * 2 + [[0, 0]] * 2
    got = score(table, LEVELS).iloc[0]
    losses = [0.1 * 5, 0.5 * 4, 0.9 * 3, 0, 0.5 * 1, 0.1 * 2]  # of the first series' 5 and 0
    assert got["mase"] == pytest.approx((4 + 1) / 2 / 2)
    assert got["rmsse"] == pytest.approx(((3**2 + 2**2) / 2 / 5) ** 0.5)
    assert got["scaled_pinball"] == pytest.approx(2 * np.mean(losses) / 2)
