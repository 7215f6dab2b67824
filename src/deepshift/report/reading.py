"""The part of a report that shows how the files were read."""

import pandas as pd

from deepshift.data.reading import Reading
from deepshift.report.page import Page
from deepshift.tables.timestamps import clock_text

WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
LISTED = 30  # rows of any table that grows with the number of stores


def reading_page(reading: Reading) -> Page:
    page = Page("How your sales were read", reading.facts["Read"]).notes(reading.notes)
    add_reading(page, reading)
    add_gaps(page, reading)
    _add_hours(page, reading)
    _add_months(page, reading)
    return page


def add_reading(page: Page, reading: Reading) -> None:
    """The columns chosen, sales by hour against the shifts, and the reconciliation."""
    page.heading("What was found").facts(reading.facts)
    hours = reading.by_hour
    if len(hours):
        page.heading("Sales by hour").paragraph("A line marks where each shift begins.")
        page.bars(
            [clock_text(60 * hour) for hour in hours["hour"]],
            list(hours["sales"]),
            list(hours["shift"]),
        )
    account = reading.reconciliation
    whole = pd.DataFrame(
        [("all rows", account["rows"].sum(), account["amount"].sum())], columns=account.columns
    )
    page.heading("Every row accounted for")
    page.table(pd.concat([account, whole]), {"amount": ",.2f"})


def add_gaps(page: Page, reading: Reading) -> None:
    """Holes in the history, and stores whose sales have stopped."""
    if len(reading.gaps):
        page.heading("Missing days").paragraph(
            "The files have nothing for these days, and they are not regular closing days. "
            "They are not counted as zero. If a store was closed, say so in an events file."
        )
        gaps = reading.gaps.sort_values("days", ascending=False, kind="stable")
        page.table(_with_keys(reading, gaps.set_index("series"), shift=False), limit=LISTED)
    stores = reading.series.drop_duplicates("store").rename(columns={"last_sale": "last sale"})
    stopped = stores.loc[stores["condition"] != "active", ["last sale", "condition"]]
    if len(stopped):
        page.heading("Stores whose sales have stopped")
        page.table(_with_keys(reading, stopped, shift=False), limit=LISTED)


def _add_hours(page: Page, reading: Reading) -> None:
    hours = reading.hours
    if hours["start"].isna().all():
        return
    spans = [
        f"{clock_text(start)}–{clock_text(end)}" if traded >= 0.5 and start < end else "–"
        for traded, start, end in hours[["traded", "start", "end"]].itertuples(index=False)
    ]
    week = pd.DataFrame({day: spans[n::7] for n, day in enumerate(WEEKDAYS)})
    page.heading("Hours traded").paragraph("From the first and last sales in the last eight weeks.")
    page.table(_with_keys(reading, week), limit=LISTED)


def _add_months(page: Page, reading: Reading) -> None:
    panel = reading.panel
    daily = pd.DataFrame(panel.sales, copy=False).sum(min_count=1).set_axis(panel.dates())
    months = daily.resample("MS").mean().dropna().tail(36)
    page.heading("Sales on an average trading day")
    page.bars(list(months.index.strftime("%b")), list(months), list(months.index.strftime("%Y")))


def _with_keys(reading: Reading, table: pd.DataFrame, shift: bool = True) -> pd.DataFrame:
    """`table`, which is indexed by series, with their keys in front."""
    keys = reading.panel.keys if shift else reading.panel.store_keys
    parts = [keys.iloc[table.index], table]
    return pd.concat([part.reset_index(drop=True) for part in parts], axis="columns")
