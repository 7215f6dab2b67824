"""`deepshift sweep`."""

from deepshift.cli import terminal
from deepshift.report.sweep import best_rows, conclusion, tally
from deepshift.tasks.sweep import Sweep


def show(result: Sweep) -> None:
    terminal.notes([*result.notes, tally(result.trials)])
    for winner in result.winners:
        title = f"{winner.file}: {conclusion(result.plan, winner)}"
        terminal.table(best_rows(result.plan, result.trials, winner), title)
    held = "Results are" if result.winners else "The journal is"
    terminal.notes([f"{held} in {result.folder}"])
