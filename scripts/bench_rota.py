"""Try the half-hourly forecast and the rota on real sales, or time the rota.

    python scripts/bench_rota.py backtest FILE [--country FR] [--weeks 26] [--targets 40,60,120]
    python scripts/bench_rota.py time [--stores 1000]

`backtest` is for one store. It fits `auto` once, and plans each of the last weeks from an export
that ends the day before. Real need is what the real sales of each half hour call for at the same
target, and at least one person in opening hours. `time` plans a week for simulated stores with two
roles, and solves a sample of their days again as ordinary integer programs, one call each.
"""

import argparse
import time
from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.optimize import milp

from deepshift.data.days.hours import STEP
from deepshift.data.given import read
from deepshift.evaluation.tables import coming_days
from deepshift.models.registry import build
from deepshift.planning.rota.half_hours import covered
from deepshift.planning.rota.need import Need
from deepshift.planning.rota.settings import StaffSettings
from deepshift.planning.rota.staff import Staffing
from deepshift.planning.rota.turns import PER_HOUR, cheapest_turns, make_rota
from deepshift.planning.rows import numbered

MINUTES = np.arange(0, 2 * 1440, STEP)
TURNS = ("4-8", "3-8", "2-8")


def sold(reading, dates: pd.DatetimeIndex) -> np.ndarray:
    """[date, half hour], NaN on a day without sales."""
    steps = reading.half_hours.pivot_table("amount", "day", "minute", "sum")
    steps = steps.reindex(columns=MINUTES).fillna(0)
    return steps.reindex((dates - reading.panel.start).days).to_numpy()


def weeks_of(file: str, data: dict, weeks: int) -> Iterator[tuple]:
    """What was known before each week, its forecast, and what it sold."""
    whole = read(file, data)
    data = data | {"shifts": whole.settings.shifts}
    ends = whole.panel.dates()[::-7][: weeks + 1][::-1]
    readings = [read(file, data | {"end": f"{end:%F}"}) for end in ends]
    model = build({"name": "auto"}).fit(readings[0].panel, 13)
    for end, before, after in zip(ends, readings, readings[1:], strict=False):
        dates = pd.date_range(end + pd.Timedelta(days=1), periods=7)
        rows = numbered(coming_days(model, before.panel), before.panel.keys)
        yield before, rows[rows["date"].isin(dates)], dates, sold(after, dates)


def by_half_hour(table: pd.DataFrame, weight, dates: pd.DatetimeIndex) -> np.ndarray:
    """[date, half hour]: the weights of the rows whose `start` and `end` take it in."""
    during = covered(table["start"], table["end"], MINUTES) * np.asarray(weight)[..., None]
    return pd.DataFrame(during).groupby(table["date"].array).sum().reindex(dates).fillna(0).values


def spread_errors(before, rows, dates, actual) -> dict[str, float]:
    staffing = Staffing.of(StaffSettings(), before)
    spells = staffing.spells(rows)
    earlier = np.stack([sold(before, dates - pd.Timedelta(weeks=n)) for n in range(1, 9)])
    latest = np.ma.masked_array(earlier, np.isnan(earlier) | ((earlier >= 0).cumsum(axis=0) > 4))
    forecasts = {"mean of the last four same weekdays": latest.mean(axis=0).filled(0)}
    for name, even in (("deepshift", False), ("each shift spread evenly", True)):
        table = Need.of(before, staffing, spells.assign(party=even)).table()
        forecasts[name] = by_half_hour(table, table["mean"], dates)
    errors = {name: np.nansum(np.abs(values - actual)) for name, values in forecasts.items()}
    return errors | {"sold": np.nansum(actual)}


def staff_misses(before, rows, dates, actual, target: float) -> Iterator[dict]:
    people = {}
    for turns in TURNS:
        staffing = Staffing.of(StaffSettings(target=target, shift_hours=turns), before)
        spells = staffing.spells(rows)
        need, staff = Need.of(before, staffing, spells), staffing.plan(spells)
        flat = people.setdefault("flat crew", by_half_hour(staff, staff["staff"], dates))
        table = need.table()
        people.setdefault("need by the half hour", by_half_hour(table, table["needed"], dates))
        lengths = np.tile(PER_HOUR * np.array(turns.split("-"), float), (7, 1))
        day, start, end = cheapest_turns(flat, flat + np.inf, 0 * flat, lengths).T
        worked = pd.DataFrame({"date": dates[day], "start": STEP * start, "end": STEP * end})
        people[f"flat crew in turns of {turns}"] = by_half_hour(worked, 1, dates)
        people[f"rota in turns of {turns}"] = by_half_hour(make_rota(need), 1, dates)
    needed = np.maximum(np.ceil(actual * PER_HOUR / target), flat > 0)
    for name, planned in people.items():
        excess = (planned - needed) / PER_HOUR
        over, under = np.nansum(excess.clip(min=0)), np.nansum((-excess).clip(min=0))
        hours = {"needed": np.nansum(needed) / PER_HOUR, "over": over, "under": under}
        yield {"target": target, "plan": name, **hours, "both": over + under}


def backtest(weeks: list[tuple], targets: list[float]) -> None:
    errors = pd.DataFrame([spread_errors(*week) for week in weeks]).sum()
    print("Half-hourly miss, as a percentage of sales")
    print((100 * errors.drop("sold") / errors["sold"]).round(1).to_string(), end="\n\n")
    misses = [row for week in weeks for target in targets for row in staff_misses(*week, target)]
    hours = pd.DataFrame(misses).groupby(["target", "plan"], sort=False).sum()
    flat = hours["both"].xs("flat crew", level="plan")
    print(hours.assign(against_flat=hours["both"].div(flat, level="target").round(3)).to_string())


def simulated(stores: int) -> pd.DataFrame:
    """Four weeks from 08:00 to 22:00. Each store has a size, and two rushes, of its own."""
    random, hour = np.random.default_rng(0), np.arange(8, 22, 0.5)
    rushes = random.normal([12.5, 19], 0.7, (stores, 2))[..., None]
    shape = 0.3 + np.exp(-((hour - rushes) ** 2) / 2).sum(axis=1)
    size = random.lognormal(2.3, 0.4, (stores, 1)) * np.tile(
        random.lognormal(0, 0.2, (stores, 7)), 4
    )
    sales = 20.0 * random.poisson(size[..., None] * shape[:, None])
    store, day, step = np.nonzero(sales)
    times = np.datetime64("2025-03-03T08:10") + (1440 * day + STEP * step).astype("m8[m]")
    return pd.DataFrame({"store": store, "time": times, "sales": sales[store, day, step]})


def one_by_one(people: np.ndarray) -> float:
    """A day's fewest hours in turns of 4 to 8, by the usual covering model."""
    people = np.trim_zeros(people)
    steps = np.arange(len(people))
    turns = [(steps >= a) & (steps < a + n) for n in range(8, 17) for a in steps[: 1 - n]]
    cover = np.column_stack(turns)
    return (
        milp(cover.sum(axis=0), integrality=1, constraints=(cover, people, np.inf)).fun / PER_HOUR
    )


def time_rota(stores: int) -> None:
    reading = read(simulated(stores), {"series": "store"})
    model = build({"name": "weekday-mean"}).fit(reading.panel, 7)
    rows = numbered(coming_days(model, reading.panel), reading.panel.keys)
    started = time.perf_counter()
    staffing = Staffing.of(StaffSettings(target="cook=200,server=140", shift_hours="4-8"), reading)
    need = Need.of(reading, staffing, staffing.spells(rows))
    needing, started = time.perf_counter() - started, time.perf_counter()
    rota = make_rota(need)
    seconds, started = time.perf_counter() - started, time.perf_counter()
    hours = [one_by_one(people) for people in need.people[:280]]
    usual = (time.perf_counter() - started) / len(hours) * len(need.people)
    ours = rota.groupby(["series", "date", "role"], sort=False)["hours"].sum()
    assert np.allclose(ours.iloc[: len(hours)], hours)
    print(
        f"{stores:,} stores, {len(rota):,} turns: need {needing:.2f} s, rota {seconds:.2f} s; "
        f"one by one, {usual:.2f} s"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("what", choices=["backtest", "time"])
    parser.add_argument("file", nargs="?")
    parser.add_argument("--country")
    parser.add_argument("--value", help="as --data.value")
    parser.add_argument("--end", help="the last day to use")
    parser.add_argument("--weeks", type=int, default=26)
    parser.add_argument("--targets", default="40,60,120")
    parser.add_argument("--stores", type=int, default=1000)
    given = parser.parse_args()
    if given.what == "time":
        for count in (1, given.stores):
            time_rota(count)
    else:
        data = {"country": given.country, "value": given.value, "end": given.end}
        weeks = list(weeks_of(given.file, data, given.weeks))
        backtest(weeks, [float(target) for target in given.targets.split(",")])
