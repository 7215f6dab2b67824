"""The `deepshift` command. It imports a command's module only when that command runs."""

import errno
import gc
import io
import json
import os
import sys
from importlib import import_module
from types import ModuleType
from typing import Any

from deepshift.cli import configs
from deepshift.cli.commands import COMMANDS, usage
from deepshift.cli.request import Request
from deepshift.errors import UserError
from deepshift.settings import signature, suggestion
from deepshift.version import __version__


def main(argv: list[str] | None = None) -> int:
    command, *args = (sys.argv[1:] if argv is None else argv) or ["--help"]
    if isinstance(sys.stdout, io.TextIOWrapper):  # not every terminal can show every store's name
        sys.stdout.reconfigure(errors="replace")
    try:
        _run(command, args)
        sys.stdout.flush()
    except BrokenPipeError:  # `| head` has seen enough; Python would flush again as it exits
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (UserError, OSError, MemoryError) as error:
        print(f"error: {_explained(error)}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
        return 130
    return 0


def _run(command: str, args: list[str]) -> None:
    if command in ("-h", "--help", "help"):
        print(_usage())
    elif command == "--version":
        print(f"deepshift {__version__}")
    elif command == "configs":
        configs.run(args)
    elif command not in COMMANDS:
        hint = suggestion(command, [*COMMANDS, "configs"])
        raise UserError(f'There is no command "{command}".{hint}\n\n{_usage()}')
    else:
        _perform_asking(command, args)


def _perform_asking(command: str, args: list[str]) -> None:
    """On a terminal, a question about a file is put to the user, and the command goes on."""
    try:
        _perform(Request.of(command, args))
    except UserError as error:
        if not (error.choices and sys.stdin and sys.stdin.isatty() and sys.stderr.isatty()):
            raise
        answer = ["--data", json.dumps(_chosen(error), default=str)]
        sys.argv += answer  # Lightning starts each further GPU's process with these
        _perform_asking(command, args + answer)


def _chosen(question: UserError) -> dict[str, Any]:
    numbered = {str(number): choice for number, choice in enumerate(question.choices, 1)}
    print(question, file=sys.stderr)
    while True:
        print(
            f"\nWhich is right (1 to {len(numbered)}, or Enter to stop)? ",
            end="",
            file=sys.stderr,
            flush=True,
        )
        if not (typed := sys.stdin.readline().strip()):
            raise UserError("No reading was chosen.")
        if typed in numbered:
            return numbered[typed]


def _perform(request: Request) -> None:
    from deepshift.cli.arguments import arguments
    from deepshift.cli.own_code import with_own_code
    from deepshift.runs.ownership import also_reading

    about = COMMANDS[request.command]
    module, _, name = about.task.partition(":")
    task = getattr(_imported(f"deepshift.tasks.{module}"), name)
    cli = _imported("deepshift.cli.lightning").NetworkCLI(request) if about.lightning else None
    given = arguments(task, request) | about.fixed
    if isinstance(given.get("model"), dict):
        given["model"] = with_own_code(given["model"])
    if cli:
        given = cli.added_to(given, with_defaults=request.wants == "print_config")
    if request.wants == "help":
        print(_imported("deepshift.cli.help").help_text(request.command, task, given))
    elif request.wants == "print_config":
        given |= cli.extras() if cli else {}
        print(_imported("deepshift.cli.help").config_text(request.command, task, given), flush=True)
        raise SystemExit(0)
    else:
        if "progress" in signature(task).parameters:
            given["progress"] = (given.get("trainer") or {}).get("enable_progress_bar") is not False
        with also_reading(*request.configs):
            result = task(**given | ({"builder": cli} if cli else {}))
        _imported(f"deepshift.cli.{about.module}").show(result)


def _imported(name: str) -> ModuleType:
    """Importing torch makes a million lasting objects. Collecting among them takes a second."""
    if name not in sys.modules:
        gc.disable()
        try:
            import_module(name)
        finally:
            gc.freeze()
            gc.enable()
    return sys.modules[name]


def _explained(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "There is too little memory. Use a later --data.start, or fewer series."
    if not isinstance(error, OSError) or not error.errno:
        return str(error)
    cause = os.strerror(error.errno)
    if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return f"The results cannot be written: {cause}. Make room, or choose another --out."
    if error.errno == errno.EEXIST:
        cause = "That is a file, and a folder is needed"
    if not error.filename:
        return str(error)
    return f"{error.filename}: {cause}. Check the name and its permissions, or choose another."


def _usage() -> str:
    summaries = {name: command.summary for name, command in COMMANDS.items()}
    summaries["configs"] = configs.SUMMARY
    lines = [f"  {name:<9} {summary}" for name, summary in summaries.items()]
    head = f"{usage('COMMAND')}\n"
    return "\n".join([head, *lines, "\n`deepshift COMMAND --help` lists a command's settings."])
