"""Which series columns hold menu items and not stores, and what counts an item's units."""

import numpy as np
import pandas as pd

from deepshift.data import headers, vocabulary
from deepshift.data.apply.measure import ROWS, Measure
from deepshift.data.infer.lines import order_column, possible_quantity, quantity_column
from deepshift.data.infer.profile import Profile
from deepshift.data.infer.sums import HOLDS
from deepshift.errors import Doubt
from deepshift.tables import names
from deepshift.tables.cells import combined

SHARED_TICKETS = 0.05  # the share of tickets with several values, if those are items
FEW_UNITS = 2  # on a day
FEWEST_ITEMS, SLOW_SHARE = 5, 0.2  # series, and the share of them that sell seldom


def find_units(profile: Profile, free: list[str], keys: list[str]) -> Measure | None:
    """A quantity, or else each line is one unit. None for a table of each item's daily totals."""
    if quantity := quantity_column(profile, free):
        return Measure([quantity])
    if profile.having(free, "price") and (quantity := possible_quantity(profile, free)):
        raise Doubt(
            f'"{quantity}" may or may not be the quantity.', {"value": quantity}, {"value": ROWS}
        )
    daily = combined(profile.day, *map(profile.codes, keys)).max() + 1 == len(profile.day)
    figures = profile.having(free, "figure", "part", "unknown", "count")
    return (
        None
        if daily and figures and not (order_column(profile, free) or profile.time[1:])
        else Measure([])
    )


def find_items(profile: Profile, series: list[str], measure: Measure) -> list[str]:
    """The series columns that are named as items, vary within a ticket, or sell like items."""
    header = profile.table.names
    columns = [
        n for n in series if n in header and not names.called(n, *vocabulary.STORE_RANKS[1:])
    ]
    codes = {name: profile.codes(name) for name in series if name in header}
    if not any(np.ptp(codes[name]) for name in columns):
        return []
    # Forecasters call any series an item_id, but give it no price or quantity.
    priced = any(map(headers.is_price, header)) or names.named(header, *vocabulary.QUANTITY_RANKS)
    found = [
        n for n in names.named(columns, vocabulary.ITEM) if priced or not names.called(n, "item id")
    ]
    unknown = (
        names.named(columns, vocabulary.CATEGORY)
        if names.named(header, vocabulary.ITEM)
        else columns
    )
    found += [n for n in unknown if n not in found and _within_tickets(profile, n, codes)]
    if not found and measure.factors and _sell_seldom(profile, combined(*codes.values()), measure):
        found = [max(columns, key=lambda name: profile.cells[name].nunique())]
    return sorted(found, key=lambda name: profile.cells[name].nunique())


def _within_tickets(profile: Profile, name: str, codes: dict[str, np.ndarray]) -> bool:
    """Whether one ticket often has several of the column's values.

    Stores may use the same numbers, so a number counts as a ticket only if all its lines, or all
    under one value of another column, have one time. Without times of day, that is one date.
    """
    if not (order := order_column(profile, profile.table.names)):
        return False
    ticket = [profile.codes(order)] + [profile.day] * profile.timed
    parts = pd.DataFrame({"moments": profile.moment, "values": codes[name]})
    for key in [[], *([own] for own in codes.values())]:
        counts = parts.groupby(ticket + key).nunique()
        mixed = counts[counts["values"] > 1]
        at_once = (mixed["moments"] == 1).sum()
        if at_once > max(SHARED_TICKETS * len(counts), HOLDS * len(mixed) * (not profile.timed)):
            return True
    return False


def _sell_seldom(profile: Profile, series: np.ndarray, measure: Measure) -> bool:
    """Whether many series sell one or two on some days and nothing on most, as no store does."""
    units = profile.numbers(measure.factors[-1])
    if series.max() + 1 < FEWEST_ITEMS or not (units == 1).any():
        return False
    sold = pd.DataFrame({"series": series, "day": combined(profile.day), "units": units})[units > 0]
    days = sold.groupby(["series", "day"], as_index=False).sum().groupby("series")
    seldom = 2 * days.size() < days["day"].max() - days["day"].min() + 1
    return bool(((days["units"].median() <= FEW_UNITS) & seldom).mean() > SLOW_SHARE)
