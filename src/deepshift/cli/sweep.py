"""`deepshift sweep`."""

from typing import Any

import yaml
from jsonargparse import get_loader

from deepshift.cli import terminal
from deepshift.cli.parser import Parser, add_task, arguments, summary
from deepshift.errors import UserError
from deepshift.report.sweep import best_rows, conclusion, tally
from deepshift.tasks.sweep import sweep


def run(command: str, args: list[str]) -> None:
    parser = Parser(prog=f"deepshift {command}", description=summary(sweep))
    parser.add_argument("-c", "--config", action="config", help="a YAML file of settings")
    parser.add_argument("--trainer", type=dict[str, Any] | None, help="for lightning.Trainer")
    add_task(parser, sweep)
    others, search = _search_flags(args)
    given = arguments(sweep, parser.parse_args(others))
    given["search"] = (given["search"] or {}) | search
    result = sweep(**given)
    terminal.notes([*result.notes, tally(result.trials)])
    for winner in result.winners:
        title = f"{winner.file}: {conclusion(result.plan, winner)}"
        terminal.table(best_rows(result.plan, result.trials, winner), title)
    held = "Results are" if result.winners else "The journal is"
    terminal.notes([f"{held} in {result.folder}"])


def _search_flags(args: list[str]) -> tuple[list[str], dict[str, Any]]:
    """Taken out here, since jsonargparse keeps only the last of several keys with dots in them."""
    flags = [arg for arg in args if arg.startswith("--search.")]
    search = {}
    for flag in flags:
        key, _, text = flag.removeprefix("--search.").partition("=")
        whole = text == "null" or text.startswith(("[", "{"))
        try:
            search[key] = get_loader("yaml")(text if whole else f"[{text}]")
        except yaml.YAMLError as error:
            raise UserError(f"In {flag}: give a,b or [a, b] or {{low: a, high: b}}.") from error
    return [arg for arg in args if arg not in flags], search
