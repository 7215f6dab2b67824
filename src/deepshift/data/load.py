"""From settings to a Panel: tables, their lines, shifts and days."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from deepshift.data import sample
from deepshift.data.apply.account import counted_lines
from deepshift.data.apply.ledger import reconcile
from deepshift.data.apply.lines import Lines
from deepshift.data.apply.outliers import refuse_slips
from deepshift.data.apply.tradingday import check_zone
from deepshift.data.days.closures import check_country
from deepshift.data.days.grid import Grid, lay_out
from deepshift.data.days.hours import half_hours, hours_traded, sales_by_hour
from deepshift.data.days.items import from_launch
from deepshift.data.days.panel import Panel
from deepshift.data.days.shifts import day_start_of
from deepshift.data.days.status import Cut, gaps_in, sales_and_status, series_table
from deepshift.data.describe import facts_of, notes_on, unit_of
from deepshift.data.infer.question import Answers
from deepshift.data.infer.settle import settled, shared_settings
from deepshift.data.infer.weigh import weighed
from deepshift.data.reading import Reading
from deepshift.data.settings import DataSettings
from deepshift.data.sidefiles.events import Events, read_events
from deepshift.data.sidefiles.inputs import InputSources
from deepshift.data.sidefiles.matching import SideFile
from deepshift.data.sidefiles.stores import StoresFile
from deepshift.settings import paths_of, unknown
from deepshift.tables.cells import within
from deepshift.tables.names import free_name
from deepshift.tables.reader import open_files
from deepshift.tables.table import Table
from deepshift.tables.timestamps import clock_text

__all__ = ["Reading", "load"]

_SIDE_FILES = ("events", "covariates", "stores", "layout")
_CHOICES = {
    "decimal": (".", ","),
    "kind": ("lines", "totals", "daily"),
    "overlap": ("add", "latest"),
}


@dataclass(frozen=True)
class Built:
    """A Panel and what it was made from, before any of that is put into words."""

    panel: Panel
    settings: DataSettings
    lines: Lines
    grid: Grid
    cuts: list[Cut]
    stores: StoresFile | None
    notes: list[str]


def load(settings: DataSettings, frame: pd.DataFrame | None = None) -> Reading:
    """Read the files that `settings` names, `frame` in their place, or else the sample."""
    built = build(settings, frame)
    panel, lines, grid, first = built.panel, built.lines, built.grid, built.lines.exports[0]
    formats, marks = (
        {getattr(e, n) for e in lines.exports} - {None} for n in ("date_format", "decimal")
    )
    resolved = replace(
        built.settings,
        date_format=formats.pop() if len(formats) == 1 else None,
        decimal=built.settings.decimal or (marks.pop() if len(marks) == 1 else None),
    )
    sales = grid.sales(lines)
    steps = half_hours(sales[["day"]] if panel.items else sales, panel.days)  # no rota for items
    taken: Counter[str] = Counter()
    for export in lines.exports:
        taken.update(export.taken)
    reading = Reading(
        panel=panel,
        settings=resolved,
        notes=[],
        facts=facts_of(lines, panel, resolved),
        reconciliation=reconcile(lines.reason, lines.amount, taken),
        by_hour=sales_by_hour(sales, panel.keys),
        series=series_table(panel, grid),
        half_hours=steps,
        hours=hours_traded(steps, panel, grid.bounds, grid.store),
        gaps=gaps_in(panel, grid),
        cut_short=pd.DataFrame(built.cuts, columns=Cut._fields),
        unit=unit_of(lines),
        currency=first.currency,
        stores=built.stores.table(panel.keys, resolved.decimal) if built.stores else None,
    )
    notes = [*notes_on(reading, lines, settings), *built.notes]
    return replace(reading, notes=list(dict.fromkeys(notes)))


def build(settings: DataSettings, frame: pd.DataFrame | None = None) -> Built:
    """The panel of the only reading that is plausible; or else a question."""
    simulated = frame is None and not settings.path
    if simulated:
        frame = sample.daily_table() if settings.shifts in (None, "none") else sample.sales_lines()
        settings = replace(settings, country=settings.country or sample.COUNTRY)
    settings = _checked(settings if frame is None else replace(settings, path=None))
    beside = [path for name in _SIDE_FILES for path in paths_of(getattr(settings, name))]
    files = open_files(settings, frame, beside)
    files = [[replace(files[0][0], name="the simulated restaurant")]] if simulated else files
    stores = StoresFile.open(settings.stores) if settings.stores else None
    dated = SideFile.open(settings.covariates) if settings.covariates else None

    def attempt(answers: Answers) -> tuple[Lines, Built]:
        built = _built(files, replace(settings, **answers), stores, dated)
        return built.lines, replace(built, panel=replace(built.panel, simulated=simulated))

    return weighed(attempt)


def _built(
    files: list[list[Table]],
    settings: DataSettings,
    stores: StoresFile | None,
    dated: SideFile | None,
) -> Built:
    with within(files[0][0].name):
        inputs = InputSources.of(
            settings, [n for own in files[0] for n in own.names], dated, stores
        )
    tables = settled(files, settings, inputs.in_sales())
    day_start = day_start_of(next(iter(tables.values())).day_start, settings.shifts)
    lines, kind = counted_lines(tables, inputs.in_sales(), day_start, stores)
    settings = shared_settings(settings, list(tables.values()))
    own_shifts = stores.setting("shifts", lines.stores, "") if stores else [""] * len(lines.stores)
    grid = lay_out(lines, kind, settings, own_shifts, day_start)
    shifts = grid.shifts.setting if grid.shifts else "none"
    settings = replace(
        settings, shifts=shifts, kind=settings.kind or kind, day_start=clock_text(day_start)
    )
    panel, cuts, notes = _panel(
        lines, grid, inputs, replace(settings, kind=kind, date_format=lines.exports[0].date_format)
    )
    _refuse_slips(panel)
    settings = replace(settings, **inputs.roles)  # type: ignore[arg-type]
    return Built(panel, settings, lines, grid, cuts, stores, notes)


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
    for name in ("path", *_SIDE_FILES[: -1 if settings.layout == "none" else None]):
        found = [str(path) for path in paths_of(getattr(settings, name) or None)]
        paths[name] = found[0] if len(found) == 1 else found or None
    country = "NO" if settings.country is False else settings.country  # YAML 1.1 reads NO as false
    return replace(settings, country=check_country(str(country)) if country else None, **paths)


def _panel(
    lines: Lines, grid: Grid, inputs: InputSources, settings: DataSettings
) -> tuple[Panel, list[Cut], list[str]]:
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
        ends_mid_day=any(cut.edge == "last" for cut in cuts),
    )
    return from_launch(panel), cuts, notes + events.notes + inputs.notes
