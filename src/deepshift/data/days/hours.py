"""What the times of day tell: the hours really traded, and days that an export cuts short."""

import numpy as np
import pandas as pd

from deepshift.data.days.panel import Panel, Status

RECENT = 56  # days that the hours traded are taken from
STEP = 30  # minutes to which they are rounded
STRAY = 0.1  # the share of a shift's sales that may lie beyond a lull without stretching it
LULL = 2  # steps without a sale


def cut_short(sales: pd.DataFrame, day: int, last: bool) -> tuple[np.ndarray, int]:
    """The series that lack part of the export's first or `last` day, and the minute of the cut.

    sales: `series, day, minute, amount`. The day is cut short if the same weekday nearly always
    trades well beyond that minute, in so many sales or so steadily that chance cannot explain it.
    """
    direction = 1 if last else -1
    away = direction * (day - sales["day"])
    near = sales[(away >= 0) & (away <= (RECENT if last else RECENT // 2)) & (sales["amount"] > 0)]
    minutes = direction * near["minute"]
    edge = minutes[near["day"] == day].max()
    others = near.assign(beyond=minutes > edge, well_beyond=minutes > edge + 45)[near["day"] != day]
    alike = others[(others["day"] - day) % 7 == 0]
    alike = alike if alike["day"].nunique() >= 2 else others
    if alike["day"].nunique() < 2 or np.isnan(edge):
        return np.zeros(0, int), 0
    days = alike["day"].unique()
    counts = (
        alike[alike["well_beyond"]].groupby("day")["minute"].nunique().reindex(days, fill_value=0)
    )
    always = (counts == 0).sum() <= len(days) // 6
    clear = counts.mean() >= 7 or (len(days) >= 3 and counts.std() < 0.25 * counts.mean())
    lost = (alike["amount"] * alike["beyond"]).groupby(alike["series"]).sum()
    if not (always and clear and lost.sum() > 0.05 * alike["amount"].sum()):
        return np.zeros(0, int), 0
    share = lost / alike.groupby("series")["amount"].sum()
    return share.index[share > 0.1].to_numpy(), int(direction * edge)


def hours_traded(sales: pd.DataFrame, panel: Panel, bounds: pd.DataFrame) -> pd.DataFrame:
    """`series, weekday, traded, start, end, hours` over the last eight weeks; Monday is 0.

    `traded` is the share of those days with a sale. `start` and `end` are minutes since the trading
    day's midnight that take in the first and last sale on three days in four, within the `bounds`.
    Stray sales do not count: see `_daily_spans`.
    """
    weekdays = panel.dates().weekday.to_numpy()
    on = weekdays[-RECENT:, None] == np.arange(7)  # [day, weekday]
    sold = (panel.sales[:, -RECENT:] > 0) @ on.astype(float)
    known = (panel.status[:, -RECENT:] != Status.MISSING) @ on.astype(float)
    index = pd.MultiIndex.from_product([range(panel.series), range(7)], names=["series", "weekday"])
    hours = pd.DataFrame(
        {"traded": (sold / np.where(known, known, np.nan)).ravel(), "start": np.nan, "end": np.nan},
        index,
    )
    if "minute" in sales:
        recent = sales[(sales["day"] >= panel.days - RECENT) & (sales["amount"] > 0)]
        hourly = not (recent["minute"] % 60).any()  # such a row stands for the hour it starts
        spans = _daily_spans(recent)
        by_weekday = spans.assign(weekday=weekdays[spans["day"]]).groupby(["series", "weekday"])
        hours["start"] = by_weekday["min"].quantile(0.25, "nearest")
        hours["end"] = by_weekday["max"].quantile(0.75, "nearest") + (60 if hourly else STEP)
    hours = hours.reset_index()
    for name, clip in (("start", np.fmax), ("end", np.fmin)):
        hours[name] = clip(hours[name], bounds[name].to_numpy()[hours["series"]]).where(
            hours[name].notna()
        )
    return hours.assign(hours=(hours["end"] - hours["start"]) / 60)


def _daily_spans(sales: pd.DataFrame) -> pd.DataFrame:
    """`series, day, min, max`: the first and last step with sales, bar a few beyond a lull."""
    shift = ["series", "day"]
    steps = sales.assign(minute=sales["minute"] // STEP * STEP)
    steps = steps.groupby([*shift, "minute"], as_index=False)["amount"].sum()
    by_shift = steps.groupby(shift)
    spell = (~(by_shift["minute"].diff() <= LULL * STEP)).cumsum()  # a run of steps with no lull
    total = by_shift["amount"].transform("sum")
    until = by_shift["amount"].cumsum() / total
    since = 1 - until + steps["amount"] / total
    reach = np.minimum(until.groupby(spell).transform("max"), since.groupby(spell).transform("max"))
    return steps[reach > STRAY].groupby(shift)["minute"].agg(["min", "max"]).reset_index()


def sales_by_hour(sales: pd.DataFrame, keys: pd.DataFrame) -> pd.DataFrame:
    """`hour, shift, sales` for the hours that have any. Hour 25 is one in the morning."""
    if "minute" not in sales:
        return pd.DataFrame(columns=["hour", "shift", "sales"])
    shift, shifts = pd.factorize(keys.get("shift", pd.Series([""] * len(keys))))
    cell = (sales["minute"] // 60).to_numpy() * len(shifts) + shift.astype(np.int16)[
        sales["series"]
    ]
    sums = np.bincount(cell, sales["amount"])
    cells = np.flatnonzero(sums)
    return pd.DataFrame(
        {"hour": cells // len(shifts), "shift": shifts[cells % len(shifts)], "sales": sums[cells]}
    )
