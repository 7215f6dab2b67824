"""The chance that an open day takes nothing, as with a slow product or a fitful shift."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from deepshift.data.days.panel import Panel, take_days
from deepshift.features import history
from deepshift.features.calendar import calendar, regions

FEWEST_ZEROS = 5  # to learn from; with fewer, the first weights stand
SPANS = ((7, 1), (7, 4), (7, 16), (1, 7), (1, 91))  # so many same weekdays, or days
# Of a constant, the spans, four clues that must be learned, and the same holiday
FIRST_WEIGHTS = np.array([0.0, 0.2, 0.4, 0.4, 0.3, 0.0, 0.0, 0.0, 0.0, 0.0, 0.5])
FIRMNESS = 2.0  # of the first weights


def zero_evidence(panel: Panel, origins: np.ndarray, horizon: int) -> np.ndarray:
    """[series, origin, lead, clue], mostly log odds of zero among some earlier days."""
    zero = np.where(np.isnan(panel.sales), np.float32("nan"), panel.sales <= 0)
    days = origins[:, None] + np.arange(horizon)
    overall = np.nan_to_num(history.running_mean(zero, count=91))[:, origins, None] * 0.98 + 0.002

    def odds(share: np.ndarray, count: np.ndarray | int, prior: np.ndarray) -> np.ndarray:
        blended = (np.nan_to_num(share) * count + 0.5 * prior) / (count + 0.5)
        return np.log(blended / (1 - blended))

    def recent(step: int, most: int) -> np.ndarray:
        share, count = history.running_mean(zero, step, most), history.running_count(zero, step)
        share, count = (
            history.at(history.outlook(x, step), origins, horizon) for x in (share, count)
        )
        return odds(share, np.minimum(count, most), overall)

    yesterday = np.nan_to_num(history.last(zero))[:, origins, None]
    year_ago = np.where(days - 364 < origins[:, None], days - 364, -1)
    public, same_holiday = np.zeros((2, panel.series, *days.shape), np.float32)
    countries, region = regions(panel.countries)
    for index, country in enumerate(countries):
        table, rows = calendar(panel.dates(horizon), country), region == index
        public[rows] = table["public"].to_numpy()[days]
        names = table["holiday"].to_numpy()
        for name in set(names[days].ravel()) - {""}:
            origin, lead = np.nonzero(names[days] == name)
            share, count = history.among(zero[rows], names == name, origins[origin], 3)
            prior = overall[rows][:, origin, 0]
            shift = odds(share, np.minimum(count, 3), prior) - odds(share, 0, prior)
            same_holiday[np.flatnonzero(rows)[:, None], origin, lead] = shift
    clues = [np.ones(1), *(recent(step, most) for step, most in SPANS)]
    clues += [yesterday * 0.7 ** np.arange(horizon), np.nan_to_num(take_days(zero, year_ago))]
    clues += [public, yesterday, same_holiday]
    return np.stack(np.broadcast_arrays(*clues), axis=-1, dtype=np.float32)


def zero_weights(evidence: np.ndarray, sales: np.ndarray) -> np.ndarray:
    """A logistic regression that is drawn toward the first weights."""
    seen = ~np.isnan(sales)
    clues, zero, weights = evidence[seen].astype(np.float64), sales[seen] <= 0, FIRST_WEIGHTS
    if zero.sum() < FEWEST_ZEROS:
        return weights
    each = 1 / sales.shape[-1]  # a day comes up once for each lead

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logits, away = clues @ weights, weights - FIRST_WEIGHTS
        value = each * (np.logaddexp(0, logits) - zero * logits).sum() + FIRMNESS * away @ away / 2
        return value, each * (expit(logits) - zero) @ clues + FIRMNESS * away

    return minimize(loss, weights, jac=True, method="L-BFGS-B").x
