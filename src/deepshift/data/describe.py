"""Putting a reading into words: what was chosen, and what the user should know."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from deepshift.data import vocabulary
from deepshift.data.apply.export import Export
from deepshift.data.apply.ledger import Reason
from deepshift.data.apply.lines import Lines
from deepshift.data.apply.marks import rows_with
from deepshift.data.apply.roles import named_rows
from deepshift.data.days.closures import INACTIVE_AFTER
from deepshift.data.days.items import traffic
from deepshift.data.days.panel import Panel, Status
from deepshift.data.headers import is_price
from deepshift.data.infer.declared import find_layout
from deepshift.data.reading import NOT_DAILY, Reading
from deepshift.data.settings import DataSettings
from deepshift.settings import some
from deepshift.tables.ids import UNNAMED
from deepshift.tables.names import called, find_column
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
    last, layout = panel.date(panel.days - 1), find_layout(exports[0].table.names, settings.layout)
    facts = {
        "Read": some(export.name for export in exports) + f" ({len(lines.amount):,} rows)",
        "Layout": layout and layout.name,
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


def notes_on(reading: Reading, lines: Lines, given: DataSettings) -> Iterator[str]:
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
            f"{date + pd.Timedelta(minutes=minute):%F}, part of the way through the day. "
            f"Counted as missing: {shifts}."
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
            "Some rows have an amount but no date, and are left out. "
            f"The first is {lines.place(first)}."
        )
    yield from _notes_on_rows(lines, given)
    if (panel.keys == UNNAMED).any(axis=None):
        yield f'Some rows do not say which series they belong to. They are under "{UNNAMED}".'
    if negative := int((panel.sales < 0).sum()):
        yield f"Refunds exceed sales on {negative:,} of the days or shifts, which stay negative."
    if lines.minute is None and any(export.times.minute is not None for export in lines.exports):
        yield "Some files have no times of day, so all are read as daily totals."
    if reading.settings.kind == "totals" and lines.minute is None:
        spare = [n for e in lines.exports for n in e.unused if _may_be_input(e.table.head[n])]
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


def unit_of(lines: Lines) -> str:
    """What is added up, in a word. Items' whole numbers are units, unless they are named money."""
    export = lines.exports[0]
    measure = export.roles.measure
    if lines.item is None or len(measure.factors) > 1 or export.currency:
        return measure.unit
    if measure.unit != "sales":
        return "units"
    name, amounts = measure.factors[0], lines.amount[lines.used]
    money = is_price(name) or (
        called(name, *vocabulary.MONEY_RANKS) and not called(name, "sales|y")
    )
    rounded = not (amounts % 10).any()  # as in a currency without cents
    return "sales" if money or rounded or 2 * (amounts % 1 > 0).sum() > len(amounts) else "units"


def _notes_on_rows(lines: Lines, given: DataSettings) -> Iterator[str]:
    first = lines.exports[0]
    for name, values in named_rows(given, "exclude", first.table.names).items():
        for value in values if given.ignore is None else []:  # a run's own may well be absent
            if not any(
                rows_with(e.table, {find_column(name, e.table.names): [value]}).any()
                for e in lines.exports
            ):
                yield f'No row has "{value}" in "{name}", so none was excluded for it.'
    for values in first.roles.rows["sums"].values():
        yield from (f'"{value}" is the sum of others, so it is left out.' for value in values)
    if (
        first.roles.measure.once_per
        and np.isin(lines.reason, [Reason.TIP, Reason.FEE, Reason.GIFT_CARD]).any()
    ):
        yield "The amounts are orders' totals, so a gift card sold with food stays in them."
    if untimed := sum((e.times.untimed & (e.amount > 0)).sum() for e in lines.exports):
        yield f"{untimed:,} rows have a date but no time. They count in the middle of their day."


def _may_be_input(column: pd.Series) -> bool:
    """Whether it varies, and is no part of the date."""
    return (
        not called(str(column.name), vocabulary.ID, "day of week")
        and column.nunique(dropna=False) > 1
    )


def _titles(exports: list[Export]) -> str:
    count = sum(len(export.table.title) for export in exports)
    return f"{count:,} line{'s' * (count > 1)} above the header" if count else ""


def _columns(exports: list[Export]) -> str:
    unused = some((name for export in exports for name in export.unused), 100)
    return unused and f"the columns {unused}"


def _since(reading: Reading, series: int, last: pd.Timestamp) -> str:
    when = "no sale" if pd.isna(last) else f"last sale {last:%Y-%m-%d}"
    return f"{reading.label(series, shift=False)} ({when})"
