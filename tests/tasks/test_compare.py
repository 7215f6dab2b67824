import json
from pathlib import Path

import pandas as pd
import pytest
import yaml
from panels import weekly_sales

import deepshift
from deepshift.cli import main
from deepshift.comparator.baselines import Baseline

STUDIES = Path(__file__).parents[2] / "configs/studies"
QUICK = {"members": 1, "hidden": 4, "epochs": 1, "epoch_steps": 1, "sweep_epochs": 1}


@pytest.fixture
def sales(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    dates = pd.date_range("2024-01-01", periods=120)
    table = pd.DataFrame(weekly_sales(2, 120).T.round(2), dates, ["<b>north</b>", "=1+1"])
    table.rename_axis("date").reset_index().melt(
        "date", var_name="store", value_name="sales"
    ).to_csv("sales.csv", index=False)
    return "sales.csv"


def test_the_command_writes_its_tables_and_its_config_repeats_it(sales):
    flags = "--models last-week,ridge --targets actual,weekly-diff --test_start 2024-04-16 --step 7"
    assert main(["compare", sales, *flags.split(), "--quantiles", "0.75", "--out", "a"]) == 0
    rows, board = pd.read_csv("a/backtest.csv"), pd.read_csv("a/leaderboard.csv")
    assert list(rows)[:10] == [
        "model",
        "store",
        "origin",
        "date",
        "lead",
        "actual",
        "forecast",
        "mean",
        "q10",
        "q75",
    ]
    assert set(board["model"]) == {"last-week", "ridge", "ridge weekly-diff"}
    assert board["rows"].tolist() == [2 * 14] * 3
    by_hand = (rows["actual"] - rows["forecast"]).abs().groupby(rows["model"]).mean().sort_values()
    assert board["mae"].tolist() == pytest.approx(by_hand.tolist(), abs=1e-3)
    assert set(rows["store"]) == {"<b>north</b>", "'=1+1"}
    assert "&lt;b&gt;north" in Path("a/report.html").read_text()

    assert main(["compare", "--config", "a/config.yaml", "--out", "b"]) == 0
    pd.testing.assert_frame_equal(pd.read_csv("b/backtest.csv"), rows)


def test_a_failure_loses_nothing_and_a_rerun_fits_only_what_is_left(sales, monkeypatch):
    fits, fit = [], Baseline.fit

    def flaky(self, *args):
        fits.append(self.settings["name"])
        if fits == ["yesterday"]:
            raise MemoryError("out of memory")
        return fit(self, *args)

    monkeypatch.setattr(Baseline, "fit", flaky)
    first = deepshift.compare(sales, models="yesterday,last-week", out="a").leaderboard
    assert first.set_index("model")["error"].dropna().to_dict() == {
        "yesterday": "MemoryError: out of memory"
    }
    second = deepshift.compare(sales, models="yesterday,last-week", out="a").leaderboard
    assert fits == ["yesterday", "last-week", "yesterday"]
    assert second["mae"].notna().tolist() == [True, True]
    deepshift.compare(sales, models="last-week", out="a", overwrite=True)
    assert len(fits) == 4
    assert len(list(Path("a/finished").iterdir())) == 1


def test_a_damaged_backtest_of_an_unfinished_run_is_made_again(sales):
    whole = deepshift.compare(sales, models="yesterday,last-week", out="a").backtest
    Path("a/run.json").unlink()
    for file, damage in zip(Path("a/finished").iterdir(), (b"", b"PAR1 cut"), strict=True):
        file.write_bytes(damage)
    assert deepshift.compare(sales, models="yesterday,last-week", out="a").backtest.equals(whole)


def test_a_comparison_does_not_replace_the_run_that_it_scores(sales):
    deepshift.fit(sales, data={"end": "2024-04-20"}, model="last-week", out="a")
    before = {path.name: path.read_bytes() for path in Path("a").iterdir()}
    with pytest.raises(deepshift.UserError, match="must stay"):
        deepshift.compare(sales, models="a,yesterday", out="a", overwrite=True)
    assert {path.name: path.read_bytes() for path in Path("a").iterdir()} == before


def test_a_fit_folder_is_scored_only_after_its_training(sales):
    deepshift.fit(sales, data={"end": "2024-04-20"}, model={"name": "mlp"} | QUICK, out="net")
    result = deepshift.compare(
        sales, models=[Path("net"), "last-week"], test_start="2024-04-01", horizon=3
    )
    first = result.backtest.groupby("model", observed=True)["origin"].min()
    assert first.tolist() == [pd.Timestamp("2024-04-21")] * 2
    assert result.leaderboard["rows"].nunique() == 1


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--models rige", 'Did you mean "ridge"'),
        ("--models ridge,ridge", "listed twice"),
        ("--models ridge --model.colour 3", "colour"),
        ("--models no.such.Regressor", "cannot be made"),
        ("--models ridge --test_start 2030-01-01", "2024-01-01 to 2024-04-29"),
        ("--models ridge --test_start soon", "YYYY-MM-DD"),
        ("--models ridge --step 0", "step"),
        ("--models ridge --quantiles 90", "between 0 and 1"),
    ],
)
def test_a_mistake_is_named_and_leaves_no_folder(sales, capsys, flags, message):
    assert main(["compare", sales, *flags.split(), "--out", "a"]) == 2
    assert message in capsys.readouterr().err
    assert not Path("a").exists()


@pytest.mark.parametrize("name", ["restaurant-day", "restaurant-week"])
def test_a_study_lists_a_model_for_each_published_row(name):
    config = yaml.safe_load((STUDIES / f"{name}.yaml").read_text())
    names = {model if isinstance(model, str) else model["name"] for model in config["models"]}
    assert {row[0] for row in config["study"]["published"]} - names == {"tft-reduced"}


@pytest.mark.parametrize("name", ["restaurant-day", "restaurant-week"])
def test_a_cut_down_study_prints_ours_beside_theirs(name, sales, capsys):
    config = yaml.safe_load((STUDIES / f"{name}.yaml").read_text())
    config |= {"data": {}, "test_start": "2024-04-09", "targets": ["actual"], "workers": 1}
    config["models"] = [
        {"name": "tft"} | QUICK,
        {"name": "lstm", "select": "auto"} | QUICK,
        {"name": "lasso", "select": "auto"},
        "last-week-enhanced",
    ]
    config["study"]["seeds"] = 2
    Path("study.yaml").write_text(json.dumps(config))
    assert main(["compare", sales, "--config", "study.yaml", "--out", "a"]) == 0
    table = pd.read_csv("a/study.csv").set_index("model")
    published = {
        "restaurant-day": ("paper_mae", 220),
        "restaurant-week": ("paper_mae_best_weekday", 215),
    }
    assert table.loc["tft-reduced", published[name][0]] == published[name][1]
    assert set(pd.read_csv("a/chosen.csv")["seeds"]) == {2}
    assert "Beside the study" in capsys.readouterr().out
    assert Path("a/report.html").read_text().count("<svg") >= 4
