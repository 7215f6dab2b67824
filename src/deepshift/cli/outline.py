"""A command's settings, read from its task's source text.

Importing a task takes seconds, as it loads pandas and torch. Help and the commonest usage errors
need only the names, types, defaults and docstring, and those are there to be read.
"""

import ast
import re
import shutil
import textwrap
from pathlib import Path
from typing import NamedTuple

from docstring_parser.google import parse

from deepshift.cli.commands import CHECKPOINT, COMMANDS, FILE
from deepshift.errors import UserError
from deepshift.settings import existing, paths_of, suggestion

PYTHON_ONLY = {"data", "progress"}
GENERAL = {
    "--config": "A YAML file of settings, or the name of a shipped one. Flags override it.",
    "--print_config": "Print all the settings as YAML, and stop.",
}
LIGHTNING = {"--seed_everything": "The same as --model.seed."}
HINTS = {  # where a flag is given otherwise than the Python argument is
    "model": "As --model NAME and --model.SETTING VALUE.",
    "trainer": "As --trainer.SETTING VALUE, such as --trainer.accelerator cpu, "
    "--trainer.devices 2 or --trainer.max_epochs 5.",
}
INDENT = 22


class Setting(NamedTuple):
    text: str
    kind: str = ""  # its annotation
    default: object = None


def outline(command: str) -> dict[str, Setting]:
    """By flag, in the order for help."""
    about = COMMANDS[command]
    own = {name: s for name, s in _settings(about.task).items() if name not in PYTHON_ONLY}
    for name in HINTS.keys() & own:
        own[name] = own[name]._replace(text=f"{own[name].text} {HINTS[name]}")
    general = GENERAL | (LIGHTNING if about.module == "networks" else {})
    return (
        {f"--{name}": setting for name, setting in own.items()}
        | {flag: Setting(text) for flag, text in general.items()}
        | {f"--data.{name}": setting for name, setting in _settings(about.data).items()}
    )


def help_text(command: str) -> str:
    width = max(min(shutil.get_terminal_size().columns, 100), 2 * INDENT)
    summary = COMMANDS[command].summary
    lines = [_usage(command), "", f"{summary[0].upper()}{summary[1:]}.", "", "settings:"]
    for flag, (text, _, default) in outline(command).items():
        if flag == FILE:
            lines += ["", f"how to read FILE, which is {FILE}:"]
        if default is not None:
            text += f" Default: {str(default).lower()}."
        head = f"  {flag} ".ljust(INDENT)
        lines += textwrap.wrap(
            text, width, initial_indent=head, subsequent_indent=" " * INDENT, break_on_hyphens=False
        )
    return "\n".join(lines)


def check(command: str, flags: list[tuple[str, str]]) -> None:
    """Refuse what is plainly wrong. The full parser, which comes later, finds the rest."""
    settings = outline(command)
    see = f"`deepshift {command} --help` lists the settings."
    given = {flag.removesuffix("+"): value for flag, value in flags}
    for flag, value in given.items():
        section = any(flag.startswith(f"{name}.") for name in settings)
        setting = settings.get(flag)
        if not (setting or section or flag == "--data"):
            raise UserError(f"There is no setting {flag}.{_nearest(flag, settings)}\n{see}")
        whole = setting and setting.kind in ("int", "int | None")
        if whole and not re.fullmatch(r"[-+]?\d+|null", value):
            raise UserError(f'{flag} takes a whole number, not "{value}".')
    if "--print_config" in given:
        return
    needs = COMMANDS[command].needs
    met = given.keys() & {"--config", "--data"} or any(flag.startswith(needs) for flag in given)
    if needs and not met:
        wanted = " or ".join("FILE" if flag == FILE else flag for flag in needs)
        raise UserError(f"{command} needs {wanted}, or a --config.\n{_usage(command)}\n{see}")
    for flag in given.keys() & {FILE, CHECKPOINT, "--run", "--init_from"}:
        if given[flag] != "null" and not given[flag].startswith("["):
            for path in paths_of(given[flag]):
                existing(path)


def _usage(command: str) -> str:
    return f"usage: deepshift {command} [FILE ...] [--config YAML] [--SETTING VALUE ...]"


def _nearest(flag: str, settings: dict[str, Setting]) -> str:
    """`--country` is likelier to mean `--data.country` than anything spelled nearer to it."""
    in_data = f"--data.{flag.lstrip('-')}"
    return suggestion(in_data if in_data in settings else flag, settings)


def _settings(place: str) -> dict[str, Setting]:
    """The keyword-only parameters of `module:function`, or the fields of `module:Dataclass`."""
    module, _, name = place.partition(":")
    file = Path(__file__).parents[1].joinpath(*module.split(".")).with_suffix(".py")
    owner = next(
        node
        for node in ast.parse(file.read_bytes()).body
        if isinstance(node, ast.FunctionDef | ast.ClassDef) and node.name == name
    )
    if isinstance(owner, ast.FunctionDef):
        parameters = zip(owner.args.kwonlyargs, owner.args.kw_defaults, strict=True)
        declared = [(p.arg, p.annotation, default) for p, default in parameters]
    else:
        fields = [node for node in owner.body if isinstance(node, ast.AnnAssign)]
        declared = [(ast.unparse(f.target), f.annotation, f.value) for f in fields]
    texts = {arg.arg_name: arg.description or "" for arg in parse(ast.get_docstring(owner)).params}
    return {
        name: Setting(
            " ".join(texts[name].split()),
            ast.unparse(kind) if kind else "",
            ast.literal_eval(default) if default else None,
        )
        for name, kind, default in declared
    }
