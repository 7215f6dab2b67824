"""Sales as arrays [offer, week], and the weeks in which each offer is live."""

import numpy as np
import pandas as pd

from deepshift.errors import UserError
from deepshift.features.history import first_of, last
from deepshift.market.records import having, user_name
from deepshift.market.sales import WEEK, Sales
from deepshift.settings import as_list
from deepshift.tables.cells import natural

MOST_CELLS = 30_000_000


def before(values: np.ndarray) -> np.ndarray:
    """For each week, the latest observation from an earlier week."""
    return last(values)[:, :-1]


class Market:
    """Offers by week, up to and including the week to predict.

    Order lines show a price only in weeks with a sale, so any fact taken from a week's own lines
    would give that week's sale away. For them, `live` and `known` come from earlier weeks alone.
    """

    def __init__(self, sales: Sales) -> None:
        self.sales, self.settings = sales, sales.settings
        self.listed = self.settings.kind == "totals"
        self.records = pd.concat([sales.weekly, sales.plan], ignore_index=True)
        keys = having(self.records, "offer")
        self.offers = _in_order(self.records[keys].drop_duplicates())
        self.weeks = pd.date_range(self.records["date"].min(), sales.next_week, freq=WEEK, unit="s")
        self.shape = len(self.offers), len(self.weeks)
        if self.shape[0] * self.shape[1] > MOST_CELLS:
            raise UserError(
                f"{self.shape[0]:,} offers over {self.shape[1]:,} weeks from {self.weeks[0]:%F} is "
                f"more than {MOST_CELLS:,} offer-weeks. Use a later --data.start, or fewer offers."
            )
        offer = self.records[keys].merge(self.offers.reset_index(), "left")["index"].to_numpy()
        self.cells = offer, self.weeks.get_indexer(self.records["date"])
        self.group = self.codes([f"offer:{name}" for name in as_list(self.settings.market) or []])
        self.recorded = np.zeros(self.shape, bool)
        self.recorded[self.cells] = True
        self.live = self._live()
        self.units = self._units()

    def keys(self, offer: np.ndarray) -> pd.DataFrame:
        """These offers' columns, under the user's names."""
        return self.offers.iloc[offer].rename(columns=user_name).reset_index(drop=True)

    def codes(self, keys: list[str]) -> np.ndarray:
        """A number [offer] that offers share if they agree in `keys`. Without keys, none do."""
        return self.offers.groupby(keys or list(self.offers)).ngroup().to_numpy()

    def spread(self, values: pd.Series | np.ndarray) -> np.ndarray:
        """A column of the records as [offer, week], NaN where there is no record."""
        dense = np.full(self.shape, np.nan)
        dense[self.cells] = values
        return dense

    def known(self, values: pd.Series | np.ndarray) -> np.ndarray:
        """A column of the records as it was known when each week began."""
        return self.current(values) if self.listed else before(self.spread(values))

    def current(self, values: pd.Series | np.ndarray) -> np.ndarray:
        """A column of the records, with the latest value in weeks that have none."""
        dense = self.spread(values)
        return first_of(dense, before(dense))

    def record_in_force(self, name: str, same_week: bool | np.ndarray) -> np.ndarray:
        """[offer, week]: the latest record that speaks for this column, or -1 if none does.

        A blank attribute says nothing, nor does a plan without the column. Any other blank stands.
        """
        speaks = np.ones(len(self.records), bool)
        if name.startswith("static:"):
            speaks = self.records[name].notna().to_numpy()
        elif self.sales.plan is not None and name not in self.sales.plan:
            speaks[len(self.sales.weekly) :] = False
        numbers = np.where(speaks, np.arange(len(speaks)), np.nan)
        latest = np.where(same_week, self.current(numbers), before(self.spread(numbers)))
        return np.nan_to_num(latest, nan=-1).astype(int)

    def weeks_since(self, happened: np.ndarray) -> np.ndarray:
        week = np.arange(self.shape[1], dtype=float)
        return week - before(np.where(happened, week, np.nan))

    def _live(self) -> np.ndarray:
        idle = self.weeks_since(self.recorded)
        past = self.weeks <= self.sales.last_week
        recent = idle <= (self.settings.live_weeks or 0)
        live = recent & past
        if self.listed:  # a week in which a whole market is absent is a gap, not a lack of demand
            reported = pd.DataFrame(self.recorded).groupby(self.group).transform("any").to_numpy()
            live = self.recorded | (live & reported)
        planned = self.recorded[:, -1] & (self.listed | ~np.isnan(idle[:, -1]))
        live[:, -1] = recent[:, past.sum()] | planned
        return live

    def _units(self) -> np.ndarray:
        """NaN before an offer's first row, in gaps, and after the last complete week."""
        on_offer = self.live if self.listed else np.logical_or.accumulate(self.recorded, axis=1)
        units = np.where(on_offer & ~self.recorded, 0.0, self.spread(self.records["units"]))
        units[:, self.weeks > self.sales.last_week] = np.nan
        return units


def _in_order(offers: pd.DataFrame) -> pd.DataFrame:
    def positions(names: pd.Series) -> pd.Series:
        return names.map({name: n for n, name in enumerate(sorted(names.unique(), key=natural))})

    return offers.sort_values(list(offers), key=positions, ignore_index=True)
