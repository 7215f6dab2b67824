"""Which windows a network trains on or is scored on, and in what order."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch

from deepshift.data.days.panel import Panel
from deepshift.training.windows import Batch, Windows

INFERENCE_WINDOWS = 2048  # summed over members, in one batch
GATHERED_AT_ONCE = {"cpu": 1024, "cuda": 32_768}  # windows; a CPU's should stay in its cache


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


def scored_at_once(members: int) -> int:
    return max(INFERENCE_WINDOWS // members, 1)


def in_order(
    windows: Windows, cells: np.ndarray, members: int, end: int | None = None
) -> Iterator[Batch]:
    """Every window once, the same for all members."""
    on_device = torch.as_tensor(cells, device=windows.sales.device).long()
    for part in on_device.split(scored_at_once(members), dim=1):
        yield windows(*part[:, None].expand(-1, members, -1), end)


def in_steps(windows: Windows, cells: np.ndarray, end: int) -> Iterator[Batch]:
    """A batch for each step of `cells` [2, step, member, window].

    Several steps' windows are gathered together, as a small gather costs as much as a large one.
    """
    device, (_, _, members, size) = windows.sales.device, cells.shape
    steps = max(GATHERED_AT_ONCE[device.type] // (members * size), 1)
    for part in torch.as_tensor(cells, device=device).split(steps, dim=1):
        together = windows(*part.flatten(1, 2), end)
        by_step = (tensor.split(members) for tensor in together)
        yield from map(Batch._make, zip(*by_step, strict=True))


def shuffled(
    cells: np.ndarray, seeds: Sequence[int], epoch: int, shape: tuple[int, int, int], rank: int
) -> np.ndarray:
    """One rank's [2, step, member, window] of an epoch whose `shape` is (steps, ranks, batch).

    A member's windows depend on its seed and the epoch alone.
    """

    def order(seed: int) -> np.ndarray:
        random, available = np.random.default_rng([seed, epoch]), cells.shape[1]
        drawn = random.choice(available, min(int(np.prod(shape)), available), replace=False)
        return np.resize(drawn, shape)[:, rank]

    drawn = np.stack([order(seed) for seed in seeds], axis=1)
    return cells[:, drawn].astype(np.int64, order="C")
