"""Any scikit-learn regressor as a forecaster, over the study's features."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from sklearn.base import clone
from sklearn.dummy import DummyRegressor

from deepshift.comparator.regressors import check_rows, make_regressor
from deepshift.data.days.panel import Panel, take_days
from deepshift.evaluation.backtest import thinned, validation_start
from deepshift.evaluation.calibration import error_quantiles, with_intervals
from deepshift.evaluation.forecaster import LEVELS, Configured, Forecast, ModelOptions
from deepshift.features.columns import LIMIT
from deepshift.features.design import Cells, Design
from deepshift.features.inputs import FeatureSet
from deepshift.features.layout import Layout
from deepshift.features.targets import STEPS, TargetName
from deepshift.runs.estimators import dump_estimator, load_estimator
from deepshift.settings import defaults, read_value, require_positive

FEWEST_ROWS = 10  # with fewer, the mean response is the forecast
SCALER_ROWS = 20_000
TREES = ("lightgbm", "xgboost", "decision-tree", "extra-trees")  # which need no scaled features
PARTS = frozenset(
    {
        "deepshift.comparator.regressors.TimeStacking",
        "sklearn.gaussian_process.kernels.ConstantKernel",
        "sklearn.gaussian_process.kernels.Product",
        "sklearn.gaussian_process.kernels.RBF",
        "sklearn.metrics._dist_metrics.EuclideanDistance64",
        "sklearn.neighbors._kd_tree.KDTree",
        "sklearn.neural_network._stochastic_optimizers.AdamOptimizer",
        "sklearn.utils._bunch.Bunch",
    }
)


def _scaled(matrix: np.ndarray, centre: np.ndarray, spread: np.ndarray) -> np.ndarray:
    scaled = matrix - centre
    scaled /= spread
    return scaled.clip(-LIMIT, LIMIT, out=scaled)


def _as_number(value: Any) -> Any:
    """A regressor declares no types, so `1e-3` from a flag would reach it as text."""
    return read_value(value) if isinstance(value, str) else value


class Scaled(NamedTuple):
    """A regressor between robustly scaled features and a standardised response."""

    regressor: Any
    centre: np.ndarray | None
    spread: np.ndarray | None
    mean: float
    size: float

    @classmethod
    def fit(cls, regressor: Any, matrix: np.ndarray, response: np.ndarray, scale: bool) -> Self:
        centre = spread = None
        if len(matrix) < FEWEST_ROWS or not matrix.shape[1]:
            mean = float(response.mean()) if len(response) else 0.0
            return cls(DummyRegressor().fit([[0]], [0]), None, None, mean, 1.0)
        if scale:
            sample = matrix[:: len(matrix) // SCALER_ROWS + 1].astype(np.float64)
            low, centre, high = np.quantile(sample, [0.25, 0.5, 0.75], axis=0)
            spread = np.where(high - low > 1e-6, high - low, np.maximum(np.ptp(sample, axis=0), 1))
            matrix = _scaled(matrix, centre, spread)
        mean, size = float(response.mean()), float(response.std()) or 1.0
        with warnings.catch_warnings(action="ignore"):  # of iteration limits, which are meant
            return cls(
                clone(regressor).fit(matrix, (response - mean) / size), centre, spread, mean, size
            )

    def predict(self, matrix: np.ndarray) -> np.ndarray:
        if self.centre is not None and self.spread is not None:
            matrix = _scaled(matrix, self.centre, self.spread)
        with warnings.catch_warnings(action="ignore"):
            return self.mean + self.size * self.regressor.predict(matrix)


class Tabular(Configured):
    """One regressor for each lead, or one that is fed its own forecasts step by step.

    Settings other than these go to the regressor.
    """

    @dataclass(frozen=True)
    class Options(ModelOptions):
        target: TargetName = "actual"
        strategy: Literal["direct", "recursive"] = "direct"
        features: FeatureSet = "recent"
        select: list[str] | None = None
        lags: int = 14
        relative: bool = True
        rows: int = 1_000_000  # that one regressor learns from; of more, a random sample
        validation_days: int = 84
        seed: int = 0

    validation_mae: float | None = None

    def __init__(self, name: str, **settings: Any) -> None:
        own = defaults(self.Options)
        super().__init__(name, **{key: value for key, value in settings.items() if key in own})
        require_positive(lags=self.options.lags, rows=self.options.rows)
        self.parameters = {key: _as_number(v) for key, v in settings.items() if key not in own}
        self.settings |= self.parameters

    def regressor(self) -> Any:
        """Made only to fit, so that opening a saved model imports nothing that it names."""
        return make_regressor(self.settings["name"], self.parameters, self.options.seed)

    def check(self) -> None:
        self.regressor()

    def setting_names(self) -> set[str]:
        return super().setting_names() | {*self.regressor().get_params()}

    def design(self, panel: Panel, layout: Layout) -> Design:
        return Design(panel, layout, self.options.lags, self.options.relative)

    def new_layout(self, horizon: int) -> Layout:
        return Layout(
            horizon, self.options.features, self.options.target, True, self.options.select
        )

    def fit(self, panel: Panel, horizon: int) -> Self:
        """Intervals come from a first fit that leaves out the validation days."""
        self._check_size(panel)
        cut = validation_start(panel, self.options.validation_days)
        layout = self.new_layout(horizon)
        design = self.design(panel, layout)
        self.layout, self.models = design.layout, self._train(design, panel.days)
        models, first = self.models, max(panel.days - 2 * horizon, 1)
        if cut < panel.days:
            design = self.design(panel, layout.fit(panel.until(cut)))
            models, first = self._train(design, cut), cut
        origins = thinned(np.arange(first, panel.days), panel.series)
        actual = take_days(panel.sales, origins[:, None] + np.arange(horizon))
        errors = actual - self._point(design, models, origins) if origins.size else actual
        self.validation_mae = float(np.nanmean(np.abs(errors))) if cut < panel.days else None
        self.spread = error_quantiles(errors / design.level[:, origins, None])
        return self

    def predict(
        self, panel: Panel, origins: np.ndarray, levels: Sequence[float] = LEVELS
    ) -> Forecast:
        design = self.design(panel, self.layout)
        point = self._point(design, self.models, origins)
        return with_intervals(point, design.level[:, origins, None], self.spread, origins, levels)

    def errors_by_count(
        self, panel: Panel, horizon: int, ranking: list[str], cut: int
    ) -> list[float]:
        """Validation MAE with the first 1, 2, … features. The middle lead stands for all."""
        regressor = self.regressor()
        self._check_size(panel)
        design = self.design(panel, self.new_layout(horizon).fit(panel.until(cut)))
        lead = horizon // 2 if self.options.strategy == "direct" else 0
        order = [design.names.index(name) for name in ranking]
        known = self._learned_from(design, lead, cut)
        series, origin = design.cells(lead, panel.days)
        held = series[origin >= cut], origin[origin >= cut]
        train, test = (design.matrix(cells, lead)[:, order] for cells in (known, held))
        response, actual = design.response(known, lead), design.sales[held[0], held[1] + lead]
        errors = []
        for count in range(1, len(order) + 1):
            model = self._fit_one(regressor, train[:, :count], response)
            sales = design.reference(held, lead) + design.unit(held) * model.predict(
                test[:, :count]
            )
            errors.append(float(np.abs(sales.clip(min=0) - actual).mean()))
        return errors

    def _check_size(self, panel: Panel) -> None:
        rows = min(np.isfinite(panel.sales).sum(), self.options.rows)
        check_rows(self.settings["name"], self.regressor(), rows)

    def _learned_from(self, design: Design, lead: int, end: int) -> Cells:
        series, origin = design.cells(lead, end)
        if len(series) > self.options.rows:
            random = np.random.default_rng(self.options.seed)
            kept = random.random(len(series), np.float32) < self.options.rows / len(series)
            series, origin = series[kept], origin[kept]
        order = np.argsort(origin, kind="stable") if self.settings["name"] == "stacking" else ...
        return series[order], origin[order]

    def _fit_one(self, regressor: Any, matrix: np.ndarray, response: np.ndarray) -> Scaled:
        return Scaled.fit(regressor, matrix, response, self.settings["name"] not in TREES)

    def _train(self, design: Design, end: int) -> list[Scaled]:
        regressor, models = self.regressor(), []
        for lead in range(design.layout.horizon if self.options.strategy == "direct" else 1):
            cells = self._learned_from(design, lead, end)
            matrix, response = design.matrix(cells, lead), design.response(cells, lead)
            models.append(self._fit_one(regressor, matrix, response))
        return models

    def _point(self, design: Design, models: list[Scaled], origins: np.ndarray) -> np.ndarray:
        """[series, origin, lead]."""
        count = len(design.sales)
        cells = np.repeat(np.arange(count), len(origins)), np.tile(origins, count)
        step = STEPS.get(self.options.target, design.layout.horizon)
        recursive = self.options.strategy == "recursive"
        sales: list[np.ndarray] = []
        newer: list[np.ndarray] = []
        for lead in range(design.layout.horizon):
            model = models[0 if recursive else lead]
            rolled = recursive and lead >= step
            reference = sales[lead - step] if rolled else design.reference(cells, lead)
            matrix = design.matrix(cells, lead, newer, reference)
            sales.append(np.maximum(reference + design.unit(cells) * model.predict(matrix), 0))
            if recursive:
                newer.append(sales[-1] - (0 if self.options.target == "actual" else reference))
        return np.stack(sales, axis=-1).reshape(count, len(origins), -1).astype(np.float64)

    def details(self) -> dict[str, Any]:
        return {"validation_mae": self.validation_mae}

    def state(self) -> dict[str, Any]:
        models = dump_estimator([tuple(model) for model in self.models])
        return {"layout": self.layout.state(), "models": models, "spread": self.spread}

    def restore(self, state: dict[str, Any]) -> Self:
        self.layout, self.spread = Layout.restore(state["layout"]), state["spread"]
        self.models = [Scaled(*model) for model in load_estimator(state["models"], PARTS)]
        return self
