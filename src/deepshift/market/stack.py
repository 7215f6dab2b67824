"""The default stack: split by time, with level 2 fitted on predictions of weeks not trained on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from deepshift.errors import UserError
from deepshift.evaluation.finite import finite_rows
from deepshift.evaluation.stacking import stack_weights
from deepshift.market.features import SEASON, OfferWeeks
from deepshift.market.inputs import Preparation
from deepshift.market.learners import LEVEL_2, STUDY, fit_member, predict_member, tuned

WEIGHTS = "weights"
FOLD_STARTS = (1 / 2, 2 / 3, 5 / 6)  # as shares of the training rows, in order of time
TEST_SHARE = 0.2
FEWEST_WEEKS = 4
TWO_YEARS = 104  # weeks; in fewer, a season cannot be told from a trend or a passing event
SHRINKAGE = 0.3  # of the weights toward their prior
MEMORY = 8  # weeks over which the stack's own misses fade from its correction
STEADYING = 20  # units added to both sides of the correction, so that a few sales hardly move it


@dataclass(frozen=True)
class Members:
    inputs: Preparation
    learners: dict[str, Any]

    def predict(self, features: pd.DataFrame) -> np.ndarray:
        """[row, member]."""
        design = self.inputs.design(features)
        each = [predict_member(*pair, design) for pair in self.learners.items()]
        return finite_rows(np.column_stack(each))


@dataclass(frozen=True)
class DemandStack:
    members: Members
    level2: Any  # weights [member], or a regressor on the members' predictions
    memory: int = 0  # for `corrections`; 0 makes none
    below: float | None = None  # it learned only from rows with fewer units

    @property
    def weights(self) -> dict[str, float]:
        if not isinstance(self.level2, np.ndarray):
            return {}
        return dict(zip(self.members.learners, self.level2, strict=True))

    def combine(self, predictions: np.ndarray) -> np.ndarray:
        if self.weights:
            return finite_rows(predictions @ self.level2)
        return finite_rows(self.level2.predict(predictions)).clip(min=0).astype(float)

    def predict(self, features: pd.DataFrame) -> np.ndarray:
        return self.combine(self.members.predict(features))

    def corrections(self, rows: OfferWeeks, weeks: np.ndarray) -> np.ndarray:
        """For each of these weeks, the units sold over those predicted in the weeks before it.

        Demand drifts away from what the members learned, and they all miss in the same direction.
        """
        recent = rows.usable(self.below)
        week = rows.week[recent]
        recent = recent[(week >= weeks.min() - 3 * self.memory) & (week < weeks.max())]
        if not (self.memory and len(recent)):
            return np.ones(len(weeks))
        age = np.subtract.outer(*[np.arange(weeks.max() + 1)] * 2)  # [week, earlier week]
        fading = np.tril((1 - 1 / self.memory) ** np.abs(age - 1), -1)
        sold, predicted = (
            fading @ np.bincount(rows.week[recent], units, len(age)) + STEADYING
            for units in (rows.units[recent], self.predict(rows.features.iloc[recent]))
        )
        return (sold / predicted)[weeks]


@dataclass(frozen=True)
class Trial:
    tested: DemandStack  # trained before the test weeks
    final: DemandStack  # trained on all weeks
    test: np.ndarray  # rows
    predictions: dict[str, np.ndarray]  # of those rows, by the tested stack and its members


def split_by_time(rows: OfferWeeks, usable: np.ndarray, start: str | None) -> list[np.ndarray]:
    """Rows in successive spans: the first training weeks, each fold, and the test weeks."""
    weeks, dates = rows.week[usable], rows.market.weeks
    if (count := len(np.unique(weeks))) <= FEWEST_WEEKS:
        raise UserError(
            f"There are {count} weeks to learn from, and at least {FEWEST_WEEKS + 1} are needed. "
            "Give a longer history, or a higher --below if that is set."
        )
    first = dates.searchsorted(_date(start)) if start else weeks[int((1 - TEST_SHARE) * len(weeks))]
    training = weeks[weeks < first]
    if len(np.unique(training)) < FEWEST_WEEKS or len(training) == len(weeks):
        raise UserError(
            f"--test_start must leave {FEWEST_WEEKS} weeks to train on and one to test. The weeks "
            f"run from {dates[weeks[0]]:%F} to {dates[weeks[-1]]:%F}."
        )
    sold = weeks[rows.units[usable] > 0].min(initial=weeks[-1])
    if sold >= training[-1]:
        raise UserError(
            "Hardly any offer sold in a second week before the test weeks, so there is nothing to "
            "learn from. Name broader offers with --data.series, or give a longer history."
        )
    starts = {max(training[int(share * len(training))], sold + 1) for share in FOLD_STARTS}
    return np.split(usable, weeks.searchsorted([*sorted(starts), first]))


def try_stack(
    rows: OfferWeeks,
    spans: list[np.ndarray],
    names: Sequence[str],
    level2: str,
    seed: int,
    below: float | None = None,
    done: Callable[[], None] = lambda: None,
) -> Trial:
    """Train on the spans before each span and predict it. `done` is called after every fit."""
    fits = [
        _fit_members(rows, np.concatenate(spans[: end + 1]), names, seed, done)
        for end in range(len(spans))
    ]
    ahead = [
        fit.predict(rows.features.iloc[span]) for fit, span in zip(fits, spans[1:], strict=False)
    ]
    actual = [rows.units[span] for span in spans[1:]]
    tested, final = (
        DemandStack(fit, _fit_level2(level2, names, ahead[:end], actual[:end], seed), MEMORY, below)
        for fit, end in [(fits[-2], -1), (fits[-1], None)]
    )
    stacked = tested.combine(ahead[-1]) * tested.corrections(rows, rows.week[spans[-1]])
    predictions = {"stack": stacked} | dict(zip(names, ahead[-1].T, strict=True))
    return Trial(tested, final, spans[-1], predictions)


def fit_inputs(rows: OfferWeeks, training: np.ndarray) -> Preparation:
    seasonal = np.ptp(rows.week[training]) >= TWO_YEARS
    return Preparation.fit(rows.features.iloc[training].drop(columns=[] if seasonal else SEASON))


def _fit_members(
    rows: OfferWeeks,
    training: np.ndarray,
    names: Sequence[str],
    seed: int,
    done: Callable[[], None],
) -> Members:
    inputs = fit_inputs(rows, training)
    design, units = inputs.design(rows.features.iloc[training]), rows.units[training]

    def fit(name: str) -> Any:
        learner = fit_member(name, design, units, seed)
        done()
        return learner

    pooled = [name for name in names if name != "mlp"]  # torch has threads of its own
    fitted = dict(zip(pooled, Parallel()(map(delayed(fit), pooled)), strict=True))
    return Members(inputs, {name: fitted[name] if name in fitted else fit(name) for name in names})


def _fit_level2(
    name: str, members: Sequence[str], ahead: list[np.ndarray], actual: list[np.ndarray], seed: int
) -> Any:
    predictions, units = np.concatenate(ahead), np.concatenate(actual)
    if name == WEIGHTS:
        # Errors grow with demand. Unscaled, a few promotion weeks would decide the weights.
        scale = np.sqrt(predictions.mean(axis=1) + (0.1 * units.mean() or 1.0))
        scaled = predictions / scale[:, None]
        # The study's members cannot follow a deep cut, so they must earn any share that they get.
        own = np.array([member not in STUDY for member in members], float)
        prior = own / own.sum() if own.any() else None
        return stack_weights(scaled, units / scale, "squared", prior, SHRINKAGE)
    return tuned(name, predictions, units, LEVEL_2, 10, seed).fit(predictions, units)


def _date(text: str) -> pd.Timestamp:
    try:
        return pd.Timestamp.fromisoformat(str(text)).tz_localize(None).normalize()
    except ValueError:
        raise UserError(f'--test_start takes a date such as 2024-03-31, not "{text}".') from None
