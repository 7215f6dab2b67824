"""The cheapest turns of work that cover the need.

A turn covers consecutive half hours. Take each half hour's balance (turns at work, less spare
people, plus missing people, equals the need) less that of the one before: every variable then
appears once with each sign. That is a flow along the day, whose linear optimum is in whole numbers,
so HiGHS needs no branching, and many days can be solved in one call.
"""

from collections.abc import Iterator
from typing import NamedTuple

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
# The solver's costs. Those after `PAID_COST` only choose among rotas of equally many hours.
MISSING_COST = 1e6  # a person short for half an hour, which only a maximum can force
PAID_COST = 1e3  # half an hour of a turn
LATE_COST = 8.0  # a spare person after the day's end
TURN_COST = 4.0  # one turn more
UNEVEN_COST = 1e-3  # times a turn's length squared, so that like days split their hours alike
TOP_GRADE = 3  # see `_grades`; a half hour's first spare person earns its grade back
BATCH = 16  # crews in one call to the solver
MOST_TURNS = 5_000_000
CREW = ["series", "date", "role"]  # the columns that name one


class _Flow(NamedTuple):
    """One crew's day as a network. Its nodes are the times at which half hours start and end."""

    arcs: np.ndarray  # [4, arc]: tail, head, cost and capacity
    change: np.ndarray  # [node]: how the need changes there
    turns: int  # the first so many arcs are turns


def make_rota(need: Need) -> pd.DataFrame:
    """Return a row for each person's turn: `series, date, role, start, end, hours, cost`."""
    if (largest := need.people.max(axis=1, initial=0).sum(dtype=float)) > MOST_TURNS:
        raise UserError(
            f"The rota would have over {largest:,.0f} turns, and the limit is {MOST_TURNS:,}. "
            "Check --staff.target, or give a shorter --horizon."
        )
    lengths = PER_HOUR * need.crews[["shortest", "longest"]].to_numpy()
    crew, first, after = cheapest_turns(need.people, need.most, _grades(need), lengths).T
    crews = need.crews.iloc[crew].reset_index(drop=True)
    hours = (after - first) / PER_HOUR
    return crews[CREW].assign(
        start=np.where(crews["timed"], need.minutes[0] + STEP * first, np.nan),
        end=np.where(crews["timed"], need.minutes[0] + STEP * after, np.nan),
        hours=hours,
        cost=hours * crews["wage"],
    )


def _grades(need: Need) -> np.ndarray:
    """Return [crew, step]: how nearly a half hour needs one person more, up to `TOP_GRADE`."""
    last_person_busy = (need.load - need.people + 1).clip(0, 0.999)
    return np.floor(last_person_busy * (TOP_GRADE + 1)) * (need.load > 0)


def cheapest_turns(
    people: np.ndarray, most: np.ndarray, grade: np.ndarray, lengths: np.ndarray
) -> np.ndarray:
    """Return [turn, 3]: each turn's crew, its first step and the step after its last.

    people, most, grade: [crew, step]; lengths: [crew, 2], the shortest and longest turn in steps.
    """
    crews = np.flatnonzero(people.any(axis=1))
    # Crews with the same task are solved once.
    tasks = np.hstack([people, most, grade, lengths], dtype=np.float32)[crews]
    alike, _ = pd.factorize(np.array([task.tobytes() for task in tasks], object))
    distinct = crews[np.unique(alike, return_index=True)[1]]
    solved: list[np.ndarray] = []
    for first in range(0, len(distinct), BATCH):
        batch = distinct[first : first + BATCH]
        solved += _solve([_flow(people[c], most[c], grade[c], *lengths[c]) for c in batch])
    turns = [np.zeros((0, 2), int), *(solved[task] for task in alike)]
    return np.column_stack([crews.repeat([len(own) for own in turns[1:]]), np.concatenate(turns)])


def _flow(
    people: np.ndarray, most: np.ndarray, grade: np.ndarray, shortest: float, longest: float
) -> _Flow:
    """Return one crew's network, with an arc for every turn that it could work."""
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
    paid = PAID_COST * length + TURN_COST + UNEVEN_COST * length**2
    turns = [start, start + length, paid, np.full(len(start), np.inf)]
    first_spare = [steps + 1, steps, np.where(within, -grade[during], LATE_COST), spare.clip(max=1)]
    more_spares = [steps + 1, steps, LATE_COST * ~within, (spare - 1).clip(min=0)]
    missing = [steps, steps + 1, MISSING_COST * ones, needed]
    change = np.zeros(steps[-1] + 2)
    change[first:] = np.diff(needed, prepend=0, append=0)
    return _Flow(np.hstack([turns, first_spare, more_spares, missing]), change, len(start))


def _solve(flows: list[_Flow]) -> Iterator[np.ndarray]:
    """Solve the flows as one program. Yield each one's turns as [turn, tail or head]."""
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
    for flow, count in zip(flows, counts, strict=True):
        yield flow.arcs[:2, : flow.turns].T.astype(int).repeat(count[: flow.turns], axis=0)


def rota_notes(need: Need, rota: pd.DataFrame) -> Iterator[str]:
    """Yield a note for each way in which the rota could not keep to the settings."""
    turns = rota.groupby(CREW).agg(turn=("hours", "min"), ends=("end", "max"))
    crews = need.crews.join(turns, CREW)
    closes = need.minutes[-1] + STEP * (1 - (need.people[:, ::-1] > 0).argmax(axis=1))
    working = _people_at_work(need, rota)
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


def _people_at_work(need: Need, rota: pd.DataFrame) -> np.ndarray:
    """Return [crew, step]. A crew whose turns have no times is taken to meet its need."""
    timed = rota.dropna(subset="start").merge(need.crews[CREW].reset_index(names="crew"))
    changes = np.zeros((len(need.crews), len(need.minutes) + 1), np.int32)
    for edge, change in (("start", 1), ("end", -1)):
        np.add.at(changes, (timed["crew"], need.minutes.searchsorted(timed[edge])), change)
    return np.where(need.crews[["timed"]], changes.cumsum(axis=1)[:, :-1], need.people)
