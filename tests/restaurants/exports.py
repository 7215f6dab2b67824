"""From a seed to a file and its true sales."""

from pathlib import Path
from typing import NamedTuple

from restaurants import files, lines, orders, totals
from restaurants.arrange import add_other_sheet, arrange
from restaurants.business import TRANSACTIONS, draw_business
from restaurants.dice import Dice
from restaurants.trade import simulate, true_sales
from restaurants.words import Words

TABLES = {
    "lines": lines.line_table,
    "orders": orders.order_table,
    "payments": orders.payment_table,
    "platform": orders.platform_table,
    "hourly": totals.hourly_table,
    "daily": totals.daily_table,
    "wide": totals.wide_table,
    "days as columns": totals.days_as_columns,
}


class Export(NamedTuple):
    path: Path
    sales: dict  # true net sales by (store, date)
    traits: list
    header: list  # of the table of sales


def export(seed, folder):
    """Simulate a restaurant or small chain, and write its export into `folder`."""
    dice = Dice(seed)
    words = Words(dice)
    business = draw_business(dice, words.language)
    trade = simulate(dice, business)
    sales = true_sales(trade)
    table = TABLES[business.grain](dice, words, business, trade)
    workbook = dice.has("workbook", 0.12 if business.grain in TRANSACTIONS else 0.4)
    tables = arrange(dice, words, business, table, workbook)
    title = _title(words, business) if dice.has("title", 0.18) else []
    path = Path(folder) / f"export_{seed}.{'xlsx' if workbook else 'csv'}"
    if workbook:
        sheets = add_other_sheet(dice, words, business, tables)
        cells = {name: title * (name in tables) + sheet.cells() for name, sheet in sheets.items()}
        files.write_workbook(cells, path)
    else:
        files.write_text(dice, words.language, title + table.cells(), path)
    return Export(path, sales, dice.traits, [str(name or "") for name in table.headers.values()])


def _title(words, business):
    period = f"{business.days[0]} - {business.days[-1]}"
    return [[words["title"]], ["The Copper Pot"], [period], []]
