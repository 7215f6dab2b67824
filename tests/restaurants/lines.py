"""Exports with a row for each item sold."""

import zlib

from restaurants import extras, money, receipts
from restaurants.money import Cents
from restaurants.table import Table
from restaurants.trade import Line

STYLES = {
    "line totals": 62, "unit prices": 20, "order totals repeated": 12,
    "order totals on the first line": 6,
}  # fmt: skip


def line_table(dice, words, business, orders):
    style = dice.pick("lines", STYLES)
    of_orders = style.startswith("order totals")
    before, after = receipts.draw_fields(dice, business, needs_number=of_orders)
    receipts.number_orders(dice, orders, always_new=of_orders)
    counts, fields = _figure_fields(dice, business, style)
    ledger = money.Ledger(dice, business, [field for field in fields if field != "percent"])
    rows = []
    for order in orders:
        receipt = receipts.cells(dice, words, business, order)
        sign = receipts.sign(business, order)
        for line, sums in _entries(words, order, style):
            figures = {} if sums is None else ledger.cells(sums, sign)
            rows.append(receipt | _item_cells(dice, words, business, line, sign) | figures)
    besides = extras.draw_fields(dice, extras.OF_LINES | extras.OF_ORDERS)
    if business.tax and dice.chance(0.15):
        besides.append("tax_rate")
    # Shopify's export calls an order's total just "Total", but only writes it on the first line.
    named = fields if style == "order totals repeated" or (of_orders and dice.chance(0.5)) else ()
    return Table(words.headers([*before, "item", *counts, *fields, *after, *besides], named), rows)


def _figure_fields(dice, business, style):
    """Return the fields that count and price a line, and the other fields of money."""
    layouts, charges = money.usual_layouts(business), []
    counts = dice.weighted({"quantity price": 55, "quantity": 40, "": 5}).split()
    if style == "unit prices":
        counts = ["quantity", "price"]
        parts = ["discount"] * bool(business.discounts) + ["tax"] * bool(business.tax)
        layouts = {", ".join(["price", *parts]): 1}
    elif style != "line totals":
        charges = business.charges
    elif "price" not in counts and not business.tax:
        layouts = layouts | {"line_price": 12}
    fields = money.draw_fields(dice, business, layouts, charges)
    if "discount" in fields and business.discounts == "percent" and dice.has("percent", 0.25):
        fields[fields.index("discount")] = "percent"
    return counts, [field for field in fields if field != "price"]


def _entries(words, order, style):
    """Yield each line of an order with the sums to write beside it, or None to leave them empty."""
    charges = [_charge_line(words, name, cents) for name, cents in order.charges.items()]
    if not style.startswith("order totals"):
        yield from ((line, money.add_up([line])) for line in order.lines + charges)
        return
    sums = money.add_up(order.lines, order.charges)
    for position, line in enumerate(order.lines or charges):
        yield line, sums if position == 0 or style == "order totals repeated" else None


def _charge_line(words, name, cents):
    """Ring up a tip, fee or gift card as an item. The till counts it in all of its totals."""
    item = words["gift_item" if name == "gift" else name]
    return Line(item, "other", 1, cents, net=cents)


def _item_cells(dice, words, business, line, sign):
    cells = {
        "item": line.item,
        "category": words[line.category],
        "sku": 1000 + zlib.crc32(line.item.encode()) % 9000,
        "row_id": dice.getrandbits(30),
        "quantity": sign * line.quantity,
        "price": Cents(line.price),
        "cost": Cents(sign * line.quantity * round(line.price * 0.3)),
        "tax_rate": round(100 * business.rates.get(line.category, 0.0), 3),
    }
    return cells | {"percent": 0, "cost": Cents(0)} if line.category == "other" else cells
