"""Small networks that forecast sales without the anchor, and so err differently from it.

The folds are members: each fold has one that trains only on the days before it, in the same steps
as those that train on all days. So the stack's evidence costs no further fit.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from deepshift.data.days.panel import Panel, take_days
from deepshift.features.layout import Layout
from deepshift.features.targets import typical_level
from deepshift.nn.layers import Seeds
from deepshift.optim.adam import MemberAdamW
from deepshift.training.architectures import NETWORKS
from deepshift.training.device import chosen_device
from deepshift.training.recipe import Recipe
from deepshift.training.variables import shape_of
from deepshift.training.windows import Sample, Windows

SIZES: dict[str, dict[str, Any]] = {
    "mlp": {"hidden": 32, "embedding": 4, "dropout": 0.0},
    "gru": {"hidden": 16, "layers": 1, "embedding": 4, "dropout": 0.0},
    "tft": {"hidden": 16, "heads": 2, "layers": 1, "embedding": 8, "dropout": 0.1},
}
RECIPE = Recipe(target="actual", features="recent", context=14)
FARTHEST = 28  # leads; beyond them the latest days say little that the anchor lacks
MEMBERS = 2  # of each network that train on all days, times the effort
RATE, DECAY, WARM_UP = 0.015, 0.5, 10
SERIES_AT_ONCE, WINDOWS_AT_ONCE = 256, 2048  # when forecasting


@dataclass(frozen=True)
class Direct:
    layout: Layout
    sizes: dict[str, dict[str, Any]]  # each network's settings, by its name
    weights: dict[str, Tensor]  # each [member, ...]

    @classmethod
    def fit(
        cls,
        panel: Panel,
        horizon: int,
        names: Sequence[str],
        cuts: Sequence[int],
        effort: float,
        seed: int,
    ) -> Self:
        """Member i sees no sales from day `cuts[i]` on. Several have the last cut."""
        panel, horizon = _trading(panel), min(horizon, FARTHEST)
        cuts = [*cuts[:-1], *[cuts[-1]] * max(round(MEMBERS * effort), 1)]
        layout = Layout(horizon, "recent", "actual", flags=False).fit(panel)
        layout = replace(layout, typical=typical_level(panel.sales[:, : cuts[0]]))
        model, device = cls(layout, {name: SIZES[name] for name in names}, {}), chosen_device()
        networks = model._networks(Seeds(range(1000 * seed, 1000 * seed + len(cuts)))).to(device)

        days = int((~np.isnan(panel.sales)).sum())
        steps = math.ceil(np.clip(days / 3, 80, 260) * effort**0.5)
        batch = int(np.clip(days / 100, 28, 80))
        random = np.random.default_rng(seed).spawn(len(cuts))
        drawn = [_draw(panel, c, r, (steps, batch)) for c, r in zip(cuts, random, strict=True)]
        cells = torch.from_numpy(np.stack(drawn, axis=2)).to(device)
        with torch.random.fork_rng([device] if device.type == "cuda" else []), torch.enable_grad():
            torch.manual_seed(seed)  # for dropout
            windows = Windows(panel, layout, RECIPE).to(device)
            _train(networks, windows, cells, torch.tensor(cuts, device=device))
        weights = {name: value.cpu().clone() for name, value in networks.state_dict().items()}
        return replace(model, weights=weights)

    def members(self, chosen: slice) -> Self:
        return replace(self, weights={n: w[chosen].clone() for n, w in self.weights.items()})

    def predict(self, panel: Panel, origins: np.ndarray) -> np.ndarray:
        """[series, origin, lead]: the mean of all networks and members, for a day with sales."""
        count, device = len(next(iter(self.weights.values()))), chosen_device()
        networks = self._networks(Seeds(range(count)))
        networks.load_state_dict(self.weights)
        networks.to(device).eval()
        parts = []
        for first in range(0, panel.series, SERIES_AT_ONCE):
            some = _trading(panel.select(slice(first, first + SERIES_AT_ONCE)))
            windows = Windows(some, self.layout, RECIPE).to(device)
            cells = torch.cartesian_prod(torch.arange(some.series), torch.tensor(origins))
            for batch in cells.to(device).split(WINDOWS_AT_ONCE):
                with torch.inference_mode():
                    window = windows(*batch.T[:, None].expand(-1, count, -1))
                    parts.append(_sales(networks, window).mean(dim=(0, 1)).T.cpu())
        return torch.cat(parts).view(panel.series, len(origins), -1).numpy()

    def _networks(self, seeds: Seeds) -> nn.ModuleDict:
        shape = replace(shape_of(self.layout, RECIPE), outputs=1)
        return nn.ModuleDict({n: NETWORKS[n](seeds, shape, **own) for n, own in self.sizes.items()})

    def state(self) -> dict[str, Any]:
        return {"layout": self.layout.state(), "sizes": self.sizes, "weights": self.weights}

    @classmethod
    def restore(cls, state: dict[str, Any]) -> Self:
        return cls(Layout.restore(state["layout"]), state["sizes"], state["weights"])


def _trading(panel: Panel) -> Panel:
    """Whether a day takes anything is forecast apart."""
    return replace(panel, sales=np.where(panel.sales > 0, panel.sales, np.nan))


def _draw(panel: Panel, cut: int, random: np.random.Generator, shape: tuple) -> np.ndarray:
    """[series or origin, *shape]: windows that follow a sale and have one in their first week."""
    sold = ~np.isnan(panel.sales[:, :cut])
    soon = take_days(sold, np.arange(1, cut)[:, None] + np.arange(7), False).any(axis=-1)
    series, day = np.nonzero(np.logical_or.accumulate(sold, axis=1)[:, :-1] & soon)
    return np.stack([series, day + 1])[:, random.integers(len(day), size=shape)]


def _sales(networks: nn.ModuleDict, window: Sample) -> Tensor:
    """[network, member, lead, batch]."""
    outputs = torch.stack([network(window.inputs)[..., 0] for network in networks.values()])
    return window.reference + window.scale * outputs


def _train(networks: nn.ModuleDict, windows: Windows, cells: Tensor, cuts: Tensor) -> None:
    """Least absolute error. cells: [series or origin, step, member, batch]; cuts: [member]."""
    rate, steps = torch.zeros_like(cuts, dtype=torch.float32), cells.shape[1]
    optimizer = MemberAdamW(networks.parameters(), rate, torch.full_like(rate, DECAY), clip=1.0)
    leads = torch.arange(windows.horizon, device=cuts.device)[:, None]
    for step, (series, origin) in enumerate(cells.unbind(1)):
        window = windows(series, origin)
        seen = ~window.sales.isnan() & (origin[:, None] + leads < cuts[:, None, None])
        errors = (_sales(networks, window) - window.sales.where(seen, 0)).abs() / window.scale
        loss = (errors * seen).sum(dim=(0, 2, 3)) / seen.sum(dim=(1, 2)).clamp(min=1)
        rate.fill_(RATE * min((step + 1) / WARM_UP, 1) * (1 + math.cos(math.pi * step / steps)) / 2)
        optimizer.collect(loss.sum())
        optimizer.update()
