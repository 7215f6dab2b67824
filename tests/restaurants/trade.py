"""Simulate a business's orders, and add up its true net sales. Money is in cents."""

import datetime as dt
from collections import Counter
from dataclasses import dataclass, field, replace

WEEKDAY_LEVELS = [0.75, 0.8, 0.9, 1.0, 1.3, 1.35, 0.9]
BUSY_HOURS = (12, 13, 19, 20)
DISCOUNTED, VOIDED, REFUNDED, GIFTED = 0.15, 0.03, 0.025, 0.03  # shares of orders


@dataclass
class Line:
    item: str
    category: str
    quantity: int
    price: int
    discount: int = 0
    tax: int = 0
    net: int = 0
    refunded: bool = False  # on the same day, without an order of its own


@dataclass
class Order:
    store: str
    day: dt.date  # the trading day, which goes on after midnight
    when: dt.datetime
    lines: list
    percent: int = 0
    charges: dict = field(default_factory=dict)
    kind: str = "sale"  # or refund, or reversal of a void; their amounts are positive too
    voided: bool = False
    original: "Order | None" = None
    number: int | str = 0


def simulate(dice, business):
    """Return every order that the till recorded, in order of time."""
    orders = []
    for store in business.stores:
        size = business.orders_a_day * dice.uniform(0.75, 1.3)
        for day in business.days:
            if business.has_started(store, day):
                count = round(size * WEEKDAY_LEVELS[day.weekday()] * dice.uniform(0.8, 1.2))
                for _ in range(max(count, 3)):
                    orders += _visit(dice, business, store, day)
    return sorted(orders, key=lambda order: order.when)


def true_sales(orders):
    """Return net sales by store and day, in whole units of money."""
    cents = Counter()
    for order in orders:
        if not order.voided:
            net = sum(line.net for line in order.lines if not line.refunded)
            cents[order.store, order.day] += -net if order.kind == "refund" else net
    return {key: net / 100 for key, net in cents.items()}


def _visit(dice, business, store, day):
    """Return one customer's order, with whatever was rung up because of it."""

    def happens(habit, share):
        has_habit = habit in business.charges or getattr(business, habit, None)
        return has_habit and business.has_started(habit, day) and dice.chance(share)

    order = Order(store, day, _moment(dice, business, day), _lines(dice, business))
    if happens("discounts", DISCOUNTED):
        _discount(dice, business, order)
    _tax(business, order)
    bill = sum(line.net for line in order.lines)
    if happens("tip", 0.6):
        order.charges["tip"] = dice.choice([100, 200, 500, round(bill * 0.15), round(bill * 0.2)])
    if happens("service", 0.25):
        order.charges["service"] = round(bill * 0.125)
    if happens("fee", 0.25):
        order.charges["fee"] = 350
    if happens("voids", VOIDED):
        return _void(business, order)
    if happens("refunds", REFUNDED):
        return _refund(dice, business, order)
    if happens("gift", GIFTED):
        gift = {"gift": dice.choice([2000, 2500, 5000])}
        return [order, Order(store, day, _moment(dice, business, day), [], charges=gift)]
    return [order]


def _moment(dice, business, day):
    hour = dice.choice(BUSY_HOURS)
    if hour not in business.hours or dice.chance(0.6):
        hour = dice.choice(business.hours)
    midnight = dt.datetime.combine(day, dt.time())
    return midnight + dt.timedelta(hours=hour, seconds=dice.randrange(3600))


def _lines(dice, business):
    dishes = dice.sample(business.menu, dice.choice([1, 1, 1, 2, 2, 2, 3, 3, 4]))
    return [
        Line(name, category, dice.choice([1, 1, 1, 1, 1, 2, 2, 3]), price)
        for name, category, price in dishes
    ]


def _discount(dice, business, order):
    if business.discounts == "money":
        first = order.lines[0]
        first.discount = min(dice.choice([100, 200, 500]), first.price)
        return
    order.percent = dice.choice([10, 10, 15, 20, 25, 50])
    for line in order.lines:
        line.discount = round(line.quantity * line.price * order.percent / 100)


def _tax(business, order):
    """Set each line's tax and net. Rounding per order carries a line's remainder to the next."""
    included = business.tax == "included"
    remainder = 0
    for line in order.lines:
        charged = line.quantity * line.price - line.discount
        rate = business.rates.get(line.category, 0)
        exact = remainder + charged * (rate / (1 + rate) if included else rate)
        line.tax = round(exact)
        line.net = charged - line.tax if included else charged
        remainder = exact - line.tax if business.tax_per_order else 0


def _void(business, order):
    order.voided = True
    if business.voids != "reversed":
        return [order]
    return [order, replace(order, kind="reversal", original=order)]


def _refund(dice, business, order):
    """Refund the first line or the whole order, on the same day or one of the next three."""
    lines = order.lines[:1] if dice.chance(0.6) else order.lines
    if business.refunds == "column":
        for line in lines:
            line.refunded = True
        return [order]
    day = dice.choice([day for day in business.days if day >= order.day][:4])
    when = max(order.when, _moment(dice, business, day))
    refund = replace(order, day=day, when=when, lines=lines, charges={}, kind="refund")
    refund.original = order
    return [order, refund]
