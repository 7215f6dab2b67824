"""A country's or a region's public and school holidays, from the `holidays` package."""

import warnings
from collections import Counter
from datetime import date
from functools import cache

import holidays


def national_only(country: str | None) -> str | None:
    """The calendar without the days that most of a country's regions add. It ends in a dash."""
    return f"{country}-" if country and "-" not in country else country


@cache
def holidays_of(country: str | None, year: int, category: str = "public") -> dict[date, str]:
    """Names by date. A country without a region also has the days that most of its regions keep."""
    if country is None:
        return {}
    code, dash, region = country.partition("-")
    whole = holidays.country_holidays(code.upper())
    if category not in whole.supported_categories:
        return {}

    def named(region: str | None) -> dict[date, str]:
        with warnings.catch_warnings(action="ignore"):  # some are tabled for a few decades only
            days = holidays.country_holidays(
                code.upper(), region, year, language="en_US", categories=category
            )
        return {day: days.get_list(day)[0].removesuffix(" (estimated)") for day in days}

    regional: dict[date, list[str]] = {}
    for each in () if dash else whole.subdivisions:
        for day, name in named(each).items():
            regional.setdefault(day, []).append(name)
    most = {
        day: Counter(names).most_common(1)[0][0]
        for day, names in regional.items()
        if 2 * len(names) > len(whole.subdivisions)
    }
    return most | named(region or None)
