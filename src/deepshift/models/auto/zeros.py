"""The chance that an open day takes nothing, as with a slow product or a fitful shift."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from deepshift.data.days.panel import Panel, Status, take_days
from deepshift.evaluation.closures.chance import DOUBTFUL, closure_chance
from deepshift.features import history
from deepshift.features.calendar import calendar, regions
from deepshift.features.slow import is_slow

FEWEST_ZEROS = 5  # to learn from; with fewer, the first weights stand
FIRST_WEIGHTS = {
    "constant": 0.0,
    "last weekday": 0.2,
    "4 weekdays": 0.4,
    "16 weekdays": 0.4,
    "7 days": 0.3,
    "91 days": 0.0,
    "yesterday, fading": 0.0,
    "last year": 0.0,
    "day off": 0.0,
    "yesterday": 0.0,
    "same holiday": 0.5,
    "other days off": 0.4,
}
SPANS = {  # days apart, and how many
    "last weekday": (7, 1),
    "4 weekdays": (7, 4),
    "16 weekdays": (7, 16),
    "7 days": (1, 7),
    "91 days": (1, 91),
}
FIRMNESS = 2.0  # of the first weights
LEARNING_DAYS, LEARNING_ROWS = 730, 400  # with more rows to an origin, origins are skipped


@dataclass(frozen=True)
class Zeros:
    """A logistic regression. Plain values only, so that it can be stored in a checkpoint."""

    weights: dict[str, float]
    ordinary: bool = True  # holidays and days of refunds are no evidence about other days

    @classmethod
    def fit(cls, panel: Panel, horizon: int) -> Self:
        """The weights are drawn toward the first ones."""
        model, first = cls(FIRST_WEIGHTS), np.array(list(FIRST_WEIGHTS.values()))
        step = 1 + panel.series * horizon // LEARNING_ROWS
        origins = np.arange(panel.days)[-LEARNING_DAYS::step]
        zero = take_days(model._zero(panel), origins[:, None] + np.arange(horizon))
        seen = ~np.isnan(zero)
        zero = zero[seen]
        if zero.sum() < FEWEST_ZEROS:
            return model
        inputs = model._inputs(panel, origins, horizon)[seen].astype(np.float64)
        each = 1 / horizon  # a day comes up once for each lead

        def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
            logits, away = inputs @ weights, weights - first
            value = each * (np.logaddexp(0, logits) - zero * logits).sum()
            gradient = each * (expit(logits) - zero) @ inputs
            return value + FIRMNESS * away @ away / 2, gradient + FIRMNESS * away

        found = minimize(loss, first, jac=True, method="L-BFGS-B").x
        return cls(dict(zip(FIRST_WEIGHTS, found.tolist(), strict=True)))

    def predict(self, panel: Panel, origins: np.ndarray, horizon: int) -> np.ndarray:
        """[series, origin, lead]."""
        chance = expit(self._inputs(panel, origins, horizon) @ list(self.weights.values()))
        return self._lowered_where_declared_open(chance, panel, origins)

    def _lowered_where_declared_open(
        self, chance: np.ndarray, panel: Panel, origins: np.ndarray
    ) -> np.ndarray:
        """Such a day is no likelier to take nothing than the series' best weekday."""
        if panel.declared is None:
            return chance
        days = origins[:, None] + np.arange(chance.shape[-1])
        opens = take_days(panel.declared, days, fill=0) == Status.OPEN
        usual = history.outlook(history.running_mean(self._zero(panel), 7, 52), 7)
        lowest = np.fmin.reduce(usual[:, origins], axis=-1, keepdims=True)
        return np.where(opens, np.fmin(chance, lowest), chance)

    def _zero(self, panel: Panel) -> np.ndarray:
        unknown = np.isnan(panel.sales) | (self.ordinary & (panel.sales < 0))
        return np.where(unknown, np.float32("nan"), panel.sales <= 0)

    def _inputs(self, panel: Panel, origins: np.ndarray, horizon: int) -> np.ndarray:
        """[series, origin, lead, input], mostly log odds of zero among some earlier days."""
        zero, days = self._zero(panel), origins[:, None] + np.arange(horizon)
        countries, region = regions(panel.countries)
        tables = [calendar(panel.dates(horizon), country) for country in countries]
        names, public = (np.array([table[c] for table in tables]) for c in ("holiday", "public"))
        holiday = (self.ordinary & (names != ""))[region, : panel.days]
        plain = np.where(holiday, np.float32("nan"), zero)
        overall = np.nan_to_num(history.running_mean(plain, count=91))[:, origins, None]
        overall = overall * 0.98 + 0.002

        def recent(step: int, most: int) -> np.ndarray:
            means = history.running_mean(plain, step, most), history.running_count(plain, step)
            share, count = (history.at(history.outlook(x, step), origins, horizon) for x in means)
            return _odds(share, np.minimum(count, most), overall)

        def set_change(
            feature: np.ndarray, rows: np.ndarray, chosen: np.ndarray, most: int
        ) -> None:
            """Set `feature` on the `chosen` days, to how the latest such days differed from all."""
            origin, lead = np.nonzero(chosen[days])
            share, count = history.among(zero[rows], chosen, origins[origin], most)
            prior = overall[rows][:, origin, 0]
            change = _odds(share, np.minimum(count, most), prior) - _odds(share, 0, prior)
            feature[rows[:, None], origin, lead] = change

        same_holiday, days_off = np.zeros((2, panel.series, *days.shape), np.float32)
        for index, own in enumerate(names):
            rows = np.flatnonzero(region == index)
            set_change(days_off, rows, public[index], 12)
            for name in set(own[days].ravel()) - {""}:
                set_change(same_holiday, rows, own == name, 3)
        yesterday = np.nan_to_num(history.last(plain))[:, origins, None]
        year_ago = np.where(days - 364 < origins[:, None], days - 364, -1)
        inputs = {name: recent(*span) for name, span in SPANS.items()} | {
            "constant": np.ones(1),
            "yesterday, fading": yesterday * 0.7 ** np.arange(horizon),
            "last year": np.nan_to_num(take_days(plain, year_ago)),
            "day off": public[:, days][region],
            "yesterday": yesterday,
            "same holiday": same_holiday,
            "other days off": days_off,
        }
        chosen = np.broadcast_arrays(*(inputs[name] for name in self.weights))
        return np.stack(chosen, axis=-1, dtype=np.float32)


def without_closures(chance: np.ndarray, panel: Panel, origins: np.ndarray) -> np.ndarray:
    """The `chance` of nothing, but 0 where it would mean that the place is shut.

    Every day is to be forecast as open. Whether it will be is for the finishing step to say.
    """
    in_doubt = closure_chance(panel, origins, chance.shape[-1]) >= DOUBTFUL
    unlike_open = (chance >= DOUBTFUL) & ~is_slow(panel.sales)[:, origins, None]
    return np.where(in_doubt | unlike_open, 0, chance)


def _odds(share: np.ndarray, count: np.ndarray | int, prior: np.ndarray) -> np.ndarray:
    blended = (np.nan_to_num(share) * count + 0.5 * prior) / (count + 0.5)
    return np.log(blended / (1 - blended))
