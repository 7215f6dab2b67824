"""Ids that are given as integers come back as integers, and nothing else changes with them."""

from pathlib import Path
from zipfile import ZipFile

import lightning as L
import numpy as np
import pandas as pd
import pytest
from markets import weekly_rows
from menus import menu_table, menu_units
from panels import weekly_sales

import deepshift

GRU = {"name": "gru", "hidden": 4, "members": 1, "epochs": 1, "epoch_steps": 2}
STAFF = {"target": 100, "hours": "11:00-22:00", "wage": 15}


def sales_of(ids, days=100):
    dates = pd.date_range("2023-01-02", periods=days)
    return pd.DataFrame(
        {
            "store": pd.Series(ids).repeat(days).reset_index(drop=True),
            "date": np.tile(dates, len(ids)),
            "sales": weekly_sales(len(ids), days).ravel().round(2),
        }
    )


SALES = sales_of([-3, 1, 2, 1000])
AS_TEXT = SALES.astype({"store": str})


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved_as(kind, sales):
    if kind == "frame":
        return sales
    write = {"csv": sales.to_csv, "parquet": sales.to_parquet, "xlsx": sales.to_excel}[kind]
    write(f"sales.{kind}", index=False)
    return f"sales.{kind}"


def prepared_ids(source, **data):
    return deepshift.prepare(source, data=data).sales["store"]


@pytest.mark.parametrize("kind", ["frame", "csv", "parquet", "xlsx"])
@pytest.mark.parametrize("seed", range(2))
def test_integers_come_back_from_every_kind_of_source(kind, seed):
    limit = 10**14 if kind == "xlsx" else 2**63 - 1  # a spreadsheet keeps 15 digits
    sales = sales_of([0, 7, limit, *np.random.default_rng(seed).integers(-limit, limit, 2)], 30)
    found = deepshift.prepare(saved_as(kind, sales)).sales
    both = sales.merge(found, on=["store", "date"])
    assert found["store"].dtype == np.int64 and len(both) == len(sales)
    assert (both["sales_x"] == both["sales_y"]).all()


@pytest.mark.parametrize("dtype", ["uint8", "Int32", "int64[pyarrow]", "category", object, float])
def test_whole_numbers_of_any_type_are_integers(dtype):
    found = prepared_ids(sales_of([1, 2, 10], 30).astype({"store": dtype}))
    assert found.dtype == np.int64 and found.unique().tolist() == [1, 2, 10]


@pytest.mark.parametrize("kind", ["frame", "parquet", "xlsx"])
def test_text_in_a_typed_source_stays_text(kind):
    assert set(prepared_ids(saved_as(kind, sales_of(["1", "2"], 30)))) == {"1", "2"}


@pytest.mark.parametrize("odd", ["007", "7.0", "+7", "-0", "7e2", "7.5", "x", str(2**63)])
def test_one_id_that_is_not_plainly_an_integer_keeps_a_text_files_ids_text(odd):
    found = prepared_ids(saved_as("csv", sales_of(["1", "2", odd], 30)), series="store")
    assert set(found) == {"1", "2", odd.removesuffix(".0")}


def test_every_file_has_a_say_and_a_total_row_has_none():
    sales = sales_of([1, 2, 10], 30)
    total = sales.groupby("date", as_index=False)["sales"].sum().assign(store="Total")
    pd.concat([sales, total]).to_csv("a.csv", index=False)
    assert set(prepared_ids("a.csv")) == {1, 2, 10}
    sales_of(["11", "12"], 30).to_parquet("b.parquet")
    assert set(prepared_ids(None, path=["a.csv", "b.parquet"])) == {"1", "2", "10", "11", "12"}


def test_rows_without_an_id_come_back_without_one():
    sales = sales_of(pd.array([1, 2, None], "Int64"), 30)
    found = deepshift.prepare(sales, data={"series": "store"}).sales
    assert found["store"].dtype == "Int64"
    assert len(sales.merge(found, on=["store", "date"])) == len(sales)


def test_each_column_is_decided_by_itself():
    menu = menu_table(menu_units(3, 70, (40, 15, 6)))
    menu["dish"] = menu["dish"].str[1:].astype(int)
    data = {"series": "region,store", "item": "dish"}
    result = deepshift.forecast(menu, data=data, model="weekday-mean", prep={"service_level": 0.9})
    assert set(result.prep["dish"]) == {0, 1, 2} and result.totals["dish"].dtype == "Int64"
    assert set(result.prep["store"]) == {"s0", "s1", "s2"}


def test_numbered_shifts_are_integers_too():
    sales = sales_of([1, 2], 30).rename(columns={"store": "shift"})
    assert set(deepshift.prepare(sales, data={"shifts": "shift"}).sales["shift"]) == {1, 2}


def content(file):
    if file.suffix != ".xlsx":
        return file.read_bytes()
    with ZipFile(file) as book:  # its properties hold the time
        return [book.read(name) for name in book.namelist() if name.startswith("xl/")]


def test_a_plan_with_side_files_differs_only_in_the_type_of_its_ids():
    Path("events.csv").write_text("date,store,event\n2023-04-13,2,closed\n")
    Path("stores.csv").write_text("store,country\n-3,US\n1,GB\n2,US\n1000,US\n")
    Path("changes.csv").write_text('date,store,percent,reason\n2023-04-14,1000,50,"fair, big"\n')
    settings = {"model": "weekday-mean", "staff": STAFF, "adjustments": "changes.csv"}
    settings["data"] = {"events": "events.csv", "stores": "stores.csv"}
    numbers, texts = (deepshift.forecast(sales, **settings) for sales in (SALES, AS_TEXT))
    assert numbers.forecast.query("status == 'closed'")["store"].tolist() == [2]
    assert numbers.adjusted["store"].tolist() == [1000]
    assert numbers.totals["store"].isna().equals(numbers.totals["scope"] == "all")
    tables = {n: t for n, t in vars(numbers).items() if isinstance(t, pd.DataFrame)}
    assert {"staff", "rota", "costs", "backtest", "reasons"} < tables.keys()
    for name in tables.keys() - {"leaderboard"}:
        own, theirs = tables[name], getattr(texts, name)
        assert own["store"].dtype == ("Int64" if theirs["store"].isna().any() else np.int64)
        pd.testing.assert_frame_equal(*(t.astype({"store": "string"}) for t in (own, theirs)))
    timed = {"leaderboard.csv", "run.json"}
    for file in [file for file in texts.folder.iterdir() if file.name not in timed]:
        assert content(numbers.folder / file.name) == content(file), file.name
    later = deepshift.forecast(sales_of([-3, 1, 2, 1000], 103), run=texts.folder)
    assert set(later.earlier["store"]) == {-3, 1, 2, 1000}


@pytest.mark.parametrize(("trained", "served"), [(SALES, AS_TEXT), (AS_TEXT, SALES)])
def test_a_run_answers_in_the_ids_that_it_is_asked_in(trained, served):
    run = deepshift.fit(trained, model=GRU, out="a")
    assert set(run.forecast["store"]) == set(trained["store"])
    expected = run.forecast.astype({"store": served["store"].dtype})
    pd.testing.assert_frame_equal(deepshift.predict(served, ckpt_path="a").forecast, expected)
    predictor = deepshift.load("a")
    pd.testing.assert_frame_equal(predictor.predict(served), expected)
    tidy = predictor.predict(served.tail(100))
    pd.testing.assert_frame_equal(tidy, predictor.predict(served.tail(100).assign(note="text")))
    assert set(tidy["store"]) == {served["store"].iloc[-1]}
    assert set(deepshift.assess(served, ckpt_path="a").rows["store"]) == set(served["store"])


@pytest.mark.parametrize("sales", [SALES, AS_TEXT])
def test_a_comparison_has_the_ids_that_it_was_given(sales):
    result = deepshift.compare(sales, models="last-week", step=7)
    assert set(result.backtest["store"]) == set(sales["store"])


def test_the_lightning_classes_give_integers():
    data = deepshift.SalesDataModule(SALES)
    module = deepshift.NetworkModule(**GRU)
    quiet = dict.fromkeys(["logger", "enable_checkpointing", "enable_progress_bar"], False)
    trainer = L.Trainer(accelerator="cpu", max_epochs=1, enable_model_summary=False, **quiet)
    trainer.fit(module, datamodule=data)
    predicted = trainer.predict(module, datamodule=data)
    tables = [module.forecast(SALES), *predicted, data.dataset()]
    assert [table["store"].dtype for table in tables] == [np.int64] * 3
    assert set(module.forecast(AS_TEXT)["store"]) == set(AS_TEXT["store"])


def test_demand_gives_integers_and_so_does_its_run(monkeypatch):
    monkeypatch.setattr("deepshift.report.demand.CURVES", 0)
    rows = weekly_rows(2, 20)
    fitted = deepshift.demand(rows, members="elastic-net,tree", jobs=1, out="a")
    for result in (fitted, deepshift.demand(run="a")):
        for table in (result.pricing.demand, result.pricing.prices):
            assert set(table["store"]) == {1, 2} and set(table["brand"]) == {"A", "B"}
    as_text = deepshift.demand(rows.astype({"store": str}), run="a")
    assert set(as_text.pricing.demand["store"]) == {"1", "2"}
