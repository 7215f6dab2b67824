"""A fitted classifier that reads rows as users write them, and its file."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from deepshift.classification import classifiers
from deepshift.classification.encoding import Encoder, as_inputs
from deepshift.classification.examples import Examples, Question
from deepshift.errors import UserError
from deepshift.evaluation.finite import finite_rows
from deepshift.runs.estimators import dump_estimator, load_estimator
from deepshift.runs.files import atomic
from deepshift.runs.formats import FORMAT, check_format
from deepshift.runs.manifest import read_manifest
from deepshift.tables.cells import labels
from deepshift.tables.names import find_column, match_column
from deepshift.tables.reader import read_typed
from deepshift.tables.settings import FileSettings

MODEL_FILE = "classifier.skops"
MOST_OPTIONS, MOST_OPTION_ROWS = 50, 5_000_000


@dataclass(frozen=True)
class Classifier:
    name: str
    question: Question
    classes: list[str]
    encoder: Encoder
    estimator: Any
    values: dict[str, list[Any]]  # that each input took, for those with few enough to vary
    vary: str | None = None  # the input that `options` varies, unless told otherwise

    @classmethod
    def fit(cls, name: str, examples: Examples, seed: int, network: Mapping[str, Any]) -> Self:
        encoder = Encoder().fit(examples.inputs)
        estimator = classifiers.build(name, seed, network)
        grouping = {} if name in classifiers.RIVALS else {"groups": examples.groups}
        estimator.fit(encoder.transform(examples.inputs), examples.classes, **grouping)
        values = input_values(examples)
        return cls(name, examples.question, examples.names, encoder, estimator, values)

    def rows_of(self, table: pd.DataFrame, optional: str | None = None) -> pd.DataFrame:
        """`table` with the inputs named as in training; one row a group, if it was summed so."""
        question, table = self.question, read_typed(FileSettings(), table).cells
        found = {name: match_column(name, list(table)) for name in question.inputs}
        if lacking := [name for name, own in found.items() if own is None and name != optional]:
            raise UserError(f"the model also needs the column {', '.join(map(repr, lacking))}.")
        table = table.rename(columns={own: name for name, own in found.items() if own})
        group = match_column(question.group, list(table))
        if question.summed and group:
            return table[
                [group, *(name for name in question.inputs if name in table)]
            ].drop_duplicates()
        return table

    def notes(self, rows: pd.DataFrame) -> list[str]:
        """What had to be stood in for."""
        present = [name for name in self.question.inputs if name in rows]
        inputs = as_inputs(rows[present], self.question.categorical)
        notes = [
            f'"{name}" has values that the model never saw ({", ".join(map(repr, new[:5]))}). '
            "They are scored as its commonest value."
            for name, new in self.encoder.unseen(inputs).items()
        ]
        return notes + [
            f'"{name}" is empty in {count:,} of {len(rows):,} rows, which get its usual value.'
            for name, count in rows[present].isna().sum().items()
            if count and name in self.encoder.scalers
        ]

    def predict(self, table: pd.DataFrame) -> pd.DataFrame:
        """The rows, with the `predicted` class and each class's probability `p_NAME`."""
        return self._scored(self.rows_of(table))

    def options(self, table: pd.DataFrame, vary: str | None = None) -> pd.DataFrame:
        """Each row under each value of one input, such as each promotion.

        If the classes have an order, `best` marks the value with the highest expected class.
        """
        vary = varied_input(vary or self.vary, self.question, self.values)
        rows, values = self.rows_of(table, vary), self.values[vary]
        if len(rows) * len(values) > MOST_OPTION_ROWS:
            raise UserError(f"That makes over {MOST_OPTION_ROWS:,} options. Score fewer rows.")
        rows = rows.drop(columns=self.question.target, errors="ignore")
        rows = rows.iloc[np.arange(len(rows)).repeat(len(values))]
        scored = self._scored(rows.assign(**{vary: values * (len(rows) // len(values))}))
        if self.question.classes:
            ranks = np.arange(len(self.classes))
            expected = (scored.iloc[:, -len(ranks) :].to_numpy() @ ranks).reshape(-1, len(values))
            scored["best"] = (expected >= expected.max(axis=1, keepdims=True) - 1e-9).ravel()
        return scored

    def summarise(self, options: pd.DataFrame) -> pd.DataFrame:
        """For each value in `options`, the mean probabilities and the rows it is best for."""
        values = options.groupby(self.vary, sort=False)
        summary = values[[f"p_{name}" for name in self.classes]].mean()
        if "best" in options:
            summary["best for"] = values["best"].sum()
        return summary.reset_index()

    def _scored(self, rows: pd.DataFrame) -> pd.DataFrame:
        inputs = as_inputs(rows[self.question.inputs], self.question.categorical)
        chances = np.zeros((len(rows), len(self.classes)))
        chances[:, self.estimator.classes_] = finite_rows(
            self.estimator.predict_proba(self.encoder.transform(inputs))
        )
        added = {"predicted": np.array(self.classes)[chances.argmax(axis=1)]}
        added |= {f"p_{name}": column for name, column in zip(self.classes, chances.T, strict=True)}
        rows = rows.rename(columns={name: f"{name} (given)" for name in [*added, "best"]})
        return rows.convert_dtypes(convert_string=False).assign(**added).reset_index(drop=True)

    def save(self, path: Path) -> None:
        """Stores the estimator's attributes under its name, so the file names no code of ours."""
        plain = {"question": asdict(self.question), "encoder": asdict(self.encoder)}
        state = vars(self) | plain | {"estimator": vars(self.estimator), "format": FORMAT}
        with atomic(path) as draft:
            draft.write_bytes(dump_estimator(state))

    @classmethod
    def load(cls, run: str | Path) -> Self:
        """From the folder of a run of `classify`."""
        read_manifest(Path(run))
        path = Path(run) / MODEL_FILE
        if not path.is_file():
            raise UserError(
                f"{run} holds no classifier. Name the run of `classify` that fitted one."
            )
        try:
            state = load_estimator(path.read_bytes())
            check_format(state.pop("format"), path)
            stored = cls(**state)
            estimator = classifiers.build(classifiers.model_name(stored.name), 0, {})
            vars(estimator).update(state["estimator"])
            question, encoder = Question(**state["question"]), Encoder(**state["encoder"])
            return replace(stored, question=question, encoder=encoder, estimator=estimator)
        except UserError:
            raise
        except Exception as error:  # a damaged file fails in many ways
            raise UserError(f"{path} is damaged, or is not a deepshift classifier.") from error


def input_values(examples: Examples) -> dict[str, list[Any]]:
    values = {}
    for name in examples.question.inputs:
        cells = examples.table[name].dropna()
        text = name in examples.question.categorical
        values[name] = list(labels(cells).categories) if text else np.unique(cells).tolist()
    return {name: found for name, found in values.items() if 0 < len(found) <= MOST_OPTIONS}


def varied_input(given: str | None, question: Question, values: Mapping[str, Any]) -> str:
    if given is None:
        raise UserError("Name the input to vary, such as the promotion, with --vary.")
    name = find_column(given, question.inputs)
    if name not in values:
        raise UserError(f'--vary needs an input with at most {MOST_OPTIONS} values, not "{name}".')
    return name
