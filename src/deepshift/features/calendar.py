"""Holidays, days that restaurants notice though nobody is off work, and seasons."""

import warnings
from collections.abc import Sequence
from datetime import date, timedelta
from functools import cache, lru_cache

import holidays
import numpy as np
import pandas as pd
from dateutil.easter import easter
from dateutil.relativedelta import MO, SU, relativedelta

from deepshift.data.days.countries import holidays_of

SEASONS = ("carnival", "lent", "ramadan", "christmas")


def calendar(dates: pd.DatetimeIndex, country: str | None) -> pd.DataFrame:
    """A row a date, with `holiday` (a name or "") and these flags.

    `public`: a day off. `bridge`: a lone working day between a day off and the weekend.
    `long weekend`: three or more days in a row that are one of those, or the weekend.
    `school`: a school holiday. And one for each season.
    """
    table = _whole_years(country, dates[0].year, dates[-1].year)
    rows = (dates.to_numpy("M8[D]") - np.datetime64(f"{dates[0].year}-01-01")).astype(int)
    return table.take(rows).set_axis(dates)


@lru_cache(256)
def _whole_years(country: str | None, first: int, last: int) -> pd.DataFrame:
    dates, years = pd.date_range(f"{first}-01-01", f"{last}-12-31"), range(first - 1, last + 2)
    public = {day: name for year in years for day, name in holidays_of(country, year).items()}
    noticed = {day: name for year in years for name, day in _noticed_days(country, year).items()}
    # Where both name a day, ours wins: Christmas Eve is itself, even as a stand-in for the 25th.
    names = public | noticed
    days = dates.date
    table = pd.DataFrame({"holiday": [names.get(day, "") for day in days]}, index=dates)
    table["public"] = [day in public for day in days]
    bridges, long_weekends = _breaks(set(public))
    school = {day for year in years for day in holidays_of(country, year, "school")}
    for flag, within in (("bridge", bridges), ("long weekend", long_weekends), ("school", school)):
        table[flag] = [day in within for day in days]
    for season in SEASONS:
        within = {day for year in years for day in _seasons(year)[season]}
        table[season] = [day in within for day in days]
    return table.copy()  # which joins the flags into one block, from which rows come faster


def regions(countries: Sequence[str | None]) -> tuple[list[str | None], np.ndarray]:
    """The distinct calendars, and each series' position among them."""
    distinct = list(dict.fromkeys(countries))
    position = {country: index for index, country in enumerate(distinct)}
    return distinct, np.array([position[country] for country in countries])


def _breaks(public: set[date]) -> tuple[set[date], set[date]]:
    """The bridge days, and the days of long weekends."""

    def off(day: date) -> bool:
        return day in public or day.weekday() >= 5

    one = timedelta(1)
    beside = {day + step for day in public for step in (-one, one)}
    bridges = {day for day in beside if not off(day) and off(day - one) and off(day + one)}
    long_weekends = set()
    for holiday in public:
        run = {holiday}
        for step in (-one, one):
            day = holiday
            while off(day := day + step) or day in bridges:
                run.add(day)
        long_weekends |= run if len(run) >= 3 else set()
    return bridges, long_weekends


@cache
def _noticed_days(country: str | None, year: int) -> dict[str, date]:
    """Days by name. If two fall together the later one here wins, so the weightiest come last."""
    code = (country or "").upper().partition("-")[0]
    sunday = easter(year)
    days = _american_days(year) if code == "US" else {}
    return days | _family_days(code, year) | {
        "Halloween": date(year, 10, 31),
        "Ash Wednesday": sunday - timedelta(46),
        "Valentine's Day": date(year, 2, 14),
        "Good Friday": sunday - timedelta(2),
        "Mardi Gras": sunday - timedelta(47),
        "Easter Sunday": sunday,
        "Christmas Eve": date(year, 12, 24),
        "Christmas Day": date(year, 12, 25),
        "New Year's Eve": date(year, 12, 31),
        "New Year's Day": date(year, 1, 1),
    }  # fmt: skip


def _american_days(year: int) -> dict[str, date]:
    feasts = {
        "Purim": _feast("IL", "Purim", year, "optional"),
        "Diwali": _feast("IN", "Diwali", year),
        "Eid al-Fitr": _eids(year),
    }
    return {name: days[0] for name, days in feasts.items() if days} | {
        "Columbus Day": date(year, 10, 1) + relativedelta(weekday=MO(2)),
        "Cinco de Mayo": date(year, 5, 5),
        "Saint Patrick's Day": date(year, 3, 17),
        "Super Bowl": date(year, 2, 1) + relativedelta(weekday=SU(1 if year < 2022 else 2)),
    }


def _family_days(code: str, year: int) -> dict[str, date]:
    """Mother's and Father's Day. Most countries keep the American dates."""
    may, june = (date(year, month, 1) + relativedelta(weekday=SU) for month in (5, 6))
    last_of_may = date(year, 5, 31) + relativedelta(weekday=SU(-1))
    pentecost = easter(year) + timedelta(49)
    mother = {
        ("GB", "UK", "IE"): easter(year) - timedelta(21),
        ("ES", "PT", "HU", "LT"): may,
        ("FR",): june if last_of_may == pentecost else last_of_may,
        ("SE",): last_of_may,
        ("MX",): date(year, 5, 10),
        ("PL",): date(year, 5, 26),
        ("NO",): date(year, 2, 1) + relativedelta(weekday=SU(2)),
        ("AR",): date(year, 10, 1) + relativedelta(weekday=SU(3)),
    }
    father = {
        ("ES", "PT", "IT"): date(year, 3, 19),
        ("DE",): pentecost - timedelta(10),
        ("AT", "BE"): june + timedelta(7),
        ("AU", "NZ"): date(year, 9, 1) + relativedelta(weekday=SU),
        ("BR",): date(year, 8, 1) + relativedelta(weekday=SU(2)),
        ("SE", "NO", "FI"): date(year, 11, 1) + relativedelta(weekday=SU(2)),
    }
    return {
        "Father's Day": next((d for c, d in father.items() if code in c), june + timedelta(14)),
        "Mother's Day": next((d for c, d in mother.items() if code in c), may + timedelta(7)),
    }


def _feast(country: str, name: str, year: int, category: str = "public") -> list[date]:
    """The days of a lunar feast, from the calendar of a country that keeps it."""
    with warnings.catch_warnings(action="ignore"):  # some are tabled for a few decades only
        days = holidays.country_holidays(country, years=year, language="en_US", categories=category)
    return sorted(days.get_named(name, lookup="startswith"))


@cache
def _eids(year: int) -> list[date]:
    """The first days after Ramadan: one, and in some years two."""
    days = _feast("TR", "Eid al-Fitr", year)
    return [day for day in days if day - timedelta(1) not in days]


@cache
def _seasons(year: int) -> dict[str, list[date]]:
    def span(first: date, last: date) -> list[date]:
        return [first + timedelta(day) for day in range((last - first).days + 1)]

    sunday = easter(year)
    lent = span(sunday - timedelta(46), sunday - timedelta(1))
    return {
        "carnival": span(date(year, 1, 6), sunday - timedelta(47)),
        "lent": [day for day in lent if day.weekday() != 6 and day != date(year, 3, 17)],
        "ramadan": [eid - timedelta(day) for eid in _eids(year) for day in range(1, 31)],
        "christmas": span(date(year, 12, 1), date(year, 12, 25)),
    }
