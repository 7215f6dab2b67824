"""`deepshift demand`."""

import pandas as pd

from deepshift.cli import terminal
from deepshift.market.study import TITLES
from deepshift.report.demand import OVERVIEW, in_words, overview
from deepshift.tasks.demand import Demand


def show(result: Demand) -> None:
    terminal.notes(result.headline)
    if result.pricing:
        terminal.table(_precise(overview(result.pricing), "price"), OVERVIEW, most=10)
    if result.replication:
        for number, table in result.replication.tables.groupby("table"):
            terminal.table(_precise(table.drop(columns="table"), "paper|rmse"), TITLES[number])
        terminal.table(result.replication.tests, "Significance at 5%")
    elif result.leaderboard is not None:
        board = _precise(in_words(result.leaderboard), "rmse|miss$")
        terminal.table(board, "A week ahead, on the test weeks")
    terminal.notes(f"{name + ':':<13}{text}" for name, text in result.facts.items())
    terminal.notes(["", *result.notes, f"Results are in {result.folder}"])


def _precise(table: pd.DataFrame, pattern: str) -> pd.DataFrame:
    """The numbers in these columns with five digits, as close rivals differ only in the last."""

    def digits(value: float) -> str:
        return f"{value:,.0f}" if value >= 1e4 else f"{value:,.5g}"

    numbers = table.select_dtypes("floating").filter(regex=pattern)
    return table.assign(**dict(numbers.map(digits, na_action="ignore").items()))
