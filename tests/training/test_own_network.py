"""A plain nn.Module as the network: given as a class, or offered by an installed package."""

import sys
from pathlib import Path

import lightning as L
import pandas as pd
import pytest
import torch
from frames import sales_frame
from torch import nn

import deepshift
from deepshift import NetworkModule, SalesDataModule, UserError
from deepshift.cli import main
from deepshift.training import architectures

SALES = sales_frame(120)
QUICK = {"context": 7, "epoch_steps": 3}
PACKAGE = '''
from __future__ import annotations
import torch

class Linear(torch.nn.Module):
    """A line.

    Args:
        shift: Added to every output.
    """
    def __init__(self, shape, shift: float = 0.0, label_: str = "a", dropout=0):
        super().__init__()
        self.shape, self.shift, self.drop = shape, shift, torch.nn.Dropout(dropout)
        self.layer = torch.nn.Linear(shape.context * shape.past, shape.horizon * shape.outputs)

    def forward(self, past, future, static):
        outputs = self.layer(self.drop(past.flatten(1))) + self.shift
        return outputs.unflatten(1, (self.shape.horizon, -1))
'''
pytestmark = pytest.mark.filterwarnings("ignore")


class Own(nn.Module):
    def __init__(self, shape, kind="dense", width: int = 8):
        super().__init__()
        self.kind, self.gain = kind, nn.Parameter(torch.tensor(1.0))
        self.first = nn.Linear(shape.past, width)
        self.norm = nn.BatchNorm1d(width) if "norm" in kind else nn.Identity()
        self.gru = nn.GRU(width, width, batch_first=True) if "gru" in kind else None
        self.attend = kind == "attention" and nn.TransformerEncoderLayer(
            width, 2, 8, 0, batch_first=True
        )
        self.head = nn.Linear(width + shape.future + shape.static, shape.outputs)

    def forward(self, past, future, static):
        days = self.first(past)
        days = self.gru(days)[0] if self.gru else self.attend(days) if self.attend else days
        summary = torch.cat([self.norm(days[:, -1]), static], dim=-1)
        summary = summary[:, None].expand(-1, future.shape[1], -1)
        return self.gain * self.head(torch.cat([summary, future], dim=-1))


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def trained(**settings):
    model = NetworkModule(Own, **QUICK | settings)
    trainer = L.Trainer(max_epochs=2, logger=False, enable_progress_bar=False, accelerator="cpu")
    trainer.fit(model, datamodule=SalesDataModule(SALES, 3))
    return model


@pytest.mark.parametrize("kind", ["dense", "norm", "gru", "gru norm", "attention"])
def test_each_member_trains_as_it_would_alone(kind):
    together, alone = (
        trained(kind=kind, members=2, seed=[4, 5]),
        trained(kind=kind, members=1, seed=[5]),
    )
    assert together.network.batched == (kind in ("dense", "norm"))
    own = [m.network.state_dict()["own:head/weight"][-1] for m in (together, alone)]
    torch.testing.assert_close(*own, atol=1e-3, rtol=0)
    together.trainer.save_checkpoint("a.ckpt")
    loaded = NetworkModule.load_from_checkpoint("a.ckpt")
    pd.testing.assert_frame_equal(loaded.forecast(SALES), together.forecast(SALES))


def test_a_class_goes_through_fit_and_its_run_imports_nothing(monkeypatch):
    run = deepshift.fit(SALES, model={"name": Own, "epochs": 1} | QUICK, out="a")
    pd.testing.assert_frame_equal(deepshift.predict(SALES, ckpt_path="a").forecast, run.forecast)
    monkeypatch.setattr(architectures, "_given", {})
    monkeypatch.delitem(sys.modules, __name__, raising=False)
    with pytest.raises(UserError, match="is not imported"):
        deepshift.predict(SALES, ckpt_path="a")


def test_mistakes_are_named():
    class Flat(Own):
        def forward(self, *inputs):
            return super().forward(*inputs)[..., 0]

    class Clashing(nn.Module):
        def __init__(self, shape, context=3): ...

    for network, message in [(Flat, "must return"), (Clashing, "Rename"), (nn.Linear, "`shape`")]:
        with pytest.raises(UserError, match=message):
            deepshift.fit(SALES, model=network)


@pytest.fixture
def installed(tmp_path, monkeypatch):
    """What pip would leave in site-packages."""
    (record := tmp_path / "site/lines-1.dist-info").mkdir(parents=True)
    (record / "METADATA").write_text("Metadata-Version: 2.1\nName: lines\nVersion: 1\n")
    (record / "entry_points.txt").write_text("[deepshift.networks]\nline = own_lines:Linear\n")
    (tmp_path / "site/own_lines.py").write_text(PACKAGE)
    monkeypatch.syspath_prepend(tmp_path / "site")
    architectures.installed.cache_clear()
    yield
    architectures.installed.cache_clear()
    sys.modules.pop("own_lines", None)


def test_an_installed_network_serves_every_command(installed):
    SALES.to_csv("sales.csv", index=False)
    quick = "--model.context 7 --model.epochs 1 --model.epoch_steps 2 --model.members 2"
    search = "--search.model.dropout 0,0.5 --search.model.lr 0.01,0.02 --sampler grid --workers 0"
    for line in [
        f"fit sales.csv --model line --model.shift -1.5 --model.label_ text {quick} --out a",
        "predict --ckpt_path a --out b",
        f"compare sales.csv --models line,last-week --step 28 {quick} --out c",
        f"sweep sales.csv --model line {search} {quick} --out d",
    ]:
        assert main(line.split()) == 0
    stored = torch.load("a/model.ckpt", weights_only=True)["model"]
    assert [stored[key] for key in ("name", "shift", "label_", "dropout")] == [
        "line",
        -1.5,
        "text",
        0,
    ]
    assert Path("a/forecast.csv").read_text() == Path("b/forecast.csv").read_text()
    assert pd.read_csv("c/leaderboard.csv")["mae"].count() == 2
    assert pd.read_csv("d/trials.csv")["mae"].nunique() == 4
