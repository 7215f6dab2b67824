"""fit, validate, test and predict, as users type them."""

import json
from pathlib import Path

import pandas as pd
import pytest
import torch
from panels import weekly_sales

import deepshift
from deepshift.cli import main
from deepshift.models.registry import NETWORKS
from deepshift.runs.formats import FORMAT

CONFIGS = Path(__file__).parents[2] / "configs"
QUICK = "--model.hidden 8 --model.members 2 --model.epoch_steps 2 --trainer.max_epochs 2"


def sales_table(stores=2, days=90):
    dates = pd.date_range("2024-01-01", periods=days).rename("date")
    wide = pd.DataFrame(weekly_sales(stores, days).T.round(2), dates).add_prefix("s")
    return wide.reset_index().melt("date", var_name="store", value_name="sales")


def run(line):
    return main(line.split())


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sales_table().to_csv("sales.csv", index=False)


@pytest.fixture
def trained():
    assert run(f"fit sales.csv --model gru {QUICK} --out a") == 0


@pytest.mark.parametrize("name", NETWORKS)
def test_each_config_leaves_a_whole_run(name):
    assert run(f"fit --config {CONFIGS / name}.yaml --data.path sales.csv {QUICK}") == 0
    folder = Path("runs/latest")
    forecast = pd.read_csv(folder / "forecast.csv")
    assert list(forecast)[:7] == ["store", "date", "forecast", "mean", "q10", "q90", "status"]
    assert (
        forecast["date"].tolist() == [f"{d:%F}" for d in pd.date_range("2024-03-31", periods=7)] * 2
    )
    assert forecast.eval("0 <= q10 <= forecast <= q90").all()
    manifest = json.loads((folder / "run.json").read_text())
    assert (manifest["format"], manifest["last_day"], len(manifest["data_hash"])) == (
        FORMAT,
        "2024-03-30",
        64,
    )
    assert torch.load(folder / "model.ckpt", weights_only=True)["model"]["name"] == name
    assert set(pd.read_csv(folder / "metrics.csv")["stage"]) == {"validation", "all history"}
    if name == "tft":
        assert pd.read_csv(folder / "variables.csv").groupby("part")[
            "weight"
        ].sum().tolist() == pytest.approx([1] * 3, abs=0.01)
        assert pd.read_csv(folder / "attention.csv").groupby("lead")[
            "weight"
        ].sum().tolist() == pytest.approx([1] * 7, abs=0.01)


def test_without_a_file_the_forecast_is_labelled_simulated(capsys):
    assert run(f"fit --model mlp {QUICK} --horizon 10 --out a") == 0
    assert "simulated" in capsys.readouterr().out
    assert pd.read_csv("a/forecast.csv")["data"].tolist() == ["simulated"] * 10


def test_any_models_forecast_respects_closed_weekdays():
    assert run("fit --model ridge --out a") == 0
    assert pd.read_csv("a/forecast.csv").loc[0, ["forecast", "status"]].tolist() == [
        0,
        "assumed-closed",
    ]


def test_predict_and_the_stored_config_repeat_the_forecast(trained):
    assert run("predict --ckpt_path a/model.ckpt --out b") == 0
    assert run("fit --config a/config.yaml --out c") == 0
    assert run("fit --config a/config.yaml --seed_everything 1 --out d") == 0
    first, *others = (Path(folder, "forecast.csv").read_text() for folder in "abcd")
    assert [other == first for other in others] == [True, True, False]


def test_validate_scores_weights_that_never_saw_those_days(trained):
    assert run("validate --ckpt_path a/model.ckpt --out b") == 0
    assert run("fit --config a/config.yaml --model.refit false --out c") == 0
    assert Path("b/scores.csv").read_text() == Path("c/scores.csv").read_text()


def test_test_scores_the_days_after_training_and_says_if_there_are_none(trained, capsys):
    assert run("test --ckpt_path a --out b") == 0
    assert "these are the validation days" in capsys.readouterr().out
    sales_table(days=100).to_csv("later.csv", index=False)
    assert run("test --ckpt_path a --data.path later.csv --out c") == 0
    assert pd.read_csv("c/backtest.csv")["origin"].min() == "2024-03-31"


def test_init_from_starts_at_the_earlier_weights_on_new_dates_and_stores(trained):
    sales_table(stores=3, days=330).to_csv("later.csv", index=False)
    assert run("fit later.csv --init_from a --model.lr 1e-9 --trainer.max_epochs 1 --out b") == 0
    old, new = (torch.load(f"{folder}/model.ckpt")["state_dict"] for folder in "ab")
    torch.testing.assert_close(new["network.head.weight"], old["network.head.weight"])
    known = old["network.embedding.weight"].shape[1]
    assert new["network.embedding.weight"].shape[1] > known  # holidays that it had not met
    torch.testing.assert_close(
        new["network.embedding.weight"][:, :known], old["network.embedding.weight"]
    )
    assert pd.read_csv("b/forecast.csv")["store"].nunique() == 3


def test_python_takes_a_data_frame_and_gives_the_same_forecast(trained):
    model = {"name": "gru", "hidden": 8, "members": 2, "epoch_steps": 2, "epochs": 2}
    result = deepshift.fit(sales_table(), model=model, out="b")
    assert result.forecast["forecast"].tolist() == pytest.approx(
        pd.read_csv("a/forecast.csv")["forecast"], abs=1e-3
    )
    again = deepshift.predict(sales_table(), ckpt_path="b")
    pd.testing.assert_frame_equal(again.forecast, result.forecast)


def test_a_plan_comes_from_trailing_rows_and_closed_sundays_are_zero(shared):
    plan = shared / "data/rossmann/with_plan.csv"
    assert (
        run(f"fit {plan} --model mlp --data.known promo --model.epochs 3 --model.members 1 --out a")
        == 0
    )
    forecast = pd.read_csv("a/forecast.csv", parse_dates=["date"])
    by_day = forecast.groupby(forecast["date"].dt.day_name())["forecast"].median()
    assert len(forecast) == 70 and by_day["Sunday"] == 0
    assert by_day["Monday"] > 1.3 * by_day["Saturday"]  # Monday has the promotion


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit nowhere.csv", "nowhere.csv"),
        ("fit sales.csv --data.value takings", "takings"),
        ("fit sales.csv --model.hiden 8", 'Did you mean "hidden"'),
        ("fit sales.csv --model.hidden wide", "hidden"),
        ("fit sales.csv --model.members 0", "members"),
        ("fit sales.csv --horizon 0", "horizon"),
        ("fit sales.csv --colour red", "--colour"),
        ("fit sales.csv --out a", "--overwrite"),
        ("fit sales.csv --init_from a --model.hidden 9", "hidden was 8 and is 9"),
        ("predict", "ckpt_path"),
        ("predict --ckpt_path sales.csv", "not a deepshift checkpoint"),
        ("predict --ckpt_path a --out a --overwrite", "must stay"),
        ("frobnicate", "no command"),
    ],
)
def test_a_mistake_is_named_and_harms_no_earlier_run(trained, capsys, line, message):
    before = {path: path.read_bytes() for path in Path("a").iterdir()}
    assert run(line) == 2
    assert message in capsys.readouterr().err
    assert {path: path.read_bytes() for path in Path("a").iterdir()} == before


def test_yaml_keeps_norway_and_times_of_day():
    Path("lines.csv").write_text("time,sales\n2024-01-01 11:30,5\n2024-01-01 19:00,7\n")
    Path("c.yaml").write_text("data:\n  country: NO\n  shifts: {lunch: 10:00, dinner: 17:00}\n")
    assert run("prepare lines.csv --config c.yaml --out a") == 0
    assert pd.read_csv("a/sales.csv")[["shift", "sales"]].to_numpy().tolist() == [
        ["lunch", 5],
        ["dinner", 7],
    ]
    assert "country: 'NO'" in Path("a/config.yaml").read_text()
