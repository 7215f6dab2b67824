"""The `deepshift` command. It imports a command's module only when that command runs."""

import errno
import gc
import io
import os
import sys
from importlib import import_module
from types import ModuleType

from deepshift import __version__
from deepshift.cli import configs, outline
from deepshift.cli.commands import COMMANDS, FILE
from deepshift.errors import UserError
from deepshift.settings import existing, paths_of, suggestion

NAMED = {"--model": "name", "--wandb": "project"}  # sections, and what a bare word sets in each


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
    elif {"-h", "--help"} & {*args}:
        print(outline.help_text(command))
    else:
        flags = _as_flags(command, args)
        outline.check(command, flags)
        module = _imported(f"deepshift.cli.{COMMANDS[command].module}")
        module.run(command, [f"{flag}={value}" for flag, value in flags])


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
    head = "usage: deepshift COMMAND [FILE ...] [--config YAML] [--SETTING VALUE ...]\n"
    return "\n".join([head, *lines, "\n`deepshift COMMAND --help` lists a command's settings."])


def _as_flags(command: str, args: list[str]) -> list[tuple[str, str]]:
    """Spell out the shorthands, and put `--config` first so that every flag overrides it."""
    first, files, flags = [], [], []
    queue = list(args)
    while queue:
        arg = queue.pop(0)
        name, equals, value = arg.partition("=")
        if not arg.startswith("-"):
            files.append(arg)
            continue
        if not equals and name != "--print_config":  # a flag alone, as --overwrite, is a switch
            alone = not queue or queue[0].startswith("--")
            alone |= name == "--overwrite" and queue[:1] not in (["true"], ["false"])
            value = "true" if alone else queue.pop(0)
        if name in ("-c", "--config"):
            first.append(("--config", configs.find(value, command)))
        elif name in NAMED and not value.startswith("{") and value not in ("true", "false"):
            flags.append((f"{name}.{NAMED[name]}", value))
        else:
            flags.append((name, value))
    if len(files) > 1:
        first.append((FILE, repr([str(existing(path)) for path in paths_of(files)])))
    elif files:
        first.append((FILE, files[0]))
    return first + flags
