"""A steady crew for each shift: enough people to meet the target, within the crew's limits."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from deepshift.data.days.hours import RECENT
from deepshift.data.reading import Reading
from deepshift.errors import UserError
from deepshift.evaluation.tables import level_column
from deepshift.planning.rota.opening import opening_hours, with_hours
from deepshift.planning.rota.settings import StaffSettings, crews, stated_hours

ROUNDING = 1e-6  # so that sales of exactly two people's target do not call for three
LARGE_CREW = 50  # people in one role on one shift; more suggest a mistaken target
NEGLIGIBLE = 0.005  # a shift forecast below this share of its usual sales is not staffed


@dataclass(frozen=True)
class Staffing:
    """The staff settings, checked and worked out for each series."""

    crews: pd.DataFrame  # see `settings.crews`; empty if no staff are asked for
    hours: pd.DataFrame  # see `opening_hours`
    level: float  # the quantile of sales to staff for
    usual: np.ndarray  # [series]: recent sales on a day

    @classmethod
    def of(cls, settings: StaffSettings, reading: Reading) -> Self:
        if reading.panel.items:
            if settings != StaffSettings():
                raise UserError(
                    "Staff are planned from a store's sales, not from single items. Forecast once "
                    "with the items for the prep list, and once without them for the rota."
                )
            reading = replace(reading, stores=None)  # nor do its file's targets apply
        table = crews(settings, reading)
        hours = opening_hours(reading, stated_hours(settings if len(table) else None, reading))
        if len(table):
            _require_known_hours(hours, reading)
        if table["budget"].notna().any() and reading.unit != "sales":
            raise UserError(f"A labour budget is a share of sales, and these are {reading.unit}.")
        usual = pd.DataFrame(reading.panel.sales[:, -RECENT:]).mean(axis=1).fillna(0)
        _refuse_share_as_target(table, usual / hours.groupby("series")["length"].mean())
        return cls(table, hours, settings.service_level, usual.to_numpy())

    @property
    def wanted(self) -> bool:
        return len(self.crews) > 0

    def spells(self, rows: pd.DataFrame, parties: pd.DataFrame | None = None) -> pd.DataFrame:
        """Return the stretches of trade: `series, date, start, end, length, mean, sales, party`.

        Each row of forecasts is one, less its `parties`, which keep hours of their own. `sales` are
        those to staff for, and `staffed` is false for a shift that is forecast at nothing.
        """
        spells = rows[["series", "date", "mean", "forecast"]].assign(party=False)
        spells = with_hours(spells.assign(sales=rows[level_column(self.level)]), self.hours)
        figures = ["mean", "forecast", "sales"]
        if parties is not None:
            apart = parties.groupby("cell")["amount"].sum().reindex(rows.index, fill_value=0)
            spells[figures] = spells[figures].sub(apart, axis=0).clip(lower=0)
            own = parties.assign(**dict.fromkeys(figures, parties["amount"]), party=True)
            own["weekday"] = own["date"].dt.weekday
            spells = pd.concat([spells, own.set_index("cell").filter(spells.columns)])
        expected = spells["forecast"] > NEGLIGIBLE * self.usual[spells["series"]].clip(min=0)
        return spells.assign(staffed=expected & (spells["length"] > 0))

    def plan(self, spells: pd.DataFrame) -> pd.DataFrame:
        """Return `series, date, role, start, end, staff, hours` for each shift and role."""
        by_shift = spells[spells["staffed"]].groupby(level=0)
        shifts = by_shift.agg({"start": "min", "end": "max", "length": "max", "sales": "sum"})
        shifts["length"] = np.fmax(shifts["length"], (shifts["end"] - shifts["start"]) / 60)
        cells = spells.loc[~spells["party"], ["series", "date"]].join(shifts)
        cells = cells.merge(self.crews, on="series")
        staff = _people(cells, cells["sales"], cells["length"] > 0).astype(int)
        return cells[["series", "date", "role"]].assign(
            start=cells["start"].where(staff > 0),
            end=cells["end"].where(staff > 0),
            staff=staff,
            hours=(staff * cells["length"]).fillna(0),
        )

    def misses(self, rows: pd.DataFrame) -> dict[str, float]:
        """Return the hours that the real sales called for, and those planned over and under.

        A day that the backtest `rows` forecast several times counts once, by the mean of them.
        """
        limits = self.crews[["series", "role", "target", "minimum", "maximum"]]
        cells = self.spells(rows).assign(actual=rows["actual"]).merge(limits, on="series")
        planned = _people(cells, cells["sales"], cells["staffed"]) * cells["length"]
        needed = _people(cells, cells["actual"], cells["actual"] > 0) * cells["length"]
        hours = {
            "hours_over": (planned - needed).clip(lower=0),
            "hours_under": (needed - planned).clip(lower=0),
            "hours_needed": needed,
        }
        days = pd.DataFrame(hours).groupby([cells[name] for name in ("series", "date", "role")])
        return days.mean().sum().to_dict()


def _require_known_hours(hours: pd.DataFrame, reading: Reading) -> None:
    unknown = hours.loc[(hours["traded"] > 0) & hours["length"].isna(), "series"]
    if len(unknown):
        where = reading.label(unknown.iloc[0])
        raise UserError(
            f"The sales have no times of day, so the hours{where and f' of {where}'} are not "
            "known. Add them, as in --staff.hours 11:00-22:00."
        )


def _refuse_share_as_target(crews: pd.DataFrame, hourly: pd.Series) -> None:
    """Refuse a target below 1 that calls for a crowd: it is labour's share of sales, by mistake."""
    people = crews["series"].map(hourly) / crews["target"]
    mistaken = crews.loc[(crews["target"] < 1) & (people > LARGE_CREW), "target"]
    if len(mistaken):
        target = mistaken.iloc[0]
        raise UserError(
            f"A target of {target:g} calls for {people.max():,.0f} people on a usual shift. "
            "--staff.target is sales per labour hour, such as 120. For a labour cost of 30% at a "
            "wage of 15, it is 15 ÷ 0.3 = 50."
        )


def _people(cells: pd.DataFrame, sales: pd.Series, staffed: pd.Series) -> pd.Series:
    """Return the people that `sales` call for in each row, within its limits; 0 if unstaffed."""
    people = np.ceil(sales / (cells["target"] * cells["length"]) - ROUNDING)
    return people.clip(cells["minimum"], cells["maximum"]).where(staffed & (cells["length"] > 0), 0)
