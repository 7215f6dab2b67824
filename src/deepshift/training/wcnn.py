"""The LightningModule of the weight-constrained forecaster, which L-BFGS-B trains."""

from typing import Any

import lightning as L
import numpy as np
import torch
from lightning.pytorch.strategies import ParallelStrategy
from torch import Tensor

from deepshift.errors import UserError
from deepshift.nn.wcnn import Rows
from deepshift.nn.wcnn_windows import WCNN
from deepshift.optim.lbfgsb import LBFGSB
from deepshift.training.batches import Batch
from deepshift.training.device import matmul_precision
from deepshift.training.fullbatch import FullBatch, Job
from deepshift.training.module import NetworkModule

CANDIDATES, INNER_FOLDS, INNER_ITERATIONS = (0.25, 0.5, 1.0, 2.0, 5.0), 3, 30


class WCNNModule(NetworkModule):
    """Members differ in their starting weights. A step is one pass over all the windows."""

    full_batch = True
    network: WCNN
    bound: Tensor  # NaN until it is chosen

    def __init__(self, name: str = "wcnn", **settings: Any) -> None:
        super().__init__(name, **settings)
        self.automatic_optimization = False
        if self.recipe.loss != "quantile":
            raise UserError("wcnn takes only the quantile loss. Leave out --model.loss.")
        given = self.settings["bound"]
        self.register_buffer("bound", torch.tensor(torch.nan if given == "auto" else float(given)))

    def check(self, trainer: L.Trainer) -> None:
        if isinstance(trainer.strategy, ParallelStrategy):
            raise UserError(
                "wcnn cannot train under DDP, as its line search needs all windows in one place. "
                "Use --trainer.devices 1 and leave out --trainer.strategy."
            )
        if trainer.precision != "32-true":
            raise UserError("The line search of wcnn needs --trainer.precision 32-true.")
        super().check(trainer)

    def configure_optimizers(self) -> LBFGSB:
        if self.device.type == "cuda":  # TF32 is too coarse for a line search
            self._while_training.enter_context(matmul_precision("highest"))
        rows, days = self._rows(self.trainer.datamodule.full_batch())  # type: ignore[attr-defined]
        fitting = FullBatch(
            self.network.perceptron, INNER_ITERATIONS, self.device, error=self._pinball
        )
        if self.bound.isnan():
            self.bound.fill_(_choose_bound(fitting, rows, days, self.recipe.seeds[0]))
        self.closure = fitting.closure(self.network.weights, rows)
        search = LBFGSB([self.network.weights], -self.bound, self.bound, iterations=torch.inf)
        search.param_groups[0]["lr"] = 1.0  # unused, but Lightning's monitor asks for it
        return search

    def training_step(self, batch: Batch, batch_idx: int) -> None:
        self.train_loss += self.optimizers().step(self.closure)  # type: ignore[union-attr]

    def release(self) -> None:
        vars(self).pop("closure", None)
        super().release()

    def _take_weights(self, earlier: Any) -> None:
        self.network.start_from(earlier)

    def details(self) -> dict[str, Any]:
        return {"bound": self.bound.item()}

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
