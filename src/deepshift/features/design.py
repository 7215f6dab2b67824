"""Design matrices for regressors: one row for a series, an origin and a lead."""

import numpy as np
from sklearn.feature_selection import f_regression

from deepshift.data.days.panel import Panel
from deepshift.features import history
from deepshift.features.layout import Layout, lag_names
from deepshift.features.targets import recent_level

Cells = tuple[np.ndarray, np.ndarray]  # series and origin of each row


class Design:
    """With `relative`, sales are measured in each row's recent level, so that all series pool."""

    def __init__(self, panel: Panel, layout: Layout, lags: int, relative: bool) -> None:
        self.sales, self.relative = panel.sales.astype(np.float32), relative
        self.features = layout.features(panel)
        self.layout = layout = layout if layout.names else layout.fit(panel, self.features)
        layout.check_selection(lags)
        self.level = recent_level(self.sales, layout.typical)
        self.target = layout.aim(panel, self.level)
        self.values = {
            g: layout.encode(self.features, g)[0] for g in ("static", "past", "known", "dated")
        }
        self.lags = [days for days, name in enumerate(lag_names(lags), 1) if layout.chosen(name)]
        self.has_level = relative and layout.chosen("level")
        self.names = [f"lag_{days}" for days in self.lags] + ["level"] * self.has_level
        # A change alone does not say whether it started from an unusual day.
        self.has_reference = relative and layout.target != "actual" and layout.chosen("reference")
        self.names += ["reference"] * self.has_reference
        self.names += [name for g in (*self.values, "outlooks") for name in layout.inputs(g)[0]]

        # A missing day's lag is the same weekday's before it (else the level), or a change of 0.
        actual = layout.target == "actual"
        usual = history.last(self.sales, 7)[:, :-7] if actual else 0
        filled = history.first_of(self.target.values, usual)
        before = np.full((panel.series, lags), np.nan if actual else 0, np.float32)
        self.lagged, self.longest = np.concatenate([before, filled], axis=1), lags

    def cells(self, lead: int, end: int) -> Cells:
        """The rows to learn from: known sales before `end`, and a sale before the origin."""
        sold = np.logical_or.accumulate(np.abs(self.sales[:, : max(end - lead - 1, 0)]) > 0, axis=1)
        series, origin = np.nonzero(sold & ~np.isnan(self.sales[:, lead + 1 : end]))
        return series, origin + 1

    def unit(self, cells: Cells) -> np.ndarray:
        return self.level[cells] if self.relative else np.ones(len(cells[0]), np.float32)

    def reference(self, cells: Cells, lead: int) -> np.ndarray:
        """sales = reference + unit × response."""
        if self.relative and self.layout.target == "actual":
            return self.level[cells]
        return self.target.reference[*cells, lead % self.target.reference.shape[-1]]

    def response(self, cells: Cells, lead: int) -> np.ndarray:
        sales = self.sales[cells[0], cells[1] + lead]
        return (sales - self.reference(cells, lead)) / self.unit(cells)

    def matrix(
        self,
        cells: Cells,
        lead: int,
        newer: list[np.ndarray] | None = None,
        start: np.ndarray | None = None,
    ) -> np.ndarray:
        """[row, feature].

        Step by step, `newer` holds the target's forecasts from the origin on, to lag as if known,
        and `start` the forecast that this lead's difference is from.
        """
        (series, origin), newer = cells, newer or []
        level, unit = self.level[cells], self.unit(cells)
        centre = level if self.relative and self.layout.target == "actual" else 0
        matrix = np.empty((len(self.names), len(series)), np.float32)
        columns = iter(matrix)

        today = series * self.lagged.shape[1] + origin + self.longest + len(newer)
        for days in self.lags:
            lag = newer[-days] if days <= len(newer) else self.lagged.take(today - days)
            np.divide(history.first_of(lag, level) - centre, unit, out=next(columns))
        if self.has_level:
            np.log(level / self.layout.typical, out=next(columns))
        if self.has_reference:
            reference = self.reference(cells, lead) if start is None else start
            np.subtract(reference / level, 1, out=next(columns))
        places = {
            "static": (series, 0),
            "past": (series, np.maximum(origin - 1, 0)),
            "known": (series, origin + lead),
            "dated": (self.features.region[series], origin + lead),
        }
        for group, values in self.values.items():
            row, day = places[group]
            place = row * values[0][0].size + day if values else row
            for column in values:
                column.take(place, out=next(columns), mode="clip")
        for name in self.layout.inputs("outlooks")[0]:
            outlook = self.features.outlooks[name]
            seen = outlook.values[series, origin, lead % outlook.values.shape[-1]]
            if self.relative:
                next(columns)[:] = outlook.relative(seen, level)
            else:
                next(columns)[:] = history.first_of(seen, level * (outlook.unit == "sales"))
        return matrix.T

    def f_scores(self, end: int) -> dict[str, float]:
        """Each feature's F-score against the next day's target before `end`, the highest first."""
        cells = self.cells(0, end)
        matrix = self.matrix(cells, 0).astype(np.float64)
        with np.errstate(invalid="ignore", divide="ignore"):  # a constant scores 0
            scores = f_regression(matrix, self.response(cells, 0).astype(np.float64))[0]
        return {self.names[i]: float(scores[i]) for i in np.argsort(-scores, kind="stable")}
