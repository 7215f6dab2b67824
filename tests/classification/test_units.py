import numpy as np
import pandas as pd
import pytest

from deepshift.classification.examples import Question, make_examples
from deepshift.classification.validation import cross_validate


def cafes(count=60, weeks=4, seed=0):
    """No input has anything to do with a café's sales."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "Cafe": [f"place {number}" for number in range(count)],
            "Area": random.integers(500, 2500, count),
            "Seats": random.integers(20, 32, count),
            "Age": random.integers(1, 13, count),
            "Floors": random.integers(1, 9, count),
            "Promotion": random.integers(1, 4, count),
            "Sales": random.uniform(30, 90, count),
        }
    )
    calendar = pd.DataFrame({"Week": range(weeks), "Heat": random.normal(20, 5, weeks)})
    table = table.merge(calendar, how="cross").sample(frac=1, random_state=seed)
    noise = random.normal(0, 1, (2, len(table)))
    return table.assign(Sales=table["Sales"] + noise[0], Queue=noise[1])


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("count", "weeks", "columns"),
    [
        (60, 4, "Cafe Area Seats Promotion Week"),
        (60, 4, "Area Seats Promotion Week Heat Queue"),
        (60, 4, "Seats Age Floors Promotion Week Queue"),
        (60, 4, "Seats Age Floors Promotion"),
        (60, 4, "Cafe Week Queue"),
        (60, 4, "Area Queue"),
        (8, 30, "Cafe Area Seats Promotion Queue"),
        (4, 40, "Cafe Area Week Heat"),
    ],
)
def test_a_cafes_rows_stay_together_whatever_names_it(count, weeks, columns, seed):
    table = cafes(count, weeks, seed)
    found = make_examples(table[[*columns.split(), "Sales"]], Question("Sales"))
    assert (pd.Series(found.groups).groupby(table["Cafe"].to_numpy()).nunique() == 1).all()
    assert len(set(found.groups)) >= 0.75 * count
    assert found.question.group == ("Cafe" if "Cafe" in columns else None)


def test_inputs_that_say_nothing_of_sales_score_like_a_guess():
    def accuracy(group):
        table = cafes().drop(columns=["Cafe", "Heat", "Queue"])
        found = make_examples(table, Question("Sales", group=group))
        return cross_validate(found, ["decision-tree"], {}, 5, 2, 0).leaderboard["accuracy"][0]

    assert accuracy(None) < 0.5 and accuracy("none") > 0.75


@pytest.mark.parametrize("seed", range(3))
def test_causes_with_a_few_levels_are_not_taken_for_units(seed):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.integers(0, [10, 25, 3], (150, 3)), columns=["Town", "Age", "Ad"])
    table = table.assign(Size=table["Town"] % 3, Sales=10 * table["Town"] + random.random(150))
    assert make_examples(table, Question("Sales")).question.group == "none"
