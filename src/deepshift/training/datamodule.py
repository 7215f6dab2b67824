"""The LightningDataModule: sales, split by date into training, validation and test days."""

from collections.abc import Iterator
from dataclasses import asdict
from functools import cached_property
from itertools import repeat
from typing import Any, get_args

import lightning as L
import numpy as np
import pandas as pd
import torch

from deepshift.data.days.panel import Panel
from deepshift.data.given import Data, Source, read
from deepshift.data.reading import Reading
from deepshift.errors import UserError
from deepshift.evaluation.backtest import validation_start
from deepshift.evaluation.forecaster import check_horizon
from deepshift.features.layout import Layout
from deepshift.features.targets import TargetName, recent_level
from deepshift.settings import unknown
from deepshift.training.batches import Batch, Batches, in_order, shuffled, some_of, usable_cells
from deepshift.training.module import NetworkModule
from deepshift.training.windows import Windows

MOST_SCORED_WINDOWS = {"validation": 4096, "test": 2**17}  # more would outweigh the training
FULL_BATCH_ROWS = 16_384  # windows × leads; ample for the few weights of a line search


class SalesDataModule(L.LightningDataModule):
    """Sales for a `NetworkModule`. The last days are the test days, and those before validate.

    Args:
        source: A file or a DataFrame of sales. Without one, the simulated restaurant.
        horizon: Days to forecast.
        data: How to read the sales: the settings of `--data`.
        target: The dataset: `actual` sales, `daily-diff`, `weekly-diff`, `usual` or `anchor`.
            By default the module's.
        validation_days: Days with sales to validate on, at most a fifth. By default the module's.
        test_days: Days with sales to test on, at most a fifth. With 0 there is more to learn from.
    """

    def __init__(
        self,
        source: Source | Panel = None,
        horizon: int = 7,
        data: Data = None,
        target: TargetName | None = None,
        validation_days: int | None = None,
        test_days: int = 28,
    ) -> None:
        super().__init__()
        check_horizon(horizon)
        if target not in (None, *get_args(TargetName)):
            raise unknown("target", str(target), get_args(TargetName))
        if min(validation_days or 0, test_days) < 0:
            raise UserError("validation_days and test_days cannot be negative.")
        self.source, self.horizon, self.data, self.target = source, horizon, data, target
        self.validation_days, self.test_days = validation_days, test_days
        self._windows: tuple[Layout, Windows] | None = None

    @cached_property
    def reading(self) -> Reading | None:
        """The account of how the sales were read. A Panel comes without one."""
        return None if isinstance(self.source, Panel) else read(self.source, self.data)

    @property
    def panel(self) -> Panel:
        return self.reading.panel if self.reading else self.source  # type: ignore[return-value]

    @property
    def settings(self) -> dict[str, Any]:
        """With every guess filled in, so that later sales are read the same way."""
        return asdict(self.reading.settings) if self.reading else {}

    @cached_property
    def test_start(self) -> int:
        return validation_start(self.panel, self.test_days)

    def validation_start(self, usual_days: int) -> int:
        days = usual_days if self.validation_days is None else self.validation_days
        return validation_start(self.panel.until(self.test_start), days)

    def dataset(self, target: TargetName | None = None) -> pd.DataFrame:
        """`KEYS, date, sales, target` for each day whose sales are known."""
        panel = self.panel
        layout = Layout(self.horizon, "none", target or self.target or "actual", False).fit(panel)
        values = layout.aim(panel, recent_level(panel.sales, layout.typical)).values
        series, day = cells = np.nonzero(~np.isnan(panel.sales))
        keys = panel.keys.iloc[series].reset_index(drop=True)
        return keys.assign(date=panel.dates()[day], sales=panel.sales[cells], target=values[cells])

    def setup(self, stage: str = "fit") -> None:
        """The module is sized here, as callbacks that copy it are set up before it is."""
        module = self.trainer.lightning_module if self.trainer else NetworkModule("mlp")
        if not isinstance(module, NetworkModule):
            raise UserError("A SalesDataModule feeds a NetworkModule, or a subclass of it.")
        self.module = module  # without a Trainer, a stand-in whose batches can be looked at
        module.adapt(self, stage)
        self.cut = self.validation_start(module.recipe.validation_days)

    def teardown(self, stage: str) -> None:
        self._windows = None  # they may fill a GPU

    def windows(self) -> Windows:
        """Made late, as a checkpoint that is loaded after `setup` brings its own layout."""
        module = self.module
        if not self._windows or self._windows[0] is not module.layout:
            self._windows = module.layout, Windows(self.panel, module.layout, module.recipe)
        return self._windows[1].to(module.device)

    def transfer_batch_to_device(self, batch: Any, device: Any, dataloader_idx: int) -> Any:
        return batch  # it was made there

    def train_dataloader(self) -> Batches:
        recipe, cells, trainer = self.module.recipe, self._training_cells(), self.trainer
        ranks, rank = (trainer.world_size, trainer.global_rank) if trainer else (1, 0)
        steps, size = recipe.epoch(cells.shape[1], ranks)
        if self.module.full_batch:
            steps = recipe.epoch_steps or steps
            return Batches(steps, lambda: repeat(self.full_batch(), steps))

        def make() -> Iterator[Batch]:
            epoch, windows = trainer.current_epoch if trainer else 0, self.windows()
            drawn = shuffled(cells, recipe.seeds, epoch, (steps, ranks, size), rank)
            for step in torch.as_tensor(drawn, device=windows.sales.device):
                yield Batch(windows, step, self.cut)

        return Batches(steps, make)

    def full_batch(self) -> Batch:
        """The windows that every step of a line search sees. One member stands for all."""
        most = self.module.recipe.batch_size or FULL_BATCH_ROWS // self.horizon
        cells, windows = some_of(self._training_cells(), most), self.windows()
        return Batch(windows, torch.as_tensor(cells[:, None]).to(windows.steps), self.cut)

    def val_dataloader(self) -> Batches:
        """Every rank scores all of them, so all ranks stop together."""
        return self._scored("validation", self.cut, self.test_start)

    def test_dataloader(self) -> Batches:
        """All the days after those that the module trained or stopped on."""
        seen = self.module.seen_until
        batches = self._scored("test", max(self.panel.day(seen) + 1, 0), self.panel.days)
        if not len(batches):
            raise UserError(
                f"The model has seen all of these sales, up to {seen}. Give later ones, or hold "
                "some back with SalesDataModule(test_days=...)."
            )
        return batches

    def predict_dataloader(self) -> Batches:
        """One batch, the whole panel, for which the module returns its forecast table."""
        return Batches(1, lambda: iter([self.panel]))

    def _training_cells(self) -> np.ndarray:
        cells = usable_cells(self.panel.until(self.cut), self.horizon)
        if not cells.size:
            raise UserError("A network needs a day with sales and at least one day after it.")
        return cells

    def _scored(self, span: str, first: int, end: int) -> Batches:
        cells = usable_cells(self.panel.until(end), self.horizon, first)
        cells = some_of(cells, MOST_SCORED_WINDOWS[span])
        return in_order(self.windows, cells, self.module.recipe.members, end)
