"""A table before it is written. Cells are text, numbers, `Cents`, dates, times or None."""

from dataclasses import dataclass


@dataclass
class Table:
    headers: dict  # by field, in the order of the columns
    rows: list  # dicts by field; "_day" and "_store" say where a row belongs, and are not written

    def cells(self):
        body = [[row.get(field) for field in self.headers] for row in self.rows]
        return [list(self.headers.values()), *body]
