"""The Panel: every series on one daily grid."""

import datetime
import hashlib
from dataclasses import dataclass, field, replace
from enum import IntEnum
from typing import Self

import numpy as np
import pandas as pd

from deepshift.errors import UserError
from deepshift.tables.ids import with_integers


class Status(IntEnum):
    """What is known of one series on one day. A real zero is OPEN with sales of 0."""

    MISSING = 0
    OPEN = 1
    CLOSED = 2


@dataclass(frozen=True)
class Covariate:
    """Real numbers, or positions in `labels` if it is categorical; NaN where there is no value."""

    values: np.ndarray  # float32
    labels: tuple[str, ...] | None = None


@dataclass(frozen=True)
class Panel:
    """Sales and covariates by series and day. Day 0 is `start`; day `days` is the next origin."""

    keys: pd.DataFrame  # a row a series: store columns, item columns, `shift`; may have none
    start: pd.Timestamp
    sales: np.ndarray  # [series, day], float64; NaN unless the status is OPEN
    status: np.ndarray  # [series, day], int8
    countries: tuple[str | None, ...]  # each series' holiday calendar, such as "US-LA"
    known: dict[str, Covariate] = field(default_factory=dict)  # [series, day], may run past `days`
    past: dict[str, Covariate] = field(default_factory=dict)  # [series, day]
    static: dict[str, Covariate] = field(default_factory=dict)  # [series]
    # [series, day], may run past `days`: OPEN or CLOSED where the user said so, else MISSING
    declared: np.ndarray | None = None
    simulated: bool = False
    # Another model's forecasts [series, origin, lead], each made from days before its origin
    guides: dict[str, np.ndarray] = field(default_factory=dict)
    items: tuple[str, ...] = ()  # the keys that tell a store's menu items apart
    ends_mid_day: bool = False  # whether the export stops part of the way through its last day
    integer_keys: tuple[str, ...] = ()  # those that were given as integers; `keys` has them as text

    @property
    def store_keys(self) -> pd.DataFrame:
        """The keys that say whose sales a series is: all but its item and its shift."""
        return self.keys.drop(columns=[*self.items, "shift"], errors="ignore")

    @property
    def series(self) -> int:
        return self.sales.shape[0]

    @property
    def days(self) -> int:
        return self.sales.shape[1]

    def as_given(self, table: pd.DataFrame) -> pd.DataFrame:
        """A table to return to the user, with the keys that were given as integers as such."""
        return with_integers(table, self.integer_keys)

    def date(self, day: int) -> pd.Timestamp:
        return self.start + pd.Timedelta(days=int(day))

    def dates(self, ahead: int = 0) -> pd.DatetimeIndex:
        """The dates of the history, and of `ahead` days after it."""
        return pd.date_range(self.start, periods=self.days + ahead)

    def day(self, date: str | datetime.date) -> int:
        return (pd.Timestamp(date) - self.start).days

    def until(self, origin: int) -> Self:
        """What was known on the morning of day `origin`: earlier sales, and all that is planned."""
        past = {name: replace(c, values=c.values[:, :origin]) for name, c in self.past.items()}
        return replace(
            self,
            sales=self.sales[:, :origin],
            status=self.status[:, :origin],
            past=past,
            ends_mid_day=self.ends_mid_day and origin >= self.days,
        )

    def since(self, first: int) -> Self:
        """The panel from day `first`. If that is negative, nothing is known of the added days."""

        def moved(values: np.ndarray, fill: float = np.nan) -> np.ndarray:
            return take_days(values, np.arange(first, values.shape[1]), fill)

        def each(covariates: dict[str, Covariate]) -> dict[str, Covariate]:
            return {name: replace(c, values=moved(c.values)) for name, c in covariates.items()}

        return replace(
            self,
            start=self.date(first),
            sales=moved(self.sales),
            status=moved(self.status, Status.MISSING),
            known=each(self.known),
            past=each(self.past),
            declared=None if self.declared is None else moved(self.declared, Status.MISSING),
            guides={name: moved(values) for name, values in self.guides.items()},
        )

    def select(self, series: np.ndarray | slice) -> Self:
        """The panel of some of the series."""

        def rows(covariates: dict[str, Covariate]) -> dict[str, Covariate]:
            return {name: replace(c, values=c.values[series]) for name, c in covariates.items()}

        return replace(
            self,
            keys=self.keys.iloc[series].reset_index(drop=True),
            sales=self.sales[series],
            status=self.status[series],
            countries=tuple(np.array(self.countries, dtype=object)[series]),
            known=rows(self.known),
            past=rows(self.past),
            static=rows(self.static),
            declared=None if self.declared is None else self.declared[series],
        )

    def digest(self) -> str:
        """A hash of the contents, the same however the file was saved."""
        covariates = self.known | self.past | self.static
        labels = {name: c.labels for name, c in covariates.items()}
        keys = self.keys.astype(str).to_numpy().tolist()
        digest = hashlib.sha256(repr((keys, str(self.start), self.countries, labels)).encode())
        digest.update("".join(self.items).encode())
        arrays = [self.sales, self.status, self.declared, *(c.values for c in covariates.values())]
        for array in arrays:
            if array is not None:
                digest.update(np.nan_to_num(array, nan=-np.inf).tobytes())
        return digest.hexdigest()

    def require_plan(self, horizon: int) -> None:
        """Refuse to forecast days on which a known covariate has no value.

        A series needs no plan for a weekday on which it has not traded for four weeks.
        """
        ahead = self.days + np.arange(horizon)
        same_weekdays = self.days + np.arange(horizon) % 7 - 7 * np.arange(1, 5)[:, None]
        trades = ~np.isnan(take_days(self.sales, same_weekdays)).all(axis=1)  # [series, lead]
        for name, covariate in self.known.items():
            lacking = ahead[(np.isnan(take_days(covariate.values, ahead)) & trades).any(axis=0)]
            if lacking.size:
                dates = ", ".join(f"{self.date(day):%Y-%m-%d}" for day in lacking)
                raise UserError(
                    f'"{name}" is known in advance but has no value for {dates}. Add rows for '
                    "those dates with empty sales, or move the column to --data.past."
                )


def take_days(values: np.ndarray, days: np.ndarray, fill: float = np.nan) -> np.ndarray:
    """`values[:, days]`, with `fill` for days off either end. `days` may have any shape."""
    inside = (days >= 0) & (days < values.shape[1])
    if not inside.any():
        return np.full((len(values), *days.shape), fill, dtype=values.dtype)
    taken = np.take(values, days, axis=1, mode="clip")
    taken[:, ~inside] = fill
    return taken
