"""Order lines or weekly rows, read into sales by offer and week."""

from dataclasses import dataclass, field, replace

import pandas as pd

from deepshift.data.apply.outliers import refuse_slips
from deepshift.data.apply.tradingday import day_number
from deepshift.data.days.closures import check_country
from deepshift.errors import UserError
from deepshift.market.columns import ROWS, settle_columns, used_columns
from deepshift.market.promotions import find_promotions
from deepshift.market.records import (
    WEEKDAYS,
    by_week,
    having,
    spare_records,
    user_name,
    week_of,
)
from deepshift.market.settings import MarketSettings
from deepshift.market.till import Counted, counted_rows
from deepshift.settings import as_list, require_positive
from deepshift.tables.cells import refuse_cells, within
from deepshift.tables.table import Table
from deepshift.tables.timestamps import has_times

WEEK = pd.Timedelta(days=7)
LIVE_WEEKS = {"lines": 13, "totals": 4}
CUT_SHORT = 0.1  # the last week is incomplete if its missing days usually hold this share of rows
BEYOND_CHANCE = 5  # and at least this many rows


@dataclass(frozen=True)
class Sales:
    settings: MarketSettings  # with every guess filled in
    weekly: pd.DataFrame  # records, one for each offer and week that has any
    last_week: pd.Timestamp  # the last complete one
    plan: pd.DataFrame | None = None  # records of one later week, without units
    views: pd.DataFrame | None = None  # some of the offer's columns, date and views
    notes: list[str] = field(default_factory=list)
    numbered: list[bool] = field(default_factory=list)  # whether each series column was integers

    @property
    def next_week(self) -> pd.Timestamp:
        return self.last_week + WEEK if self.plan is None else self.plan["date"].iloc[0]


def read_sales(tables: list[Table], settings: MarketSettings, first: bool = True) -> Sales:
    """The `first` sales settle the columns' parts. Those added to them later must fit."""
    with within(tables[0].name):
        settled = settle_columns(settings, tables[0].head) if first else settings
    counted = counted_rows(tables, settled)
    with within(", ".join(table.name for table in tables)):
        sales = _weekly(counted, bool(settings.value), first)
    return replace(sales, notes=counted.notes + sales.notes, numbered=counted.numbered)


def _weekly(counted: Counted, named: bool, search: bool) -> Sales:
    """`search` looks for promotions among the columns that the settings do not name."""
    records, settings, unused = counted.records, counted.settings, list(counted.spare)
    if not records["units"].gt(0).any():
        span = " between --data.start and --data.end" if settings.start or settings.end else ""
        raise UserError(f"no units were sold{span}.")
    if not named and settings.value == ROWS and _is_weekly(records["date"]):
        raise UserError(
            "name the units sold with --data.value, or say --data.value rows if each row is one "
            f"unit. The columns are: {', '.join(used_columns(settings) + unused)}."
        )
    settings = _settle_weeks(settings, records)
    sold = records["units"].notna()
    last_week, notes = _last_complete_week(records.loc[sold, "date"], settings)
    later = records["date"] >= last_week + WEEK
    if settings.kind == "totals":
        _refuse_repeats(records)
    elif (unsold := ~sold & ~later).any():
        cells = records["units"].rename(settings.value)
        refuse_cells(cells, unsold.to_numpy(), "is no quantity. Fill it in or delete the row.")
    if later.all():
        raise UserError("the sales do not cover one whole week. Export a longer span.")
    if records["price"].isna().all():
        raise UserError(f'column "{settings.price}" holds no price above 0.')
    _refuse_slips(records)
    spare = [name for name in unused if search and name not in as_list(settings.ignore)]
    with_spare = records.join(spare_records(counted.spare, spare, settings.decimal))
    for column, reason in find_promotions(with_spare[sold & ~later], settings).items():
        name = user_name(column)
        records[f"known:{name}"] = with_spare[column]
        settings = replace(settings, known=[*as_list(settings.known), name])
        unused.remove(name)
        notes.append(
            f'"{name}" {reason}, so it counts as known in advance. If it is not, add it to '
            "--data.past or --data.ignore."
        )
    if unused:
        notes.append(f"Not used: {', '.join(unused)}. See --data.known, .past and .static.")
    sales = Sales(settings, by_week(records[~later], settings), last_week, notes=notes)
    return with_plan(sales, records[later & ~sold]) if (later & ~sold).any() else sales


def _refuse_slips(records: pd.DataFrame) -> None:
    units, offers = records["units"].to_numpy(float), records[having(records, "offer")]
    refuse_slips(
        units,
        lambda row: units[(offers == offers.iloc[row]).all(axis="columns")],
        lambda row: f"the quantity in row {records.index[row]}",
    )


def with_plan(sales: Sales, records: pd.DataFrame) -> Sales:
    """`sales` with the first week of these planned prices as the week to predict."""
    if "date" not in records:
        records = records.assign(date=sales.last_week + WEEK)
    _refuse_repeats(records, "Give each offer one planned price.")
    plan = by_week(records.assign(units=float("nan")), replace(sales.settings, kind="totals"))
    week = plan["date"].min()
    if week <= sales.last_week:
        raise UserError(
            f"the plan starts in the week of {week:%F}, which has sales already. "
            f"The next week starts on {sales.last_week + WEEK:%F}."
        )
    notes = list(sales.notes)
    if (plan["date"] > week).any():
        notes.append(f"The plan covers several weeks. Only the first, {week:%F}, is scored.")
    if week > sales.last_week + WEEK:
        notes.append(
            f"The plan is for {week:%F}, but sales end in the week of {sales.last_week:%F}."
        )
    return replace(sales, plan=plan[plan["date"] == week], notes=notes)


def _settle_weeks(settings: MarketSettings, records: pd.DataFrame) -> MarketSettings:
    weekly = _is_weekly(records["date"])
    listed = weekly and settings.value != ROWS and not _omits_zeros(records)
    kind = settings.kind or ("totals" if listed else "lines")
    if kind == "totals" and settings.value == ROWS:
        raise UserError("totals need a column of units. Name it with --data.value.")
    live_weeks = LIVE_WEEKS[kind] if settings.live_weeks is None else settings.live_weeks
    first_day = records["date"].dt.weekday.mode()[0] if weekly else 0
    require_positive(live_weeks=live_weeks)
    return replace(
        settings,
        kind=kind,
        week_start=settings.week_start or WEEKDAYS[first_day],
        live_weeks=live_weeks,
        country=settings.country and check_country(settings.country),
    )


def _is_weekly(dates: pd.Series) -> bool:
    commonest = dates.dt.weekday.value_counts(normalize=True).iloc[0]
    return commonest > 0.9 and not has_times(dates.to_numpy("M8[m]"))


def _omits_zeros(records: pd.DataFrame) -> bool:
    """If many rows sell one unit and none sells nothing, only weeks with a sale are listed."""
    units = records["units"].dropna()
    return (units == 1).mean() > 0.05 and not (units == 0).any()


def _last_complete_week(
    dates: pd.Series, settings: MarketSettings
) -> tuple[pd.Timestamp, list[str]]:
    into_week = (dates - week_of(dates, settings.week_start)).dt.days
    last = pd.Series([dates.max()])
    week = week_of(last, settings.week_start).iloc[0]
    through = (
        pd.Timestamp(day_number("end", settings.end), unit="D") if settings.end else last.iloc[0]
    )
    share = (into_week > (through - week).days).mean()
    rows_a_week = (dates >= week - 8 * WEEK).sum() / 8
    if share <= CUT_SHORT or share * rows_a_week < BEYOND_CHANCE:
        return week, []
    note = f"Sales stop on {last.iloc[0]:%A %F}, so that week is left out as incomplete."
    return week - WEEK, [note + " If it is complete, give its last day as --data.end."]


def _refuse_repeats(records: pd.DataFrame, remedy: str | None = None) -> None:
    keys = having(records, "offer")
    repeated = records[records.duplicated([*keys, "date"])]
    if len(repeated):
        first = repeated.iloc[0]
        offer = ", ".join(f"{user_name(key)} {first[key]}" for key in keys)
        remedy = remedy or (
            "Add the column that tells them apart to --data.series, or say --data.kind lines if "
            "they add up."
        )
        raise UserError(f"row {first.name} repeats {offer} on {first['date']:%F}. {remedy}")
