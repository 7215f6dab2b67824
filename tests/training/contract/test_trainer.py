"""The Trainer's settings, hooks and loaders do what they do for any other LightningModule."""

import lightning as L
import pandas as pd
import pytest
import torch
from frames import sales_frame
from lightning.pytorch.callbacks import EMAWeightAveraging, LambdaCallback, ModelCheckpoint
from lightning.pytorch.loggers import CSVLogger
from lightning.pytorch.utilities import grad_norm
from torch.utils.data import DataLoader
from trainers import SALES, SMALL, STEPS, Normed, Weights, built, plain, sales, trained

import deepshift
from deepshift import GRUModule, MLPModule, NetworkModule, SalesDataModule, UserError, WCNNModule

pytestmark = pytest.mark.filterwarnings("ignore")
UNVALIDATED = {"limit_val_batches": 0}


class BySGD(MLPModule):
    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=1.0)


@pytest.mark.parametrize("kind", [MLPModule, WCNNModule])
def test_global_step_counts_the_steps_during_and_after_a_fit(kind):
    trainer = trained(kind(**SMALL))
    trainer.save_checkpoint("a.ckpt")
    assert trainer.global_step == torch.load("a.ckpt")["global_step"] == 2 * STEPS


@pytest.mark.parametrize(
    ("settings", "epochs"),
    [
        ({"max_epochs": None}, 2),
        ({"max_epochs": 4}, 4),
        ({"max_epochs": 1000, "max_steps": 20}, 7),
        ({"max_epochs": None, "max_steps": 12}, 4),
        ({"fast_dev_run": True}, 1),
    ],
)
def test_the_trainers_limit_counts_and_without_one_the_modules(settings, epochs):
    module = MLPModule(epochs=2, patience=99, **SMALL)
    trained(module, watch := Weights(), **settings)
    assert len(watch.epochs) == epochs and module.best_epoch.all()


def test_no_member_stops_before_the_trainers_least_epochs():
    module = MLPModule(lr=0.5, lr_decay=1.0, patience=1, **SMALL)
    trained(module, watch := Weights(), min_epochs=8, max_epochs=8)
    assert (watch.epochs[-1] != watch.epochs[-2]).any(dim=1).all()


@pytest.mark.parametrize(
    ("settings", "validations"),
    [({"check_val_every_n_epoch": 2}, 2), ({"val_check_interval": 1}, 12), (UNVALIDATED, 0)],
)
def test_validation_happens_when_the_trainer_says(settings, validations):
    losses = []
    watch = LambdaCallback(
        on_validation_end=lambda t, _: losses.append(t.callback_metrics["val_loss"])
    )
    module = MLPModule(**SMALL | {"members": 1})
    trained(module, watch, max_epochs=4, num_sanity_val_steps=0, **settings)
    assert len(losses) == validations
    [final] = plain().validate(module, sales())
    assert not losses or final["val_loss"] == pytest.approx(min(losses))


@pytest.mark.parametrize("kind", [GRUModule, WCNNModule])
def test_gradient_hooks_fire_and_see_the_gradients(kind):
    seen, module = [], built(kind(**SMALL))
    list(module.parameters())[-1].register_hook(lambda _: seen.append("tensor"))
    watch = LambdaCallback(
        on_before_backward=lambda *_: seen.append("before"),
        on_after_backward=lambda _, own: seen.append(grad_norm(own, 2)["grad_2.0_norm_total"] > 0),
    )
    trained(module, watch)
    assert seen == ["before", "tensor", True] * 2 * STEPS


def test_the_line_search_finds_the_same_weights_by_autograd():
    by_hand, by_autograd = (WCNNModule(bound=1.0, **SMALL) for _ in range(2))
    trained(by_hand)
    trained(by_autograd, LambdaCallback(on_after_backward=lambda *_: None))
    torch.testing.assert_close(by_hand.weights, by_autograd.weights, atol=1e-3, rtol=0)


def test_gradients_that_a_hook_changes_are_those_that_the_step_takes():
    def erase(trainer, module, optimizer):
        module.network.head.weight.grad.zero_()

    module = built(MLPModule(weight_decay=0.0, **SMALL))
    before = {name: value.clone() for name, value in module.state_dict().items()}
    trained(module, LambdaCallback(on_before_optimizer_step=erase))
    same = [name for name, value in module.state_dict().items() if torch.equal(value, before[name])]
    assert same == ["network.head.weight"]


def test_the_trainers_clipping_holds_for_each_member():
    trained(BySGD(**SMALL), watch := Weights(), gradient_clip_val=0.01)
    moved = (watch.steps[0] - watch.first).norm(dim=1)
    assert moved.tolist() == pytest.approx([0.01, 0.01], rel=1e-3)


@pytest.mark.parametrize("limit", [0.001, 50.0])
def test_the_trainers_clipping_takes_the_place_of_the_modules(limit):
    trained(by_trainer := MLPModule(clip=0.01, **SMALL), gradient_clip_val=limit)
    trained(by_module := MLPModule(clip=limit, **SMALL))
    torch.testing.assert_close(by_trainer.weights, by_module.weights)


def test_clipping_by_value_bounds_each_gradient():
    settings = {"gradient_clip_val": 0.001, "gradient_clip_algorithm": "value"}
    trained(BySGD(**SMALL), watch := Weights(), **settings)
    assert (watch.steps[0] - watch.first).abs().max().item() == pytest.approx(0.001, rel=1e-3)


@pytest.mark.parametrize("kind", [MLPModule, BySGD])
def test_accumulated_batches_train_as_one_large_batch(kind):
    class Even(kind):
        def loss(self, batch):
            """Each window counts the same, however many of its days were observed."""
            each = self.quantiles.loss(self(batch), batch.target) * batch.observed
            return each.mean(dim=(1, 2))

    small = Even(**SMALL | {"batch_size": 8, "epoch_steps": 4, "dropout": 0.0})
    large = Even(**SMALL | {"batch_size": 16, "epoch_steps": 2, "dropout": 0.0})
    assert trained(small, accumulate_grad_batches=2, **UNVALIDATED).global_step == 4
    trained(large, **UNVALIDATED)
    torch.testing.assert_close(small.weights, large.weights, atol=1e-4, rtol=0)


@pytest.mark.parametrize("setting", [{"gradient_clip_val": 1.0}, {"accumulate_grad_batches": 2}])
def test_the_line_search_refuses_to_clip_or_accumulate(setting):
    with pytest.raises(UserError, match="whole gradient"):
        trained(WCNNModule(**SMALL), **setting)


def test_overfitting_repeats_the_same_windows():
    seen = []
    watch = LambdaCallback(on_train_batch_start=lambda *a: seen.append(a[2].origin.tolist()))
    trained(MLPModule(**SMALL), watch, overfit_batches=2)
    assert seen[:2] == seen[2:] and seen[0] != seen[1]


def test_a_fit_neither_moves_the_callers_random_numbers_nor_follows_them():
    def run(seed, fit):
        L.seed_everything(seed)
        draws, module = [], GRUModule(dropout=0.3, **SMALL)
        draw = LambdaCallback(on_train_batch_end=lambda *_: draws.append(torch.rand(()).item()))
        if fit:
            trained(module, draw)
        return draws + [torch.rand(()).item() for _ in range(9 - len(draws))], module

    (draws, first), (_, second) = run(1, True), run(2, True)
    assert draws == run(1, False)[0]
    assert torch.equal(first.weights, second.weights)


def test_a_frozen_layer_of_a_fitted_module_stays_as_it_is_when_new_categories_come():
    trained(module := GRUModule(**SMALL), data=SalesDataModule(SALES, 3, {"country": "US"}))
    module.network.encoder.requires_grad_(False)
    before = {name: value.clone() for name, value in module.network.state_dict().items()}
    trained(module, data=SalesDataModule(sales_frame(450), 3, {"country": "US"}))
    after = module.network.state_dict()
    assert after["embedding.weight"].shape[1] > before["embedding.weight"].shape[1]
    for name in before.keys() - {"embedding.weight"}:
        assert torch.equal(after[name], before[name]) == name.startswith("encoder.")


def test_a_layer_that_a_callback_thaws_is_trained():
    module = built(GRUModule(**SMALL))
    bias = module.network.head.bias.requires_grad_(False)
    seen = []

    def thaw(trainer, module):
        seen.append(bias.detach().clone())
        bias.requires_grad_(trainer.current_epoch > 0)

    trained(module, LambdaCallback(on_train_epoch_start=thaw), **UNVALIDATED)
    assert torch.equal(*seen) and not torch.equal(bias, seen[0])


@pytest.mark.parametrize("name", ["gru", "wcnn"])
@pytest.mark.parametrize("callbacks", [list, lambda: [EMAWeightAveraging(decay=0.5)]])
def test_the_data_modules_loaders_serve_as_the_data_module_does(name, callbacks):
    data, modules = sales(), [NetworkModule(name, **SMALL) for _ in range(2)]
    loaders = data.train_dataloader(), data.val_dataloader()
    assert all(isinstance(loader, DataLoader) for loader in loaders)
    plain(*callbacks()).fit(modules[0], *loaders)
    trained(modules[1], *callbacks())
    assert torch.equal(modules[0].weights, modules[1].weights)
    assert plain().test(modules[0], data.test_dataloader()) == plain().test(modules[1], sales())
    [table] = plain().predict(modules[0], data.predict_dataloader())
    pd.testing.assert_frame_equal(table, modules[1].forecast(SALES))


def test_a_loader_of_ones_own_needs_a_module_that_has_met_the_sales():
    data, module = sales(), MLPModule(**SMALL)
    with pytest.raises(UserError, match=r"module\.adapt"):
        plain().fit(module, DataLoader([0]))
    module.adapt(data)
    before, windows = module.weights, data.train_dataloader().dataset
    trainer = plain()
    trainer.fit(module, DataLoader(windows, sampler=[[0, 1, 2], [5, 6, 7]], batch_size=None))
    assert trainer.global_step == 4 and not torch.equal(module.weights, before)


def test_a_batch_holds_the_sales_of_its_windows_and_none_of_the_held_out_days():
    data = sales()
    assert isinstance(next(iter(data.train_dataloader())), deepshift.Batch)  # without any module
    MLPModule(**SMALL | {"batch_size": 500}).adapt(data)
    batch, cut = next(iter(data.train_dataloader())), data.validation_start(84)
    assert all(isinstance(each, torch.Tensor) for each in batch)
    days = batch.origin[:, None] + torch.arange(3)[:, None]
    expected = torch.tensor(data.panel.sales)[batch.series[:, None], days].where(
        days < cut, torch.nan
    )
    torch.testing.assert_close(batch.sales, expected.float(), equal_nan=True)
    assert not batch.observed.all() and torch.equal(batch.observed, ~expected.isnan())
    rebuilt = batch.reference + batch.scale * batch.target
    torch.testing.assert_close(rebuilt[batch.observed], batch.sales[batch.observed])


def test_a_fit_that_resumes_on_later_sales_will_not_be_tested_on_them():
    trained(MLPModule(**SMALL), max_epochs=1).save_checkpoint("a.ckpt")
    module, later = MLPModule(**SMALL), SalesDataModule(sales_frame(200), 3, test_days=0)
    plain().fit(module, later, ckpt_path="a.ckpt")
    with pytest.raises(UserError, match="has seen all"):
        plain().test(module, later)


@pytest.mark.parametrize(
    "logger",
    [
        lambda: CSVLogger("logs"),
        lambda: {
            "class_path": "lightning.pytorch.loggers.CSVLogger",
            "init_args": {"save_dir": "logs"},
        },
    ],
)
def test_both_stages_log_to_one_version_with_rising_steps(logger, tmp_path):
    model = {"name": "mlp", "epochs": 2} | SMALL
    run = deepshift.fit(SALES, model=model, trainer={"logger": logger()})
    [file] = tmp_path.glob("logs/**/metrics.csv")
    rows, own = (
        pd.read_csv(file).dropna(subset="train_loss"),
        pd.read_csv(run.folder / "metrics.csv"),
    )
    assert rows["train_loss"].tolist() == pytest.approx(own["train_loss"], abs=1e-3)
    assert rows["step"].tolist() == [STEPS * epoch - 1 for epoch in range(1, len(own) + 1)]


def test_a_fit_without_a_limit_on_epochs_ends_by_patience():
    model = {"name": "mlp", "epochs": 1, "patience": 2, "lr": 0.3} | SMALL
    run = deepshift.fit(SALES, model=model, trainer={"max_epochs": -1})
    stages = pd.read_csv(run.folder / "metrics.csv")["stage"].value_counts()
    assert stages["validation"] == stages["all history"] + 2


@pytest.mark.parametrize("change", ["sales", "loss"])
def test_a_resumed_fit_does_not_compare_losses_of_different_kinds(change):
    trained(MLPModule(**SMALL)).save_checkpoint("a.ckpt")
    noisy = sales_frame(200).assign(sales=lambda rows: rows["sales"] * (1 + 2 * (rows.index % 2)))
    module = MLPModule(**SMALL, loss="quantile" if change == "sales" else "mae")
    data = SalesDataModule(noisy, 3) if change == "sales" else sales()
    plain(max_epochs=3).fit(module, data, ckpt_path="a.ckpt")
    assert module.best_epoch.tolist() == [3, 3]


def test_a_trainer_that_goes_on_with_another_module_keeps_nothing_of_the_first():
    trainer = trained(MLPModule(**SMALL))
    trainer.fit_loop.max_epochs = 3
    trainer.callbacks.append(watch := Weights())
    trainer.fit(second := MLPModule(seed=1, lr=1e-6, **SMALL), sales())
    assert torch.equal(second.weights, watch.epochs[-1])


UNRULY = SMALL | {"lr": [3.0, 0.01], "lr_decay": 1.0, "patience": 9}


@pytest.mark.parametrize("settings", [{}, {"monitor": "val_loss", "save_last": True}])
def test_the_last_checkpoint_holds_what_the_fit_ends_with_and_resumes_from_its_last_epoch(settings):
    trained(
        module := MLPModule(**UNRULY), saver := ModelCheckpoint("saved", **settings), max_epochs=6
    )
    path = saver.last_model_path or saver.best_model_path
    assert module.best_epoch.min() < 6
    pd.testing.assert_frame_equal(deepshift.load(path).predict(SALES), module.forecast(SALES))
    trained(MLPModule(**UNRULY), whole := Weights(), max_epochs=7)
    plain(resumed := Weights(), max_epochs=7).fit(MLPModule(**UNRULY), sales(), ckpt_path=path)
    assert torch.equal(resumed.epochs[-1], whole.epochs[-1])


def test_a_member_that_diverges_late_spoils_no_checkpoint():
    def spoil(trainer, module):
        if trainer.current_epoch == 1:
            module.network.head.bias.data[0] = torch.nan

    saver = ModelCheckpoint("saved", "{epoch}", save_top_k=-1)
    trained(module := MLPModule(**SMALL), LambdaCallback(on_train_epoch_start=spoil), saver)
    assert module.best_epoch[0] == 1 and module.forecast(SALES)["forecast"].gt(0).all()
    assert deepshift.load("saved/epoch=1.ckpt").predict(SALES)["forecast"].gt(0).all()


def test_a_mask_of_minus_infinity_is_no_divergence():
    class Masked(Normed):
        def __init__(self, shape):
            super().__init__(shape)
            self.register_buffer("mask", torch.tensor([0, -torch.inf]))

    trained(module := NetworkModule(Masked, context=7, members=2, epoch_steps=STEPS))
    assert module.best_epoch.all()


def test_no_score_is_taken_on_days_that_were_trained_or_stopped_on():
    trained(module := MLPModule(**SMALL), data=sales(validation_days=0, test_days=0))
    with pytest.raises(UserError, match="trained on these validation days"):
        plain().validate(module, sales())
    data, longer = sales(), sales(test_days=0)
    plain().fit(module := MLPModule(**SMALL), data.train_dataloader(), longer.val_dataloader())
    with pytest.raises(UserError, match="has seen all"):
        plain().test(module, data)
    with pytest.raises(UserError, match="cannot use the test days"):
        plain().fit(MLPModule(**SMALL), data.train_dataloader(), data.test_dataloader())


def test_sales_are_scored_as_they_were_read_in_training():
    SALES.to_csv("sales.csv", index=False)
    data = SalesDataModule("sales.csv", 3, {"country": "US"})
    trained(module := MLPModule(**SMALL), data=data).save_checkpoint("a.ckpt")
    expected = plain().test(module, data)
    assert plain().test(module, SalesDataModule("sales.csv", 3)) == expected
    assert plain().test(MLPModule(**SMALL), SalesDataModule(horizon=3), "a.ckpt") == expected


def test_a_forecast_leaves_each_layer_in_the_mode_that_it_had():
    module = built(MLPModule(**SMALL))
    module.network.encoder.eval()
    module.forecast(SALES)
    assert module.network.head.training and not module.network.encoder.training


def test_sales_that_were_read_for_one_module_are_read_anew_for_the_next_fit():
    trained(late := MLPModule(**SMALL), data=SalesDataModule(SALES, 3, {"start": "2023-02-01"}))
    plain().test(late, data := sales())
    trained(fresh := MLPModule(**SMALL), data=data)
    assert fresh.first_day < late.first_day == "2023-02-01"


def test_a_trial_run_leaves_an_earlier_last_checkpoint_alone():
    trained(MLPModule(**SMALL), saver := ModelCheckpoint("saved", save_last=True))
    trained(MLPModule(**SMALL), saver, fast_dev_run=True)
    assert torch.load("saved/last.ckpt")["global_step"] == 2 * STEPS
