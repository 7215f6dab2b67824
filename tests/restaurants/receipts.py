"""The columns that say which order a row belongs to: when, where, its number and its status."""

import datetime as dt
from collections import Counter

from restaurants import extras

CLOCKS = {
    "timestamp": 45, "calendar_date, time": 35, "date": 10, "timestamp, closed_at": 6,
    "business_date, timestamp": 4,
}  # fmt: skip


def draw_fields(dice, business, needs_number):
    """Return the fields that come before the money, and those that come after it."""
    before = dice.pick("clock", CLOCKS).split(", ")
    if len(business.stores) > 1 or dice.chance(0.2):
        before.insert(dice.choice([0, len(before)]), "store")
    if needs_number or dice.chance(0.85):
        before.insert(dice.choice([0, len(before)]), "number")
    after = []
    corrected = business.refunds == "negative rows" or business.voids == "reversed"
    if business.refunds == "positive rows" or dice.chance(0.65 if corrected else 0.08):
        after.append("type")
    if business.voids == "flag":
        after.append("void")
    if business.voids == "status" or dice.chance(0.08):
        after.append("status")
    return before, after


def number_orders(dice, orders, always_new):
    """Number the orders. A refund or reversal may keep its sale's number, unless `always_new`."""
    restart = dice.pick("numbers restart", {None: 65, "by store": 15, "daily": 20})
    prefix = dice.choice(["", "", "", "#", "R-"])
    keeps_number = not always_new and dice.chance(0.4)
    counts = Counter()
    for order in orders:
        run = (order.store if restart else None, order.day if restart == "daily" else None)
        counts[run] += 1
        number = counts[run] + (0 if restart == "daily" else 10_000)
        order.number = f"{prefix}{number}" if prefix else number
        if order.original and keeps_number:
            order.number = order.original.number


def sign(business, order):
    """Return -1 if the till writes this order's amounts as negative, and otherwise 1."""
    negative_refund = order.kind == "refund" and business.refunds == "negative rows"
    return -1 if negative_refund or order.kind == "reversal" else 1


def cells(dice, words, business, order):
    cancelled = order.voided and business.voids != "reversed"
    good = "delivered" if business.grain == "platform" else "paid"
    bad = "declined" if business.grain == "payments" else "voided"
    return {
        "_day": order.day,
        "_store": order.store,
        "date": order.day,
        "business_date": order.day,
        "calendar_date": order.when.date(),
        "time": order.when.time(),
        "timestamp": order.when,
        "closed_at": order.when + dt.timedelta(minutes=dice.randint(1, 50)),
        "store": order.store,
        "number": order.number,
        "type": words[order.kind],
        "void": words["yes" if cancelled else "no"],
        "status": words[bad if cancelled else good],
        "percent": order.percent,
        **extras.of_order(dice, words, order),
    }
