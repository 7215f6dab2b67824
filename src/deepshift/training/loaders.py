"""DataLoaders of windows, which are cut on the module's device and need no workers.

They look at the module only when they are asked for a length or a batch. So they can be made before
it is, and they follow a tuner that changes its batch size or a checkpoint that brings its layout.
"""

from collections.abc import Iterator
from itertools import repeat
from math import ceil
from typing import Any

import numpy as np
import torch
from torch.utils.data import DataLoader, Dataset

from deepshift.training.batches import in_order, in_steps, scored_at_once, shuffled, some_of
from deepshift.training.windows import Batch

FULL_BATCH_ROWS = 16_384  # windows × leads; ample for the few weights of a line search


class Span(Dataset[Batch]):
    """The training, validation or test windows of `data`, which is a `SalesDataModule`."""

    def __init__(self, data: Any, name: str) -> None:
        self.data, self.name = data, name

    @property
    def cells(self) -> np.ndarray:
        """[2, window]: series and origin."""
        return self.data.cells(self.name)

    @property
    def end(self) -> int:
        """Sales from this day on are hidden."""
        return self.data.days(self.name)[1]

    def __len__(self) -> int:
        return self.cells.shape[1]

    def __getitem__(self, index: Any) -> Batch:
        """One window or several, the same for all members."""
        return self.batch(self.cells[:, index].reshape(2, -1))

    def batch(self, cells: np.ndarray) -> Batch:
        windows, members = self.data.windows(), self.data.module.recipe.members
        own = torch.as_tensor(cells[:, None]).to(windows.steps)
        return windows(*own.expand(-1, members, -1), self.end)

    def full_batch(self) -> Batch:
        """The windows that every step of a line search sees."""
        most = self.data.module.recipe.batch_size or FULL_BATCH_ROWS // self.data.horizon
        return self.batch(some_of(self.cells, most))


class ScoringLoader(DataLoader[Batch]):
    """Every window once, in order. Each rank gets them all, so that all ranks stop together."""

    dataset: Span

    def __init__(self, span: Span) -> None:
        super().__init__(span, batch_size=None)

    def __len__(self) -> int:
        return ceil(len(self.dataset) / scored_at_once(self.dataset.data.module.recipe.members))

    def __iter__(self) -> Iterator[Batch]:  # type: ignore[override]
        span, data = self.dataset, self.dataset.data
        if len(span):
            yield from in_order(data.windows(), span.cells, data.module.recipe.members, span.end)


class TrainingLoader(DataLoader[Batch]):
    """An epoch's steps. Each member and each rank draws windows of its own."""

    dataset: Span

    def __init__(self, span: Span) -> None:
        super().__init__(span, batch_size=None)

    def __len__(self) -> int:
        module = self.dataset.data.module
        return (module.full_batch and module.recipe.epoch_steps) or self.shape()[0]

    def shape(self) -> tuple[int, int, int]:
        """Steps, ranks, and the windows for a member in each."""
        data = self.dataset.data
        ranks = data.trainer.world_size if data.trainer else 1
        steps, size = data.module.recipe.epoch(len(self.dataset), ranks)
        return steps, ranks, size

    def __iter__(self) -> Iterator[Batch]:  # type: ignore[override]
        span, data, trainer = self.dataset, self.dataset.data, self.dataset.data.trainer
        if data.module.full_batch:
            yield from repeat(span.full_batch(), len(self))
            return
        epoch = trainer.current_epoch if trainer and not trainer.overfit_batches else 0
        rank = trainer.global_rank if trainer else 0
        drawn = shuffled(span.cells, data.module.recipe.seeds, epoch, self.shape(), rank)
        yield from in_steps(data.windows(), drawn, span.end)


class WholePanel(Dataset[Any]):
    """One item, the whole panel of `data`, for which the module returns its forecast table."""

    def __init__(self, data: Any) -> None:
        self.data = data

    def __len__(self) -> int:
        return 1

    def __getitem__(self, index: int) -> Any:
        return [self.data.panel][index]
