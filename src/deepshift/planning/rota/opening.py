"""When each shift is open: the hours that it has traded lately, unless the user states others."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from deepshift.data.days.clock import minutes_of
from deepshift.data.reading import Reading
from deepshift.errors import UserError
from deepshift.planning.rows import first_of_store
from deepshift.settings import some
from deepshift.tables.timestamps import DAY

# In minutes. A longer span that ends between dawn and noon, such as 11:00-10:00, has lost its "pm".
_LONGEST_LIKELY = 18 * 60
_DAWN, _NOON = 3 * 60, 12 * 60


def opening_hours(reading: Reading, stated: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each series and weekday, with the length in hours.

    Its columns are `series, weekday, since, traded, start, end, length, stated`.
    stated: `start, end, length` for each series, NaN where the user has not said. A length by
    itself runs from the usual start, which is NaN if the sales have no times of day.
    """
    hours = reading.hours[["series", "weekday", "since", "traded", "start", "end"]].copy()
    # A weekday that has not traded lately, should it open, keeps the shift's usual hours.
    usual = hours.groupby("series")
    hours["start"] = hours["start"].fillna(usual["start"].transform("quantile", 0.5, "lower"))
    hours["end"] = hours["end"].fillna(usual["end"].transform("quantile", 0.5, "higher"))
    own = stated.iloc[hours["series"]].set_axis(hours.index)
    hours["length"] = own["length"].fillna((hours["end"] - hours["start"]) / 60)
    hours["stated"] = own["length"].notna()
    hours["start"] = own["start"].fillna(hours["start"])
    return hours.assign(end=hours["start"] + 60 * hours["length"])


def with_hours(rows: pd.DataFrame, hours: pd.DataFrame) -> pd.DataFrame:
    """Return `rows` of `series, date` with the columns of those days' opening `hours`."""
    found = hours.iloc[7 * rows["series"].to_numpy(int) + rows["date"].dt.weekday.to_numpy()]
    return rows.assign(**{name: found[name].to_numpy() for name in hours.columns.drop("series")})


def changed_hours(reading: Reading, hours: pd.DataFrame) -> Iterator[str]:
    """Yield a note if any store's opening `hours` have changed lately."""
    store = first_of_store(reading.series)[hours["series"]]
    since = hours["since"].mask(hours["stated"]).groupby(store).min().dropna()
    if len(since):
        stores = some(reading.label(series, shift=False) for series in since.index)
        yield (
            f"The opening hours{stores and f' of {stores}'} changed on "
            f"{some(since.sort_values().dt.strftime('%F'))}, and the plan follows the new ones. "
            "If they will not last, give the right ones with --staff.hours."
        )


def span_of(value: Any) -> tuple[float, float, float]:
    """Parse `11:00-22:00` as its start and end in minutes, and its length in hours.

    A plain number is a length, whose start and end are NaN.
    """
    times = re.split(r"\s*(?:[-–]|to)\s*", str(value))
    if len(times) == 2 and all(times):
        start, end = (minutes_of(time, "the hours") for time in times)
        length = (end - start) % DAY or DAY
        if length > _LONGEST_LIKELY and _DAWN < end <= min(start, _NOON):
            raise UserError(
                f'The hours "{value}" make a shift of {length / 60:g} hours. Use the 24-hour '
                f"clock, as in 11:00-22:00, or give the number {length / 60:g} if that is meant."
            )
        return start, start + length, length / 60
    if not 0 < pd.to_numeric(value, errors="coerce") <= 24:
        raise UserError(f'Hours are a number up to 24 or like 11:00-22:00, not "{value}".')
    return np.nan, np.nan, float(value)
