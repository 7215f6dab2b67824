"""What the times of day tell: the hours really traded, and days that an export cuts short."""

import numpy as np
import pandas as pd

from deepshift.data.days.panel import Panel, Status, take_days

RECENT = 56  # days that the hours traded are taken from
STEP = 30  # minutes to which they are rounded
STRAY = 0.1  # the share of a shift's sales that may lie beyond a lull without stretching it
LULL = 2  # steps without a sale
SETTLED = 6  # trading days on which new hours must have been kept, unlike those of a holiday
SURE = 10  # the log likelihood ratio at which a change of hours is believed
FEW_DAYS = 3  # that can show a habit
WELL_PAST = 45  # minutes after an export's last sale, by which an ordinary day may end later
MANY_TIMES = 9  # of sale a day, past that: chance leaves none on one day in 8,000
STEADY, STEADY_TIMES = 0.25, 12  # or else how little their number varies, and their sum over days
EMPTY_HOURS = 0.05  # the share of trading hours without a sale, up to which a place is that steady
LOST_DAY, LOST_SHIFT = 0.05, 0.1  # shares of the usual sales, from which a cut matters


def cut_short(sales: pd.DataFrame, day: int, last: bool) -> tuple[np.ndarray, int]:
    """The series that lack part of the export's first or `last` day, and the minute of the cut.

    sales: `series, day, minute, amount`. The day is cut short if the same weekday nearly always
    trades well beyond that minute, in so many sales or so steadily that chance cannot explain it.
    """
    direction = 1 if last else -1
    near = sales[sales["day"].between(*((day - RECENT, day) if last else (day, day + RECENT // 2)))]
    near = near[near["amount"] > 0]
    away = direction * (day - near["day"])
    minutes = direction * near["minute"]
    edges = (minutes // STEP).groupby(away).max().reindex(range(RECENT, 0, -1))
    # Days that kept other hours say nothing of this one.
    alike_hours = away <= RECENT - _change(_moves(edges.to_numpy()[None]), FEW_DAYS)[0]
    near, minutes = near[alike_hours], minutes[alike_hours]
    edge = minutes[near["day"] == day].max()
    others = near.assign(past=minutes - edge)[near["day"] != day]
    alike = others[(others["day"] - day) % 7 == 0]
    alike = alike if alike["day"].nunique() > 1 else others
    if alike["day"].nunique() <= 1 or np.isnan(edge) or not _surely_trades_on(alike):
        return np.zeros(0, int), 0
    lost = (alike["amount"] * (alike["past"] > 0)).groupby(alike["series"]).sum()
    if lost.sum() <= LOST_DAY * alike["amount"].sum():
        return np.zeros(0, int), 0
    share = lost / alike.groupby("series")["amount"].sum()
    return share.index[share > LOST_SHIFT].to_numpy(), int(direction * edge)


def _surely_trades_on(sales: pd.DataFrame) -> bool:
    """Whether these days have sales well `past` the cut, in numbers that are no chance."""
    times = sales.groupby("day")["minute"].agg(["min", "max", "nunique"])
    later = sales[sales["past"] > WELL_PAST].groupby("day")["minute"].nunique()
    counts = later.reindex(times.index, fill_value=0)
    # In totals by the hour, where few hours are empty, a few that are missing are no chance either.
    empty = 1 - times["nunique"].sum() / ((times["max"] - times["min"]) / 60 + 1).sum()
    hourly = not (sales["minute"] % STEP).any() and empty < EMPTY_HOURS
    steady = (
        counts.std() <= STEADY * counts.mean()
        if hourly
        else counts.min() == counts.max() >= FEW_DAYS
    )
    enough = len(counts) >= FEW_DAYS and counts.sum() >= STEADY_TIMES
    clear = counts.mean() >= MANY_TIMES or (steady and enough)
    return bool(clear and (counts == 0).sum() <= len(counts) // SETTLED)


def half_hours(sales: pd.DataFrame, days: int) -> pd.DataFrame:
    """`series, day, minute, amount`: what each half hour sold in the last `RECENT` of `days`.

    Refunds are left out. A row of an hourly export is shared between the halves of its hour.
    """
    if "minute" not in sales:
        return pd.DataFrame(columns=["series", "day", "minute", "amount"], dtype=int)
    recent = sales[(sales["day"] >= days - RECENT) & (sales["amount"] > 0)]
    if not (recent["minute"] % 60).any():
        recent = recent.assign(amount=recent["amount"] / 2)
        recent = pd.concat([recent, recent.assign(minute=recent["minute"] + STEP)])
    steps = recent.assign(minute=recent["minute"] // STEP * STEP)
    return steps.groupby(["series", "day", "minute"], as_index=False)["amount"].sum()


def hours_traded(
    steps: pd.DataFrame, panel: Panel, bounds: pd.DataFrame, store: np.ndarray
) -> pd.DataFrame:
    """`series, weekday, since, traded, start, end, hours`, from `half_hours`; Monday is 0.

    They rest on the last eight weeks, or on the days `since` the store changed its hours, if it
    has. `traded` is the share of those days with a sale. `start` and `end` are minutes since the
    trading day's midnight that take in the first and last sale on three days in four, within the
    `bounds`. A shift that the new hours leave out keeps its old ones, in case it opens again.
    """
    days = np.arange(panel.days - RECENT, panel.days)
    weekdays = (panel.start.weekday() + days) % 7
    spans = _daily_spans(steps.assign(day=steps["day"] - days[0]))
    spans["weekday"] = weekdays[spans["day"]]
    since = _changed_hours(spans, store)[:, np.argsort(weekdays[:7])][store]  # [series, weekday]
    index = pd.MultiIndex.from_product([range(panel.series), range(7)], names=["series", "weekday"])

    def measured(first: np.ndarray) -> pd.DataFrame:
        counted = np.arange(RECENT) >= first[:, weekdays]
        on = (weekdays[:, None] == np.arange(7)).astype(float)  # [day, weekday]
        sold = (counted & (take_days(panel.sales, days) > 0)) @ on
        known = (counted & (take_days(panel.status, days, 0) != Status.MISSING)) @ on
        kept = spans[counted[spans["series"], spans["day"]]].groupby(["series", "weekday"])
        columns = {
            "traded": pd.Series((sold / np.where(known, known, np.nan)).ravel(), index),
            "start": kept["min"].quantile(0.25, "nearest"),
            "end": kept["max"].quantile(0.75, "nearest") + STEP,
        }
        return pd.DataFrame(columns, index, dtype=float)

    hours, times = measured(0 * since), ["start", "end"]
    if since.any():
        new = measured(since)
        by_store = new.groupby([store.repeat(7), index.get_level_values("weekday")])
        opens, closes = by_store["start"].transform("min"), by_store["end"].transform("max")
        hours = new.where(opens.notna(), axis=0).fillna(hours)
        within = hours[times].clip(opens, closes, axis=0)
        hours[times] = within.where(within["end"] > within["start"], hours[times], axis=0)
    hours = hours.reset_index()
    first, last = (bounds[name].to_numpy()[hours["series"]] for name in times)
    hours[times] = hours[times].clip(pd.Series(first), pd.Series(last), axis=0)
    dates = panel.date(days[0]) + pd.to_timedelta(since.ravel(), "D")
    hours.insert(2, "since", dates.where(since.ravel() > 0))
    return hours.assign(hours=(hours["end"] - hours["start"]) / 60)


def _daily_spans(steps: pd.DataFrame) -> pd.DataFrame:
    """`series, day, min, max`: the first and last step with sales, bar a few beyond a lull."""
    shift = ["series", "day"]
    by_shift = steps.groupby(shift)
    spell = (~(by_shift["minute"].diff() <= LULL * STEP)).cumsum()  # a run of steps with no lull
    total = by_shift["amount"].transform("sum")
    until = by_shift["amount"].cumsum() / total
    since = 1 - until + steps["amount"] / total
    reach = np.minimum(until.groupby(spell).transform("max"), since.groupby(spell).transform("max"))
    return steps[reach > STRAY].groupby(shift)["minute"].agg(["min", "max"]).reset_index()


def _changed_hours(spans: pd.DataFrame, store: np.ndarray) -> np.ndarray:
    """[store, day of the first week]: the day from which that weekday has had new hours, or 0."""
    since = np.zeros((store.max() + 1, 7), int)
    for name, outermost in (("min", np.fmin), ("max", np.fmax)):
        edges = np.full((len(since), RECENT), np.nan)
        outermost.at(edges, (store[spans["series"]], spans["day"]), spans[name] / STEP)
        moves = _moves(edges)
        since = np.maximum(since, _change(moves, SETTLED)[:, None])
        # One weekday may change by itself: three weeks running, by an hour more than days vary.
        far = 2 + 4 * pd.DataFrame(moves).abs().mean(axis=1).to_numpy()[:, None]
        last = (moves[:, -21:] / far).reshape(-1, 3, 7)
        alone = (last >= 1).all(axis=1) | (last <= -1).all(axis=1)
        since = np.maximum(since, alone * (RECENT - 21 + np.arange(7)))
    return since


def _moves(edges: np.ndarray) -> np.ndarray:
    """How far each of `edges` [row, day] is from the median of the first three on its weekday."""
    weeks = np.ma.masked_invalid(edges.reshape(len(edges), -1, 7))
    earliest = np.ma.masked_where((~weeks.mask).cumsum(axis=1) > FEW_DAYS, weeks)
    moves = weeks - np.ma.median(earliest, axis=1, keepdims=True)
    return moves.filled(np.nan).reshape(edges.shape)


def _change(moves: np.ndarray, fewest: int) -> np.ndarray:
    """For each row, the day from which most days have moved one way, as few did before; or 0."""

    def onward(marked: np.ndarray) -> np.ndarray:
        return marked[:, ::-1].cumsum(axis=1)[:, ::-1]

    def likelihood(hits: np.ndarray, count: np.ndarray) -> np.ndarray:
        return _xlogy(hits, hits) + _xlogy(count - hits, count - hits) - _xlogy(count, count)

    count, found = onward(~np.isnan(moves)), np.zeros(len(moves), int)
    for moved in (moves >= 1, moves <= -1):
        hits = onward(moved)
        gain = likelihood(hits, count) + likelihood(hits[:, :1] - hits, count[:, :1] - count)
        gain -= likelihood(hits[:, :1], count[:, :1])
        day = np.where(moved & (3 * hits >= 2 * count), gain, 0).argmax(axis=1)
        at = np.arange(len(moves)), day
        lasting = (moved & (count <= FEW_DAYS)).any(axis=1) & (3 * hits[at] >= 2 * count[at])
        found = np.maximum(found, day * (lasting & (gain[at] > SURE) & (hits[at] >= fewest)))
    return found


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


def _xlogy(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """0 where x is. SciPy has it too, but takes longer to import than a small export to read."""
    return x * np.log(np.where(x > 0, y, 1))
