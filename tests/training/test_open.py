"""The two public classes, under a plain Trainer."""

import numpy as np
import pandas as pd
import pytest
import torch
from frames import sales_frame
from lightning.pytorch import callbacks as stock
from lightning.pytorch.loggers import CSVLogger
from sklearn.metrics import mean_tweedie_deviance
from trainers import SALES, SMALL, plain, trained

import deepshift
from deepshift import NetworkModule, SalesDataModule, UserError
from deepshift.cli import main
from deepshift.nn.counts import half_deviance

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("name", ["tft", "wcnn"])
def test_a_plain_trainer_fits_validates_tests_predicts_and_saves(name):
    settings = SMALL | ({"bound": 1.0} if name == "wcnn" else {})
    data, model = SalesDataModule(SALES, horizon=3), NetworkModule(name, **settings)
    watchers = stock.EarlyStopping("val_loss"), stock.LearningRateMonitor()
    trainer = trained(model, *watchers, data=data, logger=True, enable_progress_bar=True)
    [validation], [test] = trainer.validate(model, datamodule=data), trainer.test(model, data)
    assert 0 < validation["val_mae"] != test["test_mae"] > 0
    forecast = model.forecast(SALES)
    assert list(forecast)[:7] == ["store", "date", "forecast", "mean", "q10", "q90", "status"]
    pd.testing.assert_frame_equal(trainer.predict(model, datamodule=data)[0], forecast)
    trainer.save_checkpoint("a.ckpt")
    loaded = NetworkModule.load_from_checkpoint("a.ckpt", weights_only=True)
    pd.testing.assert_frame_equal(loaded.forecast(SALES), forecast)
    pd.testing.assert_frame_equal(deepshift.predict(SALES, ckpt_path="a.ckpt").forecast, forecast)


@pytest.mark.usefixtures("on_cpu")
def test_the_command_trains_as_a_plain_trainer_does_and_its_model_loads():
    run = deepshift.fit(
        SALES, horizon=3, model={"name": "gru", "epochs": 2, "refit": False} | SMALL
    )
    trained(model := NetworkModule("gru", **SMALL), data=SalesDataModule(SALES, 3, test_days=0))
    pd.testing.assert_frame_equal(model.forecast(SALES), run.forecast)
    loaded = NetworkModule.load_from_checkpoint(run.folder / "model.ckpt")
    pd.testing.assert_frame_equal(loaded.forecast(SALES), run.forecast)


def test_test_days_reach_neither_the_weights_nor_the_validation():
    other = SALES.copy()
    other.loc[pd.to_datetime(other["date"]) >= "2023-05-04", "sales"] *= 3  # the last 28 days
    results = []
    for sales in (SALES, other):
        data, model = SalesDataModule(sales, 3), NetworkModule("mlp", **SMALL)
        trainer = trained(model, data=data)
        results.append((model.weights, trainer.validate(model, data), trainer.test(model, data)))
    first, second = results
    assert torch.equal(first[0], second[0]) and first[1] == second[1] and first[2] != second[2]
    with pytest.raises(UserError, match="has seen all of these sales"):
        trainer.test(model, SalesDataModule(sales_frame(110), 3))


def test_a_resumed_fit_ends_as_an_unbroken_one():
    whole, first, second = (NetworkModule("gru", **SMALL) for _ in range(3))
    trained(whole, max_epochs=4)
    trained(first, saver := stock.ModelCheckpoint("saved"))
    plain(max_epochs=4).fit(second, SalesDataModule(SALES, 3), ckpt_path=saver.best_model_path)
    assert torch.equal(second.weights, whole.weights)


def test_a_module_may_be_validated_first_and_trained_twice():
    model, data = NetworkModule("mlp", lr=0.02, **SMALL), SalesDataModule(SALES, 3)
    losses = [plain().validate(model, data)[0]["val_loss"]]
    for _ in range(2):
        losses.append(trained(model, data=data).validate(model, data)[0]["val_loss"])
    assert losses == sorted(set(losses), reverse=True)


def test_a_subclass_may_bring_arguments_a_step_and_an_optimiser():
    class Shrunk(NetworkModule):
        def __init__(self, name, penalty=0.0, **settings):
            super().__init__(name, **settings)

        def training_step(self, batch, index):
            size = sum(weight.square().sum() for weight in self.parameters())
            return super().training_step(batch, index) + self.hparams.penalty * size

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), lr=0.05)

    free, shrunk = Shrunk("mlp", **SMALL), Shrunk("mlp", penalty=1.0, **SMALL)
    trained(free, limit_val_batches=0)
    trained(shrunk, limit_val_batches=0).save_checkpoint("a.ckpt")
    assert shrunk.weights.norm() < 0.6 * free.weights.norm()  # 0.9 ** 6 steps
    assert Shrunk.load_from_checkpoint("a.ckpt").hparams.penalty == 1.0


def test_a_subclass_that_only_wraps_the_step_trains_as_the_class_does():
    class Wrapped(NetworkModule):
        def training_step(self, batch, index):
            return super().training_step(batch, index)

    modules = [kind("mlp", lr_decay=0.5, **SMALL) for kind in (NetworkModule, Wrapped)]
    for module in modules:
        trained(module, limit_val_batches=0)
    assert torch.equal(*(module.weights for module in modules))


@pytest.mark.parametrize(("target", "days"), [("daily-diff", 1), ("weekly-diff", 7)])
def test_the_data_module_offers_differences(target, days):
    data, model = SalesDataModule(SALES, 3, target=target), NetworkModule("mlp", **SMALL)
    table = data.dataset()
    np.testing.assert_allclose(
        table["target"], table.groupby("store")["sales"].diff(days), atol=1e-3
    )
    trained(model, data=data)
    assert model.hparams.target == model.layout.target == target
    with pytest.raises(UserError, match="target is actual"):
        trained(NetworkModule("mlp", target="actual"), data=data)


def test_a_forecast_from_the_newest_days_alone_must_be_asked_for():
    trained(model := NetworkModule("mlp", **SMALL))
    week = SALES[pd.to_datetime(SALES["date"]) >= "2023-05-25"]
    with pytest.raises(UserError, match="without the history"):
        model.forecast(week)
    assert "q95" in model.forecast(week, [0.95], data={"start": "2023-05-25"})


def test_fit_takes_stock_objects_and_its_config_repeats_the_run():
    SALES.to_csv("sales.csv", index=False)
    watchers = [
        stock.EarlyStopping("val_loss", min_delta=9.0, patience=1),
        stock.LearningRateMonitor(),
    ]
    trainer = {"logger": CSVLogger("logs", name="mine"), "callbacks": watchers}
    first = deepshift.fit("sales.csv", model={"name": "mlp"} | SMALL, trainer=trainer, out="a")
    assert main(["fit", "--config", "a/config.yaml", "--out", "b"]) == 0
    assert pd.read_csv("b/metrics.csv")["epoch"].max() == 2
    assert pd.read_csv("logs/mine/version_1/metrics.csv")["val_loss"].count() == 2
    np.testing.assert_allclose(pd.read_csv("b/forecast.csv")["mean"], first.forecast["mean"], 1e-4)


@pytest.mark.parametrize("power", [1.0, 1.5])
def test_the_deviance_is_scikit_learns(power):
    actual, mean = torch.tensor([0.0, 1, 5]), torch.tensor([0.3, 2, 4])
    expected = mean_tweedie_deviance(actual, mean, power=power)
    assert 2 * half_deviance(mean, actual, power).mean().item() == pytest.approx(expected, 1e-5)


@pytest.mark.parametrize("loss", ["poisson", "tweedie"])
def test_a_count_loss_learns_the_mean_of_rare_sales(loss):
    """The median is 0."""
    sales = sales_frame(400)
    sales["sales"] = np.random.default_rng(0).poisson(0.4, len(sales))
    settings = SMALL | {"epoch_steps": 20, "lr": 0.02, "batch_size": 64, "features": "none"}
    data = SalesDataModule(sales, 3, validation_days=0, test_days=0)
    trained(
        model := NetworkModule("mlp", loss=loss, closures=False, **settings),
        data=data,
        max_epochs=4,
    )
    assert model.forecast(sales)["mean"].mean() == pytest.approx(0.4, rel=0.25)
