"""`deepshift compare`."""

from deepshift.cli import terminal
from deepshift.cli.parser import call
from deepshift.report.compare import conclusion, shown
from deepshift.tasks.compare import compare

TITLES = {"study": "Beside the study", "chosen": "Chosen on validation days, over several seeds"}


def run(command: str, args: list[str]) -> None:
    result = call(compare, command, args)
    terminal.table(shown(result.leaderboard), "Leaderboard")
    for name, table in result.study.items():
        terminal.table(table, TITLES[name], most=len(table))
    terminal.notes(
        [*result.notes, conclusion(result.leaderboard), f"Results are in {result.folder}"]
    )
