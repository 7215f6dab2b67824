"""Exports with a row for each order or payment, from a till, a card reader or a delivery app."""

from collections import Counter

from restaurants import extras, money, receipts
from restaurants.table import Table

SPLIT = 0.08  # the share of bills that two people pay


def order_table(dice, words, business, orders):
    fields = money.draw_fields(dice, business, money.usual_layouts(business), business.charges)
    if "discount" in fields and business.discounts == "percent" and dice.has("percent", 0.15):
        fields[fields.index("discount")] = "percent"
    besides = extras.draw_fields(dice, extras.OF_ORDERS)
    return _table(dice, words, business, orders, fields, besides)


def payment_table(dice, words, business, orders):
    layouts = {"amount": 50, "total": 20, "amount, total": 10}
    if business.tax:
        layouts = {"total, tax": 45, "with_tax, tax": 10, "net, tax, total": 45}
    fields = money.draw_fields(dice, business, layouts, business.charges)
    if "total" in fields and dice.has("card fees", 0.4):
        fields += ["card_fee", "deposit"]
    besides = ["payment_id", "tender", *extras.draw_fields(dice, {"cashier": 0.4, "till": 0.2})]
    return _table(dice, words, business, orders, fields, besides)


def platform_table(dice, words, business, orders):
    tax = ", tax" if business.tax else ""
    layouts = {
        f"subtotal_before, discount{tax}": 60,
        f"amount{tax}": 20,
        f"subtotal_after{tax}": 20,
    }
    fields = money.draw_fields(dice, business, layouts, business.charges)
    besides = extras.draw_fields(dice, {"payout_date": 0.5, "currency": 0.3})
    return _table(dice, words, business, orders, [*fields, "commission", "payout"], besides)


def _table(dice, words, business, orders, fields, besides):
    before, after = receipts.draw_fields(dice, business, needs_number=False)
    receipts.number_orders(dice, orders, always_new=False)
    ledger = money.Ledger(dice, business, [field for field in fields if field != "percent"])
    splits = business.grain == "payments" and dice.has("split bills", 0.5)
    rows = []
    for order in orders:
        receipt = receipts.cells(dice, words, business, order)
        sums = money.add_up(order.lines, order.charges)
        for part in _halves(sums) if splits and dice.chance(SPLIT) else [sums]:
            payment = {"payment_id": f"P{dice.getrandbits(40):010X}"}
            rows.append(receipt | payment | ledger.cells(part, receipts.sign(business, order)))
    return Table(words.headers(before + fields + after + besides), rows)


def _halves(sums):
    first = Counter({name: cents // 2 for name, cents in sums.items()})
    return [first, sums - first]
