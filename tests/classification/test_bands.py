"""A band of the target is no input, and a strong cause of it is one."""

import numpy as np
import pandas as pd
import pytest

from deepshift.classification.examples import Question, make_examples
from deepshift.errors import UserError

ROWS = 200
AMOUNTS = {
    "normal": lambda random: random.normal(100, 10, ROWS),
    "skewed": lambda random: random.lognormal(4, 1, ROWS),
    "whole": lambda random: random.poisson(30, ROWS).astype(float),
}


def examples(table, **question):
    table = table.assign(Age=np.random.default_rng(9).integers(1, 30, len(table)))
    return make_examples(table, Question("Sales", group="none", **question))


def terraces(values=("no", "yes")):
    """Each further value adds 65 to sales that vary by 10: no overlap, and little room between."""
    level = np.arange(ROWS) % len(values)
    sales = 100 + 65 * level + np.random.default_rng(0).normal(0, 10, ROWS)
    return pd.DataFrame({"Terrace": np.array(values)[level], "Sales": sales.round(2)})


@pytest.mark.parametrize("values", [("no", "yes"), (0, 1), ("none", "small", "large")])
def test_a_strong_input_is_kept_with_a_note(values):
    found = examples(terraces(values), edges="95,105")
    assert found.question.inputs == ["Terrace", "Age"]
    assert any("--ignore Terrace" in note for note in found.notes)


@pytest.mark.parametrize("shares", [[0.5], [0.9], [0.2, 0.7]])
@pytest.mark.parametrize("kind", AMOUNTS)
def test_a_band_is_left_out(kind, shares):
    sales = AMOUNTS[kind](np.random.default_rng(0))
    table = pd.DataFrame({"Tier": np.digitize(sales, np.quantile(sales, shares)), "Sales": sales})
    assert examples(table).question.inputs == ["Age"]


def test_an_input_that_equals_the_classes_is_asked_about_and_both_answers_work():
    with pytest.raises(UserError, match=r"--ignore Terrace.*--inputs Age,Terrace"):
        examples(terraces(), edges=132)
    assert examples(terraces(), edges=132, ignore="Terrace").question.inputs == ["Age"]
    assert "Terrace" in examples(terraces(), edges=132, inputs="Age,Terrace").question.inputs


def test_a_measure_that_differs_in_every_row_is_no_band():
    area, luck = np.random.default_rng(0).normal(100, 10, (2, ROWS))
    table = pd.DataFrame({"Area": area, "Sales": area + luck})
    assert examples(table).question.inputs == ["Area", "Age"]
