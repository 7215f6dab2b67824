"""Putting a reading into words: what was chosen, and what the user should know."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from deepshift.data.days.closures import INACTIVE_AFTER
from deepshift.data.days.items import traffic
from deepshift.data.days.panel import Panel, Status
from deepshift.data.reading import NOT_DAILY, Reading
from deepshift.data.settings import DataSettings
from deepshift.data.till.export import Export
from deepshift.data.till.ledger import Reason
from deepshift.data.till.lines import Lines
from deepshift.settings import some
from deepshift.tables.ids import UNNAMED
from deepshift.tables.timestamps import clock_text


def facts_of(lines: Lines, panel: Panel, settings: DataSettings) -> dict[str, str]:
    exports, shifts = lines.exports, settings.shifts
    if isinstance(shifts, dict):
        times = [name if name == time else f"{name} {time}" for name, time in shifts.items()]
        shifts = f"{some(times, 8)}; a day starts at {settings.day_start}"
    elif shifts == "none":
        shifts = "none: whole days"
    elif "shift" in panel.keys:
        shifts = f"{some(panel.keys['shift'], 8)}, from the column {shifts}"
    counts = np.bincount(traffic(panel).status.ravel(), minlength=len(Status))
    stores = panel.store_keys.drop_duplicates()
    last = panel.date(panel.days - 1)
    facts = {
        "Read": some(export.name for export in exports) + f" ({len(lines.amount):,} rows)",
        "Rows": "sales lines, added up" if settings.kind == "lines" else "totals, each given once",
        "Time": some(" + ".join(export.roles.time) for export in exports),
        "Date format": some(export.date_format for export in exports if export.date_format),
        "Time zone": settings.timezone,
        "Sales": some(str(export.roles.measure) for export in exports),
        "Series": f"{', '.join(stores)}: {some(map(' / '.join, stores.to_numpy()))}"
        if stores.shape[1]
        else "one",
        "Items": panel.items and f"{', '.join(panel.items)}: {some(panel.keys[panel.items[-1]])}",
        "Shifts": shifts,
        "Span": f"{panel.start:%Y-%m-%d} to {last:%Y-%m-%d} ({panel.days:,} days)",
        "Shift days" if "shift" in panel.keys else "Days": ", ".join(
            f"{counts[status]:,} {status.name.lower()}"
            for status in (Status.OPEN, Status.CLOSED, Status.MISSING)
        ),
        "Holidays": some(country for country in panel.countries if country),
        "Known ahead": some(panel.known, 8),
        "Known later": some(panel.past, 8),
        "Static": some(panel.static, 8),
        "Not used": "; ".join(filter(None, [_titles(exports), _columns(exports)])),
    }
    return {name: str(value) for name, value in facts.items() if value}


def notes_on(reading: Reading, lines: Lines) -> Iterator[str]:
    panel = reading.panel
    if panel.simulated:
        yield "These sales are simulated. Give a file to read your own."
    if not all(panel.countries):
        scope = " for some stores" if any(panel.countries) else ""
        yield (
            f"No country is given{scope}, so no public holidays are used. "
            "Add one, as in --data.country US."
        )
    for (date, edge, minute), cut in reading.cut_short.groupby(["date", "edge", "minute"]):
        shifts = (
            some(panel.keys["shift"].iloc[cut["series"]]) if "shift" in panel.keys else "that day"
        )
        yield (
            f"The export {'stops' if edge == 'last' else 'starts'} at {clock_text(minute)} on "
            f"{date:%Y-%m-%d}, part of the way through the day. Counted as missing: {shifts}."
        )
    stores = reading.series.drop_duplicates("store")
    for condition, words in (
        ("ends early", "Sales end before those of the other stores"),
        ("inactive", f"Inactive, with no sale in the last {INACTIVE_AFTER} days"),
    ):
        found = stores.loc[stores["condition"] == condition, "last_sale"]
        if len(found):
            yield f"{words}: {some(_since(reading, *store) for store in found.items())}."
    if (lines.reason == Reason.NO_DATE).any():
        first = int(np.argmax(lines.reason == Reason.NO_DATE))
        yield (
            "Some rows have an amount but no date or time, and are left out. "
            f"The first is {lines.place(first)}."
        )
    if (panel.keys == UNNAMED).any(axis=None):
        yield f'Some rows do not say which series they belong to. They are under "{UNNAMED}".'
    if negative := int((panel.sales < 0).sum()):
        yield f"Refunds exceed sales on {negative:,} of the days or shifts, which stay negative."
    if lines.minute is None and any(export.times.minute is not None for export in lines.exports):
        yield "Some files have no times of day, so all are read as daily totals."
    if reading.settings.kind == "totals" and lines.minute is None:
        spare = [
            name
            for roles in (export.roles for export in lines.exports)
            for name in roles.spare
            if name not in roles.exclude
        ]
        if spare:
            yield (
                f"Columns not used: {some(spare, 8)}. If one is known in advance, such as a "
                "promotion, name it with --data.known."
            )
    if panel.items and reading.unit == "sales":
        yield (
            "These are the items' sales in money. For a prep list, count units: name the quantity "
            "with --data.value, or give --data.value rows."
        )
    if not reading.daily:
        yield NOT_DAILY


def _titles(exports: list[Export]) -> str:
    count = sum(len(export.table.title) for export in exports)
    return f"{count:,} line{'s' * (count > 1)} above the header" if count else ""


def _columns(exports: list[Export]) -> str:
    unused = some((name for export in exports for name in export.unused), 100)
    return unused and f"the columns {unused}"


def _since(reading: Reading, series: int, last: pd.Timestamp) -> str:
    when = "no sale" if pd.isna(last) else f"last sale {last:%Y-%m-%d}"
    return f"{reading.label(series, shift=False)} ({when})"
