import numpy as np
import pandas as pd
import pytest
from menus import RATES, menu_panel, menu_table, menu_units

import deepshift
from deepshift.errors import UserError
from deepshift.models.registry import YARDSTICK
from deepshift.planning.forecast.record import Record
from deepshift.planning.prep.quantities import Prep

DATA = {"series": "region,store", "item": "dish", "country": "US"}
HOSTILE = "<b>pie"


@pytest.fixture(scope="module")
def sales():
    units = menu_units(3, 140)
    units[:, 2, 90:] = 0  # off the menu
    units[:, :, ::7] = 0  # shut on Mondays
    return menu_table(units).replace("d0", HOSTILE)


@pytest.fixture(scope="module")
def result(sales, tmp_path_factory):
    out = tmp_path_factory.mktemp("items") / "run"
    return deepshift.forecast(
        sales, data=DATA, model="anchor", prep={"service_level": 0.9}, out=out
    )


def test_the_list_makes_whole_units_that_meet_the_service_level(result):
    prep = pd.read_csv(result.folder / "prep.csv")
    assert list(prep) == ["region", "store", "dish", "date", "make", "mean", "sell_out"]
    assert prep["make"].dtype == int and (prep["make"] == result.forecast["q90"]).all()
    assert prep["sell_out"].between(0, 0.1).all() and prep["sell_out"].nunique() > 5
    shut = (result.forecast["status"] != "open").to_numpy()
    assert (shut == (result.forecast["date"].dt.weekday == 0)).all()
    assert not prep.loc[shut, ["make", "mean", "sell_out"]].any(axis=None)
    gone = prep["dish"] == "d2"
    assert set(result.forecast.loc[gone, "flag"]) == {"off menu"} and not prep["make"][gone].any()
    assert set(result.forecast.loc[prep["dish"] == "d1", "flag"]) == {""}


def test_the_pages_list_items_under_their_stores_as_text(result):
    prep, report = ((result.folder / f"{n}.html").read_text("utf-8") for n in ("prep", "report"))
    assert prep.count("<section>") == 3 and prep.count("&lt;b&gt;pie") == 3
    assert "Off the menu, with no sale in four weeks: d2" in prep and "Left over" in prep
    assert HOSTILE not in prep + report and "What to make" in report
    assert "north / s0</h2>" in report and "off menu" not in report
    assert "Prep" in pd.ExcelFile(result.folder / "plan.xlsx").sheet_names


def test_the_means_add_up_from_each_level_to_the_next(result):
    totals = result.totals
    levels = {
        "item": ["region", "store", "dish"],
        "store": ["region", "store"],
        "region": ["region"],
    }
    assert list(totals)[:4] == ["region", "store", "dish", "scope"]
    for finer, scope in (("item", "store"), ("store", "region"), ("region", "all")):
        by = [*levels.get(scope, []), "period", "date"]
        summed = totals[totals["scope"] == finer].groupby(by)["mean"].sum()
        own = totals[totals["scope"] == scope].set_index(by)["mean"].sort_index()
        pd.testing.assert_series_equal(summed, own)
    week = totals.query("scope == 'item' and period == 'week' and dish == 'd7'")
    assert week["mean"].between(0.4, 2).all() and (week["q90"] >= 1).all()


def test_stores_alone_get_their_regions_totals(sales, tmp_path):
    data = {"series": "region,store", "value": "qty"}
    totals = deepshift.forecast(sales, data=data, model="weekday-mean", out=tmp_path / "r").totals
    week = totals[totals["period"] == "week"].groupby("scope")["mean"].agg(["sum", "size"])
    assert week["size"].to_dict() == {"all": 1, "region": 2, "store": 3}
    np.testing.assert_allclose(week["sum"], week["sum"]["all"])


def test_a_later_run_keeps_the_items_and_the_service_level(result, sales, tmp_path):
    again = deepshift.forecast(sales, run=result.folder, out=tmp_path / "again")
    pd.testing.assert_frame_equal(again.prep, result.prep)
    served = deepshift.load(result.folder).predict(sales)
    np.testing.assert_allclose(served["mean"], result.forecast["mean"])


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"data": DATA, "staff": {"target": 50}}, "not from single items"),
        ({"data": DATA, "prep": {"service_level": 80}}, "between 0 and 1"),
        ({"data": {"value": "qty"}, "prep": {"service_level": 0.9}}, "--data.item"),
    ],
)
def test_settings_that_cannot_apply_are_refused(sales, settings, complaint, tmp_path):
    with pytest.raises(UserError, match=complaint):
        deepshift.forecast(sales, **settings, out=tmp_path / "run")


def test_models_are_ranked_by_scaled_pinball_loss_with_zeros_scored(sales, tmp_path):
    result = deepshift.compare(
        sales, data=DATA, models="last-week,anchor", step=7, out=tmp_path / "c"
    )
    board, rows = result.leaderboard, result.backtest
    assert list(board)[:2] == ["model", "scaled_pinball"]
    assert list(board["model"]) == ["anchor", "last-week"] and board["verdict"][1] == "worse"
    assert (rows["actual"] == 0).mean() > 0.3 and rows["dish"].nunique() == len(RATES)


def test_the_list_and_its_record_by_hand():
    day = pd.Timestamp("2024-01-01")
    rows = pd.DataFrame({"series": [0, 1], "date": day, "mean": [2.0, 0.1]})
    rows = rows.assign(q80=[3.4, 0], q90=[3.6, 0.2], q99=[6, 1])
    tried = pd.DataFrame(
        {
            "model": ["own", "own", "own", YARDSTICK, YARDSTICK],
            "series": [0, 0, 1, 0, 1],  # the first day was forecast twice
            "actual": [4, 4, 1, 4, 1],
            "q80": [3, 7, 0, 9, 9],
            "forecast": [0, 0, 0, 2.25, 1.5],
        }
    )
    record = Record("own", tried.assign(date=day), pd.DataFrame())
    prep = Prep.of(rows, [0.8, 0.9, 0.99], record, menu_panel(menu_units()))
    assert prep.rows[["make", "sell_out"]].to_numpy().tolist() == [[3, 0.2], [0, 0.1]]
    sums = prep.record.groupby("model")[["sold", "over", "short"]].sum()
    assert sums.T.to_dict("list") == {"model": [5, 1.5, 1.5], "average": [5, 1, 2]}
