"""The people in a plan: a crew for each shift, the rota, and what the rota costs."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from deepshift.data.reading import Reading
from deepshift.planning.rota.need import Need
from deepshift.planning.rota.staff import LARGE_CREW, Staffing
from deepshift.planning.rota.turns import make_rota, rota_notes
from deepshift.planning.rows import first_of_store
from deepshift.settings import some


@dataclass(frozen=True)
class Labour:
    staff: pd.DataFrame  # see `Staffing.plan`
    rota: pd.DataFrame  # see `make_rota`
    costs: pd.DataFrame  # see `labour_costs`
    paid: bool  # whether wages are known
    notes: list[str]

    @classmethod
    def of(
        cls,
        staffing: Staffing,
        spells: pd.DataFrame,
        need: Need | None,
        totals: pd.DataFrame,
        reading: Reading,
    ) -> Self:
        """Plan the staff, the rota and its cost. Without a `need`, the rota has no rows."""
        staff, crews = staffing.plan(spells), staffing.crews
        rota = make_rota(need) if need else staff.head(0).assign(cost=0.0).drop(columns="staff")
        store = first_of_store(reading.series)[crews["series"]]
        costs = labour_costs(rota, totals, crews["budget"].groupby(store).first())
        notes = list(rota_notes(need, rota)) if need else []
        notes += [*_large_crew_note(staff), *_over_budget_note(costs, reading)]
        paid = bool(crews["wage"].notna().any())
        if not paid:
            costs = costs.assign(cost=np.nan, percent=np.nan)
        elif reading.unit != "sales":
            costs = costs.assign(percent=np.nan)
        return cls(staff, rota, costs, paid, notes)


def _large_crew_note(staff: pd.DataFrame) -> Iterator[str]:
    if (largest := staff["staff"].max()) > LARGE_CREW:
        yield (
            f"A shift calls for {largest:,} people in one role. Check that --staff.target is "
            "sales per labour hour."
        )


def _over_budget_note(costs: pd.DataFrame, reading: Reading) -> Iterator[str]:
    days = _store_days(costs)
    over = days[days["over_hours"] > 0]
    if len(over):
        hours = over.groupby("date")["over_hours"].sum()
        dates = (f"{d:%a} {d.day} {d:%b} by {by:,.1f} hours" for d, by in hours.items())
        stores = over.loc[over["series"] >= 0, "series"].unique()
        where = some(reading.label(series, shift=False) for series in stores)
        yield f"Labour{where and f' at {where}'} is over budget on {some(dates, 7)}."


def _store_days(totals: pd.DataFrame) -> pd.DataFrame:
    """Return the rows for one store and one day. A single store's have the scope "all"."""
    scope = "store" if (totals["scope"] == "store").any() else "all"
    return totals[(totals["period"] == "day") & (totals["scope"] == scope)]


def labour_costs(rota: pd.DataFrame, totals: pd.DataFrame, budget: pd.Series) -> pd.DataFrame:
    """Return for each of the `totals` its `forecast, hours, cost, percent, budget, over_hours`.

    budget: for each store's first series, as a percentage. `over_hours` would have to go, at the
    mean wage of those days, for the cost to meet it.
    """
    sums = _sum_over_periods(_daily_costs(rota, totals, budget), totals)
    sales = totals["forecast"].where(totals["forecast"] > 0)
    table = totals[["series", "scope", "period", "date", "end", "forecast"]].assign(
        hours=sums["hours"],
        cost=sums["cost"],
        percent=100 * sums["cost"] / sales,
        budget=(sums["allowed"] / sums["forecast"]).round(4),
    )
    over = (1 - table["budget"] / table["percent"]).clip(lower=0)
    return table.assign(over_hours=over * table["hours"])


def _daily_costs(rota: pd.DataFrame, totals: pd.DataFrame, budget: pd.Series) -> pd.DataFrame:
    """Return `forecast, allowed, hours, cost` by series and date; series -1 is all stores.

    `allowed` is the forecast times the budget's percentage, so that budgets can be added up.
    """
    stores = _store_days(totals)
    days = stores[["date", "forecast"]].assign(series=stores["series"].clip(lower=0))
    days["allowed"] = days["forecast"] * days["series"].map(budget)
    worked = rota.groupby(["series", "date"])[["hours", "cost"]].sum()
    days = days.join(worked, ["series", "date"]).fillna({"hours": 0, "cost": 0})
    return pd.concat([days, days.assign(series=-1)]).groupby(["series", "date"]).sum(min_count=1)


def _sum_over_periods(days: pd.DataFrame, totals: pd.DataFrame) -> pd.DataFrame:
    """Return for each of the `totals` the sums of its series' `days`, from `date` to `end`."""
    running = days.groupby("series").cumsum()
    first, last = (pd.MultiIndex.from_frame(totals[["series", edge]]) for edge in ("date", "end"))
    sums = running.reindex(last).to_numpy() - (running - days).reindex(first).to_numpy()
    return pd.DataFrame(sums, totals.index, days.columns).round(6)
