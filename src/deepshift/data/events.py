"""The events file: days declared closed or open, and festivals, promotions and the like."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from deepshift.data import names
from deepshift.data.cells import is_blank, label_key, labels, refuse_cells, within
from deepshift.data.columns import find_time
from deepshift.data.covariates import FURTHEST
from deepshift.data.panel import Covariate, Status
from deepshift.data.sidefiles import SideFile
from deepshift.data.tradingday import NO_DAY
from deepshift.errors import UserError

MOST_KINDS = 50
_KIND = [
    "(event )?(kind|type|category)",
    "events?",
    "status",
    "(event )?name|what|description|reason",
]
_FIRST, _LAST = (
    "(start|from|first|begin)( date| day)?|date from",
    "(end|to|until|last)( date| day)?|date to",
)
_DECLARED = {
    Status.OPEN: "open|opened|opening|ouvert|geoffnet|abierto",
    Status.CLOSED: "closed?|closure|closing|shut|ferme|fermeture|geschlossen|cerrado",
}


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
    pairs = pairs[starts[pairs["row"]] != NO_DAY]
    width = int(np.clip(ends.max() - first + 1, days + 366, days + FURTHEST))
    declared = np.zeros((len(keys), width), np.int8)
    grids = {
        kind: np.zeros(declared.shape, np.float32)
        for kind in sorted(set(kinds[starts != NO_DAY]))
        if not _status(kind)
    }
    # A store's own row comes after a row for all stores, and so overrides it.
    for row, series in pairs.groupby("row", sort=False)["series"]:
        span = slice(max(0, starts[row] - first), max(0, ends[row] - first + 1))
        if status := _status(kinds[row]):
            declared[series, span] = status
        else:
            grids[kinds[row]][series, span] = 1
    unmatched = np.setdiff1d(np.flatnonzero(starts != NO_DAY), pairs["row"])
    notes = [
        f"{file.name}, row {file.cells.index[row]} and any like it name a store or shift that is "
        "not in the sales, and were not used."
        for row in unmatched[:1]
    ]
    known = {f"event_{kind.replace(' ', '_')}": Covariate(grid) for kind, grid in grids.items()}
    return Events(declared if declared.any() else None, known, notes)


def _status(kind: str) -> Status | None:
    return next((status for status, said in _DECLARED.items() if names.named([kind], said)), None)


def _read_rows(file: SideFile, keys: list[str], date_format: str | None) -> tuple[np.ndarray, ...]:
    """Each row's first day, last day and kind."""
    cells = file.cells
    last = names.named(cells, _LAST)[:1]
    first = (names.named(cells, _FIRST) or find_time(cells, date_format, keys + last))[0]
    others = [name for name in cells if name not in [first, *last, *keys]]
    kind = names.best_named(others, _KIND) or others
    if len(kind) != 1:
        raise UserError('it needs one column "event" that says closed, open, festival or the like.')
    starts = file.days(first, date_format)
    ends = file.days(last[0], date_format) if last else starts
    ends = np.where(ends == NO_DAY, starts, ends)
    unnamed = is_blank(cells[kind[0]])
    refuse_cells(cells[first], (starts == NO_DAY) & ~unnamed, "is not a date. Correct it.")
    refuse_cells(cells[first], ends < starts, "is after the event's end. Correct one of them.")
    kinds = np.array([label_key(label) for label in labels(cells[kind[0]])], object)
    if len(set(kinds)) > MOST_KINDS:
        raise UserError(
            f'column "{kind[0]}" has over {MOST_KINDS} kinds of event. Group them under a few, '
            "such as festival and promotion, so that each occurs often enough to learn from."
        )
    return np.where(unnamed, NO_DAY, starts), ends, kinds
