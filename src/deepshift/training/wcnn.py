"""The LightningModule of the weight-constrained forecaster, which L-BFGS-B trains."""

from itertools import repeat
from typing import Any

import lightning as L
import numpy as np
import torch
from lightning.pytorch.strategies import ParallelStrategy
from torch import Tensor

from deepshift.data.days.panel import Panel
from deepshift.errors import UserError
from deepshift.nn.wcnn import Rows
from deepshift.nn.wcnn_windows import WCNN
from deepshift.optim.lbfgsb import LBFGSB
from deepshift.training.datamodule import Batch, Batches, WindowData
from deepshift.training.fullbatch import FullBatch, Job
from deepshift.training.module import NetworkModule

USUAL_ROWS = 16_384  # windows × leads; ample for so few weights
CANDIDATES, INNER_FOLDS, INNER_ITERATIONS = (0.25, 0.5, 1.0, 2.0, 5.0), 3, 60


class SameWindows(WindowData):
    """Every step sees the same windows, as a line search needs: all, or `batch_size` of them."""

    def batch(self) -> Batch:
        size = self.recipe.batch_size or USUAL_ROWS // self.windows.horizon
        order = np.random.default_rng(0).permutation(self.training.shape[1])
        cells = self.training[:, None, np.sort(order[:size])]  # one member stands for all
        return Batch(self.windows, torch.as_tensor(cells).to(self.windows.steps), self.cut)

    def train_dataloader(self) -> Batches:
        batch, steps = self.batch(), self.recipe.epoch_steps
        return Batches(steps, lambda: repeat(batch, steps))


class WCNNModule(NetworkModule):
    """Members differ in their starting weights. A step is one pass over all the windows."""

    network: WCNN
    bound: Tensor  # NaN until it is chosen

    def __init__(self, settings: dict[str, Any], layout: dict[str, Any], last_day: str) -> None:
        super().__init__(settings, layout, last_day)
        if self.recipe.loss != "quantile":
            raise UserError("wcnn takes only the quantile loss. Leave out --model.loss.")
        given = self.network.bound
        self.register_buffer("bound", torch.tensor(torch.nan if given == "auto" else float(given)))

    @property
    def weights(self) -> Tensor:
        return self.network.weights.detach()

    def feed(self, trainer: L.Trainer, panel: Panel, cut: int) -> WindowData:
        if isinstance(trainer.strategy, ParallelStrategy):
            raise UserError(
                "wcnn cannot train under DDP, as its line search needs all windows in one place. "
                "Use --trainer.devices 1 and leave out --trainer.strategy."
            )
        if trainer.precision != "32-true":
            raise UserError("The line search of wcnn needs --trainer.precision 32-true.")
        self.data = SameWindows(panel, self.layout, self.recipe, cut)
        return self.data

    def configure_optimizers(self) -> LBFGSB:  # type: ignore[override]
        torch.set_float32_matmul_precision("highest")  # TF32 is too coarse for a line search
        rows, days = self._rows(self.data.batch())
        fitting = FullBatch(
            self.network.perceptron, INNER_ITERATIONS, self.device, error=self._pinball
        )
        if self.bound.isnan():
            self.bound.fill_(_choose_bound(fitting, rows, days, self.recipe.seeds[0]))
        self.closure = fitting.closure(self.network.weights, rows)
        return LBFGSB([self.network.weights], -self.bound, self.bound, iterations=torch.inf)

    def training_step(self, batch: Batch) -> None:
        self.train_loss += self.optimizers().step(self.closure)  # type: ignore[union-attr]

    def start_from(self, other: NetworkModule) -> None:
        assert isinstance(other, WCNNModule)
        self.network.start_from(other.network)

    def _rows(self, batch: Batch) -> tuple[Rows, Tensor]:
        """The days whose sales are known, as rows, and which day each row is."""
        window, target, seen = self._aim(batch)
        days = batch.cells[1] + batch.windows.steps[: self.layout.horizon]
        kept = seen.flatten()
        inputs = self.network.rows(self.mask(window.inputs))[..., kept].contiguous()
        targets = target.flatten()[None, None, kept]
        return Rows(inputs, targets, torch.full_like(targets, 1 / targets.numel())), days.flatten()[
            kept
        ]

    def _pinball(self, outputs: Tensor, rows: Rows) -> tuple[Tensor, Tensor]:
        losses = self.quantiles.loss(outputs.requires_grad_().mT, rows.targets[:, 0])
        loss = (losses * rows.shares[:, 0]).sum(dim=1)
        return loss.detach(), torch.autograd.grad(loss.sum(), outputs)[0]


def _choose_bound(fitting: FullBatch, rows: Rows, days: Tensor, seed: int) -> float:
    """By the loss on held-out blocks of the training days, with the last member's inputs."""
    job = Job(rows.inputs[-1].T, rows.targets[0].T, seed)
    distinct, ranks = np.unique(days.cpu().numpy(), return_inverse=True)
    return fitting.choose_bounds([job], [ranks * INNER_FOLDS // len(distinct)], CANDIDATES)[0]
