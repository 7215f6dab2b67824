"""Small networks that forecast sales without the anchor, and so err differently from it.

The stack weighs them by their errors in folds, which are recent stretches of days. Each fold has a
member that trains only on the days before it, side by side with those that train on all days. So
the folds cost no further fit.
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
from deepshift.optim.adam import FlatAdamW
from deepshift.training.architectures import NETWORKS
from deepshift.training.device import chosen_device
from deepshift.training.recipe import Recipe
from deepshift.training.variables import shape_of
from deepshift.training.windows import Batch, Windows

SIZES: dict[str, dict[str, Any]] = {
    "mlp": {"hidden": 32, "embedding": 4, "dropout": 0.0},
    "gru": {"hidden": 16, "layers": 1, "embedding": 4, "dropout": 0.0},
    "tft": {"hidden": 16, "heads": 2, "layers": 1, "embedding": 8, "dropout": 0.1},
}
RECIPE = Recipe(target="actual", features="recent", context=14)
MOST_LEADS = 28  # beyond them the latest days say little that the anchor lacks
MEMBERS = 2  # of each network that train on all days, times the effort
LEARNING_RATE, WEIGHT_DECAY, WARM_UP_STEPS = 0.015, 0.5, 10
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
        """Train the named networks, with a member for each cut and several for the last.

        A member sees no sales from the day of its cut on.
        """
        panel, horizon = _without_zeros(panel), min(horizon, MOST_LEADS)
        cuts = [*cuts[:-1], *[cuts[-1]] * max(round(MEMBERS * effort), 1)]
        layout = Layout(horizon, "recent", "actual", flags=False).fit(panel)
        layout = replace(layout, typical=typical_level(panel.sales[:, : cuts[0]]))
        model, device = cls(layout, {name: SIZES[name] for name in names}, {}), chosen_device()
        networks = model._networks(Seeds(range(1000 * seed, 1000 * seed + len(cuts)))).to(device)

        batches = _draw_batches(panel, cuts, effort, seed).to(device)
        with torch.random.fork_rng([device] if device.type == "cuda" else []), torch.enable_grad():
            torch.manual_seed(seed)  # for dropout
            windows = Windows(panel, layout, RECIPE).to(device)
            _train(networks, windows, batches, torch.tensor(cuts, device=device))
        weights = {name: value.cpu().clone() for name, value in networks.state_dict().items()}
        return replace(model, weights=weights)

    def members(self, chosen: slice) -> Self:
        """Return the same networks with only the `chosen` members."""
        return replace(self, weights={n: w[chosen].clone() for n, w in self.weights.items()})

    def predict(self, panel: Panel, origins: np.ndarray) -> np.ndarray:
        """Return sales [series, origin, lead], given any: the mean of all networks and members."""
        count, device = len(next(iter(self.weights.values()))), chosen_device()
        networks = self._networks(Seeds(range(count)))
        networks.load_state_dict(self.weights)
        networks.to(device).eval()
        parts = []
        for first in range(0, panel.series, SERIES_AT_ONCE):
            some = _without_zeros(panel.select(slice(first, first + SERIES_AT_ONCE)))
            windows = Windows(some, self.layout, RECIPE).to(device)
            cells = torch.cartesian_prod(torch.arange(some.series), torch.tensor(origins))
            for batch in cells.to(device).split(WINDOWS_AT_ONCE):
                with torch.inference_mode():
                    window = windows(*batch.T[:, None].expand(-1, count, -1))
                    parts.append(_forecast_sales(networks, window).mean(dim=(0, 1)).T.cpu())
        return torch.cat(parts).view(panel.series, len(origins), -1).numpy()

    def _networks(self, seeds: Seeds) -> nn.ModuleDict:
        shape = replace(shape_of(self.layout, RECIPE), outputs=1)
        return nn.ModuleDict({n: NETWORKS[n](seeds, shape, **own) for n, own in self.sizes.items()})

    def state(self) -> dict[str, Any]:
        return {"layout": self.layout.state(), "sizes": self.sizes, "weights": self.weights}

    @classmethod
    def restore(cls, state: dict[str, Any]) -> Self:
        return cls(Layout.restore(state["layout"]), state["sizes"], state["weights"])


def _without_zeros(panel: Panel) -> Panel:
    """Return the panel with NaN for days without takings: `Zeros` forecasts those."""
    return replace(panel, sales=np.where(panel.sales > 0, panel.sales, np.nan))


def _draw_batches(panel: Panel, cuts: Sequence[int], effort: float, seed: int) -> Tensor:
    """Return the windows to train on, as [series or origin, step, member, batch].

    More days of sales get more steps and larger batches, within limits.
    """
    days = int((~np.isnan(panel.sales)).sum())
    steps = math.ceil(np.clip(days / 3, 80, 260) * effort**0.5)
    batch = int(np.clip(days / 100, 28, 80))
    generators = np.random.default_rng(seed).spawn(len(cuts))
    drawn = [
        _draw_windows(panel, cut, random, (steps, batch))
        for cut, random in zip(cuts, generators, strict=True)
    ]
    return torch.from_numpy(np.stack(drawn, axis=2))


def _draw_windows(panel: Panel, cut: int, random: np.random.Generator, shape: tuple) -> np.ndarray:
    """Return random windows before `cut`, as [series or origin, *shape].

    Each has a sale before its origin, and one in the week from it.
    """
    sold = ~np.isnan(panel.sales[:, :cut])
    soon = take_days(sold, np.arange(1, cut)[:, None] + np.arange(7), False).any(axis=-1)
    series, day = np.nonzero(np.logical_or.accumulate(sold, axis=1)[:, :-1] & soon)
    return np.stack([series, day + 1])[:, random.integers(len(day), size=shape)]


def _forecast_sales(networks: nn.ModuleDict, window: Batch) -> Tensor:
    """Return the forecasts in sales units, as [network, member, lead, batch]."""
    outputs = torch.stack([network(window.inputs)[..., 0] for network in networks.values()])
    return window.reference + window.scale * outputs


def _train(networks: nn.ModuleDict, windows: Windows, batches: Tensor, cuts: Tensor) -> None:
    """Minimise the absolute error on `batches`, each member on the days before its cut."""
    rate, steps = torch.zeros_like(cuts, dtype=torch.float32), batches.shape[1]
    optimizer = FlatAdamW(networks.parameters(), rate, torch.full_like(rate, WEIGHT_DECAY))
    for step, (series, origin) in enumerate(batches.unbind(1)):
        window = windows(series, origin, cuts[:, None, None])
        seen, forecast = window.observed, _forecast_sales(networks, window)
        errors = (forecast - window.sales.where(seen, 0)).abs() / window.scale
        loss = (errors * seen).sum(dim=(0, 2, 3)) / seen.sum(dim=(1, 2)).clamp(min=1)
        peak = LEARNING_RATE * min((step + 1) / WARM_UP_STEPS, 1)
        rate.fill_(peak * (1 + math.cos(math.pi * step / steps)) / 2)
        optimizer.descend(loss.sum(), clip=1.0)
