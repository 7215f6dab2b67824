"""Results in the terminal."""

from collections.abc import Iterable
from typing import Any

import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

MOST_ROWS = 28


def notes(lines: Iterable[str]) -> None:
    for line in lines:
        print(line)


def table(rows: pd.DataFrame, title: str, most: int = MOST_ROWS) -> None:
    """Users' text goes in as `Text`, so it is never read as markup."""
    grid = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for name, column in rows.items():
        numeric = pd.api.types.is_numeric_dtype(column)
        grid.add_column(Text(str(name)), justify="right" if numeric else "left")
    for row in rows.head(most).itertuples(index=False):
        grid.add_row(*(Text(_cell(value)) for value in row))
    cut = f" (the first {most} of {len(rows):,} rows)" if len(rows) > most else ""
    print(f"\n{title}{cut}", end="")
    Console(width=400).print(grid)  # a line that wraps is better than a number cut short


def forecast(rows: pd.DataFrame) -> None:
    title = "Forecast of simulated sales" if "data" in rows else "Forecast"
    table(rows.drop(columns=["if_open", "data"], errors="ignore"), title)


def _cell(value: Any) -> str:
    if pd.isna(value):
        return ""
    if isinstance(value, pd.Timestamp):
        return f"{value:%a %Y-%m-%d}"
    if isinstance(value, float):
        return f"{value:,.1f}" if abs(value) >= 10 or not value else f"{value:.3g}"
    return str(value)
