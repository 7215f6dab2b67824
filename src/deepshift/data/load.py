"""From settings to a Panel."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from deepshift.data import sample
from deepshift.data.panel import Covariate, Panel, Status
from deepshift.data.settings import DataSettings
from deepshift.data.table import read_table
from deepshift.settings import as_list


@dataclass(frozen=True)
class Reading:
    panel: Panel
    settings: DataSettings
    notes: list[str]

    def summary(self) -> str:
        return "\n".join([f"{self.panel.series} series, {self.panel.days} days.", *self.notes])


def load(settings: DataSettings, frame: pd.DataFrame | None = None) -> Reading:
    """Read a daily table."""
    simulated = frame is None and not settings.path
    if simulated:
        frame = sample.daily_table()
        settings = replace(settings, country=settings.country or sample.COUNTRY)
    elif frame is None:
        settings = replace(settings, path=str(Path(str(settings.path)).resolve()))
        frame = read_table(str(settings.path))
    assert frame is not None
    names = {name.lower(): name for name in frame}

    def pick(given: object, *usual: str) -> list[str]:
        return [names[n.lower()] for n in as_list(given) or [n for n in usual if n in names][:1]]

    series = pick(settings.series, "series", "store", "air_store_id")
    dates = pd.to_datetime(frame[pick(settings.time, "date", "visit_date")[0]])
    value = frame[pick(settings.value, "sales", "visitors")[0]]
    day = (dates - dates.min()).dt.days.to_numpy()
    code, keys = np.zeros(len(frame), int), pd.DataFrame(index=range(1))
    if series:
        code = frame.groupby(series).ngroup().to_numpy()
        keys = frame.groupby(series).size().index.to_frame(index=False).astype(str)

    def grid(column: pd.Series, dtype: type = np.float32) -> np.ndarray:
        values: np.ndarray = np.full((len(keys), day.max() + 1), np.nan, dtype)
        values[code, day] = column
        return values

    days = day[value.notna()].max() + 1
    sales = grid(value, np.float64)[:, :days]
    panel = Panel(
        keys,
        dates.min(),
        sales,
        np.where(np.isnan(sales), Status.MISSING, Status.OPEN).astype(np.int8),
        (settings.country,) * len(keys),
        known={n: Covariate(grid(frame[n])) for n in pick(settings.known)},
        past={n: Covariate(grid(frame[n])[:, :days]) for n in pick(settings.past)},
        simulated=simulated,
    )
    return Reading(panel, settings, ["These sales are simulated."] if simulated else [])
