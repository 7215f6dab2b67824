"""Sales by the half hour for each store and day, and the people in each role that they need."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from deepshift.data.days.hours import STEP
from deepshift.data.reading import Reading
from deepshift.planning.rota.half_hours import covered, spread
from deepshift.planning.rota.settings import LONGEST_EXTRA
from deepshift.planning.rota.staff import ROUNDING, Staffing
from deepshift.planning.rows import first_of_store
from deepshift.tables.timestamps import DAY


@dataclass(frozen=True)
class Need:
    """A crew is one role in one store on one day."""

    minutes: np.ndarray  # [step]: when each half hour starts
    days: pd.DataFrame  # series (its store's first), date, timed (whether the clock is known)
    mean: np.ndarray  # [day, step]: sales, NaN while the store is shut
    crews: pd.DataFrame  # day (a row of `days`), its series and date, role, shortest, longest, wage
    load: np.ndarray  # [crew, step]: people that the target calls for, before any rounding
    people: np.ndarray  # [crew, step]
    most: np.ndarray  # [crew, step]: the maximum

    @classmethod
    def of(cls, reading: Reading, staffing: Staffing, spells: pd.DataFrame) -> Self | None:
        """None if no hours are known, or nothing is open."""
        spells = spells[(spells["mean"] > 0) & (spells["length"] > 0) | spells["staffed"]]
        if spells.empty or (reading.half_hours.empty and not staffing.wanted):
            return None
        spells = _on_a_clock(spells.assign(store=first_of_store(reading.series)[spells["series"]]))
        by_day = spells.groupby(["store", "date"])
        spells["day"] = by_day.ngroup()
        days = by_day["timed"].all().rename_axis(["series", "date"]).reset_index()
        work = _work(spells, staffing.crews)
        edges = np.r_[spells["start"], spells["end"], work["first"], work["last"]]
        minutes = np.arange(edges.min() // STEP * STEP, edges.max(), STEP).astype(int)

        shares, inside = spread(reading, staffing.hours, spells, minutes)
        mean = _gathered(np.add, shares * spells[["mean"]].to_numpy(), spells["day"])
        mean[~_gathered(np.logical_or, inside, spells["day"])] = np.nan

        crew = work.groupby(["day", "order"]).ngroup()
        hourly = (work["sales"] * work["staffed"] / work["target"]).to_numpy()[:, None] * 60 / STEP
        load = _gathered(np.add, shares[work["spell"]] * hourly, crew)
        staffed = work[["staffed"]].to_numpy()
        extra = covered(work["first"], work["last"], minutes) & staffed
        extra &= ~covered(work["start"], work["end"], minutes)
        present = inside[work["spell"]] & staffed | extra
        least = _gathered(
            np.maximum, present * np.maximum(work[["minimum"]].to_numpy(), extra), crew
        )
        most = _gathered(np.fmax, np.where(present, work[["maximum"]], np.nan), crew)
        most = np.where(np.isnan(most), np.fmax.reduce(most, 1, keepdims=True, initial=0), most)
        people = np.ceil(load - ROUNDING).clip(least, most).astype(int)
        crews = work.loc[~crew.duplicated(), ["day", "role", "shortest", "longest", "wage"]]
        crews = crews.join(days, "day").reset_index(drop=True)
        return cls(minutes, days, mean, crews, load, people, most)

    def table(self) -> pd.DataFrame:
        """`series, date, start, end, mean` and, with staff, `role, needed`; times in minutes."""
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
        crew = np.full((len(self.days), len(roles)), -1)
        crew[self.crews["day"], role] = np.arange(len(role))
        row, role = np.nonzero(crew[day] >= 0)
        needed = self.people[crew[day[row], role], step[row]]
        return table.iloc[row].assign(role=pd.Categorical.from_codes(role, roles), needed=needed)


def _on_a_clock(spells: pd.DataFrame) -> pd.DataFrame:
    """By store and date. Where only their lengths are known, a day's shifts follow each other."""
    spells = spells.sort_values(["store", "date"], kind="stable", ignore_index=True)
    day = [spells["store"], spells["date"]]
    timed = spells["start"].notna().groupby(day).transform("all")
    end = spells["end"].where(timed, 60 * spells["length"].groupby(day).cumsum())
    start = spells["start"].where(timed, end - 60 * spells["length"])
    return spells.assign(timed=timed, start=start, end=end, party=spells["party"] | ~timed)


def _work(spells: pd.DataFrame, crews: pd.DataFrame) -> pd.DataFrame:
    """A row for each spell and role, by day and role, with the `first` and `last` minute of work.

    Set-up comes before the day's first staffed spell, and closing after its last.
    """
    crews = crews.assign(order=pd.factorize(crews["role"])[0])
    work = spells.reset_index(names="spell").merge(crews, on="series")
    work = work.sort_values(["day", "order"], kind="stable", ignore_index=True)
    staffed = work["staffed"]
    day = work[["start", "end"]].where(staffed).groupby(work["day"])
    opens, closes = day["start"].transform("min"), day["end"].transform("max")

    def extra(minutes: pd.Series, to_the_time: pd.Series) -> pd.Series:
        """A time of day that is not before opening, or not after closing, adds nothing."""
        within = work["timed"] & (to_the_time % DAY <= LONGEST_EXTRA)
        return minutes.fillna((to_the_time % DAY).where(within, 0))

    setup = extra(work["setup"], opens - work["setup_from"]) * (work["start"] == opens)
    closing = extra(work["closing"], work["closing_until"] - closes) * (work["end"] == closes)
    return work.assign(first=work["start"] - setup, last=work["end"] + closing)


def _gathered(combine: np.ufunc, values: np.ndarray, group: pd.Series) -> np.ndarray:
    """The rows of `values` combined by `group`, which is in order."""
    return combine.reduceat(values, np.flatnonzero(~group.duplicated()))
