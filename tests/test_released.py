"""The commands and Python in the manual of 0.1.0 still run. Only their training is cut short.

Those for SLURM are run by scripts/check_slurm.py, and stored runs are opened in tests/stored.
"""

import shlex
from contextlib import suppress
from pathlib import Path

import pandas as pd
import pytest
import torch
from frames import sales_frame
from markets import weekly_rows
from sklearn.datasets import load_iris
from stores import trial

import deepshift
from deepshift.cli import main
from deepshift.data.sample import sales_lines
from deepshift.optim.lbfgsb import LBFGSB

pytestmark = pytest.mark.filterwarnings("ignore")

SHORT = {"epochs": 1, "epoch_steps": 2, "members": 2}
QUICK = " ".join(f"--model.{name} {value}" for name, value in SHORT.items())
FILES = {
    "week.yaml": "data:\n  path: exports/\n  country: US-LA\n"
    "  shifts: {lunch: 11:00, dinner: 17:00}\nmodel:\n  name: auto\n  effort: 2\nhorizon: 14",
    "events.csv": "date,end,store,event\n2025-12-24,2025-12-26,,closed\n2025-12-29,,Harbour,open\n"
    "2026-03-06,2026-03-08,Harbour,festival",
    "shops.csv": 'store,country,shifts,seats\nHarbour,US-LA,"lunch=11:00,dinner=17:00",80',
    "crews.csv": "store,target cook,target server,minimum\nHarbour,220,150,2",
    "changes.csv": "store,date,end,shift,percent,amount,reason\n"
    "Harbour,2026-02-13,,dinner,,900,wedding party\n,2026-02-15,2026-02-17,,-20,,road closed",
}
PAGES = {
    "data and forecasting": """
        prepare export.csv --out runs/export --data.country US-LA
        prepare --config runs/export/config.yaml
        prepare export.csv --data.events events.csv --data.stores shops.csv --data.static seats
        forecast export.csv --out runs/week --data.country US-LA --start monday --staff.target 120
        forecast exports/ --run runs/week --out runs/friday
        forecast export.csv --run runs/week --data.stores crews.csv --adjustments changes.csv
        forecast --config week.yaml --start monday --model.effort 1
        configs
    """,
    "networks": f"""
        fit sales.csv --config configs/tft.yaml --data.country US-LA --out runs/a {QUICK}
        predict --ckpt_path runs/a --data.path newer.csv
        validate --ckpt_path runs/a
        test --ckpt_path runs/a --data.path newer.csv
        fit newer.csv --init_from runs/a --out runs/b
        fit sales.csv --config configs/gru.yaml --out runs/gru {QUICK}
        predict --ckpt_path runs/gru --out runs/predicted
        fit --config configs/wcnn.yaml --data.path sales.csv {QUICK}
    """,
    "models and sweeps": f"""
        compare sales.csv --models weekday-mean,ridge,gru,auto --test_start 2023-04-10 {QUICK}
        compare sales.csv --models wcnn,mlp,weekday-mean {QUICK}
        sweep sales.csv --config configs/sweeps/tft.yaml --out runs/tft-sweep {QUICK} \
            --trials 1 --workers 0 --backtest_days 14 --test_start 2023-04-24
        compare --config runs/tft-sweep/best.yaml --models anchor
        fit --config runs/tft-sweep/best.yaml
    """,
    "promotion and demand": """
        classify trial.csv --target Sales --group StoreID --edges 90,150 --out runs/trial \
            --repeats 1 --folds 2 --iterations 5 --candidates 2
        classify new-stores.csv --run runs/trial --out runs/new
        demand offers.csv --data.series store,brand --data.market store --data.known deal \
            --data.cost cost --out runs/juice --members tree,log-log
        demand --run runs/juice --plan plan.csv --out runs/next-week
    """,
}
LONG = """
    fit sales.csv --config configs/tft.yaml --trainer.devices 4
    demand --config configs/studies/marketplace.yaml --config configs/demand/olist.yaml
    demand --config configs/studies/marketplace.yaml --config configs/demand/orange-juice.yaml
    classify trial.csv --config configs/studies/promotion.yaml
    compare sales.csv --config configs/studies/restaurant-day.yaml --out runs/day
    compare sales.csv --config configs/studies/restaurant-week.yaml --out runs/week
"""


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("exports").mkdir()
    lines = sales_lines().query("Opened >= '2025-12-01'").assign(store="Harbour")
    offers = weekly_rows(2, 40).rename(columns={"promo": "deal"}).assign(cost=5)
    tables = {
        "export.csv": lines,
        "exports/export.csv": lines,
        "sales.csv": sales_frame(120),
        "newer.csv": sales_frame(134)
        .merge(sales_frame(120), "left", ["date", "store"])
        .pipe(lambda both: both.assign(sales=both.pop("sales_y").fillna(both.pop("sales_x")))),
        "trial.csv": trial(),
        "new-stores.csv": trial(6, 1).drop(columns="Sales"),
        "offers.csv": offers,
        "plan.csv": offers.tail(4)[["store", "brand", "price", "deal"]],
    }
    for name, table in tables.items():
        table.to_csv(name, index=False)
    for name, text in FILES.items():
        Path(name).write_text(text)


def commands(text):
    return [shlex.split(line) for line in text.strip().splitlines()]


@pytest.mark.parametrize("page", PAGES)
def test_the_commands_run(page):
    for command in commands(PAGES[page]):
        assert main(command) == 0, command


@pytest.mark.parametrize("command", commands(LONG), ids=lambda command: command[-1])
def test_the_settings_of_the_long_commands_are_taken(command, capsys):
    with suppress(SystemExit):
        main([*command, "--print_config"])
    assert "data:" in capsys.readouterr().out


def test_the_forecasting_functions_give_what_they_gave():
    frame = pd.read_csv("export.csv")
    read = deepshift.prepare(frame, data={"shifts": "lunch=11:00,dinner=17:00"})
    assert read.reading.panel.series == 2
    assert "Reconciliation" in read.reading.summary()
    week = deepshift.forecast(
        read.sales, data={"value": "sales"}, staff={"target": 120, "hours": 4}
    )
    for name in ("forecast", "totals", "staff", "reasons", "backtest", "leaderboard", "verdicts"):
        assert len(getattr(week, name)), name
    assert (week.folder / "report.html").exists()

    model = {"name": "gru"} | SHORT
    search = {"model.lr": {"low": 0.001, "high": 0.03, "log": True}, "model.hidden": [16, 32]}
    quick = {"trials": 2, "workers": 0, "backtest_days": 14, "test_start": "2023-04-24"}
    swept = deepshift.sweep("sales.csv", model=model, search=search, **quick)
    run = deepshift.fit(**swept.best, trainer={"accelerator": "cpu"})
    assert len(swept.trials) == 2
    assert "mae" in run.scores
    pd.testing.assert_frame_equal(deepshift.predict(ckpt_path=run.folder).forecast, run.forecast)
    assert len(deepshift.assess(ckpt_path=run.folder, span="validation").rows)


def test_the_functions_of_the_other_studies_give_what_they_gave():
    table = trial()
    result = deepshift.classify(
        table, target="Sales", group="StoreID", edges=[90, 150], repeats=1, folds=2, models="wcnn-2"
    )
    assert len(result.leaderboard)
    assert len(result.model.options(pd.read_csv("new-stores.csv"), vary="Promotion"))
    data = {"series": ["store", "brand"], "market": "store"}
    market = deepshift.demand(weekly_rows(2, 40), data=data, members="tree,log-log")
    assert len(market.pricing.demand) == 4
    assert len(market.pricing.prices)

    inputs, classes = load_iris(return_X_y=True)
    network = deepshift.WCNNClassifier(hidden=10, bound=2, random_state=0).fit(inputs, classes)
    assert network.score(inputs, classes) > 0.9
    chooser = deepshift.WCNNClassifier(hidden=(16, 8), bound="auto", iterations=5)
    assert chooser.fit(inputs, classes, groups=[*range(50)] * 3).bound_ > 0
    assert deepshift.WCNNRegressor(bound=2).fit(inputs, classes).predict(inputs).shape == (150,)

    weights, bounds = torch.zeros(2, 3, requires_grad=True), torch.tensor([[1.0], [3.0]])

    def closure():
        losses = (weights - 2).square().sum(dim=1)
        losses.sum().backward()
        return losses

    LBFGSB([weights], lower=-bounds, upper=bounds, iterations=100).minimise(closure)
    assert weights[:, 0].tolist() == pytest.approx([1, 2], abs=1e-3)
