"""`auto` for menu items: forecast each store's units, then share them out among its items.

A small network learns an item's units given its store's real total of that day. It thus learns
nothing of the store's own surprises, of which there is only one a day. The store's uncertainty
comes in afterwards, by mixing the items' forecasts for a quiet, a likely and a busy day.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from deepshift.data.days.items import owners, traffic
from deepshift.data.days.panel import Panel
from deepshift.errors import UserError
from deepshift.evaluation.finite import require_finite
from deepshift.evaluation.forecaster import LEVELS, Forecast
from deepshift.features.calendar import calendar, regions
from deepshift.features.layout import Layout
from deepshift.features.sampling import spaced
from deepshift.models.auto.model import Auto
from deepshift.models.items.distribution import UnitCounts
from deepshift.models.items.features import ItemEvidence, Rows, input_count, like_days
from deepshift.models.items.network import CountNetwork

CASES, WEIGHTS = (0.0416, 0.5, 0.9584), np.array([1, 4, 1]) / 6  # Gauss-Hermite's three points
MOST_SERIES, MOST_ROWS = 2000, 200_000  # learned from, times the effort
FEW_DAYS = 500  # item-days at which training is cut by half, to stay near the plain forecast
BLOCK = 30_000  # series-days or forecasts at a time, so that they stay in the processor's cache


class AutoWithItems(Auto):
    """`Auto`, which on a panel of items forecasts their stores and has `Shares` do the rest."""

    shares: "Shares | None" = None

    def fit(self, panel: Panel, horizon: int) -> Self:
        effort, seed = self.options.effort, self.options.seed
        self.shares = Shares.fit(panel, horizon, effort, seed) if panel.items else None
        return super().fit(traffic(panel), horizon)

    def predict(
        self, panel: Panel, origins: np.ndarray, levels: Sequence[float] = LEVELS
    ) -> Forecast:
        if not panel.items:
            return super().predict(panel, origins, levels)
        if not self.shares:
            raise UserError(
                "The model was trained on stores, and these sales are of menu items. "
                "Train a new one, or add --data.item none."
            )
        stores = super().predict(traffic(panel), origins, CASES)
        require_finite(stores)  # its quantiles alone may look like days without sales
        return self.shares.predict(panel, stores, levels)

    def state(self) -> dict[str, Any]:
        return super().state() | ({"shares": self.shares.state()} if self.shares else {})

    def restore(self, state: dict[str, Any]) -> Self:
        self.shares = Shares.restore(state["shares"]) if "shares" in state else None
        return super().restore(state)


@dataclass
class Shares:
    layout: Layout  # of what is known in advance
    unit: float  # what counts as one: less than 1 for goods sold by weight
    network: CountNetwork

    @classmethod
    def fit(cls, panel: Panel, horizon: int, effort: float, seed: int) -> Self:
        sold = panel.sales[panel.sales > 0]
        unit = min(float(np.quantile(sold, 0.1)), 1) if sold.size else 1
        layout = Layout(horizon, "none", "actual", flags=True).fit(panel)
        drivers = 1 + len(layout.inputs("known")[0])  # the first is the public holidays
        shares = cls(layout, unit, CountNetwork(input_count(drivers), seed))
        totals, chosen = traffic(panel).sales, spaced(panel.series, math.ceil(MOST_SERIES * effort))
        owner, panel = owners(panel)[chosen], panel.select(chosen)
        series, day = np.nonzero(~np.isnan(panel.sales))
        random = np.random.default_rng(seed)
        count = min(math.ceil(MOST_ROWS * effort), 7 * len(day))
        drawn = np.sort(random.integers(max(len(day), 1), size=count))
        series, day, origin = series[drawn], day[drawn], day[drawn] - random.choice(horizon, count)
        usable = origin > _launch(panel)[series]
        series, origin, day = rows = series[usable], origin[usable], day[usable]
        if usable.any():
            ahead = totals[owner[series], day][None]
            parts = shares._inputs(panel, totals, owner, rows, ahead)
            inputs = np.concatenate([part[0] for part in parts])
            seen = (~np.isnan(panel.sales)).sum()
            steps = min(3 * seen**0.5, 1500) * seen / (seen + FEW_DAYS) * effort
            shares.network.learn(inputs, panel.sales[series, day] / unit, math.ceil(steps))
        return shares

    def predict(self, panel: Panel, stores: Forecast, levels: Sequence[float]) -> Forecast:
        """stores: the forecast of `traffic(panel)` at the `CASES`. An unsold item gets 0."""
        owner, origins = owners(panel), stores.origins
        mean = np.zeros((panel.series, *stores.mean.shape[1:]))
        quantiles = np.zeros((*mean.shape, len(levels)))
        sold = _launch(panel)[:, None, None] < origins[:, None]
        series, start, lead = cells = np.nonzero(np.broadcast_to(sold, mean.shape))
        if series.size:
            rows = series, origins[start], origins[start] + lead
            ahead = stores.quantiles[owner[series], start, lead].T
            parts = self._inputs(panel, traffic(panel).sales, owner, rows, ahead)
            chance, more, shape = np.concatenate([self.network.ask(x) for x in parts], axis=2)
            counts = UnitCounts(chance * (ahead > 0), more, shape)
            # In each case, draw the items toward adding up to their store's total of that day.
            day = np.ravel_multi_index((owner[series], start, lead), stores.mean.shape)
            sums = np.array([np.bincount(day, case)[day] for case in counts.mean])
            counts = counts.scaled((ahead / self.unit + 1) / (sums + 1)).mixed(WEIGHTS)
            mean[cells], quantiles[cells] = counts.mean, counts.quantiles(levels)
        return Forecast(origins, tuple(levels), self.unit * quantiles, self.unit * mean)

    def _inputs(
        self, panel: Panel, totals: np.ndarray, owner: np.ndarray, rows: Rows, ahead: np.ndarray
    ) -> Iterator[np.ndarray]:
        """[case, row, input] for one block of series after another. The rows are in their order."""
        countries, region = regions(panel.countries)
        dates = panel.dates(self.layout.horizon)
        public = np.array([calendar(dates, country)["public"] for country in countries], float)
        like = np.array([like_days(dates, country) for country in countries])
        known = self.layout.encode(self.layout.features(panel), "known")[0]
        size = 1 + BLOCK // max(panel.days, len(rows[0]) // panel.series)
        for first in range(0, panel.series, size):
            block, own = (
                slice(first, first + size),
                slice(*rows[0].searchsorted([first, first + size])),
            )
            units, total = panel.sales[block] / self.unit, totals[owner[block]] / self.unit
            within = rows[0][own] - first, rows[1][own], rows[2][own]
            evidence = ItemEvidence(units, total, within, ahead[:, own].clip(min=0) / self.unit)
            yield evidence.inputs(
                [public[region[block]], *(values[block] for values in known)], like[region[block]]
            )

    def state(self) -> dict[str, Any]:
        weights = {n: w.cpu().clone() for n, w in self.network.state_dict().items()}
        return {"layout": self.layout.state(), "unit": self.unit, "weights": weights}

    @classmethod
    def restore(cls, state: dict[str, Any]) -> Self:
        network = CountNetwork(len(state["weights"]["centre"]))
        network.load_state_dict(state["weights"])
        return cls(Layout.restore(state["layout"]), state["unit"], network)


def _launch(panel: Panel) -> np.ndarray:
    """[series]: the day of its first sale, or `panel.days`."""
    return np.pad(panel.sales > 0, ((0, 0), (0, 1)), constant_values=True).argmax(axis=1)
