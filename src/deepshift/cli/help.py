"""`--help` and `--print_config`: the settings, with the docs of the code that takes them."""

import inspect
import shutil
import textwrap
from collections.abc import Callable, Iterator
from typing import Any

from docstring_parser import parse

from deepshift.cli.arguments import data_section, parameters_of
from deepshift.cli.commands import COMMANDS, usage
from deepshift.runs.folder import plain
from deepshift.settings import defaults, write_yaml

GENERAL = {
    "config": "A YAML file of settings, or the name of a shipped one. Flags override it.",
    "print_config": "Print all the settings as YAML, and stop.",
}
LIGHTNING = {"seed_everything": "For fit, the same as --model.seed."}
OPTIMISING = {
    "optimizer": "A torch optimiser in place of the members' AdamW, as --optimizer SGD "
    "--optimizer.lr 0.1.",
    "lr_scheduler": "With --optimizer, a schedule, as --lr_scheduler StepLR "
    "--lr_scheduler.step_size 5.",
}
HINTS = {  # where a flag is given otherwise than the Python argument is
    "model": "As --model NAME and --model.SETTING VALUE.",
    "trainer": "As --trainer.SETTING VALUE, such as --trainer.devices 2, --trainer.max_epochs 5 "
    "or --trainer.logger CSVLogger.",
}
STORED = {"run", "ckpt_path", "init_from"}  # with one of these, that run has the defaults
INDENT = 26


def help_text(command: str, task: Callable[..., Any], given: dict[str, Any]) -> str:
    about, data = COMMANDS[command], data_section(task)
    own = {name: text for name, text in _docs(task).items() if name != "data"}
    own |= {name: f"{own[name]} {hint}" for name, hint in HINTS.items() if name in own}
    own |= GENERAL | (LIGHTNING if about.lightning else {})
    own |= OPTIMISING if command == "fit" else {}
    lines = [usage(command), "", f"{about.summary[0].upper()}{about.summary[1:]}."]
    lines += _listed("settings", "", own, defaults(task))
    if about.model:
        model = _model(command, given)
        docs = _docs(*model.documented())
        if docs := {
            name: docs[name] for name in model.settings if name != "name" and docs.get(name)
        }:
            title = f"settings of {model.settings['name']}; add --model NAME for another's"
            lines += _listed(title, "model.", docs, model.settings)
    lines += _listed("how to read FILE, which is --data.path", "data.", _docs(data), defaults(data))
    return "\n".join(lines)


def config_text(command: str, task: Callable[..., Any], given: dict[str, Any]) -> str:
    """As a config it asks for just what the flags did."""
    data, fresh = data_section(task), not any(map(given.get, STORED))
    own = {name: defaults(task).get(name) for name in parameters_of(task)} | given
    own = own | {key: given.get(key) for key in OPTIMISING} if command == "fit" else own
    own["data"] = (defaults(data) if fresh else {}) | given["data"]
    sections: dict[str, dict[str, str]] = {"data": _docs(data), "trainer": {}}
    if command == "fit" and fresh and (model := _model(command, given)).by_epochs:
        own["model"], sections["model"] = model.settings, _docs(*model.documented()) | {"name": ""}
    return "\n".join(_commented(plain(own), _docs(task) | OPTIMISING, sections))


def _model(command: str, given: dict[str, Any]) -> Any:
    from deepshift.models.registry import as_settings, build

    return build(as_settings(given.get("model"), str(COMMANDS[command].model)))


def _docs(*owners: Any) -> dict[str, str]:
    """What their docstrings say of each of their settings."""
    docs: dict[str, str] = {}
    for owner in owners:
        source = getattr(owner, "func", owner)  # of a partial
        described = [
            each.__doc__ or ""
            for each in (source.__init__, *getattr(source, "__mro__", [source])[::-1])
        ]
        texts = {p.arg_name: p.description or "" for d in described for p in parse(d).params}
        made = source.__init__ if hasattr(source, "training_step") else owner  # not its __new__
        names = parameters_of(owner) if inspect.isfunction(owner) else defaults(made)
        docs |= {name: " ".join(texts.get(name, "").split()) for name in names}
    return docs


def _listed(title: str, prefix: str, docs: dict[str, str], values: dict[str, Any]) -> Iterator[str]:
    width = max(min(shutil.get_terminal_size().columns, 100), 2 * INDENT)
    yield f"\n{title}:"
    for name, text in docs.items():
        text = text[:1].upper() + text[1:] if prefix == "model." else text
        if (value := values.get(name)) is not None:
            text += f" Default: {value if isinstance(value, str) else _inline(plain(value))}."
        head = f"  --{prefix}{name} ".ljust(INDENT)
        yield from textwrap.wrap(
            text.strip() or ".",
            width,
            initial_indent=head,
            subsequent_indent=" " * INDENT,
            break_on_hyphens=False,
        )


def _commented(
    values: dict[str, Any], docs: dict[str, str], sections: dict[str, dict[str, str]]
) -> Iterator[str]:
    for name, value in values.items():
        if name in sections and value:
            yield f"{name}:"
            yield from (f"  {line}" for line in _commented(value, sections[name], {}))
        else:
            yield f"{name}: {_inline(value)}" + (f"  # {docs[name]}" if docs.get(name) else "")


def _inline(value: Any) -> str:
    return write_yaml([value], default_flow_style=True, width=10**6).strip()[1:-1]
