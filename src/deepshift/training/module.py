"""The LightningModule that trains any of the networks, all its members in each step."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pkgutil import resolve_name
from typing import Any, Protocol, Self

import lightning as L
import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from deepshift.data.days.panel import Panel
from deepshift.data.given import Data, Source, given_settings, read
from deepshift.errors import UserError
from deepshift.evaluation.forecaster import LEVELS, as_levels
from deepshift.evaluation.metrics import Scores
from deepshift.evaluation.tables import forecast_table
from deepshift.features.layout import FORECASTS, Layout
from deepshift.features.targets import LEVEL_DAYS, TargetName
from deepshift.nn.counts import count_loss, with_positive_centre
from deepshift.nn.layers import Seeds
from deepshift.nn.quantiles import Quantiles
from deepshift.optim.adam import MemberAdamW
from deepshift.runs.formats import FORMAT
from deepshift.runs.migrations.checkpoints import migrated_checkpoint
from deepshift.settings import as_list
from deepshift.training import cuda_graph
from deepshift.training.architectures import BUILT_IN, NETWORKS, name_of
from deepshift.training.batches import Batch
from deepshift.training.calibration import RangeCheck
from deepshift.training.inference import forecasts
from deepshift.training.memory import keeping_freed_memory
from deepshift.training.recipe import architecture_of, complete, recipe_of
from deepshift.training.stopping import MemberStopping
from deepshift.training.trainer import check_trainer
from deepshift.training.variables import FeatureMask, shape_of
from deepshift.training.windows import Sample

LOGGED = ("mae", "smape", "gmae", "rmse", "pinball")
WCNN_MODULE = "deepshift.training.wcnn:WCNNModule"  # the subclass that this name stands for
DATES = ("first_day", "last_day", "seen_until")


class SplitSales(Protocol):
    """What a module needs of a `SalesDataModule` in order to size itself."""

    horizon: int
    target: TargetName | None

    @property
    def panel(self) -> Panel: ...
    @property
    def settings(self) -> dict[str, Any]: ...
    @property
    def test_start(self) -> int: ...
    def validation_start(self, usual_days: int) -> int: ...


class NetworkModule(L.LightningModule):
    """A forecasting network for a `SalesDataModule`, from which it takes its sizes.

    It holds several independent copies of the network, its members. They share each step but
    nothing else: their losses are summed, and their gradients clipped one by one.

    Args:
        name: `tft`, `gru` or another network's name, or a `torch.nn.Module` class of your own.
        settings: The network's own settings, and those of training, as under `--model`.
    """

    full_batch = False  # whether every step sees the same windows
    rate: Tensor  # [member]: the learning rate before its decay; 0 once a member has stopped
    best_epoch: Tensor  # [member]: epochs behind the weights kept; 0 if it only ever diverged
    network: nn.Module
    layout: Layout
    sales_count: int  # of the data that it was first built for, which sets its default width
    stretch: Tensor  # [member]: the factor that makes its ranges as wide as validation asks
    first_day: str  # of the sales that it was trained on
    last_day: str
    seen_until: str  # the last day that it was trained or stopped on

    def __new__(cls, name: Any = None, *_: Any, **__: Any) -> Self:
        if cls is NetworkModule and name == "wcnn":
            return super().__new__(resolve_name(WCNN_MODULE))
        return super().__new__(cls)

    def __init__(self, name: str | type[nn.Module] = "tft", **settings: Any) -> None:
        super().__init__()
        self._given = {"name": name_of(name)} | settings
        self.save_hyperparameters()  # with a subclass's own arguments
        self._configure(self._given)
        if self.settings["name"] == "wcnn" and not self.full_batch:
            raise UserError("wcnn has an optimiser of its own, and a subclass cannot train it.")
        self.register_buffer("rate", torch.tensor(self.recipe.each("lr"), dtype=torch.float32))
        self.register_buffer("best_epoch", torch.zeros(self.recipe.members, dtype=torch.long))
        self.register_buffer("stretch", torch.ones(self.recipe.members), persistent=False)
        self.data_settings: dict[str, Any] = {}
        self.validation_metrics: dict[str, Tensor] = {}
        self._gradients: Callable[[Tensor], Tensor] | None = None
        self._while_training = ExitStack()

    def _configure(self, given: dict[str, Any]) -> None:
        self.settings = complete(given)
        self.recipe = recipe_of(self.settings)
        self.save_hyperparameters(self.settings)

    # Sizes

    @property
    def built(self) -> bool:
        return "network" in self._modules

    def adapt(self, data: SplitSales, stage: str) -> None:
        """Take sizes, scalers and categories from the training days. Any weights so far stay."""
        if data.target not in (None, self.recipe.target):
            if self.built or "target" in self._given:
                raise UserError(f"The module's target is {self.recipe.target}, not {data.target}.")
            self._configure(self._given | {"target": data.target})
        if self.built and self.layout.horizon != data.horizon:
            raise UserError(f"The module's horizon is {self.layout.horizon}, not {data.horizon}.")
        if self.built and stage != "fit":
            return
        panel, cut = data.panel, data.validation_start(self.recipe.validation_days)
        layout = self.layout if self.built else self.recipe.layout(data.horizon)
        dates = [f"{panel.date(day):%F}" for day in (0, cut - 1, data.test_start - 1)]
        for name, date, extreme in zip(DATES, dates, (min, max, max), strict=True):
            setattr(self, name, extreme(date, getattr(self, name, date)))
        self.data_settings = data.settings
        if not self.built:
            self.sales_count = int((~np.isnan(panel.sales[:, : data.test_start])).sum())
        self._build(layout.fit(panel.until(cut)), self.network if self.built else None)

    def start_from(self, other: "NetworkModule") -> None:
        """Take the layout and weights of a module of the same shape."""
        vars(self).update({name: getattr(other, name) for name in (*DATES, "sales_count")})
        self.stretch.copy_(other.stretch)
        self._build(other.layout, other.network)

    def _build(self, layout: Layout, earlier: nn.Module | None = None) -> None:
        recipe, device = self.recipe, self.device
        self.layout, self.mask = layout, FeatureMask(layout, recipe).to(device)
        loss = "quantile" if recipe.power else recipe.loss
        self.quantiles = Quantiles(tuple(recipe.quantiles), loss).to(device)  # type: ignore[arg-type]
        with torch.inference_mode(False):  # as under `validate`, after which it may be trained
            self.network = architecture_of(self.settings)(
                Seeds(recipe.seeds), shape_of(layout, recipe, self.sales_count)
            ).to(device)
            if self.settings["name"] in NETWORKS and recipe.target in FORECASTS:
                self.network.get_parameter("head.weight").data.mul_(0.1)  # start close to that
            if earlier is not None:
                self._take_weights(earlier)

    def _take_weights(self, earlier: nn.Module) -> None:
        """Categories that it never saw keep their fresh embeddings."""
        for own, theirs in zip(
            *(n.state_dict().values() for n in (self.network, earlier)), strict=True
        ):
            own[tuple(map(slice, theirs.shape))] = theirs

    @property
    def weights(self) -> Tensor:
        """A copy of all that each member has learned: [member, weight]."""
        return torch.cat([part.flatten(1) for part in self._learned()], dim=1)

    def load_weights(self, weights: Tensor) -> None:
        parts = self._learned()
        for part, values in zip(
            parts, weights.split([p[0].numel() for p in parts], 1), strict=True
        ):
            part.copy_(values.view(part.shape))

    def _learned(self) -> list[Tensor]:
        return [part for part in self.network.state_dict().values() if part.is_floating_point()]

    # Losses

    def forward(self, window: Sample) -> Tensor:
        """Raw outputs [member, lead, batch, level], from which `self.quantiles` are made."""
        raw = self.network(self.mask(window.inputs))
        if self.recipe.power:
            return with_positive_centre(raw, self.quantiles.middle, window.reference / window.scale)
        return raw

    def loss(self, batch: Batch) -> Tensor:
        """Each member's mean loss over the days whose sales are known: [member]."""
        window, target, seen = self._aim(batch)
        return self._summed_loss(window, self(window), target, seen) / seen.sum(dim=(1, 2))

    def _aim(self, batch: Batch) -> tuple[Sample, Tensor, Tensor]:
        """The windows, their targets, and which of those are known and may count."""
        series, origin = batch.cells
        window = batch.windows(series, origin)
        leads = batch.windows.steps[: self.layout.horizon]
        seen = (window.sales == window.sales) & (origin[:, None] + leads < batch.end)
        target = ((window.sales - window.reference) / window.scale).nan_to_num_()
        return window, target, seen

    def _summed_loss(self, window: Sample, raw: Tensor, target: Tensor, seen: Tensor) -> Tensor:
        if power := self.recipe.power:
            loss = count_loss(self.quantiles, raw, target, window.reference / window.scale, power)
        else:
            loss = self.quantiles.loss(raw, target)
        return (loss * seen).sum(dim=(1, 2))

    def in_sales(self, window: Sample, raw: Tensor, stretched: bool = True) -> Tensor:
        """Each member's quantiles in sales units: [member, lead, batch, level]."""
        quantiles = self.quantiles(raw, self.stretch.view(-1, 1, 1, 1) if stretched else 1)
        return window.reference[..., None] + window.scale[..., None] * quantiles

    # Training

    def setup(self, stage: str) -> None:
        if getattr(self.trainer.datamodule, "module", None) is not self:  # type: ignore[attr-defined]
            raise UserError("Give the Trainer a SalesDataModule, as `datamodule=`.")
        if self.trainer.strategy.root_device.type == "mps":
            raise UserError('Apple\'s GPUs lack float64. Use Trainer(accelerator="cpu").')
        if stage == "fit":
            self.check(self.trainer)

    def check(self, trainer: L.Trainer) -> None:
        """Refuse a Trainer that would spoil the training."""
        check_trainer(trainer)

    def configure_callbacks(self) -> list[L.Callback]:
        given = any(isinstance(each, MemberStopping) for each in self.trainer.callbacks)  # type: ignore[attr-defined]
        return [] if given else [MemberStopping()]

    def configure_optimizers(self) -> Any:
        """A scheduler sees the members' mean rate, and scales them all."""
        recipe = self.recipe
        decay, mean = self.rate.new_tensor(recipe.each("weight_decay")), np.mean(recipe.each("lr"))
        adam = MemberAdamW(self.network.parameters(), self.rate, decay, recipe.clip, float(mean))
        schedule = torch.optim.lr_scheduler.ExponentialLR(adam, recipe.lr_decay)
        return {"optimizer": adam, "lr_scheduler": schedule}

    @property
    def _adam(self) -> MemberAdamW | None:
        """None under a subclass's own optimiser, which trains the ordinary way."""
        optimizer = self.trainer.optimizers[0]
        return optimizer if isinstance(optimizer, MemberAdamW) else None

    def on_train_start(self) -> None:
        if not self.current_epoch:  # else it is being resumed
            self.rate.copy_(self.rate.new_tensor(self.recipe.each("lr")))
            self.best_epoch.zero_()
        self._while_training.enter_context(keeping_freed_memory())
        if self._adam and isinstance(self.trainer.model, DistributedDataParallel):
            self._while_training.enter_context(self.trainer.model.no_sync())  # `_share` does it
        self._steps_manually = self._is_ordinary()
        if self._steps_manually:
            self.automatic_optimization = False
            self._while_training.callback(setattr, self, "automatic_optimization", True)

    def _is_ordinary(self) -> bool:
        """If so we step the optimiser ourselves. On a GPU, Lightning's way would slow each step."""
        own = type(self).training_step is NetworkModule.training_step and self._adam is not None
        return own and all(
            (each.interval, each.frequency, each.reduce_on_plateau) == ("epoch", 1, False)
            for each in self.trainer.lr_scheduler_configs
        )

    def on_train_epoch_start(self) -> None:
        check_trainer(self.trainer)  # a callback may have changed it
        # Dropout then repeats after a resume, as checkpoints hold no random state.
        entropy = [*self.recipe.seeds, self.global_rank, self.current_epoch]
        torch.manual_seed(np.random.SeedSequence(entropy).generate_state(1)[0])
        self.train_loss, self.validation_metrics = torch.zeros_like(self.rate), {}

    def training_step(self, batch: Batch, batch_idx: int) -> Tensor | None:
        """The sum of the members' losses."""
        if not self._steps_manually:
            loss = self.loss(batch)
            self.train_loss += loss.detach()
            return loss.sum()
        self._gradients = self._gradients or self._prepare_step(batch)
        loss = self._gradients(batch.cells)
        self.train_loss += loss
        self._share()
        self.optimizers().step()  # type: ignore[union-attr]
        return loss.sum()

    def _prepare_step(self, batch: Batch) -> Callable[[Tensor], Tensor]:
        adam = self._adam
        assert adam

        def gradients(cells: Tensor) -> Tensor:
            loss = self.loss(batch._replace(cells=cells))
            with torch.autocast(self.device.type, enabled=False):
                adam.collect(loss.sum())
            return loss.detach()

        if not self._captures():
            return gradients
        adam.update = cuda_graph.Replay(adam.update)  # type: ignore[method-assign]
        self._while_training.callback(delattr, adam, "update")
        return cuda_graph.Replay(gradients)

    def _captures(self) -> bool:
        """Code that we did not write may sync or branch, so its graphs must be asked for."""
        ours = type(self) is NetworkModule and self.settings["name"] in BUILT_IN
        asked = ours if self.recipe.cuda_graphs is None else self.recipe.cuda_graphs
        alone = self.trainer.world_size <= cuda_graph.MOST_RANKS
        return asked and alone and cuda_graph.runs_on(self.device)

    def backward(self, loss: Tensor, *args: Any, **kwargs: Any) -> None:
        if adam := self._adam:
            adam.collect(loss)
            self._share()
        else:
            super().backward(loss, *args, **kwargs)

    def _share(self) -> None:
        if self.trainer.world_size > 1 and (adam := self._adam):
            self.trainer.strategy.reduce(adam.gradient, reduce_op="mean")

    def epoch_metrics(self) -> dict[str, Tensor]:
        """Losses are the median member's; the other metrics are those of all members together."""
        loss = self.train_loss.nanmedian() / self.trainer.num_training_batches
        return {"train_loss": loss} | self.validation_metrics

    def on_train_epoch_end(self) -> None:
        self.log("train_loss", self.epoch_metrics()["train_loss"])
        for each in self.trainer.lr_scheduler_configs if self._steps_manually else ():
            self.lr_scheduler_step(each.scheduler, None)

    def release(self) -> None:
        """Free the graphs and the kept memory, however training has ended."""
        self._gradients = None
        self._while_training.close()

    def on_train_end(self) -> None:
        self.release()

    # Scoring

    def on_validation_epoch_start(self) -> None:
        self._totals = self.rate.new_zeros(2, self.recipe.members)
        self._scores = Scores(self.recipe.quantiles).to(self.device)
        self._ranges = RangeCheck(self.recipe.quantiles)

    def validation_step(self, batch: Batch, batch_idx: int) -> dict[str, Tensor]:
        """For callbacks: the known `sales` [day], and `quantiles` [member, day, level]."""
        return self._score(batch)

    def on_validation_epoch_end(self) -> None:
        self.validation_loss = self._totals[0] / self._totals[1]
        self.validation_metrics = self._log_scores("val")
        if self.trainer.state.fn == "fit":
            self.stretch.copy_(self._ranges.stretch())

    def on_test_epoch_start(self) -> None:
        NetworkModule.on_validation_epoch_start(self)

    def test_step(self, batch: Batch, batch_idx: int) -> dict[str, Tensor]:
        return self._score(batch)

    def on_test_epoch_end(self) -> None:
        self._log_scores("test")

    def _score(self, batch: Batch) -> dict[str, Tensor]:
        window, target, seen = self._aim(batch)
        raw = self(window)
        total = self._summed_loss(window, raw, target, seen)
        self._totals += torch.stack([total, seen.sum(dim=(1, 2))])
        fitting = self.trainer.state.fn == "fit"
        sales, each = window.sales[0][seen[0]], self.in_sales(window, raw, not fitting)[:, seen[0]]
        # No sales on a day when none are usual say nothing of a range's width.
        telling = (sales != 0) | (window.reference[0][seen[0]] > 0)
        days = (batch.cells[1, 0] + batch.windows.steps[: self.layout.horizon])[seen[0]]
        self._ranges.update(sales[telling], each[:, telling], days[telling])
        quantiles = (each if fitting else each[self.sound]).nanmean(dim=0)
        self._scores.update(sales, quantiles.clamp_(min=0), quantiles.mean(dim=-1))
        return {"sales": sales, "quantiles": each}

    def _log_scores(self, span: str) -> dict[str, Tensor]:
        scores = self._scores.compute()
        metrics = {f"{span}_loss": (self._totals[0] / self._totals[1]).nanmedian()}
        metrics |= {f"{span}_{name}": scores[name].float() for name in LOGGED}
        self.log_dict(metrics)
        return metrics

    # Forecasting

    @property
    def sound(self) -> Tensor:
        """[member]: those that did not diverge, which before any training is all."""
        return (self.best_epoch > 0) | ~self.best_epoch.any()

    def forecast(
        self, source: Source = None, quantiles: Sequence[float] = (), data: Data = None
    ) -> pd.DataFrame:
        """The days after the last sale, as in forecast.csv. It needs no Trainer.

        Args:
            source: A file or a DataFrame of sales. By default those that it was trained on.
            quantiles: Quantiles to forecast besides 0.1, 0.5 and 0.9.
            data: How to read the sales, where that differs from training.
        """
        if not self.built:
            raise UserError("This module has no weights yet. Fit it, or load a checkpoint.")
        panel = read(source, data, self.data_settings).panel
        cut_off = pd.Timestamp(self.first_day) < panel.start and "start" not in given_settings(data)
        if cut_off and panel.days < (needed := max(self.recipe.context, LEVEL_DAYS)):
            raise UserError(
                f"These sales cover {panel.days} days, without the history before them, and the "
                f"network looks back {needed}. To forecast from these days alone, as for a new "
                f'store, add data={{"start": "{panel.start:%F}"}}.'
            )
        return self._coming_days(panel, as_levels(as_list(quantiles)))

    def predict_step(self, batch: Panel, batch_idx: int) -> pd.DataFrame:
        return self._coming_days(batch, LEVELS)

    def _coming_days(self, panel: Panel, levels: Sequence[float]) -> pd.DataFrame:
        panel.require_plan(self.layout.horizon)
        forecast = forecasts(self, panel, np.array([panel.days]), levels)[0]
        return forecast_table(panel, forecast, self.recipe.closures)

    def details(self) -> dict[str, Any]:
        """What it chose while fitting, besides its weights."""
        return {}

    # Checkpoints, which hold only tensors and plain values

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        """With these, `deepshift.load` and `--ckpt_path` take it as they take a run's own."""
        facts = {"format": FORMAT, "model": self.settings, "horizon": self.layout.horizon}
        facts |= {"data": self.data_settings, "last_day": self.seen_until}
        checkpoint.update(facts | checkpoint, fitted=self._fitted())

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        migrated_checkpoint(checkpoint, "The checkpoint")
        self._restore(checkpoint["fitted"])
        self.data_settings = checkpoint["data"]

    def _fitted(self) -> dict[str, Any]:
        fitted = {name: getattr(self, name) for name in (*DATES, "sales_count")}
        return fitted | {"layout": self.layout.state(), "stretch": self.stretch.tolist()}

    def _restore(self, fitted: dict[str, Any]) -> None:
        vars(self).update({name: fitted[name] for name in (*DATES, "sales_count")})
        self.stretch.copy_(torch.tensor(fitted["stretch"]))
        layout = Layout.restore(fitted["layout"])
        if not self.built or layout != self.layout:
            self._build(layout)

    def state(self) -> dict[str, Any]:
        """The part of a Lightning checkpoint that forecasting needs."""
        return {
            "pytorch-lightning_version": L.__version__,
            "hyper_parameters": self.settings,
            "fitted": self._fitted(),
            "state_dict": {name: value.cpu().clone() for name, value in self.state_dict().items()},
        }

    @staticmethod
    def restore(state: dict[str, Any]) -> "NetworkModule":
        module = NetworkModule(**state["hyper_parameters"])
        module._restore(state["fitted"])
        module.load_state_dict(state["state_dict"])
        return module
