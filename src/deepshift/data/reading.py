"""A Panel together with the account of how it was read."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from deepshift.data.apply.strays import WEEK
from deepshift.data.days.panel import Panel, Status
from deepshift.data.settings import DataSettings
from deepshift.tables.timestamps import clock_text

NOT_DAILY = (
    "The dates are a week or more apart, so these seem to be weekly or monthly totals. Forecasts "
    "are by the day, and need daily sales. If each row is one day's, add --data.kind daily."
)
WEEK_APART, MOSTLY = 5, 0.8  # days between weekly totals, whose weekday may slip; share of steps
_BAR = 30  # characters
_LISTED = 5  # gaps in the summary


def is_daily(panel: Panel) -> bool:
    steps = np.diff(np.flatnonzero((panel.sales > 0).any(axis=0)))
    return not (
        len(steps) > 1 and (steps >= WEEK_APART).mean() > MOSTLY and np.median(steps) >= WEEK
    )


@dataclass(frozen=True)
class Reading:
    """In the tables, `series` is a row of `panel.keys`, and times are minutes since the trading
    day's midnight, so that one in the morning is 1500."""

    panel: Panel
    settings: DataSettings  # with every guess filled in; loading them again gives the same panel
    notes: list[str]
    facts: dict[str, str]  # the files, columns, date format and span, in words
    reconciliation: pd.DataFrame  # what, rows, amount; the first line is the panel's sales
    by_hour: pd.DataFrame  # hour, shift, sales; empty without times of day
    # A row a series: store (a number that its shifts and items share), start, end (the shift's
    # bounds, NaN if no times define it), last_sale, and condition (active, ends early or inactive)
    series: pd.DataFrame
    half_hours: pd.DataFrame  # series, day, minute, amount, in the last eight weeks
    hours: pd.DataFrame  # series, weekday, since, traded, start, end, hours: see `hours_traded`
    gaps: pd.DataFrame  # series (its store's first), first, last, days: holes within a history
    cut_short: pd.DataFrame  # series, date, edge (first or last), minute
    stores: pd.DataFrame | None  # a row a series: the stores file's columns, NaN if not listed
    currency: str = ""  # the sign that the export's amounts had
    unit: str = "sales"  # the word for the value: sales if it is money, or covers, units and so on

    @property
    def daily(self) -> bool:
        """False if the rows are totals of weeks or months."""
        return is_daily(self.panel) or not self.half_hours.empty or self.settings.kind == "daily"

    def label(self, series: int, shift: bool = True) -> str:
        """A series' keys in words; without `shift`, its store's."""
        return " / ".join(self._names[shift][series])

    @cached_property
    def _names(self) -> tuple[np.ndarray, np.ndarray]:
        return self.panel.store_keys.to_numpy(), self.panel.keys.to_numpy()

    def table(self) -> pd.DataFrame:
        """`KEYS, date, sales, status`, with a row for each series and day."""
        panel = self.panel
        rows = pd.RangeIndex(panel.series).repeat(panel.days)
        table = panel.keys.astype("category").iloc[rows].reset_index(drop=True)
        statuses = [status.name.lower() for status in Status]
        return table.assign(
            date=panel.dates()[pd.RangeIndex(len(rows)) % panel.days],
            sales=panel.sales.ravel(),
            status=pd.Categorical.from_codes(panel.status.ravel(), statuses),
        )

    def summary(self) -> str:
        """How the files were read, for a terminal."""
        width = max(map(len, self.facts))
        facts = [f"{name:<{width}}  {value}" for name, value in self.facts.items()]
        notes = [f"note: {note}" for note in self.notes]
        parts = [facts, self._hours(), self._account(), self._gaps(), notes]
        text = "\n\n".join("\n".join(lines) for lines in parts if lines)
        return "".join(c if c.isprintable() or c == "\n" else " " for c in text)  # no escape codes

    def _hours(self) -> list[str]:
        if self.by_hour.empty:
            return []
        lines, previous = ["Sales by hour"], None
        top, width = self.by_hour["sales"].max(), self.by_hour["shift"].str.len().max()
        for hour, shift, sales in self.by_hour.itertuples(index=False):
            name, previous = shift if shift != previous else "", shift
            bar = "#" * round(_BAR * sales / top)
            lines.append(
                f"  {name:<{width}}  {clock_text(60 * hour)} {sales:>15,.2f}  {bar}".rstrip()
            )
        return lines

    def _account(self) -> list[str]:
        account = self.reconciliation
        rows = [
            *account.itertuples(index=False),
            ("all rows", account["rows"].sum(), account["amount"].sum()),
        ]
        width = max(len(what) for what, _, _ in rows)
        lines = [f"  {what:<{width}} {count:>11,} {amount:>17,.2f}" for what, count, amount in rows]
        return [f"{'Reconciliation':<{width + 2}} {'rows':>11} {'amount':>17}", *lines]

    def _gaps(self) -> list[str]:
        if self.gaps.empty:
            return []
        lines = ["Missing days, which are not counted as zero"]
        for series, first, last, days in self.gaps.nlargest(_LISTED, "days").itertuples(
            index=False
        ):
            span = f"{first:%Y-%m-%d}" + (f" to {last:%Y-%m-%d} ({days} days)" if days > 1 else "")
            lines.append(f"  {span}  {self.label(series, shift=False)}".rstrip())
        if len(self.gaps) > _LISTED:
            lines.append(f"  and {len(self.gaps) - _LISTED:,} gaps no longer than these")
        return lines
