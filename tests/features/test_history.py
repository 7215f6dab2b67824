import numpy as np
import pandas as pd
import pytest

from deepshift.features import history
from deepshift.features.targets import make_target, recent_level


def gappy(seed):
    random = np.random.default_rng(seed)
    values = random.uniform(1, 100, (3, random.integers(1, 60)))
    return np.where(random.random(values.shape) < 0.3, np.nan, values)


def by_loop(values, step, summarise):
    def before(row, day):
        seen = pd.Series(row[day % step : max(day - step + 1, 0) : step]).dropna()
        return summarise(seen) if len(seen) else np.nan

    return [[before(row, day) for day in range(len(row) + step)] for row in values]


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("step", [1, 7])
def test_running_statistics_match_a_loop_over_earlier_days(seed, step):
    values = gappy(seed)
    cases = [
        (history.last(values, step), step, lambda seen: seen.iloc[-1]),
        (history.running_mean(values, step), step, np.mean),
        (history.running_mean(values, step, 4), step, lambda seen: seen.tail(4).mean()),
        (history.running_min(values), 1, min),
        (history.running_max(values), 1, max),
    ]
    for got, own_step, summarise in cases:
        np.testing.assert_allclose(got, by_loop(values, own_step, summarise))


@pytest.mark.parametrize(("name", "lag"), [("daily-diff", 1), ("weekly-diff", 7)])
def test_differences_are_the_studys(name, lag):
    sales = np.random.default_rng(0).uniform(1, 100, (2, 30))
    target = make_target(name, sales, recent_level(sales, 1.0))
    np.testing.assert_allclose(target.values, pd.DataFrame(sales).diff(lag, axis=1))


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("name", ["actual", "daily-diff", "weekly-diff"])
def test_a_target_plus_its_reference_is_sales_again(name, seed):
    sales = gappy(seed)
    target = make_target(name, sales, recent_level(sales, 1.0))
    known = ~np.isnan(target.values)
    np.testing.assert_allclose((target.values + target.reference[:, :-1, 0])[known], sales[known])
    assert not np.isnan(target.reference).any()


def test_the_weekly_reference_repeats_the_last_known_week():
    sales = np.arange(1.0, 15)[None]
    reference = make_target("weekly-diff", sales, recent_level(sales, 1.0)).reference
    assert history.at(reference, np.array([10]), 9)[0, 0].tolist() == [4, 5, 6, 7, 8, 9, 10, 4, 5]


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("name", ["daily-diff", "weekly-diff"])
def test_a_reference_ignores_the_sales_from_its_origin_on(name, seed):
    sales = gappy(seed)
    origin = np.random.default_rng(seed).integers(sales.shape[1])
    changed = np.where(np.arange(sales.shape[1]) < origin, sales, 1e6)
    first, second = (make_target(name, s, recent_level(s, 1.0)).reference for s in (sales, changed))
    np.testing.assert_array_equal(first[:, : origin + 1], second[:, : origin + 1])
    assert (first[:, -1] != second[:, -1]).any()


def test_one_spike_barely_moves_the_level():
    sales = np.append(np.full(27, 100.0), 1e5)[None]
    assert recent_level(sales, 1.0)[0, -1] == pytest.approx((27 * 100 + 10 * 100) / 28)
