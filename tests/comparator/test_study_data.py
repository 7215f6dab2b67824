"""Against the restaurant study's own file, with its authors' columns and results."""

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_selection import r_regression

from deepshift.data.load import load
from deepshift.data.settings import DataSettings
from deepshift.evaluation.backtest import backtest
from deepshift.features.design import Design
from deepshift.features.layout import Layout
from deepshift.features.statistics import study_statistics
from deepshift.models.registry import NETWORKS, build

FILE = "data/new-orleans/RestaurantDataVets_All_2to5_Differenced.csv"


@pytest.fixture(scope="module")
def panel(shared):
    return load(DataSettings(str(shared / FILE), time="DMY", value="2to5", country="US-LA")).panel


@pytest.fixture(scope="module")
def theirs(shared, panel):
    table = pd.read_csv(shared / FILE, na_values="?")
    return table.set_index((pd.to_datetime(table["DMY"]) - panel.start).dt.days)


def mae(panel, model, horizon=1):
    rows = backtest(
        build(model), panel, np.arange(panel.day("2019-04-22"), panel.days), horizon
    ).rows
    return (rows["actual"] - rows["forecast"]).abs().mean()


@pytest.mark.parametrize(
    ("name", "published"),
    [("yesterday", 403.0), ("last-week", 278.5), ("last-week-enhanced", 239.3)],
)
def test_baselines_match_the_paper(panel, name, published):
    assert mae(panel, {"name": name, "closures": False}) == pytest.approx(published, abs=0.05)


@pytest.mark.parametrize(
    ("ours", "column", "differing"),  # docs/restaurant.md explains the differences
    [
        ("daily_mean", "DailyAvg", 0),
        ("weekday_mean", "WeeklyAvg", 144),
        ("minimum", "MinSales", 0),
        ("maximum", "MaxSales", 0),
        ("daily_busyness", "DailyBusyness", 0),
        ("weekday_busyness", "WeeklyBusyness", 144),
        ("daily_mean_change", "AvgDailyDiff", 0),
        ("weekday_mean_change", "AvgWeeklyDiff", 301),
    ],
)
def test_statistics_match_the_authors_columns(panel, theirs, ours, column, differing):
    outlook = study_statistics(panel.sales, with_changes=True)[ours]
    gap = np.abs(outlook.values[0, theirs.index, 0] - theirs[column])[14:]
    assert (~(gap < (1e-4 if outlook.unit == "share" else 0.01))).sum() == differing


@pytest.mark.parametrize(
    ("ours", "column"), [("minimum", "MinDailyDiff"), ("maximum", "MaxDailyDiff")]
)
def test_the_authors_extreme_changes_are_ours_a_day_early(panel, theirs, ours, column):
    outlook = study_statistics(panel.sales, with_changes=True)[f"{ours}_change"]
    np.testing.assert_allclose(outlook.values[0, theirs.index + 1, 0][1:], theirs[column][1:])


def test_lags_and_dates_match_the_authors_rows(panel, theirs):
    design = Design(panel, Layout(1, "study", "actual", flags=True), lags=14, relative=False)
    days = theirs.index.to_numpy()
    ours = pd.DataFrame(design.matrix((0 * days, days), 0), days, design.names)
    for lag in (1, 7):
        np.testing.assert_allclose(
            ours[f"lag_{lag}"][14:], theirs["2to5"].shift(lag)[14:], rtol=1e-6
        )
    for name in ("weekday=Friday", "month=March"):
        np.testing.assert_array_equal(ours[name], theirs[name.partition("=")[2]])


def test_f_scores_follow_the_papers_formula_and_ranking(panel):
    design = Design(panel, Layout(1, "study", "actual", flags=True), lags=14, relative=False)
    scores, cells = design.f_scores(panel.days), design.cells(0, panel.days)
    lag = design.matrix(cells, 0)[:, [design.names.index("lag_7")]].astype(float)
    r = r_regression(lag, design.response(cells, 0).astype(float)).item()
    assert scores["lag_7"] == pytest.approx(r**2 / (1 - r**2) * (len(lag) - 2))
    assert set(list(scores)[:4]) >= {"weekday_mean", "lag_7", "lag_14"}  # section 4.2


@pytest.mark.parametrize("name", NETWORKS)
def test_each_network_beats_last_week_unaided(panel, name):
    small = {
        "members": 1,
        "hidden": 16,
        "context": 14,
        "epochs": 5,
        "lr": 0.01,
        "validation_days": 0,
    }
    assert mae(panel, {"name": name, "closures": False} | small, 7) < mae(
        panel, {"name": "last-week"}, 7
    )
