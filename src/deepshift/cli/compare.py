"""`deepshift compare`."""

from deepshift.cli import terminal
from deepshift.report.compare import conclusion, shown
from deepshift.tasks.compare import Comparison

TITLES = {"study": "Beside the study", "chosen": "Chosen on validation days, over several seeds"}


def show(result: Comparison) -> None:
    terminal.table(shown(result.leaderboard), "Leaderboard")
    for name, table in result.study.items():
        terminal.table(table, TITLES[name], most=len(table))
    terminal.notes(
        [*result.notes, conclusion(result.leaderboard), f"Results are in {result.folder}"]
    )
