"""Lightning's parts in the two stages of `deepshift fit`, and when such a fit is resumed."""

from datetime import timedelta
from pathlib import Path

import lightning as L
import pandas as pd
import pytest
import torch
import yaml
from lightning.pytorch import callbacks as stock
from lightning.pytorch.cli import ReduceLROnPlateau
from lightning.pytorch.plugins import MixedPrecision
from trainers import SALES, SMALL

import deepshift
from deepshift import GRUModule, UserError
from deepshift.cli import main
from deepshift.training.callbacks.records import ResumePoint

pytestmark = pytest.mark.filterwarnings("ignore")
MODEL = SMALL | {"name": "gru", "epochs": 4}
FIT = ["fit", "sales.csv", *(f"--model.{name}={value}" for name, value in MODEL.items())]
ADD = "--trainer.callbacks+="
STEERING = {
    "accumulation": "--trainer.accumulate_grad_batches 2",
    "clipping": "--trainer.gradient_clip_val 0.001",
    "ema": f"{ADD}EMAWeightAveraging --trainer.callbacks.decay 0.7",
    "swa": f"{ADD}StochasticWeightAveraging --trainer.callbacks.swa_lrs 0.05",
    "schedule": f"{ADD}GradientAccumulationScheduler --trainer.callbacks.scheduling {{1:\t2}}",
    "rate": f"{ADD}LearningRateFinder --trainer.callbacks.num_training_steps 20 "
    "--trainer.callbacks.max_lr 0.05",
    "size": f"{ADD}BatchSizeFinder --trainer.callbacks.max_trials 2",
}


@pytest.fixture(autouse=True)
def sales_file(in_scratch):
    SALES.to_csv("sales.csv", index=False)


def fit(flags, out):
    return main(
        [*FIT, *(flag.replace("\t", " ") for flag in flags.split(" ") if flag), "--out", out]
    )


def forecast(folder):
    return Path(folder, "forecast.csv").read_text()


def stop_after(epochs, monkeypatch):
    """The next fit is interrupted once it has saved so many epochs."""
    saved, save = [], ResumePoint.on_train_epoch_end

    def save_and_stop(*arguments):
        saved.append(save(*arguments))
        if len(saved) == epochs:
            raise KeyboardInterrupt

    monkeypatch.setattr(ResumePoint, "on_train_epoch_end", save_and_stop)


@pytest.mark.parametrize("epochs", [2, 5])
@pytest.mark.parametrize("name", STEERING)
def test_what_steers_a_fit_is_recorded_and_must_be_the_same_to_resume(name, epochs, monkeypatch):
    flags = f"{STEERING[name]} --model.epoch_steps 6"
    assert (
        fit(flags, "whole") == main(["fit", "--config", "whole/config.yaml", "--out", "again"]) == 0
    )
    stop_after(epochs, monkeypatch)
    assert fit(flags, "broken") == 130
    assert fit("--model.epoch_steps 6", "broken") == 2
    by_checkpoint = main(["fit", "--ckpt_path", "broken/last.ckpt"])
    assert by_checkpoint == (2 if ADD in flags else 0)  # a checkpoint brings no code
    assert by_checkpoint == 0 or fit(flags, "broken") == 0
    assert forecast("whole") == forecast("again") == forecast("broken")


class Frozen(GRUModule):
    @property
    def backbone(self):
        return self.network.encoder


def test_a_backbone_that_was_thawed_stays_so_after_a_resume(monkeypatch):
    def run(out):
        trainer = {"callbacks": [stock.BackboneFinetuning(1)]}
        return deepshift.fit(SALES, model=MODEL | {"name": Frozen}, trainer=trainer, out=out)

    run("whole")
    stop_after(2, monkeypatch)
    with pytest.raises(KeyboardInterrupt):
        run("broken")
    run("broken")
    assert forecast("whole") == forecast("broken")


def rates(folder):
    by_stage = pd.read_csv(f"{folder}/metrics.csv").groupby("stage")["lr"].agg(list)
    return by_stage["validation"], by_stage["all history"]


@pytest.mark.parametrize("optimizer", ["", "--optimizer Adam"])
def test_the_refit_takes_the_rate_that_the_first_stage_found(optimizer):
    assert fit(f"{STEERING['rate']} --model.epoch_steps 6 {optimizer}", "a") == 0
    first, second = rates("a")
    assert first[0] not in (0.01, 0.001) and second == first[: len(second)]


def test_the_refit_takes_the_batch_size_that_the_first_stage_found():
    sizes = set()
    watch = stock.LambdaCallback(on_train_batch_start=lambda *a: sizes.add(a[2].origin.shape[1]))
    deepshift.fit(SALES, model=MODEL, trainer={"callbacks": [stock.BatchSizeFinder(), watch]})
    assert len(sizes) == 1


class Watchful(GRUModule):
    def configure_optimizers(self):
        adam = torch.optim.Adam(self.parameters(), lr=0.01)
        halving = ReduceLROnPlateau(adam, "val_loss", factor=0.5, patience=0, threshold=0.9)
        return {"optimizer": adam, "lr_scheduler": {"scheduler": halving, "monitor": "val_loss"}}

    def configure_callbacks(self):
        return [stock.EarlyStopping("val_loss"), stock.ModelCheckpoint("saved", "{val_loss}")]


def test_the_refit_repeats_a_schedule_that_followed_validation():
    deepshift.fit(SALES, model=MODEL | {"name": Watchful}, out="a")
    first, second = rates("a")
    assert first == [0.01, 0.01, 0.005, 0.0025] and second == first[: len(second)] and second[2:]
    assert len(list(Path("saved").iterdir())) == 1


@pytest.mark.parametrize("model", ["--model tft-guided", "--model.strategy recursive"])
@pytest.mark.parametrize("flag", ["--trainer.gradient_clip_val 1", "--trainer.logger true"])
def test_a_model_that_would_ignore_the_trainers_settings_refuses_them(model, flag, capsys):
    assert main(f"fit sales.csv {model} {flag}".split()) == 2
    assert "the trainer settings are for a network" in capsys.readouterr().err


@pytest.mark.parametrize(
    "flags",
    [
        f"{ADD}Timer --trainer.callbacks.duration 00:00:10:00",
        f"{ADD}TQDMProgressBar",
        f"{ADD}ModelCheckpoint --trainer.callbacks.dirpath 1e3",
    ],
)
def test_a_callback_that_only_watches_changes_nothing_and_is_recorded(flags):
    assert (
        fit(flags, "a") == fit("", "b") == main(["fit", "--config", "a/config.yaml", "--out", "c"])
    )
    assert forecast("a") == forecast("b") == forecast("c")
    [recorded] = yaml.safe_load(Path("c/config.yaml").read_text())["trainer"]["callbacks"]
    assert flags.split()[0].endswith(recorded["class_path"].rpartition(".")[2])


@pytest.mark.parametrize("text", ["007", "10:00", "2024_01", "1e3", "NO"])
def test_a_loggers_text_stays_as_typed(text):
    logger = (
        f"--trainer.logger CSVLogger --trainer.logger.save_dir logs --trainer.logger.name {text}"
    )
    assert fit(f"{logger} --trainer.logger.version {text} --model.epochs 1", "a") == 0
    Path("logs").rename("first")
    assert main(["fit", "--config", "a/config.yaml", "--out", "b"]) == 0
    assert Path("first", text, text).is_dir() and Path("logs", text, text).is_dir()


def test_the_least_epochs_raise_the_models_limit_and_none_are_refused():
    assert fit("--trainer.min_epochs 6", "a") == 0 and len(rates("a")[0]) == 6
    assert fit("--trainer.max_epochs 0", "b") == 2


def test_a_step_that_optimises_by_itself_goes_through_both_stages():
    class Manual(GRUModule):
        def __init__(self, **settings):
            super().__init__(**settings)
            self.automatic_optimization = False

        def training_step(self, batch, batch_idx):
            self.optimizers().zero_grad()
            self.manual_backward(self.loss(batch).sum())
            self.optimizers().step()

    manual = deepshift.fit(SALES, model=MODEL | {"name": Manual})
    usual = deepshift.fit(SALES, model=MODEL | {"lr_decay": 1.0})
    pd.testing.assert_frame_equal(manual.forecast, usual.forecast)


def test_training_in_other_processes_is_refused():
    trainer = L.Trainer(accelerator="cpu", devices=2, strategy="ddp_spawn")
    with pytest.raises(UserError, match="other processes"):
        GRUModule().check(trainer)


@pytest.mark.parametrize("epochs", [2, 5])
def test_a_fit_resumes_with_the_very_objects_that_were_interrupted(epochs, monkeypatch):
    def trainer():
        watchers = [stock.EarlyStopping("val_loss"), stock.StochasticWeightAveraging(0.05)]
        return {"callbacks": watchers, "max_time": timedelta(hours=1)}

    deepshift.fit(SALES, model=MODEL, trainer=trainer(), out="whole")
    stop_after(epochs, monkeypatch)
    with pytest.raises(KeyboardInterrupt):
        deepshift.fit(SALES, model=MODEL, trainer=(same := trainer()), out="broken")
    deepshift.fit(SALES, ckpt_path="broken/last.ckpt", trainer={"callbacks": same["callbacks"]})
    assert forecast("whole") == forecast("broken")


@pytest.mark.parametrize(
    ("was", "now"),
    [
        ({"limit_train_batches": 1}, {"limit_train_batches": 1.0}),
        ({}, {"plugins": [MixedPrecision("bf16-mixed", "cpu")]}),
    ],
)
def test_a_change_that_is_easy_to_miss_is_refused_on_resuming(was, now, monkeypatch):
    stop_after(1, monkeypatch)
    with pytest.raises(KeyboardInterrupt):
        deepshift.fit(SALES, model=MODEL, trainer=was, out="a")
    with pytest.raises(UserError, match="not the fit that left"):
        deepshift.fit(SALES, model=MODEL, trainer=now, out="a")
