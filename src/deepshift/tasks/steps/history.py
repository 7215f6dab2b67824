"""The sales that an earlier run rested on, and whether today's sales still have them."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from deepshift.data.days.closures import INACTIVE_AFTER
from deepshift.data.days.panel import Panel
from deepshift.data.given import FRAME, Data, Source, given_settings, read
from deepshift.data.reading import Reading
from deepshift.errors import UserError
from deepshift.evaluation.finishing import SHORT_DAYS
from deepshift.features.targets import LEVEL_DAYS
from deepshift.models.saved import Saved
from deepshift.planning.rows import first_of_store
from deepshift.runs.folder import Run
from deepshift.settings import paths_of, some

RECENT_FILE = "recent.parquet"
ALIKE = 0.01  # the share by which two exports of one day's sales may differ


def recent_sales(reading: Reading, days: int = SHORT_DAYS) -> pd.DataFrame:
    """`store, date, sales` for each store's trading days among the last `days`."""
    panel = reading.panel
    by_store = pd.DataFrame(panel.sales[:, -days:]).groupby(first_of_store(reading.series)).sum()
    row, day = np.nonzero(by_store.to_numpy() > 0)
    stores = np.array([reading.label(series, shift=False) for series in by_store.index], object)
    dates, sales = panel.dates()[-days:][day], by_store.to_numpy()[row, day]
    return pd.DataFrame({"store": stores[row], "date": dates, "sales": sales})


def reaches_back(panel: Panel, saved: Saved[Any]) -> bool:
    """Whether every series began well before the run's last day. It is the usual case."""
    early = max(panel.day(saved.last_day) - SHORT_DAYS + 1, 0)
    return bool((panel.sales[:, :early] > 0).any(axis=1).all())


def read_for_model(run: Run, saved: Saved[Any], source: Source, data: Data) -> Reading:
    """The sales for a saved model, with both recorded in the run's config."""
    reading = read_with_history(source, data, saved, saved.data)
    run.write_config({"ckpt_path": saved.path.resolve(), "data": asdict(reading.settings)})
    return reading


def read_with_history(
    source: Source, data: Data, saved: Saved[Any], stored: Mapping[str, Any]
) -> Reading:
    """Today's sales; joined to the run's own files if they lack the weeks that those held."""
    fresh = read(source, data, stored)
    if not stored.get("path") or fresh.settings.start != stored.get("start"):
        return fresh  # the run was simulated, or the user has said where the history starts
    if reaches_back(fresh.panel, saved):
        return fresh
    now = recent_sales(fresh, fresh.panel.days)
    firsts = now.groupby("store")["date"].min()
    if not (firsts > saved.last_day - pd.Timedelta(days=SHORT_DAYS)).any():
        return fresh
    try:
        before = pd.read_parquet(saved.path.parent / RECENT_FILE, columns=list(now))
    except (OSError, ValueError):  # a checkpoint by itself, with nothing to check against
        if fresh.panel.day(saved.last_day) + 1 < fresh.panel.days < LEVEL_DAYS:
            raise UserError(
                f"These sales cover only {fresh.panel.days} days. Give the history before them "
                f"too. To forecast from these days alone, add --data.start {fresh.panel.start:%F}."
            ) from None
        return fresh
    cut = _cut_off(before, now[now["store"].isin(before["store"])])
    if cut.empty:
        return fresh
    if FRAME not in (stored["path"], fresh.settings.path):
        old = [str(path) for path in paths_of(stored["path"])]
        paths = list(dict.fromkeys([*old, *map(str, paths_of(fresh.settings.path))]))
        with suppress(UserError):  # those files have gone, or do not fit these
            joined = read(None, given_settings(data) | {"path": paths}, stored)
            if _holds(recent_sales(joined, joined.panel.days), cut):
                note = (
                    "These sales lack the run's history, so they are joined to its files: "
                    f"{some(Path(path).name for path in old)}. If they are another store's, "
                    f"add --data.start {fresh.panel.start:%F}."
                )
                return replace(joined, notes=[note, *joined.notes])
    store = cut["store"].iloc[0]
    raise UserError(
        f"The sales{store and f' of {store}'} start on {firsts[store]:%F}, without the history "
        f"that {saved.path.parent} had, and its own files cannot be joined to them. Give the old "
        "and new exports together, as several files or a folder. To forecast from these days "
        f"alone, add --data.start {fresh.panel.start:%F}."
    )


def _cut_off(before: pd.DataFrame, now: pd.DataFrame) -> pd.DataFrame:
    """The run's days that come before the first that the same store has `now`."""
    first = now.groupby("store")["date"].min().reindex(before["store"]).set_axis(before.index)
    last = before.groupby("store")["date"].transform("max")
    # A store's name may be missing or reused. Days at the edge of an export may be partial.
    shared = before[(before["date"] > first) & (before["date"] < last)]
    same = (_change(shared, now).abs() <= ALIKE).groupby(shared["store"]).any()
    other = before["store"].isin(same.index[~same])
    other |= (before["store"] == "") & ((first - last).dt.days > INACTIVE_AFTER)
    return before[(before["date"] < first) & ~other]


def _holds(sales: pd.DataFrame, days: pd.DataFrame) -> bool:
    """Whether `sales` have all of the `days`, and most of them unchanged."""
    change = _change(days, sales)
    return bool(change.notna().all() and (change.abs() <= ALIKE).mean() >= 0.5)


def _change(days: pd.DataFrame, sales: pd.DataFrame) -> pd.Series:
    """The share by which `sales` differ on each of the `days`; NaN where they lack it."""
    found = days.merge(sales, "left", ["store", "date"], suffixes=("", "_now"))
    return (found["sales_now"] / found["sales"] - 1).set_axis(days.index)
