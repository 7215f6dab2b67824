"""The LightningModule that trains any of the networks, all its members in each step."""

from collections.abc import Callable
from typing import Any, Self

import lightning as L
import numpy as np
import torch
from torch import Tensor

from deepshift.data.days.panel import Panel
from deepshift.evaluation.metrics import Scores
from deepshift.features.layout import Layout
from deepshift.nn.layers import Seeds
from deepshift.nn.quantiles import Quantiles
from deepshift.optim.adam import MemberAdamW
from deepshift.training.cuda_graph import Replay
from deepshift.training.datamodule import Batch, WindowData
from deepshift.training.recipe import architecture_of, recipe_of
from deepshift.training.variables import FeatureMask, shape_of
from deepshift.training.windows import Window

LOGGED = ("mae", "smape", "gmae", "rmse", "pinball")


class NetworkModule(L.LightningModule):
    """Members share a step but nothing else: their losses are summed and clipped one by one.

    Args:
        settings: the network's name and all its settings, from `recipe.complete`.
        layout: the state of its `Layout`.
        last_day: the last date whose sales it was trained on.
    """

    rate: Tensor  # [member]; 0 once a member has stopped
    best_epoch: Tensor  # [member]: epochs behind the weights kept; 0 if it only ever diverged

    def __init__(self, settings: dict[str, Any], layout: dict[str, Any], last_day: str) -> None:
        super().__init__()
        self.save_hyperparameters(logger=False)
        self.automatic_optimization = False
        self.recipe, self.layout = recipe_of(settings), Layout.restore(layout)
        seeds, shape = Seeds(self.recipe.seeds), shape_of(self.layout, self.recipe)
        self.last_day = last_day
        self.network = architecture_of(settings)(seeds, shape)
        self.mask = FeatureMask(self.layout, self.recipe)
        self.quantiles = Quantiles(tuple(self.recipe.quantiles), self.recipe.loss)
        self.scores = Scores(self.recipe.quantiles)
        self.register_buffer("rate", torch.tensor(self.recipe.each("lr"), dtype=torch.float32))
        self.register_buffer("best_epoch", torch.zeros(self.recipe.members, dtype=torch.long))
        self._gradients: Callable[[Tensor], Tensor] | None = None

    @property
    def weights(self) -> Tensor:
        """[member, weight], during training."""
        return self.adam.weights

    def feed(self, trainer: L.Trainer, panel: Panel, cut: int) -> WindowData:
        """What `trainer` is to fit it on: the days before `cut`."""
        return WindowData(panel, self.layout, self.recipe, cut)

    def _aim(self, batch: Batch) -> tuple[Window, Tensor, Tensor]:
        """The windows, their targets, and which of those are known."""
        series, origin = batch.cells
        window = batch.windows(series, origin)
        leads = batch.windows.steps[: self.layout.horizon]
        seen = (window.sales == window.sales) & (origin[:, None] + leads < batch.end)
        target = torch.where(seen, (window.sales - window.reference) / window.scale, 0)
        return window, target, seen

    def _errors(self, batch: Batch) -> tuple[Window, Tensor, Tensor, Tensor]:
        """The windows, the raw outputs, and each member's summed loss and count of days."""
        window, target, seen = self._aim(batch)
        raw = self.network(self.mask(window.inputs))
        loss = self.quantiles.loss(raw, target) * seen
        return window, raw, loss.sum(dim=(1, 2)), seen.sum(dim=(1, 2))

    def loss(self, batch: Batch) -> Tensor:
        """Each member's mean loss over the days whose sales are known."""
        _, _, total, count = self._errors(batch)
        return total / count

    def configure_optimizers(self) -> MemberAdamW:
        decay = self.rate.new_tensor(self.recipe.each("weight_decay"))
        self.adam = MemberAdamW(self.network.parameters(), self.rate, decay, self.recipe.clip)
        return self.adam

    def on_train_epoch_start(self) -> None:
        # Dropout then repeats after a resume, as checkpoints hold no random state.
        entropy = [*self.recipe.seeds, self.global_rank, self.current_epoch]
        torch.manual_seed(np.random.SeedSequence(entropy).generate_state(1)[0])
        self.train_loss = torch.zeros_like(self.rate)
        self.validation_loss = torch.full_like(self.rate, torch.inf)
        self.validation_metrics: dict[str, Tensor] = {}

    def training_step(self, batch: Batch) -> None:
        if self._gradients is None:
            self._gradients = self._prepare_step(batch)
        self.train_loss += self._gradients(batch.cells)
        if self.trainer.world_size > 1:
            self.trainer.strategy.reduce(self.adam.gradient, reduce_op="mean")
        self.optimizers().step()  # type: ignore[union-attr]

    def _prepare_step(self, batch: Batch) -> Callable[[Tensor], Tensor]:
        def gradients(cells: Tensor) -> Tensor:
            loss = self.loss(batch._replace(cells=cells))
            with torch.autocast(self.device.type, enabled=False):
                self.adam.collect(loss.sum())
            return loss.detach()

        if self.device.type != "cuda":
            return gradients
        self.adam.update = Replay(self.adam.update)  # type: ignore[method-assign]
        return Replay(gradients)

    def epoch_metrics(self) -> dict[str, Tensor]:
        """Losses are the median member's; the other metrics are those of all members together."""
        loss = self.train_loss.nanmedian() / self.trainer.num_training_batches
        return {"train_loss": loss} | self.validation_metrics

    def on_train_epoch_end(self) -> None:
        self.log("train_loss", self.epoch_metrics()["train_loss"])

    def on_train_end(self) -> None:
        self._gradients = None

    def on_validation_epoch_start(self) -> None:
        self.totals = self.rate.new_zeros(2, self.recipe.members)

    def validation_step(self, batch: Batch) -> dict[str, Tensor]:
        """For callbacks: the known `sales` [day], and `quantiles` [member, day, level]."""
        window, raw, total, count = self._errors(batch)
        self.totals += torch.stack([total, count])
        seen = ~window.sales[0].isnan()
        sales, each = window.sales[0][seen], self._in_sales(window, raw)[:, seen]
        quantiles = each.nanmean(dim=0).clamp(min=0)
        self.scores.update(sales, quantiles, quantiles.mean(dim=-1))
        return {"sales": sales, "quantiles": each}

    def on_validation_epoch_end(self) -> None:
        self.validation_loss = self.totals[0] / self.totals[1]
        scores = self.scores.compute()
        self.scores.reset()
        self.validation_metrics = {"val_loss": self.validation_loss.nanmedian()}
        self.validation_metrics |= {f"val_{name}": scores[name].float() for name in LOGGED}
        self.log_dict(self.validation_metrics)

    def predict_step(self, batch: Batch) -> Tensor:
        """Each member's quantiles in sales units: [member, batch, lead, level]."""
        window = batch.windows(*batch.cells)
        return self._in_sales(window, self.network(self.mask(window.inputs))).transpose(1, 2)

    def _in_sales(self, window: Window, raw: Tensor) -> Tensor:
        return window.reference[..., None] + window.scale[..., None] * self.quantiles(raw)

    def state(self) -> dict[str, Any]:
        """The part of a Lightning checkpoint that forecasting needs."""
        weights = {name: value.cpu().clone() for name, value in self.state_dict().items()}
        return {"hyper_parameters": dict(self.hparams), "state_dict": weights}

    @classmethod
    def restore(cls, state: dict[str, Any]) -> Self:
        given = state["hyper_parameters"]
        module = cls(given["settings"], given["layout"], given["last_day"])
        module.load_state_dict(state["state_dict"])
        return module

    def start_from(self, other: Self) -> None:
        """Take another's weights. Categories that it never saw keep their fresh embeddings."""
        with torch.no_grad():
            for own, theirs in zip(
                self.network.parameters(), other.network.parameters(), strict=True
            ):
                own[:, : theirs.shape[1]] = theirs
