"""From settings to a Panel: tables, their lines, shifts and days."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import pandas as pd

from deepshift.data import sample
from deepshift.data.days.closures import check_country
from deepshift.data.days.grid import Grid, lay_out
from deepshift.data.days.hours import half_hours, hours_traded, sales_by_hour
from deepshift.data.days.items import from_launch
from deepshift.data.days.panel import Panel
from deepshift.data.days.shifts import day_start_of
from deepshift.data.days.status import gaps_in, sales_and_status, series_table
from deepshift.data.describe import facts_of, notes_on
from deepshift.data.reading import Reading
from deepshift.data.settings import DataSettings
from deepshift.data.sidefiles.events import Events, read_events
from deepshift.data.sidefiles.inputs import InputSources
from deepshift.data.sidefiles.matching import SideFile
from deepshift.data.sidefiles.stores import StoresFile
from deepshift.data.till.account import counted_lines
from deepshift.data.till.items import unit_of
from deepshift.data.till.ledger import reconcile
from deepshift.data.till.lines import Lines
from deepshift.data.till.outliers import refuse_slips
from deepshift.data.till.shape import sales_table
from deepshift.data.till.tradingday import check_zone
from deepshift.settings import paths_of, unknown
from deepshift.tables.cells import within
from deepshift.tables.names import free_name
from deepshift.tables.reader import open_tables
from deepshift.tables.table import Table
from deepshift.tables.timestamps import clock_text

__all__ = ["Reading", "load"]

_SIDE_FILES = ("events", "covariates", "stores")
_CHOICES = {
    "decimal": (".", ","),
    "kind": ("lines", "totals", "daily"),
    "overlap": ("add", "latest"),
}


def load(settings: DataSettings, frame: pd.DataFrame | None = None) -> Reading:
    """Read the files that `settings` names, `frame` in their place, or else the sample."""
    simulated = frame is None and not settings.path
    if simulated:
        daily = settings.shifts in (None, "none")
        frame = sample.daily_table() if daily else sample.sales_lines()
        settings = replace(settings, country=settings.country or sample.COUNTRY)
    settings = _checked(settings if frame is None else replace(settings, path=None))
    tables = _open(settings, frame, simulated)
    stores = StoresFile.open(settings.stores) if settings.stores else None
    with within(tables[0].name):
        inputs = InputSources.of(settings, tables[0].names, stores)
    day_start = day_start_of(settings.day_start, settings.shifts)

    lines, kind = counted_lines(tables, settings, inputs.in_sales(), day_start, stores, items=True)
    own_shifts = stores.setting("shifts", lines.stores, "") if stores else [""] * len(lines.stores)
    grid = lay_out(lines, kind, settings, own_shifts, day_start)
    stated_kind = settings.kind
    settings = replace(_resolved(settings, lines, grid), kind=kind, day_start=clock_text(day_start))

    panel, cuts, notes = _panel(lines, grid, inputs, settings)
    panel = replace(panel, simulated=simulated)
    _refuse_slips(panel)
    settings = replace(settings, kind=stated_kind or kind, **inputs.roles)  # type: ignore[arg-type]
    sales = grid.sales(lines)
    steps = half_hours(sales[["day"]] if panel.items else sales, panel.days)  # no rota for items
    taken: dict[str, float] = defaultdict(float)
    for export in lines.exports:
        for name, amount in export.taken.items():
            taken[name] += amount
    reading = Reading(
        panel=panel,
        settings=settings,
        notes=[],
        facts=facts_of(lines, panel, settings),
        reconciliation=reconcile(lines.reason, lines.amount, taken),
        by_hour=sales_by_hour(sales, panel.keys),
        series=series_table(panel, grid),
        half_hours=steps,
        hours=hours_traded(steps, panel, grid.bounds, grid.store),
        gaps=gaps_in(panel, grid),
        cut_short=cuts,
        unit=unit_of(lines),
        currency=lines.exports[0].currency,
        stores=stores.table(panel.keys, settings.decimal) if stores else None,
    )
    return replace(reading, notes=list(dict.fromkeys([*notes_on(reading, lines), *notes])))


def _refuse_slips(panel: Panel) -> None:
    def place(cell: int) -> str:
        series, day = divmod(cell, panel.days)
        keys = [str(key) for key in panel.keys.iloc[series]]
        return ", ".join([f"The total of {panel.date(day):%F}", *keys])

    refuse_slips(panel.sales.ravel(), lambda cell: panel.sales[cell // panel.days], place)


def _checked(settings: DataSettings) -> DataSettings:
    """The settings with absolute paths, after the checks that need no file."""
    for name, choices in _CHOICES.items():
        if (value := getattr(settings, name)) not in (None, *choices):
            raise unknown(f"--data.{name}", value, choices)
    if settings.timezone:
        check_zone(settings.timezone)
    paths: dict[str, Any] = {}
    for name in ("path", *_SIDE_FILES):
        found = [str(path) for path in paths_of(getattr(settings, name) or None)]
        paths[name] = found[0] if len(found) == 1 else found or None
    country = "NO" if settings.country is False else settings.country  # YAML 1.1 reads NO as false
    return replace(settings, country=check_country(str(country)) if country else None, **paths)


def _open(settings: DataSettings, frame: pd.DataFrame | None, simulated: bool) -> list[Table]:
    beside = [path for name in _SIDE_FILES for path in paths_of(getattr(settings, name))]
    tables = open_tables(settings, frame, sales_table(settings), beside)
    return [replace(tables[0], name="the simulated restaurant")] if simulated else tables


def _resolved(settings: DataSettings, lines: Lines, grid: Grid) -> DataSettings:
    """The settings with each guess filled in, except one on which the files differ."""

    def agreed(values: Iterable[Any]) -> Any:
        found = [value for value in values if value is not None]
        return found[0] if found and all(value == found[0] for value in found) else None

    exports = lines.exports
    measure = agreed(export.roles.measure for export in exports)
    if measure:
        settings = replace(
            settings, value=measure.setting, subtract=measure.subtract, once_per=measure.once_per
        )
    shifts = grid.shifts.setting if grid.shifts else "none"
    if grid.shifts and lines.service is not None:
        shifts = agreed(export.shift.name for export in exports if export.shift is not None)
    series = agreed([key for key in export.keys if key not in grid.items] for export in exports)
    return replace(
        settings,
        time=agreed(export.roles.time for export in exports) or settings.time,
        series=settings.series if series is None or settings.series == "none" else series,
        item=list(grid.items),
        shifts=shifts or settings.shifts,
        date_format=agreed(export.date_format for export in exports),
        decimal=agreed(export.decimal for export in exports),
    )


def _panel(
    lines: Lines, grid: Grid, inputs: InputSources, settings: DataSettings
) -> tuple[Panel, pd.DataFrame, list[str]]:
    """The panel, the shifts that are cut short, and notes on the files."""
    notes = list(lines.notes)
    countries = [settings.country] * len(grid.keys)
    if stores := inputs.stores:
        own = stores.setting("country", grid.keys, settings.country or "")
        with within(stores.name):
            countries = [check_country(country) if country else None for country in own]
            notes += stores.account(grid.keys, inputs.roles["static"], settings.static is not None)
    events = Events(None, {}, [])
    if settings.events:
        file = SideFile.open(settings.events)
        others = pd.concat(
            [lines.stores, lines.items, *([stores.keys(grid.keys)] if stores else [])]
        )
        events = read_events(file, grid, others, settings.date_format)
    sales, status, cuts = sales_and_status(
        lines, grid, str(settings.kind), countries, events.declared
    )
    covariates = inputs.gather(lines, grid, settings)
    taken = [name for role in covariates.values() for name in role]
    kinds = {free_name(taken, n) if n in taken else n: days for n, days in events.known.items()}
    panel = Panel(
        keys=grid.keys,
        start=grid.start,
        sales=sales,
        status=status,
        countries=tuple(countries),
        known=covariates["known"] | kinds,
        past=covariates["past"],
        static=covariates["static"],
        declared=events.declared,
        items=grid.items,
        integer_keys=lines.integer_keys(grid.keys),
        ends_mid_day=bool((cuts["edge"] == "last").any()),
    )
    return from_launch(panel), cuts, notes + events.notes + inputs.notes
