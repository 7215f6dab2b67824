"""Rows that say the same thing twice: a stretch exported again, or a date that a table repeats."""

from itertools import combinations

import numpy as np
import pandas as pd

from deepshift.data.apply.ledger import Reason
from deepshift.data.apply.lines import Lines
from deepshift.data.apply.roles import FILE
from deepshift.data.apply.tradingday import day_text
from deepshift.errors import Doubt
from deepshift.tables.timestamps import DAY

SEAM = 6 * 60  # minutes by which consecutive exports may interlock, as orders stay open overnight


def drop_reexports(lines: Lines, overlap: str | None) -> None:
    """Count once what several files hold. Identical lines within one file are real sales."""
    if len(lines.exports) == 1 or overlap == "add":
        return
    ends = np.cumsum([len(export.rows) for export in lines.exports])
    used = lines.used
    files = [
        np.flatnonzero(used[end - len(e.rows) : end]) + end - len(e.rows)
        for e, end in zip(lines.exports, ends, strict=True)
    ]
    files = [rows for rows in files if rows.size]
    spans = [
        (lines.day[rows].min(), lines.day[rows].max(), set(np.unique(lines.store[rows])))
        for rows in files
    ]
    order = sorted(range(len(files)), key=lambda file: spans[file][1])  # the latest ends last
    for one, other in combinations(order, 2):
        if spans[other][0] <= spans[one][1] and spans[one][2] & spans[other][2]:
            _compare(lines, files[one], files[other], overlap)


def _compare(lines: Lines, earlier: np.ndarray, later: np.ndarray, overlap: str | None) -> None:
    """Match two files row by row, for each store over the time and on the days that both cover."""
    both = [_describe(lines, rows) for rows in (earlier, later)]
    one, other = (
        frame.groupby("store")["moment"].agg(["min", "max"]).reindex(range(len(lines.stores)))
        for frame in both
    )
    first, last = (
        np.maximum(one["min"], other["min"]).to_numpy(),
        np.minimum(one["max"], other["max"]).to_numpy(),
    )
    shared = np.intersect1d(*(frame["cell"].unique() for frame in both))
    old, new = (
        f[f["moment"].between(first[f["store"]], last[f["store"]]) & f["cell"].isin(shared)]
        for f in both
    )
    if overlap == "latest":
        lines.reason[old["line"]] = Reason.REPLACED
        return
    key = ["store", "cell", "moment", "service", "cents"]
    old, new = (frame.assign(nth=frame.groupby(key).cumcount()) for frame in (old, new))
    pairs = old.merge(new, "outer", [*key, "nth"], suffixes=("_old", "_new"))
    matched = pairs["line_old"].notna() & pairs["line_new"].notna()
    odd = pairs[~matched & (pairs["cents"] != 0)]
    if lines.minute is not None:
        store = odd["store"].to_numpy()
        staggered = ((one["min"] - other["min"]) * (one["max"] - other["max"]) > 0).to_numpy()
        consecutive = (staggered & (last - first < SEAM))[store]
        # An export may start or end in the middle of a minute.
        at_edge = (odd["moment"] == first[store]) | (odd["moment"] == last[store])
        odd = odd[~np.where(np.isin(store, pairs.loc[matched, "store"]), at_edge, consecutive)]
    if len(odd):
        raise _disagreement(lines, old, new, odd["cell"].iloc[0])
    lines.reason[pairs.loc[matched, "line_old"].to_numpy(int)] = Reason.REPEATED


def _describe(lines: Lines, rows: np.ndarray) -> pd.DataFrame:
    day = lines.day[rows].astype(np.int64)
    return pd.DataFrame(
        {
            "line": rows,
            "store": lines.store[rows],
            "cell": day * len(lines.stores) + lines.store[rows],
            "moment": day * DAY + (0 if lines.minute is None else lines.minute[rows]),
            "service": 0 if lines.service is None else lines.service.codes[rows],
            "cents": np.round(100 * lines.amount[rows]),
        }
    )


def _disagreement(lines: Lines, old: pd.DataFrame, new: pd.DataFrame, cell: int) -> Doubt:
    def side(frame: pd.DataFrame) -> str:
        rows = frame[frame["cell"] == cell]
        return f"{len(rows):,} rows worth {rows['cents'].sum() / 100:,.2f}"

    names = [
        lines.exports[lines.file[f["line"].iloc[0]]].name if len(f) else "another file"
        for f in (old, new)
    ]
    day = day_text(cell // len(lines.stores))
    parts = [export.table.part for export in lines.exports if export.table.part]
    return Doubt(
        f"{names[0]} and {names[1]} overlap and disagree: for {day} "
        f"one has {side(old)}, the other {side(new)}. They may be different stores, separate tills "
        "of one store, or two reports of the same sales.",
        {"series": [FILE, *(name for name in lines.exports[0].roles.series if name != FILE)]},
        *({"overlap": overlap} for overlap in ("add", "latest")),
        *({"sheet": [part]} for part in parts if len(set(parts)) == len(lines.exports)),
    )


def drop_repeated_totals(lines: Lines, overlap: str | None) -> None:
    """Among totals, a row that is there twice is set aside, and two that conflict are a doubt."""
    rows = np.flatnonzero(lines.used)
    cell = lines.store[rows].astype(np.int64) * 2**20 + lines.day[rows]
    if lines.service is not None:
        cell = cell * len(lines.service.categories) + lines.service.codes[rows]
    if lines.minute is not None:
        cell = cell * 2 * DAY + lines.minute[rows]
    if overlap == "add":
        cell = cell * len(lines.exports) + lines.file[rows]
    if np.diff(np.sort(cell)).all():  # much quicker than finding the rows
        return
    order = np.argsort(cell, kind="stable")
    again = np.flatnonzero(np.diff(cell[order]) == 0)
    first, second = rows[order[again]], rows[order[again + 1]]
    conflicts = np.flatnonzero(~np.isclose(lines.amount[first], lines.amount[second], rtol=1e-12))
    if conflicts.size:
        one, other = first[conflicts[0]], second[conflicts[0]]
        raise Doubt(
            f"{lines.place(one)} and {lines.place(other)} give different sales for the same date, "
            f"{day_text(lines.day[one])}: {lines.amount[one]:,.2f} and {lines.amount[other]:,.2f}. "
            "Remove the duplicate. If a column tells the rows apart, name it with --data.series.",
            {"kind": "lines"},
        )
    lines.reason[second] = Reason.REPEATED
