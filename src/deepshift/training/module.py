"""The LightningModule that trains any of the networks, all its members in each step."""

from collections.abc import Sequence
from typing import Any, Self

import lightning as L
import pandas as pd
import torch
from lightning.pytorch.callbacks import BaseFinetuning
from torch import Tensor
from torch.optim import Optimizer

from deepshift.data.days.panel import Panel
from deepshift.data.given import Data, Source
from deepshift.errors import UserError
from deepshift.evaluation.forecaster import LEVELS, as_levels
from deepshift.nn.counts import count_loss, with_positive_centre
from deepshift.optim.clipping import clip_each_member
from deepshift.optim.member_adam import MemberAdamW
from deepshift.settings import as_list
from deepshift.training import checkpoints
from deepshift.training.callbacks.attaching import attach
from deepshift.training.callbacks.finding import callbacks_of
from deepshift.training.callbacks.sizing import sales_of
from deepshift.training.inference import forecast_after, read_with_context
from deepshift.training.own_loss import each_loss
from deepshift.training.recipe import LOSSES
from deepshift.training.refusals import check_trainer
from deepshift.training.sized import SizedModule
from deepshift.training.windows import Batch


class NetworkModule(SizedModule):
    """A forecasting network for a `SalesDataModule`, from which it takes its sizes.

    It holds several independent copies of the network, its members. They share each step but
    nothing else: their losses are summed, and their gradients clipped one by one.

    Callbacks log its metrics, calibrate its ranges, stop its members and replay its steps on a GPU.
    It adds them to any Trainer that it is given to.
    """

    member_losses: Tensor  # [member], of the last training step

    def forward(self, batch: Batch) -> Tensor:
        """Raw outputs [member, lead, window, level], from which `self.quantiles` are made."""
        raw = self.network(self.mask(batch.inputs))
        if self._recipe.power:
            return with_positive_centre(raw, self.quantiles.middle, batch.reference / batch.scale)
        return raw

    def loss(self, batch: Batch) -> Tensor:
        """Each member's mean loss over the observed days: [member]. It trains and stops on this."""
        return self._mean_loss(self(batch), batch)

    def _mean_loss(self, raw: Tensor, batch: Batch) -> Tensor:
        each = torch.where(batch.observed, self._each_loss(raw, batch), 0)
        return each.sum(dim=(1, 2)) / batch.observed.sum(dim=(1, 2))

    def _each_loss(self, raw: Tensor, batch: Batch) -> Tensor:
        name, power = self._recipe.loss, self._recipe.power
        if power:
            offset = batch.reference / batch.scale
            return count_loss(self.quantiles, raw, batch.target, offset, power)
        if name in LOSSES:
            return self.quantiles.loss(raw, batch.target)
        if self.criterion is not None:
            return each_loss(self.criterion, self.quantiles(raw), batch)
        if self.training:
            raise UserError(f"The loss {name} is not known here. Give it again, as `loss=`.")
        return torch.full_like(batch.target, torch.nan)  # the other scores do not need it

    def training_step(self, batch: Batch, batch_idx: int) -> Tensor:
        """The sum of the members' losses."""
        losses = self.loss(batch)
        self.member_losses = losses.detach()
        return losses.sum()

    def validation_step(self, batch: Batch, batch_idx: int, dataloader_idx: int = 0) -> Any:
        return self.score(batch)

    def test_step(self, batch: Batch, batch_idx: int, dataloader_idx: int = 0) -> Any:
        return self.score(batch)

    def score(self, batch: Batch) -> dict[str, Tensor]:
        """`losses` [member], and the observed `sales` [day] with `quantiles` [member, day, level].

        During a fit the ranges are not yet stretched.
        """
        raw, observed = self(batch), batch.observed[0]
        losses = self.loss(batch) if self.overrides("loss") else self._mean_loss(raw, batch)
        quantiles = self.in_sales(batch, raw, stretched=not self._is_fitting())
        return {
            "losses": losses.expand(len(raw)),
            "sales": batch.sales[0, observed],
            "quantiles": quantiles[:, observed],
        }

    def predict_step(self, batch: Panel, batch_idx: int) -> pd.DataFrame:
        return forecast_after(self, batch, LEVELS)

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
        panel = read_with_context(self, source, data)
        return forecast_after(self, panel, as_levels(as_list(quantiles)))

    def configure_optimizers(self) -> Any:
        """A scheduler sees the members' mean rate, and scales them all."""
        recipe, parameters = self.recipe, list(self.parameters())
        if self._trainer and callbacks_of(self.trainer, BaseFinetuning):  # it adds the rest
            parameters = [parameter for parameter in parameters if parameter.requires_grad]
        rates, decays = recipe.each("lr"), recipe.each("weight_decay")
        adam = MemberAdamW(parameters, self.member_parameters(), rates, decays, recipe.clip)
        schedule = torch.optim.lr_scheduler.ExponentialLR(adam, recipe.lr_decay)
        return {"optimizer": adam, "lr_scheduler": schedule}

    def configure_gradient_clipping(
        self,
        optimizer: Optimizer,
        gradient_clip_val: float | None = None,
        gradient_clip_algorithm: str | None = None,
    ) -> None:
        """The Trainer's limit holds for each member, and takes the place of `clip`."""
        if not gradient_clip_val:
            return
        if isinstance(optimizer, MemberAdamW):
            optimizer.clip = None
        if gradient_clip_algorithm == "value":
            self.clip_gradients(optimizer, gradient_clip_val, gradient_clip_algorithm)
            return
        own = [p.grad for p in self.member_parameters() if p.grad is not None]
        shared = [p.grad[None] for p in self.shared_parameters() if p.grad is not None]
        clip_each_member(own, gradient_clip_val)
        clip_each_member(shared, gradient_clip_val)

    def check(self, trainer: L.Trainer) -> None:
        """Refuse a Trainer that would spoil the training."""
        check_trainer(trainer, self)

    @property
    def trainer(self) -> L.Trainer:
        return super().trainer

    @trainer.setter
    def trainer(self, trainer: L.Trainer | None) -> None:
        """Not in a hook, as a subclass may override any of those without calling `super()`."""
        L.LightningModule.trainer.fset(self, trainer)  # type: ignore[attr-defined]
        if trainer is not None:
            attach(self, trainer)

    def _is_fitting(self) -> bool:
        return self._trainer is not None and self.trainer.state.fn == "fit"

    def transfer_batch_to_device(self, batch: Any, device: torch.device, index: int) -> Any:
        """A `SalesDataModule` makes its batches where they are needed."""
        there = isinstance(batch, Panel) or (isinstance(batch, Batch) and batch[0].device == device)
        return batch if there else super().transfer_batch_to_device(batch, device, index)

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoints.add_to(checkpoint, self)

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoints.prepare_for(checkpoint, self, self._is_fitting())
        if self._trainer and self.trainer.state.status == "running" and not self._is_fitting():
            for data in sales_of(self.trainer):
                data.read_like(self.data_settings)

    @classmethod
    def load_from_checkpoint(cls, checkpoint_path: Any, *args: Any, **kwargs: Any) -> Self:
        """As Lightning's, but a checkpoint of a subclass gives that subclass."""
        kind = checkpoints.class_for(checkpoint_path, cls)
        return super(NetworkModule, kind).load_from_checkpoint(checkpoint_path, *args, **kwargs)
