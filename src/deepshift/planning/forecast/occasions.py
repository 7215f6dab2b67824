"""Days that stand out: holidays, events and promotions, and days that sold oddly."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from deepshift.data.days.panel import Covariate, Panel, take_days
from deepshift.features.calendar import calendar, regions

ODD = 6.0  # an odd day is this many times as far from the usual as the median day is
ODD_AT_LEAST = 0.25  # and differs by at least this share
ODD_WEEKS = 26  # the latest, in which odd days are looked for
NEARBY_WEEKS = 4  # on either side of a day, whose same weekdays give its usual sales
FEWEST_NEARBY = 4  # of those days; with fewer, nothing is known to be usual


def holidays_on(panel: Panel, days: np.ndarray) -> np.ndarray:
    """Return [series, day]: the name of the day's holiday, or ""."""
    countries, region = regions(panel.countries)
    dates = panel.start + pd.to_timedelta(days, "D")
    return np.array([calendar(dates, c)["holiday"].to_numpy(object) for c in countries])[region]


def occasions(panel: Panel, days: np.ndarray) -> np.ndarray:
    """Return [series, day]: the names of the day's holiday, events and promotions, or ""."""
    found = holidays_on(panel, days)
    for name, flagged in _flags(panel, days):
        found[flagged] = [f"{before}, {name}" if before else name for before in found[flagged]]
    return found


def new_events(panel: Panel, days: np.ndarray) -> list[str]:
    """Return the events and promotions on `days` that no store has traded through before."""
    traded = ~np.isnan(panel.sales)
    pairs = zip(_flags(panel, days), _flags(panel, np.arange(panel.days)), strict=True)
    return [name for (name, on), (_, before) in pairs if on.any() and not (before & traded).any()]


def odd_days(panel: Panel, store: np.ndarray) -> pd.DataFrame:
    """Return the stores' recent days that sold far from their usual, the farthest first.

    The columns are `series, date, sales, usual, occasion`. store: see `first_of_store`.
    """
    days = np.arange(max(panel.days - 7 * ODD_WEEKS, 0), panel.days)
    sales = pd.DataFrame(panel.sales[:, days]).groupby(store).sum(min_count=1).T  # [day, store]
    usual = pd.DataFrame(_nearby_median(sales.to_numpy().T).T, columns=sales.columns)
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


def _nearby_median(sales: np.ndarray) -> np.ndarray:
    """Return [store, day]: the median of the same weekday in the weeks around each day."""
    offsets = 7 * np.arange(-NEARBY_WEEKS, NEARBY_WEEKS + 1)
    around = take_days(sales, np.arange(sales.shape[1])[:, None] + offsets)
    around.sort(axis=-1)  # NaN last; many times faster than a rolling median for each store
    count = (~np.isnan(around)).sum(axis=-1, keepdims=True)
    middle = np.take_along_axis(around, np.concatenate([(count - 1) // 2, count // 2], -1), -1)
    return np.where(count[..., 0] >= FEWEST_NEARBY, middle.mean(axis=-1), np.nan)


def is_flag(covariate: Covariate) -> bool:
    """Whether a column of numbers is 1 on some days and 0 on the others."""
    values = covariate.values
    return bool(((values == 0) | (values == 1) | np.isnan(values)).all() and (values == 0).any())


def commonest(covariate: Covariate) -> int:
    """Return the code of the covariate's commonest label."""
    seen = covariate.values[~np.isnan(covariate.values)]
    return int(np.bincount(seen.astype(int), minlength=1).argmax())


def column_name(name: str) -> str:
    """Return a known column's name as it is shown to the user."""
    return name.removeprefix("event_").replace("_", " ")


def _flags(panel: Panel, days: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    """Yield each occasion in the known columns, and where [series, day] it falls.

    A column of 0 and 1 is an occasion, and so is each label but its column's commonest.
    """
    for name, covariate in panel.known.items():
        values = take_days(covariate.values, days)
        if covariate.labels:
            usual = commonest(covariate)
            for code, label in enumerate(covariate.labels):
                if code != usual:
                    yield f"{name} {label}", values == code
        elif is_flag(covariate):
            yield column_name(name), values == 1
