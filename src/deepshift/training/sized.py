"""A LightningModule's network, which is built to fit the sales."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from deepshift.errors import UserError
from deepshift.features.layout import FORECASTS, Layout
from deepshift.nn.inputs import Shape
from deepshift.nn.layers import Seeds
from deepshift.nn.quantiles import Quantiles
from deepshift.training.architectures import NETWORKS
from deepshift.training.configured import ConfiguredModule
from deepshift.training.datamodule import SalesDataModule
from deepshift.training.recipe import architecture_of
from deepshift.training.variables import FeatureMask, shape_of
from deepshift.training.windows import Batch

DATES = {"first_day": min, "last_day": max, "seen_until": max}  # and which of two counts


class NotYetBuilt(nn.Parameter):
    """Stands for the parameters of a network that has not been built."""


class SizedModule(ConfiguredModule):
    """The part of a `NetworkModule` that builds its network.

    What it has learned besides its weights is in plain attributes, and under `fitted` in a
    checkpoint. None of it is a buffer, which weight averaging would average.
    """

    network: nn.Module
    layout: Layout
    shape: Shape
    sales_count: int  # of the data that it was first built for, which sets its default width
    data_settings: dict[str, Any]  # how the sales were read
    first_day: str  # of the sales that it was trained on
    last_day: str
    seen_until: str  # the last day that it was trained or stopped on
    stretch: Tensor  # [member]: the factor that makes its ranges as wide as validation asks
    best_epoch: Tensor  # [member]: epochs behind the weights kept; 0 if it only ever diverged

    @property
    def built(self) -> bool:
        return "network" in self._modules

    def parameters(self, recurse: bool = True) -> Iterator[nn.Parameter]:
        """Until it is built, a `NotYetBuilt` stands for the network's.

        So an optimiser can be made early, as LightningCLI does. A fit puts the real ones there.
        """
        yield from super().parameters(recurse)
        if not self.built:
            yield NotYetBuilt()

    def member_parameters(self) -> list[nn.Parameter]:
        """Those of the network, whose axis 0 is the member."""
        members = (self._recipe.members,)
        return [each for each in self.network.parameters() if each.shape[:1] == members]

    def shared_parameters(self) -> list[nn.Parameter]:
        """Those that a subclass or a loss adds, which all members use."""
        own = set(self.member_parameters())
        return [each for each in self.parameters() if each not in own]

    def shared_buffers(self) -> list[Tensor]:
        return [each for name, each in self.named_buffers() if not name.startswith("network.")]

    @property
    def weights(self) -> Tensor:
        """A copy of all that each member has learned: [member, weight]."""
        return torch.cat([part.flatten(1) for part in self._learned()], dim=1)

    def load_weights(self, weights: Tensor) -> None:
        parts = self._learned()
        sizes = [part[0].numel() for part in parts]
        for part, values in zip(parts, weights.split(sizes, dim=1), strict=True):
            part.copy_(values.view(part.shape))

    def _learned(self) -> list[Tensor]:
        members, parts = (self._recipe.members,), self.network.state_dict().values()
        return [part for part in parts if part.is_floating_point() and part.shape[:1] == members]

    def details(self) -> dict[str, Any]:
        """What it chose while fitting, besides its weights."""
        return {}

    @property
    def sound(self) -> Tensor:
        """[member]: those that did not diverge, which before any training is all."""
        return (self.best_epoch > 0) | ~self.best_epoch.any()

    def in_sales(self, batch: Batch, raw: Tensor, stretched: bool = True) -> Tensor:
        """Each member's quantiles in sales units: [member, lead, window, level]."""
        stretch = self.stretch.to(raw.device).view(-1, 1, 1, 1) if stretched else 1
        return batch.reference[..., None] + batch.scale[..., None] * self.quantiles(raw, stretch)

    def adapt(self, data: SalesDataModule, stage: str = "fit") -> None:
        """Take sizes, scalers and categories from the training days. Any weights so far stay.

        A Trainer has this done. Afterwards the DataModule's batches suit this module.
        """
        if data.target not in (None, self.recipe.target):
            if self.built or self.target_given:
                raise UserError(f"The module's target is {self.recipe.target}, not {data.target}.")
            self.reconfigure(target=data.target)
        data.read_like(self.data_settings if self.built and stage != "fit" else {})
        if self.built:
            data.require_horizon(self.layout.horizon)
        else:
            self.sales_count = int((~np.isnan(data.panel.sales[:, : data.test_start])).sum())
        if stage == "fit" or not self.built:
            panel, cut = data.panel, data.validation_start(self.recipe.validation_days)
            days = (f"{panel.date(day):%F}" for day in (0, cut - 1, data.test_start - 1))
            self._extend_dates(dict(zip(DATES, days, strict=True)))
            self.data_settings = data.settings
            layout = self.layout if self.built else self.recipe.layout(data.horizon)
            self._build(layout.fit(panel.until(cut)))
        data.module = self

    def stop_on(self, data: SalesDataModule) -> None:
        """Validate on other sales than those of training, which a test must then leave out."""
        self.adapt(data, "validate")
        self.seen_until = max(self.seen_until, f"{data.panel.date(data.test_start - 1):%F}")

    def _extend_dates(self, dates: Mapping[str, str]) -> None:
        for name, extreme in DATES.items():
            setattr(self, name, extreme(dates[name], getattr(self, name, dates[name])))

    def _build(self, layout: Layout, keep_weights: bool = True) -> None:
        """A network that still fits stays the same object, with its hooks and frozen layers."""
        recipe, earlier = self.recipe, self.network if self.built else None
        shape = shape_of(layout, recipe, self.sales_count)
        self.layout, self.mask = layout, FeatureMask(layout, recipe).to(self.device)
        if earlier is None:
            self.quantiles = Quantiles(recipe.quantiles, recipe.loss).to(self.device)
            self.stretch = torch.ones(recipe.members)
            self.best_epoch = torch.zeros(recipe.members, dtype=torch.long)
        elif shape == self.shape:
            return
        self.shape = shape
        self.network = architecture_of(self._settings)(Seeds(recipe.seeds), shape).to(self.device)
        if self._settings["name"] in NETWORKS and recipe.target in FORECASTS:
            self.network.get_parameter("head.weight").data.mul_(0.1)  # start close to that
        if earlier is None:
            self.on_build()
            return
        before = dict(earlier.named_parameters())
        for name, parameter in self.network.named_parameters():
            parameter.requires_grad_(before.get(name, parameter).requires_grad)
        if keep_weights:
            self._take_weights(earlier)

    def on_build(self) -> None:
        """A hook for a subclass, to make layers that need `self.shape` or `self.network`."""

    def _take_weights(self, earlier: nn.Module) -> None:
        """Categories that it never saw keep their fresh embeddings."""
        tensors = (network.state_dict().values() for network in (self.network, earlier))
        for own, theirs in zip(*tensors, strict=True):
            own[tuple(map(slice, theirs.shape))] = theirs

    def fitted(self) -> dict[str, Any]:
        """All that it has learned besides its weights, as plain values."""
        facts = {name: getattr(self, name) for name in (*DATES, "sales_count")}
        facts |= {"stretch": self.stretch.tolist(), "best_epoch": self.best_epoch.tolist()}
        return facts | {"layout": self.layout.state()}

    def restore_fitted(self, fitted: Mapping[str, Any], training: bool = False) -> None:
        """Build the network that `fitted` describes. If `training`, it sees today's sales too."""
        vars(self).update({} if training else {name: fitted[name] for name in DATES})
        self._extend_dates(fitted)
        self.sales_count, layout = fitted["sales_count"], Layout.restore(fitted["layout"])
        if layout.target != self.recipe.target:
            self.reconfigure(target=layout.target)
        self._build(layout, keep_weights=False)
        self.stretch = torch.tensor(fitted["stretch"])
        self.best_epoch = torch.tensor(fitted["best_epoch"])

    def start_from(self, other: "SizedModule") -> None:
        """Take the layout and weights of a module of the same shape."""
        self.restore_fitted(other.fitted())
        self.data_settings = other.data_settings
        weights = other.state_dict()
        self.load_state_dict({key: weights.get(key, own) for key, own in self.state_dict().items()})
