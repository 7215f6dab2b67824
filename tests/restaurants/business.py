"""What a restaurant or small chain sells, when it trades, and what its till records."""

import datetime as dt
from dataclasses import dataclass, field

from restaurants import names

GRAINS = {
    "lines": 30, "orders": 22, "payments": 7, "platform": 6, "hourly": 5, "daily": 18, "wide": 8,
    "days as columns": 4,
}  # fmt: skip
TRANSACTIONS = ("lines", "orders", "payments", "platform")

# Legal rates for food and for drinks.
ADDED_RATES = [
    (0.06, 0.06), (0.0725, 0.0725), (0.08875, 0.08875), (0.0825, 0.0825), (0.05, 0.05),
    (0.13, 0.13), (0.07, 0.10), (0.05, 0.18),
]  # fmt: skip
INCLUDED_RATES = [
    (0.20, 0.20), (0.10, 0.10), (0.15, 0.15), (0.081, 0.081), (0.10, 0.20), (0.07, 0.19),
    (0.10, 0.21), (0.10, 0.22), (0.14, 0.255),
]  # fmt: skip

LATE_START = 0.85  # of the history, which is past row 5,000 of a long file
LONG_FILE_ROWS = 7000
LINES_PER_ORDER = 2.1


@dataclass
class Business:
    grain: str
    stores: list
    days: list
    menu: list
    hours: range  # 24 and 25 are the hours after midnight
    tax: str | None = None
    rates: dict = field(default_factory=dict)
    tax_per_order: bool = False
    discounts: str | None = None
    charges: list = field(default_factory=list)  # what customers pay besides food, drink and tax
    voids: str | None = None
    refunds: str | None = None
    orders_a_day: float = 12
    starts: dict = field(default_factory=dict)  # the first day of a store or habit that comes late

    def has_started(self, what, day):
        return day >= self.starts.get(what, day)


def draw_business(dice, language):
    grain = dice.pick("grain", GRAINS)
    business = Business(grain, _stores(dice, grain), _days(dice), _menu(dice), _hours(dice))
    if grain != "wide":
        _add_tax(dice, business, language)
        _add_charges(dice, business)
    _add_corrections(dice, business)
    if grain in TRANSACTIONS:
        _set_size(dice, business)
    if len(business.stores) > 1 and dice.has("a store opens late", 0.1):
        business.starts[business.stores[-1]] = business.days[len(business.days) // 2]
    return business


def _stores(dice, grain):
    if not dice.has("chain", 0.65 if grain in ("wide", "days as columns") else 0.35):
        return [dice.choice(names.STORES)]
    count = dice.choice([2, 2, 3, 3, 4, 5])
    style = dice.pick("store names", {None: 55, "odd": 33, "codes": 6, "numbers": 6})
    if style == "codes":
        return [f"S{number:02}" for number in range(1, count + 1)]
    if style == "numbers":
        return [str(number) for number in dice.sample(range(101, 140), count)]
    odd = dice.randint(1, 2) if style == "odd" else 0
    stores = dice.sample(names.STORES, count - odd) + dice.sample(names.ODD_STORES, odd)
    return dice.sample(stores, count)


def _days(dice):
    first = dt.date(2023, 1, 1) + dt.timedelta(dice.randrange(900))
    days = [first + dt.timedelta(offset) for offset in range(dice.randint(14, 70))]
    closed = dice.choice([0, 6]) if dice.has("closed one day a week", 0.3) else None
    return [day for day in days if day.weekday() != closed]


def _menu(dice):
    dishes = dice.sample(names.DISHES, 12)
    if dice.has("odd dishes", 0.35):
        dishes += dice.sample(names.ODD_DISHES, 3)
    level, step = dice.uniform(0.7, 1.5), dice.choice([5, 10, 25, 50, 100])
    return [(name, kind, round(price * level / step) * step) for name, kind, price in dishes]


def _hours(dice):
    if dice.has("trades after midnight", 0.12):
        return range(dice.choice([11, 12, 17]), 26)
    return dice.choice([range(7, 18), range(8, 22), range(11, 23), range(11, 24), range(12, 22)])


def _add_tax(dice, business, language):
    """Draw the tax. A file that shows no tax is drawn as a business that charges none."""
    added = 40 if language in ("English", "abbreviations") else 5
    unseen = 30 if business.grain in TRANSACTIONS else 60
    business.tax = dice.pick("tax", {None: unseen, "added": added, "included": 65 - added})
    if business.tax:
        food, drinks = dice.choice(ADDED_RATES if business.tax == "added" else INCLUDED_RATES)
        business.rates = {"food": food, "drinks": drinks}
        business.tax_per_order = dice.chance(0.5)
        if food != drinks:
            dice.traits.append("two tax rates")


def _add_charges(dice, business):
    shares = {
        "lines": {"tip": 0.15, "service": 0.04, "fee": 0.04, "gift": 0.1},
        "orders": {"tip": 0.5, "service": 0.12, "fee": 0.1, "gift": 0.08},
        "payments": {"tip": 0.75},
        "platform": {"tip": 0.3, "fee": 0.3},
    }.get(business.grain, {"tip": 0.2, "service": 0.05, "gift": 0.06})
    business.charges = [charge for charge, share in shares.items() if dice.has(charge, share)]


def _add_corrections(dice, business):
    business.discounts = dice.weighted({None: 30, "percent": 45, "money": 25})
    if business.grain not in TRANSACTIONS:
        business.refunds = dice.weighted({None: 60, "negative rows": 40})
    elif business.grain in ("payments", "platform"):
        business.voids = dice.pick("voids", {None: 50, "status": 50})
        business.refunds = dice.pick("refunds", {None: 50, "negative rows": 40, "positive rows": 7})
    else:
        business.voids = dice.pick("voids", {None: 60, "flag": 16, "status": 17, "reversed": 7})
        business.refunds = dice.pick(
            "refunds", {None: 58, "negative rows": 28, "positive rows": 6, "column": 8}
        )


def _set_size(dice, business):
    rows = dice.randint(300, 1500)
    if dice.has("long", 0.04):
        rows = LONG_FILE_ROWS
        habits = [name for name in ("discounts", "voids", "refunds") if getattr(business, name)]
        late = dice.pick("starts late", dict.fromkeys(habits + business.charges or [None], 1))
        business.starts[late] = business.days[int(LATE_START * len(business.days))]
    orders = rows / LINES_PER_ORDER if business.grain == "lines" else rows
    business.orders_a_day = max(4, orders / len(business.days) / len(business.stores))
