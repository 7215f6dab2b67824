"""`deepshift classify`: compare classifiers on a table, keep one, and score rows with it."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from deepshift.classification import classifiers
from deepshift.classification.advice import Advice, advise
from deepshift.classification.columns import promotion_column
from deepshift.classification.contests import Ranking, contests
from deepshift.classification.encoding import Encoder
from deepshift.classification.examples import Examples, Question, make_examples
from deepshift.classification.model import MODEL_FILE, Classifier, input_values, varied_input
from deepshift.classification.reading import read
from deepshift.classification.validation import Validation, cross_validate, usable_folds
from deepshift.data.given import Source
from deepshift.errors import UserError
from deepshift.nn.wcnn import Perceptron
from deepshift.report.classify import answer, choice, fit_page, reliability, scoring_page
from deepshift.runs.files import write_csv
from deepshift.runs.folder import Run, new_run
from deepshift.settings import as_list, require_positive
from deepshift.tables.cells import within
from deepshift.tables.reader import Typed
from deepshift.tables.settings import FileSettings
from deepshift.tasks.steps.progress import progress_bars
from deepshift.training.device import on_device
from deepshift.training.fullbatch import CANDIDATES

Names = str | list[str] | None
Numbers = float | list[float] | str | None


@dataclass(frozen=True)
class Classification:
    folder: Path
    model: Classifier
    headline: list[str]  # the answer, in sentences
    notes: list[str]
    options: pd.DataFrame | None  # each row under each value of the varied input
    predictions: pd.DataFrame | None = None  # only when scoring with an earlier run
    examples: Examples | None = None  # this and the rest only when fitting
    validation: Validation | None = None
    contests: tuple[Ranking, ...] = ()
    advice: Advice | None = None

    @property
    def leaderboard(self) -> pd.DataFrame | None:
        return self.validation and self.validation.leaderboard


def classify(
    source: Source = None,
    *,
    data: FileSettings | dict[str, Any] | None = None,
    target: str | None = None,
    edges: Numbers = None,
    classes: str | list[str | int] | None = None,
    group: str | None = None,
    summed: bool | None = None,
    inputs: Names = None,
    ignore: Names = None,
    categorical: Names = None,
    vary: str | None = None,
    models: Names = None,
    keep: str = "best",
    folds: int = 10,
    repeats: int | None = None,
    seed: int = 0,
    hidden: int | list[int] | str = 10,
    iterations: int = 100,
    candidates: Numbers = None,
    device: str = "auto",
    published: dict[str, dict[str, float]] | None = None,
    run: str | Path | None = None,
    out: str | Path | None = None,
    overwrite: bool = False,
    progress: bool = False,
) -> Classification:
    """Compare classifiers on a table by cross-validation, and keep one to score new rows.

    Args:
        source: A file or a DataFrame.
        data: How to read it.
        target: The column to predict: classes, or a number to cut at `edges`.
        edges: Where classes meet, such as 170,200, or `none`. By default an amount's thirds.
        classes: The classes' names, lowest first.
        group: Rows alike in this column stay in one fold. An evident store column, or `none`.
        summed: Sum the target over each group. By default, if it is a number and `group` is given.
        inputs: The columns to learn from. By default all that do not seem derived from the target.
        ignore: Columns to leave out of that default.
        categorical: The inputs whose numbers are codes. By default ids and those with few values.
        vary: The input to try each value of, or `none`. By default an evident promotion column.
        models: Classifiers to compare, such as wcnn-2,wcnn-auto,rprop,lm,svm. By default all.
        keep: The model to fit on all rows and save, or `best`.
        folds: Folds of the cross-validation.
        repeats: Times to repeat it. By default 10, and fewer for over 200 rows.
        seed: For the folds and the starting weights.
        hidden: Units in the networks' hidden layer, or in each of several.
        iterations: The most that a network is trained for.
        candidates: The bounds that wcnn-auto chooses from; by default 0.5,1,1.5,2,3,5,10.
        device: Where torch computes: auto (a GPU if there is one), cpu, cuda or cuda:N.
        published: Shares of wins to print beside those found, by metric and model.
        run: An earlier run whose model is to score the table; nothing is fitted then.
        out: The folder for the results. By default a new one under runs/.
        overwrite: Replace a finished run in that folder.
        progress: Show progress bars.
    """
    typed, reading = read(source, data)
    table, name = typed.cells, typed.name
    if run:
        return _score(typed, reading, Path(run), vary, out, overwrite)
    if target is None:
        raise UserError(f"Name the column to predict with --target: one of {', '.join(table)}.")
    question = Question(target, edges, classes, group, summed, inputs, ignore, categorical)
    network = _network_settings(hidden, iterations, candidates)
    if folds < 2 or seed < 0 or (repeats is not None and repeats < 1):
        raise UserError("--folds must be at least 2, --repeats at least 1 and --seed at least 0.")
    with within(name):
        examples = make_examples(table, question)
        folds, rare = usable_folds(examples, folds)
    rows = len(examples.classes)
    repeats = repeats or int(np.clip(2000 // rows, 1, 10))
    width = Encoder().fit(examples.inputs).transform(examples.inputs).shape[1]
    shape = Perceptron((width, *network["hidden"], len(examples.names)), True)
    models, left_out = classifiers.choose(models, rows, shape)
    kept = None if keep == "best" else classifiers.model_name(keep)
    if kept and kept not in models:
        raise UserError(f"--keep names {kept}, so add it to --models, or use --keep best.")
    vary, notes = _varied(vary, examples), typed.notes + examples.notes + rare + left_out

    with on_device(device), new_run("classify", out, overwrite, reads=reading) as results:
        with progress_bars(progress) as bars:
            bar = bars.add_task("Cross-validation", total=len(models) * folds * repeats)
            validation = cross_validate(
                examples, models, network, folds, repeats, seed, lambda: bars.advance(bar)
            )
        best = validation.leaderboard["model"][0]
        model = replace(Classifier.fit(kept or best, examples, seed, network), vary=vary)
        model.save(results / MODEL_FILE)
        options = _options(results, model, examples.table, vary)
        found = contests(validation, published or {})
        _write_scores(results, validation, found)
        advice = advise(examples, vary) if vary else None
        if advice:
            write_csv(results / "advice.csv", advice.parts.assign(input=advice.split))
        headline = [*answer(examples, vary, advice), reliability(examples, validation, model)]
        page = fit_page(name, examples, validation, found, model, options, headline, notes)
        page.write(results / "report.html")
        settings = {"vary": vary or "none", "models": models, "keep": keep, "folds": folds}
        settings |= {"repeats": repeats, "seed": seed, **network, "published": published}
        results.write_config({"data": asdict(reading)} | asdict(examples.question) | settings)
    return Classification(
        results.folder,
        model,
        headline,
        notes,
        options,
        None,
        examples,
        validation,
        tuple(found),
        advice,
    )


def _score(
    typed: Typed,
    reading: FileSettings,
    run: Path,
    vary: str | None,
    out: str | Path | None,
    overwrite: bool,
) -> Classification:
    model, table, name = Classifier.load(run), typed.cells, typed.name
    if out and Path(out).resolve() == run.resolve():
        raise UserError(f"{out} holds the model itself, which must stay. Choose another --out.")
    vary = None if vary == "none" else vary or model.vary
    vary = vary and varied_input(vary, model.question, model.values)
    model = replace(model, vary=vary)
    config = {"data": asdict(reading), "run": run.resolve(), "vary": vary or "none"}
    with new_run("classify", out, overwrite, reads=config) as results, within(name):
        rows = model.rows_of(table, optional=vary)
        notes, options = typed.notes + model.notes(rows), _options(results, model, table, vary)
        predictions = None
        if vary is None or vary in rows:  # else the value is yet to be chosen
            predictions = model.predict(table)
            write_csv(results / "predictions.csv", predictions)
        scoring_page(name, model, predictions, options, notes).write(results / "report.html")
        results.write_config(config)
    return Classification(
        results.folder, model, choice(model, options), notes, options, predictions
    )


def _network_settings(hidden: Any, iterations: int, candidates: Any) -> dict[str, Any]:
    try:
        hidden = [int(units) for units in as_list(hidden)]
        candidates = [float(bound) for bound in as_list(candidates) or CANDIDATES]
    except ValueError as error:
        raise UserError("--hidden and --candidates take numbers, such as 10 or 10,5.") from error
    require_positive(
        hidden=min(hidden, default=0), iterations=iterations, candidates=min(candidates)
    )
    return {"hidden": hidden, "iterations": iterations, "candidates": candidates}


def _varied(given: str | None, examples: Examples) -> str | None:
    values = input_values(examples)
    if given is None:
        return promotion_column(list(values))
    return None if given == "none" else varied_input(given, examples.question, values)


def _options(
    results: Run, model: Classifier, table: pd.DataFrame, vary: str | None
) -> pd.DataFrame | None:
    if vary is None:
        return None
    options = model.options(table)
    write_csv(results / "options.csv", options)
    return options


def _write_scores(results: Run, validation: Validation, found: list[Ranking]) -> None:
    write_csv(results / "leaderboard.csv", validation.leaderboard)
    write_csv(results / "scores.csv", validation.repeats())
    matrices = {model: validation.confusion(model).stack() for model in validation.counts}
    confusion = pd.concat(matrices, names=["model"]).reset_index(name="count")
    write_csv(results / "confusion.csv", confusion)
    wins = pd.concat({contest.title: contest.wins for contest in found}, names=["contest"])
    write_csv(results / "wins.csv", wins.reset_index(level="contest"))
