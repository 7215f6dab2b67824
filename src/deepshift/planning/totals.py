"""Day, week and month totals, with ranges that allow for errors that move together.

If errors were wholly correlated, quantiles would add up. A total's quantiles are those sums, drawn
toward the summed mean by as much as the errors cancel. How far they cancel follows from one mean
correlation for each kind of total, which is measured on forecasts of days the model had not seen.
"""

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from deepshift.planning.rows import FIGURES

Kind = tuple[str, str]  # scope and period
ASSUMED: dict[Kind, float] = {  # correlations, until there are errors to measure them on
    ("store", "day"): 0.3,
    ("store", "week"): 0.25,
    ("store", "month"): 0.25,
    ("all", "day"): 0.3,
    ("all", "week"): 0.15,
    ("all", "month"): 0.15,
}
DAYS = {"day": 1, "week": 7, "month": 28}  # a plan of so many days has totals of that period
LASTING = 0.5  # of the error that all series share on a day, the part assumed to last a week
ASSUMED_TOTALS = 6  # observed totals that count as much as the assumption
WIDTH = 2.563  # of a normal's 80% range, in standard deviations
LARGEST_ERROR = 3.0  # in standard deviations, so that one freak day does not widen every range


def kinds_of(store: np.ndarray, days: int) -> list[Kind]:
    """The totals of a plan of so many days. A single store's are the overall ones."""
    kinds = [kind for kind in ASSUMED if kind[0] == "all" or store.any()]
    return [kind for kind in kinds if kind[1] != "month" or days >= DAYS["month"]]


def correlations(errors: pd.DataFrame, store: np.ndarray, skipped: int) -> dict[Kind, float]:
    """errors: backtest rows of leads above `skipped`; store: for each series, its store's first."""
    found = dict(ASSUMED)
    if errors.empty:
        return found
    spread = _spread(errors)
    error = (errors["actual"] - errors["mean"]).clip(
        -LARGEST_ERROR * spread, LARGEST_ERROR * spread
    )
    terms = pd.DataFrame({"error": error, "spread": spread, "variance": spread**2})
    days = errors["date"].nunique()
    for kind in kinds_of(store, errors["lead"].max() - skipped):
        groups = _groups(errors, errors["lead"] - skipped - 1, store, kind)
        sums = terms.groupby([errors["origin"], *groups]).sum().query("spread > 0")
        together = sums["spread"] ** 2
        excess = ((sums["error"] ** 2 - sums["variance"]) / together).sum()
        room = (1 - sums["variance"] / together).sum()
        if room > 1e-6:
            # Stores share weather and holidays, so they count for less than their number.
            stores = len(np.unique(store)) ** 0.5 if kind[0] == "store" else 1
            totals = stores * days / DAYS[kind[1]]
            assumed = LASTING * found["all", "day"] if kind == ("all", "week") else ASSUMED[kind]
            if kind[1] == "month":
                assumed = found[kind[0], "week"]
            count = totals + ASSUMED_TOTALS
            blend = (totals * np.clip(excess / room, 0, 1) + ASSUMED_TOTALS * assumed) / count
            # A variance estimated from few totals calls for Student's range, not the normal's.
            found[kind] = min(float(blend * (2 * stdtrit(count, 0.9) / WIDTH) ** 2), 1)
    return found


def add_up(rows: pd.DataFrame, store: np.ndarray, correlation: dict[Kind, float]) -> pd.DataFrame:
    """`series, scope, period, date, end` and the figures. `series` is the store's first, or -1."""
    spread, first, last = _spread(rows), rows["date"].min(), rows["date"].max()
    terms = rows[FIGURES].assign(spread=spread, variance=spread**2)
    tables = []
    for kind in kinds_of(store, (last - first).days + 1):
        sums = terms.groupby(_groups(rows, (rows["date"] - first).dt.days, store, kind)).sum()
        alone = (sums["variance"] / sums["spread"] ** 2).fillna(1)
        kept = np.sqrt(alone + correlation[kind] * (1 - alone))
        for name in ("forecast", "q10", "q90"):
            sums[name] = sums["mean"] + kept * (sums[name] - sums["mean"])
        sums = sums.reset_index()
        date = first + pd.to_timedelta(sums["day"], "D")
        rest = date.dt.days_in_month - date.dt.day if kind[1] == "month" else DAYS[kind[1]] - 1
        end = (date + pd.to_timedelta(rest, "D")).clip(upper=last)
        tables.append(sums.assign(scope=kind[0], period=kind[1], date=date, end=end))
    table = pd.concat(tables).sort_values("series", kind="stable", ignore_index=True)
    return table[["series", "scope", "period", "date", "end", *FIGURES]]


def _spread(rows: pd.DataFrame) -> pd.Series:
    return (rows["q90"] - rows["q10"]) / WIDTH


def _groups(rows: pd.DataFrame, day: pd.Series, store: np.ndarray, kind: Kind) -> list[pd.Series]:
    """Each row's total: whose it is, and the day of the plan on which it begins."""
    owner = store[rows["series"]] if kind[0] == "store" else -1
    passed = rows["date"].dt.day - 1 if kind[1] == "month" else day % DAYS[kind[1]]
    begins = (day - passed).clip(lower=0)
    return [pd.Series(owner, rows.index, name="series"), begins.rename("day")]
