"""The events file: days declared closed or open, and festivals, promotions and the like."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from deepshift.data.days.panel import Covariate, Status
from deepshift.data.days.tradingday import NO_DAY
from deepshift.data.sidefiles.covariates import FURTHEST
from deepshift.data.sidefiles.matching import SideFile
from deepshift.errors import UserError
from deepshift.tables import names
from deepshift.tables.cells import is_blank, label_key, labels, refuse_cells, within

MOST_KINDS = 50
_KIND = [
    "(event )?(kind|type|category)",
    "events?",
    "status",
    "(event )?name|what|description|reason",
]
_DECLARED = {
    Status.OPEN: "open|opened|opening|ouvert|geoffnet|abierto",
    Status.CLOSED: "closed?|closure|closing|shut|ferme|fermeture|geschlossen|cerrado",
}
_SHUT = "(closed|closures?|shut|shutdown|fermee?|fermeture|geschlossen|cerrad[oa])"
_OURS = (
    "(the )?(we|we re|store|shop|restaurant|cafe|bakery|pub|site|venue|business|all|temporar(il)?y"
    "|annual|planned|emergency|(bank |public )?holidays?|christmas|easter|summer|winter)( is| are)?"
)
_NOT_OURS = (
    "(roads?|streets?|st|bridge|highway|motorway|lane|station|line|metro|subway|car park|parking"
    "|schools?|offices?|competitor|rival|patio|terrace|garden|route|rue|strasse|calle)"
)
_PARTLY = (
    r"early|earlier|late|half|part|partly|partial(ly)?|until|till|after|before|from|not|\d+ ?[ap]m"
    r"|at \d+|morning|afternoon|evening|am|pm|(for|at) (breakfast|lunch|dinner)"
)


@dataclass(frozen=True)
class Events:
    declared: np.ndarray | None  # [series, day]
    known: dict[str, Covariate]  # `event_KIND`: 1 on its days and 0 on all others
    notes: list[str]


def read_events(
    file: SideFile, keys: pd.DataFrame, first: int, days: int, date_format: str | None
) -> Events:
    """The events on a grid that starts on day `first` and runs at least a year past `days`."""
    with within(file.name):
        columns = file.key_columns(keys)
        starts, ends, kinds = _read_rows(file, list(columns.values()), date_format)
        pairs = file.match(keys, columns)
        said = {kind: _status(kind) for kind in sorted(set(kinds[starts != NO_DAY]))}
    pairs = pairs[starts[pairs["row"]] != NO_DAY]
    width = int(np.clip(ends.max() - first + 1, days + 366, days + FURTHEST))
    declared = np.zeros((len(keys), width), np.int8)
    grids = {kind: np.zeros(declared.shape, np.float32) for kind in said if not said[kind]}
    # A store's own row comes after a row for all stores, and so overrides it.
    for row, series in pairs.groupby("row", sort=False)["series"]:
        span = slice(max(0, starts[row] - first), max(0, ends[row] - first + 1))
        if status := said[kinds[row]]:
            declared[series, span] = status
        else:
            grids[kinds[row]][series, span] = 1
    unmatched = np.setdiff1d(np.flatnonzero(starts != NO_DAY), pairs["row"])
    notes = [
        f"{file.name}, row {file.cells.index[row]} and any like it name a store or shift that is "
        "not in the sales, and were not used."
        for row in unmatched[:1]
    ]
    notes += _how_read(said)
    known = {f"event_{kind.replace(' ', '_')}": Covariate(grid) for kind, grid in grids.items()}
    return Events(declared if declared.any() else None, known, notes)


def _status(kind: str) -> Status | None:
    """What an event's words declare of the day, if anything."""
    text = names.words(kind)
    for status, word in _DECLARED.items():
        if re.fullmatch(word, text):
            return status
    if not re.search(rf"\b{_SHUT}\b", text) or re.search(rf"\b({_PARTLY})\b", text):
        return None
    if re.search(rf"\b({_NOT_OURS} (is |are )?{_SHUT}|^{_SHUT} (of )?{_NOT_OURS}$)\b", text):
        ours = re.match(rf"({_OURS} )*{_SHUT} (for|due|because|as)\b", text)
        return Status.CLOSED if ours else None
    apart = re.search(rf"[-–:,(] *{_SHUT}\W*$", names.plain(kind))  # Refit (closed)
    if apart or re.match(rf"({_OURS} )*{_SHUT}\b", text):
        return Status.CLOSED
    raise UserError(
        f'the event "{kind}" may or may not close the store. Write "closed" if it does, and '
        "otherwise name it without that word."
    )


def _how_read(said: dict[str, Status | None]) -> list[str]:
    """Notes on the events that speak of closing in more than one word."""
    return [
        f'The event "{kind}" is read as closed all day.'
        if status
        else f'The event "{kind}" does not close the store. Write "closed" if it should.'
        for kind, status in said.items()
        if re.search(rf"\b({_SHUT}|closing)\b", names.words(kind)) and " " in names.words(kind)
    ]


def _read_rows(file: SideFile, keys: list[str], date_format: str | None) -> tuple[np.ndarray, ...]:
    """Each row's first day, last day and kind."""
    cells = file.cells
    span = file.span_columns(date_format, keys)
    first = span[0]
    others = [name for name in cells if name not in span + keys]
    kind = names.best_named(others, _KIND) or others
    if len(kind) != 1:
        raise UserError('it needs one column "event" that says closed, open, festival or the like.')
    starts, ends = file.spans(span, date_format)
    unnamed = is_blank(cells[kind[0]])
    refuse_cells(cells[first], (starts == NO_DAY) & ~unnamed, "is not a date. Correct it.")
    kinds = np.array([label_key(label) for label in labels(cells[kind[0]])], object)
    if len(set(kinds)) > MOST_KINDS:
        raise UserError(
            f'column "{kind[0]}" has over {MOST_KINDS} kinds of event. Group them under a few, '
            "such as festival and promotion, so that each occurs often enough to learn from."
        )
    return np.where(unnamed, NO_DAY, starts), ends, kinds
