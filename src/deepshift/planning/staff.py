"""People per shift from sales: enough to meet the target, within the crew's limits."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from deepshift.data.days.hours import RECENT
from deepshift.data.reading import Reading
from deepshift.errors import UserError
from deepshift.evaluation.tables import level_column
from deepshift.planning.staff_settings import StaffSettings, crews, stated_hours

ROUNDING = 1e-9  # so that sales of exactly two people's target do not call for three
LARGE_CREW = 50  # people in one role on one shift


@dataclass(frozen=True)
class Staffing:
    crews: pd.DataFrame  # series, role, target, minimum, maximum
    hours: pd.DataFrame  # series, weekday, traded, start, end, length
    level: float

    @classmethod
    def of(cls, settings: StaffSettings, reading: Reading) -> Self | None:
        """None if no staff are asked for."""
        table = crews(settings, reading)
        if table is None:
            return None
        hours = reading.hours.rename(columns={"hours": "length"})
        # A weekday that has not traded lately, should it open, keeps the shift's usual hours.
        usual = hours.groupby("series")
        hours["start"] = hours["start"].fillna(usual["start"].transform("quantile", 0.5, "lower"))
        hours["end"] = hours["end"].fillna(usual["end"].transform("quantile", 0.5, "higher"))
        hours["length"] = (hours["end"] - hours["start"]) / 60
        stated = stated_hours(settings, reading).iloc[hours["series"]].to_numpy()
        given = ~np.isnan(stated[:, 2])
        hours.loc[given, ["start", "end", "length"]] = stated[given]
        for series in hours.loc[(hours["traded"] > 0) & hours["length"].isna(), "series"]:
            where = reading.label(series)
            raise UserError(
                f"The sales have no times of day, so the hours{where and f' of {where}'} are not "
                "known. Add them, as in --staff.hours 11:00-22:00."
            )
        _refuse_shares(table, hours, reading)
        return cls(table, hours, settings.service_level)

    def plan(self, rows: pd.DataFrame) -> pd.DataFrame:
        """`series, date, role, start, end, staff, hours, capped` for rows of forecasts."""
        cells = self._by_role(rows)
        wanted = self._planned(cells)
        staff = np.minimum(wanted, cells["maximum"]).astype(int)
        return cells[["series", "date", "role"]].assign(
            start=cells["start"].where(staff > 0),
            end=cells["end"].where(staff > 0),
            staff=staff,
            hours=(staff * cells["length"]).fillna(0),
            capped=wanted > staff,
        )

    def misses(self, rows: pd.DataFrame) -> dict[str, float]:
        """Hours planned above and below those that the real sales called for, by the same rules.

        A day that the backtest `rows` forecast several times counts once, by the mean of them.
        """
        cells = self._by_role(rows)
        planned = np.minimum(self._planned(cells), cells["maximum"])
        needed = np.minimum(_people(cells, cells["actual"], cells["actual"] > 0), cells["maximum"])
        excess = (planned - needed) * cells["length"]
        hours = {"hours_over": excess.clip(lower=0), "hours_under": (-excess).clip(lower=0)}
        days = pd.DataFrame(hours).groupby([cells[name] for name in ("series", "date", "role")])
        return days.mean().sum().to_dict()

    def _by_role(self, rows: pd.DataFrame) -> pd.DataFrame:
        cells = rows.assign(weekday=rows["date"].dt.weekday)
        return cells.merge(self.hours, "left", ["series", "weekday"]).merge(self.crews, on="series")

    def _planned(self, cells: pd.DataFrame) -> pd.Series:
        """A shift that hardly ever trades on a weekday is staffed only if sales are expected."""
        sales = cells[level_column(self.level)]
        usual = (cells["traded"] >= 0.5) & (cells["mean"] > 0)
        expected = (cells["forecast"] > 0) | ((sales > 0) & (cells["traded"] > 0))
        return _people(cells, sales, usual | expected)


def _refuse_shares(crews: pd.DataFrame, hours: pd.DataFrame, reading: Reading) -> None:
    """A target below 1 that calls for a crowd is labour's share of sales, given by mistake."""
    usual = pd.DataFrame(reading.panel.sales[:, -RECENT:]).mean(axis=1)
    hourly = usual / hours.groupby("series")["length"].mean()
    people = crews["series"].map(hourly) / crews["target"]
    for target in crews.loc[(crews["target"] < 1) & (people > LARGE_CREW), "target"]:
        raise UserError(
            f"A target of {target:g} calls for {people.max():,.0f} people on a usual shift. "
            "--staff.target is sales per labour hour, such as 120. For a labour cost of 30% at a "
            "wage of 15, it is 15 ÷ 0.3 = 50."
        )


def _people(cells: pd.DataFrame, sales: pd.Series, staffed: pd.Series) -> pd.Series:
    people = np.ceil(sales / (cells["target"] * cells["length"]) - ROUNDING)
    return np.maximum(people, cells["minimum"]).where(staffed & (cells["length"] > 0), 0)
