"""Put a table's rows and columns in some order, add rows of totals, and lay it out on sheets."""

from collections import defaultdict
from dataclasses import replace

from restaurants import names
from restaurants.business import TRANSACTIONS
from restaurants.money import Cents
from restaurants.table import Table

NOT_SUMMED = ("price", "average")


def arrange(dice, words, business, table, workbook):
    """Return the tables to write, by the names of their sheets."""
    if business.grain == "days as columns":
        if len(business.stores) > 1 and dice.has("all stores", 0.4):
            table.rows.append(_sum_of(table, table.rows) | {"label": words["all_stores"]})
        return {words["sales_sheet"]: table}
    split = _draw_split(dice, business, table) if workbook else None
    is_daily_chain = business.grain == "daily" and len(business.stores) > 1
    if is_daily_chain and split != "store" and dice.has("all stores", 0.2):
        _add_all_stores(words, table)
    _order_rows(dice, table)
    if dice.has("columns in any order", 0.15):
        table.headers = dict(dice.sample(list(table.headers.items()), len(table.headers)))
    sheets = _split(words, table, split)
    if dice.has("a total row", 0.12 if business.grain in TRANSACTIONS else 0.25):
        for sheet in sheets.values():
            _add_total_row(words, sheet)
    return sheets


def add_other_sheet(dice, words, business, sheets):
    """Add a sheet that holds no sales, before the sales or after them."""
    kind = dice.pick("other sheet", {None: 60, "expenses": 15, "budget": 10, "menu": 15})
    if kind is None:
        return sheets
    fields, rows = {"expenses": _expenses, "budget": _budget, "menu": _menu}[kind](dice, business)
    other = {words[f"{kind}_sheet"]: Table(words.headers(fields), rows)}
    return other | sheets if dice.chance(0.3) else sheets | other


def _draw_split(dice, business, table):
    by_store = 20 if "store" in table.headers and len(business.stores) > 1 else 0
    return dice.pick("a sheet for each", {None: 70, "month": 20, "store": by_store})


def _split(words, table, split):
    if split is None:
        return {words["sales_sheet"]: table}
    if split == "store":
        del table.headers["store"]
    rows = defaultdict(list)
    for row in table.rows:
        rows[row["_store"] if split == "store" else f"{row['_day']:%b %Y}"].append(row)
    return {name: replace(table, rows=own) for name, own in rows.items()}


def _order_rows(dice, table):
    order = dice.pick("rows", {None: 60, "newest first": 22, "by store": 12, "shuffled": 6})
    if order == "shuffled":
        dice.shuffle(table.rows)
    elif order == "by store":
        table.rows.sort(key=lambda row: row.get("_store", ""))
    elif order == "newest first":
        table.rows.sort(key=lambda row: row.get("timestamp", row["_day"]), reverse=True)


def _sum_of(table, rows):
    sums = {}
    for field in table.headers:
        cells = [row[field] for row in rows if row.get(field) is not None]
        if cells and isinstance(cells[0], Cents) and field not in NOT_SUMMED:
            sums[field] = Cents(sum(cells))
        elif field in ("quantity", "orders"):
            sums[field] = sum(cells)
    return sums


def _add_all_stores(words, table):
    periods = defaultdict(list)
    for row in table.rows:
        periods[row["date"], row.get("shift")].append(row)
    table.rows = []
    for (day, shift), rows in periods.items():
        keys = {"_day": day, "date": day, "shift": shift, "store": words["all_stores"]}
        table.rows += [*rows, _sum_of(table, rows) | keys]


def _add_total_row(words, table):
    total = _sum_of(table, [row for row in table.rows if row.get("store") != words["all_stores"]])
    label = next(field for field in table.headers if field not in total)
    table.rows.append(total | {label: words["total_row"]})


def _expenses(dice, business):
    rows = [
        {
            "date": day,
            "supplier": dice.choice(names.SUPPLIERS),
            "amount_before": Cents(dice.randint(1500, 40_000)),
        }
        for day in business.days
        for _ in range(dice.randint(0, 3))
    ]
    return ["date", "supplier", "amount_before"], rows


def _budget(dice, business):
    """Plan each day in round figures. Only the sheet's name may say that they are a plan."""
    field = dice.choice(["budget", "amount"])
    rows = [{"date": day, field: Cents(dice.randint(4, 16) * 5000)} for day in business.days]
    return ["date", field], rows


def _menu(dice, business):
    rows = [{"item": name, "price": Cents(price)} for name, _, price in business.menu]
    return ["item", "price"], rows
