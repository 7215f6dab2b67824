import numpy as np
import pandas as pd
import pytest

from deepshift.errors import UserError
from deepshift.tables.numbers import parse_numbers


def parse(cells, **settings):
    return parse_numbers(pd.Series(cells, name="Sales", dtype=object), **settings).tolist()


@pytest.mark.parametrize(
    ("cell", "number"),
    [
        ("$1,234.50", 1234.5),
        ("1.234,50 €", 1234.5),
        ("1\u202f234,5", 1234.5),
        ("CHF 1'234.50", 1234.5),
        ("₹1,23,456.00", 123456),
        ("1,234,567", 1234567),
        ("($12.00)", -12),
        ("-$12.00", -12),
        ("£-12.00", -12),
        ("12,50-", -12.5),
        ("−3", -3),
        ("12,- kr.", 12),
        ("$ -", 0),
        ("0,125", 0.125),
        ("1.5E+3", 1500),
        ("１２", 12),
        ('="12.5"', 12.5),
        (1.234, 1.234),
    ],
)
def test_a_number_is_read_in_any_spelling(cell, number):
    assert parse([cell]) == [number]


def test_marks_of_absence_are_missing_not_zero():
    assert np.isnan(parse(["", "?", "n/a", "-", None])).all()


@pytest.mark.parametrize(
    "cell", ["abc", "12abc", "1.2.3", "12 34", "inf", "1e400", "#DIV/0!", "1-2"]
)
def test_text_among_numbers_is_refused_with_its_row(cell):
    with pytest.raises(UserError, match='column "Sales", row 1:'):
        parse(["1", cell])


def test_other_cells_settle_whether_a_mark_is_decimal():
    assert parse(["1.234", "12,5"]) == [1234, 12.5]
    assert parse(["1.234", "12.5"]) == [1.234, 12.5]
    assert parse(["1,020", "980"]) == [1020, 980]
    assert parse(["1,250", "2"]) == [1.25, 2]


def test_a_mark_that_nothing_settles_needs_the_setting():
    with pytest.raises(UserError, match=r"--data\.decimal"):
        parse(["1.234", "5.678"])
    assert parse(["1.234", "5.678"], decimal=",") == [1234, 5678]
