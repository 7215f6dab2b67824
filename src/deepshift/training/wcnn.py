"""The LightningModule of the weight-constrained forecaster, which L-BFGS-B trains."""

from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from typing import Any, Literal

import lightning as L
import numpy as np
import torch
from lightning.pytorch import callbacks
from lightning.pytorch.strategies import ParallelStrategy
from torch import Tensor

from deepshift.errors import UserError
from deepshift.nn.wcnn import Rows
from deepshift.nn.wcnn_windows import WCNN
from deepshift.optim.lbfgsb import LBFGSB, Closure
from deepshift.training.callbacks.finding import callbacks_of
from deepshift.training.callbacks.sizing import sales_of
from deepshift.training.device import matmul_precision
from deepshift.training.fullbatch import FullBatch, Job
from deepshift.training.loaders import Span
from deepshift.training.module import NetworkModule
from deepshift.training.recipe import OWN_DEFAULTS
from deepshift.training.sized import SizedModule
from deepshift.training.watching import Hooks, is_stock, watches_steps
from deepshift.training.windows import Batch

CANDIDATES, INNER_FOLDS, INNER_ITERATIONS = (0.25, 0.5, 1.0, 2.0, 5.0), 3, 30
NEED_A_RATE = (
    callbacks.LearningRateFinder, callbacks.BatchSizeFinder, callbacks.BaseFinetuning,
    callbacks.GradientAccumulationScheduler,
)  # fmt: skip


class WCNNModule(NetworkModule):
    """A weight-constrained network of logistic units. Members differ in their starting weights.

    A step is one pass over all the windows, by a line search that needs each member's own loss.
    So it uses Lightning's manual optimisation.
    """

    network_name = "wcnn"
    full_batch = True
    network: WCNN

    def __init__(
        self,
        name: str | None = None,
        *,
        hidden: int | list[int] = 10,
        bound: float | Literal["auto"] = "auto",
        epoch_steps: int | None = OWN_DEFAULTS["wcnn"]["epoch_steps"],
        **training: Any,
    ) -> None:
        """Settings not listed here are those of `NetworkModule`.

        Args:
            name: Leave it out. A checkpoint gives it, and it must be this network's.
            hidden: Units in the hidden layer, or in each of several.
            bound: No weight is larger than this; `auto` chooses it by inner cross-validation.
            epoch_steps: Passes over all the windows between validations.
        """
        super().__init__(name, hidden=hidden, bound=bound, epoch_steps=epoch_steps, **training)
        self.automatic_optimization = False
        self.bound = None if bound == "auto" else float(bound)  # None until it is chosen
        self._last_rows: tuple[Batch, Rows] | None = None

    def check(self, trainer: L.Trainer) -> None:
        if isinstance(trainer.strategy, ParallelStrategy):
            raise UserError(
                "wcnn cannot train under DDP, as its line search needs all windows in one place. "
                "Use --trainer.devices 1 and leave out --trainer.strategy."
            )
        if trainer.precision != "32-true":
            raise UserError("The line search of wcnn needs --trainer.precision 32-true.")
        unusable = [type(each).__name__ for each in callbacks_of(trainer, *NEED_A_RATE)]
        unusable += ["gradient_clip_val"] * bool(trainer.gradient_clip_val)
        unusable += ["accumulate_grad_batches"] * (trainer.accumulate_grad_batches > 1)
        unusable += ["another optimiser"] * ("configure_optimizers" in vars(self))
        if unusable:
            raise UserError(
                f"wcnn cannot use {unusable[0]}: its line search moves all weights by the whole "
                "gradient of all windows, and has no learning rate."
            )
        super().check(trainer)

    def configure_optimizers(self) -> LBFGSB:
        trained = [parameter for parameter in self.parameters() if parameter.requires_grad]
        if len(trained) != 1 or trained[0] is not self.network.weights:
            raise UserError("The line search of wcnn trains all of its own weights, and no others.")
        if self.bound is None:
            batch = Span(sales_of(self.trainer)[0], "training").full_batch()
            with self._exact_products():
                self.bound = _choose_bound(
                    self._fitting(), *self._rows(batch), self.recipe.seeds[0]
                )
        search = LBFGSB(trained, -self.bound, self.bound, iterations=torch.inf)
        search.param_groups[0]["lr"] = 1.0  # unused, but Lightning's monitor asks for it
        return search

    def training_step(self, batch: Batch, batch_idx: int) -> Tensor:
        def by_autograd() -> Tensor:
            losses = self.loss(batch)
            self.manual_backward(losses.sum())
            return losses

        with self._exact_products():
            closure = self._by_hand(batch) if self._is_plain() else by_autograd
            self.member_losses = self.optimizers().step(closure).clone()  # type: ignore[union-attr]
        return self.member_losses.sum()

    def _is_plain(self) -> bool:
        """Whether nothing could tell how the gradients were found."""
        stock = self.recipe.loss == "quantile" and is_stock(self)
        return stock and not (watches_steps(self) or Hooks(self).any())

    def _by_hand(self, batch: Batch) -> Closure:
        """The same gradients as autograd's, without building its graph."""
        if not self._last_rows or self._last_rows[0] is not batch:
            self._last_rows = batch, self._rows(batch)[0]
        return self._fitting().closure(self.network.weights, self._last_rows[1])

    def on_train_end(self) -> None:
        self._last_rows = None

    def _fitting(self) -> FullBatch:
        perceptron = self.network.perceptron
        return FullBatch(perceptron, INNER_ITERATIONS, self.device, error=self._pinball)

    def _exact_products(self) -> AbstractContextManager[None]:
        """TF32 is too coarse for a line search."""
        return matmul_precision("highest") if self.device.type == "cuda" else nullcontext()

    def _take_weights(self, earlier: Any) -> None:
        self.network.start_from(earlier)

    def details(self) -> dict[str, Any]:
        return {"bound": self.bound}

    def fitted(self) -> dict[str, Any]:
        return super().fitted() | self.details()

    def restore_fitted(self, fitted: Mapping[str, Any], training: bool = False) -> None:
        super().restore_fitted(fitted, training)
        self.bound = fitted["bound"]

    def start_from(self, other: SizedModule) -> None:
        """The bound is its own, or is chosen anew."""
        bound = self.bound
        super().start_from(other)
        self.bound = bound

    def _rows(self, batch: Batch) -> tuple[Rows, Tensor]:
        """The observed days as rows, and which day each is. One member's windows stand for all."""
        first = Batch._make(tensor[:1] for tensor in batch)
        kept = first.observed.flatten()
        days = first.origin + torch.arange(self.layout.horizon, device=self.device)[:, None]
        inputs = self.network.rows(self.mask(first.inputs))[..., kept].contiguous()
        targets = first.target.flatten()[None, None, kept]
        shares = torch.full_like(targets, 1 / targets.numel())
        return Rows(inputs, targets, shares), days.flatten()[kept]

    def _pinball(self, outputs: Tensor, rows: Rows) -> tuple[Tensor, Tensor]:
        losses = self.quantiles.loss(outputs.requires_grad_().mT, rows.targets[:, 0])
        loss = (losses * rows.shares[:, 0]).sum(dim=1)
        return loss.detach(), torch.autograd.grad(loss.sum(), outputs)[0]


def _choose_bound(fitting: FullBatch, rows: Rows, days: Tensor, seed: int) -> float:
    """By the loss on held-out blocks of the training days, with the last member's inputs."""
    job = Job(rows.inputs[-1].T, rows.targets[0].T, seed)
    distinct, ranks = np.unique(days.cpu().numpy(), return_inverse=True)
    return fitting.choose_bounds([job], [ranks * INNER_FOLDS // len(distinct)], CANDIDATES)[0]
