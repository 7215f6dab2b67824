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
from deepshift.nn.inputs import Inputs, Variables, side_by_side
from deepshift.training.recipe import Recipe
from deepshift.training.variables import variables_of

UNIT = 0.5  # of the recent level: about the spread of a restaurant's days


class Batch(NamedTuple):
    """Windows of sales: what a network sees, and what it should forecast. All are tensors.

    Axis 0 is the member. In training each member has windows of its own, and otherwise all have
    the same. Where sales are `observed`, sales = reference + scale × target.
    """

    static: Tensor  # [member, window, variable]: the series' level and its fixed attributes
    static_codes: Tensor  # each `_codes` holds its group's categories, as embedding rows
    past: Tensor  # [member, context, window, variable]: the target, whether observed, covariates
    past_codes: Tensor
    known: Tensor  # [member, context + horizon, window, variable]: what is known in advance
    known_codes: Tensor
    target: Tensor  # [member, lead, window]: scaled, and 0 where not observed
    observed: Tensor  # [member, lead, window]: False for closed, missing and held-out days
    sales: Tensor  # [member, lead, window]: in sales units, and NaN where not observed
    reference: Tensor  # [member, lead, window]: the simpler forecast that the target starts from
    scale: Tensor  # [member, 1, window]
    series: Tensor  # [member, window]: the number of its store or shift
    origin: Tensor  # [member, window]: its first forecast day, counted from the first of the sales

    @property
    def inputs(self) -> Inputs:
        return Inputs(
            Variables(self.static, self.static_codes),
            Variables(self.past, self.past_codes),
            Variables(self.known, self.known_codes),
        )


class Block(nn.Module):
    """Real and categorical columns by row and day."""

    real: Tensor
    codes: Tensor

    def __init__(self, real: list[np.ndarray], codes: list[np.ndarray]) -> None:
        super().__init__()
        self.days = 0  # while it has no columns
        for name, columns, dtype in (("real", real, np.float32), ("codes", codes, np.int32)):
            table = np.empty((1, 0), dtype=dtype)
            if columns:
                table = np.stack([c.reshape(len(c), -1) for c in columns], axis=-1, dtype=dtype)
                self.days = table.shape[1]
            self.register_buffer(name, torch.from_numpy(table).flatten(0, -2))

    def forward(self, row: Tensor, day: Tensor | None = None) -> Variables:
        cell = row if day is None else torch.add(day, row, alpha=self.days) if self.days else day
        return Variables(
            *(
                F.embedding(cell, table) if table.numel() else table[0].expand(*cell.shape, 0)
                for table in (self.real, self.codes)
            )
        )


class Windows(nn.Module):
    """Each window is scaled by the level before its own origin, so no scaler sees ahead."""

    sales: Tensor
    levels: Tensor  # [series, origin, 3]: the recent level, the scale, and the size as an input
    reference: Tensor
    region: Tensor
    steps: Tensor
    outlook_cells: Tensor
    reference_leads: Tensor

    def __init__(self, panel: Panel, layout: Layout, recipe: Recipe) -> None:
        super().__init__()
        self.context, self.horizon = context, horizon = recipe.context, layout.horizon
        self.centred = recipe.target == "actual"
        panel = panel.since(-context)  # the first windows' days have calendars, as any others do
        features, sales = layout.features(panel), panel.sales.astype(np.float32)
        level = recent_level(sales, layout.typical)
        target = layout.aim(panel, level, features)
        real, codes = layout.encode(features, "past")
        self.past = Block([np.nan_to_num(target.values), ~np.isnan(target.values), *real], codes)
        self.static = Block(*layout.encode(features, "static"))
        self.known = Block(*layout.encode(features, "known"))
        self.dated = Block(*layout.encode(features, "dated"))
        outlooks = [features.outlooks[name] for name in layout.inputs("outlooks")[0]]
        origins = np.arange(panel.days + 1)
        expected = [
            o.relative(history.at(o.values, origins, horizon), level[..., None]) for o in outlooks
        ]
        expected = [(values / UNIT).clip(-LIMIT, LIMIT) for values in expected]
        self.outlooks = Block(expected, []) if expected else None
        self.positioned = variables_of(layout)[2][0] == ["position"]

        size = np.log(level / np.float32(layout.typical)).clip(-LIMIT, LIMIT)
        reference = level[..., None] if self.centred else target.reference
        steps = np.arange(context + horizon)[:, None]
        arrays = {
            "sales": np.pad(sales[:, context:], ((0, 0), (0, horizon)), constant_values=np.nan),
            "levels": np.stack([level, UNIT * level, size], axis=-1)[:, context:],
            "reference": reference[:, context:],
            "region": features.region,
            "steps": steps,
            # A past day as it was seen the day before; later ones as seen from the origin.
            "outlook_cells": steps.clip(max=context) * horizon + (steps - context).clip(min=0),
            "reference_leads": steps[:horizon] % reference.shape[-1],
        }
        for name, array in arrays.items():
            self.register_buffer(name, torch.from_numpy(array))

    def forward(self, series: Tensor, origin: Tensor, end: int | Tensor | None = None) -> Batch:
        """series, origin: [member, window]. Sales from day `end` on are hidden."""
        row, start = series[:, None], origin[:, None]
        days = start + self.steps  # [member, step, batch], counted from the first context's start
        level, scale, size = self.levels[row, start].unbind(-1)

        past = self.past(row, days[:, : self.context])
        sales, observed = past.real[..., 0], past.real[..., 1]
        if self.centred:
            sales.addcmul_(observed, level, value=-1)
        sales.div_(scale).clamp_(-LIMIT, LIMIT)

        static = self.static(series)
        static = side_by_side(Variables(size.mT, static.codes[..., :0]), static)
        parts = [self.known(row, days)]
        if self.dated.days:
            parts.append(self.dated(self.region[row], days))
        if self.outlooks is not None:
            parts.append(self.outlooks(row, self.outlook_cells.add(start, alpha=self.horizon)))
        known = side_by_side(*parts)
        if self.positioned:
            known = known._replace(real=(self.steps / self.context - 1).expand_as(days)[..., None])
        reference = self.reference[row, start, self.reference_leads]
        ahead = days[:, : self.horizon]
        sales = self.sales[row, ahead]
        if end is not None:
            sales.masked_fill_(ahead >= end, torch.nan)
        target = ((sales - reference) / scale).nan_to_num_()
        aim = target, ~sales.isnan(), sales, reference, scale
        return Batch._make([*static, *past, *known, *aim, series, origin])
