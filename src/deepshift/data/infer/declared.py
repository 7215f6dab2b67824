"""Declared layouts: what is known of one till's report, kept in a data file and not in code."""

from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any

import yaml

from deepshift.data.apply.roles import ROW_SETTINGS
from deepshift.data.settings import DataSettings, rows_by_value, with_rows
from deepshift.errors import UserError
from deepshift.settings import checked, existing, paths_of, read_yaml
from deepshift.tables.names import match_column

FOLDER = Path(__file__).with_name("layouts")


@dataclass(frozen=True)
class Layout:
    name: str
    headers: list[str]  # that together identify the report
    data: dict[str, Any] = field(default_factory=dict)  # its settings
    source: str | None = None  # the vendor's page that defines its fields
    checked: bool = False  # on a real export


def find_layout(columns: list[str], setting: str | None) -> Layout | None:
    """The layout whose headers are all there: the user's own first, and then the most exact."""
    if setting == "none":
        return None
    for layouts in (
        [own for path in paths_of(setting) for own in _read(existing(path))],
        shipped(),
    ):
        if fitting := [
            own for own in layouts if all(match_column(n, columns) for n in own.headers)
        ]:
            return max(fitting, key=lambda layout: len(layout.headers))
    return None


def with_layout(settings: DataSettings, layout: Layout | None) -> DataSettings:
    """The layout's settings where the user has given none. Rows that both name are added up."""
    data = dict(layout.data) if layout else {}
    if settings.value is not None or settings.item not in (None, "none", []):
        data = {n: own for n, own in data.items() if n not in ("value", "subtract", "once_per")}
    for name in data.keys() & set(ROW_SETTINGS):
        for column, values in rows_by_value(data.pop(name), name).items():
            settings = replace(settings, **with_rows(settings, name, column, values))
    return replace(settings, **{n: own for n, own in data.items() if getattr(settings, n) is None})


@cache
def shipped() -> list[Layout]:
    return [layout for path in sorted(FOLDER.glob("*.yaml")) for layout in _read(path)]


def _read(path: Path) -> list[Layout]:
    try:
        layouts = [Layout(**entry) for entry in read_yaml(path.read_text(encoding="utf-8-sig"))]
        for layout in layouts:
            checked(DataSettings, layout.data, "data")
            if not isinstance(layout.headers, list) or not layout.headers:
                raise TypeError("headers must be a list")
    except (yaml.YAMLError, TypeError, AttributeError, ValueError) as error:
        raise UserError(
            f"{path} must list layouts, each with name, headers and data: {error}"
        ) from error
    return layouts
