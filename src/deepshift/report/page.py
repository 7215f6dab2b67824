"""One HTML file that opens offline, on a phone and on paper. Text put on it stays text."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from pathlib import Path
from typing import Any, Self

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from deepshift.runs.files import write_text
from deepshift.version import __version__

TEMPLATES = Environment(
    loader=PackageLoader("deepshift.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


class Page:
    """A report, built from top to bottom. Each method adds one block and returns the page."""

    def __init__(self, title: str, subtitle: str = "") -> None:
        self.title = title
        self.subtitle = subtitle
        self.blocks: list[Markup] = []

    def heading(self, text: str, level: int = 2) -> Self:
        return self._add("heading", text, level)

    def paragraph(self, text: str) -> Self:
        return self._add("paragraph", text)

    def notes(self, notes: Iterable[str]) -> Self:
        """A list that stands out; nothing if there are no notes."""
        return self._add("notes", list(notes))

    def facts(self, facts: Mapping[str, Any]) -> Self:
        return self._add("facts", {name: _cell(value) for name, value in facts.items()})

    def table(
        self, table: pd.DataFrame, formats: Mapping[str, str] | None = None, limit: int = 100
    ) -> Self:
        """The first `limit` rows. `formats` gives columns a format, such as `.1%` or `%a %d %b`."""
        specs = [(formats or {}).get(name, "") for name in table.columns]
        rows = [list(map(_cell, row, specs)) for row in table.head(limit).itertuples(index=False)]
        numeric = [dtype.kind in "iuf" for dtype in table.dtypes]
        return self._add("table", list(table.columns), numeric, rows, len(table) - len(rows))

    def bars(
        self, labels: Sequence[str], values: Sequence[float], groups: Sequence[str] = ()
    ) -> Self:
        """Horizontal bars that need no plotting library. A run of one group is named once."""
        top = max((value for value in values if value > 0), default=1)
        bars = [
            (group, label, _cell(value, ",.0f"), 100 * max(0, value) / top)
            for group, label, value in zip(
                groups or [""] * len(labels), labels, values, strict=True
            )
        ]
        return self._add("bars", bars)

    def figure(self, svg: Markup, caption: str = "") -> Self:
        """A figure from `charts.to_svg`."""
        return self._add("figure", svg, caption)

    def template(self, name: str, **context: Any) -> Self:
        """A block of its own design, from a file in the templates folder."""
        self.blocks.append(Markup(TEMPLATES.get_template(name).render(context)))
        return self

    def render(self) -> str:
        return TEMPLATES.get_template("page.html").render(page=self, version=__version__)

    def write(self, path: Path) -> None:
        write_text(path, self.render())

    def _add(self, macro: str, *args: Any) -> Self:
        self.blocks.append(getattr(TEMPLATES.get_template("blocks.html").module, macro)(*args))
        return self


def _cell(value: Any, spec: str = "") -> str:
    if pd.isna(value) is True:
        return ""
    if isinstance(value, date):
        return format(value, spec or "%Y-%m-%d")
    if pd.api.types.is_float(value):
        return format(value, spec or (".3g" if 0 < abs(value) < 1 else ",.2f"))
    if pd.api.types.is_integer(value):
        return format(value, spec or ",")
    return str(value)
