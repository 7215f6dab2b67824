from itertools import product

import pytest

from deepshift import UserError
from deepshift.sweeping.space import Space


def test_a_grid_has_every_combination_once_with_member_settings_innermost():
    sizes, rates = [[8, 4], 16], [0.1, 0.2, 0.3]
    steps = {"low": 0.1, "high": 0.3, "step": 0.1}
    space = Space({"model": {"dropout": steps, "hidden": sizes}, "horizon": None})
    points = [space.values(space.grid_point(index)) for index in range(space.grid_size())]
    assert [(p["model.hidden"], p["model.dropout"]) for p in points] == list(product(sizes, rates))


@pytest.mark.parametrize(
    ("search", "message"),
    [
        ({}, "nothing to search"),
        ({"lr": [0.1]}, '"lr" cannot be searched'),
        ({"model.lr": []}, "no values for model.lr"),
        ({"model.lr": {"min": 0.1, "max": 1}}, "or a range such as"),
        ({"model.lr": {"low": 0.1, "high": 0.01}}, "In the search for model.lr"),
        ({"model.lr": {"low": 0.0, "high": 0.1, "log": True}}, "In the search for model.lr"),
        ({"model.lr": {"low": 0.1, "high": 1.0}}, "A grid needs a list"),
    ],
)
def test_a_faulty_search_is_refused(search, message):
    with pytest.raises(UserError, match=message):
        Space(search).grid_size()
