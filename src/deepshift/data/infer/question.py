"""A question about a file: each reading in plain words, with its total and its flags."""

import json
import shlex
from typing import Any

import numpy as np

from deepshift.data.apply.ledger import WORDING, Reason
from deepshift.data.apply.lines import Lines
from deepshift.errors import Doubt, UserError
from deepshift.settings import some

Answers = dict[str, Any]  # `data` settings
DOUBTS_SHOWN = 3
_WORDS = {
    "sheet": "from {}",
    "time": "timed by {}",
    "date_format": "dates read as {}",
    "decimal": 'with "{}" as the decimal mark',
    "wide": "a column each for {}",
    "keep": "counting {}",
    "refunds": "taking back {}",
    "exclude": "without {}",
    "end": "ending on {}",
}


def question(
    doubts: list[Doubt], failures: list[UserError], readings: list[tuple[Answers, str]]
) -> UserError:
    """`readings` are the choices, each with its description."""
    first, *others = list(dict.fromkeys(map(str, doubts)))[:DOUBTS_SHOWN]
    lines = [first, *(f"Also, {doubt}" for doubt in others)]
    lines += [f"One way to read it fails: {failure}" for failure in failures[:1]]
    lines.append("\nAdd the flags of the reading that is right:")
    for number, (answers, words) in enumerate(readings, 1):
        lines += [f"{number:>3}. {words}", f"     {flags(answers)}"]
    lines.append("If none is, name the columns yourself: see --data.value and --data.series.")
    text = "".join(c if c.isprintable() or c == "\n" else " " for c in "\n".join(lines))
    return UserError(text, [answers for answers, _ in readings])


def in_words(answers: Answers, lines: Lines, noun: str) -> str:
    """What is added up, what the answers decide, the stores, and the total."""
    said = [str(lines.exports[0].roles.measure)]
    said += [
        _WORDS[n].format(_spelled(own))
        for n, own in answers.items()
        if n in _WORDS and own != "none"
    ]
    if {"marks", "goods", "overlap"} & set(answers) and not lines.used.all():
        reasons = (WORDING[Reason(why)] for why in np.unique(lines.reason[~lines.used]))
        said.append(f"leaving out what is {some(reasons)}")
    stores = len(np.unique(lines.store[lines.used]))
    said.append(f"{stores:,} {noun}s by {', '.join(lines.stores)}" if stores > 1 else f"one {noun}")
    return f"{'; '.join(said)}: {lines.amount[lines.used].sum():,.2f}"


def flags(answers: Answers) -> str:
    """As they are typed. With `value`, whatever is not given is none."""
    given = {
        name: own
        for name, own in answers.items()
        if own or (own is not None and "value" not in answers)
    }
    plain = [
        json.dumps(own, ensure_ascii=False) if _has_marks(own) else _spelled(own)
        for own in given.values()
    ]
    return " ".join(
        f"--data.{name} {shlex.quote(text)}" for name, text in zip(given, plain, strict=True)
    )


def _has_marks(value: Any) -> bool:
    """Whether a list or a mapping has names that would be split if it were written plainly."""
    if isinstance(value, dict):
        return _has_marks([*value, *(word for words in value.values() for word in words)])
    return isinstance(value, list) and any(set(str(name)) & set(",=[{") for name in value)


def _spelled(value: Any) -> str:
    if isinstance(value, dict):
        return ",".join(f"{column}={_spelled(words)}" for column, words in value.items())
    return (",".join(map(str, value)) or "none") if isinstance(value, list) else str(value)
