"""The LightningDataModule: sales, split by date into training, validation and test days."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, get_args

import lightning as L
import numpy as np
import pandas as pd
import torch
from torch.utils.data import DataLoader

from deepshift.data.days.panel import Panel
from deepshift.data.given import Data, Source, read
from deepshift.data.reading import Reading
from deepshift.errors import UserError
from deepshift.evaluation.backtest import validation_start
from deepshift.evaluation.forecaster import check_horizon
from deepshift.features.layout import Layout
from deepshift.features.targets import TargetName, recent_level
from deepshift.settings import unknown
from deepshift.training.batches import some_of, usable_cells
from deepshift.training.loaders import ScoringLoader, Span, TrainingLoader, WholePanel
from deepshift.training.recipe import Recipe
from deepshift.training.windows import Batch, Windows

MOST_SCORED_WINDOWS = {"validation": 4096, "test": 2**17}  # more would outweigh the training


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
        self._module: Any = None
        self._like: Mapping[str, Any] = {}
        self._cells: dict[tuple[str, int, int], np.ndarray] = {}
        self._cuts: dict[int, int] = {}

    @cached_property
    def reading(self) -> Reading | None:
        """The account of how the sales were read. A Panel comes without one."""
        return None if isinstance(self.source, Panel) else read(self.source, self.data, self._like)

    def read_like(self, settings: Mapping[str, Any]) -> None:
        """Read the sales as a trained module's were, wherever `source` and `data` say nothing.

        Without any settings, they are read by `source` and `data` alone.
        """
        already = settings and "reading" in vars(self) and settings == self.settings
        if settings != self._like and not already:
            self._like, self._windows, self._cells, self._cuts = settings, None, {}, {}
            for name in ("reading", "test_start"):
                vars(self).pop(name, None)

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
        if days not in self._cuts:
            self._cuts[days] = validation_start(self.panel.until(self.test_start), days)
        return self._cuts[days]

    def dataset(self, target: TargetName | None = None) -> pd.DataFrame:
        """`KEYS, date, sales, target` for each day whose sales are known."""
        panel = self.panel
        layout = Layout(self.horizon, "none", target or self.target or "actual", False).fit(panel)
        values = layout.aim(panel, recent_level(panel.sales, layout.typical)).values
        series, day = cells = np.nonzero(~np.isnan(panel.sales))
        keys = panel.as_given(panel.keys).iloc[series].reset_index(drop=True)
        return keys.assign(date=panel.dates()[day], sales=panel.sales[cells], target=values[cells])

    @property
    def module(self) -> Any:
        """The `NetworkModule` that the batches are for. Without one, they have its defaults."""
        if self._module is None:
            recipe = Recipe()
            days = self.panel.until(self.validation_start(recipe.validation_days))
            dates = (f"{self.panel.date(end - 1):%F}" for end in (days.days, self.test_start))
            self._module = _Defaults(recipe, recipe.layout(self.horizon).fit(days), *dates)
        return self._module

    @module.setter
    def module(self, module: Any) -> None:
        self._module = module

    @property
    def batch_size(self) -> int:
        """The module's, or else the one that suits the data. Lightning's Tuner changes it here."""
        return TrainingLoader(Span(self, "training")).shape()[2]

    @batch_size.setter
    def batch_size(self, size: int) -> None:
        self.module.reconfigure(batch_size=size)

    def require_horizon(self, horizon: int) -> None:
        if horizon != self.horizon:
            raise UserError(f"The module's horizon is {horizon}, not {self.horizon}.")

    def windows(self) -> Windows:
        """Made late, as a checkpoint that is loaded after `setup` brings its own layout."""
        module = self.module
        if not self._windows or self._windows[0] is not module.layout:
            self.require_horizon(module.layout.horizon)
            self._windows = module.layout, Windows(self.panel, module.layout, module.recipe)
        return self._windows[1].to(module.device)

    def teardown(self, stage: str) -> None:
        self._windows = None  # they may fill a GPU

    def days(self, span: str) -> tuple[int, int]:
        """The first origin of a span's windows, and the day from which they see no sales.

        The test has all the days after those that the module trained or stopped on, and
        `trainer.validate` leaves out any that it trained on.
        """
        if span == "test":
            return max(self.panel.day(self.module.seen_until) + 1, 0), self.panel.days
        cut = self.validation_start(self.module.recipe.validation_days)
        if span == "training":
            return 0, cut
        if self.trainer and self.trainer.state.fn == "validate" and cut < self.test_start:
            cut = max(cut, self.panel.day(self.module.last_day) + 1)
            if cut >= self.test_start:
                raise UserError(
                    f"The model was trained on these validation days, up to "
                    f"{self.module.last_day}. Give later sales, or use `deepshift validate`."
                )
        return cut, self.test_start

    def cells(self, span: str) -> np.ndarray:
        """[2, window]: the series and origin of each of a span's windows."""
        first, end = self.days(span)
        if (key := (span, first, end)) not in self._cells:
            cells = usable_cells(self.panel.until(end), self.horizon, first)
            most = MOST_SCORED_WINDOWS.get(span)
            self._cells[key] = some_of(cells, most) if most else cells
        if span == "training" and not self._cells[key].size:
            raise UserError("A network needs a day with sales and at least one day after it.")
        if span == "test" and not self._cells[key].size:
            raise UserError(
                f"The model has seen all of these sales, up to {self.module.seen_until}. Give "
                "later ones, or hold some back with SalesDataModule(test_days=...)."
            )
        return self._cells[key]

    def train_dataloader(self) -> DataLoader[Batch]:
        return TrainingLoader(Span(self, "training"))

    def val_dataloader(self) -> DataLoader[Batch]:
        return ScoringLoader(Span(self, "validation"))

    def test_dataloader(self) -> DataLoader[Batch]:
        return ScoringLoader(Span(self, "test"))

    def predict_dataloader(self) -> DataLoader[Panel]:
        return DataLoader(WholePanel(self), batch_size=None)


@dataclass(frozen=True)
class _Defaults:
    """Stands in for a module, so that batches can be looked at or fed to any other."""

    recipe: Recipe
    layout: Layout
    last_day: str
    seen_until: str
    full_batch = False
    device = torch.device("cpu")
