"""Notes on a plan's statuses and flags, for the manager to check."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from deepshift.data.reading import Reading
from deepshift.evaluation.finishing import MAY_BE_CLOSED, SHORT_DAYS, SHORT_HISTORY
from deepshift.planning.rows import first_of_store
from deepshift.settings import some

LISTED_DAYS = 7


def status_notes(reading: Reading, rows: pd.DataFrame, flags: np.ndarray) -> Iterator[str]:
    """rows: the plan's forecasts; flags: the `store_flags` of its series."""
    if (doubtful := rows["flag"] == MAY_BE_CLOSED).any():
        yield (
            f"Will you be open on {_days(reading, rows, doubtful)}? Earlier sales leave that in "
            f"doubt, so the plan assumes that you will. {_how_to_declare('closed', reading)}"
        )
    short = flags == SHORT_HISTORY
    if short.any():
        stores = some(reading.label(int(series), shift=False) for series in np.flatnonzero(short))
        yield (
            f"History is short{stores and f' for {stores}'}: under {SHORT_DAYS // 7} weeks of "
            "sales, so take the forecast as a rough guide."
        )
    if (assumed := (rows["status"] == "assumed-closed") & short[rows["series"]]).any():
        yield (
            f"The plan assumes that you are closed on {_days(reading, rows, assumed)}, as such "
            f"days have had no sales so far. {_how_to_declare('open', reading)}"
        )


def _how_to_declare(status: str, reading: Reading) -> str:
    """A row with a date alone would apply to every store and shift."""
    keys = reading.panel.keys.drop(columns=list(reading.panel.items))
    columns = ", ".join(["date", *(name for name in keys if keys[name].nunique() > 1)])
    return f'If not, give the {columns} and "{status}" in an events file (--data.events).'


def _days(reading: Reading, rows: pd.DataFrame, chosen: pd.Series) -> str:
    """The dates of the `chosen` rows, each with the stores or shifts that it concerns."""
    days = [
        f"{date:%a} {date.day} {date:%b}{_where(reading, series.to_numpy())}"
        for date, series in rows.loc[chosen, "series"].groupby(rows["date"])
    ]
    return some(days, LISTED_DAYS)


def _where(reading: Reading, series: np.ndarray) -> str:
    """A store's name stands for all of its series, and nothing for all stores."""
    panel, store = reading.panel, first_of_store(reading.series)
    if len(series) == panel.series:
        return ""
    whole = np.bincount(store[series], minlength=panel.series) == np.bincount(
        store, minlength=panel.series
    )
    keys = panel.keys.drop(columns=list(panel.items)).to_numpy()
    names = (
        reading.label(own, shift=False) if whole[store[own]] else " / ".join(keys[own])
        for own in series
    )
    return f" ({some(names, 3)})"
