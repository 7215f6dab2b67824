from pathlib import Path
from zipfile import ZipFile

import pandas as pd
import pytest
from markets import order_lines, week, weekly_rows
from sklearn.metrics import root_mean_squared_error

import deepshift
from deepshift.cli import main
from deepshift.market.learners import MEMBERS

CONFIGS = Path(__file__).parents[2] / "configs"
HOSTILE = "=<script>$x$"
TABLE = weekly_rows(stores=2, weeks=40).replace({"brand": {"B": HOSTILE}})
PLAN = pd.DataFrame({"store": [1], "brand": ["a"], "price": [10.0], "promo": [0]})


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demand")
    TABLE.to_csv(folder / "sales.csv", index=False)
    flags = ["--data.known", "promo", "--data.cost", "5", "--jobs", "1"]
    assert main(["demand", str(folder / "sales.csv"), *flags, "--out", str(folder / "run")]) == 0
    return folder / "run"


@pytest.fixture
def unillustrated(monkeypatch):
    monkeypatch.setattr("deepshift.report.demand.CURVES", 0)  # drawing takes most of a small run


def test_the_leaderboard_scores_the_backtest(run):
    board = pd.read_csv(run / "leaderboard.csv", index_col="model")
    rows = pd.read_csv(run / "backtest.csv")
    assert {"stack", "past-mean", *MEMBERS} < set(board.index)
    for model, rmse in board["rmse"].items():
        assert rmse == pytest.approx(root_mean_squared_error(rows["actual"], rows[model]), abs=1e-3)
    assert board.loc["stack", "rmse"] < 0.5 * board.loc["past-mean", "rmse"]


def test_users_text_stays_text_and_the_curves_are_called_observational(run):
    page = (run / "report.html").read_text()
    assert "<script>" not in page
    assert "=&lt;script&gt;$x$" in page
    assert "observational" in page
    assert page.count("<svg") == 4 + 1
    assert set(pd.read_csv(run / "prices.csv")["brand"]) == {"A", f"'{HOSTILE}"}


@pytest.mark.parametrize("option", ["--run", "--config"])
def test_a_saved_run_and_its_config_repeat_its_predictions(run, tmp_path, option, unillustrated):
    source = run if option == "--run" else run / "config.yaml"
    assert main(["demand", option, str(source), "--jobs", "1", "--out", str(tmp_path)]) == 0
    assert (tmp_path / "demand.csv").read_text() == (run / "demand.csv").read_text()


def test_a_saved_run_scores_planned_prices(run, tmp_path, unillustrated):
    def scored(price):
        plan = PLAN.assign(price=price)
        result = deepshift.demand(run=run, plan=plan, out=tmp_path, overwrite=True)
        return result.pricing.demand.set_index(["store", "brand"]).loc[1, "A"]

    usual, dearer, beyond = map(scored, (10, 11, 30))
    assert (usual["date"], usual["price"]) == (week(40), 10)
    assert usual["units"] == pytest.approx(200, rel=0.25)
    assert usual["units"] > dearer["units"] > beyond["units"]
    assert "outside the prices seen" in beyond["note"]


def test_a_saved_run_takes_newer_sales_and_a_plan_at_their_end(run, tmp_path, unillustrated):
    newer = weekly_rows(stores=2, weeks=43).query("date >= @week(40) and brand == 'A'")
    newer = newer.assign(units=newer["units"].mask(newer["date"] == week(42)), price=9.5)
    demand = deepshift.demand(newer, run=run, out=tmp_path).pricing.demand
    assert set(demand["date"]) == {week(42)}
    assert list(demand.loc[demand["brand"] == "A", "price"]) == [9.5, 9.5]


@pytest.mark.parametrize(
    ("plan", "message"),
    [
        (PLAN.drop(columns="price"), 'no column "price"'),
        (PLAN.assign(price=0), "not a price above 0"),
        (PLAN.assign(date=week(3)), "has sales already"),
        (pd.concat([PLAN, PLAN]), "one planned price"),
    ],
)
def test_a_bad_plan_is_refused_and_leaves_nothing(run, tmp_path, plan, message):
    with pytest.raises(deepshift.UserError, match=message):
        deepshift.demand(run=run, plan=plan, out=tmp_path / "scored")
    assert not (tmp_path / "scored").exists()


def test_order_lines_with_views_are_saved_and_score_a_plan(tmp_path, unillustrated):
    lines = order_lines()
    lines[["ordered", "product"]].to_csv(tmp_path / "views.csv", index=False)
    data = {"views": tmp_path / "views.csv", "static": "category"}
    first = deepshift.demand(lines, data=data, members="tree,log-log", out=tmp_path / "run")
    plan = first.pricing.demand[["product", "seller", "price"]]
    second = deepshift.demand(plan, run=first.folder, out=tmp_path / "scored")
    pd.testing.assert_frame_equal(first.pricing.demand, second.pricing.demand)


def test_the_study_prints_the_papers_tables_beside_ours(run, tmp_path, capsys):
    config = ["--config", str(CONFIGS / "studies" / "marketplace.yaml")]
    small = ["--subsets", "2", "--folds", "2", "--jobs", "1", "--out", str(tmp_path)]
    assert main(["demand", str(run.parent / "sales.csv"), *config, *small]) == 0
    printed = capsys.readouterr().out
    for words in ("Table 1", "Table 4", "1.864", "ANOVA, level 2", "t-test", "The data differ"):
        assert words in printed


def test_the_orange_juice_config_tests_on_32791_rows(shared, tmp_path, unillustrated, monkeypatch):
    monkeypatch.chdir(shared)  # the config's path starts with ../shared
    config = ["--config", str(CONFIGS / "demand" / "orange-juice.yaml")]
    assert main(["demand", *config, "--members", "elastic-net", "--out", str(tmp_path)]) == 0
    assert set(pd.read_csv(tmp_path / "leaderboard.csv")["rows"]) == {32_791}
    sales = pd.read_csv(shared / "data" / "orange-juice" / "weekly.csv.gz")
    lowest = sales.groupby(["store", "brand"])["price"].min()
    assert list(pd.read_csv(tmp_path / "demand.csv")["lowest_price"]) == list(lowest)


def test_a_saved_stack_names_no_code_of_ours(run):
    assert b"deepshift" not in ZipFile(run / "stack.skops").read("schema.json")


def test_a_device_that_is_not_there_is_refused(tmp_path):
    with pytest.raises(deepshift.UserError, match="--device cpu"):
        deepshift.demand(TABLE, device="cuda:99", out=tmp_path)


def test_the_answer_comes_first_and_sums_the_profit(run, tmp_path, capsys, unillustrated):
    demand = pd.read_csv(run / "demand.csv")
    gain = f"from {demand['profit'].sum():,.0f} to {demand['best_profit'].sum():,.0f}"
    assert main(["demand", "--run", str(run), "--out", str(tmp_path)]) == 0
    first, *rest = capsys.readouterr().out.splitlines()
    assert "profit" in first and gain in first and any("best_profit" in line for line in rest)
    page = (run / "report.html").read_text()
    assert page.index(gain) < page.index("were missed by") < page.index("<table")
    assert "wape" not in page.lower()
