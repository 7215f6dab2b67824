"""Choosing the next group: trials that differ only in what members of one network can differ in."""

import math
from collections.abc import Iterator
from itertools import islice, takewhile

import numpy as np
import optuna
from optuna.samplers import RandomSampler, TPESampler
from optuna.trial import FrozenTrial

from deepshift.models.registry import build
from deepshift.sweeping.plan import SweepPlan, section
from deepshift.sweeping.space import PER_MEMBER, Params

TRIALS_A_SHAPE = 4  # more would leave too few trials for other architectures
RANDOM_DRAWS = 10  # before TPE takes over
TPE_ROUNDS = 4  # at least, as it learns only between groups


def next_group(plan: SweepPlan, earlier: list[FrozenTrial]) -> list[Params]:
    """It depends on the plan and the earlier trials alone, and not on which worker asks."""
    candidates = _grid(plan, len(earlier)) if plan.sampler == "grid" else _sampled(plan, earlier)
    first = next(candidates)
    size = min(_size(plan, first), plan.trials - len(earlier))
    alike = takewhile(lambda params: _shape(params) == _shape(first), candidates)
    return [first, *islice(alike, size - 1)]


def _shape(params: Params) -> Params:
    return {key: value for key, value in params.items() if key not in PER_MEMBER}


def _size(plan: SweepPlan, first: Params) -> int:
    members = build(plan.setup(first).model).joint_members(section(first, "model"))
    if members is None or _shape(first) == first:
        return 1
    if plan.group:
        return plan.group
    rounds = max(plan.workers, TPE_ROUNDS if plan.sampler == "tpe" else 1)
    size = min(plan.most_members // members, math.ceil(plan.trials / rounds))
    if plan.sampler != "grid" and _shape(first):
        size = min(size, TRIALS_A_SHAPE)
    return max(size, 1)


def _grid(plan: SweepPlan, start: int) -> Iterator[Params]:
    return map(plan.space.grid_point, range(start, plan.trials))


def _sampled(plan: SweepPlan, earlier: list[FrozenTrial]) -> Iterator[Params]:
    """Drawn in a copy of the study, so that a kill leaves no half-drawn trial in the journal."""
    seed = int(np.random.SeedSequence([plan.seed, len(earlier)]).generate_state(1)[0])
    learns, opening = plan.sampler == "tpe", RANDOM_DRAWS
    if 0 < len(_shape(plan.space.search)) < len(plan.space.search):  # a group is one draw of those
        opening = max(min(RANDOM_DRAWS * (plan.group or TRIALS_A_SHAPE), plan.trials // 2), opening)
    sampler = TPESampler(seed=seed, n_startup_trials=opening) if learns else RandomSampler(seed)
    study = optuna.create_study(sampler=sampler)
    study.add_trials(earlier if learns else [])
    while True:
        params = study.ask(plan.space.distributions).params
        yield params
        study.enqueue_trial(_shape(params))
