"""Ranges as wide as the errors on days that a network was not trained on."""

from collections.abc import Sequence
from typing import Any

import lightning as L
import numpy as np
import torch
from torch import Tensor

from deepshift.evaluation.levels import interpolation
from deepshift.training.callbacks.metrics import scored
from deepshift.training.windows import Batch

RANGE = (0.1, 0.5, 0.9)
TRUSTED = 20  # days of errors that count as much as the ranges that a network has learned
LIMITS = (0.5, 3.0)


class RangeCalibration(L.Callback):
    """After each validation in a fit, sets the factor that stretches each member's ranges."""

    def on_validation_epoch_start(self, trainer: L.Trainer, module: Any) -> None:
        self.check = RangeCheck(module.recipe.quantiles)

    def on_validation_batch_end(
        self, trainer: L.Trainer, module: Any, outputs: Any, batch: Batch, *_: Any
    ) -> None:
        if trainer.state.fn != "fit" or trainer.sanity_checking:
            return
        score, observed = scored(module, outputs, batch), batch.observed[0]
        leads = torch.arange(len(observed), device=observed.device)[:, None]
        days = (batch.origin[0] + leads)[observed]
        # No sales on a day when none are usual say nothing of a range's width.
        used = (score["sales"] != 0) | (batch.reference[0, observed] > 0)
        self.check.update(score["sales"][used], score["quantiles"][:, used], days[used])

    def on_validation_epoch_end(self, trainer: L.Trainer, module: Any) -> None:
        if trainer.state.fn == "fit" and not trainer.sanity_checking:
            module.stretch = self.check.stretch().float().expand_as(module.stretch).clone()


class RangeCheck:
    """Collects errors, each as a multiple of the way from the median to the range's end."""

    def __init__(self, levels: Sequence[float]) -> None:
        self.to_range = torch.as_tensor(interpolation(levels, RANGE))
        self.reaches: list[Tensor] = []
        self.days: set[int] = set()

    def update(self, actual: Tensor, quantiles: Tensor, days: Tensor) -> None:
        """actual, days: [row]; quantiles: [member, row, level]."""
        low, median, high = (quantiles.cpu().double() @ self.to_range).unbind(-1)
        error = actual.cpu() - median
        self.reaches.append(error / (torch.where(error > 0, high, low) - median))
        self.days.update(days.unique().tolist())

    def stretch(self) -> Tensor:
        """[member]: the factor with which 80% would have been in range, less so after few days."""
        if not self.days:
            return torch.ones(())
        needed = np.quantile(torch.cat(self.reaches, dim=1).numpy(), RANGE[2] - RANGE[0], axis=1)
        needed = np.nan_to_num(needed, nan=1.0).clip(*LIMITS)
        return torch.as_tensor(needed ** (len(self.days) / (len(self.days) + TRUSTED)))
