"""Typed modules, subclasses and losses of one's own: trained, stored and served as written."""

import inspect
import sys
from functools import partial

import numpy as np
import pandas as pd
import pytest
import torch
from lightning.pytorch.callbacks import (
    BatchSizeFinder,
    EarlyStopping,
    LambdaCallback,
    LearningRateFinder,
)
from lightning.pytorch.tuner import Tuner
from torch import nn
from trainers import SALES, SMALL, STEPS, Weights, plain, sales, trained

import deepshift
from deepshift import GRUModule, MLPModule, NetworkModule, UserError, WCNNModule
from deepshift.models.registry import build
from deepshift.settings import defaults
from deepshift.training import architectures
from deepshift.training.recipe import Recipe

pytestmark = pytest.mark.filterwarnings("ignore")
TYPED = ("TFT", "GRU", "LSTM", "RNN", "MLP", "WCNN")
QUICK = SMALL | {"epochs": 2}


class Shifted(GRUModule):
    def __init__(self, shift: float = 0.0, **settings):
        super().__init__(**settings)
        self.shift = shift

    def forward(self, batch):
        return super().forward(batch) + self.shift


class WithBias(MLPModule):
    def __init__(self, **settings):
        super().__init__(**settings)
        self.bias = nn.Parameter(torch.zeros(()))

    def forward(self, batch):
        return super().forward(batch) + self.bias


class Fixed(NetworkModule):
    """Sets some settings itself, and renames another."""

    def __init__(self, width: int = 2, **settings):
        super().__init__("gru", hidden=2 * width, members=2, **settings)


class OnlyALoss(MLPModule):
    def loss(self, batch):
        return 2 * super().loss(batch)


def costly_when_short(quantiles, target):
    error = quantiles - target[..., None]
    return torch.where(error < 0, -9 * error, error).mean(dim=-1)


class Weighted(nn.Module):
    def __init__(self, short):
        super().__init__()
        self.register_buffer("short", torch.tensor(short))

    def forward(self, quantiles, target):
        error = quantiles - target[..., None]
        return torch.where(error < 0, -self.short * error, error).mean(dim=-1)


@pytest.fixture
def another_process(monkeypatch):
    """Call it to forget this file's classes and losses."""

    def forget():
        monkeypatch.setattr(architectures, "_given", {})
        monkeypatch.delitem(sys.modules, __name__, raising=False)

    return forget


@pytest.mark.parametrize("name", TYPED)
def test_a_typed_module_declares_and_documents_its_networks_settings(name):
    kind = getattr(deepshift, f"{name}Module")
    own, network = defaults(kind.__init__), defaults(architectures.BUILT_IN[name.lower()])
    assert network.items() <= own.items()
    for setting, parameter in list(inspect.signature(kind.__init__).parameters.items())[1:-1]:
        assert (
            parameter.annotation is not parameter.empty and f"{setting}:" in kind.__init__.__doc__
        )
    assert type(by_name := NetworkModule(name.lower())) is kind
    assert by_name.settings == kind().settings == build({"name": name.lower()}).settings


def test_the_base_declares_and_documents_every_setting_of_training():
    assert defaults(NetworkModule.__init__).keys() == {"name", *defaults(Recipe)}
    assert all(f"{name}:" in NetworkModule.__init__.__doc__ for name in defaults(Recipe))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: GRUModule(heads=2), 'no gru setting "heads"'),
        (lambda: GRUModule("tft"), "not a tft"),
        (lambda: GRUModule(loss="hubr"), 'Did you mean "huber"'),
        (lambda: GRUModule(loss=nn.L1Loss), r"object: L1Loss\(\)"),
        (lambda: type("Own", (NetworkModule,), {"__module__": "own"})("wcnn"), "on WCNNModule"),
        (lambda: trained(MLPModule(loss=lambda q, t: q.mean(), **SMALL)), "value for each target"),
        (lambda: deepshift.fit(SALES, model=GRUModule()), "Give the class"),
        (lambda: deepshift.fit(SALES, model={"name": Shifted, "shfit": 1}), "shfit"),
        (lambda: deepshift.fit(SALES, model={"name": Shifted, "shift": torch.ones(())}), "numbers"),
        (lambda: deepshift.fit(SALES, model={"name": Fixed, "hidden": 9}), "hidden"),
    ],
)
def test_a_mistake_is_named(make, message):
    with pytest.raises(UserError, match=message):
        make()


@pytest.mark.parametrize(
    "make",
    [
        lambda: Shifted(0.5, **SMALL),
        lambda: WithBias(**SMALL),
        lambda: Fixed(3, context=7, epoch_steps=STEPS),
    ],
)
def test_a_subclass_is_served_as_it_was_trained(make):
    trained(module := make()).save_checkpoint("a.ckpt")
    expected = module.forecast(SALES)
    pd.testing.assert_frame_equal(deepshift.load("a.ckpt").predict(SALES), expected)
    pd.testing.assert_frame_equal(deepshift.predict(SALES, ckpt_path="a.ckpt").forecast, expected)
    for kind in (type(module), NetworkModule):
        pd.testing.assert_frame_equal(kind.load_from_checkpoint("a.ckpt").forecast(SALES), expected)


def test_a_subclass_that_is_not_imported_is_served_only_if_it_changed_no_forecast(another_process):
    trained(Shifted(0.5, **SMALL)).save_checkpoint("shifted.ckpt")
    trained(module := OnlyALoss(**SMALL)).save_checkpoint("loss.ckpt")
    another_process()
    pd.testing.assert_frame_equal(
        deepshift.load("loss.ckpt").predict(SALES), module.forecast(SALES)
    )
    for load in (deepshift.load, NetworkModule.load_from_checkpoint):
        with pytest.raises(UserError, match="Shifted is not imported"):
            load("shifted.ckpt")


def test_an_argument_that_is_not_stored_is_asked_for():
    class Scaled(MLPModule):
        def __init__(self, scaler=None, **settings):
            super().__init__(**settings)
            self.save_hyperparameters(ignore="scaler")
            self.scaler = scaler or nn.Identity()

        def forward(self, batch):
            return self.scaler(super().forward(batch))

    trained(module := Scaled(nn.Tanh(), **SMALL)).save_checkpoint("a.ckpt")
    with pytest.raises(UserError, match="lacks the module's scaler"):
        deepshift.load("a.ckpt")
    loaded = Scaled.load_from_checkpoint("a.ckpt", scaler=nn.Tanh())
    pd.testing.assert_frame_equal(loaded.forecast(SALES), module.forecast(SALES))


@pytest.mark.parametrize(
    "model",
    [
        {"name": Shifted, "shift": 0.5} | QUICK,
        {"name": WithBias} | QUICK,
        {"name": Fixed, "width": 3, "context": 7, "epoch_steps": STEPS, "epochs": 2},
    ],
)
@pytest.mark.usefixtures("on_cpu")
def test_fit_takes_a_subclass_through_both_stages_and_on_to_later_fits(model):
    run = deepshift.fit(SALES, model=model, horizon=3, out="a")
    kind, settings = model["name"], {key: v for key, v in model.items() if key != "name"}
    trained(alone := kind(**settings), data=sales(test_days=0))
    validated, final = run.model.trained.validated, run.model.trained.final
    assert type(final) is kind and final.last_day > validated.last_day
    torch.testing.assert_close(validated.state_dict(), alone.state_dict())
    assert (run.folder / "report.html").exists() and run.scores is not None
    pd.testing.assert_frame_equal(deepshift.load("a").predict(SALES), run.forecast)
    for given in ({}, {"name": kind}):
        later = deepshift.fit(SALES, init_from="a", model=given | {"lr": 1e-9})
        torch.testing.assert_close(later.model.trained.final.state_dict(), final.state_dict())


def test_fit_takes_a_subclass_that_leaves_the_network_open():
    class Doubled(NetworkModule):
        def forward(self, batch):
            return 2 * super().forward(batch)

    run = deepshift.fit(SALES, model={"name": "rnn", "module": Doubled} | QUICK)
    final = run.model.trained.final
    assert (type(final), final.network.encoder.layers[0].kind) == (Doubled, "rnn")


def test_an_added_parameter_is_trained_and_ends_as_it_was_in_the_best_epoch():
    seen, module = [], WithBias(lr=0.3, lr_decay=1.0, patience=2, **SMALL)
    watch = LambdaCallback(on_train_epoch_end=lambda *_: seen.append(module.bias.item()))
    trained(module, watch, weights := Weights(), max_epochs=40)
    [best] = set(module.best_epoch.tolist())
    assert len(seen) == best + 2 and module.bias.item() == seen[best - 1] != seen[-1]
    assert torch.equal(module.weights, weights.epochs[best - 1])


def test_an_overridden_loss_decides_when_members_stop():
    class Scripted(MLPModule):
        def loss(self, batch):
            by_epoch = torch.tensor([[5.0, 5], [1, 4], [2, 3], [3, 2], [4, 9], [9, 9]])
            return super().loss(batch) if self.training else by_epoch[self.current_epoch]

    trainer = trained(module := Scripted(patience=2, **SMALL), max_epochs=9)
    assert (module.best_epoch.tolist(), trainer.current_epoch) == ([2, 4], 6)
    assert trainer.callback_metrics["val_loss"] == 9


@pytest.mark.parametrize("kind", [MLPModule, WCNNModule])
@pytest.mark.parametrize("loss", [costly_when_short, Weighted(9.0)])
def test_a_given_loss_trains_and_validates(kind, loss):
    module, data = kind(loss=loss, **SMALL | {"lr": 0.05}), sales()
    trained(module, data=data, max_epochs=6)
    [batch] = data.val_dataloader()
    quantiles = module.eval().quantiles(module(batch))
    assert (quantiles[..., 3] > batch.target)[batch.observed].float().mean() > 0.7
    each = costly_when_short(quantiles, batch.target)[:, batch.observed[0]].mean(dim=1)
    assert plain().validate(module, data)[0]["val_loss"] == pytest.approx(each.median().item())


@pytest.mark.parametrize("loss", [costly_when_short, Weighted(9.0), lambda q, t: q[..., 3] - t])
def test_a_run_forecasts_without_its_loss_and_needs_it_to_train_on(loss, another_process):
    run = deepshift.fit(SALES, model={"name": "mlp", "loss": loss} | QUICK, out="a")
    another_process()
    pd.testing.assert_frame_equal(deepshift.predict(SALES, ckpt_path="a").forecast, run.forecast)
    loaded = NetworkModule.load_from_checkpoint("a/model.ckpt", weights_only=True)
    pd.testing.assert_frame_equal(loaded.forecast(SALES), run.forecast)
    assert deepshift.assess(SALES, ckpt_path="a", trainer={"logger": True}).scores is not None
    with pytest.raises(UserError, match="Give it again"):
        deepshift.fit(SALES, init_from="a")
    assert deepshift.fit(SALES, init_from="a", model={"loss": loss}).scores is not None


def test_two_losses_of_one_class_are_compared_as_two():
    models = [{"name": "mlp", "loss": Weighted(k), "label": f"{k}"} | QUICK for k in (9.0, 0.1)]
    bias = deepshift.compare(SALES, models=models, step=14).leaderboard.set_index("model")["bias"]
    assert bias["9.0"] > bias["0.1"]


@pytest.mark.parametrize("accumulate", [1, 3])
def test_a_step_of_ones_own_has_its_loss_logged(accumulate):
    class Own(MLPModule):
        def training_step(self, batch, batch_idx):
            return {"loss": 0 * self(batch).sum() + 2 * (batch_idx + 1.0)}  # for two members

    trainer = trained(Own(**SMALL), accumulate_grad_batches=accumulate)
    assert trainer.callback_metrics["train_loss"].item() == pytest.approx(2)


def test_names_that_a_subclass_logs_are_left_to_it():
    class Logging(MLPModule):
        def training_step(self, batch, batch_idx):
            self.log("train_loss", 7.0)
            return super().training_step(batch, batch_idx)

        def validation_step(self, batch, batch_idx):
            self.log("val_loss", 8.0)

    metrics = trained(module := Logging(**SMALL)).callback_metrics
    assert (metrics["train_loss"], metrics["val_loss"]) == (7, 8)
    usual = MLPModule(**SMALL)
    assert metrics["val_mae"] == trained(usual).callback_metrics["val_mae"]
    pd.testing.assert_frame_equal(module.forecast(SALES), usual.forecast(SALES))


def test_hooks_may_be_overridden_without_calling_super():
    names = ["setup", "on_fit_start", "on_train_start", "on_train_epoch_start", "on_train_end"]
    names += ["on_train_epoch_end", "on_validation_epoch_start", "on_validation_epoch_end"]
    called = set()
    hooks = {name: lambda self, name=name, **_: called.add(name) for name in names}
    hooks["configure_callbacks"] = lambda self: [EarlyStopping("val_loss")]
    trained(module := type("Hooked", (MLPModule,), hooks | {"__module__": "own"})(**SMALL))
    trained(usual := MLPModule(**SMALL))
    assert called == set(names)
    pd.testing.assert_frame_equal(module.forecast(SALES), usual.forecast(SALES))


class Reusing(MLPModule):
    """Gives settings' names other uses, and takes an argument that it does not declare."""

    def __init__(self, clip=5.0, hidden=2, lr=0.1, **settings):
        shift = settings.pop("shift")
        super().__init__(hidden=2 * hidden, lr=lr / 10, **settings)
        self.limit, self.shift = clip, shift
        self.save_hyperparameters()

    def forward(self, batch):
        return super().forward(batch).clamp(max=self.limit) + self.shift


class Calibrated(MLPModule):
    """Has a layer that needs the sizes, and a state outside its weights."""

    offset = 0.0

    def on_build(self):
        self.last = nn.Linear(self.shape.outputs, self.shape.outputs)
        nn.init.eye_(self.last.weight), nn.init.zeros_(self.last.bias)

    def forward(self, batch):
        return self.last(super().forward(batch)) + self.offset

    def on_train_start(self):
        self.offset = 0.3

    def on_save_checkpoint(self, checkpoint):
        super().on_save_checkpoint(checkpoint)
        checkpoint["offset"] = self.offset

    def on_load_checkpoint(self, checkpoint):
        super().on_load_checkpoint(checkpoint)
        self.offset = checkpoint["offset"]


@pytest.mark.parametrize(
    ("kind", "own"), [(Reusing, {"clip": 0.02, "lr": 0.2, "shift": 0.1}), (Calibrated, {})]
)
@pytest.mark.usefixtures("on_cpu")
def test_a_subclass_is_made_again_as_it_was_first_made(kind, own):
    trained(module := kind(**QUICK | own), data=sales(test_days=0)).save_checkpoint("a.ckpt")
    model = QUICK | own | {"name": kind, "refit": False}
    run, expected = deepshift.fit(SALES, model=model, horizon=3, out="b"), module.forecast(SALES)
    pd.testing.assert_frame_equal(run.forecast, expected)
    for path in ("a.ckpt", "b/model.ckpt"):
        pd.testing.assert_frame_equal(deepshift.load(path).predict(SALES), expected)
        loaded = kind.load_from_checkpoint(path)
        pd.testing.assert_frame_equal(loaded.forecast(SALES), expected)
        assert loaded.recipe.lr == module.recipe.lr


def test_an_argument_that_is_changed_in_hparams_is_stored_so():
    class Live(MLPModule):
        def __init__(self, shift=0.0, **settings):
            super().__init__(**settings)

        def forward(self, batch):
            return super().forward(batch) + self.hparams.shift

    module = Live(**SMALL)
    module.hparams.shift = 0.5
    trained(module).save_checkpoint("a.ckpt")
    pd.testing.assert_frame_equal(deepshift.load("a.ckpt").predict(SALES), module.forecast(SALES))


def test_the_tuner_reaches_a_rate_that_is_called_learning_rate():
    class Own(MLPModule):
        def __init__(self, learning_rate=1e-7, **settings):
            super().__init__(**settings)
            self.learning_rate = learning_rate

        def configure_optimizers(self):
            return torch.optim.Adam(self.parameters(), self.learning_rate)

    module, trainer = Own(**SMALL), plain(max_epochs=7)
    found = Tuner(trainer).lr_find(module, datamodule=sales(), num_training=20, min_lr=1e-4)
    trainer.fit(module, sales())
    assert trainer.optimizers[0].param_groups[0]["lr"] == found.suggestion()


def test_a_name_logged_at_an_epochs_end_is_not_mixed_with_the_built_in_one():
    class Logging(MLPModule):
        def on_validation_epoch_end(self):
            self.log("val_loss", 1.0, prog_bar=True)

        def on_train_epoch_end(self):
            self.log("train_loss", 5.0)

    metrics = trained(Logging(**SMALL)).callback_metrics
    assert (metrics["val_loss"], metrics["train_loss"]) == (1, 5)


def test_a_loss_need_not_be_finite_on_days_that_were_not_observed():
    def relative(quantiles, target):
        return (quantiles - target[..., None]).abs().mean(dim=-1) / target.abs()

    data = deepshift.SalesDataModule(SALES.drop(index=range(20, 100, 3)), 3)
    trained(module := MLPModule(loss=relative, **SMALL), data=data)
    assert module.best_epoch.all()


def test_losses_that_differ_in_an_argument_differ_in_their_names(another_process):
    names = []
    for loss in (Weighted(9.0), Weighted(1.0), partial(max, key=1), partial(max, key=2)):
        another_process()
        names.append(MLPModule(loss=loss).settings["loss"])
    assert len(set(names)) == 4


def test_a_predict_step_of_ones_own_changes_no_commands_forecast():
    class Own(MLPModule):
        def predict_step(self, batch, batch_idx):
            return "something else"

    run = deepshift.fit(SALES, model=QUICK | {"name": Own}, out="a")
    pd.testing.assert_frame_equal(deepshift.predict(SALES, ckpt_path="a").forecast, run.forecast)


def test_a_subclass_may_go_on_from_a_run_of_its_base():
    run = deepshift.fit(SALES, model=QUICK | {"name": "gru"}, out="a")
    later = deepshift.fit(SALES, init_from="a", model={"name": Shifted, "lr": 1e-9})
    assert type(later.model.trained.final) is Shifted
    torch.testing.assert_close(later.model.trained.final.weights, run.model.trained.final.weights)


class Forwarding(NetworkModule):
    def __init__(self, *args, temper=1.0, act=torch.tanh, **kwargs):
        super().__init__(*args, **kwargs)
        self.temper, self.act = temper, act

    def forward(self, batch):
        return self.temper * self.act(super().forward(batch))


class Deriving(GRUModule):
    def __init__(self, **given):
        derived = {"hidden": 2 * given.pop("hidden", 4), "patience": given.get("epochs", 15) // 2}
        super().__init__(**derived, **given)


class Closed(MLPModule):
    def __init__(self, learning_rate=0.003):
        super().__init__(lr=learning_rate, **QUICK | {"epoch_steps": 12})


@pytest.mark.parametrize(
    "make",
    [
        lambda: Forwarding("gru", temper=0.5, **QUICK),
        lambda: Deriving(**QUICK),
        lambda: Shifted(np.float64(0.5), **QUICK | {"hidden": np.int64(4), "lr": np.float64(0.02)}),
    ],
)
@pytest.mark.usefixtures("on_cpu")
def test_arguments_are_found_again_however_the_constructor_takes_them(make):
    trained(module := make(), data=sales(test_days=0)).save_checkpoint("a.ckpt")
    expected = module.forecast(SALES)
    pd.testing.assert_frame_equal(deepshift.load("a.ckpt").predict(SALES), expected)
    loaded = type(module).load_from_checkpoint("a.ckpt", weights_only=True)
    pd.testing.assert_frame_equal(loaded.forecast(SALES), expected)
    run = deepshift.fit(SALES, model=module.settings | {"refit": False}, horizon=3)
    pd.testing.assert_frame_equal(run.forecast, expected)


def test_a_derived_setting_is_derived_in_a_fit_too():
    run = deepshift.fit(SALES, model=QUICK | {"name": Deriving})
    assert run.model.trained.final.network.encoder.layers[0].hidden == 2 * QUICK["hidden"]


def test_what_finders_and_data_change_reaches_a_constructor_that_has_no_place_for_it():
    finders = [
        LearningRateFinder(max_lr=0.05, num_training_steps=20),
        BatchSizeFinder(max_trials=2),
    ]
    run = deepshift.fit(SALES, model=Closed, trainer={"callbacks": finders})
    first, final = run.model.trained.validated.recipe, run.model.trained.final.recipe
    assert (final.lr, final.batch_size) == (first.lr, first.batch_size) and final.lr != 0.003
    trained(module := Closed(), data=sales(target="daily-diff")).save_checkpoint("a.ckpt")
    pd.testing.assert_frame_equal(deepshift.load("a.ckpt").predict(SALES), module.forecast(SALES))


def test_a_setting_that_hparams_cannot_change_is_refused():
    module = MLPModule(**SMALL)
    module.hparams.quantiles = [0.3, 0.5, 0.7]
    with pytest.raises(UserError, match="quantiles cannot be changed"):
        trained(module)
