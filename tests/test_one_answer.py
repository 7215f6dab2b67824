"""Every command publishes, and every backtest scores, the same figures for the same day."""

import lightning as L
import numpy as np
import pandas as pd
import pytest
from panels import weekly_sales

import deepshift

DAYS, FIGURES = 840, ["forecast", "mean", "q10", "q90"]
GRU = {"name": "gru", "members": 1, "hidden": 4, "epochs": 1, "epoch_steps": 3}
MODELS = [{"name": "ridge"}, {"name": "anchor"}, {"name": "weekday-mean"}, GRU]


def chain(seed):
    """Six stores up to a week after the origin, which falls in the week before Christmas."""
    random = np.random.default_rng(seed)
    origin = pd.Timestamp("2025-12-19") + pd.Timedelta(days=int(random.integers(7)))
    dates = pd.date_range(end=origin + pd.Timedelta(days=6), periods=DAYS + 7)
    names = ["steady", "unsure", "day off", "winter", "dead", "new"]
    sales = pd.DataFrame(weekly_sales(6, len(dates), seed=seed).T.round(2), dates, names)
    day, weekday = np.arange(len(dates)), dates.weekday == random.integers(7)
    nothing = [0.0, np.nan][seed % 2]  # as tills record a closed day
    sales.loc[(dates.month == 12) & (dates.day == 25), names[2:]] = nothing
    sales.loc[weekday & (day < DAYS), "day off"] = nothing
    sales.loc[(dates.dayofyear > 355) | (dates.dayofyear < 9), "winter"] = nothing
    sales.iloc[DAYS - 20 : DAYS : 7, names.index("unsure")] = nothing
    sales.loc[(day >= DAYS - random.integers(30, 200)) & (day < DAYS), "dead"] = nothing
    sales.loc[day < DAYS - random.integers(3, 40), "new"] = np.nan
    sales.iloc[DAYS:] = sales.iloc[DAYS:].fillna(0)  # so that every coming day is scored
    table = sales.rename_axis("date").melt(None, None, "store", "sales", ignore_index=False)
    return table.dropna().reset_index(), origin


def assert_same(table, expected, columns):
    own, theirs = (t.set_index(["store", "date"]).loc[:, columns] for t in (table, expected))
    pd.testing.assert_frame_equal(own.loc[theirs.index], theirs, check_dtype=False, atol=1e-3)


@pytest.mark.parametrize("seed", range(2 * len(MODELS)))
def test_all_commands_agree_on_closures_dead_stores_and_new_stores(seed, tmp_path):
    (whole, origin), model = chain(seed), MODELS[seed // 2]
    sales, data = whole[whole["date"] < origin], {"series": "store", "country": "US"}
    fitted = deepshift.fit(sales, data=data, model=model, out=tmp_path / "fit")
    run, expected = fitted.folder, fitted.forecast
    assert set(expected["status"]) == {"open", "assumed-closed", "inactive"}
    assert set(expected["flag"]) >= {"", "may be closed", "inactive", "short history"}
    assert not expected.loc[expected["status"] != "open", FIGURES].any(axis=None)

    for published in (
        deepshift.forecast(sales, run=run, out=tmp_path / "forecast").forecast,
        deepshift.predict(sales, ckpt_path=run, out=tmp_path / "predict").forecast,
        deepshift.load(run).predict(sales),
    ):
        assert_same(published, expected, [*FIGURES, "status", "if_open", "flag"])

    anew = {"models": [model], "test_start": f"{origin:%F}", "step": 7}
    for scored in (
        deepshift.compare(whole, data=data, out=tmp_path / "anew", **anew).backtest,
        deepshift.compare(whole, data=data, models=[str(run)], out=tmp_path / "run").backtest,
        deepshift.assess(whole, ckpt_path=run, out=tmp_path / "test").rows,
    ):
        assert_same(scored[scored["origin"] == origin], expected, FIGURES)


def test_a_module_under_a_trainer_agrees_with_its_loaded_checkpoint(tmp_path):
    whole, origin = chain(0)
    sales = whole[whole["date"] < origin]
    module = deepshift.NetworkModule(**GRU)
    data = deepshift.SalesDataModule(sales, data={"series": "store", "country": "US"})
    quiet = dict.fromkeys(["logger", "enable_checkpointing", "enable_progress_bar"], False)
    trainer = L.Trainer(max_epochs=1, accelerator="cpu", **quiet)
    trainer.fit(module, datamodule=data)
    trainer.save_checkpoint(tmp_path / "own.ckpt")
    expected = deepshift.load(tmp_path / "own.ckpt").predict(sales)
    assert {"assumed-closed", "inactive"} <= set(expected["status"])
    for table in (module.forecast(sales), *trainer.predict(module, datamodule=data)):
        pd.testing.assert_frame_equal(table, expected)


@pytest.mark.parametrize("model", [MODELS[0], GRU])
def test_a_sweep_scores_a_trial_as_compare_scores_the_model(model, tmp_path):
    whole, _ = chain(2)
    data, test_start = {"series": "store", "country": "US"}, whole["date"].max()
    settings = {"search": {"model.seed": [0]}, "sampler": "grid", "backtest_days": 14, "workers": 0}
    sweep = deepshift.sweep(
        whole, data=data, model=model, test_start=f"{test_start:%F}", out=tmp_path / "s", **settings
    )
    first = f"{test_start - pd.Timedelta(days=14):%F}"
    before = whole[whole["date"] < test_start]
    board = deepshift.compare(
        before, data=data, models=[model], test_start=first, out=tmp_path / "c"
    ).leaderboard
    assert sweep.trials["mae"].item() == pytest.approx(board["mae"].item())
