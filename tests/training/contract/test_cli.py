"""A user's own LightningCLI, and deepshift's."""

import importlib
import sys
from pathlib import Path

import pandas as pd
import pytest
import torch
from lightning.pytorch.cli import LightningCLI
from trainers import SALES, SMALL, trained

import deepshift
from deepshift import GRUModule, NetworkModule, SalesDataModule
from deepshift.cli import main
from deepshift.cli.lightning import NetworkCLI

pytestmark = pytest.mark.filterwarnings("ignore")
MODEL = " ".join(f"--model.{name} {value}" for name, value in SMALL.items())
QUIET = "--trainer.logger false --trainer.enable_progress_bar false --trainer.accelerator cpu"
STOCK = f"--data.source sales.csv --data.horizon 3 {QUIET}"
OURS = f"fit sales.csv --horizon 3 --model.epochs 2 {MODEL}"
PACKAGE = """
import deepshift, lightning, pathlib, torch

class Shifted(deepshift.GRUModule):
    def __init__(self, shift: float = 0.0, tag: str = "", **settings):
        '''Args:
            shift: Added to every output.
        '''
        super().__init__(**settings)
        self.shift = shift

    def forward(self, batch):
        return super().forward(batch) + self.shift

class Weighted(torch.nn.Module):
    def __init__(self, short: float = 1.0):
        super().__init__()
        self.short = short

    def forward(self, quantiles, target):
        return absolute(quantiles, target) * self.short

def absolute(quantiles, target):
    return (quantiles - target[..., None]).abs().mean(dim=-1)

class Marker(lightning.Callback):
    def setup(self, trainer, module, stage):
        pathlib.Path(stage.value).write_text(module.last_day)
"""


@pytest.fixture(autouse=True)
def own_package(in_scratch, tmp_path, monkeypatch):
    SALES.to_csv("sales.csv", index=False)
    Path("own_parts.py").write_text(PACKAGE)
    monkeypatch.syspath_prepend(tmp_path)
    yield
    sys.modules.pop("own_parts", None)


def stock(line, kind=GRUModule, **settings):
    return LightningCLI(kind, SalesDataModule, args=line.split(), **settings)


def checkpoint():
    [path] = Path("checkpoints").iterdir()
    return path


@pytest.mark.parametrize("name", ["TFT", "GRU", "LSTM", "RNN", "MLP", "WCNN"])
def test_the_stock_cli_fits_as_python_does_and_takes_its_own_checkpoint(name):
    kind = getattr(deepshift, f"{name}Module")
    cli = stock(f"fit {STOCK} {MODEL} --model.epochs 2 --data.data.country US", kind)
    trained(expected := kind(**SMALL), data=SalesDataModule(SALES, 3, {"country": "US"}),
            enable_checkpointing=False)  # fmt: skip
    assert torch.equal(cli.model.weights, expected.weights)
    path = checkpoint()
    forecast = cli.model.forecast()
    pd.testing.assert_frame_equal(NetworkModule.load_from_checkpoint(path).forecast(), forecast)
    pd.testing.assert_frame_equal(deepshift.load(path).predict(), forecast)
    Path("config.yaml").rename("fit.yaml")
    for command, metric in (("validate", "val_mae"), ("test", "test_mae"), ("predict", None)):
        cli = stock(f"{command} {STOCK} --ckpt_path {path}", kind, save_config_callback=None)
        assert not metric or cli.trainer.callback_metrics[metric] > 0
        pd.testing.assert_frame_equal(cli.model.forecast(), forecast)
    cli = stock(f"fit --config fit.yaml --ckpt_path {path} --trainer.max_epochs 3", kind)
    assert cli.trainer.global_step == 3 * SMALL["epoch_steps"]


def test_the_stock_cli_takes_a_runs_model():
    assert main(f"{OURS} --model gru --out a".split()) == 0
    cli = stock(f"predict {STOCK} --ckpt_path a/model.ckpt")
    pd.testing.assert_frame_equal(cli.model.forecast(), deepshift.load("a").predict())


class BySGD(GRUModule):
    def configure_optimizers(self):
        sgd = torch.optim.SGD(self.parameters(), lr=0.1)
        return [sgd], [torch.optim.lr_scheduler.StepLR(sgd, 1)]


SGD = "--optimizer SGD --optimizer.lr 0.1 --lr_scheduler StepLR --lr_scheduler.step_size 1"


def test_the_stock_cli_takes_an_optimiser():
    cli = stock(f"fit {STOCK} {MODEL} --model.epochs 2 {SGD}")
    trained(expected := BySGD(**SMALL))
    assert torch.equal(cli.model.weights, expected.weights)


@pytest.mark.parametrize(
    "flags",
    [
        "--model own_parts.Shifted --model.shift 0.5",
        "--model GRUModule --model.loss own_parts.absolute",
        "--model GRUModule --model.loss own_parts.Weighted --model.loss.short 3",
    ],
)
def test_the_stock_cli_takes_class_paths(flags):
    modes = {"kind": NetworkModule, "subclass_mode_model": True, "save_config_callback": None}
    fitted = stock(f"fit {STOCK} {flags} {MODEL} --model.epochs 1", **modes)
    again = stock(f"validate {STOCK} {flags} --ckpt_path {checkpoint()}", **modes)
    assert again.trainer.callback_metrics["val_loss"] == fitted.trainer.callback_metrics["val_loss"]
    expected = fitted.model.forecast()
    pd.testing.assert_frame_equal(deepshift.load(checkpoint()).predict(), expected)
    loaded = NetworkModule.load_from_checkpoint(checkpoint())
    pd.testing.assert_frame_equal(loaded.forecast(), expected)


def test_each_stage_of_the_command_trains_what_lightning_cli_built(monkeypatch):
    made, instantiate = [], LightningCLI.instantiate_classes

    def spy(cli):
        instantiate(cli)
        made.append((type(cli), cli.model, cli.datamodule, cli.trainer))

    monkeypatch.setattr(LightningCLI, "instantiate_classes", spy)
    assert main(f"{OURS} --model gru --out a".split()) == 0
    assert len(made) == 2
    for kind, module, data, trainer in made:
        assert (kind, type(module), trainer.datamodule) == (NetworkCLI, GRUModule, data)
        assert trainer.lightning_module is module and trainer.global_step
    assert torch.equal(module.weights, GRUModule.load_from_checkpoint("a/model.ckpt").weights)


def forecast_of(folder):
    return pd.read_csv(f"{folder}/forecast.csv")["mean"].tolist()


def test_the_command_takes_an_optimiser_and_records_it(capsys):
    assert main(f"{OURS} --model gru {SGD} --out a".split()) == 0
    deepshift.fit(SALES, model={"name": BySGD, "epochs": 2} | SMALL, horizon=3, out="b")
    assert main(["fit", "--config", "a/config.yaml", "--out", "c"]) == 0
    assert forecast_of("a") == forecast_of("b") == forecast_of("c")
    for flags in ("--lr_scheduler StepLR --lr_scheduler.step_size 1", f"--model wcnn {SGD}"):
        assert main(f"{OURS} {flags}".split()) == 2
    assert main(f"fit sales.csv --model ridge {SGD}".split()) == 2
    assert capsys.readouterr().err.count("error:") == 3


@pytest.mark.parametrize(
    "flags",
    [
        "--model own_parts.Shifted --model.shift 0.5 --model.tag 007",
        "--model own_parts:Shifted --model.shift 0.5 --model.tag 007",
        "--config {model:{class_path:own_parts.Shifted,init_args:{shift:0.5,tag:'007'}}}",
    ],
)
def test_the_command_takes_a_module_by_its_path_and_text_stays_as_typed(flags):
    flags = [flag.replace(":", ": ") if flag[0] == "{" else flag for flag in flags.split()]
    assert main([*OURS.split(), *flags, "--out", "a"]) == 0
    model = {"name": sys.modules["own_parts"].Shifted, "shift": 0.5, "epochs": 2} | SMALL
    deepshift.fit(SALES, model=model, horizon=3, out="b")
    assert main(["fit", "--config", "a/config.yaml", "--out", "c"]) == 0
    assert forecast_of("a") == forecast_of("b") == forecast_of("c")
    assert torch.load("c/model.ckpt")["model"]["tag"] == "007"


def test_forecast_takes_a_module_by_its_path_and_a_failed_import_is_named(capsys):
    assert (
        main(f"forecast sales.csv --model own_parts.Shifted {MODEL} --model.epochs 1".split()) == 0
    )
    Path("needy.py").write_text("import absent_dependency")
    importlib.invalidate_caches()
    assert main(f"{OURS} --model.loss needy.loss".split()) == 2
    assert "absent_dependency" in capsys.readouterr().err


def test_the_command_takes_a_loss_by_its_path():
    assert main(f"{OURS} --model gru --model.loss own_parts.absolute --out a".split()) == 0
    model = {"name": "gru", "loss": sys.modules["own_parts"].absolute, "epochs": 2} | SMALL
    deepshift.fit(SALES, model=model, horizon=3, out="b")
    assert main(["fit", "--config", "a/config.yaml", "--out", "c"]) == 0
    assert forecast_of("a") == forecast_of("b") == forecast_of("c")


def test_the_other_commands_run_their_trainers_callbacks_and_loggers():
    assert main(f"{OURS} --model gru --data.end 2023-05-10 --out a".split()) == 0
    watchers = "--trainer.callbacks own_parts.Marker --trainer.logger CSVLogger"
    for command in ("validate", "test", "predict"):
        line = f"{command} --ckpt_path a {watchers} --trainer.logger.save_dir {command}-logs"
        assert main([*line.split(), "--out", f"{command}-run"]) == 0
    assert Path("validate").read_text() < Path("test").read_text() == "2023-05-10"
    assert forecast_of("predict-run") == forecast_of("a")
    for command, metric in (("validate", "val_mae"), ("test", "test_mae")):
        logged = pd.read_csv(f"{command}-logs/lightning_logs/version_0/metrics.csv")[metric]
        scores = pd.read_csv(f"{command}-run/scores.csv")["mae"]
        assert logged.item() == pytest.approx(scores.item(), rel=0.15)
