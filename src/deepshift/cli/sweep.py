"""`deepshift sweep`."""

from typing import Any

from deepshift.cli import terminal
from deepshift.cli.parser import Parser, add_task, arguments, summary
from deepshift.report.sweep import best_rows, conclusion, tally
from deepshift.tasks.sweep import sweep


def run(command: str, args: list[str]) -> None:
    parser = Parser(prog=f"deepshift {command}", description=summary(sweep))
    parser.add_argument("-c", "--config", action="config", help="a YAML file of settings")
    parser.add_argument("--trainer", type=dict[str, Any] | None, help="for lightning.Trainer")
    add_task(parser, sweep)
    result = sweep(**arguments(sweep, parser.parse_args(args)))
    terminal.notes([*result.notes, tally(result.trials)])
    for winner in result.winners:
        title = f"{winner.file}: {conclusion(result.plan, winner)}"
        terminal.table(best_rows(result.plan, result.trials, winner), title)
    held = "Results are" if result.winners else "The journal is"
    terminal.notes([f"{held} in {result.folder}"])
