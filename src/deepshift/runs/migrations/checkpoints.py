"""Bringing a checkpoint of an earlier format up to this one, with steps for each format."""

from collections.abc import Callable, Iterator, Mapping
from math import inf
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from deepshift.runs.formats import FORMAT, check_format
from deepshift.runs.manifest import read_manifest
from deepshift.runs.migrations.folders import without_items

State = dict[str, Any]

_PARTS_1 = (
    "noise", "spell", "week", "month", "swell", "drift", "trend", "weekday", "weekday drift",
    "weekday spell", "weekend drift", "fortnight", "season", "time of year", "week of year",
    "weekday by season", "weekend by season", "time of month", "day of month", "day off",
    "day off by weekday", "beside a day off", "beside a day off by weekday", "holiday",
    "near a holiday", "turn of the year", "early week noise", "weekend noise", "holiday noise",
    "year end noise",
)  # fmt: skip
_CLUES_1 = (
    "lead", "spread", "size", *(f"miss {back} before origin" for back in (1, 2, 3)),
    "miss over 7", "miss over 28", *(f"sales over {days}" for days in (1, 7, 28, 182)),
    *(f"weekday's sales {weeks} back" for weeks in (1, 2, 4)), "weekday's sales over 4",
    "weekday's sales over 12", "weekday's miss", "weekday's miss over 8", "age", "common miss",
    "common miss over 7", "common miss last year", "last year's day", "last year's rise",
    "last year's week", *(f"miss {back} before" for back in (364, 365, 28, 30)),
    *(f"weekday {day}" for day in range(7)), "day of month", "days to month end",
    *(f"day off {offset:+}" for offset in range(-2, 3)), "day off before origin", "holiday",
    "christmas", "miss on days off", "day off as Sunday",
)  # fmt: skip
_ZEROS_1 = (
    "constant", "last weekday", "4 weekdays", "16 weekdays", "7 days", "91 days",
    "yesterday, fading", "last year", "day off", "yesterday", "same holiday",
)  # fmt: skip
_TRAINER_2 = ("devices", "num_nodes", "precision", "max_epochs", "max_steps", "limit_train_batches")
_UNSET = (("max_steps", "-1"), ("limit_train_batches", "1.0"))
_BUFFERS_2 = ("rate", "best_epoch", "bound")


def migrated_model(state: State, path: Path) -> State:
    """What `torch.load` read from a model's file at `path`, changed in place to today's format."""
    if state.get("format") == 1:
        _count_the_validation_days(state, path)
    return _migrated(state, path)


def migrated_checkpoint(state: State, path: Path | str) -> State:
    """A checkpoint that Lightning is to load, changed in place. `path` names it in errors."""
    if "format" not in state:  # a sweep's point to resume from, in format 1
        state["format"] = 1
        state.setdefault("data", {})
    return _migrated(state, path)


def fit_identity(
    state: State, complete: Callable[[State], State], trainer: Mapping[str, Any]
) -> State:
    """The identity of the fit that left this point to resume from, to compare with today's.

    `complete` adds the settings that the network has gained since, at their defaults. `trainer`
    has today's settings.
    """
    identity = dict(state["identity"])
    if state.get("format", 1) < 3:
        identity = with_unrecorded(identity, trainer)
    return identity | {"model": complete(identity["model"])}


def with_unrecorded(identity: State, trainer: Mapping[str, Any]) -> State:
    """Formats 1 and 2 recorded few of the trainer's settings. The others count as unchanged.

    They also recorded values that mean no setting, which format 3 leaves out.
    """
    others = {name: value for name, value in trainer.items() if name not in _TRAINER_2}
    stored = identity.get("trainer", {}).items()
    chosen = {
        name: value
        for name, value in stored
        if (name, repr(value)) not in _UNSET and value is not None
    }
    return identity | {"trainer": others | chosen}


def _migrated(state: State, path: Path | str) -> State:
    check_format(state.get("format"), Path(path))
    for version in range(state["format"], FORMAT):
        for step in STEPS[version]:
            step(state)
    state["format"] = FORMAT
    return state


def holding(value: Any, *keys: str) -> Iterator[State]:
    """Every dict at any depth that has these keys. Models wrap models, so places vary."""
    if isinstance(value, dict):
        if all(key in value for key in keys):
            yield value
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from holding(item, *keys)


def _count_the_validation_days(state: State, path: Path) -> None:
    """In format 1, a fit without a refit had a `last_day` before the days that it stopped on."""
    recent = path.with_name("recent.parquet")
    unrefitted = state["model"].get("refit") is False
    if unrefitted and recent.exists() and read_manifest(path.parent).get("command") == "fit":
        state["last_day"] = max(state["last_day"], f"{pd.read_parquet(recent)['date'].max():%F}")


def _take_series_for_stores(state: State) -> None:
    if state.get("data"):
        state["data"] = without_items(state["data"])


def _name_the_anchors_parts(state: State) -> None:
    for anchor in holding(state, "shared", "own", "effects", "since"):
        for kind in ("shared", "own"):
            if isinstance(anchor[kind], list):  # a layout that is stored twice comes up twice
                anchor[kind] = dict(zip(_PARTS_1, anchor[kind], strict=True))


def _keep_the_rules(state: State) -> None:
    """What format 1 had as constants, and what it did before there was a choice."""
    for layout in holding(state, "feature_set", "names", "anchor"):
        layout["national"] = True
        if layout["anchor"]:
            shifts = {"shift_days": 8, "shift_count": 8, "shift_size": 1.2}
            layout["anchor"]["belief"] = {"fall": 1.8, "rise": 2.2, "false_start": inf} | shifts


def _name_autos_inputs(state: State) -> None:
    for auto in holding(state, "layout", "stack", "zero_weights"):
        clues = list(_CLUES_1)
        for group in ("static", "past", "known"):
            for index, name in enumerate(_inputs_1(auto["layout"], group)):
                clues.append(f"{group}: {name}")
                if group == "known" and index < 4:
                    kinds = ("known 1 before", "known 7 before", "response")
                    clues += [f"{kind}: {name}" for kind in kinds]
        auto["stack"]["clues"] = clues
        weights = dict(zip(_ZEROS_1, auto.pop("zero_weights")["array"].tolist(), strict=True))
        auto["zeros"] = {"weights": weights, "ordinary": False}
        auto |= {"direct": None, "gap_doubt": 0.0, "keeps_shifts": False}


def _inputs_1(layout: State, group: str) -> Iterator[str]:
    """A column of numbers was one input, and one of text a flag for each of 48 labels at most."""
    for name in layout["names"][group]:
        labels = layout["columns"]["codes"].get(f"{group}.{name}")
        if labels is None:
            yield name
        else:
            yield from (f"{name}={label}" for label in sorted(list(labels)[:48]) if label)


def _open_the_networks(state: State) -> None:
    """A module's arguments are its settings alone, and a scheduler decays its rate."""
    for network in list(holding(state, "hyper_parameters", "state_dict")):
        old = network["hyper_parameters"]
        settings, dates = (
            old["settings"],
            dict.fromkeys(("last_day", "seen_until"), old["last_day"]),
        )
        network["fitted"] = {"layout": old["layout"], "first_day": "1970-01-01"} | dates
        network["fitted"] |= {"sales_count": 0, "stretch": [1.0] * settings["members"]}
        network["hyper_parameters"] = settings
        for optimizer in network.get("optimizer_states", []):  # the decay so far is in `rate`
            rates = settings["lr"] if isinstance(settings["lr"], list) else [settings["lr"]]
            optimizer["param_groups"][0]["lr"] = sum(rates) / len(rates)


def _drop_the_closure_rules(state: State) -> None:
    """Models no longer decide which days are closed."""
    for layout in holding(state, "feature_set", "closures"):
        del layout["closures"]
    for zeros in holding(state, "weights", "closing"):
        del zeros["closing"]


def _gather_autos_corrections(state: State) -> None:
    """Its ranges were also widened while a series was young."""
    for auto in holding(state, "stack", "gap_doubt"):
        kept = {"gap_doubt": auto.pop("gap_doubt"), "keeps_shifts": auto.pop("keeps_shifts")}
        auto["corrections"] = kept | {"youth_doubt": 0.3}


def _take_state_out_of_buffers(state: State) -> None:
    """A network's buffers held which members were running, their best epochs, and wcnn's bound."""
    for network in list(holding(state, "hyper_parameters", "state_dict", "fitted")):
        weights, settings = network["state_dict"], network["hyper_parameters"]
        # Under WeightAveraging, `state_dict` has averages of the buffers too.
        unaveraged: Any = network.get("current_model_state", weights)
        rate, best_epoch, bound = map(unaveraged.get, _BUFFERS_2)
        for key in _BUFFERS_2:
            weights.pop(key, None)
            unaveraged.pop(key, None)
        network["fitted"]["best_epoch"] = best_epoch.tolist()
        if bound is not None:
            network["fitted"]["bound"] = bound.item()
        if stopping := network.get("callbacks", {}).get("MemberStopping"):
            stretch = stopping.get("stretch", rate.new_tensor(network["fitted"]["stretch"]))
            stopping |= {"running": rate > 0, "kept_epoch": best_epoch}
            stopping["loss_epoch"] = best_epoch * stopping["loss"].isfinite()
            days = [network["fitted"][key] for key in ("last_day", "seen_until")]
            stopping["basis"] = {"days": days, "loss": [settings["loss"], False]}
            stopping |= {"stretch": stretch, "shared": []}
        for optimizer in network.get("optimizer_states", []):
            if "square" in optimizer["state"].get(0, {}):
                _split_the_moments(optimizer, weights)
                _fill_the_group(optimizer["param_groups"][0], settings, rate.tolist())
                _count_the_steps(network["loops"]["fit_loop"])


def _split_the_moments(optimizer: State, weights: State) -> None:
    """AdamW's moments were one [member, weight] tensor each, and are one for each parameter."""
    joined = optimizer["state"][0]
    parts = [value for key, value in weights.items() if key.startswith("network.")]
    while sum(part[0].numel() for part in parts) > joined["mean"].shape[1]:
        del parts[-2]  # a network of one's own has its buffers just before the embedding
    sizes = [part[0].numel() for part in parts]
    moments = zip(
        parts, *(joined[key].split(sizes, dim=1) for key in ("mean", "square")), strict=True
    )
    optimizer["state"] = {
        index: {
            "step": joined["count"],
            "exp_avg": mean.reshape(part.shape),
            "exp_avg_sq": square.reshape(part.shape),
        }
        for index, (part, mean, square) in enumerate(moments)
    }
    optimizer["param_groups"][0]["params"] = list(range(len(parts)))


def _fill_the_group(group: State, settings: State, rates: list[float]) -> None:
    """In format 1, the members' rates had decayed and the group's had not."""
    first, decays = (np.broadcast_to(settings[key], len(rates)) for key in ("lr", "weight_decay"))
    group["lr"] *= float(max(np.array(rates) / first)) or 1.0
    group |= {"weight_decay": float(decays.mean()), "betas": (0.9, 0.999)}


def _count_the_steps(loop: State) -> None:
    """Steps that the module took itself were not in the count that is now `global_step`."""
    manual = loop["epoch_loop.manual_optimization.optim_step_progress"]
    if manual["total"]["completed"]:
        loop["epoch_loop.automatic_optimization.optim_progress"]["optimizer"]["step"] = manual


STEPS: dict[int, list[Callable[[State], None]]] = {  # from each format to the next
    1: [
        _take_series_for_stores,
        _name_the_anchors_parts,
        _keep_the_rules,
        _name_autos_inputs,
        _open_the_networks,
    ],
    2: [_drop_the_closure_rules, _gather_autos_corrections, _take_state_out_of_buffers],
}
