"""The cheapest turns of work that cover the need.

A turn covers consecutive half hours. Take each half hour's balance (turns at work, less spare
people, plus missing people, equals the need) less that of the one before: every variable then
appears once with each sign. That is a flow along the day, whose linear optimum is in whole numbers,
so HiGHS needs no branching, and many days can be solved in one call.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.optimize import milp
from scipy.sparse import csc_array

from deepshift.data.days.hours import STEP
from deepshift.errors import UserError
from deepshift.planning.rota.need import Need
from deepshift.planning.rota.staff import ROUNDING
from deepshift.settings import some

PER_HOUR = 60 // STEP
# Costs. Those after `PAID` only choose among rotas of equally many hours.
MISSING = 1e6  # a person short for half an hour, which only a maximum can force
PAID = 1e3  # half an hour of a turn
LATE = 8.0  # a spare person after the day's end
TURN = 4.0  # one turn more
GRADES = 3  # of how nearly a half hour needs one person more; a spare person goes to the highest
UNEVEN = 1e-3  # times a turn's length squared, so that like days split their hours alike
BATCH = 16  # crews in one call to the solver
MOST_TURNS = 5_000_000


def make_rota(need: Need) -> pd.DataFrame:
    """`series, date, role, start, end, hours, cost`: a row for each person's turn."""
    if (largest := need.people.max(axis=1, initial=0).sum(dtype=float)) > MOST_TURNS:
        raise UserError(
            f"The rota would have over {largest:,.0f} turns, and the limit is {MOST_TURNS:,}. "
            "Check --staff.target, or give a shorter --horizon."
        )
    grade = np.floor((need.load - need.people + 1).clip(0, 0.999) * (GRADES + 1)) * (need.load > 0)
    lengths = PER_HOUR * need.crews[["shortest", "longest"]].to_numpy()
    crew, first, after = cheapest_turns(need.people, need.most, grade, lengths).T
    crews = need.crews.iloc[crew].reset_index(drop=True)
    hours = (after - first) / PER_HOUR
    return crews[["series", "date", "role"]].assign(
        start=np.where(crews["timed"], need.minutes[0] + STEP * first, np.nan),
        end=np.where(crews["timed"], need.minutes[0] + STEP * after, np.nan),
        hours=hours,
        cost=hours * crews["wage"],
    )


def cheapest_turns(
    people: np.ndarray, most: np.ndarray, grade: np.ndarray, lengths: np.ndarray
) -> np.ndarray:
    """[turn, 3]: its crew, its first step and the step after its last, in that order.

    people, most, grade: [crew, step]; lengths: [crew, 2], the shortest and longest turn in steps.
    """
    crews = np.flatnonzero(people.any(axis=1))
    tasks = np.hstack([people, most, grade, lengths], dtype=np.float32)[crews]
    alike, _ = pd.factorize(np.array([task.tobytes() for task in tasks], object))
    distinct = crews[np.unique(alike, return_index=True)[1]]
    solved: list[np.ndarray] = []
    for first in range(0, len(distinct), BATCH):
        batch = distinct[first : first + BATCH]
        solved += _solve([_arcs(people[c], most[c], grade[c], *lengths[c]) for c in batch])
    turns = [np.zeros((0, 2), int), *(solved[task] for task in alike)]
    return np.column_stack([crews.repeat([len(own) for own in turns[1:]]), np.concatenate(turns)])


def _arcs(
    people: np.ndarray, most: np.ndarray, grade: np.ndarray, shortest: float, longest: float
) -> tuple[np.ndarray, np.ndarray, int]:
    """One crew's flow: arcs as rows of tail, head, cost and capacity, of which the first so many
    are turns; and how the need changes at each step."""
    first, last = np.flatnonzero(people)[[0, -1]]
    shortest = min(shortest, last + 1 - first)
    # Under a maximum the turns may not fit the day exactly, and the last must then run on.
    late = int(shortest) - 1 if np.isfinite(most[first : last + 1]).any() else 0
    steps = np.arange(first, last + 1 + late)
    during, within = steps.clip(max=last), steps <= last
    needed = people[during] * within
    spare, ones = most[during] - needed, np.ones(len(steps))

    start, length = np.meshgrid(steps[within], np.arange(shortest, longest + 1), indexing="ij")
    fits = start + length <= steps[-1] + 1
    start, length = start[fits], length[fits]
    paid = PAID * length + TURN + UNEVEN * length**2
    arcs = [
        [start, start + length, paid, np.full(len(start), np.inf)],
        [steps + 1, steps, np.where(within, -grade[during], LATE), spare.clip(max=1)],
        [steps + 1, steps, LATE * ~within, (spare - 1).clip(min=0)],
        [steps, steps + 1, MISSING * ones, needed],
    ]
    change = np.zeros(steps[-1] + 2)
    change[first:] = np.diff(needed, prepend=0, append=0)
    return np.hstack(arcs), change, len(start)


def _solve(flows: list[tuple[np.ndarray, np.ndarray, int]]) -> Iterator[np.ndarray]:
    """Each flow's turns, as [turn, 2]."""
    arcs, changes, _ = zip(*flows, strict=True)
    sizes = [own.shape[1] for own in arcs]
    offset = np.cumsum([0, *map(len, changes[:-1])]).repeat(sizes)
    (tail, head, cost, capacity), change = np.hstack(arcs), np.concatenate(changes)
    ends = (np.column_stack([tail, head]) + offset[:, None]).ravel().astype(np.int32)
    columns = np.arange(0, len(ends) + 1, 2, dtype=np.int32)
    balance = csc_array((np.tile([1.0, -1.0], len(cost)), ends, columns), (len(change), len(cost)))
    result = milp(
        cost,
        bounds=(0, capacity),
        constraints=(balance, change, change),
        options={"presolve": False},
    )
    counts = np.split(result.x.round().astype(int), np.cumsum(sizes[:-1]))
    for (own, _, turns), count in zip(flows, counts, strict=True):
        yield own[:2, :turns].T.astype(int).repeat(count[:turns], axis=0)


def rota_notes(need: Need, rota: pd.DataFrame) -> Iterator[str]:
    """Where the rota could not keep to all of the settings."""
    keys = ["series", "date", "role"]
    turns = rota.groupby(keys).agg(turn=("hours", "min"), ends=("end", "max"))
    crews = need.crews.join(turns, keys)
    closes = need.minutes[-1] + STEP * (1 - (need.people[:, ::-1] > 0).argmax(axis=1))
    timed = rota.dropna(subset="start").merge(crews[keys].reset_index(names="crew"))
    changes = np.zeros((len(crews), len(need.minutes) + 1), np.int32)
    for edge, change in (("start", 1), ("end", -1)):
        np.add.at(changes, (timed["crew"], need.minutes.searchsorted(timed[edge])), change)
    working = np.where(crews[["timed"]], changes.cumsum(axis=1)[:, :-1], need.people)
    short = (np.maximum(np.ceil(need.load - ROUNDING), need.people) > working).any(axis=1)
    for words, found in {
        "is shorter than the shortest turn, so turns last it": crews["turn"] < crews["shortest"],
        "cannot be filled within the maximum crew, so a turn runs on": crews["ends"] > closes,
        "has half hours in which the maximum crew leaves too few people for the target": short,
    }.items():
        if len(dates := crews.loc[found, "date"].drop_duplicates().sort_values()):
            yield f"The working day {words}: {some(f'{d:%a} {d.day} {d:%b}' for d in dates)}."
    if not need.days["timed"].all():
        yield "The turns have no times. To get them, give --staff.hours as in 11:00-22:00."
