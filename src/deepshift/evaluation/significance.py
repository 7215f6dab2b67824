"""Whether one model's errors differ from another's by more than noise."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import stats

SIGNIFICANCE = 0.05
WELL_BEHIND = 0.1  # of the best error. Nearer than that, a larger error may well be the unluckier
TIE = 0.001  # of sales: errors that are closer than this are equal


def diebold_mariano(differences: np.ndarray, lags: int) -> float:
    """The two-sided p-value that a series of loss differences has mean 0.

    Its variance is Newey and West's over `lags` days; the small-sample correction is that of
    Harvey, Leybourne and Newbold, with the degrees of freedom that such a variance has.
    """
    count, centred = len(differences), differences - differences.mean()
    if count < 4 or not differences.any():
        return 1.0
    lags = min(lags, count // 3)
    covariance = np.array([centred[k:] @ centred[: count - k] for k in range(lags + 1)]) / count
    variance = 2 * covariance @ (1 - np.arange(lags + 1) / (lags + 1)) - covariance[0]
    if variance <= 0:
        return 0.0
    correction = (count - 1 - 2 * lags + lags * (lags + 1) / count) / count
    statistic = differences.mean() * np.sqrt(correction * count / variance)
    return float(2 * stats.t.sf(abs(statistic), min(count - 1, 1.5 * count / (lags + 1))))


def against_best(
    rows: pd.DataFrame, ranking: Sequence[str], scaled: pd.Series | None = None
) -> pd.DataFrame:
    """Each model's `p_value` and `verdict` against the first of the `ranking`, on backtest `rows`.

    The errors are the median's absolute errors, unless `scaled` ones are given for the rows.
    """
    errors, size = daily_errors(rows, scaled)
    weekly, best = weekly_shares(errors, size), ranking[0]
    # Errors stay alike for as long as forecasts overlap, and for a week at least.
    lags = max(int(rows["lead"].max()), 7, round(1.3 * len(errors) ** 0.5))
    raw = {}
    for model in ranking[1:]:
        by_day = _by_days(errors[best], errors[model], size, lags)
        by_week = _by_weeks(weekly[best], weekly[model])
        raw[model] = 2 * min(by_day, by_week)  # doubled, as there are two tests
    p_values = _holm(pd.Series(raw, dtype=float))
    # A model that is well behind the best, and behind one that is worse, is worse too.
    well_behind = errors.sum()[p_values.index] > (1 + WELL_BEHIND) * errors[best].sum()
    p_values = p_values.mask(well_behind, p_values.cummin())
    verdicts = np.where(p_values < SIGNIFICANCE, "worse", "within noise")
    table = pd.DataFrame({"p_value": p_values, "verdict": verdicts.astype(object)})
    table.loc[best] = [np.nan, "best"]
    return table


def daily_errors(
    rows: pd.DataFrame, scaled: pd.Series | None = None
) -> tuple[pd.DataFrame, pd.Series]:
    """Summed errors by date and model, and each date's size in the same units.

    Stores and overlapping forecasts share a date's surprises, so a date is one observation.
    """
    table = pd.DataFrame({"error": rows["actual"] - rows["forecast"], "size": rows["actual"]}).abs()
    if scaled is not None:
        table = table.assign(error=scaled, size=1.0)
    sums = table.groupby([rows["date"], rows["model"]], observed=True).sum()
    return sums["error"].unstack(), sums["size"].groupby(level=0).first()


def weekly_shares(errors: pd.DataFrame, size: pd.Series) -> pd.DataFrame:
    """Each model's error as a share of the size, by the last day of each week.

    Weeks count back from the last date. Half a week or less is none, nor is one with no more than
    half of the usual trading days.
    """
    last = errors.index.max()
    ending = last - pd.to_timedelta((last - errors.index).days // 7 * 7, "D")
    days = (size > 0).groupby(ending).sum()
    shares = errors.groupby(ending).sum().div(size.groupby(ending).sum(), axis=0)
    return shares[(2 * days > days.max()) & ((shares.index - errors.index.min()).days >= 3)]


def weeks_won(own: pd.Series, other: pd.Series) -> tuple[int, int]:
    """How many weeks `own` won and lost, from `weekly_shares`. The rest were ties."""
    return int((other - own > TIE).sum()), int((own - other > TIE).sum())


def _by_days(best: pd.Series, other: pd.Series, size: pd.Series, lags: int) -> float:
    """Differences count as shares of both errors in the week around, so no wild week hides them."""
    behind, usual = other - best, (other + best).rolling(7, 1, center=True).mean()
    shares = (behind / usual).where(behind.abs() > TIE * size, 0).to_numpy()
    return diebold_mariano(shares, lags) if shares.mean() > 0 else 1.0


def _by_weeks(best: pd.Series, other: pd.Series) -> float:
    """The sign test, which sees a steady lead however much the days within a week vary."""
    won, lost = weeks_won(best, other)
    return float(2 * stats.binom.sf(won - 1, won + lost, 0.5))


def _holm(p_values: pd.Series) -> pd.Series:
    """Holm's correction for testing several models, in the order given."""
    corrected = p_values.sort_values() * np.arange(len(p_values), 0, -1)
    return corrected.cummax().clip(upper=1)[p_values.index]
