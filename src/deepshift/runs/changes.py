"""What must stay the same for unfinished work to go on, and how it has changed."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from deepshift.runs.folder import plain


def sales_identity(panel: Any) -> dict[str, Any]:
    """The hash tells that a panel has changed, and the rest usually tells how."""
    return {
        "series": panel.series,
        "first day": f"{panel.start:%F}",
        "last day": f"{panel.date(panel.days - 1):%F}",
        "total": round(float(np.nansum(panel.sales)), 2),
        "holidays": sorted(set(filter(None, panel.countries))),
        "covariates": sorted(panel.known | panel.past | panel.static),
        "hash": panel.digest()[:16],
    }


def changes(was: Mapping[str, Any], now: Mapping[str, Any]) -> str:
    """In words, such as `model.lr was 0.005 and is 0.01`. Empty if there are none."""
    return "; ".join(_changes(plain(was), plain(now), ""))


def _changes(was: Any, now: Any, name: str) -> Iterator[str]:
    if isinstance(was, dict) and isinstance(now, dict):
        for key in was | now:
            yield from _changes(was.get(key), now.get(key), f"{name}.{key}" if name else key)
    elif was != now:
        was, now = ("unset" if value is None else value for value in (was, now))
        yield f"{name} was {was} and is {now}"
