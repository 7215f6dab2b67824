"""Why a day is high or low. It takes only forecasts and the history, so it suits any model."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.ndimage import uniform_filter1d

from deepshift.data.days.closures import YEAR_DAYS
from deepshift.data.days.panel import Covariate, Panel, take_days
from deepshift.evaluation.forecaster import Forecaster
from deepshift.features import history
from deepshift.planning.forecast.occasions import (
    column_name,
    commonest,
    holidays_on,
    is_flag,
    occasions,
)
from deepshift.planning.rows import StoreDays
from deepshift.settings import some

PATTERN_WEEKS = 8  # that the level and the weekdays are taken from
LATELY = 14  # the latest days, whose sales give the cause "Lately"
NEARBY = 7  # days on either side that show the season around a day
MOST_COLUMNS = 6  # known columns that each get a forecast of their own; the rest share one
NEGLIGIBLE = 1e-6  # of a day's largest cause; a smaller one is only a rounding error
PARTS = ["level", "weekday", "event", "other", "adjustment"]
Causes = dict[tuple[str, str], np.ndarray]  # by part and name, each [store, day]


def causes(
    model: Forecaster, panel: Panel, rows: pd.DataFrame, adjusted: pd.DataFrame, grid: StoreDays
) -> Causes:
    """Split each day's forecast into amounts that add up to it.

    rows: the model's forecasts, by series and then date; adjusted: the same with the adjustments.
    """
    days, shape = grid.days(panel), (panel.series, -1)
    mean = rows["mean"].to_numpy().reshape(shape)
    trading = (rows["status"] == "open").to_numpy().reshape(shape)
    weekdays = _weekday_means(panel)
    usual = weekdays[:, (days - panel.days) % 7] * trading
    level = _average_day(grid.add(weekdays)) * (grid.add(trading) > 0)
    found = {("level", "Average day"): level, ("weekday", "Day of week"): grid.add(usual) - level}

    plain = mean  # the forecast, less the effects found so far
    for name, without in _without_known(model, panel, days):
        found["event", name] = found.get(("event", name), 0) + grid.add(plain - without * trading)
        plain = without * trading
    holiday = grid.add(_holiday_effect(plain, usual, holidays_on(panel, days) == ""))
    found["event", "Holiday"] = found.get(("event", "Holiday"), 0) + holiday
    changes = grid.add((adjusted["mean"] - rows["mean"]).to_numpy().reshape(shape))

    rest = grid.forecast - sum(found.values()) - changes
    for name, factor in _recent_and_seasonal_change(panel, weekdays, days, grid):
        # A cause from the history may only explain what is left, and never reverses it.
        part = (factor * grid.add(usual)).clip(np.minimum(rest, 0), np.maximum(rest, 0))
        found["other", name], rest = part, rest - part
    return found | {("other", "Rest"): rest, ("adjustment", "Your changes"): changes}


def cause_table(found: Causes, grid: StoreDays) -> pd.DataFrame:
    """Return a row for each amount that is not 0: `series, scope, date, part, cause, amount`."""
    amounts = np.column_stack([values.ravel() for values in found.values()])
    largest = np.abs(amounts).max(axis=1, keepdims=True)
    row, cause = np.nonzero(np.abs(amounts) > NEGLIGIBLE * largest)
    table = grid.table.iloc[row].reset_index(drop=True)
    for column, names in zip(("part", "cause"), zip(*found, strict=True), strict=True):
        table[column] = pd.Categorical(names, list(dict.fromkeys(names)))[cause]
    return table.assign(amount=amounts[row, cause])


def reason_table(found: Causes, panel: Panel, rows: pd.DataFrame, grid: StoreDays) -> pd.DataFrame:
    """Return `series, scope, date`, the causes summed by `PARTS`, `forecast` and `occasion`."""
    parts = {p: np.sum([v for (part, _), v in found.items() if part == p], 0) for p in PARTS}
    table = grid.table.assign(
        **{name: values.ravel() for name, values in (parts | {"forecast": grid.forecast}).items()}
    )
    table = table.merge(_occasion_table(panel, rows, grid), "left", ["series", "date"])
    return table.assign(occasion=table["occasion"].astype(object).fillna(""))


def _occasion_table(panel: Panel, rows: pd.DataFrame, grid: StoreDays) -> pd.DataFrame:
    """Return `date, series, occasion` for each store's open days that have one, and overall."""
    cells = rows[["date"]].assign(
        series=grid.store[rows["series"]], occasion=occasions(panel, grid.days(panel)).ravel()
    )
    cells = cells[(cells["occasion"] != "") & (rows["status"] == "open")]
    cells = pd.concat([cells, cells.assign(series=-1)]).drop_duplicates()
    owner = ["series", "date"]
    several = cells.duplicated(owner, keep=False)  # few, and slow to list
    listed = cells[several].groupby(owner, as_index=False)["occasion"].agg(_join_names)
    return pd.concat([cells[~several], listed])


def _weekday_means(panel: Panel) -> np.ndarray:
    """Return [series, days from the origin % 7]: the recent mean sales of an ordinary day."""
    recent = np.arange(panel.days - 7 * PATTERN_WEEKS, panel.days)
    sales = take_days(panel.sales, recent)
    plain = np.where(occasions(panel, recent) == "", sales, np.nan)
    means = [history.running_mean(values, 7)[:, -7:] for values in (plain, sales)]
    return history.first_of(*means, 0.0)


def _average_day(week: np.ndarray) -> np.ndarray:
    """Return [store, 1]: the mean of those weekdays in `week` [store, 7] that have sales."""
    return week.sum(axis=1, keepdims=True) / np.maximum((week > 0).sum(axis=1, keepdims=True), 1)


def _holiday_effect(forecast: np.ndarray, usual: np.ndarray, ordinary: np.ndarray) -> np.ndarray:
    """Return [series, day]: a holiday's forecast less what the ordinary days around it suggest."""
    season = _ratio(_nearby_mean(forecast * ordinary), _nearby_mean(usual * ordinary))
    return np.where(ordinary, 0, forecast - season * usual)


def _without_known(
    model: Forecaster, panel: Panel, days: np.ndarray
) -> Iterator[tuple[str, np.ndarray]]:
    """Set one known column after another to its usual value, on top of those before it.

    Yield each column's label, and the mean forecast [series, day] after that step.
    """
    usual = {name: _as_usual(covariate, panel.days) for name, covariate in panel.known.items()}
    moved = {n: take_days(usual[n].values - c.values, days) for n, c in panel.known.items()}
    unusual = [name for name in usual if (abs(moved[name]) > 0).any()]
    unusual.sort(key=lambda name: not name.startswith("event_"))  # events first
    groups = [(column_name(name), [name]) for name in unusual]
    if len(groups) > MOST_COLUMNS:
        groups[MOST_COLUMNS - 1 :] = [("Other known columns", unusual[MOST_COLUMNS - 1 :])]
    for label, group in groups:
        panel = replace(panel, known=panel.known | {name: usual[name] for name in group})
        yield label, model.predict(panel, np.array([panel.days])).mean[:, 0, days - panel.days]


def _as_usual(covariate: Covariate, origin: int) -> Covariate:
    """Return the covariate with its usual value from `origin` on.

    That is 0 for a flag, the commonest label, or a number's recent median.
    """
    values, recent = covariate.values.copy(), covariate.values[:, :origin][:, -7 * PATTERN_WEEKS :]
    usual = pd.DataFrame(recent).median(axis=1).to_numpy()[:, None]
    if covariate.labels:
        usual = np.full(1, commonest(covariate))
    elif is_flag(covariate):
        usual = np.zeros(1)
    ahead = values[:, origin:]
    ahead[:] = np.where(np.isnan(ahead + usual), ahead, usual)
    return replace(covariate, values=values)


def _recent_and_seasonal_change(
    panel: Panel, weekdays: np.ndarray, days: np.ndarray, grid: StoreDays
) -> Iterator[tuple[str, np.ndarray]]:
    """Yield two causes by name, as shares of usual sales.

    They are how the last two weeks differed, and how sales went on from there a year ago.
    """

    def sold_and_usual(over: np.ndarray) -> list[np.ndarray]:
        """Return the real and the usual sales [store, day] of the ordinary days among these."""
        sales = np.where(occasions(panel, over) == "", take_days(panel.sales, over), np.nan)
        usual = weekdays[:, (over - panel.days) % 7] * ~np.isnan(sales)
        return [grid.add(np.nan_to_num(sales)), grid.add(usual)]

    last = panel.days - np.arange(LATELY, 0, -1)
    now, then = (
        _ratio(sold.sum(axis=1, keepdims=True), usual.sum(axis=1, keepdims=True), np.nan)
        for sold, usual in (sold_and_usual(last), sold_and_usual(last - YEAR_DAYS))
    )
    sold, usual = sold_and_usual(np.arange(days[0] - NEARBY, days[-1] + NEARBY + 1) - YEAR_DAYS)
    later = _ratio(_nearby_mean(sold), _nearby_mean(usual), np.nan)[:, NEARBY:-NEARBY]
    yield "Lately", np.nan_to_num(now - 1)
    yield "Time of year", np.nan_to_num(now * (_ratio(later, then) - 1))


def _nearby_mean(values: np.ndarray) -> np.ndarray:
    return uniform_filter1d(values, 2 * NEARBY + 1, mode="constant")


def _ratio(part: np.ndarray, whole: np.ndarray, otherwise: float = 1) -> np.ndarray:
    return np.divide(part, whole, out=np.full(part.shape, float(otherwise)), where=whole > 1e-9)


def _join_names(names: pd.Series) -> str:
    return some(name for several in names for name in several.split(", "))
