"""What was read and done, in words."""

import numpy as np

from deepshift.market.columns import ROLES
from deepshift.market.features import OfferWeeks
from deepshift.market.inputs import Preparation
from deepshift.market.records import user_name
from deepshift.settings import as_list


def facts(rows: OfferWeeks) -> dict[str, str]:
    market, settings = rows.market, rows.market.settings
    past = ~np.isnan(rows.units)
    added = past & ~rows.at(market.recorded)
    rivalry = " and ".join(as_list(settings.market))
    return {
        "Read as": (
            "totals: each week's price and known columns count as planned in advance"
            if market.listed
            else "order lines: prices, rivals and liveness come from earlier weeks"
        ),
        "Columns": f'time "{settings.time}", units "{settings.value}", price "{settings.price}"',
        "Offers": f"{market.shape[0]:,}, by {' and '.join(as_list(settings.series))}",
        "Rivals": f"offers of the same {rivalry}" if rivalry else "none; see --data.market",
        "Weeks": f"{market.weeks[0]:%A %F} to the week of {market.sales.last_week:%F}",
        "Rows": f"{past.sum():,}, of which {added.sum():,} are added weeks without a sale",
    }


def notes(rows: OfferWeeks) -> list[str]:
    return [*rows.market.sales.notes, *_coverage(rows)]


def preparation(rows: OfferWeeks, inputs: Preparation, below: float | None) -> list[str]:
    """What was cut, filled and dropped."""
    found = []
    if below is not None:
        cut = (rows.units >= below).sum()
        found.append(f"{cut:,} rows of {below:g} units or more are left out of training and test.")
    repairs = inputs.repairs()
    actions = {"filled": "Filled with the training median", "dropped": "Dropped as mostly empty"}
    for action, words in actions.items():
        features = list(repairs.loc[repairs["action"] == action, "feature"])
        names = [user_name(name) for name in features if name.partition(":")[0] in ROLES]
        if derived := len(features) - len(names):
            names.append(f"{derived} derived features")
        if names:
            found.append(f"{words}: {', '.join(names)}. See missing.csv.")
    return found


def _coverage(rows: OfferWeeks) -> list[str]:
    """What the rows leave out."""
    market, found = rows.market, []
    if unseen := np.nansum(market.units[~market.live]):
        found.append(
            f"{unseen / np.nansum(market.units):.0%} of units were an offer's first sales, or its "
            f"first after {market.settings.live_weeks} idle weeks. No earlier week shows that "
            "offer as live, so they are not predicted."
        )
    later = np.logical_or.accumulate(market.recorded[:, -2::-1], axis=1)[:, ::-1]
    earlier = np.logical_or.accumulate(market.recorded[:, :-1], axis=1)
    if gaps := (earlier & later & np.isnan(market.units[:, :-1])).sum():
        found.append(
            f"{gaps:,} offer-weeks are missing, and do not count as zero. If the file lists only "
            "weeks with a sale, say --data.kind lines."
        )
    if market.sales.plan is None:
        return [*found, "No plan was given, so each offer keeps its last price and promotions."]
    planned, live = market.recorded[:, -1], market.live[:, -1]
    if not market.listed and as_list(market.settings.known):
        found.append("With order lines, only a plan's prices count; its promotions do not.")
    if kept := (live & ~planned).sum():
        found.append(f"{kept:,} offers are not in the plan, and keep their last price.")
    if len(new := np.flatnonzero(planned & ~earlier[:, -1])):
        example = ", ".join(market.offers.iloc[new[0]])
        fate = "predicted from other offers" if market.listed else "left out"
        found.append(f"{len(new):,} planned offers, such as {example}, have no sales: {fate}.")
    return found
