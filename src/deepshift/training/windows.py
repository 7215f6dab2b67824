"""A panel as tensors on one device, from which a batch of windows is a few indexed gathers."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from deepshift.data.days.panel import Panel
from deepshift.features import history
from deepshift.features.columns import LIMIT
from deepshift.features.layout import Layout
from deepshift.features.targets import recent_level
from deepshift.nn.inputs import Inputs, Variables
from deepshift.training.recipe import Recipe
from deepshift.training.variables import variables_of

UNIT = 0.5  # of the recent level: about the spread of a restaurant's days


class Window(NamedTuple):
    """A network's inputs, and its aim: sales = reference + scale × target."""

    inputs: Inputs
    sales: Tensor  # [member, lead, batch], NaN where unknown
    reference: Tensor  # [member, lead, batch]
    scale: Tensor  # [member, 1, batch]


class Block(nn.Module):
    """Real and categorical columns by row and day, after `before` days of padding."""

    real: Tensor
    codes: Tensor

    def __init__(self, real: list[np.ndarray], codes: list[np.ndarray], before: int = 0) -> None:
        super().__init__()
        self.days = 1
        for name, columns, dtype in (("real", real, np.float32), ("codes", codes, np.int32)):
            table = np.empty((0, 0), dtype=dtype)
            if columns:
                table = np.stack([c.reshape(len(c), -1) for c in columns], axis=-1, dtype=dtype)
                mode = "constant" if name == "real" else "edge"
                table = np.pad(table, ((0, 0), (before, 0), (0, 0)), mode=mode)  # type: ignore[call-overload]
                self.days = table.shape[1]
            self.register_buffer(name, torch.from_numpy(table).flatten(0, -2))

    def forward(self, row: Tensor, day: Tensor | int) -> Variables:
        cell = row * self.days + day
        return Variables(
            *(
                F.embedding(cell, table) if table.numel() else table.new_empty(*cell.shape, 0)
                for table in (self.real, self.codes)
            )
        )


class Windows(nn.Module):
    """Each window is scaled by the level before its own origin, so no scaler sees ahead."""

    sales: Tensor
    level: Tensor
    reference: Tensor
    region: Tensor
    steps: Tensor

    def __init__(self, panel: Panel, layout: Layout, recipe: Recipe) -> None:
        super().__init__()
        self.context, self.typical = recipe.context, layout.typical
        self.centred = recipe.target == "actual"
        features, sales = layout.features(panel), panel.sales.astype(np.float32)
        level = recent_level(sales, layout.typical)
        target = layout.aim(panel, level)
        real, codes = layout.encode(features, "past")
        own = [np.nan_to_num(target.values), ~np.isnan(target.values)]
        self.past = Block(own + real, codes, self.context)
        self.static = Block(*layout.encode(features, "static"))
        self.known = Block(*layout.encode(features, "known"), self.context)
        self.dated = Block(*layout.encode(features, "dated"), self.context)
        origins, self.horizon = np.arange(panel.days + 1), layout.horizon
        outlooks = [features.outlooks[name] for name in layout.inputs("outlooks")[0]]
        expected = [
            o.relative(history.at(o.values, origins, self.horizon), level[..., None])
            for o in outlooks
        ]
        expected = [(values / UNIT).clip(-LIMIT, LIMIT) for values in expected]
        self.outlooks = Block(expected, [], self.context * self.horizon) if expected else None
        self.positioned = variables_of(layout)[2][0] == ["position"]
        arrays = {
            "sales": np.pad(sales, ((0, 0), (0, layout.horizon)), constant_values=np.nan),
            "level": level,
            "reference": level[..., None] if self.centred else target.reference,
            "region": features.region,
            "steps": np.arange(self.context + layout.horizon)[:, None],
        }
        for name, array in arrays.items():
            self.register_buffer(name, torch.from_numpy(array))

    def forward(self, series: Tensor, origin: Tensor) -> Window:
        """series, origin: [member, batch]."""
        row, start = series[:, None], origin[:, None]
        days = start + self.steps  # [member, step, batch], counted from the padding's first day
        leads = self.steps[: -self.context]
        level = self.level[row, start]
        scale = UNIT * level

        past = self.past(row, days[:, : self.context])
        sales, observed = past.real[..., 0], past.real[..., 1]
        if self.centred:
            sales.addcmul_(observed, level, value=-1)
        sales.div_(scale).clamp_(-LIMIT, LIMIT)

        size = (level / self.typical).log().clamp(-LIMIT, LIMIT).mT
        static = self.static(series, 0)
        static = static._replace(real=torch.cat([size, static.real], dim=-1))
        both = zip(self.known(row, days), self.dated(self.region[row], days), strict=True)
        known = Variables(*(torch.cat(pair, dim=-1) for pair in both))
        if (
            self.outlooks is not None
        ):  # a past day as seen the day before; later ones from the origin
            ahead = (self.steps - self.context).clamp(min=0)
            expected = self.outlooks(row, (days - ahead) * self.horizon + ahead).real
            known = known._replace(real=torch.cat([known.real, expected], dim=-1))
        if self.positioned:
            known = known._replace(real=(self.steps / self.context - 1).expand_as(days)[..., None])
        reference = self.reference[row, start, leads % self.reference.shape[-1]]
        return Window(Inputs(static, past, known), self.sales[row, start + leads], reference, scale)
