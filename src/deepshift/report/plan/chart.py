"""Recent sales and the forecast, day by day."""

import numpy as np
import pandas as pd
from markupsafe import Markup
from matplotlib.dates import MO, DateFormatter, WeekdayLocator
from matplotlib.ticker import FuncFormatter

from deepshift.planning.plan import Plan
from deepshift.report.charts import COLOURS, chart, to_svg
from deepshift.report.plan.grid import OVERALL
from deepshift.report.plan.words import money

LABELS_PER_INCH = 1.2  # of dates, at most, so that they do not overlap


def history_and_forecast(plan: Plan, weeks: int, width: float) -> Markup:
    """Return an SVG chart of all series' total: the last `weeks`, then the plan.

    width: in inches.
    """
    panel, shown = plan.reading.panel, slice(-7 * weeks, None)
    sold = pd.DataFrame(panel.sales[:, shown]).sum(min_count=1).set_axis(panel.dates()[shown])
    days = plan.totals[(plan.totals["series"] == OVERALL) & (plan.totals["period"] == "day")]
    days = days[days["q90"] > 0]
    with chart(width, 2.6) as figure:
        axes = figure.subplots()
        axes.fill(*_bars(sold.index, sold.fillna(0)), color="#aab4bc", lw=0, label="sold")
        axes.fill(*_bars(days["date"], days["forecast"]), color=COLOURS[0], lw=0, label="forecast")
        axes.vlines(days["date"], days["q10"], days["q90"], color=COLOURS[1], label="likely range")
        weeks_apart = int(np.ceil((len(sold) + plan.window.reach) / 7 / (LABELS_PER_INCH * width)))
        axes.xaxis.set_major_locator(WeekdayLocator(MO, interval=weeks_apart))
        axes.xaxis.set_major_formatter(DateFormatter("%d %b"))
        axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: money(value, plan.reading)))
        axes.grid(axis="x", visible=False)
        axes.margins(x=0.01)
        axes.set_ylim(bottom=min(np.nan_to_num(sold.min()), 0))
        figure.legend(loc="outside lower center", ncols=3, columnspacing=1, handlelength=1)
    return to_svg(figure)


def _bars(dates: pd.Series, heights: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """Return x and y of one outline for all bars: far faster to draw than a rectangle each."""
    edges = np.asarray(dates)[:, None] + np.array([-10, -10, 10, 10], "m8[h]")
    return edges.ravel(), np.outer(heights, [0, 1, 1, 0]).ravel()
