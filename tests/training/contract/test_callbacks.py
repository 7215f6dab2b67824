"""Every callback that Lightning ships, and its Tuner, has its documented effect or is refused."""

from pathlib import Path

import pandas as pd
import pytest
import torch
from lightning.fabric.utilities.spike import TrainingSpikeException
from lightning.pytorch import callbacks as stock
from lightning.pytorch.loggers import CSVLogger
from lightning.pytorch.tuner import Tuner
from trainers import SALES, SMALL, STEPS, Weights, built, plain, sales, trained

import deepshift
from deepshift import GRUModule, MLPModule, NetworkModule, UserError, WCNNModule

pytestmark = pytest.mark.filterwarnings("ignore")
COVERED = set()


def covers(*names):
    COVERED.update(names)
    return lambda test: test


def logged(logger):
    return pd.read_csv(f"{logger.log_dir}/metrics.csv")


def test_none_is_left_out():
    assert set(stock.__all__) == COVERED


@covers("EarlyStopping")
def test_early_stopping_ends_the_fit():
    stopper = stock.EarlyStopping("val_mae", min_delta=1e9, patience=2)
    assert trained(MLPModule(**SMALL), stopper, max_epochs=9).current_epoch == 3


@covers("ModelCheckpoint", "Checkpoint")
def test_the_best_checkpoint_scores_and_forecasts_as_that_epoch_did():
    saver, watch = stock.ModelCheckpoint("saved", monitor="val_loss", mode="max"), Weights()
    trainer = trained(MLPModule(**SMALL), saver, watch, max_epochs=3)
    loaded = MLPModule.load_from_checkpoint(saver.best_model_path)
    epoch = torch.load(saver.best_model_path)["epoch"]
    assert epoch < 2 and torch.equal(loaded.weights, watch.epochs[epoch])
    [scores] = trainer.validate(datamodule=sales(), ckpt_path="best")
    assert scores["val_loss"] == pytest.approx(saver.best_model_score.item())
    served = deepshift.load(saver.best_model_path).predict(SALES)
    pd.testing.assert_frame_equal(served, loaded.forecast(SALES))


def test_a_checkpoint_by_steps_resumes_in_the_middle_of_an_epoch():
    saver = stock.ModelCheckpoint("saved", "{step}", every_n_train_steps=2, save_top_k=-1)
    trained(MLPModule(**SMALL), saver)
    assert sorted(path.stem for path in Path("saved").iterdir()) == ["step=2", "step=4", "step=6"]
    trainer = plain()
    trainer.fit(MLPModule(**SMALL), sales(), ckpt_path="saved/step=4.ckpt")
    assert trainer.global_step == 2 * STEPS


@covers("OnExceptionCheckpoint", "LambdaCallback", "Callback")
def test_an_exception_leaves_a_checkpoint_of_that_moment():
    def fail(trainer, module, *_):
        if trainer.global_step == 4:
            raise InterruptedError

    module, failing = MLPModule(**SMALL), stock.LambdaCallback(on_train_batch_start=fail)
    with pytest.raises(InterruptedError):
        trained(module, stock.OnExceptionCheckpoint("."), failing)
    assert torch.equal(MLPModule.load_from_checkpoint("on_exception.ckpt").weights, module.weights)


@covers("LearningRateMonitor")
def test_the_monitor_logs_the_mean_rate_as_it_decays():
    module, logger = MLPModule(lr=[0.005, 0.015], lr_decay=0.5, **SMALL), CSVLogger(".")
    monitor = stock.LearningRateMonitor("epoch", log_weight_decay=True)
    trained(module, monitor, logger=logger, max_epochs=3)
    rows = logged(logger)
    assert rows["lr-MemberAdamW"].dropna().tolist() == pytest.approx([0.01, 0.005, 0.0025])
    assert rows["lr-MemberAdamW-weight_decay"].max() == pytest.approx(0.01)
    assert rows["val_mae"].count() == rows["train_loss"].count() == 3


@covers("DeviceStatsMonitor")
def test_device_stats_reach_the_logger():
    pytest.importorskip("psutil", reason="Lightning needs psutil for a CPU's figures")
    logger = CSVLogger(".")
    trained(MLPModule(**SMALL), stock.DeviceStatsMonitor(True), logger=logger, log_every_n_steps=1)
    assert logged(logger).filter(like="on_train_batch_end/cpu_percent").count().sum() == 2 * STEPS


@covers("ThroughputMonitor")
def test_throughput_counts_the_windows():
    monitor = stock.ThroughputMonitor(lambda batch: batch.origin.numel(), window_size=2)
    module, logger = MLPModule(batch_size=5, **SMALL), CSVLogger(".")
    trained(module, monitor, logger=logger, log_every_n_steps=1)
    assert logged(logger).filter(regex="train.samples$").max().item() == 2 * STEPS * 2 * 5


@covers("ModelSummary", "RichModelSummary")
@pytest.mark.parametrize("summary", [stock.ModelSummary, stock.RichModelSummary])
def test_a_summary_counts_the_built_network(summary):
    class Counting(summary):
        def summarize(self, rows, total, *others, **settings):
            super().summarize(rows, total, *others, **settings)
            self.total = total

    trained(module := MLPModule(**SMALL), counting := Counting())
    assert counting.total == module.weights.numel()


@covers("ProgressBar", "TQDMProgressBar", "RichProgressBar")
@pytest.mark.parametrize("bar", [stock.TQDMProgressBar, stock.RichProgressBar])
def test_a_bar_shows_the_steps_of_an_epoch(bar, capsys):
    trained(MLPModule(**SMALL), bar(), enable_progress_bar=True)
    assert f"{STEPS}/{STEPS}" in "".join(capsys.readouterr())


@covers("Timer")
def test_a_timer_that_has_run_out_leaves_what_was_trained():
    trainer = trained(module := MLPModule(**SMALL), stock.Timer("00:00:00:00"), watch := Weights())
    assert trainer.global_step <= 1
    assert module.forecast(SALES)["forecast"].gt(0).all()
    assert not trainer.global_step or torch.equal(module.weights, watch.steps[-1])


@covers("SpikeDetection")
def test_a_spike_in_the_loss_is_detected():
    class Spiking(MLPModule):
        def loss(self, batch):
            return super().loss(batch) * (1000 if self.global_step == 2 else 1)

    trained(MLPModule(**SMALL), stock.SpikeDetection())
    with pytest.raises(TrainingSpikeException, match="batch 2"):
        trained(Spiking(**SMALL), stock.SpikeDetection())


@covers("BasePredictionWriter")
def test_a_prediction_writer_gets_the_forecast():
    class Writer(stock.BasePredictionWriter):
        def write_on_batch_end(self, trainer, module, prediction, *_):
            self.table = prediction

    trained(module := MLPModule(**SMALL))
    plain(writer := Writer()).predict(module, sales())
    pd.testing.assert_frame_equal(writer.table, module.forecast(SALES))


@covers("GradientAccumulationScheduler")
def test_accumulation_follows_its_schedule():
    schedule = stock.GradientAccumulationScheduler({0: 1, 1: STEPS})
    assert trained(MLPModule(**SMALL), schedule).global_step == STEPS + 1


def mean_of(weights):
    return torch.stack(weights).mean(dim=0)


def decayed(weights):
    average = weights[0]
    for later in weights[1:]:
        average = 0.7 * average + 0.3 * later
    return average


AVERAGES = {
    "WeightAveraging": (stock.WeightAveraging, lambda seen: mean_of(seen.steps)),
    "EMAWeightAveraging": (
        lambda: stock.EMAWeightAveraging(decay=0.7),
        lambda seen: decayed(seen.steps),
    ),
    "StochasticWeightAveraging": (  # of the weights that the second epoch and later ones start with
        lambda: stock.StochasticWeightAveraging(0.01, 2),
        lambda seen: mean_of(seen.epochs[:-1]),
    ),
}


@covers(*AVERAGES)
@pytest.mark.parametrize("name", ["tft", "gru", "wcnn"])
@pytest.mark.parametrize("kind", AVERAGES)
def test_the_average_of_the_weights_is_what_forecasts(kind, name):
    make, expected = AVERAGES[kind]
    settings = SMALL | ({"bound": 1.0} if name == "wcnn" else {})
    module = NetworkModule(name, **settings)
    trainer = trained(module, seen := Weights(), make(), max_epochs=4)
    torch.testing.assert_close(module.weights, expected(seen))
    assert module.best_epoch.tolist() == [4, 4]
    fresh = built(NetworkModule(name, **settings))  # whose masks and indices were never averaged
    fresh.load_weights(module.weights)
    fresh.stretch = module.stretch
    pd.testing.assert_frame_equal(module.forecast(SALES), fresh.forecast(SALES))
    trainer.save_checkpoint("a.ckpt")
    pd.testing.assert_frame_equal(deepshift.load("a.ckpt").predict(SALES), fresh.forecast(SALES))


def test_no_member_stops_before_stochastic_averaging_has_taken_effect():
    module = MLPModule(lr=0.5, lr_decay=1.0, patience=1, **SMALL)
    trainer = trained(module, stock.StochasticWeightAveraging(0.5), max_epochs=10)
    assert trainer.current_epoch == 10


@pytest.mark.parametrize("kind", AVERAGES)
def test_a_refit_averages_its_own_epochs_and_as_many_as_the_first_stage(kind):
    make, expected = AVERAGES[kind]
    trainer = {"callbacks": [seen := Weights(), make()]}
    run = deepshift.fit(SALES, model={"name": "gru", "epochs": 4} | SMALL, trainer=trainer)
    stages = pd.read_csv(run.folder / "metrics.csv")["stage"].value_counts()
    assert stages.to_dict() == {"validation": 4, "all history": 4}
    torch.testing.assert_close(run.model.trained.final.weights, expected(seen))


class WithBackbone(GRUModule):
    @property
    def backbone(self):
        return self.network.encoder


@covers("BackboneFinetuning", "BaseFinetuning")
def test_a_backbone_is_frozen_and_then_trained_at_its_own_rate():
    moves = []

    def before(trainer, module, *_):
        moves.append(module.backbone.layers[0].weight_hh.detach().clone())

    watch = stock.LambdaCallback(on_train_batch_start=before)
    thaw = stock.BackboneFinetuning(1, backbone_initial_lr=0.001, initial_denom_lr=1)
    trained(WithBackbone(weight_decay=0.0, **SMALL), thaw, watch, limit_val_batches=0)
    assert torch.equal(moves[0], moves[STEPS])
    first_step = (moves[STEPS + 1] - moves[STEPS]).abs().max()  # Adam's is its rate
    assert first_step.item() == pytest.approx(0.001, rel=0.01)


@covers("ModelPruning")
@pytest.mark.parametrize(
    ("module", "callback", "reason"),
    [
        (MLPModule, lambda: stock.ModelPruning("l1_unstructured"), "one member's against"),
        (MLPModule, stock.BackboneFinetuning, "property `backbone`"),
        (WCNNModule, stock.LearningRateFinder, "no learning rate"),
        (WCNNModule, stock.BatchSizeFinder, "all windows"),
        (WCNNModule, lambda: stock.GradientAccumulationScheduler({0: 2}), "whole gradient"),
    ],
)
def test_one_that_cannot_work_is_refused_with_the_reason(module, callback, reason):
    with pytest.raises(UserError, match=reason):
        trained(module(**SMALL), callback())


SEARCH = {"min_lr": 1e-4, "max_lr": 0.5, "early_stop_threshold": None}


def test_a_rate_that_the_tuner_finds_is_the_one_trained_at_and_stored():
    module, trainer = MLPModule(**SMALL), plain(max_epochs=7)
    found = Tuner(trainer).lr_find(module, datamodule=sales(), num_training=20, **SEARCH)
    assert len(set(found.results["loss"])) == 20 and found.suggestion() != 0.01
    trainer.fit(module, sales())
    trained(expected := MLPModule(lr=found.suggestion(), **SMALL), max_epochs=7)
    torch.testing.assert_close(module.weights, expected.weights)
    trainer.save_checkpoint("a.ckpt")
    assert MLPModule.load_from_checkpoint("a.ckpt").recipe.lr == found.suggestion()


@covers("LearningRateFinder")
def test_a_rate_that_the_callback_finds_is_trained_at():
    finder = stock.LearningRateFinder(num_training_steps=20, **SEARCH)
    trained(module := MLPModule(**SMALL), finder, max_epochs=7)
    trained(expected := MLPModule(lr=finder.optimal_lr.suggestion(), **SMALL), max_epochs=7)
    torch.testing.assert_close(module.weights, expected.weights)


def batch_sizes(sizes):
    return stock.LambdaCallback(on_train_batch_start=lambda *a: sizes.add(a[2].origin.shape[1]))


@pytest.mark.parametrize("given", [None, 7])
def test_a_batch_size_that_the_tuner_finds_is_the_one_trained_with(given):
    module, trainer = MLPModule(batch_size=given, **SMALL), plain(batch_sizes(sizes := set()))
    found = Tuner(trainer).scale_batch_size(module, datamodule=sales(), init_val=4, max_trials=4)
    trainer.fit(module, sales())
    assert sizes == {found} == {32} == {module.settings["batch_size"]}


@covers("BatchSizeFinder")
def test_the_batch_size_callback_stops_at_the_number_of_windows():
    finder, data = stock.BatchSizeFinder(), sales()
    trained(MLPModule(**SMALL), finder, batch_sizes(sizes := set()), data=data)
    windows = len(data.train_dataloader().dataset)
    assert sizes == {finder.optimal_batch_size} and windows <= max(sizes) < 2 * windows
