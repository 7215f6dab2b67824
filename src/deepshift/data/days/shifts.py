"""Shifts: how users name them, and which one each sale falls in."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from deepshift.data import vocabulary
from deepshift.data.apply.roles import MOST_SHIFTS, shifts_word
from deepshift.data.days.clock import minutes_of, times_of
from deepshift.errors import UserError
from deepshift.settings import as_list
from deepshift.tables import names
from deepshift.tables.timestamps import DAY, clock_text

Starts = dict[str, float]  # each shift's start, in minutes since the trading day's midnight

DEFAULT = {
    "morning": "04:00",
    "lunch": "10:00",
    "afternoon": "14:00",
    "dinner": "18:00",
    "late": "23:00",
}
RARE_DAYS, RARE_SALES = 0.1, 0.02  # a default shift below either share joins its neighbour
_NAMED_TIME = r"(.+?) *(?:=|: |:(?=\d\d?:)| ) *(\d.*)"


@dataclass(frozen=True)
class Shifts:
    position: np.ndarray  # for each sale, which of its store's shifts it is in
    starts: list[Starts]  # for each store, in time order; NaN for a shift that a column names
    setting: dict[str, Any] | str  # what gives the same shifts again


def named_times(setting: Any) -> dict[str, int]:
    """Start times in minutes, from `{lunch: 11:00}` or `lunch=11:00,dinner=17:00`; else {}."""
    if not isinstance(setting, dict):
        items = as_list(setting.replace(";", ",") if isinstance(setting, str) else setting)
        found = [re.fullmatch(_NAMED_TIME, str(item)) for item in items]
        if len(items) <= 1 and not any(found):
            return {}
        if not all(found):
            raise UserError(f'Shifts are written like lunch=11:00,dinner=17:00, not "{setting}".')
        setting = {match[1]: match[2] for match in found if match}
    written = {str(name): time for name, time in setting.items()}
    starts = times_of({f'the shift "{name}"': time for name, time in written.items()})
    times = dict(zip(written, starts.values(), strict=True))
    _refuse_missing_pm(written, times)
    if len(set(times.values())) < len(times) or len(times) > MOST_SHIFTS:
        raise UserError(f"Give at most {MOST_SHIFTS} shifts, each with a start time of its own.")
    return times


def _refuse_missing_pm(written: dict[str, Any], times: dict[str, int]) -> None:
    """Refuse `lunch=11,dinner=5`, where a meal would come before one that it follows."""
    meals = {name: names.rank(name, vocabulary.MEALS) for name in times}
    for name, start in times.items():
        earlier = [times[other] for other in times if meals[other] < meals[name]]
        between = meals[name] < len(vocabulary.MEALS) - 1  # a late shift may start after midnight
        bare = re.fullmatch(r"[1-9]([:.]\d\d?|\d\d)?", str(written[name]))
        if between and bare and start < max(earlier, default=0) < start + DAY / 2 < DAY:
            raise UserError(
                f'For the shift "{name}", {written[name]} could be {clock_text(start)} or '
                f"{clock_text(start + DAY / 2)}. Write one of these."
            )


def day_start_of(day_start: Any, shifts: Any) -> int:
    """When the trading day starts: earlier than set, if the first shift listed starts earlier."""
    start = minutes_of(day_start, "--data.day_start")
    times = list(named_times(shifts).values())
    return times[0] if times and times[0] < start <= max(times) else start


def assign_shifts(
    sales: pd.DataFrame, setting: Any, own: list[str], day_start: int
) -> Shifts | None:
    """Put each sale in a shift; None if days are not divided.

    sales: `store, day, amount`, with `minute` and `service` where the files have them.
    own: for each store, its shifts from the stores file, or "".
    """
    if shifts_word(setting) == "none":
        return None
    if "service" in sales:
        return _from_column(sales, len(own), setting)
    if setting is not None and not shifts_word(setting):
        _required_times(setting)
    if "minute" not in sales:
        if setting is not None:
            raise UserError(
                "--data.shifts needs times of day, and the file has none. Name their column, as in "
                "--data.time '[Date, Time]', or leave the shifts out."
            )
        return None
    if shifts_word(setting) == "hourly":
        hours = sorted((sales["minute"][sales["amount"] > 0] // 60).unique().tolist())
        common = _ordered(
            {clock_text(60 * hour): 60 * hour for hour in hours}, day_start // 60 * 60
        )
    else:
        common = _ordered(named_times(setting), day_start) or _default(sales, day_start)
    plans = {
        t: _ordered(_required_times(t), day_start) if t else common for t in dict.fromkeys(own)
    }
    # The first shift also takes any sale before its start.
    lookup = np.array([_positions(starts) for starts in plans.values()], np.int8)  # [plan, minute]
    plan = pd.Index(list(plans)).get_indexer(own).astype(np.int32)
    position = lookup[plan[sales["store"]], sales["minute"]]
    times = {name: clock_text(start) for name, start in common.items()}
    return Shifts(position, [plans[text] for text in own], times)


def _required_times(setting: Any) -> dict[str, int]:
    if times := named_times(setting):
        return times
    raise UserError(
        f'There are no shifts "{setting}". Give start times such as lunch=11:00,dinner=17:00; '
        "--data.shifts also takes a column, none, or hourly, which is the finest."
    )


def _ordered(times: dict[str, int], day_start: int) -> Starts:
    starts = {name: day_start + (time - day_start) % DAY for name, time in times.items()}
    return dict(sorted(starts.items(), key=lambda item: item[1]))


def _positions(starts: Starts) -> np.ndarray:
    return np.searchsorted(list(starts.values())[1:], np.arange(2 * DAY), "right")


def _default(sales: pd.DataFrame, day_start: int) -> Starts:
    """The usual five shifts, less those in which no store trades much."""
    times = named_times(DEFAULT) | {"morning": min(day_start, 9 * 60)}
    starts = _ordered(times, day_start)
    day = sales["day"].to_numpy() - sales["day"].min()
    shape = (sales["store"].max() + 1, day.max() + 1, len(starts))
    cell = np.ravel_multi_index(
        (sales["store"], day, _positions(starts).astype(np.int8)[sales["minute"]]), shape
    )
    takings = np.bincount(cell, sales["amount"].clip(lower=0), np.prod(shape)).reshape(shape)
    days, sums = (takings > 0).sum(axis=1), takings.sum(axis=1)  # [store, shift]
    often = days > RARE_DAYS * takings.any(axis=2).sum(axis=1, keepdims=True)
    much = sums > RARE_SALES * sums.sum(axis=1, keepdims=True)
    kept = (often & much).any(axis=0)
    return {name: start for (name, start), keep in zip(starts.items(), kept, strict=True) if keep}


def _from_column(sales: pd.DataFrame, stores: int, setting: Any) -> Shifts:
    """The till's own shifts. A sale that has none goes to the one that is usual at its hour."""
    services = sales["service"].array.remove_unused_categories()
    found, codes = list(services.categories), services.codes
    if len(found) > MOST_SHIFTS:
        raise UserError(
            f"The shift column has {len(found):,} different names, and the limit is {MOST_SHIFTS}."
        )
    if "minute" in sales:
        cell = (sales["minute"].to_numpy() // 60).astype(np.int32) * len(found) + codes
        counts = np.bincount(cell, minlength=48 * len(found)).reshape(48, -1)  # [hour, shift]
        if "" in found and len(found) > 1:
            counts[:, found.index("")] = 0
            hours = np.flatnonzero(counts.any(axis=1))
            nearest = hours[np.abs(np.arange(48)[:, None] - hours).argmin(axis=1)]
            usual = counts.argmax(axis=1)[nearest]
            codes = np.where(services == "", usual[sales["minute"] // 60], codes)
        time = np.arange(48) @ counts / np.maximum(1, counts.sum(axis=0))
    else:
        time = np.array([names.rank(name, vocabulary.MEALS) for name in found])
        if time.max() == len(vocabulary.MEALS) or len(set(time)) < len(found):
            time = _order_listed(codes, sales["store"].to_numpy(), len(found))
    order = np.argsort(time, kind="stable")
    starts = {found[code] or "(none)": np.nan for code in order}
    return Shifts(np.argsort(order).astype(np.int8)[codes], [starts] * stores, setting)


def _order_listed(codes: np.ndarray, store: np.ndarray, count: int) -> np.ndarray:
    """Each shift's place, such that every store's shifts stay in the order the file lists them."""
    listed = pd.DataFrame({"store": store, "code": codes}).drop_duplicates()
    before = listed.assign(before=listed.groupby("store")["code"].shift()).dropna()
    steps = before[["before", "code"]].drop_duplicates().to_numpy(int)
    place = np.zeros(count)
    for _ in range(count):
        np.maximum.at(place, steps[:, 1], place[steps[:, 0]] + 1)
    return place
