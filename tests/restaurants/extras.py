"""Columns that stand beside the sales and are no part of them."""

import datetime as dt

from restaurants.money import Cents
from restaurants.names import PEOPLE

# The share of exports that have each column.
OF_ORDERS = {
    "cashier": 0.4, "table": 0.2, "till": 0.15, "tender": 0.4, "channel": 0.25, "guests": 0.2,
    "currency": 0.1, "note": 0.1,
}  # fmt: skip
OF_LINES = {"category": 0.55, "sku": 0.25, "cost": 0.12, "row_id": 0.15}
OF_TOTALS = {"orders": 0.4, "guests": 0.3, "average": 0.2, "cost": 0.08, "labour": 0.1}
OF_DAYS = {"weekday": 0.2, "temperature": 0.08, "note": 0.1, "last_year": 0.1, "budget": 0.08}
NOTES = ["birthday", "no onions", "rain, quiet", "large party", "card machine down", "tip in cash"]


def draw_fields(dice, shares):
    return [field for field, share in shares.items() if dice.chance(share)]


def of_order(dice, words, order):
    return {
        "cashier": dice.choice(PEOPLE[:5]),
        "table": dice.randint(1, 24),
        "till": f"POS {dice.randint(1, 2)}",
        "tender": words[dice.choice(["cash", "card", "card"])],
        "channel": words[dice.choice(["eat_in", "eat_in", "take_away"])],
        "guests": dice.randint(1, len(order.lines) + 1),
        "currency": "USD" if words.language == "English" else "EUR",
        "note": dice.choice(NOTES) if dice.chance(0.04) else None,
        "payout_date": order.day + dt.timedelta(8 - order.day.weekday()),
    }


def of_total(dice, day, net, orders):
    """Return the figures that an owner keeps beside the `net` cents of so many `orders`."""
    cost = round(net * dice.uniform(0.27, 0.34))
    return {
        "orders": orders,
        "guests": round(orders * dice.uniform(1.4, 2.0)),
        "average": Cents(net / orders if orders else 0),
        "cost": Cents(cost),
        "profit": Cents(net - cost),
        "labour": Cents(abs(net) * dice.uniform(0.2, 0.4)),
        "weekday": day.strftime("%A"),
        "temperature": 8 + day.toordinal() * 7 % 17,
        "note": dice.choice(NOTES[2:5]) if dice.chance(0.06) else None,
        "last_year": Cents(abs(net) * dice.uniform(0.7, 1.2)),
        "budget": Cents(round(abs(net) * dice.uniform(0.8, 1.3), -3)),
    }
