"""`deepshift demand`."""

import pandas as pd

from deepshift.cli import terminal
from deepshift.market.study import TITLES
from deepshift.report.demand import outlook, overview
from deepshift.tasks.demand import Demand


def show(result: Demand) -> None:
    _facts(result.facts)
    if result.replication:
        for number, table in result.replication.tables.groupby("table"):
            terminal.table(_precise(table.drop(columns="table"), "paper|rmse"), TITLES[number])
        terminal.table(result.replication.tests, "Significance at 5%")
    elif result.leaderboard is not None:
        terminal.table(_precise(result.leaderboard, "rmse|mae"), "A week ahead, on the test weeks")
    if result.pricing:
        title = f"The week of {result.pricing.demand['date'].iloc[0]:%F}, by revenue"
        terminal.table(_precise(overview(result.pricing), "price"), title, most=10)
        _facts(outlook(result.pricing.demand))
    terminal.notes(["", *result.notes, f"Results are in {result.folder}"])


def _facts(facts: dict[str, str]) -> None:
    terminal.notes(f"{name + ':':<13}{text}" for name, text in facts.items())


def _precise(table: pd.DataFrame, pattern: str) -> pd.DataFrame:
    """The numbers in these columns with five digits, as close rivals differ only in the last."""

    def digits(value: float) -> str:
        return f"{value:,.0f}" if value >= 1e4 else f"{value:,.5g}"

    numbers = table.select_dtypes("floating").filter(regex=pattern)
    return table.assign(**dict(numbers.map(digits, na_action="ignore").items()))
