"""Figures in one house style, as SVG for a page."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib as mpl
from markupsafe import Markup
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

COLOURS = ("#1f6f8b", "#d9822b", "#4c956c", "#a23b72", "#6c63b5", "#8a6d3b", "#c0392b", "#66717a")
STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # a store may be called "$5 or $10"
    "text.usetex": False,
    "svg.fonttype": "none",  # the browser draws the text, in any script
    "svg.hashsalt": "deepshift",  # the same figure gives the same file
    "font.size": 10,
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#66717a",
    "axes.titlelocation": "left",
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e6e9ec",
    "lines.linewidth": 1.5,
    "legend.frameon": False,
    "date.converter": "concise",
}


@contextmanager
def chart(width: float = 7.0, height: float = 3.0) -> Iterator[Figure]:
    """A figure to draw on, in inches. The house style holds for what is drawn inside the block."""
    with mpl.rc_context(STYLE):
        yield Figure(figsize=(width, height), layout="constrained")


def to_svg(figure: Figure) -> Markup:
    """The figure as an element for `Page.figure`."""
    text = io.StringIO()
    unsigned = dict.fromkeys(["Creator", "Date", "Format", "Type"])
    with mpl.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser has its own fonts
        figure.savefig(text, format="svg", metadata=unsigned)
    svg = text.getvalue()
    return Markup(svg[svg.index("<svg") :])
