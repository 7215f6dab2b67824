"""Whether one model's errors differ from another's by more than noise."""

import numpy as np
import pandas as pd
from scipy import stats

SIGNIFICANCE = 0.05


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


def against_best(rows: pd.DataFrame, best: str, errors: pd.Series | None = None) -> pd.DataFrame:
    """Each model's errors against those of `best`, paired by date, with Holm's correction.

    They are the median's absolute errors unless others are given for the rows.
    Errors are summed within a date first, as stores and overlapping forecasts share its surprises.
    """
    errors = (rows["actual"] - rows["forecast"]).abs() if errors is None else errors
    daily = errors.groupby([rows["date"], rows["model"]], observed=True).sum().unstack()
    lags = max(7 + int(rows["lead"].max()), round(1.3 * len(daily) ** 0.5))
    others = daily.drop(columns=best).sub(daily[best], axis=0)
    raw = pd.Series(
        {m: diebold_mariano(d.to_numpy(), lags) for m, d in others.items()}, dtype=float
    )
    p_values = (raw.sort_values() * np.arange(len(raw), 0, -1)).cummax().clip(upper=1)
    verdicts = np.where(p_values < SIGNIFICANCE, "worse", "within noise")
    table = pd.DataFrame({"p_value": p_values, "verdict": verdicts.astype(object)})
    table.loc[best] = [np.nan, "best"]
    return table
