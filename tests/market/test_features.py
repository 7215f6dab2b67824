import numpy as np
import pandas as pd
import pytest
from markets import order_lines, rows_of, week, weekly_rows

from deepshift.market.features import OfferWeeks
from deepshift.market.grid import Market
from deepshift.market.inputs import Preparation
from deepshift.market.settings import MarketSettings
from deepshift.market.sources import add_views, load_sales

LINES = MarketSettings(known="coupon", past="freight", static="category", live_weeks=4)


def features_in(number, lines, views):
    table = OfferWeeks(Market(add_views(load_sales(lines, LINES), views))).table()
    table = table[table["date"] == week(number)].drop(columns="units").reset_index(drop=True)
    return table.astype(dict.fromkeys(table.select_dtypes("category"), object))


@pytest.mark.parametrize("number", [1, 2, 13, 29])
def test_deleting_a_weeks_orders_and_views_changes_none_of_its_rows_or_features(number):
    def without(table):
        return table[(table["ordered"] < week(number)) | (table["ordered"] >= week(number + 1))]

    lines, views = order_lines(), order_lines(3000, seed=1)[["ordered", "product"]]
    whole = features_in(number, lines, views)
    assert len(whole) > 10
    pd.testing.assert_frame_equal(features_in(number, without(lines), without(views)), whole)


def test_weekly_rows_know_their_price_and_promotion_but_not_their_units_or_margin():
    table = weekly_rows(weeks=12).assign(margin=30.0)
    later = table["date"] >= week(8)
    changed = table.assign(units=table["units"].mask(later, 7), margin=np.where(later, 1.0, 30))
    first, second = (rows_of(t, known="promo", past="margin") for t in (table, changed))
    pd.testing.assert_frame_equal(
        first.features[first.week <= 8], second.features[second.week <= 8]
    )
    assert list(first.features["price"][: len(table)]) == list(table["price"])


def test_rivals_are_the_other_offers_in_the_same_market():
    table = pd.DataFrame(
        {"date": week(0), "store": [1, 1, 1, 2], "brand": list("abca"), "price": [2, 4, 9, 1]}
    )
    rows = rows_of(table.assign(units=10))
    columns = ["price of lowest rival", "price of rivals, mean", "rank", "rivals"]
    expected = [[4, 6.5, 1, 2], [2, 5.5, 2, 2], [2, 3, 3, 2], [1, 1, 1, 0]]
    assert rows.features[columns][:4].values.tolist() == expected
    dearer = rows.repriced(np.array([0]), np.array([5.0]))
    assert dearer[columns].values.tolist() == [[4, 6.5, 2, 2]]


def test_a_price_is_set_against_the_offers_earlier_ones():
    dates = [week(0), week(1), week(2)]
    table = pd.DataFrame({"date": dates, "product": "a", "price": [2, 8, 2], "units": [10, 20, 90]})
    third = rows_of(table).features.iloc[2]
    assert third["against usual price"] == pytest.approx(np.log(2 / 4))
    assert (third["units last week"], third["units, 4-week mean"]) == (20, 15)


def test_views_of_a_product_count_for_each_of_its_sellers_a_week_later():
    views = pd.DataFrame({"day": [week(9, 1), week(9, 3)], "Product": "P3", "views": [4, 5]})
    found = features_in(10, order_lines(2000), views).groupby("product")["views last week"]
    assert found.apply(list)["p3"] == [9, 9, 9]
    assert found.sum().sum() == 27


def test_gaps_are_filled_and_empty_columns_dropped_by_the_training_rows_alone():
    training = pd.DataFrame({"some": [1, 2, 9, np.nan], "few": [5, np.nan, np.nan, np.nan]})
    inputs = Preparation.fit(training)
    later = pd.DataFrame({"some": [np.nan, 100], "few": [1.0, 2.0]})
    assert inputs.design(later).values.tolist() == [[2], [100]]
    listed = inputs.repairs()[["feature", "missing_percent", "action"]].values.tolist()
    assert listed == [["some", 25, "filled"], ["few", 75, "dropped"]]


def test_the_papers_cut_keeps_only_demand_below_it():
    table = weekly_rows(level=15, weeks=10)
    rows, later = rows_of(table), table.loc[table["date"] > week(0), "units"]
    assert list(rows.units[rows.usable()]) == list(later)
    assert list(rows.units[rows.usable(20)]) == list(later[later < 20])


@pytest.mark.parametrize(("mark", "none"), [("x", 0), (1, 0), ("leaflet", "none")])
def test_a_blank_promotion_is_none_and_not_last_weeks(mark, none):
    table = weekly_rows(weeks=8)
    rows = rows_of(table.assign(promo=table["promo"].map({1: mark})), known="promo")
    assert list(rows.features["known:promo"][: len(table)] == none) == list(table["promo"] == 0)


def test_a_mostly_empty_column_is_not_filled_from_earlier_weeks():
    table = weekly_rows(weeks=20)
    rows = rows_of(table.assign(stock=table["price"].where(table["date"] < week(3))), past="stock")
    assert (
        Preparation.fit(rows.features).repairs().set_index("feature")["action"]["past:stock"]
        == "dropped"
    )


def test_swing_is_a_stores_share_of_big_weeks_over_its_share_of_all():
    dates = [week(number) for number in (0, 0, 1, 1, 2, 2)]
    table = pd.DataFrame({"date": dates, "store": [1, 2] * 3, "brand": "a", "price": 2.0})
    rows = rows_of(table.assign(units=[100, 100, 700, 100, 50, 900]))
    # The stores' mean is 100 and then 400, which are also the weeks' weights.
    big = np.array([100 * 100 + 700 * 400, 100 * 100 + 100 * 400]) / (100**2 + 400**2)
    overall = np.array([800, 200]) / 500
    found = rows.features["swing of the offer"][rows.week == 2]
    assert list(found) == pytest.approx(np.log(big / overall), abs=1e-4)
