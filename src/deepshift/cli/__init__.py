"""The `deepshift` command. It imports a command's module only when that command runs."""

import io
import sys
from importlib import import_module

from deepshift import __version__
from deepshift.errors import UserError

COMMANDS = {  # name: (module, summary)
    "forecast": ("forecast", "forecast the coming week's sales and staff, with a report"),
    "prepare": ("prepare", "read point-of-sale exports into sales by shift and day"),
    "compare": ("compare", "backtest models side by side"),
    "fit": ("networks", "train a network and forecast the coming days"),
    "validate": ("networks", "score a checkpoint on its validation days"),
    "test": ("networks", "score a checkpoint on the days after its training"),
    "predict": ("networks", "forecast the coming days from a checkpoint"),
    "sweep": ("sweep", "search for the settings that forecast best"),
    "classify": ("classify", "predict a class, such as a store's sales under each promotion"),
    "demand": ("demand", "predict weekly demand for competing offers, and what price to ask"),
}


def main(argv: list[str] | None = None) -> int:
    command, *args = (sys.argv[1:] if argv is None else argv) or ["--help"]
    if command in ("-h", "--help", "--version"):
        print(f"deepshift {__version__}" if command == "--version" else _usage())
        return 0
    if isinstance(sys.stdout, io.TextIOWrapper):  # not every terminal can show every store's name
        sys.stdout.reconfigure(errors="replace")
    try:
        if command not in COMMANDS:
            raise UserError(f'There is no command "{command}".\n\n{_usage()}')
        import_module(f"deepshift.cli.{COMMANDS[command][0]}").run(command, _as_flags(args))
    except (UserError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
        return 130
    return 0


def _usage() -> str:
    lines = [f"  {name:<9} {summary}" for name, (_, summary) in COMMANDS.items()]
    head = "usage: deepshift COMMAND [FILE ...] [--config YAML] [--SETTING VALUE ...]\n"
    return "\n".join([head, *lines, "\n`deepshift COMMAND --help` lists a command's settings."])


def _as_flags(args: list[str]) -> list[str]:
    """Spell out the shorthands, and put `--config` first so that every flag overrides it."""
    configs: list[str] = []
    files, flags = [], []
    queue = list(args)
    while queue:
        arg = queue.pop(0)
        name, equals, value = arg.partition("=")
        if not arg.startswith("-"):
            files.append(arg)
        elif name in ("-h", "--help", "--print_config"):
            flags.append(arg)
        else:
            if not equals:  # a flag alone, such as --overwrite, is a switch
                alone = not queue or queue[0].startswith("--")
                alone |= name == "--overwrite" and queue[:1] not in (["true"], ["false"])
                value = "true" if alone else queue.pop(0)
            if name == "--model" and not value.startswith("{"):
                name = "--model.name"
            (configs if name in ("-c", "--config") else flags).extend([name, value])
    path = ["--data.path", files[0] if len(files) == 1 else repr(files)] if files else []
    return configs + path + flags
