"""Sales by the half hour for each store and day, and the people in each role that they need."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from deepshift.data.days.hours import STEP
from deepshift.data.reading import Reading
from deepshift.planning.rota.half_hours import covered, half_hour_shares
from deepshift.planning.rota.settings import LONGEST_EXTRA
from deepshift.planning.rota.staff import ROUNDING, Staffing
from deepshift.planning.rows import first_of_store
from deepshift.tables.timestamps import DAY


@dataclass(frozen=True)
class Need:
    """The people needed in each half hour. Here a crew is one role in one store on one day."""

    minutes: np.ndarray  # [step]: when each half hour starts
    days: pd.DataFrame  # series (its store's first), date, timed (whether the clock is known)
    mean: np.ndarray  # [day, step]: sales, NaN while the store is shut
    crews: pd.DataFrame  # day (a row of `days`), its series and date, role, shortest, longest, wage
    load: np.ndarray  # [crew, step]: people that the target calls for, before any rounding
    people: np.ndarray  # [crew, step]: the load rounded up, within the minimum and maximum
    most: np.ndarray  # [crew, step]: the maximum

    @classmethod
    def of(cls, reading: Reading, staffing: Staffing, spells: pd.DataFrame) -> Self | None:
        """Work out the need for the `spells`. Return None if no hours are known or none is open."""
        spells = spells[((spells["mean"] > 0) & (spells["length"] > 0)) | spells["staffed"]]
        if spells.empty or (reading.half_hours.empty and not staffing.wanted):
            return None
        store = first_of_store(reading.series)[spells["series"]]
        spells, days = _number_days(_with_clock_times(spells.assign(store=store)))
        work = _work(spells, staffing.crews)
        minutes = _steps_spanning(spells, work)
        shares, is_open = half_hour_shares(reading, staffing.hours, spells, minutes)
        mean = _store_sales(spells, shares, is_open)

        load = _load(work, shares)
        least, most = _crew_limits(work, is_open, minutes)
        people = np.ceil(load - ROUNDING).clip(least, most).astype(int)
        crews = work.drop_duplicates("crew")[["day", "role", "shortest", "longest", "wage"]]
        crews = crews.join(days, "day").reset_index(drop=True)
        return cls(minutes, days, mean, crews, load, people, most)

    def table(self) -> pd.DataFrame:
        """Return a row for each half hour with trade or work: `series, date, start, end, mean`.

        With staff, there is one for each role, with `role, needed`. Times are in minutes.
        """
        shown = ~np.isnan(self.mean)
        np.logical_or.at(shown, self.crews["day"].to_numpy(), self.people > 0)
        day, step = np.nonzero(shown & self.days[["timed"]].to_numpy())
        start = self.minutes[step]
        table = self.days[["series", "date"]].iloc[day].reset_index(drop=True)
        table = table.assign(
            start=start, end=start + STEP, mean=np.nan_to_num(self.mean[day, step])
        )
        if self.crews.empty:
            return table
        role, roles = pd.factorize(self.crews["role"])
        crew = np.full((len(self.days), len(roles)), -1)  # -1 where a day lacks the role
        crew[self.crews["day"], role] = np.arange(len(role))
        row, role = np.nonzero(crew[day] >= 0)
        needed = self.people[crew[day[row], role], step[row]]
        return table.iloc[row].assign(role=pd.Categorical.from_codes(role, roles), needed=needed)


def _with_clock_times(spells: pd.DataFrame) -> pd.DataFrame:
    """Sort the spells by store and date, and give each a `start` and an `end`.

    If only their lengths are known, a day is not `timed`. Its spells then follow each other from
    minute 0, and each is marked as a `party`, so that its sales are spread evenly.
    """
    spells = spells.sort_values(["store", "date"], kind="stable", ignore_index=True)
    day = [spells["store"], spells["date"]]
    timed = spells["start"].notna().groupby(day).transform("all")
    end = spells["end"].where(timed, 60 * spells["length"].groupby(day).cumsum())
    start = spells["start"].where(timed, end - 60 * spells["length"])
    return spells.assign(timed=timed, start=start, end=end, party=spells["party"] | ~timed)


def _number_days(spells: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the spells with a column `day`, and the table `Need.days` whose row that is."""
    by_day = spells.groupby(["store", "date"])
    days = by_day["timed"].all().rename_axis(["series", "date"]).reset_index()
    return spells.assign(day=by_day.ngroup()), days


def _work(spells: pd.DataFrame, crews: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each spell and role, with the `first` and `last` minute of work.

    The rows are sorted by `crew`, which numbers each day's roles. Set-up comes before the day's
    first staffed spell, and closing after its last.
    """
    crews = crews.assign(order=pd.factorize(crews["role"])[0])
    work = spells.reset_index(names="spell").merge(crews, on="series")
    work = work.sort_values(["day", "order"], kind="stable", ignore_index=True)
    work["crew"] = work.groupby(["day", "order"]).ngroup()
    day = work[["start", "end"]].where(work["staffed"]).groupby(work["day"])
    opens, closes = day["start"].transform("min"), day["end"].transform("max")

    def extra(minutes: pd.Series, to_the_time: pd.Series) -> pd.Series:
        """Return the `minutes` given, or else those to the time of day given.

        A time that is not before opening, or not after closing, adds nothing.
        """
        within = work["timed"] & (to_the_time % DAY <= LONGEST_EXTRA)
        return minutes.fillna((to_the_time % DAY).where(within, 0))

    setup = extra(work["setup"], opens - work["setup_from"]) * (work["start"] == opens)
    closing = extra(work["closing"], work["closing_until"] - closes) * (work["end"] == closes)
    return work.assign(first=work["start"] - setup, last=work["end"] + closing)


def _steps_spanning(spells: pd.DataFrame, work: pd.DataFrame) -> np.ndarray:
    """Return the minute at which each half hour starts, from the earliest work to the latest."""
    edges = np.r_[spells["start"], spells["end"], work["first"], work["last"]]
    return np.arange(edges.min() // STEP * STEP, edges.max(), STEP).astype(int)


def _store_sales(spells: pd.DataFrame, shares: np.ndarray, is_open: np.ndarray) -> np.ndarray:
    """Return [day, step]: the mean sales of all the day's spells, NaN while none is open."""
    mean = _combine_rows(np.add, shares * spells[["mean"]].to_numpy(), spells["day"])
    mean[~_combine_rows(np.logical_or, is_open, spells["day"])] = np.nan
    return mean


def _load(work: pd.DataFrame, shares: np.ndarray) -> np.ndarray:
    """Return [crew, step]: the people that the sales call for at the target, not rounded."""
    labour_hours = (work["sales"] * work["staffed"] / work["target"]).to_numpy()[:, None]
    labour_steps = labour_hours * 60 / STEP
    return _combine_rows(np.add, shares[work["spell"]] * labour_steps, work["crew"])


def _crew_limits(
    work: pd.DataFrame, is_open: np.ndarray, minutes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the fewest and the most people allowed, each [crew, step].

    Set-up and closing need at least one. Outside its spells, a crew has its day's largest maximum.
    """
    staffed = work[["staffed"]].to_numpy()
    setup_or_closing = covered(work["first"], work["last"], minutes) & staffed
    setup_or_closing &= ~covered(work["start"], work["end"], minutes)
    present = (is_open[work["spell"]] & staffed) | setup_or_closing
    minimum = present * np.maximum(work[["minimum"]].to_numpy(), setup_or_closing)
    least = _combine_rows(np.maximum, minimum, work["crew"])
    most = _combine_rows(np.fmax, np.where(present, work[["maximum"]], np.nan), work["crew"])
    largest = np.fmax.reduce(most, 1, keepdims=True, initial=0)
    return least, np.where(np.isnan(most), largest, most)


def _combine_rows(combine: np.ufunc, values: np.ndarray, group: pd.Series) -> np.ndarray:
    """Return one row of `values` for each `group`, by `combine`. The groups must be sorted."""
    return combine.reduceat(values, np.flatnonzero(~group.duplicated()))
