"""Why a day is high or low. It takes only the forecast and the history, so it suits any model."""

from collections.abc import Collection, Iterator

import numpy as np
import pandas as pd

from deepshift.data.days.panel import Panel, take_days
from deepshift.data.describe import some
from deepshift.features import history
from deepshift.features.calendar import calendar, regions

WEEKS = 8  # that the level and the weekdays are taken from
PARTS = ["level", "weekday", "event", "other", "adjustment"]
ODD = 6.0  # an odd day is this many times as far from the usual as the median day is
ODD_AT_LEAST = 0.25  # and differs by at least this share
ODD_WEEKS = 26


def reasons(
    panel: Panel,
    rows: pd.DataFrame,
    adjusted: pd.DataFrame,
    totals: pd.DataFrame,
    store: np.ndarray,
) -> pd.DataFrame:
    """`series, scope, date`, the `PARTS`, the day's total that they add up to, and `occasion`.

    rows: the model's forecasts, by series and then date; adjusted: the same with the adjustments.
    """
    days = (rows["date"].drop_duplicates() - panel.start).dt.days.to_numpy()
    occasion = occasions(panel, days)
    mean = rows["mean"].to_numpy().reshape(occasion.shape)
    level, usual = _usual(panel, days)
    trading = (rows["status"] == "open").to_numpy().reshape(mean.shape)
    level, usual = level * trading, usual * trading
    # The plan's ordinary days show the season and the trend; an event is what lies beyond them.
    ordinary = occasions(panel, days, besides=_never_seen(panel)) == ""
    expected, base = ((values * ordinary).sum(axis=1, keepdims=True) for values in (mean, usual))
    trend = np.divide(expected, base, out=np.ones_like(base), where=base > 0)
    cells = rows[["date"]].assign(
        level=level.ravel(),
        weekday=(usual - level).ravel(),
        event=np.where(ordinary, 0, mean - trend * usual).ravel(),
        adjustment=adjusted["mean"] - rows["mean"],
        occasion=np.where(trading, occasion, "").ravel(),
    )
    cells = pd.concat([cells.assign(series=store[rows["series"]]), cells.assign(series=-1)])
    owner = ["series", "date"]
    special = cells[cells["occasion"] != ""].drop_duplicates([*owner, "occasion"])
    table = totals.loc[totals["period"] == "day", ["series", "scope", "date", "forecast"]]
    table = table.join(cells.drop(columns="occasion").groupby(owner).sum(), owner)
    table["other"] = table["forecast"] - table[["level", "weekday", "event", "adjustment"]].sum(
        axis=1
    )
    table = table.join(special.groupby(owner)["occasion"].agg(_listed), owner)
    table["occasion"] = table["occasion"].astype(object).fillna("")
    return table[["series", "scope", "date", *PARTS, "forecast", "occasion"]].reset_index(drop=True)


def new_events(panel: Panel, days: np.ndarray) -> list[str]:
    """The events and promotions on `days` that no model can have learned."""
    new = _never_seen(panel)
    return [name for name, flagged in _flags(panel, days) if name in new and flagged.any()]


def occasions(panel: Panel, days: np.ndarray, besides: Collection[str] = ()) -> np.ndarray:
    """[series, day]: the names of its holiday, events and promotions; "" on an ordinary day."""
    countries, region = regions(panel.countries)
    dates = panel.start + pd.to_timedelta(days, "D")
    found = np.array([calendar(dates, c)["holiday"].to_numpy(object) for c in countries])[region]
    for name, flagged in _flags(panel, days):
        if name not in besides:
            found[flagged] = [f"{before}, {name}" if before else name for before in found[flagged]]
    return found


def odd_days(panel: Panel, store: np.ndarray) -> pd.DataFrame:
    """`series, date, sales, usual, occasion` of stores' days far from the weeks either side."""
    days = np.arange(max(panel.days - 7 * ODD_WEEKS, 0), panel.days)
    sales = pd.DataFrame(panel.sales[:, days]).groupby(store).sum(min_count=1).T  # [day, store]
    around = take_days(sales.to_numpy().T, np.arange(len(days))[:, None] + 7 * np.arange(-4, 5))
    around.sort(axis=-1)  # NaN last; many times faster than a rolling median for each store
    count = (~np.isnan(around)).sum(axis=-1, keepdims=True)
    middle = np.take_along_axis(around, np.concatenate([(count - 1) // 2, count // 2], -1), -1)
    usual = pd.DataFrame(middle.mean(axis=-1).T, columns=sales.columns).where(count[..., 0].T >= 4)
    away = (sales / usual.where(usual > 0) - 1).abs()
    odd = away > np.maximum(ODD * away.median(), ODD_AT_LEAST)
    day, column = np.nonzero(odd.to_numpy())
    table = pd.DataFrame(
        {
            "series": sales.columns[column],
            "date": panel.dates()[days[day]],
            "sales": sales.to_numpy()[day, column],
            "usual": usual.to_numpy()[day, column],
            "occasion": occasions(panel, days)[sales.columns[column], day],
        }
    )
    return table.iloc[np.argsort(-away.to_numpy()[day, column], kind="stable")]


def _usual(panel: Panel, days: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Recent sales on an ordinary day, [series, 1], and on each of `days`' weekdays."""
    recent = np.arange(panel.days - 7 * WEEKS, panel.days)
    sales = take_days(panel.sales, recent)
    plain = np.where(occasions(panel, recent) == "", sales, np.nan)
    means = [history.running_mean(values, 7)[:, -7:] for values in (plain, sales)]
    weekdays = pd.DataFrame(history.first_of(*means))  # [series, days from the origin]
    level = weekdays.mean(axis=1).fillna(0).to_numpy()[:, None]
    return level, history.first_of(weekdays.to_numpy()[:, (days - panel.days) % 7], level)


def _flags(panel: Panel, days: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    """Known inputs that mark some days: those that are 0 or 1, and labels but the commonest."""
    for name, covariate in panel.known.items():
        values = take_days(covariate.values, days)
        seen = covariate.values[~np.isnan(covariate.values)]
        if covariate.labels:
            commonest = np.bincount(seen.astype(int), minlength=1).argmax()
            for code, label in enumerate(covariate.labels):
                if code != commonest:
                    yield f"{name} {label}", values == code
        elif ((seen == 0) | (seen == 1)).all() and not seen.all():
            yield name.removeprefix("event_").replace("_", " "), values == 1


def _never_seen(panel: Panel) -> set[str]:
    """The flags that fall on no store's day of trade."""
    traded = ~np.isnan(panel.sales)
    return {name for name, on in _flags(panel, np.arange(panel.days)) if not (on & traded).any()}


def _listed(names: pd.Series) -> str:
    return some(name for several in names for name in several.split(", "))
