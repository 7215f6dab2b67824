"""The people in a plan: a crew for each shift, the rota, and what the rota costs."""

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
        store, unit = first_of_store(reading.series), reading.unit
        staff, crews = staffing.plan(spells), staffing.crews
        rota = make_rota(need) if need else staff.head(0).assign(cost=0.0).drop(columns="staff")
        costs = labour_costs(rota, totals, crews["budget"].groupby(store[crews["series"]]).first())
        notes = list(rota_notes(need, rota)) if need else []
        if (largest := staff["staff"].max()) > LARGE_CREW:
            notes.append(
                f"A shift calls for {largest:,} people in one role. Check that --staff.target is "
                "sales per labour hour."
            )
        over = costs[(costs["period"] == "day") & (costs["over_hours"] > 0)]
        if len(over := over[over["scope"] == costs["scope"].max()]):
            hours = over.groupby("date")["over_hours"].sum()
            days = (f"{d:%a} {d.day} {d:%b} by {by:,.1f} hours" for d, by in hours.items())
            stores = over.loc[over["series"] >= 0, "series"].unique()
            where = some(reading.label(series, shift=False) for series in stores)
            notes.append(f"Labour{where and f' at {where}'} is over budget on {some(days, 7)}.")
        paid = bool(crews["wage"].notna().any())
        unknown = ["cost", "percent"] if not paid else ["percent"] if unit != "sales" else []
        return cls(staff, rota, costs.assign(**dict.fromkeys(unknown, np.nan)), paid, notes)


def labour_costs(rota: pd.DataFrame, totals: pd.DataFrame, budget: pd.Series) -> pd.DataFrame:
    """For each of the `totals`: `forecast, hours, cost, percent, budget, over_hours`.

    budget: for each store's first series, as a percentage. `over_hours` would have to go, at the
    mean wage of those days, for the cost to meet it.
    """
    stores = totals[(totals["period"] == "day") & (totals["scope"] == totals["scope"].max())]
    days = stores[["date", "forecast"]].assign(series=stores["series"].clip(lower=0))
    days["allowed"] = days["forecast"] * days["series"].map(budget)
    worked = rota.groupby(["series", "date"])[["hours", "cost"]].sum()
    days = days.join(worked, ["series", "date"]).fillna({"hours": 0, "cost": 0})
    days = pd.concat([days, days.assign(series=-1)]).groupby(["series", "date"]).sum(min_count=1)
    running = days.groupby("series").cumsum()
    first, last = (pd.MultiIndex.from_frame(totals[["series", edge]]) for edge in ("date", "end"))
    sums = running.reindex(last).to_numpy() - (running - days).reindex(first).to_numpy()
    sums = pd.DataFrame(sums, totals.index, days.columns).round(6)
    sales = totals["forecast"].where(totals["forecast"] > 0)
    table = totals[["series", "scope", "period", "date", "end", "forecast"]].assign(
        hours=sums["hours"],
        cost=sums["cost"],
        percent=100 * sums["cost"] / sales,
        budget=(sums["allowed"] / sums["forecast"]).round(4),
    )
    over = (1 - table["budget"] / table["percent"]).clip(lower=0)
    return table.assign(over_hours=over * table["hours"])
