"""Ways to use a forecaster that suit any of them: step by step, and on its best features."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np

from deepshift.data.days.panel import Panel, Status, take_days
from deepshift.errors import UserError
from deepshift.evaluation.backtest import validation_start
from deepshift.evaluation.forecaster import LEVELS, Forecast, Forecaster
from deepshift.features.design import Design
from deepshift.features.layout import Layout


class StepByStep(Forecaster):
    """A model fitted a day ahead, whose median is then taken for that day's sales.

    Each day's interval is that of a day ahead.
    """

    def __init__(self, inner: Forecaster) -> None:
        self.inner = inner
        self.settings = inner.settings | {"strategy": "recursive"}

    def fit(self, panel: Panel, horizon: int) -> Self:
        self.horizon = horizon
        self.inner.fit(panel, 1)
        return self

    def predict(
        self, panel: Panel, origins: np.ndarray, levels: Sequence[float] = LEVELS
    ) -> Forecast:
        steps = []
        for origin in origins:
            known = panel.until(origin)
            for _ in range(self.horizon):
                steps.append(self.inner.predict(known, np.array([known.days]), levels))
                known = _with_day(known, steps[-1].median[:, 0])

        def joined(parts: list[Any]) -> np.ndarray:
            whole = np.concatenate(parts, axis=1)
            return whole.reshape(panel.series, len(origins), self.horizon, *whole.shape[3:])

        quantiles, mean = joined([s.quantiles for s in steps]), joined([s.mean for s in steps])
        return Forecast(origins, tuple(levels), quantiles, mean)

    def check(self) -> None:
        self.inner.check()

    def documented(self) -> list[Any]:
        return self.inner.documented()

    def state(self) -> dict[str, Any]:
        return {"inner": self.inner.state(), "horizon": self.horizon}

    def restore(self, state: dict[str, Any]) -> Self:
        self.inner, self.horizon = self.inner.restore(state["inner"]), state["horizon"]
        return self


def _with_day(panel: Panel, sales: np.ndarray) -> Panel:
    """One more day. A series that had no sales on this weekday for two weeks has none now."""
    shut = np.isnan(take_days(panel.sales, panel.days - np.array([7, 14]))).all(axis=1)
    shut &= ~np.isnan(panel.sales[:, : max(panel.days - 13, 0)]).all(axis=1)  # else it is new
    sales = np.where(shut[:, None], np.nan, sales)
    status = np.where(np.isnan(sales), Status.MISSING, Status.OPEN).astype(np.int8)
    days = np.arange(panel.days + 1)
    return replace(
        panel,
        sales=np.hstack([panel.sales, sales]),
        status=np.hstack([panel.status, status]),
        past={name: replace(c, values=take_days(c.values, days)) for name, c in panel.past.items()},
    )


class BestFeatures(Forecaster):
    """Ranks features by F-score, and keeps as many as gave the lowest error on validation days."""

    def __init__(self, settings: dict[str, Any], build: Callable[[dict[str, Any]], Any]) -> None:
        self.build, self.inner = build, build(settings | {"select": None})
        if type(self.inner).errors_by_count is Forecaster.errors_by_count:
            raise UserError(f"{settings['name']} cannot select its features.")
        self.settings = self.inner.settings | {"select": "auto"}

    def fit(self, panel: Panel, horizon: int) -> Self:
        settings = self.settings
        cut = validation_start(panel, settings["validation_days"])
        if panel.days - cut < horizon:
            raise UserError("There are too few validation days to select features on.")
        layout = Layout(horizon, settings["features"], settings["target"], flags=True)
        lags = settings.get("lags") or settings["context"]
        design = Design(panel.until(cut), layout, lags, settings.get("relative", True))
        self.scores = design.f_scores(cut)
        ranking = list(self.scores)
        self.errors = self.build(settings | {"select": None}).errors_by_count(
            panel, horizon, ranking, cut
        )
        self.inner = self.build(settings | {"select": self.selected}).fit(panel, horizon)
        return self

    @property
    def selected(self) -> list[str]:
        return list(self.scores)[: int(np.nanargmin(self.errors)) + 1]

    def predict(
        self, panel: Panel, origins: np.ndarray, levels: Sequence[float] = LEVELS
    ) -> Forecast:
        return self.inner.predict(panel, origins, levels)

    def details(self) -> dict[str, Any]:
        sweep = {"f_scores": self.scores, "errors": self.errors, "selected": self.selected}
        return sweep | self.inner.details()

    def check(self) -> None:
        self.inner.check()

    def documented(self) -> list[Any]:
        return self.inner.documented()

    def state(self) -> dict[str, Any]:
        return {"inner": self.inner.state(), "f_scores": self.scores, "errors": self.errors}

    def restore(self, state: dict[str, Any]) -> Self:
        self.scores, self.errors = state["f_scores"], state["errors"]
        self.inner = self.build(self.settings | {"select": self.selected}).restore(state["inner"])
        return self
