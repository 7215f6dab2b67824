"""From what a file says about time to the local trading day, and the minute within it."""

import zoneinfo
from dataclasses import dataclass, replace
from datetime import date

import numpy as np
import pandas as pd

from deepshift.data.till.columns import has_times
from deepshift.errors import UserError
from deepshift.tables import names
from deepshift.tables.cells import NO_VALUE, labels, matching, one_of, refuse_cells
from deepshift.tables.timestamps import DAY, Stamps, read_clock, read_stamps

NO_DAY = np.iinfo(np.int32).min


@dataclass(frozen=True)
class Times:
    day: np.ndarray  # days since 1970, or NO_DAY
    minute: np.ndarray | None  # since that day's midnight, so 01:00 the next morning is 1500


def written_times(cells: pd.DataFrame, time: list[str], date_format: str | None) -> Stamps:
    """One timestamp a row from one, two or three columns. Without a time, a row is at midnight."""
    if len(time) == 3:
        parts = [pd.Series(labels(cells[name]), cells.index).astype(str) for name in time]
        return read_stamps((parts[0] + "-" + parts[1] + "-" + parts[2]).rename(time[-1]))
    stamps = read_stamps(cells[time[0]], date_format)
    if stamps.offset is None and "utc" in names.words(" ".join(time)).split():
        stamps = replace(stamps, offset=np.zeros(len(cells), np.float32))
    if len(time) == 1:
        return stamps
    clock = read_clock(cells[time[1]])
    unread = np.isnan(clock) & ~np.isnat(stamps.written)
    if unread.any():  # a day's totals row may have its label where the time would be
        unread[unread] = ~matching(cells[time[1]][unread], f"{names.TOTAL}|{one_of(NO_VALUE)}")
        refuse_cells(cells[time[1]], unread, "is not a time of day. Correct it.")
    written = stamps.written.astype("datetime64[D]") + np.nan_to_num(clock).astype("timedelta64[m]")
    return replace(stamps, written=written)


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


def trading_times(local: np.ndarray, day_start: int, dated: np.ndarray | bool = False) -> Times:
    """Times before `day_start` go to the day before, unless the row is `dated` by trading day."""
    unknown = np.isnat(local)
    day, clock = np.divmod(local.view(np.int64), DAY)
    day, minute = day.astype(np.int32), clock.astype(np.int16)
    timed = has_times(local)
    if timed:
        early = minute < day_start
        minute[early] += DAY
        day -= early & ~np.asarray(dated)
    day[unknown] = NO_DAY
    return Times(day, minute if timed else None)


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
