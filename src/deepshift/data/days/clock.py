"""Times of day in settings: as text, or as the numbers that a YAML reader has made of them."""

import re
from collections.abc import Mapping
from functools import lru_cache
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from deepshift.errors import UserError
from deepshift.tables.timestamps import DAY, clock_text, read_clock

HOUR, LAST_HOUR = 60, 24  # minutes in one; midnight, as the end of a day


def minutes_of(time: Any, owner: str) -> int:
    """Minutes after midnight. `owner` says in an error whose time it is."""
    return times_of({owner: time})[owner]


def times_of(times: Mapping[str, Any]) -> dict[str, int]:
    """Minutes after midnight for the times of one setting, each under the words for its owner.

    A number above 24 is either hours and minutes (1100 is 11:00) or a count of minutes, since
    PyYAML and Lightning read an unquoted 11:00 as 660. One setting has one notation, so any of
    its numbers that fits only one of the two settles the rest.
    """
    numbers = {owner: int(time) for owner, time in times.items() if _is_large_number(time)}
    found = _from_numbers(numbers) if numbers else {}
    return {
        owner: found[owner] if owner in found else _from_text(time, owner)
        for owner, time in times.items()
    }


def _is_large_number(time: Any) -> bool:
    """Whether it is a whole number that cannot be an hour."""
    return isinstance(time, Real) and float(time) > LAST_HOUR and float(time).is_integer()


def _from_numbers(numbers: dict[str, int]) -> dict[str, int]:
    readings = [
        {owner: minutes for owner, n in numbers.items() if (minutes := read(n)) is not None}
        for read in (_as_hours_and_minutes, _as_minutes)
    ]
    fitting = [reading for reading in readings if len(reading) == len(numbers)]
    if len(fitting) == 1:
        return fitting[0]
    owner = next(owner for owner in numbers if fitting or owner not in readings[0])
    if not fitting:
        raise _no_time(numbers[owner], owner)
    written, counted = (clock_text(reading[owner]) for reading in fitting)
    raise UserError(
        f"For {owner}, {numbers[owner]} could be {written}, or {counted} as some YAML readers "
        f'turn that into minutes. Write the time with a colon and in quotes, as in "{written}".'
    )


def _as_hours_and_minutes(number: int) -> int | None:
    hours, minutes = divmod(number, 100)
    return (HOUR * hours + minutes) % DAY if 1 <= hours <= LAST_HOUR and minutes < HOUR else None


def _as_minutes(number: int) -> int | None:
    return number % DAY if HOUR <= number <= DAY else None  # YAML leaves 0:30 as text


def _from_text(time: Any, owner: str) -> int:
    text = str(time).strip()
    if isinstance(time, float) and re.fullmatch(r"\d\d?\.[1-5]", text):  # 11.30 has lost its 0
        raise UserError(
            f"For {owner}, {text} could be {text.replace('.', ':')}0 or "
            f"{clock_text(round(60 * time))}. Write the time with a colon."
        )
    if digits := re.fullmatch(r"(\d\d?)(\d\d)|(\d\d)(\d\d)00", text):
        text = ":".join(filter(None, digits.groups()))
    minutes = _read(text)
    no_hour = pd.to_numeric(text, errors="coerce") > LAST_HOUR
    if np.isnan(minutes) or no_hour or re.search("[-–]", text):
        raise _no_time(time, owner)
    return int(minutes) % DAY


@lru_cache(256)  # a served model reads its settings again in each call
def _read(text: str) -> float:
    return read_clock(pd.Series([text], dtype=object))[0]


def _no_time(time: Any, owner: str) -> UserError:
    return UserError(f'Give {owner} one time of day, such as 17:30, not "{time}".')
