"""The manifest, the config and the tables in a run folder of an earlier format."""

import os
from pathlib import Path
from typing import Any

import pandas as pd

from deepshift.runs.files import digest


def with_digests(manifest: dict[str, Any], path: Path) -> dict[str, Any]:
    """The manifest at `path`, with the digests of the files that its run wrote.

    Format 1 stored none, but wrote its manifest last of all. A file that is no newer is its own.
    """
    if "digests" in manifest:
        return manifest
    files = [path.parent / Path(name).name for name in manifest.get("files", [])]
    own = [file for file in files if file.is_file() and _no_later(file.stat(), path.stat())]
    return manifest | {"files": [file.name for file in own], "digests": list(map(digest, own))}


def _no_later(one: os.stat_result, other: os.stat_result) -> bool:
    return one.st_mtime_ns <= other.st_mtime_ns and one.st_ctime_ns <= other.st_ctime_ns


def migrated_config(config: dict[str, Any], version: int) -> dict[str, Any]:
    """The config.yaml of a `forecast` of that format, in today's settings."""
    if version == 1 and "data" in config:
        return config | {"data": without_items(dict(config["data"]))}
    return config


def without_items(data: dict[str, Any]) -> dict[str, Any]:
    """The `data` settings of format 1, which took every series for a store, never an item."""
    return {"item": "none"} | data


def adjustments_of(
    adjusted: pd.DataFrame | None, forecast: pd.DataFrame, keys: list[str]
) -> pd.DataFrame:
    """A run's adjusted.csv, or without one, what its forecast.csv tells of the adjustments.

    Format 1 wrote only a reason beside each adjusted forecast. `keys` identify a row of either.
    """
    if adjusted is not None:
        return adjusted
    rows = forecast.reindex(columns=[*keys, "reason", "forecast", "unadjusted"])
    rows = rows[rows["reason"].fillna("") != ""]
    since = rows.groupby("reason")["date"].transform("min")
    return rows.assign(since=since, change=rows["forecast"] - rows["unadjusted"])
