"""Columns of dates, timestamps and times of day, read to the minute."""

import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api.types import union_categoricals

from deepshift.tables.cells import (
    NO_VALUE,
    distinct,
    is_blank,
    labels,
    matches,
    matching,
    one_of,
    refuse_cells,
    tidy,
)
from deepshift.tables.dates import AmbiguousDates, could_be_date, read_dates
from deepshift.tables.names import DATE_WORD, TOTAL, words
from deepshift.tables.numbers import parse_numbers

DAY = 24 * 60  # minutes
NAT = np.datetime64("NaT", "m")
PROBED = 300  # filled cells that show what a column holds
_SLICE, _THREADS = (
    250_000,
    4,
)  # cells at a time, which bounds the memory that the string kernels take
_CLOCK = re.compile(
    r"""(?P<before>午前|午後|上午|下午|오전|오후)?\s*
    (?: (?<![\d:])(?P<hour>\d\d?)(?: [:h時时]\ ?(?P<minute>\d\d)? | (?=\s?[ap]\.?\ ?m\b) )
      | (?<=\d\d[ t])(?P<dotted>\d\d?)\.?(?P<after_dot>\d\d)(?:\.?\d\d)?(?![\d./])(?<!\ \d{4}) )
    \s*(?:(?P<half>[ap])\.?\ ?m\b\.?)?
    \s*(?P<utc>z\b|utc|gmt(?=[-+]))?\s*(?:(?P<sign>[-+])(?P<hours>\d\d?):?(?P<minutes>\d\d)?)?""",
    re.VERBOSE,
)


@dataclass(frozen=True)
class Stamps:
    """A column of dates or timestamps."""

    written: np.ndarray  # datetime64[m], as the file has them; NaT where a cell is no date
    offset: np.ndarray | None = None  # minutes ahead of UTC, NaN where a cell does not say
    date_format: str | None = None


def parse_dates(column: pd.Series, date_format: str | None = None) -> np.ndarray:
    """The column as datetime64[m], as written. An empty cell is NaT; other text is an error."""
    written = read_stamps(column, date_format).written
    refuse_cells(column, np.isnat(written) & ~is_blank(column), "is not a date. Correct it.")
    return written


def probe_dates(column: pd.Series, date_format: str | None, bare: bool = False) -> Stamps | None:
    """The first cells as dates, if most are. Serials need a name that says so, unless `bare`."""
    if column.dtype.kind in "bm":
        return None
    cells = column[~is_blank(column)].head(PROBED)
    if cells.empty:
        return None
    bare = bare or bool(re.search(DATE_WORD, words(str(column.name))))
    if not bare and cells.dtype.kind != "M":
        shown = distinct(cells.iloc[:: 1 + len(cells) // 20])[1].to_pylist()[:-1]
        if 2 * sum(map(could_be_date, shown)) < len(shown):
            return None
    stamps = in_any_order(cells, date_format)
    return stamps if np.isnat(stamps.written).mean() <= 0.6 else None


def in_any_order(cells: pd.Series, date_format: str | None) -> Stamps:
    """Dates read in whichever order works. The whole column settles the true one later."""
    try:
        stamps = read_stamps(cells)
    except AmbiguousDates:
        return read_stamps(cells, "%d/%m/%Y")
    return read_stamps(cells, date_format) if np.isnat(stamps.written).all() else stamps


def read_stamps(column: pd.Series, date_format: str | None = None) -> Stamps:
    if column.dtype.kind == "M":
        return _from_typed(column)
    if not re.fullmatch(r"(%[dmyY]){3}", date_format or "") and _is_serial(column):
        return _from_serials(parse_numbers(column, strict=False))
    codes, hours, minutes = _split_minutes(column)
    parts = pd.DataFrame(map(_split_clock, hours), columns=["date", "clock", "offset"])
    date_codes, texts = pd.factorize(parts["date"])
    try:
        dates, date_format = read_dates(list(texts), date_format)
    except AmbiguousDates as error:
        error.args = (f'column "{column.name}": {error}',)
        raise
    clock = parts["clock"].to_numpy(float).astype("timedelta64[m]")
    written = (np.array(dates, "datetime64[D]")[date_codes] + clock)[codes]
    if minutes.any():
        written += minutes
        written[minutes >= 60] = NAT
    offset = parts["offset"].to_numpy(np.float32)
    return Stamps(written, None if np.isnan(offset).all() else offset[codes], date_format)


def written_times(time: list[pd.Series], date_format: str | None) -> Stamps:
    """From a timestamp, a date and a time, or a year, a month and a day. No time is midnight."""
    if len(time) == 3:
        year, month, day = (pd.Series(labels(part), part.index).astype(str) for part in time)
        return read_stamps((year + "-" + month + "-" + day).rename(time[-1].name))
    stamps = read_stamps(time[0], date_format)
    if stamps.offset is None and any("utc" in words(str(part.name)).split() for part in time):
        stamps = replace(stamps, offset=np.zeros(len(time[0]), np.float32))
    if len(time) == 1:
        return stamps
    clock = read_clock(time[1])
    unread = np.isnan(clock) & ~np.isnat(stamps.written)
    if unread.any():  # a day's totals row may have its label where the time would be
        unread[unread] = ~matching(time[1][unread], f"{TOTAL}|{one_of(NO_VALUE)}")
        refuse_cells(time[1], unread, "is not a time of day. Correct it.")
    written = stamps.written.astype("datetime64[D]") + np.nan_to_num(clock).astype("timedelta64[m]")
    return replace(stamps, written=written)


def read_clock(column: pd.Series) -> np.ndarray:
    """Minutes after midnight from `14:30`, `2:30 PM`, `14h30`, `1430` or the hour `14`."""
    if column.dtype.kind == "m":
        column = pd.Timestamp(0) + column
    codes, text = distinct(column)
    numeric = matches(text, r"\d+(\.\d+)?")
    numbers = pc.if_else(numeric, text, None).cast(pa.float64()).to_numpy(zero_copy_only=False)
    if numeric.any() and not matches(text, r"\d\d?\.[0-5]\d").all(where=numeric):
        clock = _clock_from_numbers(numbers)
    else:  # 9.30 is a time, and 11-12 the hour that starts at 11
        text = pc.replace_substring_regex(text, r"^(\d\d?)\.(\d\d)", r"\1:\2")
        text = pc.replace_substring_regex(text, r"^(\d\d?) ?[-–] ?\d\d?$", r"\1:00")
        positions, hours, minutes = _split_minutes(pd.Series(text.to_pandas()))
        found = [_split_clock(hour, default=np.nan)[1] for hour in hours]
        clock = np.where(minutes < 60, np.array(found)[positions] + minutes, np.nan)
    return clock.astype(np.float32)[codes]


def has_times(written: np.ndarray) -> bool:
    """Whether the time of day varies. Daily totals are often all stamped 00:00 or 23:59."""
    if len(written) > PROBED and has_times(written[:PROBED]):
        return True
    moments = pd.unique(written.view(np.int64))
    clock = moments[moments != NAT.view(np.int64)] % DAY
    return bool(clock.size and clock.min() < clock.max())


def clock_text(minutes: float) -> str:
    return f"{int(minutes) // 60 % 24:02}:{int(minutes) % 60:02}"


def _split_minutes(column: pd.Series) -> tuple[np.ndarray, list[str], np.ndarray]:
    """Rewrite each cell to the full hour: its code, the distinct texts, and the minutes cut off.

    Timestamps to the second are nearly all distinct, but a year has under 9,000 hours. Only those
    go through the patterns, so every spelling is read at the same speed.
    """
    if len(column) <= _SLICE or not isinstance(column.dtype, pd.StringDtype):
        hours, minutes = _to_the_hour(column)
        return hours.codes, list(hours.categories), minutes
    slices = [column.iloc[start : start + _SLICE] for start in range(0, len(column), _SLICE)]
    with ThreadPoolExecutor(min(pa.cpu_count(), _THREADS)) as pool:
        hours, minutes = zip(*pool.map(_to_the_hour, slices), strict=True)
    joined = union_categoricals(hours)
    return joined.codes, list(joined.categories), np.concatenate(minutes)


def _to_the_hour(column: pd.Series) -> tuple[pd.Categorical, Any]:
    codes, text = _texts(column)
    halves = pc.split_pattern(pc.binary_join_element_wise(text, "", ":"), ":", max_splits=1)
    head, tail = pc.list_element(halves, 0), pc.list_element(halves, 1)
    digits = pc.utf8_slice_codeunits(tail, 0, 2)
    timed = pc.ascii_is_decimal(digits)
    rest = pc.utf8_rtrim(pc.utf8_ltrim(tail, "0123456789:.,"), ":")
    hour = pc.if_else(timed, pc.binary_join_element_wise(head, rest, ":00 "), text)
    coded = hour.dictionary_encode()
    texts = pd.Index(coded.dictionary.to_pylist(), dtype=object)
    minutes = pc.if_else(timed, digits, "0").cast(pa.int8()).to_numpy()
    return pd.Categorical.from_codes(coded.indices.to_numpy(), texts)[codes], minutes[codes]


def _texts(column: pd.Series) -> tuple[np.ndarray | slice, pa.Array]:
    """Like `distinct`, but without a search for repeats among timestamps, which have few."""
    if not isinstance(column.dtype, pd.StringDtype):
        return distinct(column)
    text = pa.chunked_array(pa.array(column)).cast(pa.string()).combine_chunks()
    return slice(None), tidy(text.fill_null(""))


def _split_clock(text: str, default: float = 0) -> tuple[str, float, float]:
    """The date's text, minutes after midnight, and minutes ahead of UTC."""
    text = text.lower()
    found = _CLOCK.search(text)
    if not found:
        return text, default, np.nan
    hour = int(found["hour"] or found["dotted"])
    if hour <= 12 and (half := found["half"] or found["before"]):
        hour = hour % 12 + (12 if half in ("p", "午後", "下午", "오후") else 0)
    clock = 60 * hour + int(found["minute"] or found["after_dot"] or 0) if hour <= 24 else np.nan
    offset = 0 if found["utc"] else np.nan
    if found["sign"]:
        offset = int(f"{found['sign']}1") * (60 * int(found["hours"]) + int(found["minutes"] or 0))
    # What follows may be the date, or else a zone's name or the end of a range of hours.
    rest = re.sub(r"^\D*$|^\W*\d\d?:\d\d.*", "", text[found.end() :])
    return f"{text[: found.start()].removesuffix('t')} {rest}".strip(" ,"), clock, offset


def _from_typed(column: pd.Series) -> Stamps:
    if isinstance(column.dtype, pd.ArrowDtype):
        column = pa.chunked_array(pa.array(column)).to_pandas(date_as_object=False)
    written = column.dt.tz_localize(None).to_numpy("datetime64[m]")
    if column.dt.tz is None:
        return Stamps(written)
    offset = (written - column.dt.tz_convert(None).to_numpy("datetime64[m]")) / np.timedelta64(
        1, "m"
    )
    return Stamps(written, offset.astype(np.float32))


def _is_serial(column: pd.Series) -> bool:
    head = column.head(1000)
    return matching(head, r"([2-7]\d{4}|1\d{9}|1\d{12})([.,]\d+)?").sum() > 0.5 * head.notna().sum()


def _from_serials(numbers: np.ndarray) -> Stamps:
    """A spreadsheet's count of days, or Unix time in seconds or milliseconds."""
    if np.nanmedian(numbers) < 1e5:
        days = np.where((numbers > 2e4) & (numbers < 8e4), numbers, np.nan)
        return Stamps(np.datetime64("1899-12-30") + (days * DAY + 0.008).astype("timedelta64[m]"))
    minutes = numbers / (60_000 if np.nanmedian(numbers) > 1e11 else 60)
    return Stamps(
        np.datetime64(0, "m") + minutes.astype("timedelta64[m]"), np.zeros(len(minutes), np.float32)
    )


def _clock_from_numbers(numbers: np.ndarray) -> np.ndarray:
    """Times that are plain numbers: a fraction of a day, an hour, HHMM or HHMMSS."""
    largest = np.nanmax(numbers)
    if largest <= 24:
        return np.floor(numbers * (DAY if largest < 1 else 60) + 0.008)
    hours, minutes = np.divmod(numbers // (1 if largest <= 2400 else 100), 100)
    return np.where((hours <= 24) & (minutes < 60), 60 * hours + minutes, np.nan)
