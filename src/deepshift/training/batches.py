"""Which windows a network trains on or is scored on, and in what order."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from deepshift.data.days.panel import Panel
from deepshift.training.windows import Windows

INFERENCE_WINDOWS = 2048  # summed over members, in one batch


class Batch(NamedTuple):
    windows: Windows
    cells: Tensor  # [2, member, batch]: series and origin
    end: int  # sales from this day on are hidden


class Batches:
    """An epoch's batches, made on demand. Lightning takes any sized iterable as a loader."""

    def __init__(self, count: int, make: Callable[[], Iterator[Any]]) -> None:
        self.count, self.make = count, make

    def __len__(self) -> int:
        return self.count

    def __iter__(self) -> Iterator[Any]:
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


def some_of(cells: np.ndarray, most: int) -> np.ndarray:
    """A sample that is the same each time, still in order."""
    return cells[:, np.sort(np.random.default_rng(0).permutation(cells.shape[1])[:most])]


def in_order(windows: Callable[[], Windows], cells: np.ndarray, members: int, end: int) -> Batches:
    """Every window once, the same for all members."""
    size = max(INFERENCE_WINDOWS // members, 1)

    def make() -> Iterator[Batch]:
        own = windows()
        for part in torch.as_tensor(cells, device=own.sales.device).long().split(size, dim=1):
            yield Batch(own, part[:, None].expand(-1, members, -1), end)

    return Batches(-(-cells.shape[1] // size), make)


def shuffled(
    cells: np.ndarray, seeds: Sequence[int], epoch: int, shape: tuple[int, int, int], rank: int
) -> np.ndarray:
    """One rank's [step, 2, member, batch] of an epoch whose `shape` is (steps, ranks, batch).

    A member's windows depend on its seed and the epoch alone.
    """

    def order(seed: int) -> np.ndarray:
        random, available = np.random.default_rng([seed, epoch]), cells.shape[1]
        drawn = random.choice(available, min(int(np.prod(shape)), available), replace=False)
        return np.resize(drawn, shape)[:, rank]

    drawn = np.stack([order(seed) for seed in seeds], axis=1)
    return cells[:, drawn].swapaxes(0, 1).astype(np.int64, order="C")
