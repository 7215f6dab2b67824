"""Day, week and month totals, with ranges that allow for errors that move together.

Shifts add up to a store's day, stores to the overall day, and days to weeks and months. So a total
of one part is that part. If errors were wholly correlated, quantiles would add up. A total's
quantiles are those sums, drawn toward the summed mean by as much as the errors cancel. That follows
from one correlation for each kind of total, measured on forecasts of days the model had not seen.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd

from deepshift.data.days.panel import Panel
from deepshift.planning.rows import FIGURES

Kind = tuple[str, str]  # scope and period
ASSUMED: dict[Kind, float] = {  # correlations of their parts, until there are errors to go by
    ("store", "day"): 0.25,
    ("store", "week"): 0.18,
    ("store", "month"): 0.18,
    ("all", "day"): 0.15,
    ("all", "week"): 0.4,  # what all stores share lasts longer than what is each one's own
    ("all", "month"): 0.4,
}
DAYS = {"day": 1, "week": 7, "month": 28}  # a plan of so many days has totals of that period
ASSUMED_TOTALS = 8  # observed totals that count as much as the assumption
RECENT_WEEKS, FEWEST_WEEKS = 8, 3  # of sales, from which a store's day takes its assumption
WIDTH = 2.563  # of a normal's 80% range, in standard deviations
TRIED = np.linspace(0, 1, 41) ** 2  # finer near 0, where a total of many parts is sensitive


def kinds_of(store: np.ndarray, days: int) -> list[Kind]:
    """The totals of a plan of so many days. A single store's are the overall ones."""
    kinds = [kind for kind in ASSUMED if kind[0] == "all" or store.any()]
    return [kind for kind in kinds if kind[1] != "month" or days >= DAYS["month"]]


def correlations(
    errors: pd.DataFrame, panel: Panel, store: np.ndarray, skipped: int
) -> dict[Kind, float]:
    """errors: backtest rows of leads above `skipped`; store: for each series, its store's first."""
    found = {kind: ASSUMED[kind if store.any() else ("store", kind[1])] for kind in ASSUMED}
    if (among_parts := _correlation_of_sales(panel.sales, store)) is not None:
        found["store", "day"] = among_parts
    if errors.empty:
        return found
    days, stores = errors["date"].nunique(), len(np.unique(store))

    def measure(kind: Kind, sums: pd.DataFrame) -> float:
        if kind[1] == "month":
            found[kind] = found[kind[0], "week"]
        sums = sums[sums["alone"] < 0.999]
        if len(sums):
            # Stores share weather and holidays, so they count for less than their number.
            totals = days / DAYS[kind[1]] * (stores**0.5 if kind[0] == "store" else 1)
            share = totals / (totals + ASSUMED_TOTALS)
            found[kind] = share * _best_correlation(sums) + (1 - share) * found[kind]
        return found[kind]

    rows = errors[["series", "origin", "date", "actual", *FIGURES]]
    kinds = kinds_of(store, errors["lead"].max() - skipped)
    _totals(rows.assign(day=errors["lead"] - skipped - 1), store, kinds, measure)
    return found


def _correlation_of_sales(sales: np.ndarray, store: np.ndarray) -> float | None:
    """How a store's series have lately moved together about their weekday means, if that is known.

    No assumption suits both three shifts and 300 items that mostly sell by chance.
    """
    weeks, firsts = min(sales.shape[1] // 7, RECENT_WEEKS), np.unique(store)
    if weeks < FEWEST_WEEKS or len(firsts) == len(store):
        return None
    recent = np.ma.masked_invalid(sales[:, -7 * weeks :].reshape(len(sales), weeks, 7))
    swings = (recent - recent.mean(axis=1, keepdims=True)).filled(0).reshape(len(sales), -1)
    sizes = pd.Series(np.linalg.norm(swings, axis=1))
    together = (pd.DataFrame(swings).groupby(store).sum() ** 2).sum(axis=1)
    apart, as_one = (sizes**2).groupby(store).sum(), sizes.groupby(store).sum() ** 2
    each = ((together - apart) / (as_one - apart))[as_one > 1.001 * apart]
    return float(np.clip(each.mean(), 0, 1)) if len(each) else None


def add_up(rows: pd.DataFrame, store: np.ndarray, correlation: dict[Kind, float]) -> pd.DataFrame:
    """`series, scope, period, date, end` and the figures. `series` is the store's first, or -1."""
    first, last = rows["date"].min(), rows["date"].max()
    rows = rows[["series", "date", *FIGURES]].assign(
        origin=first, day=(rows["date"] - first).dt.days
    )
    kinds, tables = kinds_of(store, (last - first).days + 1), []
    totals = _totals(rows, store, kinds, lambda kind, _: correlation[kind])
    for (scope, period), sums in totals.items():
        date = first + pd.to_timedelta(sums["day"], "D")
        rest = date.dt.days_in_month - date.dt.day if period == "month" else DAYS[period] - 1
        end = (date + pd.to_timedelta(rest, "D")).clip(upper=last)
        tables.append(sums.assign(scope=scope, period=period, date=date, end=end))
    table = pd.concat(tables).sort_values("series", kind="stable", ignore_index=True)
    return table[["series", "scope", "period", "date", "end", *FIGURES]]


def _totals(
    rows: pd.DataFrame,
    store: np.ndarray,
    kinds: list[Kind],
    correlation: Callable[[Kind, pd.DataFrame], float],
) -> dict[Kind, pd.DataFrame]:
    """Each kind's totals, by `origin`, `series` and the `day` of the plan on which they begin.

    `correlation` is given a kind and its plain sums. A kind's parts come before it.
    """

    def total(kind: Kind, parts: pd.DataFrame) -> pd.DataFrame:
        keys = ["origin", "series", "day"]
        terms = _with_rare_sales_spread(parts.filter([*keys, "date", "actual", *FIGURES]), keys)
        grouped = terms.assign(square=(terms["q90"] - terms["q10"]) ** 2).groupby(keys)
        sums = grouped.sum(numeric_only=True).assign(date=grouped["date"].min()).reset_index()
        # The share of the variance that is left if the parts' errors are independent
        sums["alone"] = (sums["square"] / (sums["q90"] - sums["q10"]) ** 2).fillna(1)
        value = correlation(kind, sums)
        return sums.assign(**{n: _drawn(sums, n, value) for n in ("forecast", "q10", "q90")})

    days = {"store": total(("store", "day"), rows.assign(series=store[rows["series"]]))}
    days["all"] = total(("all", "day"), days["store"].assign(series=-1))
    totals = {}
    for scope, period in kinds:
        own = days[scope]
        if period != "day":
            passed = own["date"].dt.day - 1 if period == "month" else own["day"] % DAYS[period]
            own = total((scope, period), own.assign(day=(own["day"] - passed).clip(lower=0)))
        totals[scope, period] = own
    return totals


def _with_rare_sales_spread(parts: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """A part that seldom sells has the range 0 to 0. Beside others, it adds a Poisson's spread."""
    rare = (parts["q90"] == 0) & (parts["mean"] > 0)
    if not rare.any():
        return parts
    rare &= parts.duplicated(keys, keep=False)
    half = WIDTH / 2 * np.sqrt(parts["mean"].astype(float))
    low, high = parts["mean"] - half, parts["mean"] + half
    return parts.assign(q10=parts["q10"].mask(rare, low), q90=parts["q90"].mask(rare, high))


def _drawn(sums: pd.DataFrame, figure: str, correlation: float) -> np.ndarray:
    """One quantile of the totals, from the sums of their parts' figures."""
    alone, mean, summed = (sums[name].to_numpy(float) for name in ("alone", "mean", figure))
    variance = alone + correlation * (1 - alone)  # as a share of that of parts that move as one
    middle = summed if figure == "forecast" else (sums["q10"] + sums["q90"]).to_numpy(float) / 2
    # Adding up evens out skew faster than spread: the middle nears the mean as the variance falls.
    return np.maximum(mean + variance * (middle - mean) + np.sqrt(variance) * (summed - middle), 0)


def _best_correlation(sums: pd.DataFrame) -> float:
    """By pinball loss at both ends of the range, which a freak day sways little."""
    actual, width = sums["actual"].to_numpy(float), (sums["q90"] - sums["q10"]).to_numpy(float)

    def loss(correlation: float) -> float:
        low, high = (actual - _drawn(sums, figure, correlation) for figure in ("q10", "q90"))
        return float(((low * (0.1 - (low < 0)) + high * (0.9 - (high < 0))) / width).sum())

    return float(min(TRIED, key=loss))
