"""What a manager holds a forecast against: last week, last year, and gaps in what is known."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from deepshift.data.days.panel import Panel
from deepshift.data.reading import Reading
from deepshift.features.calendar import regions
from deepshift.features.last_year import same_day_last_year, unseen_holidays
from deepshift.planning.forecast.occasions import new_events
from deepshift.planning.rows import StoreDays
from deepshift.settings import some

LONG_GAP = 14  # days without a sale
SINCE_GAP = 28  # days with sales after which a gap no longer matters


def context(panel: Panel, grid: StoreDays) -> pd.DataFrame:
    """`series, scope, date`, and what was sold on the latest same weekday and a year ago.

    Last year's day has the same weekday, or the same holiday. Sales are NaN if there were none.
    """
    days = grid.days(panel)
    countries, region = regions(panel.countries)
    years = [(same_day_last_year(grid.dates, c) - panel.start).days for c in countries]
    weeks = np.tile(panel.days - 7 + (days - panel.days) % 7, (panel.series, 1))
    table = grid.table.copy()
    for name, day in (("last_week", weeks), ("last_year", np.array(years)[region])):
        sales = np.take_along_axis(panel.sales, day.clip(0, panel.days - 1), axis=1)
        known = (day >= 0) & (day < panel.days) & ~np.isnan(sales)
        sums = np.where(grid.add(known) > 0, grid.add(np.where(known, sales, 0)), np.nan)
        table[name] = sums.ravel()
        table[f"{name}_date"] = panel.start + pd.to_timedelta(day[grid.owners.clip(0)].ravel(), "D")
    return table


def unknowns(reading: Reading, rows: pd.DataFrame, grid: StoreDays) -> Iterator[str]:
    """Notes on what the history cannot tell about the plan's days."""
    panel, days = reading.panel, grid.days(reading.panel)
    if new := new_events(panel, days):
        yield (
            f"The sales have no history of: {some(new)}. No effect can be learned for such an "
            "event, so give the one you expect with --adjustments."
        )
    unseen = unseen_holidays(panel, days)
    unseen[(rows["status"] != "open").to_numpy().reshape(unseen.shape)] = ""
    if holidays := [name for name in pd.unique(unseen.T.ravel()) if name]:
        whose = "These sales" if len(grid.owners) == 1 else "Some stores' sales"
        yield (
            f"{whose} have never seen: {some(holidays)}. The forecast for such a day is a guess. "
            "If you know better, use --adjustments, or close the day in the events file."
        )
    if gaps := [_gap(reading, *found) for found in _late_gaps(panel, grid, days[0])]:
        yield (
            f"The history ends in a long gap: {some(gaps)}. The forecast rests on few recent days, "
            "so take it as a rough guide."
        )


def _late_gaps(panel: Panel, grid: StoreDays, first: int) -> Iterator[tuple[int, int, int]]:
    """Each active store's last long gap, if few sales lie between it and the plan's `first` day."""
    sold = grid.add(panel.sales > 0) > 0
    for owner, days in list(zip(grid.owners, sold, strict=True))[len(sold) > 1 :]:
        days = np.append(np.flatnonzero(days)[-SINCE_GAP:], first)
        for at in np.flatnonzero(np.diff(days) > LONG_GAP)[-1:]:
            if grid.forecast[grid.owners == owner].any():
                yield max(owner, 0), days[at] + 1, days[at + 1] - 1


def _gap(reading: Reading, store: int, first: int, last: int) -> str:
    name = reading.label(store, shift=False) if reading.series["store"].any() else ""
    dates = " to ".join(f"{reading.panel.date(day):%F}" for day in (first, last))
    return f"{name} has no sales from {dates}" if name else f"no sales from {dates}"
