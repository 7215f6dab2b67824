import numpy as np
import pytest

from deepshift.features.usual import usual_sales

WEEK = np.array([80.0, 90, 100, 110, 150, 200, 120])


def usual(sales, horizon=7, holidays=()):
    names = np.full(len(sales) + horizon, "", object)
    names[list(holidays)] = "Feast"
    return usual_sales(np.array([sales], float), names, horizon)[0]


def test_a_steady_week_is_continued():
    np.testing.assert_allclose(usual(np.tile(WEEK, 40))[-1], WEEK, rtol=0.01)


def test_a_weekday_of_zeros_is_expected_to_sell_nothing_and_leaves_the_others_alone():
    week = np.where(np.arange(7) == 2, 0, WEEK)
    np.testing.assert_allclose(usual(np.tile(week, 40))[-1], week, rtol=0.01)


def test_one_wild_day_hardly_moves_it():
    sales = np.tile(WEEK, 40) * np.random.default_rng(0).normal(1, 0.03, 280)
    sales[-1] *= 50
    np.testing.assert_allclose(usual(sales)[-1], WEEK, rtol=0.1)


def test_a_holiday_repeats_most_of_its_earlier_rises_and_moves_no_other_day():
    sales = np.full(200, 100.0)
    sales[[50, 120]] = 200
    expected = np.full(7, 100.0)
    expected[3] *= 2 ** (2 / 2.75)  # two doublings, among 0.75 ordinary days
    np.testing.assert_allclose(usual(sales, holidays=[50, 120, 203])[-1], expected, rtol=1e-4)


def test_part_of_last_years_rise_is_expected_again():
    sales = np.full(371, 100.0)
    sales[7:] = np.linspace(130, 100, 364)
    sales *= np.random.default_rng(0).normal(1, 0.05, 371)
    assert 105 < usual(sales)[-1, 6] < 115


def test_rises_that_have_kept_repeating_are_expected_almost_in_full():
    terms = np.where(np.arange(364) % 91 < 60, 150.0, 100.0)
    sales = np.tile(terms, 3)[: 2 * 364 + 91] * np.random.default_rng(0).normal(1, 0.05, 819)
    assert usual(sales)[-1, 6] == pytest.approx(150, rel=0.08)  # after a month at 100


@pytest.mark.parametrize("horizon", [7, 366])
def test_no_origin_sees_its_own_day_or_later(horizon):
    random = np.random.default_rng(0)
    sales, holidays = random.uniform(50, 150, 500), [30, 395, 398, 400, 401, 403, 700]
    holidays = [day for day in holidays if day < 500 + horizon]
    other = np.concatenate([sales[:400], random.uniform(500, 900, 100)])
    first, second = (usual(each, horizon, holidays)[:401] for each in (sales, other))
    np.testing.assert_array_equal(first, second)
