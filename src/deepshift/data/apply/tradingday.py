"""From what a file says about time to the local trading day, and the minute within it."""

import zoneinfo
from dataclasses import dataclass
from datetime import date

import numpy as np
import pandas as pd

from deepshift.errors import UserError
from deepshift.tables.timestamps import DAY, Stamps, has_times

NO_DAY = np.iinfo(np.int32).min
_NONE = np.zeros(1, bool)


@dataclass(frozen=True)
class Times:
    day: np.ndarray  # days since 1970, or NO_DAY
    minute: np.ndarray | None  # since that day's midnight, so 01:00 the next morning is 1500
    untimed: np.ndarray  # the rows without a time, where others have one


def local_times(stamps: Stamps, column: str, zones: pd.Categorical) -> np.ndarray:
    """Times on the store's own clock. One that is written with no zone is on that clock already."""
    written, offset = stamps.written, stamps.offset
    if offset is None:
        return written
    if not has_times(written) and not (written[~np.isnat(written)].view(np.int64) % DAY).any():
        return written  # plain dates, with a zone that some program added
    local = written.copy()
    for code, zone in enumerate(zones.categories):
        rows = (zones.codes == code) & ~np.isnan(offset) & ~np.isnat(written)
        if zone:
            utc = pd.DatetimeIndex(written[rows] - offset[rows].astype("timedelta64[m]"), tz="UTC")
            local[rows] = utc.tz_convert(zone).tz_localize(None).to_numpy("datetime64[m]")
        elif has_times(written[rows]) and not offset[rows].any():
            raise UserError(
                f'column "{column}": the times are in UTC, and shifts follow the local clock. Add '
                "--data.timezone with the store's zone, such as America/Chicago, or with UTC."
            )
    return local


def trading_times(
    local: np.ndarray, day_start: int, untimed: np.ndarray = _NONE, dated: bool = False
) -> Times:
    """Times before `day_start` go to the day before, unless they are `dated` by trading day.

    An `untimed` row stays on its date, and takes the middle of the other rows' times.
    """
    unknown = np.isnat(local)
    day, minute = (local.view(np.int64) // DAY).astype(np.int32), None
    if timed := has_times(local):
        minute = (local.view(np.int64) - day * np.int64(DAY)).astype(np.int16)
        early = (minute < day_start) & ~untimed
        minute[early] += DAY
        day -= early & (not dated)
        if untimed.any():
            minute[untimed] = np.quantile(minute[~untimed & ~unknown], 0.5, method="lower")
    day[unknown] = NO_DAY
    return Times(day, minute, untimed & timed)


def is_zone(name: str) -> bool:
    try:
        zoneinfo.ZoneInfo(name)
    except (zoneinfo.ZoneInfoNotFoundError, ValueError, OSError):
        return False
    return True


def check_zone(name: str) -> None:
    if not is_zone(name):
        raise UserError(f'There is no time zone "{name}". Write one such as Europe/Paris.')


def day_number(setting: str, value: object) -> int:
    """The day that the `start` or `end` setting names."""
    try:
        return int(np.datetime64(date.fromisoformat(str(value)[:10]), "D").astype(int))
    except ValueError:
        raise UserError(
            f'--data.{setting} takes a date such as 2024-03-31, not "{value}".'
        ) from None


def day_text(day: int) -> str:
    return str(np.datetime64(int(day), "D"))
