import numpy as np
import pandas as pd
import pytest
from markets import rows_of, week, weekly_rows

from deepshift.market.elasticity import fit_response
from deepshift.market.price import UNTELLING, never_rising, price_offers
from deepshift.market.stack import split_by_time, try_stack


def priced(table, **settings):
    rows = rows_of(table, known="promo", **settings)
    stack = try_stack(rows, split_by_time(rows, rows.usable(), None), ["log-log"], "weights", 0)
    return price_offers(rows, stack.final, fit_response(rows))


@pytest.mark.parametrize("seed", range(3))
def test_a_known_elasticity_and_optimum_are_recovered_though_promotions_come_with_cuts(seed):
    table = weekly_rows(seed=seed)
    naive = np.polyfit(np.log(table["price"]), np.log(table["units"]), 1)[0]
    demand = priced(table, cost=5.0).demand
    assert naive < -3
    assert demand["elasticity"].mean() == pytest.approx(-2, abs=0.12)
    assert ((demand["elasticity"] + 2).abs() < 3 * demand["elasticity_error"]).all()
    assert demand["best_price"].mean() == pytest.approx(5 * 2 / (2 - 1), rel=0.06)
    assert set(demand["edge"]) == {""}


def test_each_offer_gets_its_own_elasticity():
    demand = priced(weekly_rows(elasticity={"A": -1.5, "B": -3.0})).demand
    assert list(demand["elasticity"]) == pytest.approx([-1.5, -3] * 4, abs=0.25)


def test_order_lines_of_steady_sellers_give_the_elasticity_too():
    table = weekly_rows(level=30)
    lines = table.loc[table.index.repeat(table["units"])].drop(columns="units")
    demand = priced(lines, value="rows").demand
    assert demand["elasticity"].mean() == pytest.approx(-2, abs=0.15)


def test_a_straight_demand_line_has_its_best_revenue_at_half_its_choke_price():
    table = weekly_rows()
    table["units"] = np.random.default_rng(0).poisson(100 * (19 - table["price"]))
    best = priced(table).demand["best_price"]
    assert (best * (19 - best) > 0.99 * 9.5**2).all()  # either edge would lose 6% or more


def test_curves_fall_stay_within_the_prices_seen_and_add_up():
    table = weekly_rows()
    curves = priced(table, cost=5.0).prices
    by_offer, seen = (t.groupby(["store", "brand"]) for t in (curves, table))
    assert (by_offer["units"].diff().dropna() < 0).all()
    for end in ("min", "max"):
        assert list(by_offer["price"].agg(end)) == list(seen["price"].agg(end))
    assert list(curves["profit"]) == pytest.approx(list(curves["revenue"] - 5 * curves["units"]))
    assert list(curves.loc[curves["best"], "profit"]) == list(by_offer["profit"].max())


@pytest.mark.parametrize(("cost", "edge"), [(None, "low"), (9.0, "high")])
def test_a_best_price_at_the_edge_is_flagged(cost, edge):
    demand = priced(weekly_rows(), cost=cost).demand
    assert set(demand["edge"]) == {edge}
    assert demand["note"].str.contains("edge of the prices seen").all()


def test_demand_does_not_rise_with_price_even_where_it_did():
    pricing = priced(weekly_rows(elasticity=1.0))
    assert (pricing.prices.groupby(level=0)["units"].nunique() == 1).all()
    assert pricing.demand["note"].str.contains("did not fall").all()


def test_an_offer_whose_price_hardly_varied_gets_no_best_price():
    table = weekly_rows()
    table.loc[table["brand"] == "B", "price"] = 10
    demand = priced(table).demand
    assert list(demand["best_price"].isna()) == [False, True] * 4
    assert list(demand["note"].str.contains(UNTELLING)) == [False, True] * 4


def test_a_price_that_moved_only_with_promotions_tells_nothing():
    table = weekly_rows()
    demand = priced(table.assign(price=10 - 2 * table["promo"])).demand
    assert set(demand["note"]) == {UNTELLING}


def test_a_margin_gives_the_cost_of_the_last_week():
    table = weekly_rows(weeks=20).assign(margin=40.0)
    last = table.loc[table["date"] == week(19), "price"]
    assert list(priced(table, margin="margin").demand["cost"]) == pytest.approx(list(0.6 * last))


def test_a_rise_is_levelled_and_a_falling_curve_is_left_alone():
    curves = pd.DataFrame([[9, 5, 7, 1], [4, 3, 2, 1]]).to_numpy()
    assert never_rising(curves).tolist() == [[9, 6, 6, 1], [4, 3, 2, 1]]
