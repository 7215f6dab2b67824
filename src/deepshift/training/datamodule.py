"""Which windows a network trains on and is validated on, and in what order."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import lightning as L
import numpy as np
import torch
from torch import Tensor

from deepshift.data.days.panel import Panel
from deepshift.errors import UserError
from deepshift.features.layout import Layout
from deepshift.training.recipe import Recipe
from deepshift.training.windows import Windows

MOST_VALIDATION_WINDOWS = 4096  # enough to stop on; more would outweigh the training
INFERENCE_WINDOWS = 2048  # summed over members, in one batch


class Batch(NamedTuple):
    windows: Windows
    cells: Tensor  # [2, member, batch]: series and origin
    end: int  # sales from this day on are hidden


class Batches:
    """An epoch's batches, made on demand. Lightning takes any sized iterable as a loader."""

    def __init__(self, count: int, make: Callable[[], Iterator[Batch]]) -> None:
        self.count, self.make = count, make

    def __len__(self) -> int:
        return self.count

    def __iter__(self) -> Iterator[Batch]:
        return self.make()


def usable_cells(panel: Panel, horizon: int, first: int = 0) -> np.ndarray:
    """[2, window]: the series and origins with a sale before them and an observation ahead."""
    seen = np.pad((~np.isnan(panel.sales)).cumsum(axis=1, dtype=np.int32), ((0, 0), (1, 0)))
    origins = np.arange(panel.days)
    usable = seen[:, np.minimum(origins + horizon, panel.days)] > seen[:, :-1]
    sold = np.abs(panel.sales) > 0
    usable &= (origins > sold.argmax(axis=1)[:, None]) & sold.any(axis=1)[:, None]
    usable[:, :first] = False
    return np.array(np.nonzero(usable), dtype=np.int32)


def in_order(windows: Windows, cells: np.ndarray, members: int) -> Batches:
    """Every window once, the same for all members."""
    size, end = max(INFERENCE_WINDOWS // members, 1), windows.sales.shape[1]

    def make() -> Iterator[Batch]:
        for part in torch.as_tensor(cells, device=windows.sales.device).long().split(size, dim=1):
            yield Batch(windows, part[:, None].expand(-1, members, -1), end)

    return Batches(-(-cells.shape[1] // size), make)


class WindowData(L.LightningDataModule):
    """Windows of the recipe's target. Days from `cut` on are for validation only."""

    def __init__(self, panel: Panel, layout: Layout, recipe: Recipe, cut: int) -> None:
        super().__init__()
        self.recipe, self.cut = recipe, cut
        self.windows = Windows(panel, layout, recipe)
        self.training = usable_cells(panel.until(cut), layout.horizon)
        if not self.training.size:
            raise UserError("A network needs a day with sales and at least one day after it.")
        validation = usable_cells(panel, layout.horizon, first=cut)
        order = np.random.default_rng(0).permutation(validation.shape[1])
        self.validation = validation[:, np.sort(order[:MOST_VALIDATION_WINDOWS])]
        self.batch_size = recipe.batch_size or int(np.clip(self.training.shape[1] // 24, 8, 128))

    def setup(self, stage: str) -> None:
        assert self.trainer
        self.windows.to(self.trainer.strategy.root_device)

    def transfer_batch_to_device(
        self, batch: Any, device: torch.device, dataloader_idx: int
    ) -> Any:
        return batch  # it was made there

    def train_dataloader(self) -> Batches:
        assert self.trainer
        trainer, available = self.trainer, self.training.shape[1]
        wide = self.batch_size * trainer.world_size
        steps = min(-(-available // wide), self.recipe.epoch_steps)

        def order(seed: int) -> np.ndarray:
            """A member's windows depend on its seed and the epoch alone; each rank takes a part."""
            random = np.random.default_rng([seed, trainer.current_epoch])
            drawn = random.choice(available, min(steps * wide, available), replace=False)
            return np.resize(drawn, (steps, trainer.world_size, self.batch_size))[
                :, trainer.global_rank
            ]

        def make() -> Iterator[Batch]:
            drawn = np.stack([order(seed) for seed in self.recipe.seeds], axis=1)
            cells = self.training[:, drawn].swapaxes(0, 1).astype(np.int64, order="C")
            for step in torch.as_tensor(cells, device=self.windows.sales.device):
                yield Batch(self.windows, step, self.cut)

        return Batches(steps, make)

    def val_dataloader(self) -> Batches:
        """Every rank scores all of them, so all ranks stop together."""
        return in_order(self.windows, self.validation, self.recipe.members)
