"""The events file: days declared closed or open, and festivals, promotions and the like."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from deepshift.data.apply.tradingday import NO_DAY
from deepshift.data.days.grid import Grid
from deepshift.data.days.panel import Covariate, Status
from deepshift.data.sidefiles.covariates import FURTHEST
from deepshift.data.sidefiles.matching import REMARK, SideFile
from deepshift.errors import UserError
from deepshift.tables import names
from deepshift.tables.cells import (
    NO,
    YES,
    is_blank,
    label_key,
    labels,
    matching,
    one_of,
    refuse_cells,
    within,
)

MOST_KINDS = 50
_KIND = [
    "(event )?(kind|type|category)",
    "events?",
    "status",
    "(event )?name|what|description|reason",
]
_DECLARED = {
    Status.OPEN: "open|opened|opening|ouvert|geoffnet|abierto",
    Status.CLOSED: "closed?|closure|closing|shut|ferme|fermeture|geschlossen|cerrado"
    "|not (open|opening|trading)|no (trading|service)",
}
_SHUT = (
    "(not (open|trading)|closed|closures?|shut|shutdown|fermee?|fermeture|geschlossen|cerrad[oa])"
)
_OURS = (
    "(the )?(we|we re|store|shop|restaurant|cafe|bakery|pub|site|venue|business|all|temporar(il)?y"
    "|annual|planned|emergency|(bank |public )?holidays?|christmas|easter|summer|winter)( is| are)?"
)
_NOT_OURS = (
    "(roads?|streets?|st|bridge|highway|motorway|lane|station|line|metro|subway|car park|parking"
    "|schools?|offices?|competitor|rival|patio|terrace|garden|route|rue|strasse|calle)"
)
_PARTLY = (
    r"early|earlier|late|half|part|partly|partial(ly)?|until|till|after|before|from"
    r"|not(?! open| trading)|\d+ ?[ap]m"
    r"|at \d+|morning|afternoon|evening|am|pm|(for|at) (breakfast|lunch|dinner)"
)


@dataclass(frozen=True)
class Events:
    declared: np.ndarray | None  # [series, day]
    known: dict[str, Covariate]  # `event_KIND`: 1 on its days and 0 on all others
    notes: list[str]


def read_events(
    file: SideFile, grid: Grid, stores: pd.DataFrame, date_format: str | None
) -> Events:
    """The events on a grid that runs at least a year past the sales.

    `stores` has the series columns of further stores that a row may name, to no effect.
    """
    keys, first, days = grid.keys, grid.first, grid.days
    with within(file.name):
        columns = file.key_columns(keys)
        starts, ends, kinds, stated = _read_rows(file, list(columns.values()), date_format)
        file.require_matched(starts != NO_DAY, pd.concat([keys, stores]), columns)
        pairs = file.match(keys, columns)
        described = (starts != NO_DAY) & (stated != Status.CLOSED) & (kinds != "")
        said = {kind: _status(kind) for kind in sorted(set(kinds[described]))}
    pairs = pairs[starts[pairs["row"]] != NO_DAY]
    width = int(np.clip(ends.max() - first + 1, days + 366, days + FURTHEST))
    declared = np.zeros((len(keys), width), np.int8)
    grids = {kind: np.zeros(declared.shape, np.float32) for kind in said if not said[kind]}
    # A store's own row comes after a row for all stores, and so overrides it.
    for row, series in pairs.groupby("row", sort=False)["series"]:
        span = slice(max(0, starts[row] - first), max(0, ends[row] - first + 1))
        if status := stated[row] or said.get(kinds[row]):
            declared[series, span] = status
        if kinds[row] in grids and status != Status.CLOSED:
            grids[kinds[row]][series, span] = 1
    notes = file.notes + _how_read(said)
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
    """Each row's first day, last day and kind, and the status that another column states."""
    cells = file.cells
    span = file.span_columns(date_format, keys)
    others = file.others(span + keys)
    stating = [name for name in others if _states(cells[name])]
    if len(others) > 1 and names.best_named(others, _KIND[:2]):  # a status beside the event
        stating = list(dict.fromkeys(stating + names.named(others, "status")))
    free = [name for name in others if name not in stating]
    kind = names.best_named(free, _KIND)[:1] or (free if len(free) == 1 and not stating else [])
    if not kind + stating:
        raise UserError('it needs one column "event" that says closed, open, festival or the like.')
    remarks = names.named(free, "events?") + names.named(free, REMARK)
    file.require_understood(
        span + keys + kind + stating + remarks,
        'An events file has "date" and "event", and may have "end", "status", "shift", "note" and '
        "the store. Rename the column or remove it.",
    )
    starts, ends = file.spans(span, date_format)
    stated = np.max([np.zeros(len(cells), np.int8), *(_stated(cells[n]) for n in stating)], axis=0)
    named = labels(cells[kind[0]]) if kind else [""] * len(cells)
    kinds = np.array([label_key(label) for label in named], object)
    meant = (kinds != "") | (stated > 0)
    refuse_cells(cells[span[0]], (starts == NO_DAY) & meant, "is not a date. Correct it.")
    if said := [name for name in kind + stating if names.named([name], "|".join(_KIND[:2]))]:
        refuse_cells(cells[span[0]], (starts != NO_DAY) & ~meant, f'has nothing in "{said[0]}".')
    shut = (stated == Status.CLOSED) | np.array(
        [bool(re.search(rf"\b{_SHUT}\b", names.words(k))) for k in kinds]
    )
    for name in set(remarks) - set(kind):
        doubt = f'may close the store. If it does, write "closed" in "{(kind + stating)[0]}".'
        refuse_cells(cells[name], matching(cells[name], rf"({_OURS} )*{_SHUT}\b.*") & ~shut, doubt)
    if len(set(kinds)) > MOST_KINDS:
        raise UserError(
            f'column "{kind[0]}" has over {MOST_KINDS} kinds of event. Group them under a few, '
            "such as festival and promotion, so that each occurs often enough to learn from."
        )
    return np.where(meant, starts, NO_DAY), ends, kinds, stated


def _states(column: pd.Series) -> bool:
    """Whether the column says only whether the store is open, or is headed as if it did."""
    only = (is_blank(column) | (_declared(column) > 0)).all()
    return bool(
        only or names.named([str(column.name)], "|".join([*_DECLARED.values(), "open closed"]))
    )


def _declared(column: pd.Series) -> np.ndarray:
    found = labels(column)
    said = [
        [bool(re.fullmatch(w, names.words(label))) * s for s, w in _DECLARED.items()]
        for label in found.categories
    ]
    return np.max(said, axis=1).astype(np.int8)[found.codes]


def _stated(column: pd.Series) -> np.ndarray:
    """From open and closed, or from yes and no under one of those words."""
    stated = _declared(column)
    yes, no = (matching(column, one_of(words)) for words in (YES, NO))
    if names.named([str(column.name)], _DECLARED[Status.CLOSED]):
        stated[yes] = Status.CLOSED
    elif names.named([str(column.name)], _DECLARED[Status.OPEN]):
        stated[yes], stated[no] = Status.OPEN, Status.CLOSED
    refuse_cells(column, (stated == 0) & ~no & ~is_blank(column), "is neither open nor closed.")
    return stated
