"""Exports of totals: by hour or by day, or with stores, shifts or days as columns."""

import datetime as dt
from collections import Counter, defaultdict

from restaurants import extras, money
from restaurants.money import Cents
from restaurants.table import Table


def hourly_table(dice, words, business, orders):
    fields, rows = _long_rows(dice, words, business, orders, "hour")
    style = dice.pick("hours", {"number": 35, "time": 30, "range": 15, "timestamp": 20})
    for row in rows:
        start = dt.datetime.combine(row["_day"], dt.time()) + dt.timedelta(hours=row["hour"])
        spellings = {"number": start.hour, "range": f"{start:%H}:00-{start:%H}:59"}
        hour = spellings.get(style, start.time())
        row.update(calendar_date=start.date(), timestamp=start, hour=hour)
    clock = ["timestamp"] if style == "timestamp" else ["calendar_date", "hour"]
    besides = extras.draw_fields(dice, extras.OF_TOTALS)
    return Table(words.headers(clock + _store_field(dice, business) + fields + besides), rows)


def daily_table(dice, words, business, orders):
    shifts = dice.has("a row for each shift", 0.15)
    fields, rows = _long_rows(dice, words, business, orders, "shift" if shifts else None)
    keys = ["date", *_store_field(dice, business), *["shift"] * shifts]
    besides = extras.draw_fields(dice, extras.OF_TOTALS | extras.OF_DAYS)
    if "cost" in besides and dice.chance(0.5):
        besides.append("profit")
    takings = [field for field in ("total", "with_tax", "amount") if field in fields]
    if takings == ["amount"] and business.tax == "added":
        takings = []  # customers paid more than that
    if takings and dice.has("cash and card", 0.15):
        besides += ["cash", "card"]
        for row in rows:
            row["cash"] = Cents(row[takings[0]] * dice.uniform(0.1, 0.4))
            row["card"] = Cents(row[takings[0]] - row["cash"])
    return Table(words.headers(keys + fields + besides), rows)


def wide_table(dice, words, business, orders):
    by = "store"
    if len(business.stores) == 1:
        by = dice.weighted({"shift": 65, "category": 35})
    dice.traits.append(f"a column for each {by}")
    net = _net_by_part(words, orders, by)
    parts = list(dict.fromkeys(part for part, _ in net))
    label = dice.weighted({"{}": 85, f"{{}} {words['amount']}": 15})
    headers = words.headers(["date"]) | {("part", part): label.format(part) for part in parts}
    if dice.has("a total column", 0.45):
        headers["sum"] = words["total_row"]
    headers |= words.headers(extras.draw_fields(dice, {"weekday": 0.2, "temperature": 0.08}))
    rows = []
    for day in business.days:
        cells = {("part", part): Cents(net[part, day]) for part in parts if (part, day) in net}
        known = {"_day": day, "date": day, "sum": Cents(sum(cells.values()))}
        rows.append(extras.of_total(dice, day, 0, 0) | known | cells)
    return Table(headers, rows)


def days_as_columns(dice, words, business, orders):
    """Give a chain a row for each store, and a single store a row for each figure."""
    if len(business.stores) > 1:
        net = _net_by_part(words, orders, "store")
        label = words.headers(["store"])["store"]
        rows = [
            {"label": store} | {day: Cents(net[name, day]) for name, day in net if name == store}
            for store in business.stores
        ]
    else:
        fields, days = _long_rows(dice, words, business, orders, None)
        headers = words.headers(fields + extras.draw_fields(dice, extras.OF_TOTALS))
        label = None
        rows = [
            {"label": header} | {row["_day"]: row[field] for row in days}
            for field, header in headers.items()
        ]
    return Table({"label": label} | {day: day for day in business.days}, rows)


def _store_field(dice, business):
    return ["store"] if len(business.stores) > 1 or dice.chance(0.15) else []


def _hour(order):
    return order.when.hour + 24 * (order.when.date() > order.day)


def _shift(words, order):
    hour = _hour(order)
    return words["breakfast" if hour < 11 else "lunch" if hour < 16 else "dinner"]


def _net_by_part(words, orders, by):
    """Return net cents by day and by store, shift or category."""
    net = Counter()
    for order in orders:
        for line in order.lines:
            parts = {"store": order.store, "shift": _shift(words, order)}
            part = parts.get(by, words[line.category])
            net[part, order.day] += -line.net if order.kind == "refund" else line.net
    return net


def _long_rows(dice, words, business, orders, by):
    """Return the fields of money, and a row for each day and store, and each hour or shift `by`."""
    fields = money.draw_fields(dice, business, money.usual_layouts(business), business.charges)
    if business.refunds and money.BEFORE_DISCOUNT.intersection(fields):
        fields.insert(fields.index("discount") + 1, "refunds")
        dice.traits.append("refunds: column")
    ledger = money.Ledger(dice, business, fields)
    groups = defaultdict(list)
    for order in orders:
        part = {"hour": _hour(order), "shift": _shift(words, order)}.get(by)
        groups[order.day, order.store, part].append(order)
    rows = []
    for (day, store, part), group in groups.items():
        sums = _add_up(group)
        keys = {"_day": day, "_store": store, "date": day, "store": store, by: part}
        rows.append(keys | extras.of_total(dice, day, sums["net"], len(group)) | ledger.cells(sums))
    return fields, rows


def _add_up(orders):
    """Add up a period's orders. Refunds come off net sales and tax, but not off gross sales."""
    sums = Counter()
    for order in orders:
        own = money.add_up(order.lines, order.charges)
        if order.kind == "refund":
            sums["refunds"] += own.pop("gross") - own.pop("discount")
            sums.subtract(own)
        else:
            sums.update(own)
    return sums
