import numpy as np
import pandas as pd
import pytest
from markets import rows_of, weekly_rows
from sklearn.ensemble import RandomForestRegressor

from deepshift.market.study import ALL, replicate, significance, split_at_random


def test_rows_are_split_50_20_30():
    parts = split_at_random(np.arange(1000), seed=0)
    assert [len(part) for part in parts] == [500, 200, 300]
    assert sorted(np.concatenate(parts)) == list(range(1000))


def test_each_level_1_model_is_fitted_once_a_subset_for_all_combinations(monkeypatch):
    fitted, fit = [], RandomForestRegressor.fit

    def counted(self, X, y):
        fitted.append(X.shape)
        return fit(self, X, y)

    monkeypatch.setattr(RandomForestRegressor, "fit", counted)
    rows = rows_of(weekly_rows(stores=5, weeks=21), known="promo")  # 200 usable rows
    found = replicate(rows, split_at_random(rows.usable(), 0), "elastic-net", 2, 2, 0)
    # Subsets of the 100 training rows for stacks, of 140 for single models; level 2 gets 40.
    assert sorted(count for count, _ in fitted) == [40, 40, 80, 80, 112, 112]
    assert len(found.runs) == 2 * (4 + 6 + 4 + 4)
    assert found.tables.groupby("table").size().tolist() == [4, 5, 6, 5]

    pair = found.runs.loc[found.runs["level1"] == "RF+GBT", "rmse"]
    line = found.tables.set_index("model").loc["RF+GBT"]
    assert list(line) == pytest.approx([3, 1.870, pair.mean(), pair.min()])


def test_the_tests_match_sums_by_hand():
    errors = {
        ("RF", ""): [2, 3, 4],
        ("DT", ""): [5, 6, 7],
        (ALL, "LR"): [1, 2, 3],
        (ALL, "DT"): [2, 3, 4],
    }
    runs = pd.DataFrame(
        [
            (subset, *model, rmse)
            for model, three in errors.items()
            for subset, rmse in enumerate(three)
        ],
        columns=["subset", "level1", "level2", "rmse"],
    )
    tests = significance(runs)  # every variance is 1, so F is 1.5 × the squared gap of the means
    assert list(tests["statistic"]) == pytest.approx([13.5, 1.5, 1.5**0.5])
    assert list(tests["significant"]) == [True, False, False]
    assert tests["models"].iloc[2] == "RF alone against LR at level 2"
