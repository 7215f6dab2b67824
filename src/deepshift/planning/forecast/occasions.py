"""Days that stand out: holidays, events and promotions, and days that sold oddly."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from deepshift.data.days.panel import Covariate, Panel, take_days
from deepshift.features.calendar import calendar, regions

ODD = 6.0  # an odd day is this many times as far from the usual as the median day is
ODD_AT_LEAST = 0.25  # and differs by at least this share
ODD_WEEKS = 26


def holidays_on(panel: Panel, days: np.ndarray) -> np.ndarray:
    """[series, day]: the name of its holiday, or ""."""
    countries, region = regions(panel.countries)
    dates = panel.start + pd.to_timedelta(days, "D")
    return np.array([calendar(dates, c)["holiday"].to_numpy(object) for c in countries])[region]


def occasions(panel: Panel, days: np.ndarray) -> np.ndarray:
    """[series, day]: the names of its holiday, events and promotions; "" on an ordinary day."""
    found = holidays_on(panel, days)
    for name, flagged in _flags(panel, days):
        found[flagged] = [f"{before}, {name}" if before else name for before in found[flagged]]
    return found


def new_events(panel: Panel, days: np.ndarray) -> list[str]:
    """The events and promotions on `days` that fell on no store's day of trade before."""
    traded = ~np.isnan(panel.sales)
    pairs = zip(_flags(panel, days), _flags(panel, np.arange(panel.days)), strict=True)
    return [name for (name, on), (_, before) in pairs if on.any() and not (before & traded).any()]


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


def is_flag(covariate: Covariate) -> bool:
    """Whether a column of numbers is 1 on some days and 0 on the others."""
    values = covariate.values
    return bool(((values == 0) | (values == 1) | np.isnan(values)).all() and (values == 0).any())


def commonest(covariate: Covariate) -> int:
    seen = covariate.values[~np.isnan(covariate.values)]
    return int(np.bincount(seen.astype(int), minlength=1).argmax())


def column_name(name: str) -> str:
    return name.removeprefix("event_").replace("_", " ")


def _flags(panel: Panel, days: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    """Known inputs that mark some days: those that are 0 or 1, and labels but the commonest."""
    for name, covariate in panel.known.items():
        values = take_days(covariate.values, days)
        if covariate.labels:
            usual = commonest(covariate)
            for code, label in enumerate(covariate.labels):
                if code != usual:
                    yield f"{name} {label}", values == code
        elif is_flag(covariate):
            yield column_name(name), values == 1
