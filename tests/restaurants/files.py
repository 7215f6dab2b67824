"""Write rows of cells as a text file or a workbook."""

import csv
import datetime as dt

import xlsxwriter

from restaurants.money import Cents
from restaurants.spelling import Spelling

CELL_FORMATS = {dt.datetime: "yyyy-mm-dd hh:mm", dt.date: "yyyy-mm-dd", dt.time: "hh:mm"}


def write_text(dice, language, rows, path):
    spelling = Spelling(dice, language)
    separators = {";": 85, ",": 8, "\t": 7}
    if not spelling.decimal_comma:
        separators = {",": 88, ";": 6, "\t": 5, "|": 1}
    encoding = dice.pick("encoding", {None: 68, "utf-8-sig": 20, "cp1252": 9, "utf-16": 3})
    with path.open("w", encoding=encoding or "utf-8", newline="") as file:
        writer = csv.writer(
            file,
            delimiter=dice.weighted(separators),
            quoting=csv.QUOTE_ALL if dice.chance(0.12) else csv.QUOTE_MINIMAL,
            lineterminator=dice.choice(["\n", "\r\n"]),
        )
        writer.writerows([spelling.text(cell) for cell in row] for row in rows)


def write_workbook(sheets, path):
    with xlsxwriter.Workbook(path, {"in_memory": True}) as book:
        formats = {kind: book.add_format({"num_format": f}) for kind, f in CELL_FORMATS.items()}
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for down, row in enumerate(rows):
                for across, cell in enumerate(row):
                    value = cell / 100 if isinstance(cell, Cents) else cell
                    sheet.write(down, across, value, formats.get(type(cell)))
