"""The sales that are to be worked on, however the caller gives them."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from deepshift.data.load import Reading, load
from deepshift.data.reading import NOT_DAILY
from deepshift.data.settings import DataSettings
from deepshift.errors import UserError
from deepshift.settings import checked, defaults

FRAME = "<DataFrame>"  # recorded in place of a path
_REOPENING = ("time", "value", "subtract", "series", "item", "wide")  # idle columns may matter now
Source: TypeAlias = str | Path | pd.DataFrame | None
Data = DataSettings | Mapping[str, Any] | None


def given_settings(data: Data) -> dict[str, Any]:
    """Those that the caller chose. In a mapping, one that equals its default is a choice too."""
    if isinstance(data, DataSettings):
        unset = defaults(DataSettings)
        data = {name: value for name, value in asdict(data).items() if value != unset[name]}
    return {name: value for name, value in (data or {}).items() if (name, value) != ("path", None)}


def read(
    source: Source, data: Data, stored: Mapping[str, Any] | None = None, daily: bool = True
) -> Reading:
    """Read `source`, or `data.path`. A run's `stored` settings fill in what `data` leaves out.

    Weekly or monthly totals are refused if the sales must be `daily`.
    """
    given = given_settings(data)
    frame = source if isinstance(source, pd.DataFrame) else None
    chosen = given | ({"path": str(source)} if isinstance(source, str | Path) else {})
    try:
        reading = load(over_stored(chosen, stored, framed=frame is not None), frame)
    except UserError as error:
        error.choices = [given | choice for choice in error.choices]
        raise
    if daily and not reading.daily:
        raise UserError(NOT_DAILY)
    if frame is None:
        return reading
    return replace(reading, settings=replace(reading.settings, path=FRAME))


def over_stored(
    given: Mapping[str, Any], stored: Mapping[str, Any] | None, framed: bool
) -> DataSettings:
    """The `given` settings over a run's. The sales are `framed` if they come as a DataFrame."""
    kept = dict(stored or {})
    if kept.get("path") == FRAME and not framed and "path" not in given:
        raise UserError("That run was given its sales as a DataFrame, so name the sales to use.")
    if framed or "path" in given:  # other sales, to which the old span does not apply
        kept |= {"path": None, "end": None}
    if any(name in given and given[name] != kept.get(name) for name in _REOPENING):
        kept["ignore"] = None
    return DataSettings(**checked(DataSettings, kept | dict(given), "data"))
