"""What a sweep found: its trials as a table, the best of them, and which settings mattered."""

import warnings
from dataclasses import dataclass
from typing import Any

import optuna
import pandas as pd
from optuna.trial import FrozenTrial, TrialState

from deepshift.models.registry import build
from deepshift.sweeping.plan import METRICS, SweepPlan, section

STATES = {TrialState.COMPLETE: "complete", TrialState.PRUNED: "pruned", TrialState.FAIL: "failed"}
FEWEST_FOR_IMPORTANCE = 4


@dataclass(frozen=True)
class Winner:
    """The best among trials whose errors can be compared."""

    file: str
    trial: FrozenTrial
    rivals: list[FrozenTrial]  # the complete ones, itself included
    config: dict[str, Any]  # for fit and compare
    trainer: dict[str, Any]  # the searched trainer settings, which only fit takes


def trials_table(plan: SweepPlan, trials: list[FrozenTrial]) -> pd.DataFrame:
    rows = [
        {"trial": trial.number, "state": STATES.get(trial.state, "running")}
        | trial.params
        | trial.user_attrs.get("result", {})
        | {
            "validation_mae": min(trial.intermediate_values.values(), default=float("nan")),
            "epochs": len(trial.intermediate_values),
            "group": trial.user_attrs["group"],
            "attempts": len(trial.user_attrs.get("workers", [])),
        }
        for trial in trials
    ]
    metrics = dict.fromkeys([plan.metric, *METRICS, "bias", "coverage"])
    course = ["validation_mae", "epochs", "group", "attempts", "seconds", "error"]
    return pd.DataFrame(rows, columns=["trial", "state", *plan.space.search, *metrics, *course])


def winners(plan: SweepPlan, trials: list[FrozenTrial]) -> list[Winner]:
    """One for each horizon and set of sales. That for the config's own horizon comes first."""
    contests: dict[tuple[int, str], list[FrozenTrial]] = {}
    for trial in trials:
        if trial.state == TrialState.COMPLETE:
            contests.setdefault(plan.setup(trial.params).question, []).append(trial)
    spans = [span.scored() for span in plan.spans.values()]
    order = sorted(contests, key=lambda q: (q[0] != plan.horizon, spans.index(q[1]), q[0]))
    files = ["best.yaml", *(f"best-{place + 1}.yaml" for place in range(1, len(order)))]
    return [_winner(plan, file, contests[q]) for file, q in zip(files, order, strict=False)]


def _winner(plan: SweepPlan, file: str, rivals: list[FrozenTrial]) -> Winner:
    best = min(rivals, key=lambda trial: trial.values[0])
    setup = plan.setup(best.params)
    config = {
        "data": setup.span.data,
        "model": build(setup.model).settings,
        "horizon": setup.horizon,
    }
    return Winner(file, best, rivals, config, section(plan.space.values(best.params), "trainer"))


def importance(trials: list[FrozenTrial]) -> dict[str, float]:
    """Each varied setting's share, by Optuna's PED-ANOVA; empty if the trials cannot tell."""
    varied = [key for key in trials[0].params if len({t.params[key] for t in trials}) > 1]
    if len(trials) < FEWEST_FOR_IMPORTANCE or not varied or len({t.value for t in trials}) < 2:
        return {}
    study = optuna.create_study()
    study.add_trials(trials)
    with warnings.catch_warnings(action="ignore"):
        return optuna.importance.get_param_importances(study, params=varied)
