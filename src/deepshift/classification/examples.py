"""A table as examples to learn from: inputs, a class and a group for each row."""

import shlex
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from deepshift.classification import columns
from deepshift.classification.classes import cut_classes, named_classes, read_edges, thirds
from deepshift.classification.encoding import Covariates, as_inputs
from deepshift.classification.units import Units, find_units
from deepshift.errors import UserError
from deepshift.tables.cells import labels, refuse_cells
from deepshift.tables.names import find_column, find_columns
from deepshift.tables.numbers import parse_numbers
from deepshift.tables.typed import is_numeric

TOGETHER = "stay in one fold. --group none turns that off."
MOST_ROWS = 100_000
SLIPS = 0.1  # a column that varies within a smaller share of the groups was meant not to
MOST_NUMBERED_CLASSES = 10  # a number with more values than this is an amount


@dataclass(frozen=True)
class Question:
    """What to predict from what. `classify` explains each setting; None leaves it to be found."""

    target: str
    edges: Any = None
    classes: Any = None
    group: str | None = None
    summed: bool | None = None
    inputs: Any = None
    ignore: Any = None
    categorical: Any = None

    @property
    def group_column(self) -> str | None:
        return None if self.group == "none" else self.group


@dataclass(frozen=True)
class Examples:
    question: Question  # with every guess filled in, but for units that no column names
    table: pd.DataFrame  # the group, the inputs and the target, as the user wrote them
    inputs: Covariates
    names: list[str]  # of the classes
    classes: np.ndarray  # [row]: positions in `names`
    groups: np.ndarray  # [row]; each row is its own if none repeats a unit
    notes: list[str]

    @property
    def distribution(self) -> pd.DataFrame:
        counts = np.bincount(self.classes, minlength=len(self.names))
        return pd.DataFrame({"class": self.names, "count": counts, "share": counts / counts.sum()})


def make_examples(table: pd.DataFrame, question: Question) -> Examples:
    notes: list[str] = []
    question = _settled(table, question, notes)
    table = _labelled(table, question, notes)
    question, units = _grouped(table, question, notes)
    target, group = question.target, question.group_column
    candidates = _candidates(table, question, group)
    if group and question.summed:
        table = _summed(table, question, group, candidates, notes)
    if len(table) > MOST_ROWS:
        raise UserError(
            f"there are {len(table):,} rows to classify and the most is {MOST_ROWS:,}. "
            "Sum them with --group, or take a sample."
        )
    if question.edges == []:
        names, classes = named_classes(table[target], question.classes)
    else:
        question = replace(question, edges=question.edges or thirds(table[target], notes))
        names, classes = cut_classes(table[target], question.edges, question.classes)
        question = replace(question, classes=names)
    groups = (
        units.codes if units else labels(table[group]).codes if group else np.arange(len(table))
    )

    inputs = [name for name in candidates if name in table]
    if question.inputs is None:
        inputs = _usable(table, inputs, target, classes, notes)
    if not inputs:
        raise UserError("\n".join(["no column is left to learn from.", *notes]))
    categorical = _categorical(table, inputs, question.categorical)
    question = replace(question, inputs=inputs, categorical=categorical)
    table = table[[*filter(None, [group]), *inputs, target]]
    encodable = as_inputs(table[inputs], categorical)
    return Examples(question, table, encodable, names, classes, groups, notes)


def _settled(table: pd.DataFrame, question: Question, notes: list[str]) -> Question:
    """With the columns found. `edges` is [] for a class column, and None if yet to be chosen."""
    target = find_column(question.target, list(table))
    column, edges = table[target], read_edges(question.edges)
    many = is_numeric(column) and column.nunique() > MOST_NUMBERED_CLASSES
    if edges is None and not (many or question.summed):
        edges = []
    if question.group is None:
        group = columns.store_column(table.drop(columns=target))
        notes += [f'Rows of one "{group}" {TOGETHER}'] if group else []
    else:
        group = None if question.group == "none" else find_column(question.group, list(table))
    if group == target:
        raise UserError(f'"{target}" cannot be both the target and the group.')
    if question.summed and (not group or edges == []):
        raise UserError("--summed needs a --group to sum over, and a target that is a number.")
    summed = question.summed
    if summed is None:
        summed = bool(question.group and group and edges != [])
    group = group or question.group
    return replace(question, target=target, edges=edges, group=group, summed=summed)


def _grouped(
    table: pd.DataFrame, question: Question, notes: list[str]
) -> tuple[Question, Units | None]:
    """If no column is named or known as the group, the units that the contents show."""
    if question.group:
        return question, None
    units = find_units(table.drop(columns=question.target), table[question.target])
    if not units:
        return replace(question, group="none"), None
    keys, count = " and ".join(f'"{key}"' for key in units.keys), len(set(units.codes))
    notes.append(
        f"The rows repeat {count:,} units, such as stores. Those alike in {keys} {TOGETHER}"
    )
    key, *others = units.keys
    naming = not others and columns.is_categorical(table[key], True) and table[key].notna().all()
    if naming and key not in find_columns(question.inputs, list(table)):
        return replace(question, group=key), None
    return question, units


def _labelled(table: pd.DataFrame, question: Question, notes: list[str]) -> pd.DataFrame:
    """Without the rows whose target is empty, nor the sums that those would fall short in."""
    target, group = question.target, question.group_column
    if question.edges != []:
        table = table.assign(**{target: parse_numbers(table[target])})
    empty = table[target].isna().to_numpy()
    if group:
        nameless = table[group].isna().to_numpy() & ~empty
        refuse_cells(table[group], nameless, "names no group. Fill it in, or use --group none.")
    dropped = empty
    if question.summed:
        codes = labels(table[group]).codes
        dropped = np.isin(codes, codes[empty])
    if dropped.all():
        where = f'some row of every "{group}"' if question.summed else "every row"
        raise UserError(f'"{target}" is empty in {where}, so there is nothing to learn from.')
    if empty.any():
        whose = ", in its own row or its group's" if question.summed else ""
        notes.append(
            f'Left out {dropped.sum():,} of {len(table):,} rows for an empty "{target}"{whose} '
            f"(the first is row {table.index[empty][0]})."
        )
    return table[~dropped]


def _candidates(table: pd.DataFrame, question: Question, group: str | None) -> list[str]:
    reserved = [question.target, group]
    ignored = find_columns(question.ignore, list(table))
    if question.inputs is None:
        return [name for name in table if name not in reserved + ignored]
    inputs = list(dict.fromkeys(find_columns(question.inputs, list(table))))
    for name in set(inputs) & set(reserved):
        raise UserError(f'"{name}" is the target or the group, so take it out of --inputs.')
    return [name for name in inputs if name not in ignored]


def _summed(
    table: pd.DataFrame, question: Question, group: str, inputs: list[str], notes: list[str]
) -> pd.DataFrame:
    """One row a group: its target summed, and the inputs that hold for all its rows."""
    keys, target = labels(table[group]).codes, question.target
    steady = []
    for name in inputs:
        values = pd.Series(columns.codes_of(table[name])).where(table[name].notna().to_numpy())
        varied = values.groupby(keys).transform("nunique").to_numpy() > 1
        if not varied.any():
            steady.append(name)
            continue
        complaint = f'differs between rows of one "{group}"'
        if question.inputs is not None or varied.mean() < SLIPS:
            remedy = "Correct it, --ignore the column, or use --summed false."
            refuse_cells(table[name], varied, f"{complaint}. {remedy}")
        notes.append(f'"{name}" is no input: it {complaint} (see row {table.index[varied][0]}).')
    groups = table.groupby(keys)
    sizes = groups.size()
    span = f"{sizes.min():,}" + (f" to {sizes.max():,}" if sizes.nunique() > 1 else "")
    notes.append(f'Summed "{target}" over {span} rows for each of {len(sizes):,} "{group}".')
    totals, usual = groups[target].sum(), sizes.mode().max()
    if sizes.nunique() > 1 and (sizes == usual).mean() >= 0.5:  # the rows are weeks or the like
        totals *= usual / sizes
        notes.append(f"The sum of a group with more or fewer rows is scaled to {usual:,} rows.")
    elif sizes.nunique() > 1:
        notes.append("A group with fewer rows has a lower sum, and may fall in a lower class.")
    totals = totals.round(9)  # so that rounding moves no total across an edge
    return groups[[group, *steady]].first().assign(**{target: totals})


def _usable(
    table: pd.DataFrame, names: list[str], target: str, classes: np.ndarray, notes: list[str]
) -> list[str]:
    reasons = {name: columns.objection(table[name], table[target], classes) for name in names}
    found = {
        n: columns.input_relation(table[n], table[target], classes) for n in names if not reasons[n]
    }
    sure = [name for name in found if found[name] != "unclear"]
    for name in [name for name in found if name not in sure]:
        others = columns.told_by(table[name], table[sure])
        if not others:
            raise _band_question(name, target, sure)
        telling = " and ".join(f'"{other}"' for other in others)
        reasons[name] = f"may be a band of the target, and adds nothing to {telling}"
    notes += [
        f'"{name}" alone tells the range of "{target}". It is kept, as the amounts thin out '
        f"between its values. If it was derived from them, add --ignore {shlex.quote(name)}."
        for name in found
        if found[name] == "cause"
    ]
    refused = [f'"{name}" is no input: it {why}.' for name, why in reasons.items() if why]
    notes += [*refused, "--inputs names the inputs outright."] if refused else []
    return [name for name in names if not reasons[name]]


def _band_question(name: str, target: str, inputs: list[str]) -> UserError:
    return UserError(
        f'"{name}" alone tells the range of "{target}", and the rows do not show why. If it was '
        f'derived from "{target}", add --ignore {shlex.quote(name)}. If it is known beforehand, '
        f"add --inputs {shlex.quote(','.join([*inputs, name]))}."
    )


def _categorical(table: pd.DataFrame, inputs: list[str], given: Any) -> list[str]:
    named = find_columns(given, list(table))
    return [n for n in inputs if n in named or columns.is_categorical(table[n], given is None)]
